import type { PageMetadata } from '../../model/page.js';
import { getErrorMessage } from '../../util/errors.js';
import { matchesAgent, parseDirectives } from '../robots-directives.js';
import { MAX_DESCRIPTION_LENGTH, MAX_LINK_TEXT_LENGTH, normalizeText } from '../text.js';
import { resolveTarget, stripFragment, trimUrl } from '../url-resolution.js';
import { findAnalytics } from './analytics.js';
import { ContentCollector, hasRelation } from './content-collector.js';
import type { MarkupScanner } from './markup-scanner.js';
import type { Name } from './names.js';

/** A file name, a camera's serial name, or a generic word such as "image". */
const USELESS_ALT =
  /\.(?:a?png|avif|bmp|gif|ico|jpe?g|svg|tiff?|webp)$|^(?:alt(?: text)?|dsc[fn]?|graphic|image|img|null|photo|pic(?:ture)?|placeholder|spacer|undefined|untitled)[\d _-]*$/i;

/** Older templates wrap a script in a CDATA section or an HTML comment, which search engines remove. */
const SCRIPT_WRAPPER = /^(?:\/[/*] ?)?(?:<!\[CDATA\[|<!--)(?: ?\*\/)?|(?:\/[/*] ?)?(?:\]\]>|-->)(?: ?\*\/)?$/g;

const MAX_MISSING_ALTS = 1000;
const MAX_CANONICALS = 10;
const MAX_JSON_LD_ERRORS = 10;

/** Collects the `PageMetadata` of a page. */
export class MetadataCollector {
  private description: string | undefined;
  private readonly canonicals = new Set<string>();
  private noindex = false;
  private nofollow = false;
  private readonly analytics = new Set<string>();
  private readonly missingAlts = new Set<string>();
  private readonly uselessAlts = new Set<string>();
  private readonly jsonLdErrors = new Set<string>();
  private isInJsonLd = false;
  private content: ContentCollector | undefined;

  constructor(private readonly agent: string) {}

  /** Call it before the first tag of `html`. */
  startDocument(html: string): void {
    this.content = new ContentCollector(html);
  }

  /** @param h1 The text of the first `h1`. */
  getResult(base: string, encoding: string, h1: string): PageMetadata {
    const resolveUrl = (rawUrl: string) => resolveTarget(stripFragment(trimUrl(rawUrl)), base, encoding);
    const canonicals = new Set([...this.canonicals].flatMap((rawUrl) => resolveUrl(rawUrl) ?? []));
    const [canonical = ''] = canonicals;
    return {
      description: normalizeText(this.description ?? '', MAX_DESCRIPTION_LENGTH),
      canonical,
      noindex: this.noindex,
      nofollow: this.nofollow,
      analytics: [...this.analytics],
      issues: [
        ...createIssues(
          'missing_alt',
          [...this.missingAlts].map((source) => resolveUrl(source) ?? 'an inline image'),
        ),
        ...createIssues('useless_alt', this.uselessAlts),
        ...createIssues('multiple_canonicals', canonicals.size > 1 ? [[...canonicals].join(' and ')] : []),
        ...createIssues('invalid_json_ld', this.jsonLdErrors),
      ],
      content: this.content?.getResult(h1, resolveUrl),
    };
  }

  onOpenTag(tag: Name, scanner: MarkupScanner): void {
    this.content?.onOpenTag(tag, scanner);
    this.isInJsonLd = false;
    if (scanner.templateDepth > 0) return;
    if (tag === 'meta') this.readMeta(scanner);
    else if (tag === 'img') this.readImage(scanner);
    else if (tag === 'script') this.readScript(scanner);
    else if (tag === 'link' && hasRelation(scanner, 'canonical')) {
      const rawUrl = scanner.getAttribute('href');
      if (rawUrl && this.canonicals.size < MAX_CANONICALS) this.canonicals.add(rawUrl);
    }
  }

  /** Receives the content of the latest `script` element. */
  onScriptText(code: string): void {
    this.detectAnalytics(code);
    if (this.isInJsonLd && this.jsonLdErrors.size < MAX_JSON_LD_ERRORS) this.validateJsonLd(code);
  }

  private readScript(script: MarkupScanner): void {
    this.detectAnalytics(script.getAttribute('src') ?? '');
    this.isInJsonLd = script.getKeyword('type').startsWith('application/ld+json');
  }

  private validateJsonLd(code: string): void {
    const json = code.trim().replace(SCRIPT_WRAPPER, '').trim();
    try {
      if (json !== '') JSON.parse(json);
    } catch (error) {
      this.jsonLdErrors.add(normalizeText(getErrorMessage(error), MAX_LINK_TEXT_LENGTH));
    }
  }

  private detectAnalytics(code: string): void {
    for (const tag of findAnalytics(code)) this.analytics.add(tag);
  }

  private readMeta(meta: MarkupScanner): void {
    const name = meta.getKeyword('name');
    if (name === 'description') this.description ||= meta.getAttribute('content');
    else if (matchesAgent(name, this.agent)) {
      const { noindex, nofollow } = parseDirectives(meta.getKeyword('content'));
      this.noindex ||= noindex;
      this.nofollow ||= nofollow;
    }
  }

  private readImage(image: MarkupScanner): void {
    const alt = image.getAttribute('alt');
    if (alt !== undefined) {
      const normalizedAlt = normalizeText(alt, MAX_LINK_TEXT_LENGTH);
      if (USELESS_ALT.test(normalizedAlt)) this.uselessAlts.add(normalizedAlt);
      return;
    }
    const source = image.getAttribute('data-src') || image.getAttribute('src');
    if (source && needsAlt(image) && this.missingAlts.size < MAX_MISSING_ALTS) this.missingAlts.add(source);
  }
}

/** An image needs no `alt` if it has an ARIA label, is decorative, or is a `noscript` fallback or tracking pixel. */
function needsAlt(image: MarkupScanner): boolean {
  const hasAriaLabel = image.getAttribute('aria-label') || image.getAttribute('aria-labelledby');
  const isDecorative =
    /^(?:none|presentation)$/.test(image.getKeyword('role')) || image.getKeyword('aria-hidden') === 'true';
  return !hasAriaLabel && !isDecorative && !image.isInNoscript;
}

function createIssues(issue: string, details: Iterable<string>): PageMetadata['issues'] {
  return [...new Set(details)].map((detail) => [issue, detail]);
}

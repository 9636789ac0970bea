import { decodeDocument, decodePage } from '../encoding.js';
import { isFeed } from '../feed.js';
import { getAttributeRole } from '../html/attributes.js';
import { HtmlCollector } from '../html/html-collector.js';
import { MarkupScanner, type MarkupVisitor } from '../html/markup-scanner.js';
import type { Name } from '../html/names.js';
import type { PageSource, ParseResult } from '../link-extractors.js';
import type { Reference } from '../reference.js';
import { extractFromCode } from './code.js';

/** The root element of a feed starts within this many bytes. */
export const FEED_SNIFF_BYTES = 8192;

/** The elements whose text is a URL. `guid` and `id` are absent, because they are identifiers. */
const URL_ELEMENT = /^(?:link|url|icon|logo|comments)$/;
const HTML_ELEMENT = /^(?:description|encoded|content|summary)$/;
/** Relations whose URL is an API endpoint or an identifier. */
const UNFETCHED_RELATION = /^(?:edit|service\.|https?:)/;
/** Feed readers disagree about the base of any other URL in an entry's HTML, unless `xml:base` gives one. */
const UNAMBIGUOUS_URL = /^\s*(?:[a-z][a-z\d+.-]*:|\/)/i;

/** Returns true if `bytes` start an RSS or Atom feed. */
export function startsFeed(bytes: Buffer, contentType: string): boolean {
  return isFeed(decodePage(bytes.subarray(0, FEED_SNIFF_BYTES), contentType));
}

/** Extracts the links of an RSS or Atom feed. Any other XML is treated as a data file. */
export function extractFromXml(bytes: Buffer, source: PageSource): ParseResult {
  if (!startsFeed(bytes, source.contentType)) return extractFromCode(bytes, source);
  const { text, isEncodingGuessed, alternatePathReferences } = decodeDocument(bytes, source, 'markup');
  const collector = new FeedLinkCollector(source.url);
  new MarkupScanner(text, true, collector).scan();
  return { references: collector.references, textFragments: [text], isEncodingGuessed, alternatePathReferences };
}

/** Collects every URL that a feed reader opens or loads: links, enclosures, images and those in the HTML of entries. */
class FeedLinkCollector implements MarkupVisitor {
  readonly references: Reference[] = [];
  /** The open elements that have an `xml:base`, each with the number of open elements of its name inside it. */
  readonly #baseScopes: { tag: string; base: string; nestedCount: number }[] = [];
  /** The open element that holds a URL or an entry's content. */
  #capture: { tag: string; syntax: 'url' | 'html' | 'text'; text: string } | undefined;

  constructor(private readonly url: string) {}

  onOpenTag(name: Name, scanner: MarkupScanner): void {
    const tag = scanner.getRawText().toLowerCase();
    const localName = tag.slice(tag.indexOf(':') + 1);
    this.#enterBaseScope(tag, scanner.getAttribute('xml:base'));
    const rawUrl = scanner.getAttribute('href') ?? scanner.getAttribute('url') ?? scanner.getAttribute('src');
    if (rawUrl !== undefined) {
      const isUnfetched =
        localName === 'link' &&
        (getAttributeRole('link', 'href', scanner) === 'submission' ||
          UNFETCHED_RELATION.test(scanner.getKeyword('rel')));
      if (this.#capture && name !== '') this.#addContentLink(rawUrl, '');
      else if (!isUnfetched) this.#addLink(rawUrl, '');
    } else if (!this.#capture && (URL_ELEMENT.test(localName) || HTML_ELEMENT.test(localName))) {
      // In XHTML content the markup is elements, and the text is only text.
      const contentSyntax = /^(?:text|xhtml)$/.test(scanner.getKeyword('type')) ? 'text' : 'html';
      this.#capture = { tag, syntax: URL_ELEMENT.test(localName) ? 'url' : contentSyntax, text: '' };
    }
  }

  onCloseTag(_: Name, scanner: MarkupScanner): void {
    const tag = scanner.getRawText().toLowerCase();
    if (tag === this.#capture?.tag) {
      const { syntax, text } = this.#capture;
      this.#capture = undefined;
      // `slash:comments` is a number, and an extension may use the other names for values that are not URLs.
      const mayBeOtherValue = tag.includes(':') || tag === 'comments';
      if (syntax === 'html') this.#addHtmlLinks(text);
      else if (syntax === 'url' && (!mayBeOtherValue || /^\s*https?:/i.test(text))) this.#addLink(text, '');
    }
    const scope = this.#baseScopes.at(-1);
    if (scope?.tag === tag && scope.nestedCount-- === 0) this.#baseScopes.pop();
  }

  onText(scanner: MarkupScanner): void {
    if (this.#capture) this.#capture.text += scanner.getDecodedText();
  }

  #enterBaseScope(tag: string, xmlBase: string | undefined): void {
    const scope = this.#baseScopes.at(-1);
    const base = xmlBase && URL.parse(xmlBase, scope?.base ?? this.url)?.href;
    if (base) this.#baseScopes.push({ tag, base, nestedCount: 0 });
    else if (scope?.tag === tag) scope.nestedCount++;
  }

  #addHtmlLinks(html: string): void {
    if (!html.includes('<')) return;
    const collector = new HtmlCollector({ url: this.url, agent: '', pathReferences: false }, 'UTF-8');
    collector.scan(html, false);
    for (const { rawUrl, text, kind } of collector.getResult().references) {
      if (kind !== 'submission') this.#addContentLink(rawUrl, text);
    }
  }

  #addContentLink(rawUrl: string, text: string): void {
    if (this.#baseScopes.length > 0 || UNAMBIGUOUS_URL.test(rawUrl)) this.#addLink(rawUrl, text);
  }

  #addLink(rawUrl: string, text: string): void {
    if (/^\s*(?:#|$)/.test(rawUrl)) return;
    const reference: Reference = { rawUrl, element: 'feed', text, kind: 'navigation' };
    const base = this.#baseScopes.at(-1)?.base;
    this.references.push(base ? { ...reference, base } : reference);
  }
}

import { maskUrlPasswords } from '../../util/redaction.js';
import type { PageSource, ParseResult } from '../link-extractors.js';
import { HeadCollector } from './head.js';
import { LinkCollector } from './link-collector.js';
import { MarkupScanner, type MarkupVisitor } from './markup-scanner.js';
import { MetadataCollector } from './metadata-collector.js';
import type { Name } from './names.js';
import { isContentLink } from './structure-collector.js';

/** The maximum depth of nested documents, as in `noframes` and `srcdoc`. */
const MAX_NESTING_DEPTH = 3;

/**
 * Scans an HTML page or an SVG image in one pass, and dispatches each event to the head, link and metadata collectors.
 */
export class HtmlCollector implements MarkupVisitor {
  private readonly head: HeadCollector;
  private readonly links: LinkCollector;
  private readonly metadata: MetadataCollector;
  private readonly anchors = new Set<string>();
  private readonly locatesLinks: boolean;
  private nestingDepth = 0;
  private hasContentLink = false;
  /** The open element whose content is not visible text, and its content so far. */
  private rawTag: Name = '';
  private rawText = '';
  private isJsonLd = false;

  constructor(
    source: Pick<PageSource, 'url' | 'agent' | 'pathReferences' | 'locatesLinks'>,
    private readonly encoding: string,
  ) {
    this.locatesLinks = source.locatesLinks === true;
    this.head = new HeadCollector(source.url, encoding);
    this.links = new LinkCollector(source.pathReferences);
    this.metadata = new MetadataCollector(source.agent);
  }

  scan(text: string, isXml: boolean): void {
    if (this.nestingDepth === 0) this.metadata.startDocument(text);
    if (isXml) this.links.addStyleSheets(text);
    new MarkupScanner(text, isXml, this).scan();
    this.flushRawText();
    this.links.endLink();
  }

  getResult(): ParseResult {
    const { base } = this.head;
    const head = this.head.getResult();
    return {
      head,
      base,
      queryEncoding: this.encoding,
      references: this.links.references,
      textFragments: this.links.textFragments,
      anchors: [...this.anchors],
      // `classifyStructure` decodes every page as UTF-8, and may see other tags in another encoding.
      hasContentLink: this.hasContentLink && this.encoding === 'UTF-8',
      metadata: this.metadata.getResult(base, this.encoding, head.heading),
    };
  }

  onOpenTag(tag: Name, scanner: MarkupScanner): void {
    if (this.nestingDepth === 0 && tag !== '') this.readTopLevelTag(tag, scanner);
    this.links.onOpenTag(tag, scanner);
    if (scanner.attributeCount > 0) this.addAnchor(scanner.getAttribute('id'));
    if (tag === 'script') this.isJsonLd = scanner.getKeyword('type').startsWith('application/ld+json');
    if (tag === 'a') this.addAnchor(scanner.getAttribute('name'));
    else if (tag === 'script' || tag === 'style' || tag === 'noframes' || tag === 'noembed') this.rawTag = tag;
    else if (tag === 'textarea' || tag === 'xmp') this.rawTag = tag;
    else if (tag === 'iframe') {
      this.scanNested(scanner.getAttribute('srcdoc') ?? '');
      this.rawTag = tag;
    }
  }

  onCloseTag(tag: Name): void {
    if (tag === '') return;
    if (this.nestingDepth === 0) this.head.onCloseTag(tag);
    if (tag === 'a') this.links.endLink();
    else if (tag === this.rawTag) this.flushRawText();
  }

  onText(scanner: MarkupScanner): void {
    if (this.nestingDepth === 0) this.head.onText(scanner);
    if (this.rawTag === '') this.links.onText(scanner);
    else this.rawText += scanner.getDecodedText();
  }

  onComment(scanner: MarkupScanner): void {
    const comment = scanner.getRawText();
    // Old versions of Internet Explorer load the content of conditional comments, and Knockout evaluates `ko` comments.
    if (/^(?:\[if\b|\s*ko\s)/.test(comment)) this.links.addTextFragment(comment);
  }

  isIdle(): boolean {
    return this.links.isIdle && this.head.isOutsideTitleAndHeading && this.rawTag === '';
  }

  onPlainLink(rawUrl: string, text: string, scanner: MarkupScanner): void {
    this.hasContentLink ||= this.nestingDepth === 0 && isContentLink(rawUrl, scanner);
    this.links.addPlainLink(rawUrl, text, this.locatesLinks ? scanner.getPlainLinkOffset() : undefined);
  }

  private readTopLevelTag(tag: Name, scanner: MarkupScanner): void {
    if (tag === 'a') this.hasContentLink ||= isContentLink(scanner.getAttribute('href'), scanner);
    const { base } = this.head;
    this.head.onOpenTag(tag, scanner);
    this.metadata.onOpenTag(tag, scanner);
    if (this.head.base !== base) this.links.pinResourceBase(base);
  }

  private addAnchor(anchor: string | undefined): void {
    if (anchor) this.anchors.add(maskUrlPasswords(anchor));
  }

  private flushRawText(): void {
    const { rawTag, rawText } = this;
    this.rawTag = '';
    this.rawText = '';
    if (rawText === '') return;
    if (rawTag === 'style') this.links.addCss(rawText, rawTag);
    else if (rawTag === 'script') {
      this.metadata.onScriptText(rawText);
      this.links.addTextFragment(rawText);
      if (this.isJsonLd) this.links.addJsonLd(rawText);
    } else if (rawTag === 'textarea' || rawTag === 'xmp') {
      // Scripts keep markup here to insert it later.
      if (rawText.includes('<')) this.links.addTextFragment(rawText);
    } else this.scanNested(rawText);
  }

  private scanNested(html: string): void {
    if (html === '') return;
    // Such markup may have a `base` of its own, so its URLs cannot be resolved against this page.
    if (this.nestingDepth === MAX_NESTING_DEPTH || /<base[\s/]/i.test(html)) {
      this.links.addTextFragment(html);
      return;
    }
    const firstIndex = this.links.references.length;
    this.nestingDepth++;
    this.scan(html, false);
    this.nestingDepth--;
    // These offsets are relative to `html`, not to the page.
    for (const reference of this.links.references.slice(firstIndex)) reference.offset = undefined;
  }
}

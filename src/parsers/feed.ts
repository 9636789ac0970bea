import type { MarkupScanner, MarkupVisitor } from './html/markup-scanner.js';
import type { Name } from './html/names.js';

/** Skips the XML declaration, comments and doctype before the root element. */
const FEED_ROOT =
  /^(?:[^<]*<(?:\?[^>]*>|!--(?:[^-]|-(?!->)){0,10000}-->|!doctype[^>]*>)){0,16}[^<]*<(?:[\w.-]+:)?(?:rss|rdf|feed)[\s>/]/i;

/** Bounds the search for the element that an end tag closes. */
const MAX_UNCLOSED_ELEMENTS = 256;

/** Returns true if the first element of `text` is the root of an RSS 2.0, RSS 1.0 or Atom feed. */
export function isFeed(text: string): boolean {
  return FEED_ROOT.test(text);
}

/** Collects the page URL of each entry of a feed, which sitemaps.org allows in place of a sitemap. */
export class FeedCollector implements MarkupVisitor {
  readonly pages: string[] = [];
  readonly sitemaps: string[] = [];
  rootTag = '';
  /** True once the root element is closed. */
  isComplete = false;

  /** The open elements, each with the base URL that `xml:base` gives its content. */
  private readonly openElements: { localName: string; base: string }[] = [];
  /** The text of the open `link` or permalink `guid` element. */
  private urlText: string | undefined;
  private entryLinkCount = 0;
  private permalink = '';

  constructor(private readonly url: string) {}

  onOpenTag(_: Name, scanner: MarkupScanner): void {
    const tag = scanner.getRawText().toLowerCase();
    const localName = tag.slice(tag.indexOf(':') + 1);
    const parent = this.openElements.at(-1);
    const parentBase = parent?.base ?? this.url;
    const xmlBase = scanner.getAttribute('xml:base');
    const base = (xmlBase && URL.parse(xmlBase, parentBase)?.href) || parentBase;
    this.rootTag ||= tag;
    this.openElements.push({ localName, base });
    if (!isEntry(parent?.localName)) return;
    const href = scanner.getAttribute('href');
    if (localName === 'guid' && scanner.getKeyword('ispermalink') !== 'false') this.urlText = '';
    else if (localName !== 'link') return;
    else if (href === undefined) this.urlText = '';
    else if (/^(?:alternate)?$/.test(scanner.getKeyword('rel'))) this.addPage(href, base);
  }

  onCloseTag(_: Name, scanner: MarkupScanner): void {
    const tag = scanner.getRawText().toLowerCase();
    const localName = tag.slice(tag.indexOf(':') + 1);
    // Malformed feeds have unescaped HTML, with elements that are never closed, in their descriptions.
    const index = this.openElements.slice(-MAX_UNCLOSED_ELEMENTS).findLastIndex((open) => open.localName === localName);
    if (tag === this.rootTag) this.isComplete = true;
    if (index < 0) return;
    const [closed] = this.openElements.splice(Math.max(0, this.openElements.length - MAX_UNCLOSED_ELEMENTS) + index);
    const base = closed?.base ?? this.url;
    if (this.urlText !== undefined && localName === 'link') this.addPage(this.urlText, base);
    else if (this.urlText !== undefined && localName === 'guid') this.permalink = this.urlText.trim();
    else if (isEntry(localName)) {
      if (this.entryLinkCount === 0 && /^https?:/i.test(this.permalink)) this.addPage(this.permalink, base);
      this.entryLinkCount = 0;
      this.permalink = '';
    }
    this.urlText = undefined;
  }

  onText(scanner: MarkupScanner): void {
    if (this.urlText !== undefined) this.urlText += scanner.getDecodedText();
  }

  private addPage(rawUrl: string, base: string): void {
    if (rawUrl.trim() === '') return;
    this.pages.push(URL.parse(rawUrl.trim(), base)?.href ?? rawUrl);
    this.entryLinkCount++;
  }
}

function isEntry(localName: string | undefined): boolean {
  return localName === 'item' || localName === 'entry';
}

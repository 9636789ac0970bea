import { hash } from 'node:crypto';
import type { PageContent } from '../../model/page.js';
import { normalizeText } from '../text.js';
import { trimUrl } from '../url-resolution.js';
import { countWords } from '../word-count.js';
import { MainTextLocator } from './main-text.js';
import type { MarkupScanner } from './markup-scanner.js';
import type { Name } from './names.js';

const MAX_ALTERNATES = 500;
const MAX_NOFOLLOW_LINKS = 500;
const MAX_LANGUAGE_LENGTH = 50;
const HASH_LENGTH = 16;
/** A loading message has fewer words. */
const MIN_STATIC_WORDS = 10;

/** Collects the `PageContent` of a page. */
export class ContentCollector {
  private readonly mainText: MainTextLocator;
  private h1Count = 0;
  private titleCount = 0;
  private hasScript = false;
  private readonly alternates: [language: string, rawUrl: string][] = [];
  private readonly nofollowUrls = new Set<string>();

  constructor(html: string) {
    this.mainText = new MainTextLocator(html);
  }

  /**
   * @param h1 The text of the first `h1`.
   * @param resolveUrl Returns the absolute form of a URL in the page, or undefined if it has none.
   */
  getResult(h1: string, resolveUrl: (rawUrl: string) => string | undefined): PageContent {
    const text = Buffer.from(this.mainText.getText());
    const wordCount = countWords(text);
    return {
      h1,
      h1Count: this.h1Count,
      titleCount: this.titleCount,
      wordCount,
      hash: hash('sha1', text).slice(0, HASH_LENGTH),
      hasMedia: this.mainText.hasMedia,
      isScripted: this.hasScript && this.h1Count === 0 && wordCount < MIN_STATIC_WORDS,
      alternates: this.alternates.map(([language, rawUrl]) => [
        normalizeText(language, MAX_LANGUAGE_LENGTH),
        resolveUrl(rawUrl) ?? '',
        /^https?:\/\//i.test(trimUrl(rawUrl)),
      ]),
      nofollowUrls: [...new Set([...this.nofollowUrls].flatMap((rawUrl) => resolveUrl(rawUrl) ?? []))],
    };
  }

  onOpenTag(tag: Name, scanner: MarkupScanner): void {
    this.mainText.onOpenTag(tag, scanner);
    if (scanner.templateDepth > 0 || scanner.isInNoscript) return;
    if (tag === 'a') this.readLink(scanner);
    else if (tag === 'link') this.readAlternate(scanner);
    else if (tag === 'h1') this.h1Count++;
    else if (tag === 'script') this.hasScript = true;
    else if (tag === 'title' && scanner.svgDepth === 0) this.titleCount++;
  }

  private readLink(link: MarkupScanner): void {
    if (!hasRelation(link, 'nofollow') || this.nofollowUrls.size >= MAX_NOFOLLOW_LINKS) return;
    const rawUrl = link.getAttribute('href');
    if (rawUrl) this.nofollowUrls.add(rawUrl);
  }

  private readAlternate(link: MarkupScanner): void {
    const language = link.getAttribute('hreflang');
    if (language === undefined || !hasRelation(link, 'alternate') || this.alternates.length >= MAX_ALTERNATES) return;
    // With a type such as that of a feed, `hreflang` gives the language of that resource.
    const type = link.getKeyword('type');
    if (type === '' || type.includes('html')) this.alternates.push([language, link.getAttribute('href') ?? '']);
  }
}

/** Returns true if the `rel` attribute of the current tag has the lowercase token `relation`. */
export function hasRelation(scanner: MarkupScanner, relation: string): boolean {
  const relations = scanner.getKeyword('rel');
  return relations.includes(relation) && relations.split(/[\s,]+/).includes(relation);
}

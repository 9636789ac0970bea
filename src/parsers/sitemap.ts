import { gunzipSync } from 'node:zlib';
import { decodePage } from './encoding.js';
import { FeedCollector, isFeed } from './feed.js';
import { MarkupScanner, type MarkupVisitor } from './html/markup-scanner.js';
import type { Name } from './html/names.js';
import { MAX_TOTAL_LENGTH, resolveTarget, stripFragment, TOTAL_LENGTH_MESSAGE, trimUrl } from './url-resolution.js';

export interface Sitemap {
  pages: string[];
  /** The child sitemaps of a sitemap index. */
  sitemaps: string[];
  /** Set if the file could not be parsed, or only in part. */
  error?: SitemapError;
}

export interface SitemapError {
  code: SitemapErrorCode;
  message: string;
}

export type SitemapErrorCode = 'too_large' | 'truncated' | 'empty' | 'not_sitemap' | 'corrupt_gzip' | 'too_many_urls';

/** The limit that sitemaps.org sets. */
export const MAX_SITEMAP_BYTES = 50 * 1024 * 1024;

const ERROR_MESSAGES: Record<SitemapErrorCode, string> = {
  too_large: 'The sitemap is larger than 50 MB.',
  truncated: 'The sitemap is truncated.',
  empty: 'The sitemap is empty.',
  not_sitemap: 'The file is not a sitemap.',
  corrupt_gzip: 'The sitemap is a corrupt gzip file.',
  too_many_urls: TOTAL_LENGTH_MESSAGE,
};

/**
 * Parses a sitemap or sitemap index in XML, RSS, Atom or text format, optionally gzipped. The URLs are distinct, and
 * normalized like `Page.targets`.
 *
 * @param isTruncated True if the download ended early. Unlike XML, the text format does not show that itself.
 */
export function parseSitemap(bytes: Buffer, url: string, isTruncated = false): Sitemap {
  const content = decompressSitemap(bytes);
  if (typeof content === 'string') return createFailedSitemap(content);
  const text = decodePage(content, '').trim();
  if (text === '') return createFailedSitemap('empty');
  const collector = isFeed(text) ? new FeedCollector(url) : new LocationCollector();
  new MarkupScanner(text, true, collector).scan();
  if (collector.rootTag === '') return parseTextSitemap(text, url, isTruncated);
  const sitemap = resolveLocations(collector.pages, collector.sitemaps, url);
  return collector.isComplete ? sitemap : attachError(sitemap, 'truncated');
}

/** Returns a sitemap with no URLs and the error `code`. */
export function createFailedSitemap(code: SitemapErrorCode): Sitemap {
  return attachError({ pages: [], sitemaps: [] }, code);
}

function attachError(sitemap: Sitemap, code: SitemapErrorCode): Sitemap {
  return { ...sitemap, error: { code, message: ERROR_MESSAGES[code] } };
}

/** Detects gzip by its signature, since neither the file name nor Content-Type is reliable. */
function decompressSitemap(bytes: Buffer): Buffer | SitemapErrorCode {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes.length > MAX_SITEMAP_BYTES ? 'too_large' : bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: MAX_SITEMAP_BYTES });
  } catch (error) {
    return error instanceof RangeError ? 'too_large' : 'corrupt_gzip';
  }
}

function parseTextSitemap(text: string, url: string, isTruncated: boolean): Sitemap {
  const lines = text.startsWith('<') ? [] : text.split(/[\r\n]+/).filter((line) => /^\s*https?:\/\//i.test(line));
  if (lines.length === 0) return createFailedSitemap('not_sitemap');
  if (!isTruncated) return resolveLocations(lines, [], url);
  // The last line may be a partial URL, which would be reported as broken.
  return attachError(resolveLocations(lines.slice(0, -1), [], url), 'truncated');
}

function resolveLocations(pageLocations: string[], sitemapLocations: string[], base: string): Sitemap {
  let totalLength = 0;
  function resolveDistinctUrls(locations: string[]): string[] {
    const targets = new Set<string>();
    for (const location of locations) {
      if (totalLength > MAX_TOTAL_LENGTH) break;
      const rawUrl = stripFragment(trimUrl(location.trim()));
      const target = rawUrl && resolveTarget(rawUrl, base, 'UTF-8');
      if (!target || targets.has(target)) continue;
      targets.add(target);
      totalLength += target.length;
    }
    return [...targets];
  }
  const sitemap = { pages: resolveDistinctUrls(pageLocations), sitemaps: resolveDistinctUrls(sitemapLocations) };
  return totalLength > MAX_TOTAL_LENGTH ? attachError(sitemap, 'too_many_urls') : sitemap;
}

/** Collects the `loc` elements of a `urlset` or a `sitemapindex`. */
class LocationCollector implements MarkupVisitor {
  readonly pages: string[] = [];
  readonly sitemaps: string[] = [];
  rootTag = '';
  /** True once the root element is closed. */
  isComplete = false;

  /** The root's namespace prefix. Extensions, such as `image:loc`, have another. */
  private prefix = '';
  /** Receives the next location. An entry has only one, so any later one belongs to an extension. */
  private currentList: string[] | undefined;
  private location: string | undefined;

  onOpenTag(_: Name, scanner: MarkupScanner): void {
    const tag = scanner.getRawText().toLowerCase();
    if (this.rootTag === '') {
      [this.rootTag = '', this.prefix = ''] = /^([\w.-]+:)?(?:urlset|sitemapindex)$/.exec(tag) ?? [];
    } else if (tag === `${this.prefix}url`) this.currentList = this.pages;
    else if (tag === `${this.prefix}sitemap`) this.currentList = this.sitemaps;
    else if (tag === `${this.prefix}loc`) this.location = '';
  }

  onCloseTag(_: Name, scanner: MarkupScanner): void {
    if (scanner.getRawText().toLowerCase() === this.rootTag) this.isComplete = true;
    if (this.location === undefined) return;
    this.currentList?.push(this.location);
    this.currentList = undefined;
    this.location = undefined;
  }

  onText(scanner: MarkupScanner): void {
    if (this.location !== undefined) this.location += scanner.getDecodedText();
  }
}

import { classifyFetchResult } from '../checker/classify-result.js';
import type { FetchOptions, FetchResult, FetchWithRedirects } from '../downloader/middleware/redirect.js';
import type { RobotsMiddleware } from '../downloader/middleware/robots.js';
import { getResponseBody, isSuccessStatus } from '../model/http.js';
import { createFailedSitemap, parseSitemap, type SitemapErrorCode } from '../parsers/sitemap.js';
import { PromiseCache } from '../util/promise-cache.js';
import { NONEXISTENT_PATH } from './fetch-options.js';

/** Why a sitemap may have entries that were not read. */
export interface SitemapReadError {
  code: SitemapErrorCode | 'request_failed' | 'robots_unreadable' | 'too_many_sitemaps' | 'external';
  message: string;
}

/** The entries of one sitemap of a site. */
export interface SiteSitemap {
  url: string;
  pages: string[];
  error: SitemapReadError | undefined;
}

export interface ReadSitemapsOptions {
  robots: Pick<RobotsMiddleware, 'getFile'>;
  fetcher: SitemapFetcher;
  fetchOptions: FetchOptions;
  mayFetch(url: URL): boolean;
  /** If true, a sitemap that `mayFetch` rejects is not reported as an error. */
  isLocalDirectory: boolean;
}

/** The result of a request for a sitemap. */
interface FetchedSitemap {
  finalUrl: string;
  pages: string[];
  sitemaps: string[];
  error?: SitemapReadError | undefined;
  /** The response status is 404 or 410. */
  isNotFound: boolean;
  /** The request failed, or the body is a corrupt sitemap, so there may be entries that were not read. */
  hasFailed: boolean;
}

export const MAX_SITEMAPS = 5000;
const MAX_SITEMAP_NESTING = 5;
/** A few full files. The sites of one host request them at about the same time. */
const MAX_CACHED_CHARACTERS = 12_000_000;
const CACHE_ENTRY_OVERHEAD = 4000;
/** The gzip signature, or the root element of a sitemap. */
const SITEMAP_SIGNATURE = /^.\x8b|<(?:\w+:)?(?:urlset|sitemapindex)\b/;

/** Reads the sitemaps that robots.txt names, or else those at the default paths, and every sitemap that they list. */
export async function* readSitemaps(rootUrl: URL, options: ReadSitemapsOptions): AsyncGenerator<SiteSitemap> {
  const { robots, fetcher, fetchOptions, mayFetch, isLocalDirectory } = options;
  const { rules, state, status } = await robots.getFile(rootUrl, fetchOptions);
  if (state === 'unreadable') {
    const message = `robots.txt could not be read${status ? ` (status ${status})` : ''}, and may name sitemaps.`;
    yield { url: `${rootUrl.origin}/robots.txt`, pages: [], error: { code: 'robots_unreadable', message } };
  }
  const declaredUrls = rules.sitemaps.flatMap((url) => URL.parse(url, rootUrl.href)?.href ?? []);
  const guessedUrls = guessSitemapUrls(rootUrl, declaredUrls);
  const levelByUrl = new Map<string, number>();
  addSitemapUrls(levelByUrl, [...declaredUrls, ...guessedUrls], 1);
  const seenFinalUrls = new Set<string>();
  let sitemapCount = 0;

  // The map grows during the iteration.
  for (const [url, level] of levelByUrl) {
    if (++sitemapCount > MAX_SITEMAPS || level > MAX_SITEMAP_NESTING) {
      const message = `A site may have at most ${MAX_SITEMAPS} sitemaps, nested at most ${MAX_SITEMAP_NESTING} deep.`;
      yield { url, pages: [], error: { code: 'too_many_sitemaps', message } };
      return;
    }
    if (!mayFetch(new URL(url))) {
      const message = 'The sitemap is on another host, which --no-external excludes.';
      if (!isLocalDirectory) yield { url, pages: [], error: { code: 'external', message } };
      continue;
    }
    const { finalUrl, isNotFound, hasFailed, pages, sitemaps, error } = await fetcher.getSitemap(url, fetchOptions);
    if (isNotFound || seenFinalUrls.has(finalUrl)) continue;
    seenFinalUrls.add(finalUrl);
    addSitemapUrls(levelByUrl, sitemaps, level + 1);
    // Many sites respond to any guessed URL with an HTML page.
    const isSitemap = pages.length + sitemaps.length > 0 || error?.code === 'too_large';
    if (isSitemap || hasFailed || !guessedUrls.includes(url)) yield { url, pages, error };
  }
}

/** A site in a subdirectory often has its own sitemap, which the host's robots.txt does not declare. */
function guessSitemapUrls({ origin, pathname }: URL, declaredUrls: readonly string[]): string[] {
  const directories = [...(declaredUrls.length > 0 ? [] : ['/']), ...(pathname === '/' ? [] : [pathname])];
  return directories.map((path) => `${origin}${path}sitemap.xml`).filter((url) => !declaredUrls.includes(url));
}

function addSitemapUrls(levelByUrl: Map<string, number>, hrefs: readonly string[], level: number): void {
  for (const href of hrefs) {
    // One URL beyond the limit is kept, to be reported as the first that was not read.
    if (levelByUrl.size > MAX_SITEMAPS) return;
    const url = URL.parse(href);
    if (!url || !/^https?:$/.test(url.protocol)) continue;
    // The URL is stored and logged.
    url.username = url.password = '';
    if (!levelByUrl.has(url.href)) levelByUrl.set(url.href, level);
  }
}

/** Downloads and parses sitemaps. Sites in different directories of one host share a download of the host's sitemap. */
export class SitemapFetcher {
  readonly #fetchWithRedirects: FetchWithRedirects;
  readonly #maxBytes: number;
  readonly #cache = new PromiseCache<FetchedSitemap>({
    maxSize: MAX_CACHED_CHARACTERS,
    minEntrySize: CACHE_ENTRY_OVERHEAD,
    getSize: ({ pages, sitemaps }) =>
      [...pages, ...sitemaps].reduce((sum, url) => sum + url.length, CACHE_ENTRY_OVERHEAD),
  });

  /** @param maxBytes A body that is larger as transferred gives the error code `too_large`. */
  constructor(fetchWithRedirects: FetchWithRedirects, maxBytes: number) {
    this.#fetchWithRedirects = fetchWithRedirects;
    this.#maxBytes = maxBytes;
  }

  getSitemap(url: string, fetchOptions: FetchOptions): Promise<FetchedSitemap> {
    // A URL that one site may request may be forbidden to another.
    const cacheKey = `${fetchOptions.allowPrivateIp} ${fetchOptions.allowCleartext} ${url}`;
    return this.#cache.get(cacheKey, () => this.#fetchSitemap(url, fetchOptions));
  }

  async #fetchSitemap(url: string, fetchOptions: FetchOptions): Promise<FetchedSitemap> {
    const getBodyMode = () => this.#maxBytes;
    const fetchResult = await this.#fetchWithRedirects(new URL(url), { ...fetchOptions, getBodyMode });
    const { finalResult } = fetchResult;
    const finalUrl = fetchResult.url.href;
    const { verdict, reason, detail } = classifyFetchResult(fetchResult, []);
    const matchesBaseline = () => this.#matchesNotFoundBaseline(fetchResult, fetchOptions);
    if (finalResult.kind !== 'response' || !isSuccessStatus(finalResult.status)) {
      const isNotFound = finalResult.kind === 'response' && (finalResult.status === 404 || finalResult.status === 410);
      const hasFailed = !isNotFound && reason !== 'robots' && !(await matchesBaseline());
      const error: SitemapReadError = { code: 'request_failed', message: detail };
      return { finalUrl, pages: [], sitemaps: [], error, isNotFound, hasFailed };
    }
    const { isOverLimit, isTruncated } = finalResult;
    const body = getResponseBody(finalResult);
    const sitemap = isOverLimit ? createFailedSitemap('too_large') : parseSitemap(body, finalUrl, isTruncated);
    const isBlocked = verdict === 'unverified' && !(await matchesBaseline());
    const mayBeSitemap = isTruncated || isBlocked || SITEMAP_SIGNATURE.test(body.toString('latin1', 0, 2048));
    return { ...sitemap, finalUrl, isNotFound: false, hasFailed: mayBeSitemap && sitemap.error !== undefined };
  }

  /** Returns true if a nonexistent URL gets the same response. Amazon S3, for example, sends 403 for both. */
  async #matchesNotFoundBaseline(
    { hops, url, finalResult }: FetchResult,
    fetchOptions: FetchOptions,
  ): Promise<boolean> {
    if (finalResult.kind !== 'response') return false;
    const { status } = finalResult;
    if (status >= 500 || status === 408 || status === 429) return false;
    const nonexistentUrl = new URL(NONEXISTENT_PATH, hops[0]?.url ?? url);
    const baseline = await this.#fetchWithRedirects(nonexistentUrl, { ...fetchOptions, getBodyMode: () => 'none' });
    const hasSameTarget = hops.length === 0 ? baseline.hops.length === 0 : baseline.url.pathname === url.pathname;
    return hasSameTarget && baseline.finalResult.kind === 'response' && baseline.finalResult.status === status;
  }
}

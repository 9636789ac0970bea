import { randomBytes } from 'node:crypto';
import { unescape as percentDecode } from 'node:querystring';
import type { FetchOptions, FetchResult, FetchWithRedirects } from '../downloader/middleware/redirect.js';
import { isSuccessStatus } from '../model/http.js';
import type { PageHead } from '../model/page.js';
import { getRoutePath, isHashRoute } from '../model/rendering.js';
import type { Classification } from '../model/result.js';
import { matchesNotFoundPattern, matchesNotFoundPhrase } from '../parsers/page-signatures.js';
import { PromiseCache } from '../util/promise-cache.js';
import { createSuspect } from './classifications.js';
import { isRedirectToOtherImage } from './interstitial-pages.js';
import { FRONT_PAGE_PATH, getRequestedUrl } from './redirect-target.js';

/** The 2xx response to a random URL, which shows how a directory responds for a page that does not exist. */
interface NotFoundBaseline {
  /** The last path segment of the random URL. */
  randomSegment: string;
  finalUrl: URL;
  head: PageHead | undefined;
}

/** Matches the whole name of a page near the root. An article about an error has more words in its name. */
const ERROR_PAGE_PATH = /^(?:\/[^/]+){0,2}\/(?:[-_]?(?:404|not|found|error|page|custom)){1,5}(?:\.\w+|\/)?$/i;
/** A page whose name is only a number, in a directory that is not for error pages, such as `/issues/404`. */
const NUMBERED_ITEM_PATH =
  /^(?!\/(?:[a-z]{2}(?:-[a-z]{2})?|(?:.*\/)?(?:err\w*|pages?|static|system))\/404)\/.+\/404(?:\.\w+|\/)?$/i;
const EXACT_NOT_FOUND_TITLE = /^(?:404\W+)?(?:page|product|item|article|post|listing) not found[.!]?(?:$| [-–—|] )/i;
const ERROR_KEYWORD = /404|not[-_]?found|error/i;
const MAX_CACHED_BASELINES = 2000;

/** Whether `fetchResult` is a 2xx response with a sign of a soft 404. Only then is a baseline worth a request. */
export function hasSoft404Hint(fetchResult: FetchResult): boolean {
  const { hops, url, finalResult } = fetchResult;
  if (finalResult.kind !== 'response' || !isSuccessStatus(finalResult.status)) return false;
  if (!finalResult.head && hops.length === 0) return false;
  const requestedUrl = getRequestedUrl(fetchResult);
  if (isRedirectToOtherImage(requestedUrl, url, finalResult)) return true;
  const redirectsToFrontPage = hops.length > 0 && FRONT_PAGE_PATH.test(url.pathname);
  const hasHint = redirectsToFrontPage || findNotFoundField(finalResult.head) !== undefined;
  return hasHint && !FRONT_PAGE_PATH.test(getRoutePath(requestedUrl));
}

/**
 * Returns a URL that cannot exist and that a server or client-side router handles like `url`. `cacheKey` has the
 * directory and the file extension or trailing slash, since servers route on both.
 */
export function getBaselineUrls(url: URL): { cacheKey: string; randomUrl: URL } {
  const path = getRoutePath(url);
  const directory = path.replace(/[^/]*\/?$/, '').replace(/^\/*/, '/');
  const suffix = /\.\w{1,5}$|\/$/.exec(path)?.[0] ?? '';
  const routePrefix = isHashRoute(url.hash) ? url.hash.slice(0, url.hash.startsWith('#!') ? 2 : 1) : '';
  const directoryUrl = new URL(routePrefix + directory, url).href;
  const randomUrl = new URL(`${directoryUrl}${randomBytes(9).toString('hex')}${suffix}`);
  return { cacheKey: `${directoryUrl} ${suffix}`, randomUrl };
}

/** Detects a 2xx response for a page that does not exist, by comparing it with the response to a random URL. */
export class Soft404Detector {
  readonly #fetchWithRedirects: FetchWithRedirects;
  readonly #baselines = new PromiseCache<NotFoundBaseline | undefined>({ maxSize: MAX_CACHED_BASELINES });

  constructor(fetchWithRedirects: FetchWithRedirects) {
    this.#fetchWithRedirects = fetchWithRedirects;
  }

  /** Returns a `suspect` classification, or undefined if the page seems real. Test `hasSoft404Hint` first. */
  async detectSoft404(fetchResult: FetchResult, fetchOptions: FetchOptions): Promise<Classification | undefined> {
    const { hops, url, finalResult } = fetchResult;
    const requestedUrl = getRequestedUrl(fetchResult);
    const head = finalResult.kind === 'response' ? finalResult.head : undefined;
    const field = findNotFoundField(head);
    const text = (field && head?.[field]) ?? '';
    const hasErrorText = matchesNotFoundPhrase(
      NUMBERED_ITEM_PATH.test(url.pathname) ? text.replaceAll('404', '') : text,
    );
    if (hasErrorText && ERROR_PAGE_PATH.test(url.pathname) && !ERROR_KEYWORD.test(requestedUrl.pathname)) {
      return createSuspect('soft_404', 'It redirects to a "not found" page.');
    }
    // A shop's script reports an unknown product, while a random URL never reaches that script.
    if (EXACT_NOT_FOUND_TITLE.test(text) && !ERROR_KEYWORD.test(requestedUrl.href)) {
      return createSuspect('soft_404', 'Its title or heading is only a "not found" message.');
    }

    const baseline = await this.#getBaseline(requestedUrl, fetchOptions);
    if (!baseline) return undefined;
    if (hops.length > 0 && isBaselinePage(baseline, url, head)) {
      if (finalResult.kind === 'response' && isRedirectToOtherImage(requestedUrl, url, finalResult)) {
        // With no title to compare, a different query is a different image.
        if (baseline.finalUrl.href !== url.href) return undefined;
        return createSuspect('placeholder', 'It redirects to the same image as a URL that cannot exist.');
      }
      return createSuspect('soft_404', 'It redirects to the same page as a URL that cannot exist.');
    }
    if (!field) return undefined;
    // An error page may echo the requested name, and a real page's name may be the hint, as in /issues/404.
    const remainingText = removeWord(text, getLastSegment(requestedUrl));
    const matchesBaseline =
      remainingText &&
      matchesNotFoundPhrase(remainingText) &&
      remainingText === removeWord(baseline.head?.[field], baseline.randomSegment);
    return matchesBaseline
      ? createSuspect('soft_404', 'It shows the same "not found" page as a URL that cannot exist.')
      : undefined;
  }

  #getBaseline(url: URL, fetchOptions: FetchOptions): Promise<NotFoundBaseline | undefined> {
    const { cacheKey, randomUrl } = getBaselineUrls(url);
    return this.#baselines.get(cacheKey, async () => {
      const { url: finalUrl, finalResult } = await this.#fetchWithRedirects(randomUrl, {
        ...fetchOptions,
        isHighPriority: true,
      });
      if (finalResult.kind !== 'response' || !isSuccessStatus(finalResult.status)) return undefined;
      return { randomSegment: getLastSegment(randomUrl), finalUrl, head: finalResult.head };
    });
  }
}

/** A query may only echo the requested URL, or may select the page, as in `/?p=5`. The titles distinguish the two. */
function isBaselinePage(baseline: NotFoundBaseline, url: URL, head: PageHead | undefined): boolean {
  const { finalUrl } = baseline;
  if (finalUrl.origin !== url.origin || finalUrl.pathname !== url.pathname) return false;
  return finalUrl.search === url.search || baseline.head?.title === head?.title;
}

/** Returns the field of `head` that resembles a "not found" message, if any. */
function findNotFoundField(head: PageHead | undefined): 'title' | 'heading' | undefined {
  if (!head) return undefined;
  const { title, heading } = head;
  if (!matchesNotFoundPattern(title)) return heading && matchesNotFoundPattern(heading) ? 'heading' : undefined;
  // A number in the site's name must not hide a message in the heading.
  return !matchesNotFoundPhrase(title) && matchesNotFoundPhrase(heading) ? 'heading' : 'title';
}

function getLastSegment(url: URL): string {
  return percentDecode(/([^/]*)\/?$/.exec(getRoutePath(url))?.[1] ?? '');
}

function removeWord(text: string | undefined, word: string): string | undefined {
  return text
    ?.split(/[\s"'“”/:]+/)
    .filter((token) => token !== word)
    .join(' ');
}

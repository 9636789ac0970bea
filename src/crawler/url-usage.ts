import type { CheckResult, LinkChecker } from '../checker/link-checker.js';
import type { FetchOptions } from '../downloader/middleware/redirect.js';
import type { Destination } from '../model/page.js';
import { isAssetUrl } from '../parsers/file-types.js';
import type { CrawlResultFields } from '../storage/results.js';

/** How a site uses a URL. Null is an ordinary link. */
export type UrlUsage = Destination | null;

/** Returns true for a script or a style sheet. */
export function isCodeUsage(usage: UrlUsage): boolean {
  return usage === 'script' || usage === 'style';
}

/** Returns true for a usage that requires a particular content type. */
export function isSubresourceUsage(usage: UrlUsage): boolean {
  return isCodeUsage(usage) || usage === 'image' || usage === 'font';
}

/**
 * Chooses the usage under which a URL with several is checked, whatever the order of discovery. A link wins where the
 * URL may be a page, since `<img src="/about">` must not make that page `wrong_type`.
 */
export function mergeUsages(current: UrlUsage, other: UrlUsage, url: URL, isOwnHost: boolean): UrlUsage {
  const isAsset = isAssetUrl(url);
  function getPriority(usage: UrlUsage): number {
    if (usage === null) return 3;
    if (isCodeUsage(usage)) return isAsset || !isOwnHost ? 5 : 2;
    if (isSubresourceUsage(usage)) return isAsset ? 4 : 1;
    return 0;
  }
  return getPriority(other) > getPriority(current) ? other : current;
}

/** Returns true if `result`, obtained for the usage `previous`, may differ for the usage `current`. */
export function isResultOutdated(result: CrawlResultFields, previous: UrlUsage, current: UrlUsage): boolean {
  const { verdict, reason, status, contentType } = result;
  if (previous === current || status === null || verdict === 'skipped') return false;
  if (reason === 'wrong_type') return !isSubresourceUsage(current);
  if (!isSubresourceUsage(current)) return verdict !== 'ok' && status >= 400;
  return verdict !== 'ok' || contentType === 'text/html' || (isCodeUsage(current) && !isCodeUsage(previous));
}

/**
 * Checks `url` with `fetchOptions`, and again without Referer if a server on another origin sent a `broken` response.
 * If that succeeds, the result is `unverified`: whether a browser sends Referer depends on the page's referrer policy.
 */
export async function checkWithReferrerFallback(
  linkChecker: Pick<LinkChecker, 'check'>,
  url: string,
  fetchOptions: FetchOptions,
): Promise<CheckResult> {
  const checkResult = await linkChecker.check(url, fetchOptions);
  const { result, fetchResult } = checkResult;
  if (!fetchOptions.referrer || result.verdict !== 'broken' || fetchResult.finalResult.kind !== 'response')
    return checkResult;
  if (fetchResult.url.origin === new URL(fetchOptions.referrer).origin) return checkResult;
  const fallback = await linkChecker.check(url, { ...fetchOptions, referrer: undefined });
  if (fallback.result.verdict !== 'ok') return checkResult;
  const detail = `${result.detail} It works without a Referer header, so the server probably blocks hotlinking.`;
  return { fetchResult, result: { ...result, verdict: 'unverified', reason: 'blocked', detail } };
}

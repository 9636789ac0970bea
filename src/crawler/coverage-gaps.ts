import { isLoginUrl } from '../checker/interstitial-pages.js';
import { isSuccessStatus } from '../model/http.js';
import type { Link, PageHead } from '../model/page.js';
import type { Result } from '../model/result.js';
import type { GapKind } from '../model/summary.js';
import { isInfrastructureUrl } from '../orphans/applications/application-table.js';
import { mayContainLinks } from '../parsers/file-types.js';
import { getDocumentKind } from '../parsers/link-extractors.js';
import type { PageLinks } from '../storage/pages.js';
import type { CrawlResultFields } from '../storage/results.js';
import type { SiteUrl } from '../storage/site-urls.js';
import { stripWwwPrefix } from '../util/url.js';
import { hasTemporaryRedirect, isInterstitial, isOutboundRedirector, isSameHost } from './redirect-heuristics.js';
import type { Scope } from './scope.js';

/** A reason why the crawl of a site may have missed links. */
export interface CoverageGap {
  kind: GapKind;
  detail: string;
}

/** The properties of a run that decide what counts as a coverage gap. */
export interface GapPolicy {
  obeysRobots: boolean;
  /** True for `orphans`. Pages and code on other hosts may then matter, since they can load the site's files. */
  findsOrphans: boolean;
}

/** The stored data of one of a site's own URLs. */
export interface PageEvidence {
  url: URL;
  result: CrawlResultFields;
  /** The page that was parsed at `url` itself. */
  page: PageLinks | undefined;
  /** Reads the links of the page at `result.finalUrl`. */
  readFinalLinks(): readonly Link[];
}

const TRUNCATED_GAP: CoverageGap = {
  kind: 'truncated',
  detail: 'The response body is truncated, so only a part of the page was parsed.',
};
const NOFOLLOW_GAP: CoverageGap = {
  kind: 'nofollow',
  detail: 'The page is marked nofollow. Its owner can override that with --no-obey-robots.',
};
const GAP_KIND_BY_REASON: Record<string, GapKind> = { robots: 'robots', excluded: 'excluded', external: 'excluded' };
/** 2xx statuses whose body is not the whole resource. */
const INCOMPLETE_STATUSES = [202, 206];
/** The entry URL of a CMS's administration area, which is that CMS's login page for a visitor. */
const CMS_ADMIN_PATH = /\/(?:administrator|typo3|ghost|umbraco)(?:\/index\.php)?\/?$/;

/** Returns the gap that one of a site's own URLs leaves. There is none only with proof that it hides no links. */
export function findCoverageGap(scope: Scope, evidence: PageEvidence, policy: GapPolicy): CoverageGap | undefined {
  const { url, result, page } = evidence;
  if (isInfrastructureUrl(url)) return undefined;
  if (page?.isTruncated) return TRUNCATED_GAP;
  if (page?.nofollow && policy.obeysRobots) return NOFOLLOW_GAP;
  // A directory has no content behind an invalid percent-escape.
  if (isNotFound(result) || (scope.isLocalDirectory && result.status === 400)) return undefined;
  if (result.reason === 'login_required' && CMS_ADMIN_PATH.test(url.pathname)) return undefined;
  if (result.redirects.length > 0 && result.finalUrl !== url.href) return findRedirectGap(scope, evidence, policy);
  // A "not found" page that was served with 200 has been read like any other.
  const isRead = hasCompleteResponse(result) || result.reason === 'soft_404';
  if (isRead && (page || !isParsedType(result))) return undefined;
  return mayContainLinks(url) ? createUnreadGap(result) : undefined;
}

/** The page at `finalUrl` has a record of its own, so this only decides whether it represents the requested page. */
function findRedirectGap(scope: Scope, evidence: PageEvidence, { findsOrphans }: GapPolicy): CoverageGap | undefined {
  const { url, result, readFinalLinks } = evidence;
  const { reason, redirects } = result;
  const finalUrl = new URL(result.finalUrl);
  const isDownload = hasCompleteResponse(result) && !isParsedType(result);
  if (isDownload || !mayContainLinks(finalUrl)) return undefined;
  const isTemporary = hasTemporaryRedirect(redirects, finalUrl);
  const isAccessRestricted = reason === 'login_required' || reason === 'consent_required';

  if (!scope.isOwnHost(finalUrl)) {
    const externalUrls = [...redirects.map((hop) => new URL(hop.url)), finalUrl].filter((hop) => !scope.isOwnHost(hop));
    if (!mayContainLinks(url) || isLoginUrl(url) || isOutboundRedirector(url, externalUrls)) return undefined;
    if (isAccessRestricted) return createUnreadGap(result);
    return isTemporary || findsOrphans ? createExternalRedirectGap(finalUrl) : undefined;
  }
  if (!hasCompleteResponse(result)) {
    const hasMoved = !isTemporary && !isAccessRestricted && (reason === 'soft_404' || !scope.isFollowed(finalUrl));
    return hasMoved ? undefined : createUnreadGap(result);
  }
  const isReplaced = isTemporary && !isLoginUrl(url) && isInterstitial(url, finalUrl, readFinalLinks);
  const detail = `It redirects temporarily to ${finalUrl.href}, which is not the requested page.`;
  return isReplaced ? { kind: 'unread', detail } : undefined;
}

/** Returns the gap that a start page leaves although its verdict is `ok`. `head` is that of the final page. */
export function findStartGap(
  startUrl: URL,
  { finalUrl, redirects }: Result,
  head: PageHead | undefined,
  { findsOrphans }: GapPolicy,
): CoverageGap | undefined {
  if (head?.isLoginForm) return { kind: 'unread', detail: 'The start page is a login form.' };
  const url = new URL(finalUrl);
  if (isSameHost(new URL(redirects[0]?.url ?? startUrl), url)) return undefined;
  const isSubdomain = url.hostname.endsWith(`.${stripWwwPrefix(startUrl.hostname)}`);
  return findsOrphans || (hasTemporaryRedirect(redirects, url) && !isSubdomain)
    ? createExternalRedirectGap(url)
    : undefined;
}

/** Returns the gap that a script or style sheet on another host leaves in a search for orphans. */
export function findExternalCodeGap({ url, result, page }: PageEvidence): CoverageGap | undefined {
  if (page?.isTruncated) return TRUNCATED_GAP;
  const { verdict, reason, status, finalUrl } = result;
  // A browser cannot run it either.
  if (isNotFound(result) || reason === 'no_such_host' || reason === 'wrong_type') return undefined;
  const isRead = verdict === 'ok' && hasCompleteResponse(result) && (page || status === 204 || finalUrl !== url.href);
  return isRead ? undefined : createUnreadGap(result);
}

function isNotFound({ verdict, status }: CrawlResultFields): boolean {
  return (status === 404 || status === 410) && (verdict === 'broken' || verdict === 'ok');
}

/** `--accept` makes an error status `ok`, but the content is still unknown. Other 3xx here open another application. */
function hasCompleteResponse({ verdict, status }: CrawlResultFields): boolean {
  return verdict === 'ok' && status !== null && status < 400 && status !== 304 && !INCOMPLETE_STATUSES.includes(status);
}

function isParsedType({ finalUrl, contentType, status }: CrawlResultFields): boolean {
  const kind = isSuccessStatus(status ?? 0) && status !== 204 && getDocumentKind(finalUrl, contentType);
  return kind === 'html' || kind === 'css';
}

function createUnreadGap({ reason, detail, status }: CrawlResultFields): CoverageGap {
  return {
    kind: GAP_KIND_BY_REASON[reason] ?? 'unread',
    detail: detail || `The response, with status ${status}, could not be read as the requested content.`,
  };
}

function createExternalRedirectGap({ origin, pathname }: URL): CoverageGap {
  return { kind: 'unread', detail: `It redirects to ${origin}${pathname}, which is on another site.` };
}

/**
 * Returns true if one of a site's own URLs, which has no stored page, was checked for another site with different
 * options: one that may not reach private IP addresses, or for which the URL was external.
 */
export function needsRecheckAsOwnPage(url: string, result: CrawlResultFields, { isTrusted }: SiteUrl): boolean {
  const { verdict, reason, status, finalUrl, contentType } = result;
  if (finalUrl !== url) return false;
  if (reason === 'private_address') return isTrusted === 1;
  const kind = verdict === 'ok' && isSuccessStatus(status ?? 0) && getDocumentKind(url, contentType);
  return kind === 'html' || kind === 'css';
}

import { FAILING_VERDICTS } from '../model/change.js';
import type { PageMetadata } from '../model/page.js';
import type { Result } from '../model/result.js';
import type { SitePage, SitePages } from '../storage/site-pages.js';

type IndexablePage = Pick<SitePage, 'url' | 'title' | 'metadata'>;
type ResultLookup = Pick<SitePages, 'getFinalResult'>;

/** An internal URL with its result, and the metadata of the page at its final URL if that was parsed. */
export interface UrlWithResult extends Pick<Result, 'verdict' | 'redirects' | 'robotsOk' | 'contentType' | 'title'> {
  url: string;
  metadata: PageMetadata | undefined;
}

const DIRECTORY_INDEX_URL = /^([^?]*\/)(?:index|default)\.(?:s?html?|php|aspx?|jsp|cfm)$/i;

/** Returns true if a search engine would list the page under its `url`: it is neither noindex nor a duplicate. */
export function isIndexable({ url, title, metadata }: IndexablePage, pages: ResultLookup): boolean {
  if (metadata.noindex) return false;
  const canonicalUrl = /^https?:[^#]+/.exec(metadata.canonical)?.[0] ?? stripIndexFile(url);
  if (canonicalUrl === url) return true;
  const destination = pages.getFinalResult(canonicalUrl);
  // Search engines ignore a canonical URL that is broken or redirects back to the page.
  if (destination?.verdict === 'broken' || destination?.finalUrl === url) return true;
  // `/dir/index.html` and `/dir/` represent each other if the crawl found only one of them.
  return (
    stripIndexFile(canonicalUrl) === stripIndexFile(url) &&
    !(destination?.verdict === 'ok' && destination.title === title)
  );
}

/**
 * Returns true if the content rules apply to `page`. That includes the copy of a page on a staging host or in a build
 * directory, whose canonical URL is the same path on the production host.
 */
export function isAuditedAsIndexable(page: IndexablePage, pages: SitePages): boolean {
  if (isIndexable(page, pages)) return true;
  const canonicalUrl = page.metadata.noindex ? null : URL.parse(page.metadata.canonical);
  if (!canonicalUrl) return false;
  const { hostname, pathname, search } = new URL(page.url);
  const isSamePath = canonicalUrl.pathname === pathname && canonicalUrl.search === search;
  // If the crawl includes the other host, the content rules apply there.
  return isSamePath && canonicalUrl.hostname !== hostname && !pages.findPage(canonicalUrl.href);
}

/** Returns the value of the `indexable` column: null if the URL is not an HTML page, or the evidence is inconclusive. */
export function isUrlIndexable(row: UrlWithResult, pages: ResultLookup): boolean | null {
  const { url, title, metadata, verdict } = row;
  if (row.redirects.length > 0 || row.robotsOk === false || FAILING_VERDICTS.includes(verdict)) return false;
  const isPage = verdict === 'ok' && metadata && row.contentType.includes('html');
  return isPage ? isIndexable({ url, title, metadata }, pages) : null;
}

function stripIndexFile(url: string): string {
  return DIRECTORY_INDEX_URL.exec(url)?.[1] ?? url;
}

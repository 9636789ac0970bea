import type { CheckResult } from '../checker/link-checker.js';
import type { HttpResponse } from '../model/http.js';
import type { Rendering } from '../model/rendering.js';
import type { Result } from '../model/result.js';
import { createSavedPathRegistry, type FetchedPage, PageStore } from '../storage/pages.js';
import { RenderingStore } from '../storage/renderings.js';
import type { ResultStore } from '../storage/results.js';
import { SiteUrlStore } from '../storage/site-urls.js';
import { SiteStore } from '../storage/sites.js';
import type { SqliteTaskQueue } from '../storage/task-queue.js';
import type { UrlStore } from '../storage/urls.js';
import type { CrawlContext } from './crawl-context.js';
import { savePage } from './saved-pages.js';

/** The tables of the ledger that a crawl writes. */
export interface CrawlStore {
  urls: UrlStore;
  siteUrls: SiteUrlStore;
  pages: PageStore;
  queue: SqliteTaskQueue;
  renderings: RenderingStore;
  results: ResultStore;
  sites: SiteStore;
  /** Stores the result and the page of one URL. */
  saveRecord(record: CrawlRecord): void;
}

/** The result of one URL, with its page if one was parsed. */
export interface CrawlRecord {
  urlId: number;
  result: Result;
  page: (FetchedPage & { body?: Uint8Array | undefined }) | undefined;
  /** `candidate` marks a page with scripts that no browser has run. */
  rendering?: Rendering | 'candidate' | undefined;
}

/** The records that one check produces. */
export interface CrawlRecords {
  requested: CrawlRecord;
  /** The page at the end of the redirect chain, which then needs no request of its own. */
  redirectTarget?: CrawlRecord;
}

/** Supplies the fields of a record that are not in the check result. */
export interface RecordLookups {
  getOrCreateId(url: string): number;
  createCacheEntry(response: HttpResponse): string | undefined;
}

/** Opens the crawl's tables. With `savePages`, `saveRecord` also writes each page's body to the output directory. */
export function openCrawlStore(context: Omit<CrawlContext, 'network' | 'drain'>, savePages: boolean): CrawlStore {
  const { db, runId, transactions, urls, results, queue, outputDirectory } = context;
  const pages = new PageStore(db, runId, urls);
  const renderings = new RenderingStore(db, runId);
  const claimPath = createSavedPathRegistry(db);

  function saveRecord({ urlId, result, page, rendering }: CrawlRecord): void {
    results.add(urlId, result);
    if (rendering === 'candidate') renderings.setState(urlId, rendering);
    else if (rendering) renderings.setRendering(urlId, rendering);
    if (!page) return;
    if (savePages && page.body && outputDirectory !== undefined) {
      const url = new URL(urls.getUrl(urlId));
      const savedPath = savePage(outputDirectory, urlId, url, page.body, claimPath.bind(null, urlId));
      pages.add(urlId, { ...page, savedPath });
    } else {
      pages.add(urlId, page);
    }
  }

  const siteUrls = new SiteUrlStore(db, runId, transactions);
  return { urls, siteUrls, pages, queue, renderings, results, sites: new SiteStore(db, runId), saveRecord };
}

/** Converts the check result of the URL `urlId` to the records to store. */
export function createCrawlRecords(
  urlId: number,
  { result, fetchResult }: CheckResult,
  { getOrCreateId, createCacheEntry }: RecordLookups,
): CrawlRecords {
  function toFetchedPage(response: HttpResponse | undefined): CrawlRecord['page'] {
    if (!response?.page) return undefined;
    const { page, headers, body, isPrivate = false, reused } = response;
    // An unreadable document has a record of its own error, and is no gap in the crawl.
    const isTruncated = response.isTruncated && !response.documentError;
    const savedPath = reused?.savedPath;
    // Scripts may show other content although the HTML is unchanged.
    const cacheEntry = response.rendering ? undefined : createCacheEntry(response);
    return { page, headers, body, isTruncated, isPrivate, savedPath, cacheEntry };
  }

  const { hops, url: finalUrl, finalResult } = fetchResult;
  // The HTML of a page that could not be rendered still names its scripts and style sheets.
  const isUnrendered = finalResult.kind === 'response' && finalResult.rendering?.isInconclusive === true;
  const hasUsableContent = result.verdict === 'ok' || result.verdict === 'suspect' || isUnrendered;
  const response = hasUsableContent && finalResult.kind === 'response' ? finalResult : undefined;
  const isCandidate = result.verdict === 'ok' && response?.page && response.head?.hasScript;
  const rendering =
    (finalResult.kind === 'response' ? finalResult.rendering : undefined) ??
    (isCandidate ? ('candidate' as const) : undefined);
  const [firstHop] = hops;
  // A redirect chain may end at the requested URL, as one does that only sets a cookie.
  if (!firstHop || firstHop.url.href === finalUrl.href) {
    return { requested: { urlId, result, page: toFetchedPage(response), rendering } };
  }

  const requested = { urlId, result, page: toFetchedPage(firstHop.response), rendering: firstHop.response.rendering };
  if (!response?.page || (result.verdict !== 'ok' && !isUnrendered)) return { requested };
  const redirectTarget = {
    urlId: getOrCreateId(finalUrl.href),
    result: { ...result, finalUrl: finalUrl.href, redirects: [], timeMs: response.timeMs },
    page: toFetchedPage(response),
    rendering,
  };
  return { requested, redirectTarget };
}

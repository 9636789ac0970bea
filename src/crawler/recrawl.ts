import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createHttpCacheMiddleware, HttpCache } from '../downloader/middleware/http-cache.js';
import type { FetchOptions } from '../downloader/middleware/redirect.js';
import { getResultReusePolicy } from '../history/result-reuse.js';
import { isCredentialHeader } from '../model/header-rules.js';
import type { HttpResponse } from '../model/http.js';
import { getDocumentKind } from '../parsers/link-extractors.js';
import { CachedPageStore } from '../storage/pages.js';
import { createCachedResultLookup } from '../storage/result-reuse.js';
import { readRun } from '../storage/runs.js';
import type { Task } from '../storage/task-queue.js';
import type { CrawlContext, CrawlSettings } from './crawl-context.js';
import type { CrawlRecord } from './crawl-store.js';

type RecrawlSettings = Pick<
  CrawlSettings,
  'userAgent' | 'extract' | 'pageTypes' | 'savePages' | 'refetch' | 'recheck' | 'maxAge'
>;

/** Avoids requests and downloads by reusing the data of earlier runs. */
export interface RecrawlPolicy {
  /** Sends conditional requests. Undefined if every page must be downloaded. */
  cacheMiddleware: FetchOptions['cacheMiddleware'];
  /** Returns the entry to store with a page, for the `cacheMiddleware` of the next run. */
  createCacheEntry(response: HttpResponse): string | undefined;
  /** Returns the previous run's record if it can be reused without a request. */
  getCachedRecord(task: Task, isFollowed: (url: URL) => boolean): CrawlRecord | undefined;
}

/** @param needsBodies True if a listener needs the body of every page, which the ledger does not store. */
export function createRecrawlPolicy(
  context: CrawlContext,
  settings: RecrawlSettings,
  needsBodies: boolean,
): RecrawlPolicy {
  const { db, runId, urls, outputDirectory = '', network } = context;
  const { collectPathReferences, headerRules, localOrigins } = network.fetchRequirements;
  const { userAgent, extract, pageTypes, savePages, refetch } = settings;
  const cachedPages = new CachedPageStore(db, runId, urls);
  const headers = headerRules.map((rule) => (isCredentialHeader(rule) ? rule.name : rule));
  // The hash of this array is stored with each page, so a change to its shape invalidates every cache entry.
  const cacheSettings = [userAgent, extract, pageTypes, savePages, collectPathReferences, headers];
  const httpCache = new HttpCache(cachedPages, outputDirectory, cacheSettings);
  // A local directory is cheap to read again, and builds often give every file the same fixed date.
  // Orphan detection needs the current content, and a server may send 304 for a page that has changed.
  const needsEveryPage = refetch || needsBodies || localOrigins.length > 0 || readRun(db, runId).command !== 'crawl';
  const reusePolicy = getResultReusePolicy(context, settings);
  const findCachedResult = reusePolicy && createCachedResultLookup(db, reusePolicy);

  function getCachedRecord({ id: urlId, url }: Task, isFollowed: (url: URL) => boolean): CrawlRecord | undefined {
    const result = findCachedResult?.(urlId);
    if (!result) return undefined;
    const isExternal = !isFollowed(new URL(url, result.finalUrl)) && !isFollowed(new URL(result.finalUrl));
    if (isExternal) return { urlId, result, page: undefined };
    if (needsEveryPage) return undefined;
    const page = cachedPages.findLatest(url);
    if (page && page.runId === reusePolicy?.since) {
      const isFileMissing = page.savedPath !== undefined && !existsSync(join(outputDirectory, page.savedPath));
      return isFileMissing || page.isTruncated ? undefined : { urlId, result, page: { ...page, page: page.read() } };
    }
    // The URL may have been external in the previous run, which then read only its title.
    const isUnparsed =
      result.redirects.length === 0 && /^(html|css)$/.test(getDocumentKind(url, result.contentType) ?? '');
    return isUnparsed || page ? undefined : { urlId, result, page: undefined };
  }

  return {
    cacheMiddleware: runId === 1 || needsEveryPage ? undefined : createHttpCacheMiddleware(httpCache),
    createCacheEntry: (response) => httpCache.createCacheEntry(response),
    getCachedRecord,
  };
}

import { setImmediate } from 'node:timers/promises';
import type { CrawledUrlRecord } from '../../storage/crawled-urls.js';
import { describeCrawlGaps, getSitePath } from '../crawled-site.js';
import { hasDocumentExtension, markPlausibleTargets } from './documents.js';
import type { EvidenceContext, EvidenceSource } from './evidence-source.js';

/** The number of records to process before yielding to the event loop. */
const RECORD_BATCH_SIZE = 1000;
const UNLINKED_REASON = 'Only the access log or the sitemap leads to it.';

/** Marks the files that the server responded with for a crawled URL, and the sitemap files. */
export const crawledUrls: EvidenceSource = {
  async collect(context) {
    const { site, urlMatcher, usage, responses } = context;
    await forEachRecord(context, (record) => markServedFiles(context, record));
    responses.addReachedDirectories(usage.reachablePaths);
    for (const url of site.sitemapUrls.map((sitemapUrl) => new URL(sitemapUrl)).filter(site.isOwnHost)) {
      for (const file of urlMatcher.match(getSitePath(url)).files) usage.markUsed(file);
    }
  },
};

/**
 * Marks the files that a crawled URL or its content refers to indirectly. It is a second pass, because the meaning of a
 * reference depends on which URLs `crawledUrls` found to be pages.
 */
export const crawlReferences: EvidenceSource = {
  collect: (context) => forEachRecord(context, (record) => markReferencedFiles(context, record)),
};

/** Makes every file uncertain if the crawl could not read some pages. */
export const crawlGaps: EvidenceSource = {
  collect({ site, usage }) {
    for (const reason of describeCrawlGaps(site)) usage.addUncertaintyReason(reason);
  },
};

async function forEachRecord(
  { site, signal }: Pick<EvidenceContext, 'site' | 'signal'>,
  callback: (record: CrawledUrlRecord) => void,
): Promise<void> {
  let recordCount = 0;
  for (const record of site.readUrlRecords()) {
    callback(record);
    if (++recordCount % RECORD_BATCH_SIZE === 0) await setImmediate(undefined, { signal });
  }
}

function markServedFiles(
  { site, urlMatcher, usage, responses, accessLog }: EvidenceContext,
  { urls, verdict, isLinked, inSitemap, page }: CrawledUrlRecord,
): void {
  for (const [hopIndex, rawUrl] of urls.entries()) {
    const url = URL.parse(rawUrl, site.origin);
    if (!url || !site.isOwnHost(url)) continue;
    const urlPath = getSitePath(url);
    const { files, symlinks, isExact, isPartial } = urlMatcher.match(urlPath);
    const [file] = files;
    const servedPaths = file !== undefined && (isExact || verdict === 'ok') ? [file, ...symlinks] : symlinks;
    if (isLinked) for (const path of servedPaths) usage.markUsed(path);
    else if (accessLog && !inSitemap) usage.markPossiblyUsed(servedPaths, UNLINKED_REASON);
    else usage.markPossiblyUsed(servedPaths, `Only the sitemap ${inSitemap ? 'lists' : 'leads to'} it.`);
    usage.markPossiblyUsed(files, `It may be the target of ${url.href}`);
    if (verdict !== 'ok' || hopIndex < urls.length - 1) continue;
    responses.addUrlPath(urlPath, file !== undefined);
    if (page && file !== undefined && files.length === 1 && hopIndex === 0 && !isPartial) {
      // A generated page has no Last-Modified, and HTML without a title may be a fragment of other pages.
      const lastModifiedMs = Date.parse(page.lastModified ?? '') || undefined;
      responses.addFile(file, {
        hasAllReferences: !page.isUntitledHtml && !page.documentError && lastModifiedMs !== undefined,
        lastModifiedMs,
      });
    }
  }
}

function markReferencedFiles(
  context: Pick<EvidenceContext, 'site' | 'urlMatcher' | 'references' | 'index' | 'usage'>,
  { urls, page }: CrawledUrlRecord,
): void {
  const { site, urlMatcher, references } = context;
  const parsedUrls = urls.flatMap((rawUrl) => URL.parse(rawUrl, site.origin) ?? []);
  for (const url of parsedUrls) references.addIndirectTargets(url, url.href);
  const [url] = parsedUrls;
  // robots.txt lists paths that must not be crawled, whether or not they are in use.
  if (!page || !url || url.pathname === '/robots.txt') return;
  const filePath = site.isOwnHost(url) ? urlMatcher.match(getSitePath(url)).files[0] : undefined;
  references.addPathReferences(page.pathReferences, url.href, filePath);
  // A document that is in the listing is read again from the source.
  if (page.documentError && !hasDocumentExtension(filePath ?? ''))
    markPlausibleTargets(context, url.href, page.documentError);
}

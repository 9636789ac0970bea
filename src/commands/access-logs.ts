import type { Crawler } from '../crawler/crawler.js';
import type { RunContext } from '../engine/run-context.js';
import type { Mount } from '../file-sources/mounts.js';
import { type AccessLogEvidence, countHits } from '../orphans/access-log/hit-counter.js';
import { storeAccessLog } from '../storage/access-logs.js';
import { readListing } from '../storage/files.js';
import { readSites } from '../storage/sites.js';

/**
 * Reads the logs at `logPaths` against the finished listing, stores the hits, and crawls the logged pages that the
 * finished crawl did not reach. Returns undefined if there is no log, or the site's start page could not be crawled.
 */
export async function processAccessLogs(
  { db, runId, transactions, signal }: Pick<RunContext, 'db' | 'runId' | 'transactions' | 'signal'>,
  logPaths: readonly string[],
  mounts: readonly Mount[],
  crawler: Crawler,
): Promise<AccessLogEvidence | undefined> {
  const [site] = readSites(db, runId);
  if (logPaths.length === 0 || !site?.root) return undefined;
  const evidence = await countHits(logPaths, {
    origin: new URL(site.root).origin,
    files: readListing(db, runId).files,
    mounts,
    onPages: (urls) => crawler.enqueuePages(site.id, urls),
    signal,
  });
  transactions.write(() => storeAccessLog(db, runId, evidence));
  await crawler.crawlEnqueuedPages();
  transactions.commit();
  return evidence;
}

import type { Settings } from '../../config/settings.js';
import { Crawler } from '../../crawler/crawler.js';
import { executeRun, type RunJob } from '../../engine/execute-run.js';
import { createDefaultRequirements, prepareNetwork } from '../../engine/network.js';
import { getSitePath } from '../../orphans/crawled-site.js';
import type { SiteProbe, SiteSnapshot } from '../../orphans/quarantine/verified-move.js';
import type { UrlMatcher } from '../../orphans/url-matcher.js';
import { type CrawledUrlRecord, readCrawledUrls } from '../../storage/crawled-urls.js';
import { readSites } from '../../storage/sites.js';
import { stripWwwPrefix } from '../../util/url.js';
import { resolveCrawlTargets } from '../crawl-targets.js';
import { HOST_SCOPE } from '../orphans.js';
import { EMPTY_ORIGIN_STORE } from '../robots.js';

interface SiteProbeOptions {
  /** The site's start URL. */
  rootUrl: string;
  settings: Settings;
  urlMatcher: UrlMatcher;
  signal: AbortSignal;
}

/** Creates a probe that requests only the site's own host, with no cache, and keeps no result. */
export async function createSiteProbe({
  rootUrl,
  urlMatcher,
  signal,
  ...options
}: SiteProbeOptions): Promise<SiteProbe> {
  const settings = { ...options.settings, external: false };
  const { identity, startUrls, headerRules } = await resolveCrawlTargets([rootUrl], settings, { denyFileSystem: true });
  const fetchRequirements = { ...createDefaultRequirements(headerRules), startUrls };
  return {
    origin: new URL(rootUrl).origin,

    async crawlSite(seedUrls) {
      let snapshot = createSnapshot([], rootUrl, urlMatcher);
      const job: RunJob = {
        command: 'crawl',
        ...identity,
        fetchRequirements,
        async loadInput() {},
        async processPendingWork(runContext) {
          const { db, runId, transactions } = runContext;
          const crawler = new Crawler(runContext, settings, HOST_SCOPE);
          transactions.write(() => crawler.loadSites(startUrls));
          await crawler.crawlSites();
          transactions.commit();
          const [site] = readSites(db, runId);
          if (!site?.root) return;
          crawler.enqueuePages(site.id, [...seedUrls]);
          await crawler.crawlEnqueuedPages();
          transactions.commit();
          snapshot = createSnapshot(readCrawledUrls(db, runId, site.id), rootUrl, urlMatcher);
        },
      };
      await executeRun(job, settings, { signal }, {});
      return snapshot;
    },

    async selectWorkingUrls(urls) {
      // A new network has no open circuit breaker from the time when the site was broken.
      const createNetwork = await prepareNetwork(settings, fetchRequirements, {});
      const network = createNetwork({
        respondedOrigins: EMPTY_ORIGIN_STORE,
        signal,
        logNotice() {},
        estimateRemainingMs: () => 0,
      });
      const fetchOptions = {
        allowPrivateIp: true,
        allowCleartext: rootUrl.startsWith('http:'),
        getBodyMode: () => 'head' as const,
      };
      try {
        await network.session?.start();
        const checkResults = await Promise.all(urls.map((url) => network.linkChecker.check(url, fetchOptions)));
        return urls.filter((_, index) => checkResults[index]?.result.verdict === 'ok');
      } finally {
        await network.close();
      }
    },
  };
}

/** Summarizes the `records` of a crawl that are on the host of `rootUrl`. */
export function createSnapshot(
  records: Iterable<CrawledUrlRecord>,
  rootUrl: string,
  urlMatcher: UrlMatcher,
): SiteSnapshot {
  const host = stripWwwPrefix(new URL(rootUrl).host);
  const snapshot: SiteSnapshot = { workingUrls: new Set(), urlByPath: new Map() };
  for (const { urls, verdict } of records) {
    const ownUrls = urls.flatMap((url) => URL.parse(url) ?? []).filter((url) => stripWwwPrefix(url.host) === host);
    // The result of a redirect to another host does not depend on this site's files.
    if (verdict === 'ok' && ownUrls[0] && ownUrls.length === urls.length) snapshot.workingUrls.add(ownUrls[0].href);
    for (const url of ownUrls) {
      const { files, symlinks } = urlMatcher.match(getSitePath(url));
      for (const path of [...files, ...symlinks]) snapshot.urlByPath.set(path, url.href);
    }
  }
  return snapshot;
}

import { existsSync } from 'node:fs';
import { type Options, parseSettings } from '../config/settings.js';
import { Crawler } from '../crawler/crawler.js';
import { Scope, type ScopeSettings } from '../crawler/scope.js';
import { executeRun, type RunJob } from '../engine/execute-run.js';
import type { RunContext } from '../engine/run-context.js';
import type { AccessPolicy, RunEnvironment } from '../engine/run-dependencies.js';
import { createRunHandle, emitAll, type Running } from '../engine/run-handle.js';
import { validateAccessLogs } from '../orphans/access-log/log-reader.js';
import type { CrawledSite } from '../orphans/crawled-site.js';
import { assertDumpFiles } from '../orphans/database/dump-file.js';
import { findUnusedFiles } from '../orphans/find-orphans.js';
import { readKeepList } from '../orphans/keep-list.js';
import { addKeptFiles } from '../orphans/kept-files.js';
import { findUnlinkedPages } from '../orphans/unlinked-pages.js';
import { storeApplications } from '../storage/applications.js';
import { readCrawledUrls, readSitemapUrls } from '../storage/crawled-urls.js';
import { type OrphanRow, readListing, readOrphanRows, storeOrphans } from '../storage/files.js';
import { readRun } from '../storage/runs.js';
import { readGapTotals, readSites } from '../storage/sites.js';
import { UsageError } from '../util/errors.js';
import { withScheme } from '../util/schemeless-url.js';
import { processAccessLogs } from './access-logs.js';
import { assertCanSavePages, assertCrawled, resolveCrawlTargets } from './crawl-targets.js';
import { assertNoLocalFiles, listMountedSource, openMountedSource, type SourceHooks } from './mounted-source.js';

/** The options of `linkledger orphans` in camel case, with the caller's hooks. */
export type OrphansOptions = Options<'orphans'> & SourceHooks;

/** The scope of an orphan search: the whole host, with or without `www.`. */
export const HOST_SCOPE: ScopeSettings = { mode: 'host', ignoreWwwPrefix: true, getDomain: (hostname) => hostname };

/**
 * Crawls `site` while it lists the source `options.files`, then yields the files that no page uses, certain ones first.
 * Without a source, yields the sitemap's pages that no link reaches.
 *
 * @throws {UsageError} If an option is unknown or invalid, or `site` is a file source.
 */
export function startOrphanSearch(
  site: string,
  options: OrphansOptions = {},
  environment: RunEnvironment = {},
): Running<OrphanRow> {
  const { signal, onProgress, onNotice, askPassword, ...commandOptions } = options;
  const obeyRobots = commandOptions.obeyRobots ?? commandOptions.files === undefined;
  const settings = parseSettings('orphans', { ...commandOptions, obeyRobots });
  assertNoLocalFiles(settings, environment);
  assertCanSavePages(settings, environment);
  if (settings.map.length > 0 && !settings.files) throw new UsageError('--map needs --files.');
  if (settings.accessLog.length > 0 && !settings.files) throw new UsageError('--access-log needs --files.');
  if (settings.dbDump.length > 0 && !settings.files) throw new UsageError('--db-dump needs --files.');
  if (isFileSource(site, environment)) {
    throw new UsageError("orphans needs a site's URL first. Write: linkledger orphans <site> --files <source>");
  }

  return createRunHandle(signal, async (signal, emit) => {
    // The directory of a site's files often has the site's host name, and must not be crawled in its place.
    const { identity, startUrls, headerRules, localOrigins } = await resolveCrawlTargets([site], settings, {
      denyFileSystem: true,
    });
    await validateAccessLogs(settings.accessLog, signal);
    await assertDumpFiles(settings.dbDump);
    const isInKeepList = await readKeepList(settings.keepList);
    const mountedSource = settings.files
      ? await openMountedSource(settings.files, settings, environment, { askPassword, onNotice })
      : undefined;
    let crawler: Crawler | undefined;
    const job: RunJob = {
      command: 'orphans',
      ...identity,
      fetchRequirements: {
        headerRules,
        startUrls,
        localOrigins,
        collectPathReferences: true,
        keepBodies: settings.savePages,
      },
      async loadInput(runContext) {
        crawler = new Crawler(runContext, settings, HOST_SCOPE);
        crawler.loadSites(startUrls);
      },
      async processPendingWork(runContext) {
        const { db, runId, transactions, signal } = runContext;
        await Promise.all([
          mountedSource && listMountedSource(runContext, mountedSource, settings),
          crawler?.crawlSites(),
        ]);
        transactions.commit();
        const accessLog =
          mountedSource &&
          crawler &&
          (await processAccessLogs(runContext, settings.accessLog, mountedSource.mounts, crawler));
        const isKept = addKeptFiles(isInKeepList, runContext.outputDirectory);
        const crawledSite = readCrawledSite(runContext, crawler, withScheme(startUrls[0]?.url ?? ''));
        const {
          orphans,
          doubts: uncertaintyReasons,
          applications = [],
        } = mountedSource
          ? await findUnusedFiles(
              crawledSite,
              { ...mountedSource, ...readListing(db, runId), accessLog, dumpPaths: settings.dbDump },
              isKept,
              signal,
            )
          : findUnlinkedPages(crawledSite, isKept);
        transactions.write(() => {
          storeOrphans(db, runId, orphans, uncertaintyReasons);
          storeApplications(db, runId, applications);
        });
        if (emit) await emitAll(readOrphanRows(db, runId), emit, signal);
      },
    };
    const hooks = { signal, onProgress, onNotice };
    const outcome = await executeRun(job, settings, hooks, environment).finally(() => mountedSource?.source.close());
    assertCrawled(outcome, crawler);
    return outcome;
  });
}

function isFileSource(arg: string, { denyFileSystem }: Pick<AccessPolicy, 'denyFileSystem'>): boolean {
  return /^(?:sftp|ftp(?:e?s)?):\/\//i.test(arg) || (!denyFileSystem && !arg.includes('.') && existsSync(arg));
}

/** Returns the view of the completed crawl that the orphan analysis reads. */
function readCrawledSite(
  { db, runId }: Pick<RunContext, 'db' | 'runId'>,
  crawler: Crawler | undefined,
  startUrl: URL,
): CrawledSite {
  const [{ id: siteId, root } = { id: 0, root: null }] = readSites(db, runId);
  const rootUrl = new URL(root ?? startUrl);
  const scope = new Scope({ inputUrl: startUrl, isLocalDirectory: false }, rootUrl, HOST_SCOPE);
  return {
    origin: rootUrl.origin,
    isOwnHost: (url) => scope.isOwnHost(url),
    readUrlRecords: () => readCrawledUrls(db, runId, siteId),
    gaps: readGapTotals(db, siteId),
    sitemapUrls: readSitemapUrls(db, siteId),
    startedAt: readRun(db, runId).startedAt,
    fetchErrorPage: async () => crawler?.fetchErrorPage(siteId),
  };
}

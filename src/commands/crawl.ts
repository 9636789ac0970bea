import { type CrawlSettings, type Options, parseSettings } from '../config/settings.js';
import type { CrawledPage } from '../crawler/crawled-page.js';
import { type CheckListener, Crawler } from '../crawler/crawler.js';
import type { ScopeSettings } from '../crawler/scope.js';
import { executeRun, type RunJob } from '../engine/execute-run.js';
import type { RunEnvironment } from '../engine/run-dependencies.js';
import { createRunHandle, type Emit, type Running } from '../engine/run-handle.js';
import type { Hooks } from '../model/run.js';
import { SourceFiles } from '../storage/source-files.js';
import { assertCanSavePages, assertCrawled, resolveCrawlTargets } from './crawl-targets.js';

/** The options of `linkledger crawl` in camel case, with the caller's hooks. */
export type CrawlOptions = Options<'crawl'> & Hooks;

/**
 * Crawls sites, lists of sites or the directory of a built site. Yields each URL once it is checked.
 *
 * @throws {UsageError} If an option is unknown or invalid.
 */
export function startCrawl(
  sites: string | readonly string[],
  options: CrawlOptions = {},
  environment: RunEnvironment = {},
): Running<CrawledPage> {
  const { signal, onProgress, onNotice, ...commandOptions } = options;
  const settings = parseSettings('crawl', { ...commandOptions, obeyRobots: commandOptions.obeyRobots ?? true });
  assertCanSavePages(settings, environment);

  return createRunHandle(signal, async (signal, emit) => {
    const scopeSettings = await createScopeSettings(settings.scope);
    const emitPage = emit && (await createPageEmitter(emit));
    const targets = await resolveCrawlTargets([sites].flat(), settings, environment);
    const directory = targets.startUrls.find((startUrl) => startUrl.directory)?.directory;
    let crawler: Crawler | undefined;
    const job: RunJob = {
      command: 'crawl',
      ...targets.identity,
      fetchRequirements: {
        headerRules: targets.headerRules,
        localOrigins: targets.localOrigins,
        startUrls: targets.startUrls,
        collectPathReferences: false,
        keepBodies: settings.savePages || emit !== undefined,
      },
      async loadInput(runContext) {
        if (directory) runContext.network.prepareForRequests(directory.countPages());
        for (const notice of targets.notices) runContext.logNotice(notice);
        crawler = new Crawler(runContext, settings, scopeSettings);
        crawler.loadSites(targets.startUrls);
      },
      async processPendingWork({ db, runId, transactions }) {
        await crawler?.crawlSites(emitPage);
        if (directory)
          transactions.write(() => new SourceFiles(db, runId).addPages((url) => directory.findSourcePath(url)));
      },
    };
    const hooks = { signal, onProgress, onNotice };
    const outcome = await executeRun(job, settings, hooks, environment);
    assertCrawled(outcome, crawler);
    return outcome;
  });
}

async function createScopeSettings(mode: CrawlSettings['scope']): Promise<ScopeSettings> {
  const tldts = mode === 'domain' ? await import('tldts') : undefined;
  const getDomain = (hostname: string) => tldts?.getDomain(hostname, { allowPrivateDomains: true }) ?? hostname;
  return { mode, ignoreWwwPrefix: false, getDomain };
}

async function createPageEmitter(emit: Emit<CrawledPage>): Promise<CheckListener> {
  const { createCrawledPage } = await import('../crawler/crawled-page.js');
  return (task, checkResult, sites) => emit(createCrawledPage(task.url, checkResult, sites));
}

import { setImmediate } from 'node:timers/promises';
import type { CheckResult } from '../checker/link-checker.js';
import type { FetchOptions } from '../downloader/middleware/redirect.js';
import { classifyDisallowedUrl } from '../downloader/middleware/robots.js';
import { getResponseBody } from '../model/http.js';
import type { SiteUrl } from '../storage/site-urls.js';
import type { Task } from '../storage/task-queue.js';
import { withScheme } from '../util/schemeless-url.js';
import { stripCredentials } from '../util/url.js';
import type { CrawlContext, CrawlSettings } from './crawl-context.js';
import { CrawlPhases } from './crawl-phases.js';
import { type CrawlRecords, type CrawlStore, createCrawlRecords, openCrawlStore } from './crawl-store.js';
import { FetchOptionsFactory, NONEXISTENT_PATH } from './fetch-options.js';
import { LinkFollower } from './link-follower.js';
import { withImportedPathReferences } from './module-imports.js';
import { PageSampler } from './page-sampler.js';
import { createRecrawlPolicy, type RecrawlPolicy } from './recrawl.js';
import type { ScopeSettings } from './scope.js';
import { SitemapLoader } from './sitemap-loader.js';
import { type Site, SiteIndex, type StartUrl } from './sites.js';
import { StartPageResolver } from './start-pages.js';
import { UrlFilter } from './url-filter.js';
import { checkWithReferrerFallback, isResultOutdated } from './url-usage.js';

/** Called for each checked URL after its result is stored. The task ends when the returned promise resolves. */
export type CheckListener = (task: Task, checkResult: CheckResult, sites: readonly Site[]) => Promise<void> | undefined;

/** A page releases its slot while it waits to be parsed, and one large page makes many wait. */
const MAX_TASKS_PER_SLOT = 16;
/** The maximum would starve other sites, or run far ahead of a listener that may stop at any page. */
const DEFAULT_TASKS_PER_SLOT = 6;

/** Crawls sites concurrently: their start pages, then every URL that links reach, then those only in sitemaps. */
export class Crawler {
  readonly #context: CrawlContext;
  readonly #settings: CrawlSettings;
  readonly #store: CrawlStore;
  readonly #siteIndex: SiteIndex;
  readonly #fetchOptionsFactory: FetchOptionsFactory;
  readonly #startPageResolver: StartPageResolver;
  readonly #linkFollower: LinkFollower;
  readonly #pageSampler: PageSampler;
  readonly #robotsBlockedSiteNames = new Set<string>();
  #recrawlPolicy: RecrawlPolicy | undefined;

  constructor(context: CrawlContext, settings: CrawlSettings, scopeSettings: ScopeSettings) {
    const { robots, allowPrivateInput, fetchRequirements } = context.network;
    const urlFilter = new UrlFilter(settings, fetchRequirements.headerRules, context.network.session);
    const gapPolicy = {
      obeysRobots: settings.obeyRobots === true,
      findsOrphans: fetchRequirements.collectPathReferences,
    };
    this.#context = context;
    this.#settings = settings;
    this.#store = openCrawlStore(context, settings.savePages);
    this.#siteIndex = new SiteIndex(scopeSettings);
    this.#fetchOptionsFactory = new FetchOptionsFactory(this.#siteIndex, urlFilter, robots, settings);
    this.#linkFollower = new LinkFollower(this.#store, urlFilter, settings, gapPolicy);
    this.#pageSampler = new PageSampler({
      context,
      store: this.#store,
      linkFollower: this.#linkFollower,
      fetchOptionsFactory: this.#fetchOptionsFactory,
      getAcceptingSites: (urlId) => this.#getAcceptingSites(urlId),
      createRecords: (task, checkResult) => this.#createRecords(task, checkResult),
    });
    this.#startPageResolver = new StartPageResolver({
      store: this.#store,
      siteIndex: this.#siteIndex,
      frontier: this.#linkFollower.frontier,
      allowPrivateInput,
      gapPolicy,
    });
  }

  /** Makes `startUrls` the sites of the run, and enqueues those whose start page has not been read. */
  loadSites(startUrls: readonly StartUrl[]): void {
    const { urls, sites, siteUrls } = this.#store;
    const requestedSites = startUrls.map((startUrl) => ({ ...startUrl, startId: urls.getOrCreateId(startUrl.url) }));
    for (const site of sites.replaceSites(requestedSites)) this.#siteIndex.add(site);
    siteUrls.setSites([...this.#siteIndex].map(({ id }) => id));
    this.#startPageResolver.enqueueUnresolved();
  }

  /** Crawls the loaded sites until the queue is empty. */
  async crawlSites(listener?: CheckListener): Promise<void> {
    const context = this.#context;
    const tasksPerSlot = listener || this.#siteIndex.size > 1 ? DEFAULT_TASKS_PER_SLOT : MAX_TASKS_PER_SLOT;
    const checkQueuedLinks = () => context.drainQueue((task) => this.#checkLink(task, listener), { tasksPerSlot });
    this.#recrawlPolicy = createRecrawlPolicy(context, this.#settings, listener !== undefined);

    const sitemapLoader = this.#createSitemapLoader();
    const phases: CrawlPhases = new CrawlPhases({
      context,
      store: this.#store,
      siteIndex: this.#siteIndex,
      tasksPerSlot,
      checkStartUrl: (task, site) => this.#checkStartUrl(task, site, phases, listener),
      enqueueStartLinks: (site) => this.#enqueueStartLinks(site),
      checkLink: (task) => this.#checkLink(task, listener, phases),
      loadSitemaps: (sites, onLoaded) => sitemapLoader.loadSitemaps(sites, onLoaded),
    });
    await phases.run();
    // The queue is empty, but a drain also throws if sitemaps have failed because this machine is offline.
    await checkQueuedLinks();
    const sites = [...this.#siteIndex].filter(({ root }) => root);
    while (await this.#pageSampler.renderNextRound(sites)) await checkQueuedLinks();
    await this.#reportUnconfirmedLogins(sites);
    if (!sites.some(({ directory }) => directory)) return;
    for (const site of sites) this.#addUnlinkedPages(site);
    await checkQueuedLinks();
    while (await this.#pageSampler.renderNextRound(sites)) await checkQueuedLinks();
  }

  /** Enqueues the `pageUrls` that the crawl of site `siteId` has not reached. `crawlEnqueuedPages` requests them. */
  enqueuePages(siteId: number, pageUrls: readonly string[]): void {
    const site = this.#siteIndex.get(siteId);
    if (!site) return;
    const urlsByPage = pageUrls.map((url) => [url]);
    this.#context.transactions.write(() =>
      this.#linkFollower.addUnlinkedPages(site, urlsByPage, this.#isPrivateSite(site)),
    );
  }

  /** Crawls the pages from `enqueuePages`, and every URL that they lead to. */
  async crawlEnqueuedPages(): Promise<void> {
    await this.#context.drainQueue((task) => this.#checkLink(task, undefined), { tasksPerSlot: MAX_TASKS_PER_SLOT });
  }

  /** Requests a nonexistent URL from the site `siteId`, and returns the final URL and body of the response. */
  async fetchErrorPage(siteId: number): Promise<{ url: string; bytes: Buffer } | undefined> {
    const { network } = this.#context;
    const site = this.#siteIndex.get(siteId);
    if (!site?.root) return undefined;
    const isTrusted = this.#isPrivateSite(site) && network.allowPrivateInput;
    const { url, finalResult } = await network.fetchWithRedirects(new URL(NONEXISTENT_PATH, site.root), {
      ...this.#fetchOptionsFactory.createForLink(site, isTrusted),
      getBodyMode: () => 'error-page',
    });
    return finalResult.kind === 'response' ? { url: url.href, bytes: getResponseBody(finalResult) } : undefined;
  }

  /** Returns true if, in this attempt, robots.txt stopped the start URL of `siteName` or one of its redirects. */
  isStartBlockedByRobots(siteName: string): boolean {
    return this.#robotsBlockedSiteNames.has(siteName);
  }

  async #checkStartUrl(
    task: Task,
    site: Site,
    phases: CrawlPhases,
    listener: CheckListener | undefined,
  ): Promise<void> {
    const { network, urls, transactions } = this.#context;
    const onRobotsBlock = () => this.#robotsBlockedSiteNames.add(site.name);
    const checkResult = await network.linkChecker.check(stripCredentials(task.url), {
      ...this.#fetchOptionsFactory.createForStartUrl(site, network.allowPrivateInput, onRobotsBlock),
      cacheMiddleware: this.#recrawlPolicy?.cacheMiddleware,
    });
    const { url: finalUrl, finalResult } = checkResult.fetchResult;
    const head = finalResult.kind === 'response' ? finalResult.head : undefined;
    transactions.write(() => {
      const records = this.#createRecords(task, checkResult);
      this.#startPageResolver.record(site, records, head);
      if (!phases.hasStartedLinks) return;
      // Other sites may have accepted these URLs while they had no result.
      for (const urlId of new Set([site.startId, records.redirectTarget?.urlId ?? site.startId])) {
        const otherSites = this.#getAcceptingSites(urlId).filter((otherSite) => otherSite !== site);
        this.#linkFollower.followCheckedUrl(urlId, otherSites);
      }
    });
    if (site.root && finalUrl.host !== withScheme(site.url).host) {
      this.#context.logNotice(`${site.name} has moved, so ${site.root} is crawled.`);
    }
    await listener?.({ id: site.startId, url: urls.getUrl(site.startId) }, checkResult, [site]);
  }

  async #enqueueStartLinks(site: Site): Promise<void> {
    if (this.#settings.obeyRobots && this.#settings.maxUrls !== undefined) await this.#loadRobotsFilter(site);
    this.#context.transactions.write(() => this.#linkFollower.enqueueStartLinks(site));
    // Thousands of sites take seconds, during which the event loop must handle SIGINT.
    await setImmediate();
    this.#context.signal.throwIfAborted();
  }

  /** A URL that robots.txt disallows is never requested, so it must not count towards --max-urls. */
  async #loadRobotsFilter(site: Site): Promise<void> {
    const rootUrl = new URL(site.root ?? '');
    const fetchOptions = this.#fetchOptionsFactory.createForSitemap(site, this.#isPrivateSite(site));
    const robotsFile = await this.#context.network.robots.getFile(rootUrl, fetchOptions);
    if (robotsFile.state !== 'read') return;
    this.#linkFollower.frontier.setRobotsFilter(site, (url) =>
      url.origin === rootUrl.origin ? classifyDisallowedUrl(robotsFile, url) : undefined,
    );
  }

  async #checkLink(task: Task, listener: CheckListener | undefined, phases?: CrawlPhases): Promise<void> {
    const { network, transactions, queue } = this.#context;
    let sites = this.#getAcceptingSites(task.id);
    if (phases?.deferIfBlocked(task, sites)) return;
    const hadFinalScopes = phases?.areScopesFinal ?? true;
    // How a redirect's target is requested depends on the scopes of all sites, unless it is in that of one of `sites`.
    const dependsOnScopes = (url: URL) => !sites.some(({ scope }) => scope.isFollowed(url));
    const siteUrl = this.#selectSiteUrl(task.id, sites);
    const isSearchedCode = siteUrl !== undefined && this.#linkFollower.isSearchedCode(siteUrl);
    const isFollowed = (url: URL) => isSearchedCode || this.#siteIndex.isFollowed(url);
    const cachedRecord = this.#recrawlPolicy?.getCachedRecord(task, isFollowed);
    if (cachedRecord) {
      if (!hadFinalScopes && cachedRecord.result.redirects.length > 0) return phases?.repeatWithFinalScopes(task);
      return transactions.write(() => {
        if (cachedRecord.page) this.#store.renderings.copyFromEarlierRun(task.id);
        this.#linkFollower.record({ requested: cachedRecord }, sites);
      });
    }

    const trustingSite = sites.find(({ id }) => this.#store.siteUrls.get(id, task.id)?.isTrusted);
    const site = trustingSite ?? sites[0];
    if (!site || !siteUrl) return;
    const requestedUsage = siteUrl.destination;
    const fetchOptions: FetchOptions = {
      ...this.#fetchOptionsFactory.createForLink(site, trustingSite !== undefined && network.allowPrivateInput),
      destination: requestedUsage ?? undefined,
      referrer: this.#getReferrer(siteUrl),
      cacheMiddleware: this.#recrawlPolicy?.cacheMiddleware,
      getBodyMode: (url) => (isFollowed(url) ? 'page' : 'head'),
    };
    let checkResult = await checkWithReferrerFallback(network.linkChecker, stripCredentials(task.url), fetchOptions);
    const { hops, url: finalUrl } = checkResult.fetchResult;
    if (!hadFinalScopes && hops.length > 0 && [...hops.map(({ url }) => url), finalUrl].some(dependsOnScopes)) {
      return phases?.repeatWithFinalScopes(task);
    }
    if (isSearchedCode && !site.scope.isOwnHost(checkResult.fetchResult.url)) {
      const fetchResult = await withImportedPathReferences(checkResult.fetchResult, network.fetchWithRedirects);
      checkResult = { ...checkResult, fetchResult };
    }

    // During the request, more sites may have accepted the URL, or links with another usage may have been found.
    sites = this.#getAcceptingSites(task.id);
    const currentUsage = this.#selectSiteUrl(task.id, sites)?.destination ?? null;
    if (isResultOutdated(checkResult.result, requestedUsage, currentUsage)) {
      return transactions.write(() => queue.add(task));
    }
    transactions.write(() => this.#linkFollower.record(this.#createRecords(task, checkResult), sites));
    await listener?.(task, checkResult, sites);
  }

  /** A site that treats the run as logged out may have shown no link to its private pages. */
  async #reportUnconfirmedLogins(sites: readonly Site[]): Promise<void> {
    const { network, transactions } = this.#context;
    for (const { id, name, scope } of sites) {
      const detail = await network.session?.describeUnconfirmedLogin(scope.rootUrl);
      if (!detail) continue;
      transactions.write(() => this.#store.sites.setGap(id, 'unread', scope.rootUrl.href, detail));
      this.#context.logNotice(`${name}: ${detail}`);
    }
  }

  /** A URL is requested once for all `sites`, as an ordinary link if any of them uses it as one. */
  #selectSiteUrl(urlId: number, sites: readonly Site[]): SiteUrl | undefined {
    const siteUrls = sites.flatMap((site) => this.#store.siteUrls.get(site.id, urlId) ?? []);
    return siteUrls.find(({ destination }) => destination === null) ?? siteUrls[0];
  }

  #getReferrer({ siteId, referrerId }: SiteUrl): string | undefined {
    if (referrerId === null) return undefined;
    const site = this.#siteIndex.get(siteId);
    // Without --base-url, the origin from which visitors will load a directory's pages is unknown.
    return site?.isLocalDirectory && !this.#settings.baseUrl ? undefined : this.#store.urls.getUrl(referrerId);
  }

  #createRecords(task: Task, checkResult: CheckResult): CrawlRecords {
    return createCrawlRecords(task.id, checkResult, {
      getOrCreateId: (url) => this.#store.urls.getOrCreateId(url),
      createCacheEntry: (response) => this.#recrawlPolicy?.createCacheEntry(response),
    });
  }

  /** A static host publishes every file of a directory, whether or not a page links to it. */
  #addUnlinkedPages(site: Site): void {
    if (!site.directory) return;
    const urlsByPage = [...site.directory.listPageUrls()];
    this.#context.transactions.write(() =>
      this.#linkFollower.addUnlinkedPages(site, urlsByPage, this.#isPrivateSite(site)),
    );
  }

  #createSitemapLoader(): SitemapLoader {
    return new SitemapLoader({
      context: this.#context,
      siteStore: this.#store.sites,
      linkFollower: this.#linkFollower,
      fetchOptionsFactory: this.#fetchOptionsFactory,
      allowExternal: this.#settings.external,
      isPrivateSite: (site) => this.#isPrivateSite(site),
    });
  }

  #getAcceptingSites(urlId: number): Site[] {
    const sites = this.#store.siteUrls.getAcceptingSiteIds(urlId).map((siteId) => this.#siteIndex.get(siteId));
    return sites.filter((site) => site !== undefined);
  }

  /** Returns true if the site's start page was served from a private IP address. */
  #isPrivateSite({ startId }: Site): boolean {
    const { urls, results, pages } = this.#store;
    const finalUrl = results.getResult(startId)?.finalUrl;
    return finalUrl !== undefined && pages.getLinks(urls.getOrCreateId(finalUrl))?.isPrivate === true;
  }
}

import type { Task } from '../storage/task-queue.js';
import { forEachConcurrently } from '../util/concurrent-loop.js';
import type { CrawlContext } from './crawl-context.js';
import type { CrawlStore } from './crawl-store.js';
import type { Site, SiteIndex } from './sites.js';

export interface CrawlPhasesOptions {
  context: Pick<CrawlContext, 'transactions' | 'drainQueue'>;
  store: Pick<CrawlStore, 'queue' | 'results' | 'siteUrls' | 'urls'>;
  siteIndex: SiteIndex;
  tasksPerSlot: number;
  /** Checks the start URL of `site`, and sets the site's root if it can be crawled. */
  checkStartUrl(task: Task, site: Site): Promise<void>;
  /** Follows the links of the start page of `site`, which has a root. */
  enqueueStartLinks(site: Site): Promise<void>;
  checkLink(task: Task): Promise<void>;
  /** Calls `onLoaded` for each of `sites` once all its sitemap entries are in the frontier. */
  loadSitemaps(sites: readonly Site[], onLoaded: (site: Site) => void): Promise<void>;
}

const SITE_CONCURRENCY = 16;
/** How long a phase may keep the sites that have completed it waiting for the others. */
const MIN_OVERLAP_DELAY_MS = 1000;
/** Finding those sites takes a query for each, so the delay is at least this many times as long as the last search. */
const DELAY_PER_SEARCH_TIME = 20;

/**
 * Takes each site through its phases: its start page, the URLs that links reach, its sitemaps, and the URLs that those
 * add. A site does not wait for a slower one. So that no result depends on timing, a task is deferred while its outcome
 * could depend on an unread start page, or while one of its sites is loading sitemaps. Deferred tasks have no result, so a
 * resumed run finds them pending.
 */
export class CrawlPhases {
  readonly #options: CrawlPhasesOptions;
  /** The sites whose start URL is queued, by that URL's id. */
  readonly #queuedSiteByStartId = new Map<number, Site>();
  /** The sites whose start URL is being checked. */
  readonly #startingSites = new Set<Site>();
  /** `enqueueing` while the start links of the sites that were read by then are being followed. */
  #linkPhase: 'waiting' | 'enqueueing' | 'running' = 'waiting';
  #urlIdsAwaitingScopes: number[] = [];
  /** The sites whose links are being crawled, and whose sitemaps are next. */
  #sitesAwaitingSitemaps: Site[] = [];
  /** The sites that are loading their sitemaps, each with the ids of its deferred URLs. */
  readonly #deferredUrlIdsBySite = new Map<Site, number[] | undefined>();
  /** The drain of the queue and the loads of sitemaps that are in progress, or have failed. */
  readonly #operations = new Set<Promise<void>>();
  #isDraining = false;
  #overlapDelayMs = MIN_OVERLAP_DELAY_MS;

  /** The queue must hold the start URL of each site without a root, and no other task. */
  constructor(options: CrawlPhasesOptions) {
    this.#options = options;
    for (const site of options.siteIndex) if (!site.root) this.#queuedSiteByStartId.set(site.startId, site);
  }

  /** True once the links of any site may have been followed. */
  get hasStartedLinks(): boolean {
    return this.#linkPhase !== 'waiting';
  }

  /** True once every start page has been read. Until then, a redirect may put any URL in a site's scope. */
  get areScopesFinal(): boolean {
    return this.#linkPhase === 'running' && this.#queuedSiteByStartId.size + this.#startingSites.size === 0;
  }

  /** Resolves when every site has completed every phase. */
  async run(): Promise<void> {
    const { queue } = this.#options.store;
    this.#startDrain();
    do {
      await this.#waitForOperationOrDelay();
      // While hosts are waiting for the scheduler, more tasks would not start any sooner.
      if (queue.queuedHostCount === 0) await this.#advanceSites();
      if (queue.queuedHostCount > 0 && !this.#isDraining) this.#startDrain();
    } while (this.#operations.size > 0 || this.#sitesAwaitingSitemaps.length > 0);
  }

  /** Defers `task`, and returns true, if it cannot be checked yet. `sites` are those that have accepted its URL. */
  deferIfBlocked(task: Task, sites: readonly Site[]): boolean {
    if (!this.areScopesFinal) {
      const url = this.#linkPhase === 'running' ? URL.parse(task.url) : null;
      if (url && this.#options.siteIndex.isFollowedByReadSite(url)) return false;
      this.#urlIdsAwaitingScopes.push(task.id);
      return true;
    }
    const loadingSite = sites.find((site) => this.#deferredUrlIdsBySite.has(site));
    if (!loadingSite) return false;
    const urlIds = this.#deferredUrlIdsBySite.get(loadingSite) ?? [];
    urlIds.push(task.id);
    this.#deferredUrlIdsBySite.set(loadingSite, urlIds);
    return true;
  }

  /** Enqueues `task` again once `areScopesFinal`. */
  repeatWithFinalScopes(task: Task): void {
    if (this.areScopesFinal) this.#enqueueDeferredUrls([task.id]);
    else this.#urlIdsAwaitingScopes.push(task.id);
  }

  async #waitForOperationOrDelay(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const delay = new Promise((resolve) => {
      if (this.#options.siteIndex.size > 1) timer = setTimeout(resolve, this.#overlapDelayMs);
    });
    await Promise.race([...this.#operations, delay]).finally(() => clearTimeout(timer));
  }

  async #advanceSites(): Promise<void> {
    if (this.#linkPhase === 'waiting') await this.#startLinkPhase();
    if (this.areScopesFinal) this.#startSitemapPhase();
  }

  async #startLinkPhase(): Promise<void> {
    const { context, store, siteIndex, enqueueStartLinks } = this.#options;
    const sites = [...siteIndex].filter((site) => site.root && !this.#startingSites.has(site));
    this.#linkPhase = 'enqueueing';
    this.#sitesAwaitingSitemaps = [...sites];
    context.transactions.write(() => store.siteUrls.enqueuePendingUrls(store.queue));
    await forEachConcurrently(sites, SITE_CONCURRENCY, enqueueStartLinks);
    this.#linkPhase = 'running';
    this.#enqueueDeferredUrls(this.#urlIdsAwaitingScopes.splice(0));
  }

  /** Loads the sitemaps of the sites that have no pending URL. */
  #startSitemapPhase(): void {
    const { store, loadSitemaps } = this.#options;
    const startedAt = performance.now();
    const isIdle = store.queue.pendingCount === 0 && this.#deferredUrlIdsBySite.size === 0;
    const sites: Site[] = [];
    const busySites: Site[] = [];
    for (const site of this.#sitesAwaitingSitemaps) {
      if (!site.hasLoadedSitemaps) (isIdle || !store.siteUrls.hasPendingUrls(site.id) ? sites : busySites).push(site);
    }
    this.#sitesAwaitingSitemaps = busySites;
    this.#overlapDelayMs = Math.max(MIN_OVERLAP_DELAY_MS, DELAY_PER_SEARCH_TIME * (performance.now() - startedAt));
    if (sites.length === 0) return;
    for (const site of sites) this.#deferredUrlIdsBySite.set(site, undefined);
    this.#addOperation(
      loadSitemaps(sites, (site) => {
        const urlIds = this.#deferredUrlIdsBySite.get(site) ?? [];
        this.#deferredUrlIdsBySite.delete(site);
        this.#enqueueDeferredUrls(urlIds);
      }),
    );
  }

  #startDrain(): void {
    const { context, tasksPerSlot, checkLink } = this.#options;
    const runTask = (task: Task) => {
      const site = this.#queuedSiteByStartId.get(task.id);
      return site ? this.#readStartPage(task, site) : checkLink(task);
    };
    this.#isDraining = true;
    this.#addOperation(
      context.drainQueue(runTask, { tasksPerSlot }).then(() => {
        this.#isDraining = false;
      }),
    );
  }

  async #readStartPage(task: Task, site: Site): Promise<void> {
    this.#queuedSiteByStartId.delete(task.id);
    this.#startingSites.add(site);
    await this.#options.checkStartUrl(task, site);
    if (site.root && this.hasStartedLinks) {
      this.#sitesAwaitingSitemaps.push(site);
      await this.#options.enqueueStartLinks(site);
    }
    this.#startingSites.delete(site);
    if (this.areScopesFinal) this.#enqueueDeferredUrls(this.#urlIdsAwaitingScopes.splice(0));
  }

  /** A URL may have got its result meanwhile, as the final URL of a start page. */
  #enqueueDeferredUrls(urlIds: readonly number[]): void {
    if (urlIds.length === 0) return;
    const { queue, results, urls } = this.#options.store;
    this.#options.context.transactions.write(() => {
      for (const id of urlIds) if (!results.getResult(id)) queue.add({ id, url: urls.getUrl(id) });
    });
  }

  /** A failed operation stays in the set, so that `run` rejects with its error. */
  #addOperation(operation: Promise<void>): void {
    const trackedOperation: Promise<void> = operation.then(() => void this.#operations.delete(trackedOperation));
    trackedOperation.catch(() => {});
    this.#operations.add(trackedOperation);
  }
}

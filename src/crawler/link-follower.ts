import type { PageLinks } from '../storage/pages.js';
import type { CrawlResultFields } from '../storage/results.js';
import type { SiteUrl } from '../storage/site-urls.js';
import { findCoverageGap, findExternalCodeGap, type GapPolicy, needsRecheckAsOwnPage } from './coverage-gaps.js';
import type { CrawlSettings } from './crawl-context.js';
import type { CrawlRecord, CrawlRecords, CrawlStore } from './crawl-store.js';
import { type DiscoveryContext, Frontier, type FrontierSettings } from './frontier.js';
import type { Site } from './sites.js';
import { createSkipReason, type SkipReason, type UrlFilter } from './url-filter.js';
import { isCodeUsage, isSubresourceUsage } from './url-usage.js';

type LinkFollowerSettings = FrontierSettings & Pick<CrawlSettings, 'obeyRobots' | 'excludeHashUrls'>;

const FORM_ACTION = createSkipReason('action', 'Browsers do not fetch it from a link: a form is sent to it.');
const NOFOLLOW = createSkipReason('robots', 'The page that links to it is marked nofollow.');
const HASH_URL = createSkipReason('excluded', 'Excluded by --exclude-hash-urls.', 'excluded');

/**
 * Adds the links and redirect targets of checked URLs to the frontier. If a shorter path to a URL is found, its links
 * are followed again, so that every depth is exact in any order of responses. Each public method leaves no pending work
 * in memory, so a crawl can be resumed between any two calls.
 */
export class LinkFollower {
  readonly frontier: Frontier;
  readonly #store: CrawlStore;
  readonly #settings: LinkFollowerSettings;
  readonly #gapPolicy: GapPolicy;
  readonly #worklist: [site: Site, urlId: number][] = [];
  readonly #recheckedUrlIds = new Set<number>();
  /** Set during `record`. It is stored only if the frontier accepts its URL. */
  #redirectTarget: CrawlRecord | undefined;

  constructor(store: CrawlStore, urlFilter: UrlFilter, settings: LinkFollowerSettings, gapPolicy: GapPolicy) {
    this.#store = store;
    this.#settings = settings;
    this.#gapPolicy = gapPolicy;
    this.frontier = new Frontier(store, urlFilter, settings, gapPolicy, (site, urlId, needsCheck) =>
      this.#scheduleUrl(site, urlId, needsCheck),
    );
  }

  /** Follows the links of the site's start URL, which has been checked, and of its redirect target. */
  enqueueStartLinks(site: Site): void {
    const { results, urls } = this.#store;
    const finalUrl = results.getResult(site.startId)?.finalUrl;
    this.#worklist.push([site, site.startId]);
    if (finalUrl) this.#worklist.push([site, urls.getOrCreateId(finalUrl)]);
    this.#drainWorklist();
  }

  /** Stores the records of one check, and follows their links for each of the `sites` that accepted the URL. */
  record({ requested, redirectTarget }: CrawlRecords, sites: readonly Site[]): void {
    this.#store.saveRecord(requested);
    this.#redirectTarget = redirectTarget;
    this.followCheckedUrl(requested.urlId, sites);
    this.#redirectTarget = undefined;
  }

  /** Follows the links of a URL whose records are stored, for each of the `sites` that accepted it. */
  followCheckedUrl(urlId: number, sites: readonly Site[]): void {
    for (const site of sites) this.#worklist.push([site, urlId]);
    this.#drainWorklist();
  }

  /** Replaces the stored result and page of a URL with those of its rendered DOM, and follows the new links. */
  replaceRecord(record: CrawlRecord, sites: readonly Site[]): void {
    const { pages, results, siteUrls } = this.#store;
    const { urlId } = record;
    const knownIds = new Set([urlId, ...(pages.getLinks(urlId)?.targetIds ?? [])]);
    pages.remove(urlId);
    results.remove(urlId);
    this.record({ requested: record }, sites);
    const newIds = pages.getLinks(urlId)?.targetIds.filter((targetId) => !knownIds.has(targetId)) ?? [];
    for (const site of sites) {
      const siteUrl = siteUrls.get(site.id, urlId);
      if (!siteUrl?.hasFollowedLinks) continue;
      siteUrl.outLinks += newIds.length;
      siteUrls.save(siteUrl);
      for (const target of newIds.flatMap((targetId) => siteUrls.get(site.id, targetId) ?? []))
        siteUrls.addInLink(target);
    }
  }

  /** Adds the sitemap `entries` that belong to `site`. */
  addSitemapEntries(site: Site, entries: readonly string[], isTrusted: boolean): void {
    const { urls, siteUrls } = this.#store;
    for (const entry of entries) {
      const url = URL.parse(entry);
      if (!url || !site.scope.includesSitemapEntry(url)) continue;
      const siteUrl = this.frontier.addUrl(site, urls.getOrCreateId(entry), { depth: null, isTrusted });
      siteUrl.inSitemap = 1;
      siteUrls.save(siteUrl);
    }
    this.#drainWorklist();
  }

  /** Sets `inSitemap` on the `entries` that were already discovered. Returns true if all of them were. */
  markSitemapEntries(site: Site, entries: readonly string[]): boolean {
    const { urls, siteUrls } = this.#store;
    const discovered = entries.flatMap((entry) => this.#findSiteUrl(site, entry) ?? []);
    for (const siteUrl of discovered) {
      const url = URL.parse(urls.getUrl(siteUrl.id));
      if (!url || !site.scope.includesSitemapEntry(url)) continue;
      siteUrl.inSitemap = 1;
      siteUrls.save(siteUrl);
    }
    return discovered.length === entries.length;
  }

  /** Adds each HTML file of a directory site that no link has reached. `urlsByPage` has the equivalent URLs of each. */
  addUnlinkedPages(site: Site, urlsByPage: readonly (readonly string[])[], isTrusted: boolean): void {
    const isAccepted = (url: string) => this.#findSiteUrl(site, url)?.isAccepted === 1;
    for (const pageUrls of urlsByPage) {
      const [url] = pageUrls;
      if (!url || pageUrls.some(isAccepted)) continue;
      this.frontier.addUrl(site, this.#store.urls.getOrCreateId(url), { depth: null, isTrusted });
    }
    this.#drainWorklist();
  }

  /** Returns true for a script or style sheet that is downloaded in full on any host, to search it for file names. */
  isSearchedCode({ destination }: SiteUrl): boolean {
    return this.#gapPolicy.findsOrphans && isCodeUsage(destination);
  }

  #findSiteUrl(site: Site, url: string): SiteUrl | undefined {
    const urlId = this.#store.urls.findId(url);
    return urlId === undefined ? undefined : this.#store.siteUrls.get(site.id, urlId);
  }

  #scheduleUrl(site: Site, urlId: number, needsCheck: boolean): void {
    if (needsCheck) {
      if (urlId !== this.#redirectTarget?.urlId) {
        this.#store.queue.add({ id: urlId, url: this.#store.urls.getUrl(urlId) });
        return;
      }
      this.#store.saveRecord(this.#redirectTarget);
    }
    this.#worklist.push([site, urlId]);
  }

  #drainWorklist(): void {
    // The array grows during the iteration.
    for (const [site, urlId] of this.#worklist) this.#followUrl(site, urlId);
    this.#worklist.length = 0;
  }

  #followUrl(site: Site, urlId: number): void {
    const { siteUrls, results, urls, pages, queue, sites } = this.#store;
    const siteUrl = siteUrls.get(site.id, urlId);
    const result = results.getResult(urlId);
    if (!siteUrl || !result || !site.root) return;
    const href = urls.getUrl(urlId);
    const url = new URL(href);
    const isOwn = urlId === site.startId || site.scope.isFollowed(url);
    const isExternalCode = !isOwn && this.isSearchedCode(siteUrl);
    const page = isOwn || isExternalCode ? pages.getLinks(urlId) : undefined;
    // Another site of the run may have used the URL as a subresource.
    const isMisclassified = result.reason === 'wrong_type' && !isSubresourceUsage(siteUrl.destination);
    const needsRecheck = isMisclassified || (isOwn && !page && needsRecheckAsOwnPage(href, result, siteUrl));
    if (needsRecheck && !this.#recheckedUrlIds.has(urlId)) {
      this.#recheckedUrlIds.add(urlId);
      results.remove(urlId);
      queue.add({ id: urlId, url: href });
      return;
    }

    if (page && isOwn) this.#followPageLinks(site, siteUrl, url, page);
    else if (page) this.#followExternalCode(site, siteUrl, page);
    this.#followRedirects(site, siteUrl, href, result);
    if (!isOwn && !isExternalCode) return;
    const readFinalLinks = () => pages.getAllLinks(urls.getOrCreateId(result.finalUrl));
    const evidence = { url, result, page, readFinalLinks };
    const renderError = this.#store.renderings.getErrorMessage(urlId);
    const renderGap = renderError === undefined ? undefined : ({ kind: 'unrendered', detail: renderError } as const);
    const gap = isOwn
      ? (renderGap ?? findCoverageGap(site.scope, evidence, this.#gapPolicy))
      : findExternalCodeGap(evidence);
    if (gap) sites.setGap(site.id, gap.kind, href, gap.detail);
    // `StartPageResolver` may have recorded a gap for the start URL.
    else if (urlId !== site.startId) sites.clearGap(site.id, href);
  }

  #followPageLinks(site: Site, siteUrl: SiteUrl, url: URL, page: PageLinks): void {
    const { siteUrls } = this.#store;
    const isFirstTraversal = !siteUrl.hasFollowedLinks;
    if (isFirstTraversal) {
      siteUrl.hasFollowedLinks = 1;
      siteUrl.outLinks = page.targetIds.length - Number(page.targetIds.includes(siteUrl.id));
      siteUrls.save(siteUrl);
    }
    const depth = getLinkDepth(siteUrl);
    const referrer = { urlId: siteUrl.id, url };
    const pageSkipReason = page.nofollow && this.#settings.obeyRobots ? NOFOLLOW : undefined;
    const destinationByIndex = new Map(page.destinations);
    const skipReasonByIndex = this.#getLinkSkipReasons(siteUrl.id, page);
    page.targetIds.forEach((targetId, index) => {
      if (targetId === siteUrl.id) return;
      const target = this.frontier.addUrl(site, targetId, {
        depth,
        isTrusted: page.isPrivate,
        referrer,
        skipReason: skipReasonByIndex.get(index) ?? pageSkipReason,
        destination: destinationByIndex.get(index),
        referrerId: siteUrl.id,
      });
      if (isFirstTraversal) siteUrls.addInLink(target);
    });
  }

  /** Follows the references from code on another host to the site's own files and to more code. */
  #followExternalCode(site: Site, siteUrl: SiteUrl, { targetIds, destinations, isPrivate }: PageLinks): void {
    const destinationByIndex = new Map(destinations);
    const depth = getLinkDepth(siteUrl);
    targetIds.forEach((targetId, index) => {
      const destination = destinationByIndex.get(index) ?? null;
      const url = URL.parse(this.#store.urls.getUrl(targetId));
      if (!url || !(isCodeUsage(destination) || site.scope.isOwnHost(url))) return;
      this.frontier.addUrl(site, targetId, { depth, isTrusted: isPrivate, destination, referrerId: siteUrl.id });
    });
  }

  /** A redirect is not a link, so its target has the same depth. So has each 2xx page in the chain (meta refresh). */
  #followRedirects(
    site: Site,
    siteUrl: SiteUrl,
    href: string,
    { verdict, reason, finalUrl, redirects }: CrawlResultFields,
  ): void {
    const { depth, isTrusted, destination, referrerId } = siteUrl;
    const pageUrls = redirects.filter(({ status }) => status < 300).map(({ url }) => url);
    if (verdict === 'ok' || verdict === 'suspect' || reason === 'needs_browser') pageUrls.push(finalUrl);
    for (const url of pageUrls) {
      if (url === href || !(this.isSearchedCode(siteUrl) || site.scope.isFollowed(new URL(url)))) continue;
      const discovery: DiscoveryContext = { depth, isTrusted: isTrusted === 1, destination, referrerId };
      this.frontier.addUrl(site, this.#store.urls.getOrCreateId(url), discovery);
    }
  }

  /** Returns the skip reasons of the links on the page `urlId`, keyed by index into `targetIds`. */
  #getLinkSkipReasons(urlId: number, { unfetched }: PageLinks): Map<number, SkipReason> {
    const skipReasons = new Map<number, SkipReason>();
    if (this.#settings.excludeHashUrls) {
      const links = this.#store.pages.getAllLinks(urlId);
      for (const [index, , , fragment] of links) if (typeof fragment === 'string') skipReasons.set(index, HASH_URL);
      for (const [index, , , fragment] of links) if (typeof fragment !== 'string') skipReasons.delete(index);
    }
    for (const index of unfetched) skipReasons.set(index, FORM_ACTION);
    return skipReasons;
  }
}

function getLinkDepth({ depth }: SiteUrl): number | null {
  return depth === null ? null : depth + 1;
}

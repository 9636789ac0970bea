import { type Classification, createUnprobedResult } from '../model/result.js';
import { isGeneratedViewUrl, isInfrastructureUrl } from '../orphans/applications/application-table.js';
import { isMediaUrl, mayContainLinks } from '../parsers/file-types.js';
import { createSiteUrl, type SiteUrl } from '../storage/site-urls.js';
import { withScheme } from '../util/schemeless-url.js';
import type { GapPolicy } from './coverage-gaps.js';
import type { CrawlSettings } from './crawl-context.js';
import type { CrawlStore } from './crawl-store.js';
import type { Site } from './sites.js';
import { type Referrer, TrapDetector } from './trap-detector.js';
import { createSkipReason, type SkipReason, type UrlFilter } from './url-filter.js';
import { isCodeUsage, isResultOutdated, mergeUsages, type UrlUsage } from './url-usage.js';

export type FrontierSettings = Pick<CrawlSettings, 'depth' | 'maxUrls' | 'maxVariants'>;

/** How a URL was discovered. */
export interface DiscoveryContext {
  /** The number of links from the start page; null for a URL from a sitemap or a directory listing. */
  depth: number | null;
  /** Whether the source of the URL may lead to a private IP address. */
  isTrusted: boolean;
  /** The page that links to the URL. */
  referrer?: Referrer | undefined;
  /** Why this link is not followed, although another link to the same URL may be. */
  skipReason?: SkipReason | undefined;
  /** How the link uses the URL; absent for an ordinary link. */
  destination?: UrlUsage | undefined;
  /** The URL id of the page to send as Referer if the URL is a subresource. */
  referrerId?: number | null | undefined;
}

/** Called for a URL that must be requested (`needsCheck`), or else whose links must be followed from a new depth. */
type AcceptListener = (site: Site, urlId: number, needsCheck: boolean) => void;

/** Returns a `skipped` classification if robots.txt disallows `url`. */
type RobotsFilter = (url: URL) => Classification | undefined;

const GENERATED_VIEW = createSkipReason('excluded', 'It is a generated view of a wiki, such as the history of a page.');

/** Decides which discovered URLs are checked, and records why the others are skipped. */
export class Frontier {
  readonly #store: CrawlStore;
  readonly #urlFilter: UrlFilter;
  readonly #settings: FrontierSettings;
  readonly #gapPolicy: GapPolicy;
  readonly #trapDetector: TrapDetector;
  readonly #onAccept: AcceptListener;
  readonly #acceptedCountBySite = new Map<Site, number>();
  readonly #robotsFilterBySite = new Map<Site, RobotsFilter>();

  constructor(
    store: CrawlStore,
    urlFilter: UrlFilter,
    settings: FrontierSettings,
    gapPolicy: GapPolicy,
    onAccept: AcceptListener,
  ) {
    this.#store = store;
    this.#urlFilter = urlFilter;
    this.#settings = settings;
    this.#gapPolicy = gapPolicy;
    this.#trapDetector = new TrapDetector(store, settings.maxVariants);
    this.#onAccept = onAccept;
  }

  /** Accepts a start URL, or its redirect target, without applying any filter. */
  acceptStartUrl(site: Site, urlId: number, isTrusted: boolean): void {
    const siteUrl = this.#store.siteUrls.get(site.id, urlId) ?? createSiteUrl(site.id, urlId, true);
    siteUrl.depth = 0;
    if (!siteUrl.isAccepted) this.#acceptUrl(site, siteUrl, isTrusted);
  }

  /** Reverts `acceptStartUrl`. */
  removeStartUrl(site: Site, urlId: number): void {
    this.#store.siteUrls.remove(site.id, urlId);
    this.#acceptedCountBySite.set(site, this.#getAcceptedCount(site) - 1);
  }

  /** Applies `robotsFilter` to each URL of `site` before the URL counts towards --max-urls. */
  setRobotsFilter(site: Site, robotsFilter: RobotsFilter): void {
    this.#robotsFilterBySite.set(site, robotsFilter);
  }

  /** Records a discovery of the URL `urlId`, accepts or skips the URL if that is undecided, and returns its state. */
  addUrl(site: Site, urlId: number, discovery: DiscoveryContext): SiteUrl {
    const { siteUrls } = this.#store;
    const existing = siteUrls.get(site.id, urlId);
    if (!existing) return this.#applyFilters(site, urlId, undefined, discovery);

    const { depth } = discovery;
    if (depth !== null && depth < (existing.depth ?? Number.POSITIVE_INFINITY)) {
      existing.depth = depth;
      siteUrls.save(existing);
      if (existing.isAccepted) this.#onAccept(site, urlId, false);
    }
    if (existing.isAccepted && existing.destination !== (discovery.destination ?? null) && !discovery.skipReason) {
      this.#mergeUsage(site, existing, discovery);
    }
    return existing.isAccepted || existing.isRejected ? existing : this.#applyFilters(site, urlId, existing, discovery);
  }

  /** Returns true if --depth or --max-urls would skip every further sitemap entry of `site`. */
  skipsSitemapEntries(site: Site): boolean {
    const { depth, maxUrls = Number.POSITIVE_INFINITY } = this.#settings;
    return depth !== undefined || this.#getAcceptedCount(site) >= maxUrls;
  }

  /** Records another usage of an accepted URL, and enqueues the URL again if its result depends on the usage. */
  #mergeUsage(site: Site, siteUrl: SiteUrl, { destination = null, referrerId = null }: DiscoveryContext): void {
    const { urls, siteUrls, results } = this.#store;
    const url = new URL(urls.getUrl(siteUrl.id), withScheme(site.url));
    const previousUsage = siteUrl.destination;
    siteUrl.destination = mergeUsages(previousUsage, destination, url, site.scope.isOwnHost(url));
    if (siteUrl.destination === previousUsage) return;
    siteUrl.referrerId = siteUrl.destination && referrerId;
    siteUrls.save(siteUrl);
    const result = results.getResult(siteUrl.id);
    if (!result || !isResultOutdated(result, previousUsage, siteUrl.destination)) return;
    results.remove(siteUrl.id);
    this.#onAccept(site, siteUrl.id, true);
  }

  #applyFilters(site: Site, urlId: number, existing: SiteUrl | undefined, discovery: DiscoveryContext): SiteUrl {
    const { urls, siteUrls, results, sites } = this.#store;
    const href = urls.getUrl(urlId);
    const url = URL.parse(href);
    const siteUrl = existing ?? createSiteUrl(site.id, urlId, url !== null && site.scope.isInternal(url));
    siteUrl.depth ??= discovery.depth;
    const filterReason = this.#urlFilter.getSkipReason(url, site.scope);
    // The action of a POST form is not a page, whatever its URL looks like. A later link to it is filtered again.
    const isFormAction =
      discovery.skipReason?.classification.reason === 'action' && filterReason?.classification.reason === 'action';
    const permanentReason = isFormAction ? undefined : filterReason;
    const skipReason =
      permanentReason ?? discovery.skipReason ?? (url && this.#checkLimits(site, url, siteUrl, discovery));
    if (!skipReason) {
      if (existing) sites.clearGap(site.id, href);
      siteUrl.destination = discovery.destination ?? null;
      // Audio and video have no destination, and hotlink protection applies to them too.
      if (siteUrl.destination || (url && isMediaUrl(url))) siteUrl.referrerId = discovery.referrerId ?? null;
      this.#onAccept(site, urlId, this.#acceptUrl(site, siteUrl, discovery.isTrusted));
      return siteUrl;
    }

    const { classification, gapKind } = skipReason;
    siteUrl.isRejected = Number(permanentReason !== undefined);
    if (!existing) siteUrls.save(siteUrl);
    if (!existing && !siteUrls.isAcceptedByOtherSite(siteUrl)) {
      results.add(urlId, { ...createUnprobedResult(classification), robotsOk: gapKind === 'robots' ? false : null });
    }
    if (gapKind && url && this.#isCoverageGap(site, url, classification, discovery)) {
      sites.setGap(site.id, gapKind, href, classification.detail);
    }
    return siteUrl;
  }

  /** A URL that a limit skips is always a gap. One that the user excluded is a gap only if it may contain links. */
  #isCoverageGap(site: Site, url: URL, { reason }: Classification, { destination = null }: DiscoveryContext): boolean {
    const isSearchedCode = this.#gapPolicy.findsOrphans && isCodeUsage(destination);
    if (!isSearchedCode && isInfrastructureUrl(url)) return false;
    return reason === 'limit' || isSearchedCode || (site.scope.isFollowed(url) && mayContainLinks(url));
  }

  #checkLimits(site: Site, url: URL, { depth }: SiteUrl, { referrer }: DiscoveryContext): SkipReason | undefined {
    const { depth: maxDepth, maxUrls } = this.#settings;
    if (this.#gapPolicy.findsOrphans && isGeneratedViewUrl(url)) return GENERATED_VIEW;
    if (maxDepth !== undefined && (depth === null || depth > maxDepth)) {
      return createSkipReason('limit', `The URL is beyond --depth ${maxDepth}.`, 'depth');
    }
    const disallowed = this.#robotsFilterBySite.get(site)?.(url);
    if (disallowed) return { classification: disallowed, gapKind: 'robots' };
    if (maxUrls !== undefined && this.#getAcceptedCount(site) >= maxUrls) {
      return createSkipReason('limit', `The site had reached --max-urls ${maxUrls}.`, 'max_urls');
    }
    const trapDetail = site.scope.isFollowed(url) && this.#trapDetector.detectTrap(site.id, url, depth, referrer);
    return trapDetail ? createSkipReason('limit', trapDetail, 'trap') : undefined;
  }

  /** Returns true if `site` is the first site to accept the URL. */
  #acceptUrl(site: Site, siteUrl: SiteUrl, isTrusted: boolean): boolean {
    const { siteUrls, results } = this.#store;
    const isFirstSite = !siteUrls.isAcceptedByOtherSite(siteUrl);
    // The URL may have a `skipped` result.
    if (isFirstSite) results.remove(siteUrl.id);
    siteUrl.isAccepted = 1;
    siteUrl.isTrusted = Number(isTrusted);
    siteUrls.save(siteUrl);
    this.#acceptedCountBySite.set(site, this.#getAcceptedCount(site) + 1);
    return isFirstSite;
  }

  /** A resumed run continues from the count that was loaded from the ledger. */
  #getAcceptedCount(site: Site): number {
    return this.#acceptedCountBySite.get(site) ?? site.acceptedUrlCount;
  }
}

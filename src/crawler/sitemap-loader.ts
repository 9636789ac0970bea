import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';
import { MAX_SITEMAP_BYTES } from '../parsers/sitemap.js';
import type { SiteStore } from '../storage/sites.js';
import { forEachConcurrently } from '../util/concurrent-loop.js';
import type { CrawlContext } from './crawl-context.js';
import type { FetchOptionsFactory } from './fetch-options.js';
import type { LinkFollower } from './link-follower.js';
import { readSitemaps, SitemapFetcher, type SiteSitemap } from './sitemap-reader.js';
import type { Site } from './sites.js';

export interface SitemapLoaderOptions {
  context: Pick<CrawlContext, 'network' | 'transactions' | 'signal'>;
  siteStore: SiteStore;
  linkFollower: LinkFollower;
  fetchOptionsFactory: FetchOptionsFactory;
  /** Whether a sitemap on another host may be fetched. */
  allowExternal: boolean;
  isPrivateSite(site: Site): boolean;
}

interface LoadPass {
  siteConcurrency: number;
  maxBytes: number;
}

/** Most sites have small sitemaps or none, so latency dominates and a high concurrency is cheap. */
const SMALL_FILE_PASS: LoadPass = { siteConcurrency: 128, maxBytes: 64 * 1024 };
/** Few large files fit in memory at once. */
const FULL_PASS: LoadPass = { siteConcurrency: 16, maxBytes: MAX_SITEMAP_BYTES };
const ENTRY_BATCH_SIZE = 1000;
/** The sitemaps.org limit for one file. A later entry gets no row if that would only say that a limit skipped it. */
const ALWAYS_STORED_ENTRY_COUNT = 50_000;
const OMITTED_ENTRIES_DETAIL =
  'The sitemap has over 50,000 entries, and the later ones that --depth or --max-urls skips get no row.';

/** Reads the sitemaps of sites concurrently, and adds their entries to the frontier. */
export class SitemapLoader {
  readonly #options: SitemapLoaderOptions;
  readonly #limitFullPass = pLimit(FULL_PASS.siteConcurrency);

  constructor(options: SitemapLoaderOptions) {
    this.#options = options;
  }

  /** Loads the sitemaps of `sites`, and calls `onLoaded` for each site that is done. Calls may overlap. */
  async loadSitemaps(sites: readonly Site[], onLoaded: (site: Site) => void): Promise<void> {
    const { fetchWithRedirects } = this.#options.context.network;
    const smallFileFetcher = new SitemapFetcher(fetchWithRedirects, SMALL_FILE_PASS.maxBytes);
    const fullFetcher = new SitemapFetcher(fetchWithRedirects, FULL_PASS.maxBytes);
    const hasSmallFilePass = sites.length > FULL_PASS.siteConcurrency;
    await forEachConcurrently(sites, SMALL_FILE_PASS.siteConcurrency, async (site) => {
      const isLoaded = hasSmallFilePass && (await this.#loadSite(site, smallFileFetcher, SMALL_FILE_PASS));
      if (!isLoaded) await this.#limitFullPass(() => this.#loadSite(site, fullFetcher, FULL_PASS));
      onLoaded(site);
    });
  }

  /** Returns false if `pass` is `SMALL_FILE_PASS` and a sitemap exceeds its `maxBytes`. */
  async #loadSite(site: Site, fetcher: SitemapFetcher, pass: LoadPass): Promise<boolean> {
    const { context, siteStore, allowExternal, fetchOptionsFactory, isPrivateSite } = this.#options;
    const { network, transactions } = context;
    const { isLocalDirectory } = site;
    const isTrusted = isPrivateSite(site);
    const sitemaps = readSitemaps(new URL(site.root ?? ''), {
      robots: network.robots,
      fetcher,
      fetchOptions: fetchOptionsFactory.createForSitemap(site, isTrusted),
      mayFetch: (url) => site.scope.isOwnHost(url) || (allowExternal && !isLocalDirectory),
      isLocalDirectory,
    });
    for await (const sitemap of sitemaps) {
      if (pass === SMALL_FILE_PASS && sitemap.error?.code === 'too_large') return false;
      transactions.write(() => siteStore.addSitemap(site.id, sitemap.url, sitemap.error?.message));
      await this.#addEntries(site, sitemap, isTrusted);
      // A limited crawl of a large site must not download all of its sitemaps only to list their pages as skipped.
      if (siteStore.hasReachedLimit(site.id)) break;
    }
    transactions.write(() => siteStore.markSitemapsLoaded(site.id));
    return true;
  }

  async #addEntries(site: Site, { url, pages }: SiteSitemap, isTrusted: boolean): Promise<void> {
    const { context, siteStore, linkFollower } = this.#options;
    for (let index = 0; index < pages.length; index += ENTRY_BATCH_SIZE) {
      const entries = pages.slice(index, index + ENTRY_BATCH_SIZE);
      const createsRows = index < ALWAYS_STORED_ENTRY_COUNT || !linkFollower.frontier.skipsSitemapEntries(site);
      context.transactions.write(() => {
        if (createsRows) {
          linkFollower.addSitemapEntries(site, entries, isTrusted);
        } else if (!linkFollower.markSitemapEntries(site, entries)) {
          siteStore.setGap(site.id, 'sitemap', url, OMITTED_ENTRIES_DETAIL);
        }
      });
      await setImmediate();
      context.signal.throwIfAborted();
    }
  }
}

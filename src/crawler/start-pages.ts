import type { PageHead } from '../model/page.js';
import { isSchemeless, withScheme } from '../util/schemeless-url.js';
import { findStartGap, type GapPolicy } from './coverage-gaps.js';
import type { CrawlRecords, CrawlStore } from './crawl-store.js';
import type { Frontier } from './frontier.js';
import { getRootUrl } from './scope.js';
import type { Site, SiteIndex } from './sites.js';

export interface StartPageResolverOptions {
  store: CrawlStore;
  siteIndex: SiteIndex;
  frontier: Frontier;
  /** Whether a start URL may resolve to a private IP address. */
  allowPrivateInput: boolean;
  gapPolicy: GapPolicy;
}

/** Determines the root URL of each site from its start page. A site whose `root` stays null cannot be crawled. */
export class StartPageResolver {
  readonly #options: StartPageResolverOptions;

  constructor(options: StartPageResolverOptions) {
    this.#options = options;
  }

  /** Enqueues the start URLs that have not been checked, and those that failed in an earlier attempt. */
  enqueueUnresolved(): void {
    const { store, siteIndex, frontier, allowPrivateInput } = this.#options;
    for (const site of siteIndex) {
      if (site.root) continue;
      frontier.acceptStartUrl(site, site.startId, allowPrivateInput);
      store.results.remove(site.startId);
      store.queue.add({ id: site.startId, url: site.url });
    }
  }

  /** Stores the `records` of the site's start URL and sets the site's root. `head` is that of the final page. */
  record(site: Site, records: CrawlRecords, head: PageHead | undefined): void {
    const { store, siteIndex, frontier, allowPrivateInput, gapPolicy } = this.#options;
    const { urls, sites, saveRecord } = store;
    const { requested, redirectTarget } = records;
    const errorMessage = getStartPageError(site, records);
    if (errorMessage) {
      saveRecord({ ...requested, page: undefined });
      sites.setGap(site.id, 'start', site.url, errorMessage);
      return;
    }

    const { finalUrl, redirects } = requested.result;
    const inputUrl = withScheme(site.url);
    let { startId } = site;
    // The site's pages link to the start URL with a scheme, so that URL replaces the schemeless one.
    if (isSchemeless(site.url)) {
      frontier.removeStartUrl(site, startId);
      startId = urls.getOrCreateId(redirects[0]?.url ?? finalUrl);
    }
    siteIndex.setStart(site, site.isLocalDirectory ? inputUrl : getRootUrl(inputUrl, new URL(finalUrl)), startId);
    for (const record of [{ ...requested, urlId: startId }, ...(redirectTarget ? [redirectTarget] : [])]) {
      frontier.acceptStartUrl(site, record.urlId, allowPrivateInput);
      saveRecord(record);
    }
    sites.setStart(site);
    sites.clearGap(site.id, site.url);
    const gap = findStartGap(inputUrl, requested.result, head, gapPolicy);
    if (gap) sites.setGap(site.id, gap.kind, urls.getUrl(startId), gap.detail);
  }
}

/** Returns why the site cannot be crawled from its start URL, or undefined if it can. */
function getStartPageError({ isLocalDirectory, scope }: Site, records: CrawlRecords): string | undefined {
  const { requested, redirectTarget } = records;
  const { result } = requested;
  if (isLocalDirectory && result.status === 404 && result.redirects.length === 0) {
    return 'The directory has no index.html.';
  }
  const { page, rendering } = redirectTarget ?? requested;
  // The links of a script shell are checked even if it could not be rendered, since one of them may be the cause.
  const isShell = page && typeof rendering === 'object' && ['needs_browser', 'placeholder'].includes(result.reason);
  if (result.verdict !== 'ok' && !isShell) return result.detail;
  if (!page) return 'It is not an HTML page.';
  if (!isLocalDirectory || scope.isInternal(new URL(result.finalUrl))) return undefined;
  return `It redirects to ${result.finalUrl}, which is outside the directory. Check --base-url.`;
}

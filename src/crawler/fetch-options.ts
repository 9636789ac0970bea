import type { FetchOptions, PreventedRequest } from '../downloader/middleware/redirect.js';
import type { RobotsMiddleware } from '../downloader/middleware/robots.js';
import type { CrawlSettings } from './crawl-context.js';
import type { Site, SiteIndex } from './sites.js';
import type { UrlFilter } from './url-filter.js';

type FetchSettings = Pick<CrawlSettings, 'allowPrivate' | 'obeyRobots'>;

/** Requested to obtain a site's response for a URL that does not exist. */
export const NONEXISTENT_PATH = '/linkledger-no-such-page.html';

/**
 * Creates the fetch options for each kind of URL in a crawl. In every method, `isTrusted` is whether the source of the
 * URL may lead to a private IP address.
 */
export class FetchOptionsFactory {
  readonly #siteIndex: SiteIndex;
  readonly #urlFilter: UrlFilter;
  readonly #robots: RobotsMiddleware;
  readonly #settings: FetchSettings;

  constructor(siteIndex: SiteIndex, urlFilter: UrlFilter, robots: RobotsMiddleware, settings: FetchSettings) {
    this.#siteIndex = siteIndex;
    this.#urlFilter = urlFilter;
    this.#robots = robots;
    this.#settings = settings;
  }

  /**
   * No scope applies to the redirects of a start URL, since its final URL defines the scope.
   *
   * @param onRobotsBlock Called if robots.txt stops the request or one of its redirects.
   */
  createForStartUrl(site: Site, isTrusted: boolean, onRobotsBlock: () => void): FetchOptions {
    return {
      ...this.#createDefaults(site, isTrusted),
      beforeRequest: async (url, fetchOptions, isRedirect) => {
        const skippedAction = isRedirect ? this.#checkAuthenticatedAction(site, url, fetchOptions) : undefined;
        if (skippedAction || !this.#settings.obeyRobots) return skippedAction;
        const robotsResult = await this.#robots.beforeRequest(url, fetchOptions);
        if (robotsResult?.kind === 'prevented') onRobotsBlock();
        return robotsResult;
      },
    };
  }

  /** The target of a redirect passes the same filter as a link. The caller overrides `getBodyMode`. */
  createForLink(site: Site, isTrusted: boolean): FetchOptions {
    return {
      ...this.#createDefaults(site, isTrusted),
      siteRoot: site.root ? site.scope.rootUrl : undefined,
      beforeRequest: async (url, fetchOptions, isRedirect) => {
        const skipReason = isRedirect ? this.#urlFilter.getSkipReason(url, site.scope) : undefined;
        if (skipReason) return { kind: 'prevented', classification: skipReason.classification };
        // A Location header may supply credentials, which `getSkipReason` does not receive.
        const skippedRequest = fetchOptions.credentials && this.#checkAuthenticatedAction(site, url, fetchOptions);
        return skippedRequest ?? this.#checkRobotsAccess(url, fetchOptions);
      },
    };
  }

  /** For sitemaps and robots.txt, to which --include and --exclude do not apply. */
  createForSitemap(site: Site, isTrusted: boolean): FetchOptions {
    return {
      ...this.#createDefaults(site, isTrusted),
      beforeRequest: async (url, fetchOptions) =>
        this.#checkAuthenticatedAction(site, url, fetchOptions) ?? this.#checkRobotsAccess(url, fetchOptions),
    };
  }

  #createDefaults(site: Site, isTrusted: boolean): FetchOptions {
    return {
      allowPrivateIp: isTrusted || this.#settings.allowPrivate,
      allowCleartext: site.url.startsWith('http:'),
      getBodyMode: () => 'page',
      render: { beforeResourceRequest: (...args) => this.#checkResourceAccess(site, ...args) },
    };
  }

  async #checkResourceAccess(site: Site, pageUrl: URL, url: URL, fetchOptions: FetchOptions) {
    // The scope does not yet include a host to which the start URL has redirected.
    const isPageOrigin = url.origin === pageUrl.origin;
    const skipReason = this.#urlFilter.getResourceSkipReason(url, site.scope, isPageOrigin);
    if (skipReason) return { kind: 'prevented', classification: skipReason.classification } as const;
    const isNewSiteHost = isPageOrigin && !site.root && this.#settings.obeyRobots;
    return (
      this.#checkAuthenticatedAction(site, url, fetchOptions) ??
      (isNewSiteHost ? this.#robots.beforeRequest(url, fetchOptions) : this.#checkRobotsAccess(url, fetchOptions))
    );
  }

  #checkAuthenticatedAction({ scope }: Site, url: URL, { credentials }: FetchOptions): PreventedRequest | undefined {
    if (scope.isLocalDirectory && scope.isOwnHost(url)) return undefined;
    const classification = this.#urlFilter.checkAuthenticatedAction(url, credentials !== undefined);
    return classification && { kind: 'prevented', classification };
  }

  /** robots.txt applies to the crawled hosts only. A link to another host is still checked once. */
  #checkRobotsAccess(url: URL, fetchOptions: FetchOptions) {
    const isSubjectToRobots = this.#settings.obeyRobots && this.#siteIndex.isOnCrawledHost(url);
    return isSubjectToRobots ? this.#robots.beforeRequest(url, fetchOptions) : undefined;
  }
}

import type { StoredSite } from '../storage/sites.js';
import { withScheme } from '../util/schemeless-url.js';
import type { SiteDirectory } from './directory/site-directory.js';
import { getHostKey, isSharedAsset, listPathPrefixes, Scope, type ScopeSettings } from './scope.js';

/** The URL at which the crawl of one site starts. */
export interface StartUrl {
  /** The display name of the site. */
  name: string;
  /** Normalized, and possibly schemeless (see util/schemeless-url.ts). */
  url: string;
  /** The site is served from a local directory. */
  isLocalDirectory: boolean;
  /** The site's files, if `isLocalDirectory`. */
  directory?: SiteDirectory | undefined;
}

/** One site of a crawl. Only `SiteIndex` modifies it; the counters of `StoredSite` keep their values from the load. */
export interface Site extends StartUrl, StoredSite {
  scope: Scope;
}

/** The sites of a run, indexed by id and by scope. */
export class SiteIndex {
  readonly #siteById = new Map<number, Site>();
  /** A host with several sites, of which there may be thousands, has them by path prefix. */
  readonly #sitesByHostKey = new Map<string, Site | Map<string, Set<Site>>>();
  readonly #settings: ScopeSettings;

  constructor(settings: ScopeSettings) {
    this.#settings = settings;
  }

  get size(): number {
    return this.#siteById.size;
  }

  [Symbol.iterator](): Iterator<Readonly<Site>> {
    return this.#siteById.values();
  }

  get(siteId: number): Readonly<Site> | undefined {
    return this.#siteById.get(siteId);
  }

  /** Adds a site. While its `root` is null, its scope is the directory of its start URL. */
  add({
    id,
    name,
    url,
    isLocalDirectory,
    directory,
    startId,
    root,
    hasLoadedSitemaps,
    acceptedUrlCount,
  }: StartUrl & StoredSite): void {
    const scope = this.#createScope({ url, isLocalDirectory, directory }, new URL(root ?? '.', withScheme(url)));
    // A literal gives every site one compact shape, which a spread would not. A run may have 100,000.
    const site = {
      id,
      name,
      url,
      isLocalDirectory,
      directory,
      startId,
      root,
      hasLoadedSitemaps,
      acceptedUrlCount,
      scope,
    };
    this.#siteById.set(id, site);
    this.#indexScope(site);
  }

  /** Sets the root URL, the scope and the start URL's id of `site`, once its start page has been read. */
  setStart(site: Site, rootUrl: URL, startId: number): void {
    this.#unindexScope(site);
    site.root = rootUrl.href;
    site.startId = startId;
    site.scope = this.#createScope(site, rootUrl);
    this.#indexScope(site);
  }

  /** Returns true if any site follows the links of `url`. It is fetched once for all sites, and then in full. */
  isFollowed(url: URL): boolean {
    return this.#hasMatchingSite(url, listFollowingPrefixes(url), ({ scope }) => scope.isFollowed(url));
  }

  /** Like `isFollowed`, but among the sites whose start page has been read, so that it stays true. */
  isFollowedByReadSite(url: URL): boolean {
    const isFollowedBySite = ({ root, scope }: Site) => root !== null && scope.isFollowed(url);
    return this.#hasMatchingSite(url, listFollowingPrefixes(url), isFollowedBySite);
  }

  isOnCrawledHost(url: URL): boolean {
    return this.#hasMatchingSite(url, undefined, ({ scope }) => scope.isOwnHost(url));
  }

  #createScope({ url, isLocalDirectory, directory }: Omit<StartUrl, 'name'>, rootUrl: URL): Scope {
    return new Scope({ inputUrl: withScheme(url), isLocalDirectory, directory }, rootUrl, this.#settings);
  }

  /** Tests `predicate` on the sites of the host of `url`: at least those with one of `pathPrefixes`, or by default all. */
  #hasMatchingSite(url: URL, pathPrefixes: Iterable<string> | undefined, predicate: (site: Site) => boolean): boolean {
    const hostSites = this.#sitesByHostKey.get(getHostKey(url, this.#settings));
    if (!(hostSites instanceof Map)) return hostSites !== undefined && predicate(hostSites);
    for (const pathPrefix of pathPrefixes ?? hostSites.keys()) {
      for (const site of hostSites.get(pathPrefix) ?? []) if (predicate(site)) return true;
    }
    return false;
  }

  #indexScope(site: Site): void {
    for (const hostKey of site.scope.hostKeys) {
      const hostSites = this.#sitesByHostKey.get(hostKey);
      if (!hostSites) {
        this.#sitesByHostKey.set(hostKey, site);
        continue;
      }
      const sitesByPrefix =
        hostSites instanceof Map ? hostSites : new Map([[hostSites.scope.pathPrefix, new Set([hostSites])]]);
      const { pathPrefix } = site.scope;
      sitesByPrefix.set(pathPrefix, (sitesByPrefix.get(pathPrefix) ?? new Set<Site>()).add(site));
      this.#sitesByHostKey.set(hostKey, sitesByPrefix);
    }
  }

  #unindexScope(site: Site): void {
    const { hostKeys, pathPrefix } = site.scope;
    for (const hostKey of hostKeys) {
      const hostSites = this.#sitesByHostKey.get(hostKey);
      if (hostSites instanceof Map) {
        const sites = hostSites.get(pathPrefix);
        if (sites?.delete(site) && sites.size === 0) hostSites.delete(pathPrefix);
      } else {
        this.#sitesByHostKey.delete(hostKey);
      }
    }
  }
}

/** Returns the path prefixes of the scopes that may follow `url`, or undefined if any on its host may. */
function listFollowingPrefixes(url: URL): Iterable<string> | undefined {
  return isSharedAsset(url) ? undefined : listPathPrefixes(url);
}

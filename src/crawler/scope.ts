import { getExtension, stripWwwPrefix } from '../util/url.js';
import type { SiteDirectory } from './directory/site-directory.js';

/** The values of --scope. */
export type ScopeMode = 'folder' | 'host' | 'domain' | 'any';

export interface ScopeSettings {
  mode: ScopeMode;
  /** Treats a host with and without `www.` as one site. */
  ignoreWwwPrefix: boolean;
  /** Returns the registrable domain of `hostname`. Called only if `mode` is `domain`. */
  getDomain(hostname: string): string;
}

/** The properties of a site from which its scope is derived. */
export interface ScopeSource {
  /** The start URL before any redirect, with https as the default scheme. */
  inputUrl: URL;
  isLocalDirectory: boolean;
  directory?: SiteDirectory | undefined;
}

/** Such files may be outside the path prefix, and the site's pages still depend on what they reference. */
const SHARED_ASSET_EXTENSIONS = new Set(['css', 'webmanifest']);
/** The last path segment of a home page. */
const HOME_PAGE_SEGMENT = /\/(?:home|index|main|start|welcome|[a-z]{2}(?:[-_][a-z]{2})?)\/?$/i;

/** Decides which URLs belong to a site. */
export class Scope {
  /** The `getHostKey` values of the site's URLs. */
  readonly hostKeys: string[];
  /** The path prefix of the site's pages. */
  readonly pathPrefix: string;
  /** The site is served from a local directory, so a URL outside `pathPrefix` is external even on the same host. */
  readonly isLocalDirectory: boolean;
  readonly directory: SiteDirectory | undefined;
  /** Text takes less memory than a `URL`, and a run may have 100,000 scopes. */
  readonly #rootHref: string;
  readonly #localOrigin: string | undefined;
  readonly #settings: ScopeSettings;

  /** @param rootUrl The directory URL to crawl, as `getRootUrl` returns it. */
  constructor(source: ScopeSource, rootUrl: URL, settings: ScopeSettings) {
    const hostUrls = isSameHostname(source.inputUrl, rootUrl) ? [rootUrl, source.inputUrl] : [rootUrl];
    this.hostKeys = [...new Set(hostUrls.map((url) => getHostKey(url, settings)))];
    this.isLocalDirectory = source.isLocalDirectory;
    this.directory = source.directory;
    this.#rootHref = rootUrl.href;
    this.#localOrigin = source.isLocalDirectory ? rootUrl.origin : undefined;
    this.pathPrefix = settings.mode === 'folder' || source.isLocalDirectory ? rootUrl.pathname : '/';
    this.#settings = settings;
  }

  get rootUrl(): URL {
    return new URL(this.#rootHref);
  }

  /** Returns true if `url` is on the site's host, inside or outside `pathPrefix`. */
  isOwnHost(url: URL): boolean {
    if (this.isLocalDirectory) return url.origin === this.#localOrigin && this.#hasPathPrefix(url);
    return /^https?:$/.test(url.protocol) && this.hostKeys.includes(getHostKey(url, this.#settings));
  }

  /** Returns true if `url` is on the site's host and inside `pathPrefix`. */
  isInternal(url: URL): boolean {
    return this.isOwnHost(url) && this.#hasPathPrefix(url);
  }

  /** Returns true if the links of `url` are extracted and followed. */
  isFollowed(url: URL): boolean {
    return this.isOwnHost(url) && (this.#hasPathPrefix(url) || isSharedAsset(url));
  }

  /** Returns true if the sitemap entry `url` refers to this site. Many sitemaps list the other `www.` variant. */
  includesSitemapEntry(url: URL): boolean {
    const isWwwVariant = () => !this.isLocalDirectory && stripWwwPrefix(url.host) === stripWwwPrefix(this.rootUrl.host);
    return (this.isOwnHost(url) || isWwwVariant()) && this.#hasPathPrefix(url);
  }

  #hasPathPrefix({ pathname }: URL): boolean {
    return `${pathname}/`.startsWith(this.pathPrefix);
  }
}

/** Returns true for a file whose links are followed anywhere on the site's host. */
export function isSharedAsset({ pathname }: URL): boolean {
  return SHARED_ASSET_EXTENSIONS.has(getExtension(pathname));
}

/** Yields each `Scope.pathPrefix` that would contain the URL, shortest first. */
export function* listPathPrefixes({ pathname }: URL): Generator<string> {
  const path = `${pathname}/`;
  for (let index = path.indexOf('/'); index >= 0; index = path.indexOf('/', index + 1)) yield path.slice(0, index + 1);
}

/** Returns a key that is equal for URLs whose hosts count as one site under the settings. */
export function getHostKey({ host, hostname }: URL, { mode, ignoreWwwPrefix, getDomain }: ScopeSettings): string {
  if (mode === 'any') return '';
  if (mode === 'domain') return getDomain(hostname);
  return ignoreWwwPrefix ? stripWwwPrefix(host) : host;
}

/** Returns the directory URL to crawl for a `startUrl` whose redirect chain ended at `finalUrl`. */
export function getRootUrl(startUrl: URL, finalUrl: URL): URL {
  return new URL(finalUrl.origin + getRootPath(startUrl, finalUrl));
}

function getRootPath(startUrl: URL, finalUrl: URL): string {
  const finalPath = finalUrl.pathname;
  if (finalPath.startsWith(`${startUrl.pathname}/`)) return `${startUrl.pathname}/`;

  const isSubdomain = finalUrl.hostname.endsWith(`.${stripWwwPrefix(startUrl.hostname)}`);
  const isSameSite = isSubdomain || isSameHostname(startUrl, finalUrl);
  const startDirectory = getDirectoryPath(startUrl);
  if (`${finalPath}/`.startsWith(startDirectory) && (isSameSite || startDirectory !== '/')) return startDirectory;
  if (HOME_PAGE_SEGMENT.test(finalPath) && startUrl.pathname === '/') return finalPath.replace(HOME_PAGE_SEGMENT, '/');
  // A redirect to one page of another host, such as a profile, does not put that entire host in scope.
  return isSameSite || /\/$|\.\w+$/.test(finalPath) ? getDirectoryPath(finalUrl) : `${finalPath}/`;
}

function getDirectoryPath({ pathname }: URL): string {
  return pathname.replace(/[^/]*$/, '');
}

/** Compares host names without `www.`. */
function isSameHostname(a: URL, b: URL): boolean {
  return stripWwwPrefix(a.hostname) === stripWwwPrefix(b.hostname);
}

import type { FetchOptions, FetchResult, FetchWithRedirects } from '../downloader/middleware/redirect.js';
import { mergeHeaders } from '../downloader/transport/request-message.js';
import { isCredentialHeader } from '../model/header-rules.js';
import { getResponseBody, type HttpResponse, isSuccessStatus } from '../model/http.js';
import { PromiseCache } from '../util/promise-cache.js';
import { getSiteName } from '../util/url.js';
import {
  isNamedByStyleSheet,
  type ResourceRequest,
  type ResourceResponse,
  type ResourceType,
  type StorageItem,
} from './page-renderer.js';
import { isLongPollUrl, isTrackingUrl } from './tracking-urls.js';

/** A URL that a page requested. */
export interface RequestedResource {
  url: string;
  type: ResourceType;
  /** Absent if the resource was not downloaded. */
  status?: number;
}

/** The page whose resources a `ResourceLoader` downloads. */
export interface LoadedPage {
  url: URL;
  /** The options of the page's own request, with the `allowPrivateIp` of the URLs that it names. */
  fetchOptions: FetchOptions;
  localStorage: readonly StorageItem[];
}

/** The scripts and style sheets that the pages of one run share. */
export type ResourceCache = PromiseCache<FetchResult>;

const MAX_CACHE_BYTES = 64 * 1024 * 1024;
const MIN_CACHE_ENTRY_BYTES = 4096;
/** A page that requests new URLs in a loop must not flood its host. */
const MAX_DOWNLOADS_PER_PAGE = 1000;
/** A shorter value of a query parameter that local storage also holds is taken for a setting. */
const MIN_TOKEN_LENGTH = 16;
const DOWNLOADED_TYPES = new Set<ResourceType>(['script', 'style', 'data', 'other']);
/** The transport sets these, or they would make the server send less than the whole body. */
const OMITTED_REQUEST_HEADER = /^(?:host|connection|user-agent|accept-encoding|content-length|range|if-.*|sec-ch-.*)$/;
/** An image is checked later as a link. A transparent pixel lets the page's `load` handlers run meanwhile. */
const BLANK_IMAGE: ResourceResponse = {
  status: 200,
  headers: { 'content-type': 'image/gif', 'access-control-allow-origin': '*' },
  body: Buffer.from('R0lGODlhAQABAIAAAAAAAAAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==', 'base64'),
};

/** Creates a cache that keeps successful responses only. */
export function createResourceCache(): ResourceCache {
  return new PromiseCache({
    maxSize: MAX_CACHE_BYTES,
    minEntrySize: MIN_CACHE_ENTRY_BYTES,
    getSize: ({ finalResult }) => (finalResult.kind === 'response' ? (finalResult.body?.length ?? 0) : 0),
    getTtlMs: ({ finalResult }) =>
      finalResult.kind === 'response' && finalResult.status < 429 ? Number.MAX_SAFE_INTEGER : 0,
  });
}

/** Downloads the resources of one page through the middleware, so that every policy of the run applies to them. */
export class ResourceLoader {
  /** The resources that are links of the page. */
  readonly resources: RequestedResource[] = [];
  /** Describes each script or data request that a visitor's browser would have completed, and this one did not. */
  readonly omissions: string[] = [];
  readonly localStorage: readonly StorageItem[];
  hasBlockedTracking = false;
  hasRequestedData = false;
  /** An error of the middleware that must end the run, such as an abort. */
  fatalError: unknown;
  readonly #fetchWithRedirects: FetchWithRedirects;
  readonly #cache: ResourceCache;
  readonly #pageUrl: URL;
  readonly #pageOptions: FetchOptions;
  /** The responses at the end of redirect chains, until the browser has followed the redirect. */
  readonly #redirectTargets = new Map<string, ResourceResponse>();
  #downloadCount = 0;

  constructor(fetchWithRedirects: FetchWithRedirects, cache: ResourceCache, page: LoadedPage) {
    this.#fetchWithRedirects = fetchWithRedirects;
    this.#cache = cache;
    this.#pageUrl = page.url;
    this.#pageOptions = page.fetchOptions;
    this.localStorage = page.localStorage;
  }

  /** Implements `RenderRequest.loadResource`. */
  async loadResource(request: ResourceRequest): Promise<ResourceResponse | undefined> {
    const { method, type, headers } = request;
    const url = URL.parse(request.url);
    if (!url || !/^https?:$/.test(url.protocol)) return undefined;
    if (type === 'stream' || isLongPollUrl(url) || isTrackingUrl(url, this.#pageUrl.hostname)) {
      this.hasBlockedTracking = true;
      return undefined;
    }
    this.hasRequestedData ||= type === 'data';
    if (method === 'OPTIONS') return createPreflightResponse(headers);
    if (method !== 'GET' && method !== 'HEAD') {
      return this.#recordOmission(url, `A ${method} request is never sent, since it may change data.`);
    }
    const redirectTarget = this.#redirectTargets.get(request.url);
    if (redirectTarget) return redirectTarget;

    url.username = url.password = '';
    const resource: RequestedResource = { url: url.href, type };
    // Checked as a link, without the script's token, the URL would be refused.
    const hasToken = Object.entries(headers).some(
      ([name, value]) => name !== 'cookie' && isCredentialHeader({ name, value }),
    );
    // The browser requests /favicon.ico on its own.
    const isFavicon = type === 'other' && url.pathname === '/favicon.ico';
    const isLink =
      !hasToken && !isFavicon && !this.#hasStoredToken(url) && !isNamedByStyleSheet(request, this.#pageUrl);
    if (isLink) this.resources.push(resource);
    if (!DOWNLOADED_TYPES.has(type) || isFavicon) return type === 'image' ? BLANK_IMAGE : undefined;
    if (++this.#downloadCount > MAX_DOWNLOADS_PER_PAGE) {
      return this.#recordOmission(url, `The page made more than ${MAX_DOWNLOADS_PER_PAGE} requests.`);
    }
    try {
      return this.#toResourceResponse(resource, await this.#fetchResource(url, request));
    } catch (error) {
      this.fatalError ??= error;
      return undefined;
    }
  }

  /** Returns true if the query of `url` repeats a secret from local storage, which must reach no output. */
  #hasStoredToken(url: URL): boolean {
    return this.localStorage.some(({ value }) =>
      [...url.searchParams.values()].some((token) => token.length >= MIN_TOKEN_LENGTH && value.includes(token)),
    );
  }

  #fetchResource(url: URL, { type, headers }: ResourceRequest): Promise<FetchResult> {
    const { allowPrivateIp, allowCleartext, credentials, beforeRequest, render } = this.#pageOptions;
    const fetchOptions: FetchOptions = {
      allowPrivateIp,
      allowCleartext: allowCleartext && getSiteName(url) === getSiteName(this.#pageUrl),
      credentials: url.origin === this.#pageUrl.origin ? credentials : undefined,
      getBodyMode: () => 'resource',
      isHighPriority: true,
      render: { isScriptRequest: true },
      // No filter has seen the URL yet, as with the target of a redirect.
      beforeRequest: async (target, options) =>
        render?.beforeResourceRequest
          ? render.beforeResourceRequest(this.#pageUrl, target, options)
          : beforeRequest?.(target, options, true),
      // The browser chose its headers for `url`, so they do not follow a redirect to another origin.
      cacheMiddleware: (request, send) =>
        send({
          ...request,
          headers: request.url.origin === url.origin ? addBrowserHeaders(request.headers, headers) : request.headers,
          hasSecretQuery: this.#hasStoredToken(request.url),
        }),
    };
    const fetchResource = () => this.#fetchWithRedirects(url, fetchOptions);
    if (type === 'data' || fetchOptions.credentials) return fetchResource();
    // A CORS response depends on the Origin header.
    return this.#cache.get(
      [allowPrivateIp, fetchOptions.allowCleartext, headers.origin, url.href].join(' '),
      fetchResource,
    );
  }

  #toResourceResponse(resource: RequestedResource, { url, finalResult }: FetchResult): ResourceResponse | undefined {
    const affectsContent = resource.type === 'script' || resource.type === 'data';
    if (finalResult.kind !== 'response') {
      const cause =
        finalResult.kind === 'prevented'
          ? finalResult.classification.detail
          : `The request failed (${finalResult.code}).`;
      return affectsContent ? this.#recordOmission(url, cause) : undefined;
    }
    const { status, isTruncated } = finalResult;
    resource.status = status;
    // A visitor may be given the script that a firewall refuses to a crawler.
    const isWithheld = status === 429 || status >= 500 || (status === 403 && resource.type === 'script');
    if (affectsContent && isWithheld) this.#recordOmission(url, `The status was ${status}.`);
    if (isTruncated && isSuccessStatus(status)) return this.#recordOmission(url, 'The response was truncated.');
    const response = toResourceResponse(finalResult);
    if (url.href === resource.url) return response;
    // The browser must see the final URL, to resolve relative imports and to apply the same-origin policy.
    this.#redirectTargets.set(url.href, response);
    const headers = { location: url.href, 'access-control-allow-origin': '*' };
    return { status: 307, headers, body: Buffer.alloc(0) };
  }

  /** The query is left out, since a script may have put a token in it. */
  #recordOmission({ origin, pathname }: URL, cause: string): undefined {
    this.omissions.push(`The page requested ${origin}${pathname}. ${cause}`);
    return undefined;
  }
}

/** Converts a response that has its body. */
export function toResourceResponse(response: HttpResponse): ResourceResponse {
  return { status: response.status, headers: response.headers, body: getResponseBody(response) };
}

/** The headers of the run replace those of the browser, except that the cookies of both are sent. */
function addBrowserHeaders(runHeaders: readonly string[], browserHeaders: Record<string, string>): string[] {
  const forwarded = Object.entries(browserHeaders).filter(
    ([name, value]) => !OMITTED_REQUEST_HEADER.test(name) && /^[\t -~\x80-\xff]*$/.test(value),
  );
  const merged = mergeHeaders(forwarded.flat(), runHeaders);
  const runCookies = runHeaders.find((_, index) => index % 2 === 1 && runHeaders[index - 1] === 'cookie');
  if (!runCookies || !browserHeaders.cookie) return merged;
  return mergeHeaders(merged, ['cookie', `${runCookies}; ${browserHeaders.cookie}`]);
}

/** Only GET requests follow a preflight, and the browser still checks the CORS headers of their responses. */
function createPreflightResponse(requestHeaders: Record<string, string>): ResourceResponse {
  const headers = {
    'access-control-allow-origin': requestHeaders.origin ?? '*',
    'access-control-allow-methods': requestHeaders['access-control-request-method'],
    'access-control-allow-headers': requestHeaders['access-control-request-headers'],
    'access-control-allow-credentials': 'true',
  };
  return { status: 204, headers, body: Buffer.alloc(0) };
}

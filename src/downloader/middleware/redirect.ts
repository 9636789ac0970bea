import type { CookieJar } from 'tough-cookie';
import { splitFragment } from '../../model/fragment.js';
import type { HeaderRule } from '../../model/header-rules.js';
import type { BodyMode, HttpResponse, HttpResult, NetworkError, RequestHandler } from '../../model/http.js';
import type { Destination } from '../../model/page.js';
import type { Classification } from '../../model/result.js';
import { MAX_IMMEDIATE_SECONDS, parseRefresh } from '../../parsers/html/head.js';
import { type Credentials, getSiteName, getUrlCredentials } from '../../util/url.js';
import { HstsStore, SiteHstsPolicies } from '../hsts.js';
import { computeReferrer, createRequestHeaders, storeCookies } from '../request-headers.js';
import { getRedirectLocation } from '../transport/response-headers.js';
import { hasBlockedPort } from '../transport/transport.js';
import type { HttpCacheMiddleware } from './http-cache.js';

/** The options and hooks of one redirect chain. */
export interface FetchOptions {
  /** Whether the URL may resolve to a private IP address: it is user input, or a private page links to it. */
  allowPrivateIp: boolean;
  /** Whether credentials may be sent over http, because the user chose that scheme for this site. */
  allowCleartext: boolean;
  getBodyMode(url: URL): BodyMode;
  credentials?: Credentials | undefined;
  /** Default: true for every request but the first of the chain. */
  isHighPriority?: boolean;
  /** The root of the site that has the link. A visitor who follows the link already has that site's HSTS policy. */
  siteRoot?: URL | undefined;
  /** URL of the page that embeds the resource. It is sent as Referer under the default referrer policy. */
  referrer?: string | undefined;
  /** Set if pages use the URL as a subresource or a form's action. */
  destination?: Destination | undefined;
  /** Returns the URL to request in place of a redirect's target. */
  rewriteTarget?: ((target: URL) => URL) | undefined;
  /** Read by the render middleware. */
  render?: {
    /** Renders the page even if its HTML has content. */
    isForced?: boolean;
    /** A rendered page makes the request, and `cacheMiddleware` adds the headers that the browser chose. */
    isScriptRequest?: boolean;
    /** Replaces `beforeRequest` for the requests that the page at `pageUrl` makes in a browser. */
    beforeResourceRequest?(
      pageUrl: URL,
      url: URL,
      fetchOptions: FetchOptions,
    ): Promise<PreventedRequest | NetworkError | undefined>;
  };
  /** Wraps each request of the chain. */
  cacheMiddleware?: HttpCacheMiddleware | undefined;
  /** Called before each request. If it returns a value, the chain ends with that value and the request is not sent. */
  beforeRequest?:
    | ((
        url: URL,
        fetchOptions: FetchOptions,
        isRedirect: boolean,
      ) => Promise<PreventedRequest | NetworkError | undefined>)
    | undefined;
}

/** A request that one of our own policies prevented. */
export interface PreventedRequest {
  kind: 'prevented';
  classification: Classification;
}

/** A URL that redirected, by its status or by an immediate refresh. */
export interface RedirectHop {
  url: URL;
  response: HttpResponse;
}

/** A redirect chain and its final result, before classification. */
export interface FetchResult {
  hops: RedirectHop[];
  /** The last URL that was requested or skipped. */
  url: URL;
  /** The fragment that the redirects gave `url`, with its `#`. `url` itself has none. */
  fragment?: string;
  finalResult: HttpResult | PreventedRequest;
  /** The options that applied to `url`. A redirect can remove permissions and credentials. */
  fetchOptions: FetchOptions;
}

/** Requests `url` and follows its redirects. */
export type FetchWithRedirects = (
  url: URL,
  fetchOptions: FetchOptions,
  method?: 'GET' | 'HEAD',
) => Promise<FetchResult>;

/** The Fetch standard's limit. */
export const MAX_REDIRECTS = 20;
const HTTP_PROTOCOL = /^https?:$/;

/**
 * Follows redirects as a browser does, with cookies and HSTS policies that last for one chain.
 *
 * @param allowPrivate The value of `--allow-private`. Without it, only a private peer may redirect to a private one.
 */
export function createRedirectMiddleware(
  send: RequestHandler,
  headerRules: readonly HeaderRule[],
  allowPrivate: boolean,
): FetchWithRedirects {
  const followRedirects: FetchWithRedirects = async (initialUrl, initialOptions, method = 'GET') => {
    const { cacheMiddleware, siteRoot, beforeRequest } = initialOptions;
    const sendRequest: RequestHandler = cacheMiddleware ? (request) => cacheMiddleware(request, send) : send;
    const hops: RedirectHop[] = [];
    const hsts = new HstsStore();
    let url = initialUrl;
    let fragment = '';
    let fetchOptions = initialOptions;
    let cookieJar: CookieJar | undefined;
    let { referrer } = initialOptions;
    for (;;) {
      if (siteRoot && SiteHstsPolicies.mayCoverUrl(siteRoot, url) && !hsts.upgradeUrl(url)) {
        await siteHstsPolicies.loadPolicy(hsts, siteRoot, fetchOptions);
      }
      const secureUrl = hsts.upgradeUrl(url);
      // Within a chain, the redirect that named the http URL is already a hop.
      if (secureUrl && hops.length === 0) hops.push({ url, response: createUpgradeResponse(secureUrl) });
      url = secureUrl ?? url;
      referrer = computeReferrer(referrer, url);

      const isRedirect = hops.length > 0;
      const result =
        skipBlockedPort(url) ??
        (beforeRequest && (await beforeRequest(url, fetchOptions, isRedirect))) ??
        (await sendRequest({
          url,
          method,
          headers: createRequestHeaders(url, fetchOptions, headerRules, referrer, cookieJar),
          bodyMode: fetchOptions.getBodyMode(url),
          allowPrivateIp: fetchOptions.allowPrivateIp,
          allowCleartext: fetchOptions.allowCleartext,
          isHighPriority: fetchOptions.isHighPriority ?? isRedirect,
        }));
      const location = result.kind === 'response' ? getRedirectTarget(url, result) : undefined;
      const target = location && (initialOptions.rewriteTarget?.(location) ?? location);
      const isFollowed = target && HTTP_PROTOCOL.test(target.protocol) && hops.length < MAX_REDIRECTS;
      if (result.kind !== 'response' || !isFollowed) return { hops, url, fragment, finalResult: result, fetchOptions };

      const { status, headers, isPrivate = false } = result;
      hops.push({ url, response: result });
      hsts.recordPolicy(url, headers);
      if (headers['set-cookie']) cookieJar = await storeCookies(cookieJar, headers['set-cookie'], url);
      const keepsCredentials = isSameOriginOrUpgrade(url, hsts.upgradeUrl(target) ?? target);
      fetchOptions = {
        ...fetchOptions,
        allowPrivateIp: allowPrivate || (fetchOptions.allowPrivateIp && isPrivate),
        allowCleartext: fetchOptions.allowCleartext && getSiteName(target) === getSiteName(url),
        credentials: getUrlCredentials(target) ?? (keepsCredentials ? fetchOptions.credentials : undefined),
      };
      // A Location without a fragment inherits the current one. A refresh is a new navigation, and does not.
      fragment = splitFragment(target.href)[1] || (getRedirectLocation(status, headers) ? fragment : '');
      target.username = target.password = target.hash = '';
      url = target;
    }
  };
  const siteHstsPolicies = new SiteHstsPolicies(followRedirects);
  return followRedirects;
}

/**
 * Returns the URL to which `response`, received from `url`, redirects by its Location or by an immediate refresh.
 * Returns undefined if it does not redirect, and null if its Location is not a valid URL.
 */
export function getRedirectTarget(url: URL, response: HttpResponse): URL | null | undefined {
  const { status, headers, protocolError } = response;
  if (protocolError || status >= 400 || status === 304) return undefined;
  const location = getRedirectLocation(status, headers);
  if (!location) return getRefreshTarget(url, response);
  // Header bytes are decoded as Latin-1. Escaping each one sends the server exactly the bytes that it sent.
  const escaped = location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
  return URL.parse(escaped, url.href);
}

function getRefreshTarget(url: URL, { headers, head }: HttpResponse): URL | undefined {
  const refresh = headers.refresh ? parseRefresh(headers.refresh) : undefined;
  const rawUrl = refresh && refresh.delaySeconds <= MAX_IMMEDIATE_SECONDS ? refresh.rawUrl : head?.refreshUrl;
  const target = rawUrl ? URL.parse(rawUrl, url.href) : null;
  return target && HTTP_PROTOCOL.test(target.protocol) && target.href.split('#')[0] !== url.href ? target : undefined;
}

/** Returns the internal redirect with which a browser reports an HSTS upgrade. No request is sent for it. */
function createUpgradeResponse({ href }: URL): HttpResponse {
  return {
    kind: 'response',
    status: 307,
    headers: { location: href },
    timeMs: 0,
    hasMalformedHeaders: false,
    isTruncated: false,
  };
}

function skipBlockedPort(url: URL): PreventedRequest | undefined {
  if (!hasBlockedPort(url)) return undefined;
  const detail = `Browsers refuse to connect to port ${url.port}, which is reserved for another protocol.`;
  return { kind: 'prevented', classification: { verdict: 'broken', reason: 'refused', detail } };
}

function isSameOriginOrUpgrade(source: URL, target: URL): boolean {
  return source.host === target.host && (source.protocol === target.protocol || target.protocol === 'https:');
}

import { isIP } from 'node:net';
import { parseHstsPolicy } from '../downloader/hsts.js';
import type { FetchOptions, FetchResult, FetchWithRedirects } from '../downloader/middleware/redirect.js';
import type { RobotsMiddleware } from '../downloader/middleware/robots.js';
import { findHostLimit, type HostLimits } from '../model/host-rules.js';
import { type BodyMode, getContentLength, REQUEST_STAGES } from '../model/http.js';
import { addSuggestion, type Classification, type Reason, type Result } from '../model/result.js';
import { getMediaType } from '../parsers/media-type.js';
import { isSchemeless, withScheme } from '../util/schemeless-url.js';
import { getBareHostname, isFtpUrl, stripWwwPrefix } from '../util/url.js';
import { createUnverified } from './classifications.js';
import { classifyFetchResult } from './classify-result.js';
import { ClientBlockDetector } from './client-block.js';
import { ClientRouteDetector } from './client-routes.js';
import { isSubresource } from './content-type.js';
import { getRequestedUrl, isDifferentPage } from './redirect-target.js';
import { hasSoft404Hint, Soft404Detector } from './soft-404.js';

export interface LinkCheckerOptions {
  method: 'get' | 'head';
  /** Statuses besides 2xx that count as `ok`. */
  accept: readonly number[];
  /** The `accept` of the host that responds adds to those statuses. */
  hostLimits?: readonly HostLimits[] | undefined;
  /** If false, a failing `www.` host is not tried without that prefix, which would repeat its DNS retry or timeout. */
  suggest?: boolean;
}

/** The result of one URL, with the redirect chain from which it was derived. */
export interface CheckResult {
  result: Result;
  fetchResult: FetchResult;
}

/** Failures after which the `www.` variant of the host is tried, for `Result.suggestion`. */
const WWW_SUGGESTION_REASONS = new Set<Reason>([
  'no_such_host',
  'refused',
  'tls_expired',
  'tls_wrong_host',
  'tls_untrusted',
  'tls_failed',
]);
/** Failures after which the https variant is tried. `timeout` is absent, since a second one would double its cost. */
const HTTPS_SUGGESTION_REASONS = new Set<Reason>(['refused', 'http_error', 'bad_response', 'unreachable']);

/**
 * Checks one URL: fetches it, classifies the result, and makes the further requests that confirm a verdict or find a
 * suggestion (http fallback, GET after HEAD, soft-404 baseline, front page, https and `www.` variants).
 */
export class LinkChecker {
  readonly #fetchWithRedirects: FetchWithRedirects;
  readonly #robots: RobotsMiddleware;
  readonly #options: LinkCheckerOptions;
  readonly #soft404Detector: Soft404Detector;
  readonly #clientBlockDetector: ClientBlockDetector;
  readonly #clientRouteDetector: ClientRouteDetector;

  constructor(fetchWithRedirects: FetchWithRedirects, robots: RobotsMiddleware, options: LinkCheckerOptions) {
    this.#fetchWithRedirects = fetchWithRedirects;
    this.#robots = robots;
    this.#options = options;
    this.#soft404Detector = new Soft404Detector(fetchWithRedirects);
    this.#clientBlockDetector = new ClientBlockDetector(fetchWithRedirects);
    this.#clientRouteDetector = new ClientRouteDetector(fetchWithRedirects);
  }

  /**
   * Returns the result of `url`. A network or HTTP error is a result, not a rejection.
   *
   * @param url An absolute URL, or one without a scheme in its stored form (see `isSchemeless`).
   */
  async check(url: string, fetchOptions: FetchOptions): Promise<CheckResult> {
    const { fetchResult, fallbackDetail } = await this.#fetchWithSchemeFallback(url, fetchOptions);
    const { url: finalUrl, finalResult, hops } = fetchResult;
    const { accept, hostLimits } = this.#options;
    const hostStatuses = hostLimits && findHostLimit(hostLimits, fetchResult.url.host, 'accept');
    let classification = classifyFetchResult(fetchResult, hostStatuses ? [...accept, ...hostStatuses] : accept);
    if (classification.verdict === 'ok' && hasSoft404Hint(fetchResult)) {
      classification = (await this.#soft404Detector.detectSoft404(fetchResult, fetchOptions)) ?? classification;
    } else if (classification.reason === 'http_error') {
      classification = (await this.#clientRouteDetector.detectRoute(fetchResult)) ?? classification;
    }
    const httpsVariant = HTTPS_SUGGESTION_REASONS.has(classification.reason)
      ? await this.#findWorkingHttpsVariant(url, fetchResult, fetchOptions)
      : undefined;
    if (httpsVariant && classification.verdict === 'broken' && hasHstsPolicy(httpsVariant)) {
      const detail = `${classification.detail} Returning visitors get the https URL, by the site's HSTS policy.`;
      classification = createUnverified('unreachable', detail);
    } else if (!httpsVariant && classification.reason === 'http_error') {
      classification = (await this.#clientBlockDetector.detectBlock(fetchResult)) ?? classification;
    }
    if (
      fetchOptions.destination === 'uncertain' &&
      (classification.reason === 'http_error' || classification.reason === 'soft_404')
    ) {
      const detail = `${classification.detail} A browser may request a different URL: the referring document declares no encoding, or a password in the URL was masked.`;
      classification = createUnverified('needs_browser', detail);
    }

    const result = createResult(fetchResult, classification);
    if (httpsVariant)
      addSuggestion(result, { url: getRequestedUrl(httpsVariant).href, description: 'is the https variant' });
    if (fallbackDetail) result.detail = `${result.detail} ${fallbackDetail}`.trim();
    if (finalResult.kind === 'response' && finalResult.ftpReply !== undefined) {
      // FTP has no HTTP status and no robots.txt.
      result.status = null;
    } else if (finalResult.kind === 'response') {
      result.robotsOk = (await this.#robots.getFile(finalUrl, fetchResult.fetchOptions)).rules.allows(finalUrl.href);
    } else if (classification.reason === 'robots') {
      result.robotsOk = false;
    } else if (
      !httpsVariant &&
      WWW_SUGGESTION_REASONS.has(classification.reason) &&
      hops.every((hop) => hop.url.hostname === finalUrl.hostname)
    ) {
      const wwwVariant = await this.#findWorkingWwwVariant(url, getBareHostname(finalUrl), fetchOptions);
      if (wwwVariant) addSuggestion(result, { url: wwwVariant, description: 'is the www variant' });
    }
    return { result, fetchResult };
  }

  /** Fetches a URL without a scheme over https, then http. `fallbackDetail` is set if the http result is returned. */
  async #fetchWithSchemeFallback(
    url: string,
    fetchOptions: FetchOptions,
  ): Promise<{ fetchResult: FetchResult; fallbackDetail?: string }> {
    if (!isSchemeless(url)) return { fetchResult: await this.#fetchUrl(new URL(url), fetchOptions) };

    const httpsResult = await this.#fetchUrl(withScheme(url, 'https'), fetchOptions);
    if (!shouldFallBackToHttp(httpsResult)) return { fetchResult: httpsResult };
    const httpResult = await this.#fetchUrl(withScheme(url, 'http'), fetchOptions);
    // A TLS port responds to plain HTTP with 400 Bad Request, which is no evidence about the page.
    const isTlsPort =
      httpResult.finalResult.kind === 'response' && httpResult.finalResult.status === 400 && httpResult.url.port !== '';
    if (isTlsPort || rankProgress(httpResult) <= rankProgress(httpsResult)) return { fetchResult: httpsResult };
    return { fetchResult: httpResult, fallbackDetail: `Over https: ${classifyFetchResult(httpsResult, []).detail}` };
  }

  #fetchUrl(url: URL, baseOptions: FetchOptions): Promise<FetchResult> {
    // Only its body shows whether the target of a redirect is a login or consent page.
    const getBodyMode = (target: URL): BodyMode => {
      const bodyMode = baseOptions.getBodyMode(target);
      return bodyMode === 'head' && isDifferentPage(url, target) ? 'document' : bodyMode;
    };
    const fetchOptions = { ...baseOptions, getBodyMode };
    const mayUseHead = this.#options.method === 'head' && getBodyMode(url) !== 'page' && getBodyMode(url) !== 'content';
    return mayUseHead ? this.#fetchWithGetFallback(url, fetchOptions) : this.#fetchWithRedirects(url, fetchOptions);
  }

  /** Many servers implement HEAD incorrectly, so any result other than a plain `ok` is repeated with GET. */
  async #fetchWithGetFallback(url: URL, fetchOptions: FetchOptions): Promise<FetchResult> {
    const headResult = await this.#fetchWithRedirects(url, fetchOptions, 'HEAD');
    const isConclusive = isOk(headResult) && !hasSoft404Hint(headResult) && !needsBody(url, headResult);
    return isConclusive ? headResult : this.#fetchWithRedirects(url, fetchOptions);
  }

  /** Fetches the https variant of `url`, whose http request failed. Returns undefined unless the variant is `ok`. */
  async #findWorkingHttpsVariant(
    url: string,
    { hops, url: finalUrl, finalResult }: FetchResult,
    { allowPrivateIp, beforeRequest, destination, referrer }: FetchOptions,
  ): Promise<FetchResult | undefined> {
    if (!url.startsWith('http:') || finalUrl.protocol !== 'http:') return undefined;
    if (hops.some((hop) => hop.url.origin !== finalUrl.origin)) return undefined;
    if (finalResult.kind === 'error' && finalResult.hadResponded) return undefined;
    // An explicit port stays the same, so it can work only if a TLS server rejected the plain request.
    const mayBeTlsPort =
      finalResult.kind === 'response'
        ? finalResult.status === 400
        : finalResult.kind === 'error' && finalResult.stage === 'response';
    if (finalUrl.port !== '' && !mayBeTlsPort) return undefined;
    const httpsOptions: FetchOptions = {
      allowPrivateIp,
      allowCleartext: false,
      getBodyMode: () => 'head',
      beforeRequest,
      destination,
      referrer,
    };
    const httpsResult = await this.#fetchUrl(new URL(url.replace('http:', 'https:')), httpsOptions);
    return (await this.#isWorking(httpsResult, httpsOptions)) ? httpsResult : undefined;
  }

  /** Whether a variant of a URL is `ok` and no soft 404, and so may be suggested. */
  async #isWorking(fetchResult: FetchResult, fetchOptions: FetchOptions): Promise<boolean> {
    if (!isOk(fetchResult)) return false;
    return !hasSoft404Hint(fetchResult) || !(await this.#soft404Detector.detectSoft404(fetchResult, fetchOptions));
  }

  /** Returns `url` with `www.` added to or removed from its `hostname` if that is `ok`, or else an empty string. */
  async #findWorkingWwwVariant(
    url: string,
    hostname: string,
    { allowPrivateIp, beforeRequest }: FetchOptions,
  ): Promise<string> {
    if (isFtpUrl(url) || isIP(hostname) || !stripWwwPrefix(hostname).includes('.')) return '';
    const hasWwwPrefix = hostname.startsWith('www.');
    if (hasWwwPrefix && this.#options.suggest === false) return '';
    const variantUrl = hasWwwPrefix ? url.replace('//www.', '//') : url.replace('//', '//www.');
    const variantOptions: FetchOptions = {
      allowPrivateIp,
      allowCleartext: false,
      getBodyMode: () => 'head',
      beforeRequest,
    };
    const { fetchResult } = await this.#fetchWithSchemeFallback(variantUrl, variantOptions);
    return (await this.#isWorking(fetchResult, variantOptions)) ? getRequestedUrl(fetchResult).href : '';
  }
}

/** Whether `fetchResult` is `ok` regardless of `--accept`. */
function isOk(fetchResult: FetchResult): boolean {
  return classifyFetchResult(fetchResult, []).verdict === 'ok';
}

/** Whether the response to a HEAD request is HTML that may be a login page, or a fallback page for a subresource. */
function needsBody(requestedUrl: URL, { url, finalResult, fetchOptions }: FetchResult): boolean {
  if (finalResult.kind !== 'response') return false;
  if (getMediaType(finalResult.headers['content-type'] ?? '') !== 'text/html') return false;
  return isSubresource(fetchOptions.destination) || isDifferentPage(requestedUrl, url);
}

/** Whether the first response of the chain sets an HSTS policy. */
function hasHstsPolicy({ hops, url, finalResult }: FetchResult): boolean {
  const firstHop = hops[0] ?? (finalResult.kind === 'response' ? { url, response: finalResult } : undefined);
  return firstHop !== undefined && parseHstsPolicy(firstHop.url, firstHop.response.headers)?.isActive === true;
}

/** Returns false if DNS failed, or if the https origin responded, now or earlier, or rate-limited the request. */
function shouldFallBackToHttp({ finalResult, hops }: FetchResult): boolean {
  if (finalResult.kind !== 'error' || hops.length > 0) return false;
  return finalResult.stage !== 'dns' && !finalResult.hadResponded && finalResult.code !== 'RATE_LIMITED';
}

/** Ranks a fetch by the stage that it reached. ECONNREFUSED ranks lowest in its stage, as it alone is conclusive. */
function rankProgress({ finalResult, hops }: FetchResult): number {
  if (finalResult.kind !== 'error' || hops.length > 0) return REQUEST_STAGES.length;
  return REQUEST_STAGES.indexOf(finalResult.stage) - (finalResult.code === 'ECONNREFUSED' ? 0.5 : 0);
}

function createResult(
  { hops, url, finalResult, fragment = '' }: FetchResult,
  { verdict, reason, detail }: Classification,
): Result {
  const response = finalResult.kind === 'response' ? finalResult : undefined;
  let timeMs = finalResult.kind === 'prevented' ? 0 : (finalResult.timeMs ?? 0);
  for (const hop of hops) timeMs += hop.response.timeMs;
  return {
    verdict,
    reason,
    detail,
    status: (response ?? hops.at(-1)?.response)?.status ?? null,
    finalUrl: url.href + fragment,
    redirects: hops.map((hop) => ({ url: hop.url.href, status: hop.response.status })),
    robotsOk: null,
    contentType: getMediaType(response?.headers['content-type'] ?? ''),
    title: response?.head?.title ?? '',
    timeMs,
    checkedAt: Date.now(),
    suggestion: '',
    contentLength: response && getContentLength(response),
    certificateExpiresAt: response?.certificateExpiresAt,
    extracted: response?.extracted ?? null,
    ...(verdict === 'ok' && response?.fingerprint),
  };
}

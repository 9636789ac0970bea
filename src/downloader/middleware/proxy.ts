import { createNetworkError, type HttpRequest, type HttpResult } from '../../model/http.js';
import type { ProxyPool } from '../../util/proxies.js';
import { isForwardProxy } from '../../util/proxy-tunnel.js';
import { isProtocolError } from './retry.js';

/** Returns the result to use for `request`, which was sent through `proxyUrl` and got `result`. */
export type ProxyMiddleware = (request: HttpRequest, proxyUrl: string, result: HttpResult) => HttpResult;

/**
 * Keeps a proxy's own failures from being attributed to a site, and records them in `proxies`. Proxy lists contain
 * entries that hang, refuse everything or are plain web servers. A failure through a proxy that has never reached a
 * site therefore becomes a `proxy` error, which is retried, if another proxy may do better.
 *
 * Otherwise an error status is marked `isFromUnprovenProxy`. It cannot be rejected, because a working proxy also starts
 * with one if robots.txt is missing.
 *
 * The request dispatcher calls it for each result, so that the throttle and circuit breaker see the corrected one.
 */
export function createProxyMiddleware(proxies: ProxyPool): ProxyMiddleware {
  return ({ url, isRetry }, proxyUrl, result) => {
    const isForwarded = isForwardProxy(new URL(proxyUrl), url);
    const proxyErrorCode = getProxyErrorCode(result, isForwarded);
    if (proxyErrorCode) {
      proxies.recordProxyError(proxyUrl, proxyErrorCode);
      return createNetworkError('proxy', proxyErrorCode);
    }
    if (isFromSite(result, isForwarded)) proxies.recordSuccess(proxyUrl);

    const isLocalError = result.kind === 'error' && result.stage === 'local';
    if (!proxies.hasWorked(proxyUrl) && !isLocalError) {
      const code = result.kind === 'error' ? result.code : `status ${result.status}`;
      if (proxies.hasAnyWorked) proxies.recordAmbiguousError(proxyUrl, code);
      if (proxies.hasAnyWorked || (proxies.hasAlternatives && !isRetry)) return createNetworkError('proxy', code);
      if (result.kind === 'error') return { ...result, stage: 'connect' };
      return markServerError({ ...result, isFromUnprovenProxy: true });
    }
    return isForwarded ? markServerError(result) : result;
  };
}

/** Returns true if a proxy that serves `url` has relayed a response from a site. */
export function hasProvenProxy(proxies: ProxyPool, url: URL): boolean {
  const proxyUrl = proxies.choose(url, true);
  return proxyUrl !== undefined && proxies.hasWorked(proxyUrl);
}

/** Returns true if `result` is a 5xx response to a forwarded request, which the proxy itself may have generated. */
export function isForwardedServerError(result: HttpResult): boolean {
  return result.kind === 'response' && result.isForwardedServerError === true;
}

function markServerError(result: HttpResult): HttpResult {
  const isServerError = result.kind === 'response' && result.status >= 500 && result.status < 600;
  return isServerError ? { ...result, isForwardedServerError: true } : result;
}

/** Returns an error code if `result` is certainly a failure of the proxy. */
function getProxyErrorCode(result: HttpResult, isForwarded: boolean): string | undefined {
  if (result.kind === 'response') return isForwarded && result.status === 407 ? 'PROXY_LOGIN' : undefined;
  return result.stage === 'proxy' || (isForwarded && isProtocolError(result.code)) ? result.code : undefined;
}

/** Returns true if `result` can only have come from beyond the proxy. */
function isFromSite(result: HttpResult, isForwarded: boolean): boolean {
  if (result.kind === 'response') return !isForwarded || result.status < 400;
  return !isForwarded && result.stage === 'response';
}

import {
  createHealthCheckRequest,
  createNetworkError,
  type HttpRequest,
  type HttpResult,
  type RequestHandler,
} from '../../model/http.js';
import { getActiveTime } from '../../util/clock.js';
import { PromiseCache } from '../../util/promise-cache.js';
import type { ProxyPool } from '../../util/proxies.js';
import type { ConnectivityMonitor } from '../connectivity/connectivity-monitor.js';
import { hasProvenProxy, isForwardedServerError } from './proxy.js';

export interface ResponseConfirmationOptions {
  connectivity: ConnectivityMonitor;
  proxies: ProxyPool;
  /** Sends one request on a new connection, bypassing every cache. */
  sendConnectivityCheck: RequestHandler;
}

const MAX_PENDING_HEALTH_CHECKS = 10_000;
const PROXY_ERROR = createNetworkError('connect', 'PROXY_REFUSED_TARGET');

/**
 * Withholds a plain HTTP response that a captive portal or the proxy may have generated until its source is known, so
 * that no redirect to a portal is followed and no such response is cached or recorded. TLS authenticates the others.
 */
export function createResponseConfirmationMiddleware(
  send: RequestHandler,
  { connectivity, proxies, sendConnectivityCheck }: ResponseConfirmationOptions,
): RequestHandler {
  const pendingHealthChecks = new PromiseCache<boolean>({ maxSize: MAX_PENDING_HEALTH_CHECKS, getTtlMs: () => 0 });

  /** Whether the proxy can get any response other than a 5xx from the origin of a request. */
  function isReachableThroughProxy({ url: { origin }, allowPrivateIp }: HttpRequest): Promise<boolean> {
    return pendingHealthChecks.get(origin, async () => {
      const result = await sendConnectivityCheck(createHealthCheckRequest(origin, allowPrivateIp));
      return result.kind === 'response' && !isForwardedServerError(result);
    });
  }

  async function sendAndConfirm(request: HttpRequest): Promise<HttpResult> {
    let wasReachable = false;
    for (;;) {
      const startedAt = getActiveTime();
      const result = await send(request);
      if (result.kind === 'response' && result.isFromUnprovenProxy) {
        // Another request may still prove a proxy. Waiting for it keeps the verdict independent of the response order.
        await connectivity.waitForEvidence(() => hasProvenProxy(proxies, request.url));
        if (hasProvenProxy(proxies, request.url)) continue;
      }
      if (isForwardedServerError(result)) {
        const isReachable = await isReachableThroughProxy(request);
        // The request is repeated once, in case the proxy recovered just before the health check.
        if (isReachable && wasReachable) return result;
        wasReachable = isReachable;
        if (isReachable) continue;
        const error = await connectivity.confirmFailure(request.url.origin, PROXY_ERROR, startedAt, getActiveTime());
        if (error) return { ...error };
      } else if (!connectivity.isSuspicious(result) || (await connectivity.confirmResponse(startedAt))) {
        return result;
      }
    }
  }

  return (request) => (request.url.protocol === 'http:' ? sendAndConfirm(request) : send(request));
}

import { createNetworkError, type DownloadRequest, type HttpRequest, type HttpResult } from '../model/http.js';
import type { SlotPermit, SlotPool } from '../scheduler/slot-pool.js';
import { getActiveTime, getSuspensionCount } from '../util/clock.js';
import type { Downloader } from './downloader.js';
import type { OriginCircuitBreaker } from './middleware/circuit-breaker.js';
import type { ProxyMiddleware } from './middleware/proxy.js';
import { getRetryAfterMs, getRetryReason } from './middleware/retry.js';
import type { Route, Router } from './router.js';
import { mergeHeaders } from './transport/request-message.js';

export interface RequestDispatcherOptions {
  router: Router;
  slotPool: SlotPool;
  downloader: Downloader;
  proxyMiddleware: ProxyMiddleware;
  signal: AbortSignal;
  /** Called with every result before `circuitBreaker` records it. A connectivity check has no circuit breaker. */
  onResult(
    request: HttpRequest,
    result: HttpResult,
    circuitBreaker: OriginCircuitBreaker | undefined,
    startedAt: number,
  ): void;
  /** Called when so many hosts time out that this machine's load may be the cause. */
  onSuspectedOverload(): void;
}

/** Connections are pooled by slot index, and no host has a slot as high as this. */
const FIRST_UNPOOLED_SLOT = 1_000_000;
const UNCACHED_HEADERS = ['cache-control', 'no-cache', 'connection', 'close'];

/**
 * The innermost request handler. It routes a request, acquires a slot and downloads it once. The host's throttle and
 * the origin's circuit breaker are updated before the slot is released, so the next request sees any backoff.
 */
export class RequestDispatcher {
  readonly #options: RequestDispatcherOptions;
  #activeCount = 0;
  #lastActiveAt = 0;
  #nextUnpooledSlot = FIRST_UNPOOLED_SLOT;

  constructor(options: RequestDispatcherOptions) {
    this.#options = options;
  }

  /** The time since a request was last resolving, queued or in flight. */
  get idleMs(): number {
    return this.#activeCount > 0 ? 0 : getActiveTime() - this.#lastActiveAt;
  }

  /**
   * Returns undefined if `request` must be sent again: `circuitBreaker` was open or in backoff when a slot became free,
   * or the request failed across a suspension of this process.
   */
  async send(request: HttpRequest, circuitBreaker: OriginCircuitBreaker): Promise<HttpResult | undefined> {
    this.#activeCount++;
    try {
      return await this.#dispatch(request, circuitBreaker);
    } finally {
      if (--this.#activeCount === 0) this.#lastActiveAt = getActiveTime();
    }
  }

  /** Sends a connectivity check, with a new DNS lookup and a new connection, bypassing any HTTP cache. */
  async sendConnectivityCheck(request: HttpRequest): Promise<HttpResult> {
    const uncachedRequest = { ...request, isRetry: true, headers: mergeHeaders(request.headers, UNCACHED_HEADERS) };
    return (await this.#dispatch(uncachedRequest, undefined)) ?? this.sendConnectivityCheck(request);
  }

  /** A request without `circuitBreaker` is a connectivity check. */
  async #dispatch(
    request: HttpRequest,
    circuitBreaker: OriginCircuitBreaker | undefined,
  ): Promise<HttpResult | undefined> {
    const { router, slotPool, signal, onResult } = this.#options;
    signal.throwIfAborted();
    const startedAt = getActiveTime();
    const suspensionCount = getSuspensionCount();
    let route = router.getRoute(request, !circuitBreaker);
    if (route instanceof Promise) route = await slotPool.trackPendingLookup(route);
    signal.throwIfAborted();
    if (route.kind === 'error') {
      if (getSuspensionCount() !== suspensionCount) return undefined;
      onResult(request, route, circuitBreaker, startedAt);
      if (getRetryReason(route)) circuitBreaker?.recordConnectFailure(route, startedAt);
      return route;
    }

    const permit = await slotPool.acquireSlot({
      host: request.url.host,
      ipAddress: route.addresses[0] ?? '',
      isHighPriority: request.isHighPriority,
      isExclusive: request.isExclusive ?? false,
    });
    if (signal.aborted || circuitBreaker?.backoff || circuitBreaker?.cachedError) {
      permit.release(false);
      signal.throwIfAborted();
      return undefined;
    }
    return await this.#download(request, route, permit, circuitBreaker);
  }

  /** Downloads `request`, records its result and releases `permit`. */
  async #download(
    request: HttpRequest,
    route: Route,
    permit: SlotPermit,
    circuitBreaker: OriginCircuitBreaker | undefined,
  ): Promise<HttpResult | undefined> {
    const { downloader, proxyMiddleware, signal, onResult } = this.#options;
    circuitBreaker?.recordRequestStart();
    try {
      const suspensionCount = getSuspensionCount();
      const slot = circuitBreaker ? permit.slot : this.#nextUnpooledSlot++;
      const downloadRequest = createDownloadRequest(request, route, slot);
      let result = await downloader.download(downloadRequest, () => permit.release(true), route.localResponse);
      signal.throwIfAborted();
      if (getSuspensionCount() !== suspensionCount) {
        if (result.kind === 'error' || (result.isTruncated && !result.isOverLimit)) return undefined;
        result = { ...result, timeMs: Math.min(result.timeMs, Math.round(getActiveTime() - permit.startedAt)) };
      }
      if (route.proxy) result = proxyMiddleware(request, route.proxy, result);
      // `result` has no other references, so it is mutated instead of copied on this hot path.
      result.isPrivate = route.isPrivate;
      onResult(request, result, circuitBreaker, permit.startedAt);
      if (circuitBreaker) this.#recordResult(request, result, permit, circuitBreaker);
      return result;
    } finally {
      circuitBreaker?.recordRequestEnd();
      permit.release(true);
    }
  }

  /** Feeds `result` back to the global concurrency limit, the circuit breaker and the host's throttle. */
  #recordResult(
    request: HttpRequest,
    result: HttpResult,
    { throttle, startedAt }: SlotPermit,
    circuitBreaker: OriginCircuitBreaker,
  ): void {
    const { slotPool, onSuspectedOverload } = this.#options;
    const { concurrencyLimit } = slotPool;
    const retryReason = getRetryReason(result);
    const now = getActiveTime();
    const isTimeout = result.kind === 'error' && result.code === 'TIMEOUT';
    if (concurrencyLimit.recordResult(request.url.host, isTimeout, circuitBreaker.hasResponded)) onSuspectedOverload();
    if (result.kind === 'error' && result.stage === 'local') concurrencyLimit.reduceLimit();

    circuitBreaker.recordResult(result, retryReason, startedAt);

    // Success on an exclusive retry means that our concurrency overloaded the host.
    const isHostOverloaded =
      retryReason === 'transient' ||
      (retryReason === 'unreachable' && circuitBreaker.hasResponded) ||
      (!retryReason && request.isExclusive);
    if (isHostOverloaded) {
      throttle.reduceConcurrency(startedAt, now);
    } else if (!retryReason) {
      throttle.recordSuccess(startedAt);
    } else if (retryReason === 'rate_limited' && result.kind === 'response') {
      const retryAfterMs = getRetryAfterMs(result);
      const canWait = throttle.recordRateLimit(startedAt, now, retryAfterMs);
      if (!canWait) circuitBreaker.openCircuit(createNetworkError('response', 'RATE_LIMITED'), retryAfterMs);
    }
  }
}

function createDownloadRequest(
  { url, method, body, headers, bodyMode, issuers }: HttpRequest,
  { addresses, proxy }: Route,
  slot: number,
): DownloadRequest {
  return { url: url.href, method, body, headers, bodyMode, addresses, slot, proxy, issuers };
}

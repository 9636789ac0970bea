import { LinkChecker, type LinkCheckerOptions } from '../checker/link-checker.js';
import { ConnectivityMonitor } from '../downloader/connectivity/connectivity-monitor.js';
import { OverloadMonitor } from '../downloader/connectivity/overload-monitor.js';
import type { Downloader } from '../downloader/downloader.js';
import { createAiaMiddleware } from '../downloader/middleware/aia.js';
import { createCircuitBreakerMiddleware, type FailureConfirmer } from '../downloader/middleware/circuit-breaker.js';
import { createProxyMiddleware } from '../downloader/middleware/proxy.js';
import { createRedirectMiddleware, type FetchWithRedirects } from '../downloader/middleware/redirect.js';
import { createResponseConfirmationMiddleware } from '../downloader/middleware/response-confirmation.js';
import { createRetryMiddleware } from '../downloader/middleware/retry.js';
import {
  createRobotsMiddleware,
  type RobotsMiddleware,
  type SharedRobotsCache,
} from '../downloader/middleware/robots.js';
import { RequestDispatcher } from '../downloader/request-dispatcher.js';
import { type LocalOriginOverride, Router } from '../downloader/router.js';
import type { HostnameResolver } from '../downloader/transport/dns-resolver.js';
import { mergeHeaders } from '../downloader/transport/request-message.js';
import { getRuleHeaders, type HeaderRule } from '../model/header-rules.js';
import { createHealthCheckRequest, type HttpRequest, type HttpResult, type RequestHandler } from '../model/http.js';
import { RenderMiddleware, type RenderMiddlewareOptions } from '../renderer/render-middleware.js';
import type { SlotPool } from '../scheduler/slot-pool.js';
import type { LoginSession } from '../session/login-session.js';
import { SessionGuard } from '../session/session-guard.js';
import type { RespondedOriginStore } from '../storage/runs.js';
import type { ProxyPool } from '../util/proxies.js';

export interface MiddlewareStackOptions extends LinkCheckerOptions {
  resolver: HostnameResolver;
  proxies: ProxyPool;
  slotPool: SlotPool;
  downloader: Downloader;
  /** The origins that have responded in this run, including before it was resumed. */
  respondedOrigins: RespondedOriginStore;
  localOrigins: readonly LocalOriginOverride[];
  headerRules: readonly HeaderRule[];
  /** Set with `--cookies` or `--login-url`. `send` is the middleware below redirects. */
  createSession?: ((send: RequestHandler) => LoginSession) | undefined;
  /** The product token for robots.txt. */
  agent: string;
  sharedRobotsCache?: SharedRobotsCache | undefined;
  allowPrivate: boolean;
  timeoutMs: number;
  rendering: Pick<RenderMiddlewareOptions, 'mode' | 'renderer' | 'parserSettings'>;
  signal: AbortSignal;
  logNotice(message: string): void;
  /** Estimates the remaining duration of the run. */
  estimateRemainingMs(): number;
  /** Called for every attempt, connectivity checks included. */
  logRequest?: ((request: HttpRequest, result: HttpResult) => void) | undefined;
}

export interface MiddlewareStack {
  linkChecker: Pick<LinkChecker, 'check'>;
  robots: RobotsMiddleware;
  session: SessionGuard | undefined;
  fetchWithRedirects: FetchWithRedirects;
  /** Throws RunError if requests have failed and nothing shows that this machine is online. */
  assertOnline(): Promise<void>;
}

/**
 * Assembles the downloader middleware of one run. A request passes through it from top to bottom:
 *
 *     SessionGuard             withholds a verdict that needs a login until that is confirmed
 *     LinkChecker              checks one URL and classifies the result
 *     RenderMiddleware         runs the final page in a browser, whose requests pass through the rest
 *     LoginSession             adds the login's cookies, and detects and renews an ended session
 *     redirect                 follows redirects; each hop passes through the rest
 *       robots                 if installed as `FetchOptions.beforeRequest`
 *       http-cache             if installed as `FetchOptions.cacheMiddleware`
 *     aia                      downloads missing intermediate certificates
 *     response-confirmation    withholds what a captive portal or a proxy may have sent
 *     retry                    retries by the `retryReason` that circuit-breaker returns
 *     circuit-breaker          backs off from an unreachable origin, then fails fast
 *     RequestDispatcher        resolves the route and acquires a slot
 *       proxy                  separates the proxy's failures from the site's
 *     Downloader               sends the request from this thread, a worker thread or another machine
 */
export function createMiddlewareStack(options: MiddlewareStackOptions): MiddlewareStack {
  const { proxies, slotPool, headerRules, allowPrivate, agent } = options;
  const { dispatcher, connectivity, sendConnectivityCheck, confirmFailure } = createMonitoredDispatcher(options);

  const withCircuitBreaker = createCircuitBreakerMiddleware((request, breaker) => dispatcher.send(request, breaker), {
    respondedBeforeResume: (origin) => options.respondedOrigins.has(origin),
    hasTimeForRetry: () => options.estimateRemainingMs() > options.timeoutMs,
    confirmFailure,
  });
  const withRetry = createRetryMiddleware(withCircuitBreaker, confirmFailure);
  const withConfirmation = createResponseConfirmationMiddleware(withRetry, {
    connectivity,
    proxies,
    sendConnectivityCheck,
  });
  const fetchIssuer = createRedirectMiddleware(withConfirmation, [], allowPrivate);
  const withAia = createAiaMiddleware(withConfirmation, fetchIssuer, allowPrivate);
  const session = options.createSession?.(withAia);
  const withRedirects = session?.fetchWithRedirects ?? createRedirectMiddleware(withAia, headerRules, allowPrivate);

  const fetchWithRedirects: FetchWithRedirects = (...args) =>
    connectivity.repeatAfterOutage(() => withRedirects(...args));
  const robots = createRobotsMiddleware(fetchWithRedirects, {
    slotPool,
    agent,
    sharedCache: options.sharedRobotsCache,
  });
  const { accept, signal } = options;
  const { fetchWithRendering } = new RenderMiddleware(withRedirects, {
    ...options.rendering,
    getLocalStorage: session?.getLocalStorage,
    accept,
    allowPrivate,
    signal,
  });
  const linkChecker = new LinkChecker(fetchWithRendering, robots, options);
  const check: LinkChecker['check'] = (...args) => connectivity.repeatAfterOutage(() => linkChecker.check(...args));
  const sessionGuard = session && new SessionGuard(session, { check });
  return {
    linkChecker: sessionGuard ?? { check },
    robots,
    session: sessionGuard,
    fetchWithRedirects,
    assertOnline: () => connectivity.assertOnline(),
  };
}

/** Creates the dispatcher, and the monitors that observe its results and send their own checks through it. */
function createMonitoredDispatcher(options: MiddlewareStackOptions) {
  const { proxies, slotPool, downloader, headerRules, signal } = options;
  const router = new Router(options.resolver, proxies, options.localOrigins);
  const sendConnectivityCheck: RequestHandler = (request) => {
    const headers = mergeHeaders(getRuleHeaders(headerRules, request.url, false), request.headers);
    return dispatcher.sendConnectivityCheck({ ...request, headers });
  };
  const connectivity = new ConnectivityMonitor({
    sendConnectivityCheck,
    resolver: options.resolver,
    listEarlierHealthChecks: () =>
      options.respondedOrigins.getSample().map(({ origin, isPrivate }) => createHealthCheckRequest(origin, isPrivate)),
    isLocal: (url) => router.isLocal(url),
    getIdleMs: () => dispatcher.idleMs,
    onRecovery: () => router.clearCache(),
    logNotice: options.logNotice,
    signal,
  });
  const overload = new OverloadMonitor(connectivity, slotPool.concurrencyLimit, options.timeoutMs);
  const dispatcher: RequestDispatcher = new RequestDispatcher({
    router,
    slotPool,
    downloader,
    proxyMiddleware: createProxyMiddleware(proxies),
    signal,
    onResult(request, result, circuitBreaker, startedAt) {
      options.logRequest?.(request, result);
      if (!circuitBreaker) return;
      const isFirst = !circuitBreaker.hasResponded;
      connectivity.recordResult(request, result, isFirst, startedAt);
      if (result.kind === 'response' && isFirst)
        options.respondedOrigins.add(circuitBreaker.origin, result.isPrivate === true);
    },
    onSuspectedOverload: () => overload.startCheck(),
  });
  const confirmFailure: FailureConfirmer = async (origin, error, startedAt, failedAt) => {
    const confirmedError = await connectivity.confirmFailure(origin, error, startedAt, failedAt);
    return error.code === 'TIMEOUT' && (await overload.wasOverloaded(startedAt)) ? undefined : confirmedError;
  };
  return { dispatcher, connectivity, sendConnectivityCheck, confirmFailure };
}

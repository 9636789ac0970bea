import {
  createHealthCheckRequest,
  type HttpRequest,
  type HttpResult,
  type NetworkError,
  type RequestHandler,
} from '../../model/http.js';
import { getActiveTime, sleepUnref } from '../../util/clock.js';
import { RunError } from '../../util/errors.js';
import { getBareHostname, getSiteName } from '../../util/url.js';
import { isForwardedServerError } from '../middleware/proxy.js';
import { isProtocolError } from '../middleware/retry.js';
import type { HostnameResolver } from '../transport/dns-resolver.js';
import { InterceptionDetector, isCertificateFailure } from './interception-detector.js';
import { EVIDENCE_DELAY_MS, MAX_OUTAGE_MS, type OutageListener, OutageMonitor } from './outage-monitor.js';
import { ReferenceOrigins } from './reference-origins.js';
import { RESOLVER_UNVERIFIED } from './resolver-check.js';

export interface ConnectivityMonitorOptions extends OutageListener {
  /** Sends one request on a new connection, bypassing every cache. */
  sendConnectivityCheck: RequestHandler;
  resolver: HostnameResolver;
  /** Returns requests for a few origins that responded in an earlier attempt at this run. */
  listEarlierHealthChecks(): HttpRequest[];
  /** Whether `url` is served on this machine. */
  isLocal(url: URL): boolean;
  /** The time since the run last had a request in progress. */
  getIdleMs(): number;
}

/** After this many failures without any evidence of a network, the run stops. */
const MAX_UNVERIFIED_FAILURES = 50;
/** If no connection succeeds, this many unreachable sites mean that outbound traffic is blocked. */
const MIN_UNREACHABLE_SITES = 10;
const NO_ROUTE = /^ENET(UNREACH|DOWN)$/;

/** Distinguishes a site's failure from a local network failure, by checking that other sites still respond as before. */
export class ConnectivityMonitor {
  readonly #options: ConnectivityMonitorOptions;
  readonly #outages: OutageMonitor;
  readonly #references: ReferenceOrigins;
  readonly #interception = new InterceptionDetector();
  readonly #suspiciousResponses = new WeakSet<HttpResult>();
  /** By site that could not be connected to: a request for its HTTP port. */
  readonly #unreachableSites = new Map<string, HttpRequest>();
  /** The start of the latest request whose response a captive portal cannot have sent. */
  #authenticAt = 0;
  /** Whether any response or error has shown that packets reach another host. */
  #hasNetworkEvidence = false;
  #hasRefusedConnection = false;
  /** Failures that occurred while nothing showed that the network or the resolver works. */
  #unverifiedFailureCount = 0;
  #onlineCheck: Promise<boolean> | undefined;
  #isResolverUnverified = false;
  /** When suspicious responses were accepted as the sites' own, for lack of any verified origin. */
  #baselineAcceptedAt = Number.POSITIVE_INFINITY;

  constructor(options: ConnectivityMonitorOptions) {
    this.#options = options;
    this.#outages = new OutageMonitor(options);
    this.#references = new ReferenceOrigins(options.sendConnectivityCheck);
  }

  /** Records the evidence in `result`. `isFirst` is true if the origin has not responded before. */
  recordResult(request: HttpRequest, result: HttpResult, isFirst: boolean, startedAt: number): void {
    const { url } = request;
    if (result.kind === 'error') {
      this.#recordFailure(request, result);
      return;
    }
    if (isForwardedServerError(result)) return;
    this.#hasNetworkEvidence = true;
    if (this.#options.isLocal(url)) return;
    const verifiedAt = Math.max(this.#authenticAt, this.#outages.getVerifiedAt('connection'));
    const isSuspicious = this.#interception.isSuspicious(url, result, getActiveTime(), verifiedAt);
    if (isSuspicious) this.#suspiciousResponses.add(result);
    else this.#outages.recordSuccess('response', startedAt);
    if (!isFirst && url.pathname !== '/robots.txt') return;
    if (isSuspicious && (this.#references.hasVerified || startedAt > this.#baselineAcceptedAt)) return;
    if (this.#references.add(request, result, isSuspicious)) this.#authenticAt = Math.max(this.#authenticAt, startedAt);
    // Only an origin's first response is certain to have come over a new connection.
    if (isFirst && url.protocol === 'https:') this.#outages.recordSuccess('tls', startedAt);
  }

  /**
   * Returns the failure to report for `origin`, or undefined if the request must be repeated because this machine's
   * network may have caused it. Waits for the end of an outage, and throws RunError if the outage lasts.
   */
  async confirmFailure(
    origin: string,
    failure: NetworkError,
    startedAt: number,
    failedAt: number,
  ): Promise<NetworkError | undefined> {
    const url = new URL(origin);
    const { resolver } = this.#options;
    if (
      failure.stage === 'dns' &&
      resolver.checkResolver &&
      (failure.code === 'NO_SUCH_HOST' || resolver.hasResolvedName)
    ) {
      if (!(await this.#verifyResolver(getBareHostname(url), failedAt))) {
        this.#isResolverUnverified = true;
        await this.#countUnverifiedFailure();
        return RESOLVER_UNVERIFIED;
      }
    } else if (!this.#hasNetworkEvidence) {
      await this.waitForEvidence(() => this.#hasNetworkEvidence);
      await this.#countUnverifiedFailure();
      // The network may have come up only after this failure.
      if (this.#hasNetworkEvidence) return undefined;
    } else if (!this.#options.isLocal(url)) {
      if (isCertificateFailure(failure)) await this.#verifyTls(url, failedAt);
      await this.#verifyRoute(url, failure, failedAt);
    }
    await this.#outages.waitForRecovery();
    return startedAt >= this.#outages.recoveredAt ? failure : undefined;
  }

  isSuspicious(result: HttpResult): boolean {
    return this.#suspiciousResponses.has(result);
  }

  /** Returns false if a suspicious response came from a captive portal, after waiting until the portal is gone. */
  async confirmResponse(startedAt: number): Promise<boolean> {
    const receivedAt = getActiveTime();
    const references = this.#references;
    if (!references.hasVerified && receivedAt < this.#baselineAcceptedAt) {
      await this.waitForEvidence(() => references.hasVerified || Number.isFinite(this.#baselineAcceptedAt));
      await this.#verifyEarlierTls(receivedAt);
      if (!references.hasVerified) {
        this.#interception.assertDistinctCertificates();
        this.#interception.assertDistinctRedirects();
        this.#baselineAcceptedAt = Math.min(this.#baselineAcceptedAt, getActiveTime());
        return this.#isAfterOutages(startedAt);
      }
    }
    await this.#outages.verify('connection', receivedAt, () => this.#checkConnection());
    return this.#isAfterOutages(startedAt);
  }

  /** Repeats `operation` until it overlaps no outage, since any of its responses may have been a portal's. */
  async repeatAfterOutage<Result>(operation: () => Promise<Result>): Promise<Result> {
    for (;;) {
      const startedAt = getActiveTime();
      const result = await operation();
      if (this.#outages.isOutage) await this.#outages.waitForRecovery();
      if (startedAt >= this.#outages.recoveredAt) return result;
    }
  }

  /** Whether a new connection to a responsive origin now fails or takes more than `maxTimeMs`. */
  async isCongested(maxTimeMs: number): Promise<boolean> {
    if (!this.#references.hasReference()) return false;
    const result = await this.#references.checkConnection();
    return result === undefined || (result.timeMs ?? 0) > maxTimeMs;
  }

  /** Throws if requests have failed and nothing shows that this machine has a network. */
  async assertOnline(): Promise<void> {
    if (this.#unverifiedFailureCount === 0 || this.#hasNetworkEvidence) return;
    const isBlocked = this.#unreachableSites.size >= MIN_UNREACHABLE_SITES;
    if (
      (this.#options.resolver.hasResponded || this.#hasRefusedConnection) &&
      !this.#isResolverUnverified &&
      !isBlocked
    )
      return;
    // The unreachable sites may only lack HTTPS.
    const requests = [
      ...(isBlocked ? this.#unreachableSites.values() : []),
      ...this.#options.listEarlierHealthChecks(),
    ];
    this.#onlineCheck ??= this.#references.isAnyReachable(requests);
    if (await this.#onlineCheck) this.#hasNetworkEvidence = true;
    if (this.#hasNetworkEvidence) return;
    throw new RunError(
      this.#isResolverUnverified
        ? 'The DNS resolver knows none of the names, nor their public suffixes: this machine seems to have no network. ' +
            'Check --dns-server, or give --proxy if the network needs one.'
        : 'No host has responded: this machine, or its proxy, seems to have no network. If it has, add a URL that works.',
    );
  }

  /** Waits for `hasEvidence`, for as long as other requests are in progress that could supply it. */
  async waitForEvidence(hasEvidence: () => boolean): Promise<void> {
    const { getIdleMs, signal } = this.#options;
    const deadline = getActiveTime() + MAX_OUTAGE_MS;
    while (!hasEvidence() && getIdleMs() < EVIDENCE_DELAY_MS && getActiveTime() < deadline) {
      await sleepUnref(EVIDENCE_DELAY_MS / 2);
      signal.throwIfAborted();
    }
  }

  #recordFailure({ url, allowPrivateIp }: HttpRequest, failure: NetworkError): void {
    const { stage, code } = failure;
    const isLocal = this.#options.isLocal(url);
    if (isCertificateFailure(failure) && !isLocal) this.#interception.recordCertificateFailure(url, failure);
    const isRefused = stage === 'connect' && code === 'ECONNREFUSED';
    this.#hasRefusedConnection ||= isRefused;
    // A firewall may refuse connections too, but a closed port other than the default one is commonplace.
    this.#hasNetworkEvidence ||= stage === 'tls' || stage === 'response' || (isRefused && (isLocal || url.port !== ''));
    if (stage === 'connect' && !this.#hasNetworkEvidence && this.#unreachableSites.size < MIN_UNREACHABLE_SITES) {
      this.#unreachableSites.set(getSiteName(url), createHealthCheckRequest(`http://${url.hostname}`, allowPrivateIp));
    }
  }

  async #countUnverifiedFailure(): Promise<void> {
    const isBlocked = this.#unreachableSites.size >= MIN_UNREACHABLE_SITES;
    if (++this.#unverifiedFailureCount >= MAX_UNVERIFIED_FAILURES || isBlocked) await this.assertOnline();
  }

  /** Returns false if nothing shows that the resolver has ever worked. */
  async #verifyResolver(hostname: string, failedAt: number): Promise<boolean> {
    const { resolver } = this.#options;
    const isWorking = async () => (await resolver.checkResolver?.(hostname)) === 'working';
    if (!resolver.hasResolvedName) {
      if (await isWorking()) return true;
      await this.waitForEvidence(() => resolver.hasResolvedName === true);
      if (!resolver.hasResolvedName) return false;
    }
    await this.#outages.verify('dns', failedAt, isWorking);
    return true;
  }

  async #verifyTls(url: URL, failedAt: number): Promise<void> {
    const references = this.#references;
    if (!references.hasSecure) {
      await this.waitForEvidence(() => references.hasSecure);
      await this.#verifyEarlierTls(failedAt, getSiteName(url));
      if (!references.hasSecure && this.#outages.getVerifiedAt('tls') === 0)
        this.#interception.assertDistinctCertificates();
    }
    if (!references.hasSecure) return;
    // The failing site may be its own reference here, since a ban does not replace a certificate.
    await this.#outages.verify('tls', failedAt, async () => {
      const isIntercepted = await references.isTlsIntercepted();
      return isIntercepted === undefined ? this.#checkConnection() : !isIntercepted;
    });
  }

  /** A resumed run has no references yet, but knows which HTTPS origins were valid in its earlier attempts. */
  async #verifyEarlierTls(since: number, excludedSite?: string): Promise<void> {
    if (this.#references.hasSecure) return;
    const requests = this.#options
      .listEarlierHealthChecks()
      .filter(({ url }) => url.protocol === 'https:' && getSiteName(url) !== excludedSite);
    if (requests.length === 0) return;
    await this.#outages.verify('tls', since, async () => (await this.#references.isTlsIntercepted(requests)) !== true);
  }

  async #verifyRoute(url: URL, { stage, code }: NetworkError, failedAt: number): Promise<void> {
    // A site that blocks this client does so on all its hostnames and schemes.
    if (this.#references.hasReference(NO_ROUTE.test(code) ? undefined : getSiteName(url))) {
      const mayBeBroken = isProtocolError(code) || ((stage === 'connect' || stage === 'tls') && code !== 'TIMEOUT');
      await this.#outages.verify(mayBeBroken ? 'connection' : 'response', failedAt, () => this.#checkConnection());
    } else if (this.#options.resolver.hasResolvedName) {
      // With one site, only the resolver can distinguish a lost network from a block.
      await this.#verifyResolver(getBareHostname(url), failedAt);
    }
  }

  async #checkConnection(): Promise<boolean> {
    return (await this.#references.checkConnection()) !== undefined;
  }

  async #isAfterOutages(startedAt: number): Promise<boolean> {
    await this.#outages.waitForRecovery();
    return startedAt >= this.#outages.recoveredAt;
  }
}

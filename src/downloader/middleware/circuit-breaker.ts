import { LRUCache } from 'lru-cache';
import { createHealthCheckRequest, type HttpRequest, type HttpResult, type NetworkError } from '../../model/http.js';
import { getActiveTime, sleepUnref } from '../../util/clock.js';
import { getRetryReason, type RetryReason } from './retry.js';

/** Returns the error to report for `origin`, or undefined if this machine was offline or overloaded at the time. */
export type FailureConfirmer = (
  origin: string,
  error: NetworkError,
  startedAt: number,
  failedAt: number,
) => Promise<NetworkError | undefined>;

export interface CircuitBreakerOptions {
  /** Whether `origin` responded in an earlier attempt at this run. */
  respondedBeforeResume(origin: string): boolean;
  /** Whether so much work remains that one more timeout would not lengthen the run. */
  hasTimeForRetry(): boolean;
  confirmFailure: FailureConfirmer;
}

/** The result of one attempt at a request. If the circuit is open, nothing was sent and `result` is the cached error. */
export type Attempt =
  | { isCircuitOpen: true; result: NetworkError }
  | {
      isCircuitOpen: false;
      result: HttpResult;
      retryReason: RetryReason | undefined;
      startedAt: number;
      circuitBreaker: OriginCircuitBreaker;
    };

export type AttemptHandler = (request: HttpRequest) => Promise<Attempt>;

/** Sends `request` once and records its result in `circuitBreaker`. Returns undefined if it must be sent again. */
type Dispatch = (request: HttpRequest, circuitBreaker: OriginCircuitBreaker) => Promise<HttpResult | undefined>;

const MAX_TRACKED_ORIGINS = 10_000;
/** The delays between attempts to reach an origin. When they are exhausted, its circuit opens. */
const BACKOFF_DELAYS_MS = {
  neverResponded: [500],
  nameServerError: [500, 2000],
  /** The origin has probably blocked this client, or is restarting. */
  respondedEarlier: [1000, 3000, 8000],
};
const MIN_OPEN_CIRCUIT_MS = 60_000;
const IN_FLIGHT_POLL_MS = 10;
/** After this many requests without a response, a health check tells a hung server from a few hung pages. */
const NO_RESPONSE_COUNT_FOR_HEALTH_CHECK = 12;
/** An exclusive retry that times out blocks its whole host for the length of `--timeout`. */
const MAX_FAILED_EXCLUSIVE_RETRIES = 2;

/**
 * Holds a request back while its origin is in backoff, and fails it at once while the origin's circuit is open. A dead
 * origin is thus detected once, and not once for each of its URLs.
 */
export function createCircuitBreakerMiddleware(dispatch: Dispatch, options: CircuitBreakerOptions): AttemptHandler {
  const circuitBreakers = new LRUCache<string, OriginCircuitBreaker>({
    max: MAX_TRACKED_ORIGINS,
    memoMethod: (origin) => new OriginCircuitBreaker(origin, options),
  });

  return async (request) => {
    const { origin } = request.url;
    const circuitBreaker = circuitBreakers.get(origin) ?? circuitBreakers.memo(origin);
    for (;;) {
      while (circuitBreaker.backoff) await circuitBreaker.backoff;
      const { cachedError } = circuitBreaker;
      if (cachedError) return { isCircuitOpen: true, result: cachedError };

      const startedAt = getActiveTime();
      const result = await dispatch(request, circuitBreaker);
      if (!result) continue;
      let retryReason = getRetryReason(result);
      if (request.isExclusive) circuitBreaker.recordExclusiveRetry(retryReason);
      if (retryReason) {
        const hasNoResponse = result.kind === 'error' && result.stage === 'response';
        if (hasNoResponse && (await circuitBreaker.runHealthCheck(dispatch, request.allowPrivateIp)))
          retryReason = 'unreachable';
        await circuitBreaker.backoff;
      }
      return { isCircuitOpen: false, result, retryReason, startedAt, circuitBreaker };
    }
  };
}

/** The retry and backoff state of one origin (scheme, host and port). All times are from `getActiveTime`. */
export class OriginCircuitBreaker {
  readonly origin: string;
  readonly #options: CircuitBreakerOptions;
  #hasResponded = false;
  #inFlightCount = 0;
  #openCircuit: { error: NetworkError; expiresAt: number } | undefined;
  #backoff: Promise<void> | undefined;
  #backoffEndedAt = 0;
  #healthCheck: Promise<boolean> | undefined;
  /** Consecutive failures to reach the origin. */
  #connectFailureCount = 0;
  /** Consecutive requests that connected and then got no response. */
  #noResponseCount = 0;
  /** Consecutive exclusive retries that timed out. */
  #failedExclusiveRetryCount = 0;
  #failingSince = 0;
  #lastErrorCode = '';
  #hasUsedExtraRetry = false;

  constructor(origin: string, options: CircuitBreakerOptions) {
    this.origin = origin;
    this.#options = options;
  }

  get hasResponded(): boolean {
    return this.#hasResponded;
  }

  /** Set while no request may be sent. It rejects if this machine's network is permanently unavailable. */
  get backoff(): Promise<void> | undefined {
    return this.#backoff;
  }

  /** While the circuit is open, the error that every request gets without being sent. */
  get cachedError(): NetworkError | undefined {
    if (this.#openCircuit && getActiveTime() > this.#openCircuit.expiresAt) this.#openCircuit = undefined;
    return this.#openCircuit?.error;
  }

  /** Fails every request with `error` for `durationMs`, or for MIN_OPEN_CIRCUIT_MS if that is longer. */
  openCircuit(error: NetworkError, durationMs = 0): void {
    this.#openCircuit = { error, expiresAt: getActiveTime() + Math.max(MIN_OPEN_CIRCUIT_MS, durationMs) };
    this.#connectFailureCount = this.#noResponseCount = 0;
  }

  recordRequestStart(): void {
    this.#inFlightCount++;
  }

  recordRequestEnd(): void {
    this.#inFlightCount--;
  }

  /** Updates the failure counts with the result of a request that started at `startedAt`, and may start a backoff. */
  recordResult(result: HttpResult, retryReason: RetryReason | undefined, startedAt: number): void {
    if (result.kind === 'response') {
      this.#hasResponded = true;
      this.#connectFailureCount = this.#noResponseCount = 0;
    } else if (retryReason === 'unreachable') {
      this.recordConnectFailure(result, startedAt);
    } else if (retryReason === 'timeout' || retryReason === 'transient') {
      this.#noResponseCount++;
    }
  }

  /** Starts a backoff, after which the circuit may open. Requests that fail together count once. */
  recordConnectFailure(error: NetworkError, startedAt: number): void {
    if (this.#backoff || startedAt < this.#backoffEndedAt) return;
    this.#hasResponded ||= this.#options.respondedBeforeResume(this.origin);
    if (this.#connectFailureCount === 0 || error.code !== this.#lastErrorCode) this.#failingSince = getActiveTime();
    this.#lastErrorCode = error.code;
    // A connection attempt that times out has already had a second attempt in parallel.
    this.#connectFailureCount += error.code === 'TIMEOUT' ? 2 : 1;
    const delayMs = this.#getBackoffDelays(error)[this.#connectFailureCount - 1];
    const backoff =
      delayMs === undefined ? this.#openIfConfirmed(error, startedAt) : this.#waitForBackoff(delayMs, error, startedAt);
    this.#backoff = backoff.finally(() => {
      this.#backoff = undefined;
      this.#backoffEndedAt = getActiveTime();
    });
    // The requests that await the backoff receive its rejection, but there may be none at that moment.
    this.#backoff.catch(() => {});
  }

  recordExclusiveRetry(retryReason: RetryReason | undefined): void {
    this.#failedExclusiveRetryCount = retryReason === 'timeout' ? this.#failedExclusiveRetryCount + 1 : 0;
  }

  /** Returns false for a timeout once exclusive retries have repeatedly timed out too. */
  allowsExclusiveRetry(retryReason: RetryReason): boolean {
    return retryReason !== 'timeout' || this.#failedExclusiveRetryCount < MAX_FAILED_EXCLUSIVE_RETRIES;
  }

  /** Returns true if many consecutive requests got no response, and a health check gets none either. */
  async runHealthCheck(dispatch: Dispatch, allowPrivateIp: boolean): Promise<boolean> {
    if (this.#noResponseCount < NO_RESPONSE_COUNT_FOR_HEALTH_CHECK) return false;
    const startedAt = getActiveTime();
    this.#healthCheck ??= dispatch(createHealthCheckRequest(this.origin, allowPrivateIp), this)
      .then((result) => {
        if (result?.kind === 'error') this.recordConnectFailure(result, startedAt);
        return result?.kind !== 'response';
      })
      .finally(() => {
        this.#healthCheck = undefined;
      });
    return this.#healthCheck;
  }

  #getBackoffDelays({ stage, code }: NetworkError): readonly number[] {
    if (this.#hasResponded) return BACKOFF_DELAYS_MS.respondedEarlier;
    const isNameServerError = stage === 'dns' && code !== 'NO_SUCH_HOST';
    return isNameServerError ? BACKOFF_DELAYS_MS.nameServerError : BACKOFF_DELAYS_MS.neverResponded;
  }

  /** Connectivity is confirmed between two attempts, so that one local outage cannot cause both failures undetected. */
  async #waitForBackoff(delayMs: number, error: NetworkError, startedAt: number): Promise<void> {
    const mayBeBroken = !this.#hasResponded && error.code !== 'TIMEOUT';
    const confirmation = mayBeBroken && this.#options.confirmFailure(this.origin, error, startedAt, this.#failingSince);
    await Promise.all([sleepUnref(delayMs), confirmation]);
  }

  async #openIfConfirmed(error: NetworkError, startedAt: number): Promise<void> {
    // A server with a low connection limit refuses new connections while it handles the requests in flight.
    do await sleepUnref(IN_FLIGHT_POLL_MS);
    while (this.#inFlightCount > 0 && error.code !== 'TIMEOUT');
    const confirmedError = await this.#options.confirmFailure(this.origin, error, startedAt, this.#failingSince);
    // A server that is busy with our other requests may be slow to accept new connections.
    const getsExtraRetry = error.code === 'TIMEOUT' && !this.#hasUsedExtraRetry && this.#options.hasTimeForRetry();
    this.#hasUsedExtraRetry ||= getsExtraRetry;
    if (confirmedError && !getsExtraRetry && this.#connectFailureCount > 0) {
      this.openCircuit({ ...confirmedError, hadResponded: this.#hasResponded });
    }
    this.#connectFailureCount = 0;
  }
}

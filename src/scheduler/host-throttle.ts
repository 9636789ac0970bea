/** The longest total backoff for one host, regardless of its Retry-After header. */
export const MAX_BACKOFF_MS = 60_000;
const INITIAL_BACKOFF_MS = 1000;
const INITIAL_INTERVAL_MS = 40;
const MAX_INTERVAL_MS = 2000;
const INTERVAL_GROWTH = 1.5;
/** Applied after each success, so that the request rate converges on the rate that the host tolerates. */
const INTERVAL_DECAY = 0.99;
const SUCCESSES_PER_RESTORED_SLOT = 20;

/**
 * The adaptive concurrency and request rate of one host. Both decrease when the host is overloaded or rate-limits a
 * request, and recover while requests succeed. All times are values of `getActiveTime()`.
 */
export class HostThrottle {
  readonly #maxConcurrency: number;
  #concurrency: number;
  /** From the end of one request to the start of the next: `--delay` or Crawl-delay. */
  #delayMs: number;
  /** From the start of one request to the start of the next. It is 0 until the host rate-limits a request. */
  #intervalMs = 0;
  #nextRequestAt = 0;
  #reducedAt = Number.NEGATIVE_INFINITY;
  #successCount = 0;
  /** Consecutive rate limits, counting one for all requests that were in flight together. */
  #rateLimitCount = 0;
  #rateLimitedSince = 0;

  constructor(maxConcurrency: number, delayMs: number) {
    this.#maxConcurrency = this.#concurrency = maxConcurrency;
    this.#delayMs = delayMs;
  }

  /**
   * How many requests may be in flight. With a delay it is 1: handshakes and queues shift the time at which a request
   * arrives, so only a delay measured from the end of the previous request is guaranteed at the server.
   */
  get concurrency(): number {
    return this.#delayMs > 0 ? 1 : this.#concurrency;
  }

  /** The earliest time at which a request may start. */
  get nextRequestAt(): number {
    return this.#nextRequestAt;
  }

  /** Whether a new throttle would be equivalent, so that this one need not be kept. */
  get isInitialState(): boolean {
    return this.#concurrency === this.#maxConcurrency && this.#intervalMs === 0 && this.#nextRequestAt === 0;
  }

  /** Applies the Crawl-delay of robots.txt, if `delayMs` exceeds the current delay. */
  setCrawlDelay(delayMs: number, now: number): void {
    if (delayMs <= this.#delayMs) return;
    this.#delayMs = delayMs;
    this.#pauseUntil(now + delayMs);
  }

  /**
   * Begins the interval before the next request, if the host has one.
   *
   * @returns A function that cancels that interval, for a request that is not sent. It leaves a later pause in effect.
   */
  recordStart(now: number): (() => void) | undefined {
    if (this.#intervalMs === 0) return undefined;
    const previousTime = this.#nextRequestAt;
    this.#pauseUntil(now + this.#intervalMs);
    const intervalEnd = this.#nextRequestAt;
    return () => {
      if (this.#nextRequestAt === intervalEnd) this.#nextRequestAt = previousTime;
    };
  }

  /** Begins the delay before the next request, if the host has one. */
  recordEnd(now: number): void {
    if (this.#delayMs > 0) this.#pauseUntil(now + this.#delayMs);
  }

  /** Shortens the interval and gradually restores the concurrency, unless `startedAt` precedes the last reduction. */
  recordSuccess(startedAt: number): void {
    if (startedAt < this.#reducedAt) return;
    this.#rateLimitCount = 0;
    this.#intervalMs = this.#intervalMs < 2 ? 0 : this.#intervalMs * INTERVAL_DECAY;
    if (this.#concurrency < this.#maxConcurrency && ++this.#successCount % SUCCESSES_PER_RESTORED_SLOT === 0) {
      this.#concurrency++;
    }
  }

  /** Halves the host's concurrency. Returns false, with no change, if `startedAt` precedes the last reduction. */
  reduceConcurrency(startedAt: number, now: number): boolean {
    if (startedAt < this.#reducedAt) return false;
    this.#reducedAt = now;
    this.#successCount = 0;
    this.#concurrency = Math.ceil(this.#concurrency / 2);
    return true;
  }

  /**
   * Pauses the host after a 429 response, and reduces its concurrency and rate.
   *
   * @param retryAfterMs The Retry-After header. Without it, the backoff is exponential.
   * @returns false, without pausing, if the total backoff would exceed `MAX_BACKOFF_MS`.
   */
  recordRateLimit(startedAt: number, now: number, retryAfterMs: number | undefined): boolean {
    if (this.reduceConcurrency(startedAt, now)) {
      if (this.#rateLimitCount++ === 0) this.#rateLimitedSince = now;
      this.#intervalMs = Math.min(MAX_INTERVAL_MS, Math.max(INITIAL_INTERVAL_MS, this.#intervalMs * INTERVAL_GROWTH));
    }
    const backoffMs = retryAfterMs ?? INITIAL_BACKOFF_MS * 2 ** Math.max(0, this.#rateLimitCount - 1);
    const elapsedMs = this.#rateLimitCount > 1 ? now - this.#rateLimitedSince : 0;
    if (elapsedMs + backoffMs <= MAX_BACKOFF_MS) {
      this.#pauseUntil(now + backoffMs);
      return true;
    }
    // The caller opens the circuit, so the remaining rows fail without a request and need no interval.
    this.#intervalMs = this.#rateLimitCount = 0;
    return false;
  }

  #pauseUntil(time: number): void {
    this.#nextRequestAt = Math.max(this.#nextRequestAt, time);
  }
}

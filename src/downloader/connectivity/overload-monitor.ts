import type { ConcurrencyLimit } from '../../scheduler/concurrency-limit.js';
import type { ConnectivityMonitor } from './connectivity-monitor.js';

/** If a health check of a responsive origin takes this fraction of `--timeout`, this machine's link is congested. */
const CONGESTED_TIMEOUT_FRACTION = 1 / 3;

/** Distinguishes timeouts that our own concurrency causes from those of slow hosts, and adjusts the global limit. */
export class OverloadMonitor {
  readonly #connectivity: ConnectivityMonitor;
  readonly #concurrencyLimit: ConcurrencyLimit;
  readonly #maxHealthCheckMs: number;
  #pendingCheck: Promise<void> | undefined;

  constructor(connectivity: ConnectivityMonitor, concurrencyLimit: ConcurrencyLimit, timeoutMs: number) {
    this.#connectivity = connectivity;
    this.#concurrencyLimit = concurrencyLimit;
    this.#maxHealthCheckMs = timeoutMs * CONGESTED_TIMEOUT_FRACTION;
  }

  /** Starts a congestion check, unless one is pending. Its result lowers or raises the concurrency limit. */
  startCheck(): void {
    this.#pendingCheck ??= this.#connectivity.isCongested(this.#maxHealthCheckMs).then((isCongested) => {
      this.#pendingCheck = undefined;
      if (isCongested) this.#concurrencyLimit.reduceAfterTimeouts();
      else this.#concurrencyLimit.increaseLimit();
    });
  }

  /** Waits for any pending check, and returns true if the concurrency limit was lowered after `startedAt`. */
  async wasOverloaded(startedAt: number): Promise<boolean> {
    await this.#pendingCheck;
    return startedAt < this.#concurrencyLimit.reducedAt;
  }
}

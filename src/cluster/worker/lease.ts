import { LEASE_MS } from '../protocol.js';
import type { ConnectionGroup } from '../redis.js';

/** A worker's time-limited claim on its batches. On expiry it aborts `connections`, which cancels every request. */
export class Lease {
  readonly #connections: ConnectionGroup;
  #expiresAt = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(connections: ConnectionGroup) {
    this.#connections = connections;
    this.#startPeriod(performance.now());
    connections.signal.addEventListener('abort', () => clearTimeout(this.#timer));
  }

  /** Reads the clock, because after a suspension of the process other callbacks run before the expiry timer. */
  get isHeld(): boolean {
    if (performance.now() >= this.#expiresAt) this.#expire();
    return !this.#connections.signal.aborted;
  }

  /** The new period starts before `renewLocks` is called, so it always ends before the locks do. Throws if expired. */
  async renew(renewLocks: () => Promise<void>): Promise<void> {
    const startedAt = performance.now();
    if (this.isHeld) await renewLocks();
    if (!this.isHeld) throw this.#connections.signal.reason;
    this.#startPeriod(startedAt);
  }

  #startPeriod(startedAt: number): void {
    this.#expiresAt = startedAt + LEASE_MS;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#expire(), this.#expiresAt - performance.now());
  }

  #expire(): void {
    this.#connections.abort(new Error(`lease expired: not renewed in Redis within ${LEASE_MS} ms`));
  }
}

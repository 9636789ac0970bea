import { readFileSync } from 'node:fs';
import { getActiveTime } from '../util/clock.js';

const MIN_LIMIT = 4;
/** A list may really consist of unresponsive hosts, and the run must still finish in reasonable time. */
const MIN_LIMIT_AFTER_TIMEOUTS = 64;
const INCREASE_FACTOR = 1.1;
const REDUCTION_FACTOR = 0.7;
const SAMPLE_SIZE = 100;
/** Per sample. In real lists a few percent of hosts time out; this many suggests a saturated network link. */
const OVERLOAD_HOST_COUNT = 30;
/** File descriptors that Node itself needs. */
const RESERVED_DESCRIPTORS = 56;
/** A connection is idle while its result is stored, and while other hosts hold the slots. */
const IDLE_CONNECTIONS_PER_REQUEST = 2;
/** Each idle connection uses memory, and beyond this count most belong to finished hosts. */
const IDLE_CONNECTION_SOFT_LIMIT = 600;
/** The request's connection, one parallel connection attempt, and the idle connections. */
const DESCRIPTORS_PER_REQUEST = 2 + IDLE_CONNECTIONS_PER_REQUEST;

/** The adaptive global limit on requests in flight. It decreases when load causes timeouts, and then recovers. */
export class ConcurrencyLimit {
  #max: number;
  #limit: number;
  #reducedAt = 0;
  #sampledCount = 0;
  readonly #timedOutHosts = new Set<string>();
  /** The hosts of `#timedOutHosts` that responded earlier. */
  readonly #regressedHosts = new Set<string>();

  /**
   * @param requestedMax The value of `--concurrency`.
   * @param openFileLimit The process's limit on file descriptors, which caps `requestedMax`.
   */
  constructor(requestedMax: number, openFileLimit = readOpenFileLimit()) {
    const supportedMax = Math.floor((openFileLimit - RESERVED_DESCRIPTORS) / DESCRIPTORS_PER_REQUEST);
    this.#max = this.#limit = Math.max(1, Math.min(requestedMax, supportedMax));
  }

  /** The upper bound of `limit`. */
  get max(): number {
    return this.#max;
  }

  get limit(): number {
    return this.#limit;
  }

  /** The time of the last reduction. A request that started earlier may have timed out because of the load. */
  get reducedAt(): number {
    return this.#reducedAt;
  }

  /** Sets `max` regardless of the descriptor limit, for requests that remote workers make. */
  resize(max: number): void {
    this.#max = this.#limit = max;
  }

  /**
   * Adds one request to the current sample, and adjusts the limit when the sample is complete.
   *
   * @param hasResponded Whether `host` responded earlier in the run.
   * @returns true if many hosts that never responded have timed out. They may be unresponsive at any load, so the
   *   caller must test a responsive host, and call `reduceAfterTimeouts` if that is slow too.
   */
  recordResult(host: string, didTimeOut: boolean, hasResponded: boolean): boolean {
    if (didTimeOut) this.#timedOutHosts.add(host);
    if (didTimeOut && hasResponded) this.#regressedHosts.add(host);
    if (++this.#sampledCount < SAMPLE_SIZE) return false;
    const isOverloaded = this.#regressedHosts.size >= OVERLOAD_HOST_COUNT;
    const mayBeOverloaded = this.#timedOutHosts.size >= OVERLOAD_HOST_COUNT;
    if (isOverloaded) this.reduceAfterTimeouts();
    else if (!mayBeOverloaded) this.increaseLimit();
    this.#sampledCount = 0;
    this.#timedOutHosts.clear();
    this.#regressedHosts.clear();
    return mayBeOverloaded && !isOverloaded;
  }

  increaseLimit(): void {
    this.#limit = Math.min(this.#max, Math.ceil(this.#limit * INCREASE_FACTOR));
  }

  reduceAfterTimeouts(): void {
    this.reduceLimit(MIN_LIMIT_AFTER_TIMEOUTS);
  }

  /** Reduces the limit by one step, but not below `minLimit`. */
  reduceLimit(minLimit = MIN_LIMIT): void {
    if (this.#limit <= minLimit) return;
    this.#limit = Math.max(minLimit, Math.floor(this.#limit * REDUCTION_FACTOR));
    this.#reducedAt = getActiveTime();
  }
}

/** Returns how many idle connections may stay open in addition to `concurrency` requests in flight. */
export function getIdleConnectionLimit(concurrency: number): number {
  return Math.min(
    IDLE_CONNECTIONS_PER_REQUEST * concurrency,
    Math.max(IDLE_CONNECTION_SOFT_LIMIT, Math.ceil(concurrency / 2)),
  );
}

/** Returns Infinity where the limit cannot be read. There, an EMFILE error reduces the concurrency instead. */
function readOpenFileLimit(): number {
  if (process.platform !== 'linux') return Number.POSITIVE_INFINITY;
  const limit = /^Max open files\s+(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1];
  return Number(limit ?? Number.POSITIVE_INFINITY);
}

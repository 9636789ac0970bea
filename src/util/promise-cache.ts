import { LRUCache } from 'lru-cache';

export interface PromiseCacheOptions<Value> {
  /** Limit on the summed size of the entries. With the default sizes, it is the number of entries. */
  maxSize: number;
  /** Size of an entry that is still loading, and the minimum size of a loaded one. Default: 1. */
  minEntrySize?: number;
  getSize?: (value: Value) => number;
  /** Time to live of a loaded value; 0 does not cache it. Default: until it is evicted. */
  getTtlMs?: (value: Value) => number;
}

interface Entry<Value> {
  promise: Promise<Value>;
  value?: Value;
}

/** An LRU cache in which concurrent callers of one key share one load. A load that rejects is not cached. */
export class PromiseCache<Value> {
  readonly #entries: LRUCache<string, Entry<Value>>;
  readonly #options: PromiseCacheOptions<Value>;

  constructor(options: PromiseCacheOptions<Value>) {
    this.#options = options;
    this.#entries = new LRUCache({ maxSize: options.maxSize, ttlResolution: 50 });
  }

  /** Returns the cached or loading value of `key`, or else calls `load`. */
  get(key: string, load: () => Promise<Value>): Promise<Value> {
    const cached = this.#entries.get(key);
    if (cached) return cached.promise;
    const entry: Entry<Value> = {
      promise: load().then(
        (value) => {
          if (this.#entries.peek(key) === entry) this.#store(key, entry.promise, value);
          return value;
        },
        (error: unknown) => {
          if (this.#entries.peek(key) === entry) this.#entries.delete(key);
          throw error;
        },
      ),
    };
    this.#entries.set(key, entry, { size: this.#options.minEntrySize ?? 1 });
    return entry.promise;
  }

  /** Returns the value of `key` without waiting, or undefined if it is absent or still loading. */
  getLoaded(key: string): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  /** Returns true if `key` is cached or loading. */
  has(key: string): boolean {
    return this.#entries.has(key);
  }

  /** Removes `key`. A load that is in flight still resolves for its callers, and is not cached. */
  delete(key: string): void {
    this.#entries.delete(key);
  }

  clear(): void {
    this.#entries.clear();
  }

  #store(key: string, promise: Promise<Value>, value: Value): void {
    const { minEntrySize = 1, getSize, getTtlMs } = this.#options;
    const ttl = getTtlMs?.(value);
    if (ttl === 0) this.#entries.delete(key);
    // lru-cache updates the size of an entry only when it is given a new object.
    else this.#entries.set(key, { promise, value }, { size: Math.max(minEntrySize, getSize?.(value) ?? 0), ttl });
  }
}

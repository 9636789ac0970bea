import { LRUCache } from 'lru-cache';
import type { Connection } from './connection.js';

/** Extra cache entries, for hosts whose connections are in use or have just been returned. */
const EXTRA_HOST_ENTRIES = 1024;

/** The keep-alive connections between requests. Those of the least recently used host are evicted first. */
export class IdleConnectionPool {
  readonly #maxSize: number;
  readonly #entriesByHost: LRUCache<string, { key: string; connection: Connection }[]>;
  #size = 0;

  constructor(maxSize: number) {
    this.#maxSize = maxSize;
    this.#entriesByHost = new LRUCache({
      max: maxSize + EXTRA_HOST_ENTRIES,
      dispose: (entries) => {
        this.#size -= entries.length;
        for (const { connection } of entries) connection.close();
      },
    });
  }

  /** Stores `connection`, and closes any other with the same `host` and `key`. */
  addConnection(host: string, key: string, connection: Connection): void {
    this.takeConnection(host, key)?.close();
    const entries = this.#entriesByHost.get(host);
    if (entries) entries.push({ key, connection });
    else this.#entriesByHost.set(host, [{ key, connection }]);
    this.#size++;
  }

  /** Removes the connection with `host` and `key`, and returns it if it is still open. */
  takeConnection(host: string, key: string): Connection | undefined {
    const entries = this.#entriesByHost.peek(host) ?? [];
    const index = entries.findIndex((entry) => entry.key === key);
    if (index < 0) return undefined;
    this.#size--;
    const connection = entries.splice(index, 1)[0]?.connection;
    return connection?.isOpen ? connection : undefined;
  }

  /**
   * Closes the connections in excess of `maxSize`; call it before opening a new one. `addConnection` does not evict,
   * because connections that are returned together exceed the limit only until they are reused.
   */
  evictExcess(): void {
    while (this.#size > this.#maxSize) {
      const [entries = []] = this.#entriesByHost.rvalues();
      const oldestEntry = entries.shift();
      if (oldestEntry) this.#size--;
      oldestEntry?.connection.close();
      if (entries.length === 0) this.#entriesByHost.pop();
    }
  }

  closeHost(host: string): void {
    this.#entriesByHost.delete(host);
  }

  closeAll(): void {
    this.#entriesByHost.clear();
  }
}

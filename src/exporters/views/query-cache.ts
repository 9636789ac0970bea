import { LRUCache } from 'lru-cache';
import type { QueryContext } from '../../storage/query.js';

const MAX_CACHED_ITEMS = 5_000_000;

/** While a run is in progress, an entry is reused for this many times the duration of its query. */
const TTL_FACTOR = 10;

/** Creates an LRU cache for queries that scan a whole run. `queryKey` must be serializable as JSON. */
export function createQueryCache<Item>(): (context: QueryContext, queryKey: unknown, runQuery: () => Item[]) => Item[] {
  const cache = new LRUCache<string, { items: Item[]; elapsedMs: number; staleAt: number }>({
    max: 100,
    maxSize: MAX_CACHED_ITEMS,
    sizeCalculation: ({ items }) => Math.min(MAX_CACHED_ITEMS, items.length + 1),
  });
  return ({ db, run }, queryKey, runQuery) => {
    const key = JSON.stringify([db.name, run.id, run.startedAt, run.state, queryKey]);
    const cached = cache.get(key);
    const startedAt = performance.now();
    // Every commit increases `elapsedMs`, so an equal value means that the run is unchanged.
    if (cached && (cached.elapsedMs === run.elapsedMs || startedAt < cached.staleAt)) return cached.items;
    const items = runQuery();
    cache.set(key, {
      items,
      elapsedMs: run.elapsedMs,
      staleAt: startedAt + (performance.now() - startedAt) * TTL_FACTOR,
    });
    return items;
  };
}

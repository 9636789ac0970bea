import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { Tinypool } from 'tinypool';
import { RunError, UsageError } from '../../util/errors.js';
import { resolvePackageFile } from '../../util/package.js';
import { PromiseCache } from '../../util/promise-cache.js';
import { getLedgerFingerprint } from '../jobs/job-directories.js';
import type { Queries, QueryReply } from './query-thread.js';

type QueryResult<Name extends keyof Queries> = Promise<Awaited<ReturnType<Queries[Name]>>>;

/** Each type of query has its own thread pool, so that a page of results never waits behind an export. */
const POOL_BY_QUERY = {
  readRunStatus: 'summaries',
  readSummary: 'summaries',
  readRunHistory: 'exports',
  readComparison: 'exports',
  deleteRun: 'exports',
  readView: 'views',
  readSlowView: 'slowViews',
  exportOutputs: 'exports',
  copyLedger: 'exports',
  exportTable: 'exports',
  readOrphansByPath: 'views',
} as const satisfies Record<keyof Queries, string>;
const THREAD_IDLE_TIMEOUT_MS = 10 * 60_000;
const MAX_CACHE_ENTRIES = 2000;

/** Reads ledgers on worker threads. SQLite queries are synchronous, so a long one would block every client. */
export class QueryPool {
  readonly #cache = new PromiseCache<unknown>({ maxSize: MAX_CACHE_ENTRIES });
  /** For each key of `#cache`, the fingerprint of the ledger when the query started. */
  readonly #fingerprints = new LRUCache<string, string>({ max: MAX_CACHE_ENTRIES });
  // A view pool has exactly one thread, because the thread caches sort orders and must be ready for the first page.
  readonly #pools = {
    summaries: createThreadPool({ minThreads: 0, maxThreads: 2 }),
    views: createThreadPool({ minThreads: 1, maxThreads: 1 }),
    slowViews: createThreadPool({ minThreads: 1, maxThreads: 1 }),
    exports: createThreadPool({ minThreads: 0, maxThreads: 2 }),
  };

  #isClosed = false;

  /** Runs the query `name` on a worker thread. A query that is still queued when `signal` aborts never starts. */
  async runQuery<Name extends keyof Queries>(
    name: Name,
    args: Parameters<Queries[Name]>,
    signal?: AbortSignal,
  ): QueryResult<Name> {
    const { pool, limit } = this.#pools[POOL_BY_QUERY[name]];
    const reply: QueryReply = await limit(() => {
      signal?.throwIfAborted();
      return pool.run({ name, args }).catch((error) => {
        throw this.#isClosed ? new RunError('The server is shutting down.') : error;
      });
    });
    if ('value' in reply) return reply.value as Awaited<QueryResult<Name>>;
    throw reply.errorName === 'UsageError' ? new UsageError(reply.message) : new RunError(reply.message);
  }

  /** Returns the latest run in `directory` and its progress, cached until the ledger changes. */
  readRunStatus(directory: string): QueryResult<'readRunStatus'> {
    return this.#runCachedQuery('readRunStatus', directory);
  }

  /** Returns summary.json of `runId` (default: the latest run), cached until the ledger changes. */
  readSummary(directory: string, runId: number | undefined): QueryResult<'readSummary'> {
    return this.#runCachedQuery('readSummary', directory, runId);
  }

  /** Returns the recent runs in `directory`, cached until the ledger changes. */
  readRunHistory(directory: string): QueryResult<'readRunHistory'> {
    return this.#runCachedQuery('readRunHistory', directory);
  }

  /** Terminates the threads. A query in progress rejects with RunError. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(Object.values(this.#pools).map(({ pool }) => pool.destroy()));
  }

  #runCachedQuery<Name extends 'readRunStatus' | 'readSummary' | 'readRunHistory'>(
    name: Name,
    ...args: Parameters<Queries[Name]>
  ): QueryResult<Name> {
    const key = JSON.stringify([name, args]);
    const fingerprint = getLedgerFingerprint(args[0]);
    if (this.#fingerprints.get(key) !== fingerprint) {
      this.#cache.delete(key);
      this.#fingerprints.set(key, fingerprint);
    }
    return this.#cache.get(key, () => this.runQuery(name, args)) as QueryResult<Name>;
  }
}

function createThreadPool({ minThreads, maxThreads }: { minThreads: number; maxThreads: number }) {
  const pool = new Tinypool({
    filename: resolvePackageFile('dist/server/queries/query-thread.js').href,
    name: 'executeQuery',
    minThreads,
    maxThreads,
    idleTimeout: THREAD_IDLE_TIMEOUT_MS,
  });
  return { pool, limit: pLimit(maxThreads) };
}

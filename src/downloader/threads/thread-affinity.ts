import { LRUCache } from 'lru-cache';
import type { DownloadRequest } from '../../model/http.js';

type RequestKey = Pick<DownloadRequest, 'url' | 'slot' | 'bodyMode'>;

interface ThreadLoad {
  readonly isBusy: boolean;
}

interface WorkerLoad extends ThreadLoad {
  readonly isReady: boolean;
  readonly isUnderused: boolean;
}

interface Assignment {
  isOnMainThread: boolean;
  requestCount: number;
}

const MAX_ASSIGNMENTS = 4096;
/** A migration may cost a new connection, which takes this many requests to amortize. */
const MIN_REQUESTS_BEFORE_MIGRATION = 64;
/** Long enough for one migration to show in the threads' utilization before the next. */
const MIGRATION_INTERVAL_MS = 300;
const FNV_PRIME = 16_777_619;

/**
 * Selects the thread for each request. Each slot of a host stays on the thread that holds its connection: the worker
 * to which it hashes, or the main thread while that is less loaded.
 */
export class ThreadAffinity<MainThread extends ThreadLoad, Worker extends WorkerLoad> {
  readonly #mainThread: MainThread;
  readonly #assignments = new LRUCache<number, Assignment>({ max: MAX_ASSIGNMENTS });
  #nextMigrationAt = 0;

  constructor(mainThread: MainThread) {
    this.#mainThread = mainThread;
  }

  selectThread(request: RequestKey, workers: readonly Worker[]): MainThread | Worker {
    const hash = hashHostSlot(request);
    const worker = workers[hash % workers.length];
    if (!worker?.isReady) return this.#mainThread;
    let assignment = this.#assignments.get(hash);
    if (!assignment) {
      const isOnMainThread =
        request.bodyMode === 'page' ? !this.#shouldMoveToWorker(request, worker) : this.#shouldMoveToMain(worker);
      assignment = { isOnMainThread, requestCount: 0 };
      this.#assignments.set(hash, assignment);
    }
    if (++assignment.requestCount > MIN_REQUESTS_BEFORE_MIGRATION && performance.now() >= this.#nextMigrationAt) {
      if (assignment.isOnMainThread ? this.#shouldMoveToWorker(request, worker) : this.#shouldMoveToMain(worker)) {
        assignment.isOnMainThread = !assignment.isOnMainThread;
        this.#nextMigrationAt = performance.now() + MIGRATION_INTERVAL_MS;
      }
    }
    return assignment.isOnMainThread ? this.#mainThread : worker;
  }

  /** Workers parse every page, whichever thread downloaded it, which alone occupies them unless pages are small. */
  #shouldMoveToWorker({ bodyMode }: RequestKey, worker: Worker): boolean {
    return this.#mainThread.isBusy && !worker.isBusy && (bodyMode !== 'page' || worker.isUnderused);
  }

  #shouldMoveToMain(worker: Worker): boolean {
    return worker.isBusy && !this.#mainThread.isBusy;
  }
}

/** The slots of a host get consecutive values, which spreads them evenly. Slots that collide only migrate together. */
function hashHostSlot({ url, slot }: RequestKey): number {
  let hash = 0;
  const pathStart = url.indexOf('/', 'https://'.length);
  for (let index = pathStart - 1; index >= 'http://'.length; index--) {
    hash = Math.imul(hash ^ url.charCodeAt(index), FNV_PRIME);
  }
  return (hash >>> 3) + slot;
}

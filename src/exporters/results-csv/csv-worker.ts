import { availableParallelism } from 'node:os';
import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';
import type { Run } from '../../model/run.js';
import { allowsConcurrentReads, type LedgerDatabase } from '../../storage/ledger.js';
import { countListRows } from '../../storage/result-counts.js';
import { startWorkerThread } from '../../util/threads.js';
import { type CsvBatch, NEXT_UNCLAIMED_BATCH, NEXT_UNWRITTEN_BATCH, ROWS_PER_CSV_BATCH } from './csv-batch.js';
import type { CsvBatchMessage, CsvWorkerData } from './csv-worker-thread.js';

/** A shorter list is written before a thread has started and compiled its code. */
const MIN_ROWS_FOR_WORKER = 80_000;
/** How many batches the main thread formats in advance while the next one to write is with the worker. */
const MAX_ADVANCE_BATCHES = 4;

/**
 * A thread that shares the formatting of a long list's results.csv with the main thread: each claims the next batch when
 * it is free. The main thread never waits for a batch, so a slow or failed worker only loses the speedup.
 */
export class CsvWorker {
  /** Resolves once the thread has closed the ledger. */
  readonly exited: Promise<unknown>;
  readonly #batchCount: number;
  readonly #channel = new MessageChannel();
  readonly #sharedCounters = new Int32Array(new SharedArrayBuffer(8));
  readonly #batchByIndex = new Map<number, CsvBatch>();

  /** Each row of the run must have one URL, and its results must be committed and final. */
  constructor(db: LedgerDatabase, runId: number, { delimiter, bom, escapeFormulas }: CsvWorkerData['csvOptions']) {
    this.#batchCount = Math.ceil(countListRows(db, runId) / ROWS_PER_CSV_BATCH);
    const port = this.#channel.port2;
    const workerData: CsvWorkerData = {
      ledgerPath: db.name,
      runId,
      batchCount: this.#batchCount,
      csvOptions: { delimiter, bom, escapeFormulas },
      port,
      sharedCounters: this.#sharedCounters,
    };
    const worker = startWorkerThread('dist/csv-thread.cjs', workerData, [port]);
    this.exited = new Promise((resolve) => worker.on('error', () => {}).once('exit', resolve));
  }

  /** Starts a worker if `run`, whose results must be final, is of a long list and a second core can read the ledger. */
  static startIfLongList(db: LedgerDatabase, run: Run, csvOptions: CsvWorkerData['csvOptions']): CsvWorker | undefined {
    const isLongList = !run.listLayout?.hasMultiUrlRows && countListRows(db, run.id) >= MIN_ROWS_FOR_WORKER;
    const shouldStart = isLongList && availableParallelism() > 1 && allowsConcurrentReads(db);
    return shouldStart ? new CsvWorker(db, run.id, csvOptions) : undefined;
  }

  /** Yields every batch in order. `formatBatch` is called for those that the worker does not deliver. */
  *iterateBatches(formatBatch: (batchIndex: number) => CsvBatch): Generator<CsvBatch> {
    for (let index = 0; index < this.#batchCount; index++) {
      while (!this.#hasBatch(index) && this.#batchByIndex.size < MAX_ADVANCE_BATCHES) {
        const claimedIndex = Atomics.add(this.#sharedCounters, NEXT_UNCLAIMED_BATCH, 1);
        if (claimedIndex >= this.#batchCount) break;
        this.#batchByIndex.set(claimedIndex, formatBatch(claimedIndex));
      }
      yield this.#batchByIndex.get(index) ?? formatBatch(index);
      this.#batchByIndex.delete(index);
      this.#setUnwrittenIndex(index + 1);
    }
  }

  /** Stops the thread after its current batch. `terminate()` during a call to SQLite could crash the process. */
  async close(): Promise<void> {
    Atomics.store(this.#sharedCounters, NEXT_UNCLAIMED_BATCH, this.#batchCount);
    this.#setUnwrittenIndex(this.#batchCount);
    await this.exited;
    this.#channel.port1.close();
  }

  /** Receives the worker's batches up to `batchIndex`. Those that came too late are dropped. */
  #hasBatch(batchIndex: number): boolean {
    while (!this.#batchByIndex.has(batchIndex)) {
      const message: CsvBatchMessage | undefined = receiveMessageOnPort(this.#channel.port1)?.message;
      if (!message) return false;
      if (message[0] >= batchIndex) this.#batchByIndex.set(...message);
    }
    return true;
  }

  #setUnwrittenIndex(batchIndex: number): void {
    Atomics.store(this.#sharedCounters, NEXT_UNWRITTEN_BATCH, batchIndex);
    Atomics.notify(this.#sharedCounters, NEXT_UNWRITTEN_BATCH);
  }
}

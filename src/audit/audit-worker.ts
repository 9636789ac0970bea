import { availableParallelism } from 'node:os';
import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';
import type { AuditFindings } from '../storage/audit-findings.js';
import { allowsConcurrentReads, type LedgerDatabase } from '../storage/ledger.js';
import { measurePages } from '../storage/links.js';
import { startWorkerThread } from '../util/threads.js';
import type { AuditWorkerData, BatchMessage } from './audit-worker-thread.js';

/** A crawl below both limits is audited before a thread has started. */
const MIN_PAGES_FOR_WORKER = 2000;
const MIN_LINK_BYTES_FOR_WORKER = 4_000_000;

/**
 * A thread that audits a run's links from the last batch backwards, until it meets the main thread, which starts at the
 * first. The main thread never waits for findings, so a slow or failed worker only loses the speedup.
 */
export class AuditWorker {
  /** Resolves once the thread has closed the ledger. */
  readonly exited: Promise<unknown>;
  readonly #channel = new MessageChannel();
  readonly #firstUnclaimedBatch = new Int32Array(new SharedArrayBuffer(4));
  readonly #findingsByBatch = new Map<number, AuditFindings[]>();

  /** The run must be fully committed, and must not change until `close` resolves. */
  constructor(db: LedgerDatabase, runId: number) {
    const port = this.#channel.port2;
    const workerData: AuditWorkerData = {
      ledgerPath: db.name,
      runId,
      port,
      firstUnclaimedBatch: this.#firstUnclaimedBatch,
    };
    const worker = startWorkerThread('dist/audit-thread.cjs', workerData, [port]);
    this.exited = new Promise((resolve) => worker.on('error', () => {}).once('exit', resolve));
  }

  /** Starts a worker if the run is large, a second core exists and the ledger allows concurrent readers. */
  static startIfLargeRun(db: LedgerDatabase, runId: number): AuditWorker | undefined {
    const { pageCount, linkBytes } = measurePages(db, runId);
    const isLarge = pageCount >= MIN_PAGES_FOR_WORKER || linkBytes >= MIN_LINK_BYTES_FOR_WORKER;
    return isLarge && availableParallelism() > 1 && allowsConcurrentReads(db) ? new AuditWorker(db, runId) : undefined;
  }

  /** Returns the findings of a batch, or undefined if the caller must compute them. Call it with ascending indexes. */
  takeBatch(batchIndex: number): AuditFindings[] | undefined {
    Atomics.store(this.#firstUnclaimedBatch, 0, batchIndex + 1);
    for (;;) {
      const message: BatchMessage | undefined = receiveMessageOnPort(this.#channel.port1)?.message;
      if (!message) return this.#findingsByBatch.get(batchIndex);
      this.#findingsByBatch.set(...message);
    }
  }

  /** Stops the thread after its current batch. `terminate()` during a call to SQLite could crash the process. */
  async close(): Promise<void> {
    Atomics.store(this.#firstUnclaimedBatch, 0, 2 ** 31 - 1);
    await this.exited;
    this.#channel.port1.close();
  }
}

import type { Hooks, Progress } from '../model/run.js';
import { CONNECTION_COST_IN_TASKS, runScheduler } from '../scheduler/scheduler.js';
import type { LedgerDatabase } from '../storage/ledger.js';
import { ResultStore } from '../storage/results.js';
import { createRespondedOriginStore } from '../storage/runs.js';
import { createSessionProbeStore } from '../storage/session-probes.js';
import { SqliteTaskQueue, type Task } from '../storage/task-queue.js';
import { TransactionBatcher } from '../storage/transaction-batcher.js';
import { UrlStore } from '../storage/urls.js';
import type { Network, NetworkFactory } from './network.js';
import type { OutputDirectory } from './output-directory.js';
import { RequestLog } from './request-log.js';

export interface RunContextOptions {
  outputDirectory: Pick<OutputDirectory, 'db' | 'path'>;
  runId: number;
  isResumed: boolean;
  /** The `performance.now()` at which this attempt started. */
  startedAt: number;
  logPath: string | undefined;
  createNetwork: NetworkFactory;
  hooks: Hooks;
}

interface DrainOptions {
  /** The number of tasks started for each slot of a host, so that one is ready whenever a slot is released. */
  tasksPerSlot?: number;
  onHostDone?: (host: string) => void;
}

const PROGRESS_INTERVAL_MS = 100;
/** The floor for completed work in the estimate of remaining time: a few tasks that wait for a timeout give no rate. */
const MIN_COMPLETED_WORK = 100;

/**
 * The state of one attempt at a run: its ledger stores, its network, and the signal that aborts both. Functions that
 * need only part of it take a `Pick<RunContext, …>` or an interface of their own.
 */
export class RunContext {
  readonly db: LedgerDatabase;
  readonly outputDirectory: string | undefined;
  readonly runId: number;
  readonly isResumed: boolean;
  /** Aborts when the caller's signal does, when a commit fails, and on `close`. */
  readonly signal: AbortSignal;
  readonly transactions: TransactionBatcher;
  readonly urls: UrlStore;
  readonly results: ResultStore;
  readonly queue: SqliteTaskQueue;
  readonly network: Network;
  readonly #abortController = new AbortController();
  readonly #hooks: Hooks;
  readonly #requestLog: RequestLog | undefined;
  readonly #progressTimer: NodeJS.Timeout;
  #completedTaskCount = 0;
  #totalHostCount = 0;
  #listedFileCount: number | undefined;

  constructor({ outputDirectory, runId, isResumed, startedAt, logPath, createNetwork, hooks }: RunContextOptions) {
    const { db, path } = outputDirectory;
    const onNotice = (message: string) => this.logNotice(message);
    const requestLog = logPath === undefined ? undefined : new RequestLog(logPath, onNotice);
    this.db = db;
    this.outputDirectory = path;
    this.runId = runId;
    this.isResumed = isResumed;
    this.#hooks = hooks;
    this.#requestLog = requestLog;
    this.signal = AbortSignal.any([this.#abortController.signal, ...(hooks.signal ? [hooks.signal] : [])]);
    this.transactions = new TransactionBatcher(db, runId, startedAt, (error) => this.#abortController.abort(error));
    this.urls = new UrlStore(db);
    this.results = new ResultStore(db, runId);
    this.queue = new SqliteTaskQueue(db);
    this.network = createNetwork({
      respondedOrigins: createRespondedOriginStore(db, this.transactions),
      probeStore: createSessionProbeStore(db, runId, this.transactions),
      signal: this.signal,
      logNotice: onNotice,
      estimateRemainingMs: () => (performance.now() - startedAt) * this.#getRemainingWorkRatio(),
      logRequest: requestLog?.logRequest.bind(requestLog),
    });
    this.#progressTimer = setInterval(() => this.#reportProgress(), PROGRESS_INTERVAL_MS);
  }

  /** Sends a status message to the caller's `onNotice` and to the request log. */
  logNotice(message: string): void {
    this.#requestLog?.logMessage(message);
    this.#hooks.onNotice?.(message);
  }

  /** Adds `count` to `Progress.files`, which is absent until the first call. */
  recordListedFiles(count: number): void {
    this.#listedFileCount = (this.#listedFileCount ?? 0) + count;
  }

  /** Calls `perform` for every task in the queue, including tasks that are added meanwhile. */
  async drainQueue(
    perform: (task: Task) => Promise<void>,
    { tasksPerSlot = 2, onHostDone }: DrainOptions = {},
  ): Promise<void> {
    const { queue, network, signal } = this;
    network.prepareForRequests(queue.pendingCount);
    this.#totalHostCount += queue.queuedHostCount;
    const drain = (runTask: typeof perform) =>
      runScheduler({
        taskQueue: queue,
        maxTasksPerHost: tasksPerSlot * network.slotPool.perHost,
        signal,
        hasCapacity: network.hasCapacity,
        getConcurrency: () => network.slotPool.concurrencyLimit.max,
        runTask,
        onHostDone,
        onTaskDone: () => {
          queue.markDone();
          network.prepareForRequests(++this.#completedTaskCount + queue.pendingCount);
        },
      });
    await (network.session?.drainQueue(drain, perform, (task) => queue.add(task)) ?? drain(perform));
    await network.assertOnline();
  }

  /** Commits completed work and aborts requests in flight. Throws if the run was aborted or the commit failed. */
  async close(): Promise<void> {
    clearInterval(this.#progressTimer);
    this.transactions.close();
    this.#reportProgress();
    const { aborted, reason } = this.signal;
    this.#abortController.abort();
    await this.network.close();
    this.#requestLog?.close();
    if (aborted) throw reason;
  }

  /** Returns remaining work divided by completed work. Connecting to a host counts as `CONNECTION_COST_IN_TASKS` tasks. */
  #getRemainingWorkRatio(): number {
    const { pendingCount: pending, queuedHostCount } = this.queue;
    const completedWork =
      this.#completedTaskCount + CONNECTION_COST_IN_TASKS * (this.#totalHostCount - queuedHostCount);
    return (pending + CONNECTION_COST_IN_TASKS * queuedHostCount) / Math.max(completedWork, MIN_COMPLETED_WORK);
  }

  #reportProgress(): void {
    this.transactions.flushDeferred();
    const { pendingCount: pending } = this.queue;
    const done = Object.values(this.results.verdictCounts).reduce((sum, count) => sum + count);
    const progress: Progress = { done, total: done + pending, verdicts: { ...this.results.verdictCounts, pending } };
    if (this.#listedFileCount !== undefined) progress.files = this.#listedFileCount;
    if (progress.total > 0 || progress.files) this.#hooks.onProgress?.(progress);
  }
}

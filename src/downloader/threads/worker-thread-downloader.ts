import type { Worker } from 'node:worker_threads';
import type { DownloadRequest, HttpResult } from '../../model/http.js';
import { PendingCalls } from '../../util/pending-calls.js';
import { startWorkerThread } from '../../util/threads.js';
import type { Downloader, DownloaderSettings, PageParseResult, ParseTask } from '../downloader.js';
import { EventLoopMonitor } from './event-loop-monitor.js';
import { createMessageBatcher } from './message-batching.js';
import type { TaskResult, WorkerCommand, WorkerReply, WorkerTask } from './worker-thread.js';

/** The main thread's proxy for one worker thread, which runs `worker-thread.ts`. */
export class WorkerThreadDownloader implements Downloader {
  readonly #worker: Worker;
  readonly #monitor = new EventLoopMonitor(() => this.#worker.performance.eventLoopUtilization());
  readonly #pendingTasks = new PendingCalls<TaskResult>();
  /** The buffers of the pages in the next batch, which are transferred instead of copied. */
  readonly #transferList: ArrayBuffer[] = [];
  readonly #postCommand = createMessageBatcher<WorkerCommand>((commands) =>
    this.#worker.postMessage(commands, this.#transferList.splice(0)),
  );
  #isReady = false;

  constructor(settings: DownloaderSettings) {
    this.#worker = startWorkerThread('dist/thread.cjs', settings);
    this.#worker.on('message', (replies: WorkerReply[]) => {
      this.#isReady = true;
      for (const [id, result] of replies) this.#pendingTasks.resolve(id, result);
    });
    this.#worker.on('error', (error) => this.#rejectPendingTasks(error));
  }

  /** Whether the thread has started, and has neither failed nor been closed. */
  get isReady(): boolean {
    return this.#isReady;
  }

  get isBusy(): boolean {
    return !this.#isReady || this.#monitor.isBusy;
  }

  get isUnderused(): boolean {
    return this.#monitor.isUnderused;
  }

  get inFlightCount(): number {
    return this.#pendingTasks.size;
  }

  download(request: DownloadRequest): Promise<HttpResult> {
    return this.#runTask(request) as Promise<HttpResult>;
  }

  /** Parses a page that another thread downloaded. It may detach the buffer of the task's body. */
  parsePage(task: ParseTask): Promise<PageParseResult> {
    // An ArrayBuffer is transferred whole, so a view of part of one must be copied first.
    const body =
      task.compressedBody.byteLength < task.compressedBody.buffer.byteLength
        ? new Uint8Array(task.compressedBody)
        : task.compressedBody;
    this.#transferList.push(body.buffer as ArrayBuffer);
    const transferableTask: ParseTask = { ...task, compressedBody: body };
    return this.#runTask(transferableTask) as Promise<PageParseResult>;
  }

  closeIdleConnections(host: string): void {
    if (this.#isReady) this.#postCommand(host, this.inFlightCount);
  }

  async close(): Promise<void> {
    this.#rejectPendingTasks(new Error('The worker thread was closed before the task completed.'));
    await this.#worker.terminate();
  }

  #runTask(task: WorkerTask): Promise<TaskResult> {
    return this.#pendingTasks.call((id) => this.#postCommand([id, task], this.inFlightCount));
  }

  #rejectPendingTasks(error: Error): void {
    this.#isReady = false;
    this.#pendingTasks.rejectAll(error);
  }
}

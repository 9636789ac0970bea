import { availableParallelism } from 'node:os';
import type { DownloadRequest, HttpResult } from '../../model/http.js';
import type { Downloader, DownloaderSettings } from '../downloader.js';
import type { Connector } from '../transport/connection-attempt.js';
import type { LocalResponse } from '../transport/local-transfer.js';
import { MainThreadDownloader } from './main-thread-downloader.js';
import { ThreadAffinity } from './thread-affinity.js';
import { WorkerThreadDownloader } from './worker-thread-downloader.js';

/** Starting and warming up a thread costs as much time as this many requests. */
const MIN_REQUESTS_FOR_WORKERS = 300;
/** Above this count, the main thread, which dispatches every request, is the bottleneck. */
const MAX_WORKER_THREADS = 8;
/** The main thread has other work, so it makes about this many requests for each that a worker makes. */
const MAIN_THREAD_WEIGHT = 0.5;

/** Downloads on the main thread, and also on worker threads once a run proves large enough. */
export class ThreadPoolDownloader implements Downloader {
  readonly #workerSettings: DownloaderSettings;
  readonly #workerCount: number;
  readonly #mainThread: MainThreadDownloader;
  readonly #affinity: ThreadAffinity<MainThreadDownloader, WorkerThreadDownloader>;
  #workers: WorkerThreadDownloader[] = [];
  #requestCount = 0;

  /** @param connector A function cannot be sent to another thread, so with a connector no worker is started. */
  constructor(settings: DownloaderSettings, workerCount: number, connector?: Connector) {
    this.#workerCount = connector ? 0 : workerCount;
    const createThreadSettings = (weight: number) => ({
      ...settings,
      idleConnections: Math.ceil((settings.idleConnections * weight) / (this.#workerCount + MAIN_THREAD_WEIGHT)),
    });
    this.#workerSettings = createThreadSettings(1);
    this.#mainThread = new MainThreadDownloader(
      createThreadSettings(MAIN_THREAD_WEIGHT),
      () => this.#workers,
      connector,
    );
    this.#affinity = new ThreadAffinity(this.#mainThread);
  }

  get isBusy(): boolean {
    // While the main thread has requests in flight, it can still shed load by assigning the next ones to a worker.
    return (
      this.#mainThread.isBusy && (this.#mainThread.inFlightCount === 0 || this.#workers.every(({ isBusy }) => isBusy))
    );
  }

  /** Starts the workers if `requestCount` justifies them. */
  prepareFor(requestCount: number): void {
    if (requestCount < MIN_REQUESTS_FOR_WORKERS || this.#workers.length > 0) return;
    this.#workers = Array.from({ length: this.#workerCount }, () => new WorkerThreadDownloader(this.#workerSettings));
  }

  download(request: DownloadRequest, onDownloaded?: () => void, localResponse?: LocalResponse): Promise<HttpResult> {
    this.prepareFor(++this.#requestCount);
    if (localResponse) return this.#mainThread.download(request, onDownloaded, localResponse);
    return this.#affinity.selectThread(request, this.#workers).download(request, onDownloaded);
  }

  closeIdleConnections(host: string): void {
    for (const downloader of [this.#mainThread, ...this.#workers]) downloader.closeIdleConnections(host);
  }

  async close(): Promise<void> {
    await Promise.all([this.#mainThread, ...this.#workers].map((downloader) => downloader.close()));
  }
}

/** Each thread holds file descriptors, and a low `concurrency` may result from a low descriptor limit. */
export function getWorkerThreadCount(concurrency: number): number {
  return Math.min(MAX_WORKER_THREADS, availableParallelism() - 1, Math.floor(concurrency / 4));
}

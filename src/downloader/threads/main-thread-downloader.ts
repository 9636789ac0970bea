import type { DownloaderSettings, PageParseResult, ParseTask } from '../downloader.js';
import { HttpDownloader } from '../http-downloader.js';
import type { Connector } from '../transport/connection-attempt.js';
import { EventLoopMonitor } from './event-loop-monitor.js';
import type { WorkerThreadDownloader } from './worker-thread-downloader.js';

/** Backpressure: once a worker has this many tasks, a further page holds its host's slot until it has been parsed. */
const MAX_QUEUED_TASKS = 96;

/** Downloads on the main thread, and delegates the parsing of pages to the least loaded worker thread. */
export class MainThreadDownloader extends HttpDownloader {
  readonly #getWorkers: () => readonly WorkerThreadDownloader[];
  readonly #monitor = new EventLoopMonitor(() => performance.eventLoopUtilization());

  /** @param getWorkers Returns the workers that have been started so far. */
  constructor(
    settings: DownloaderSettings,
    getWorkers: () => readonly WorkerThreadDownloader[],
    connector?: Connector,
  ) {
    super(settings, connector);
    this.#getWorkers = getWorkers;
  }

  get isBusy(): boolean {
    return this.#monitor.isBusy;
  }

  override parsePage(task: ParseTask, onDownloaded?: () => void): Promise<PageParseResult> {
    const [worker] = this.#getWorkers()
      .filter(({ isReady }) => isReady)
      .sort((a, b) => a.inFlightCount - b.inFlightCount);
    if (!worker) return super.parsePage(task);
    if (worker.inFlightCount < MAX_QUEUED_TASKS) onDownloaded?.();
    return worker.parsePage(task);
  }
}

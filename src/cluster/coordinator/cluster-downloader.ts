import { LRUCache } from 'lru-cache';
import type { LimitFunction } from 'p-limit';
import pLimit from 'p-limit';
import type { Downloader } from '../../downloader/downloader.js';
import type { DownloadRequest, HttpResult } from '../../model/http.js';
import type { QueueDispatcher } from './queue-dispatcher.js';
import type { WorkerRegistry } from './worker-registry.js';

const MAX_FAILED_URLS = 10_000;

/**
 * Downloads on remote workers, and accepts only their responses. A network error may be due to a worker's own network,
 * clock or firewall, so the coordinator repeats the request, and no URL is classified by an error seen only on a worker.
 */
export class ClusterDownloader implements Downloader {
  readonly #dispatcher: QueueDispatcher;
  readonly #workerRegistry: WorkerRegistry;
  readonly #localDownloader: Downloader;
  readonly #localLimit: LimitFunction;
  /** The URLs whose next attempt runs on the coordinator, each with the worker on which it failed. */
  readonly #failedWorkerIdByUrl = new LRUCache<string, string>({ max: MAX_FAILED_URLS });

  constructor(
    dispatcher: QueueDispatcher,
    workerRegistry: WorkerRegistry,
    localDownloader: Downloader,
    localConcurrency: number,
  ) {
    this.#dispatcher = dispatcher;
    this.#workerRegistry = workerRegistry;
    this.#localDownloader = localDownloader;
    this.#localLimit = pLimit(localConcurrency);
  }

  async download(request: DownloadRequest): Promise<HttpResult> {
    const failedWorkerId = this.#failedWorkerIdByUrl.get(request.url);
    if (failedWorkerId) return this.#downloadLocally(request, failedWorkerId);
    const { workerId, result } = await this.#dispatcher.dispatch(request);
    if (result.kind === 'response') {
      this.#workerRegistry.recordResponse(workerId);
    } else if (result.code === 'PRIVATE_ADDRESS') {
      this.#workerRegistry.logBlockedPrivateIp(workerId);
    } else if (result.stage === 'response') {
      // The site may have received this request, so a repeat must acquire a new slot. The retry middleware always makes
      // one, and the circuit breaker requests robots.txt before it treats the whole origin as hung.
      const robotsUrl = new URL('/robots.txt', request.url).href;
      for (const url of [request.url, robotsUrl]) this.#failedWorkerIdByUrl.set(url, workerId);
    } else {
      return this.#workerRegistry.isSuspended(workerId)
        ? this.download(request)
        : this.#downloadLocally(request, workerId);
    }
    return result;
  }

  async close(): Promise<void> {
    this.#localLimit.clearQueue();
    await Promise.all([this.#dispatcher.close(), this.#localDownloader.close()]);
  }

  async #downloadLocally(request: DownloadRequest, failedWorkerId: string): Promise<HttpResult> {
    const result = await this.#localLimit(() => this.#localDownloader.download(request));
    if (result.kind === 'response') {
      this.#failedWorkerIdByUrl.delete(request.url);
      this.#workerRegistry.recordFalseFailure(failedWorkerId);
    }
    return result;
  }
}

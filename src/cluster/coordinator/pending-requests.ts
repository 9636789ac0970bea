import type { DownloadRequest, HttpResult } from '../../model/http.js';
import type { RequestBatch } from '../protocol.js';

export interface WorkerResult {
  workerId: string;
  result: HttpResult;
}

interface PendingRequest {
  request: DownloadRequest;
  resolve(workerResult: WorkerResult): void;
  reject(error: unknown): void;
}

/**
 * The requests that await a result. Each is in at most one batch. `PendingCalls` does not fit here, because it reuses
 * ids: a requeued request needs a new one, so that a late result for its earlier batch matches nothing.
 */
export class PendingRequests {
  readonly #unsent: PendingRequest[] = [];
  /** By batch id, and then by index in the batch. */
  readonly #batches = new Map<string, Map<number, PendingRequest>>();
  #batchCount = 0;

  get hasSentRequests(): boolean {
    return this.#batches.size > 0;
  }

  get isEmpty(): boolean {
    return !this.hasSentRequests && this.#unsent.length === 0;
  }

  add(request: DownloadRequest): Promise<WorkerResult> {
    return new Promise((resolve, reject) => this.#unsent.push({ request, resolve, reject }));
  }

  /** Moves the unsent requests into batches. They are sorted by URL, so that those of one host can share connections. */
  takeBatches(batchSize: number): [batchId: string, requests: RequestBatch][] {
    const unsent = this.#unsent.splice(0).sort((left, right) => (left.request.url < right.request.url ? -1 : 1));
    return Array.from({ length: Math.ceil(unsent.length / batchSize) }, (_, index) => {
      const batchId = `b${++this.#batchCount}`;
      const batch = unsent.slice(index * batchSize, (index + 1) * batchSize);
      this.#batches.set(batchId, new Map(batch.entries()));
      return [batchId, batch.map(({ request }) => request)];
    });
  }

  /** Resolves request `index` of `batchId`. A late result for a requeued batch is ignored. */
  resolve(batchId: string, index: number, workerResult: WorkerResult): void {
    const batch = this.#batches.get(batchId);
    batch?.get(index)?.resolve(workerResult);
    batch?.delete(index);
    if (batch?.size === 0) this.#batches.delete(batchId);
  }

  requeueBatch(batchId: string): void {
    this.#unsent.push(...(this.#batches.get(batchId)?.values() ?? []));
    this.#batches.delete(batchId);
  }

  requeueAll(): void {
    for (const batchId of this.#batches.keys()) this.requeueBatch(batchId);
  }

  rejectAll(error: unknown): void {
    this.requeueAll();
    for (const { reject } of this.#unsent.splice(0)) reject(error);
  }
}

import type { LimitFunction } from 'p-limit';
import pLimit from 'p-limit';

/** Enforces a worker's `--concurrency` across all the runs that it serves. */
export class WorkerConcurrencyLimiter {
  readonly #limit: LimitFunction;
  readonly #capacityListeners: (() => void)[] = [];

  constructor(concurrency: number) {
    this.#limit = pLimit(concurrency);
  }

  /** Negative while tasks are queued. */
  get freeCount(): number {
    return this.#limit.concurrency - this.#limit.activeCount - this.#limit.pendingCount;
  }

  /** Resolves once `freeCount` is positive. It reserves nothing. */
  async waitForCapacity(): Promise<void> {
    if (this.freeCount <= 0) await new Promise<void>((resolve) => this.#capacityListeners.push(resolve));
  }

  async run<Result>(task: () => Promise<Result>): Promise<Result> {
    try {
      return await this.#limit(task);
    } finally {
      if (this.freeCount > 0) for (const listener of this.#capacityListeners.splice(0)) listener();
    }
  }
}

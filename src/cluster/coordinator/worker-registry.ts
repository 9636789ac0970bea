import { getActiveTime } from '../../util/clock.js';
import { formatNumber } from '../../util/format.js';
import { type JoinRejection, LOCK_MS, type WorkerInfo } from '../protocol.js';

interface WorkerState extends WorkerInfo {
  /** Undefined once the worker has left. */
  lastHeartbeatAt: number | undefined;
  /** Failures since its last response, of requests that then succeeded on the coordinator. */
  falseFailureCount: number;
  /** Suspensions since its last response. Each lasts twice as long as the previous one. */
  suspensionCount: number;
  suspendedUntil: number;
}

const FALSE_FAILURES_BEFORE_SUSPENSION = 3;
const INITIAL_SUSPENSION_MS = 2000;
const MAX_SUSPENSION_MS = 60_000;

/** Tracks a run's workers and their total concurrency, and suspends a worker whose own network fails. */
export class WorkerRegistry {
  readonly #workers = new Map<string, WorkerState>();
  readonly #loggedNotices = new Set<string>();
  readonly #onConcurrencyChange: (totalConcurrency: number) => void;
  readonly #logNotice: (message: string) => void;

  constructor(onConcurrencyChange: (totalConcurrency: number) => void, logNotice: (message: string) => void) {
    this.#onConcurrencyChange = onConcurrencyChange;
    this.#logNotice = logNotice;
  }

  get activeWorkers(): WorkerInfo[] {
    return [...this.#workers.values()].filter(({ lastHeartbeatAt }) => lastHeartbeatAt !== undefined);
  }

  get suspendedIds(): string[] {
    return [...this.#workers.keys()].filter((workerId) => this.isSuspended(workerId));
  }

  isSuspended(workerId: string): boolean {
    return performance.now() < (this.#workers.get(workerId)?.suspendedUntil ?? 0);
  }

  recordHeartbeat(workerInfo: WorkerInfo): void {
    const worker = this.#workers.get(workerInfo.id) ?? {
      ...workerInfo,
      lastHeartbeatAt: undefined,
      falseFailureCount: 0,
      suspensionCount: 0,
      suspendedUntil: 0,
    };
    const isJoining = worker.lastHeartbeatAt === undefined;
    worker.lastHeartbeatAt = getActiveTime();
    if (!isJoining) return;
    this.#workers.set(worker.id, worker);
    this.#logOnce(`Worker ${worker.name} joined, with concurrency ${formatNumber(worker.concurrency)}.`);
    this.#reportConcurrency();
  }

  recordLeave(workerId: string): void {
    const worker = this.#workers.get(workerId);
    if (worker) worker.lastHeartbeatAt = undefined;
    this.#reportConcurrency();
  }

  recordResponse(workerId: string): void {
    const worker = this.#workers.get(workerId);
    if (worker) worker.falseFailureCount = worker.suspensionCount = 0;
  }

  /** Records that a request failed on `workerId` and then succeeded on the coordinator. */
  recordFalseFailure(workerId: string): void {
    const worker = this.#workers.get(workerId);
    if (!worker || this.isSuspended(workerId) || ++worker.falseFailureCount < FALSE_FAILURES_BEFORE_SUSPENSION) return;
    const durationMs = Math.min(MAX_SUSPENSION_MS, INITIAL_SUSPENSION_MS * 2 ** worker.suspensionCount++);
    worker.suspendedUntil = performance.now() + durationMs;
    this.#logOnce(
      `Worker ${worker.name} cannot reach sites that the coordinator can. Its requests go to other workers.`,
    );
  }

  /** Removes the workers that have sent no heartbeat for LOCK_MS. */
  removeUnresponsiveWorkers(): void {
    for (const { id, name, lastHeartbeatAt } of this.#workers.values()) {
      if (lastHeartbeatAt === undefined || getActiveTime() - lastHeartbeatAt < LOCK_MS) continue;
      this.#logNotice(`Worker ${name} sent no heartbeat for ${LOCK_MS / 1000} s. Its requests go to other workers.`);
      this.recordLeave(id);
    }
  }

  logRejection({ workerName, reason }: JoinRejection): void {
    this.#logOnce(`Worker ${workerName} cannot join the run: ${reason}`);
  }

  logBlockedPrivateIp(workerId: string): void {
    const name = this.#workers.get(workerId)?.name;
    this.#logOnce(`Worker ${name} blocks private IP addresses and proxies. Start it with --allow-private to use them.`);
  }

  #reportConcurrency(): void {
    this.#onConcurrencyChange(this.activeWorkers.reduce((sum, { concurrency }) => sum + concurrency, 0));
  }

  #logOnce(message: string): void {
    if (!this.#loggedNotices.has(message)) this.#logNotice(message);
    this.#loggedNotices.add(message);
  }
}

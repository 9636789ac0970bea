import { setTimeout as sleep } from 'node:timers/promises';
import type { DownloaderSettings } from '../../downloader/downloader.js';
import type { DownloadRequest } from '../../model/http.js';
import { getActiveTime } from '../../util/clock.js';
import { RunError } from '../../util/errors.js';
import { MessageBatcher } from '../message-batcher.js';
import { getBatchSize, HEARTBEAT_INTERVAL_MS, LEASE_MS, RECONNECT_DELAY_MS, type WorkerReport } from '../protocol.js';
import { ConnectionGroup, formatErrorCause, formatRedisName } from '../redis.js';
import { PendingRequests, type WorkerResult } from './pending-requests.js';
import { type RunRegistration, registerRun } from './run-registration.js';
import type { WorkerRegistry } from './worker-registry.js';

export interface QueueDispatcherOptions {
  redisUrl: string;
  queueKey: string | undefined;
  settings: DownloaderSettings;
  workerRegistry: WorkerRegistry;
  logNotice(message: string): void;
}

const MAX_OUTAGE_MS = 60_000;
/** If Redis fails again within this time, as it does when out of memory, the outage has not ended. */
const MIN_RECOVERY_MS = 2 * LEASE_MS;
/** Any running worker has sent a heartbeat within this time. */
const NO_WORKER_NOTICE_DELAY_MS = 1500;
/** How long workers get to leave a finished run. A worker that leaves later deletes the remaining keys itself. */
const LEAVE_TIMEOUT_MS = 500;

/** Delivers each request to one worker and returns its result, across failures of workers and of Redis. */
export class QueueDispatcher {
  readonly #options: QueueDispatcherOptions;
  readonly #pendingRequests = new PendingRequests();
  readonly #closeController = new AbortController();
  readonly #closed: Promise<void>;
  #connections: ConnectionGroup | undefined;
  /** Undefined while no batch may be sent. */
  #scheduleSend: (() => void) | undefined;
  #lastWorkerSeenAt = performance.now();
  #hasLoggedNoWorker = false;

  constructor(options: QueueDispatcherOptions) {
    this.#options = options;
    this.#closed = this.#runWithReconnects()
      .catch((error) => this.#closeController.abort(error))
      .then(() => this.#pendingRequests.rejectAll(this.#closeController.signal.reason));
  }

  /** Queues `request`. Rejects with RunError if Redis is unavailable for MAX_OUTAGE_MS. */
  dispatch(request: DownloadRequest): Promise<WorkerResult> {
    this.#closeController.signal.throwIfAborted();
    this.#scheduleSend?.();
    return this.#pendingRequests.add(request);
  }

  /** Ends the run in Redis and rejects the pending requests. */
  async close(): Promise<void> {
    this.#closeController.abort();
    const timer = setTimeout(() => this.#connections?.abort(), LEASE_MS);
    await this.#closed;
    clearTimeout(timer);
  }

  async #runWithReconnects(): Promise<void> {
    const { redisUrl, queueKey, settings, workerRegistry, logNotice } = this.#options;
    const { signal } = this.#closeController;
    let registration: RunRegistration | undefined;
    let outageStartedAt: number | undefined;
    let isDisconnected = false;
    while (!signal.aborted) {
      const connections = new ConnectionGroup(redisUrl);
      this.#connections = connections;
      let registeredAt = Number.POSITIVE_INFINITY;
      try {
        registration = await registerRun(connections, queueKey, settings, registration?.id);
        registeredAt = getActiveTime();
        if (isDisconnected) logNotice(`${formatRedisName(redisUrl)} is back.`);
        isDisconnected = false;
        return await this.#dispatchUntilClosed(registration, connections);
      } catch (error) {
        if (signal.aborted) return;
        const message = `${formatRedisName(redisUrl)} was lost (${formatErrorCause(connections.signal.reason ?? error)}).`;
        if (!isDisconnected) logNotice(`${message} Waiting for it.`);
        isDisconnected = true;
        const now = getActiveTime();
        if (outageStartedAt === undefined || now - registeredAt > MIN_RECOVERY_MS) outageStartedAt = now;
        if (now - outageStartedAt > MAX_OUTAGE_MS) throw new RunError(message);
      } finally {
        this.#scheduleSend = undefined;
        connections.abort();
      }
      for (const { id } of workerRegistry.activeWorkers) workerRegistry.recordLeave(id);
      await sleep(RECONNECT_DELAY_MS, undefined, { signal });
    }
  }

  async #dispatchUntilClosed(registration: RunRegistration, connections: ConnectionGroup): Promise<void> {
    const { workerRegistry } = this.#options;
    // A disconnected worker may hold requests of the previous registration until its lease expires.
    const sendNotBefore = performance.now() + (this.#pendingRequests.hasSentRequests ? LEASE_MS : 0);
    const sendBatcher = new MessageBatcher<void>(() => this.#sendBatches(registration).catch(connections.abort));
    this.#pendingRequests.requeueAll();
    this.#lastWorkerSeenAt = performance.now();
    let lastHeartbeatAt = 0;
    while (!this.#closeController.signal.aborted) {
      await this.#receiveReports(registration);
      if (performance.now() >= sendNotBefore) this.#scheduleSend ??= () => void sendBatcher.add();
      this.#scheduleSend?.();
      if (performance.now() - lastHeartbeatAt < HEARTBEAT_INTERVAL_MS) continue;
      lastHeartbeatAt = performance.now();
      workerRegistry.removeUnresponsiveWorkers();
      this.#logIfNoWorker();
      await registration.publishSuspensions(workerRegistry.suspendedIds);
    }

    this.#scheduleSend = undefined;
    await registration.deleteManifest();
    const deadline = performance.now() + LEAVE_TIMEOUT_MS;
    while (workerRegistry.activeWorkers.length > 0 && performance.now() < deadline) {
      await this.#receiveReports(registration);
    }
    await registration.deleteAllKeys();
  }

  async #sendBatches(registration: RunRegistration): Promise<void> {
    const concurrencies = this.#options.workerRegistry.activeWorkers.map(({ concurrency }) => concurrency);
    if (concurrencies.length === 0 || this.#closeController.signal.aborted) return;
    const batches = this.#pendingRequests.takeBatches(getBatchSize(Math.min(...concurrencies)));
    if (batches.length > 0) await registration.enqueueBatches(batches);
  }

  async #receiveReports(registration: RunRegistration): Promise<void> {
    const { reports, rejections } = await registration.readReports();
    for (const rejection of rejections) this.#options.workerRegistry.logRejection(rejection);
    for (const report of reports) this.#handleReport(report);
  }

  #handleReport(report: WorkerReport): void {
    if (report.kind === 'result') this.#pendingRequests.resolve(report.batchId, report.index, report);
    else if (report.kind === 'returned') this.#pendingRequests.requeueBatch(report.batchId);
    else if (report.kind === 'heartbeat') this.#options.workerRegistry.recordHeartbeat(report.worker);
    else this.#options.workerRegistry.recordLeave(report.workerId);
  }

  #logIfNoWorker(): void {
    const { redisUrl, workerRegistry, logNotice } = this.#options;
    if (workerRegistry.activeWorkers.length > 0) {
      this.#lastWorkerSeenAt = performance.now();
      this.#hasLoggedNoWorker = false;
    }
    if (this.#hasLoggedNoWorker || this.#pendingRequests.isEmpty) return;
    if (performance.now() - this.#lastWorkerSeenAt < NO_WORKER_NOTICE_DELAY_MS) return;
    this.#hasLoggedNoWorker = true;
    logNotice(
      `Waiting for a worker. Start one with linkledger worker and the same --queue (${formatRedisName(redisUrl)}).`,
    );
  }
}

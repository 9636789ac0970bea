import { randomUUID } from 'node:crypto';
import { type Job, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { DownloaderSettings } from '../../downloader/downloader.js';
import { getWorkerThreadCount, ThreadPoolDownloader } from '../../downloader/threads/thread-pool-downloader.js';
import type { Connector } from '../../downloader/transport/connection-attempt.js';
import type { HostnameResolver } from '../../downloader/transport/dns-resolver.js';
import { createNetworkError, type DownloadRequest, type HttpResult } from '../../model/http.js';
import { getIdleConnectionLimit } from '../../scheduler/concurrency-limit.js';
import { MessageBatcher } from '../message-batcher.js';
import type { MessageCodec } from '../message-codec.js';
import {
  getBatchSize,
  getRedisKeys,
  LOCK_MS,
  QUEUE_NAME,
  STREAM_FIELDS,
  type WorkerInfo,
  type WorkerReport,
} from '../protocol.js';
import type { ConnectionGroup } from '../redis.js';
import type { WorkerConcurrencyLimiter } from './concurrency-limiter.js';
import { IpFilteringDownloader } from './ip-filtering-downloader.js';
import type { Lease } from './lease.js';

/** A run whose manifest this worker matches. */
export interface JoinedRun {
  runId: string;
  codec: MessageCodec;
  settings: DownloaderSettings;
}

export interface RunConsumerOptions {
  worker: WorkerInfo;
  limiter: WorkerConcurrencyLimiter;
  lease: Lease;
  connections: ConnectionGroup;
  redis: Redis;
  reportRedis: Redis;
  allowPrivate: boolean;
  resolver: HostnameResolver;
  connector?: Connector | undefined;
}

const STALL_CHECK_INTERVAL_MS = 1000;
const WORKER_ERROR: HttpResult = { ...createNetworkError('local', 'WORKER_FAULT'), timeMs: 0 };

/** Consumes one run's queue: takes batches while the worker has capacity, and reports each result when it is ready. */
export class RunConsumer {
  readonly #options: RunConsumerOptions;
  readonly #codec: MessageCodec;
  readonly #downloader: IpFilteringDownloader;
  readonly #queue: Worker<string>;
  readonly #reportBatcher: MessageBatcher<WorkerReport>;
  readonly #lockToken = randomUUID();
  readonly #lockedJobs = new Map<string, Job<string>>();
  #isStopped = false;

  constructor({ runId, codec, settings }: JoinedRun, options: RunConsumerOptions) {
    const { prefix, reportStream } = getRedisKeys(runId);
    const threadPool = new ThreadPoolDownloader(
      { ...settings, idleConnections: getIdleConnectionLimit(options.worker.concurrency) },
      getWorkerThreadCount(options.worker.concurrency),
      options.connector,
    );
    this.#options = options;
    this.#codec = codec;
    this.#downloader = new IpFilteringDownloader(threadPool, options.resolver, options.allowPrivate);
    this.#reportBatcher = new MessageBatcher((reports) =>
      options.reportRedis
        .xadd(reportStream, 'NOMKSTREAM', '*', STREAM_FIELDS.reports, codec.encode('reports', reports))
        .catch(this.#handleError),
    );
    this.#queue = new Worker<string>(QUEUE_NAME, null, {
      connection: options.redis,
      prefix,
      lockDuration: LOCK_MS,
      stalledInterval: STALL_CHECK_INTERVAL_MS,
      maxStalledCount: Number.MAX_SAFE_INTEGER,
    });
    this.#queue.on('error', this.#handleError);
    this.#takeBatches().catch(this.#handleError);
  }

  /** Reports that the worker is alive, and renews the locks of its batches. Throws if a lock has expired. */
  async sendHeartbeat(): Promise<void> {
    void this.#reportBatcher.add({ kind: 'heartbeat', worker: this.#options.worker });
    const jobIds = [...this.#lockedJobs.keys()];
    if (jobIds.length === 0) return;
    const lostIds = await this.#queue.extendJobLocks(jobIds, Array(jobIds.length).fill(this.#lockToken), LOCK_MS);
    if (lostIds.length > 0) throw new Error(`the locks of ${lostIds.length} batches expired`);
  }

  /** Stops and requeues its batches, so that other workers need not wait for the locks to expire. */
  async leave(): Promise<void> {
    this.#isStopped = true;
    await this.#downloader.close();
    await Promise.allSettled([...this.#lockedJobs.values()].map((job) => job.moveToWait(this.#lockToken)));
    await this.#queue.close(true);
    // This comes last: the coordinator then deletes the run's keys, and a later write would recreate one.
    await this.#reportBatcher.add({ kind: 'left', workerId: this.#options.worker.id });
  }

  /** Stops without writing to Redis. */
  async abort(): Promise<void> {
    this.#isStopped = true;
    await Promise.all([this.#downloader.close(), this.#queue.close(true)]);
  }

  /** While the queue is not empty it fetches several batches at once, so that Redis latency does not limit throughput. */
  async #takeBatches(): Promise<void> {
    const { limiter, worker } = this.#options;
    await this.#queue.startStalledCheckTimer();
    for (let fetchCount = 1; ; ) {
      await limiter.waitForCapacity();
      if (this.#isStopped) return;
      fetchCount = Math.max(1, Math.min(fetchCount, Math.floor(limiter.freeCount / getBatchSize(worker.concurrency))));
      const jobs = await Promise.all(Array.from({ length: fetchCount }, () => this.#queue.getNextJob(this.#lockToken)));
      for (const job of jobs) if (job?.id) this.#processBatch(job.id, job).catch(this.#handleError);
      fetchCount = jobs.every(Boolean) ? 2 * fetchCount : 1;
    }
  }

  async #processBatch(batchId: string, job: Job<string>): Promise<void> {
    if (this.#isStopped) return void (await job.moveToWait(this.#lockToken));
    this.#lockedJobs.set(batchId, job);
    // Some requests of a redelivered batch are done and have released their slots. Only the coordinator knows which.
    const requests =
      job.attemptsStarted > 1 ? undefined : this.#codec.decode('requests', Buffer.from(job.data, 'base64'));
    if (requests) await Promise.all(requests.map((request, index) => this.#processRequest(request, batchId, index)));
    else await this.#reportBatcher.add({ kind: 'returned', batchId });
    if (!this.#isActive) return;
    this.#lockedJobs.delete(batchId);
    await job.moveToCompleted(null, this.#lockToken, false);
  }

  async #processRequest(request: DownloadRequest, batchId: string, index: number): Promise<void> {
    const { limiter, worker } = this.#options;
    const result = await limiter.run(async () =>
      this.#isActive ? this.#downloader.download(request).catch(() => WORKER_ERROR) : WORKER_ERROR,
    );
    if (this.#isActive) await this.#reportBatcher.add({ kind: 'result', workerId: worker.id, batchId, index, result });
  }

  get #isActive(): boolean {
    return !this.#isStopped && this.#options.lease.isHeld;
  }

  readonly #handleError = (error: unknown): void => {
    if (!this.#isStopped) this.#options.connections.abort(error);
  };
}

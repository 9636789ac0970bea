import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connector } from '../../downloader/transport/connection-attempt.js';
import type { HostnameResolver } from '../../downloader/transport/dns-resolver.js';
import { ConcurrencyLimit } from '../../scheduler/concurrency-limit.js';
import { formatNumber } from '../../util/format.js';
import { readQueueKey } from '../message-codec.js';
import { HEARTBEAT_INTERVAL_MS, RECONNECT_DELAY_MS } from '../protocol.js';
import { ConnectionGroup, checkRedis, formatErrorCause, formatRedisName } from '../redis.js';
import { WorkerConcurrencyLimiter } from './concurrency-limiter.js';
import { ConsumerManager } from './consumer-manager.js';
import { Lease } from './lease.js';

export interface WorkerSettings {
  /** The Redis URL. */
  queue: string;
  concurrency: number;
  allowPrivate: boolean;
  signal: AbortSignal;
  notice(message: string): void;
  /** Resolves the hostnames of proxies. The coordinator resolves those of sites. */
  resolver: HostnameResolver;
  connector?: Connector | undefined;
}

/**
 * Serves every run at `settings.queue` until `settings.signal` aborts, and then requeues the batches that it holds.
 * It reconnects to Redis indefinitely.
 *
 * @throws UsageError or RunError if Redis cannot be used at startup.
 */
export async function runWorker(settings: WorkerSettings): Promise<void> {
  const { queue: redisUrl, allowPrivate, signal, notice: logNotice, connector } = settings;
  const queueKey = readQueueKey(process.env);
  await checkRedis(redisUrl);
  const redisName = formatRedisName(redisUrl);
  const concurrency = new ConcurrencyLimit(settings.concurrency).max;
  const worker = { id: randomUUID(), name: `${hostname()}/${process.pid}`, concurrency };
  const limiter = new WorkerConcurrencyLimiter(concurrency);
  const workerOptions = { worker, queueKey, limiter, allowPrivate, resolver: settings.resolver, connector, logNotice };
  logNotice(
    `Worker ${worker.name} is waiting for runs on ${redisName}, with concurrency ${formatNumber(concurrency)}.`,
  );

  for (let isDisconnected = false; !signal.aborted; await sleep(RECONNECT_DELAY_MS)) {
    const connections = new ConnectionGroup(redisUrl);
    try {
      // Reports have their own connection, so that a large page never delays the renewal of locks.
      const [redis, reportRedis] = await Promise.all([connections.open(), connections.open()]);
      const lease = new Lease(connections);
      const consumers = new ConsumerManager({ ...workerOptions, lease, connections, redis, reportRedis });
      while (!signal.aborted) {
        await lease.renew(() => consumers.synchronizeRuns());
        if (isDisconnected) logNotice(`${redisName} is back.`);
        isDisconnected = false;
        await sleep(HEARTBEAT_INTERVAL_MS);
      }
      return await consumers.leaveAllRuns();
    } catch (error) {
      const cause = formatErrorCause(connections.signal.reason ?? error);
      if (!isDisconnected) logNotice(`${redisName} was lost (${cause}). Waiting for it.`);
      isDisconnected = true;
    } finally {
      connections.abort();
    }
  }
}

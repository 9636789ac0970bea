import type { Settings } from '../../config/settings.js';
import type { Downloader, DownloaderSettings } from '../../downloader/downloader.js';
import type { LocalOriginOverride } from '../../downloader/router.js';
import { ThreadPoolDownloader } from '../../downloader/threads/thread-pool-downloader.js';
import type { Connector } from '../../downloader/transport/connection-attempt.js';
import { type HeaderRule, isCredentialHeader } from '../../model/header-rules.js';
import type { SlotPool } from '../../scheduler/slot-pool.js';
import { UsageError } from '../../util/errors.js';
import { ProxyPool } from '../../util/proxies.js';
import { maskSecrets } from '../../util/redaction.js';
import { QUEUE_KEY_VARIABLE, readQueueKey } from '../message-codec.js';
import { checkRedis } from '../redis.js';
import { ClusterDownloader } from './cluster-downloader.js';
import { QueueDispatcher } from './queue-dispatcher.js';
import { WorkerRegistry } from './worker-registry.js';

/** The workers at one `--queue`, as a run sees them. */
export interface WorkerCluster {
  /** Throws UsageError unless messages are encrypted. `credentialName` names the credential in the error message. */
  assertCanSendCredentials(credentialName: string): void;
  /** Creates the run's downloader. From then on, the size of `slotPool` follows the workers' total concurrency. */
  createDownloader(
    settings: DownloaderSettings,
    slotPool: SlotPool,
    logNotice: (message: string) => void,
    connector?: Connector,
  ): Downloader;
}

interface ClusterRunOptions {
  settings: Pick<Settings, 'header'>;
  headerRules: readonly HeaderRule[];
  proxyUrls: readonly string[];
  localOrigins: readonly LocalOriginOverride[];
}

/**
 * Validates a run for the workers at `redisUrl`, before any request is sent.
 *
 * @throws UsageError if the run reads a local directory, or has credentials and no queue key.
 */
export async function connectWorkerCluster(redisUrl: string, runOptions: ClusterRunOptions): Promise<WorkerCluster> {
  if (runOptions.localOrigins.length > 0) {
    throw new UsageError('Workers cannot read a directory on this machine. Crawl it without --queue.');
  }
  const queueKey = readQueueKey(process.env);
  const assertCanSendCredentials = (credentialName: string) => {
    if (queueKey) return;
    throw new UsageError(
      `--queue would send ${credentialName} through Redis unencrypted. ` +
        `Set ${QUEUE_KEY_VARIABLE} to the same secret here and on every worker.`,
    );
  };
  const credentialName = findCredentialName(runOptions);
  if (credentialName) assertCanSendCredentials(credentialName);
  await checkRedis(redisUrl);

  return {
    assertCanSendCredentials,
    createDownloader(settings, slotPool, logNotice, connector) {
      const localConcurrency = slotPool.concurrencyLimit.max;
      // No more slots than the workers can use, because a request queued in Redis would ignore a later Retry-After.
      const resizePool = (concurrency: number) => slotPool.resize(Math.max(1, concurrency));
      resizePool(0);
      const workerRegistry = new WorkerRegistry(resizePool, logNotice);
      const dispatcher = new QueueDispatcher({ redisUrl, queueKey, settings, workerRegistry, logNotice });
      return new ClusterDownloader(
        dispatcher,
        workerRegistry,
        new ThreadPoolDownloader(settings, 0, connector),
        localConcurrency,
      );
    },
  };
}

/** Names the run's first credential, if any. A `--header` restricted to one host counts as one, whatever its name. */
function findCredentialName({ settings, headerRules, proxyUrls }: ClusterRunOptions): string | undefined {
  const header =
    settings.header.find(({ host }) => host) ??
    headerRules.find((rule) => isCredentialHeader(rule) || maskSecrets(rule.value) !== rule.value);
  if (header) return `a credential (the header ${header.name})`;
  return new ProxyPool(proxyUrls, process.env, () => {}).hasCredentials ? "a proxy's credentials" : undefined;
}

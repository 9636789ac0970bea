import { isIP } from 'node:net';
import { Redis } from 'ioredis';
import { getErrorCode, getErrorMessage, RunError, UsageError } from '../util/errors.js';
import { getBareHostname, getUrlCredentials } from '../util/url.js';
import { getRedisKeys, RUNS_KEY } from './protocol.js';

const CONNECT_TIMEOUT_MS = 10_000;
const COMMAND_TIMEOUT_MS = 60_000;
const MIN_REDIS_VERSION = '6.2';
const PASSWORD_VARIABLE = 'LINKLEDGER_QUEUE_PASSWORD';

/**
 * Redis connections that fail together. None reconnects, because a resent command could deliver one request to two
 * workers. After any error the owner discards all its state and starts again with a new group.
 */
export class ConnectionGroup {
  /** Aborted, with the error as its reason, once the connections are closed. */
  readonly signal: AbortSignal;
  readonly #url: URL;
  readonly #abortController = new AbortController();

  constructor(redisUrl: string) {
    this.#url = new URL(redisUrl);
    this.signal = this.#abortController.signal;
  }

  /** Adds a connection to the group. */
  async open(): Promise<Redis> {
    this.signal.throwIfAborted();
    const redis = createClient(this.#url);
    redis.on('error', this.abort).on('close', () => this.abort(new Error('the connection was closed')));
    this.signal.addEventListener('abort', () => redis.disconnect());
    const timer = setTimeout(
      this.abort,
      CONNECT_TIMEOUT_MS,
      new Error(`no response within ${CONNECT_TIMEOUT_MS / 1000} s`),
    );
    await redis.connect().catch(this.abort);
    clearTimeout(timer);
    this.signal.throwIfAborted();
    return redis;
  }

  /** Closes every connection of the group. */
  readonly abort = (cause?: unknown): void => this.#abortController.abort(cause);
}

/**
 * Checks that the Redis at `redisUrl` is reachable and supported.
 *
 * @throws UsageError for rejected credentials, Redis Cluster or Redis Sentinel, and RunError for any other cause.
 */
export async function checkRedis(redisUrl: string): Promise<void> {
  const connections = new ConnectionGroup(redisUrl);
  try {
    const redis = await connections.open();
    const info = await redis.info();
    // A run's keys are in different hash slots, and its scripts and transactions use several at once.
    const mode = /^cluster_enabled:1/m.test(info) ? 'cluster' : /^(?:redis|server)_mode:(\w+)/m.exec(info)?.[1];
    if (mode === 'cluster' || mode === 'sentinel') {
      const product = mode === 'cluster' ? 'Redis Cluster' : 'Redis Sentinel';
      throw new UsageError(
        `${formatRedisName(redisUrl)} runs as ${product}, which --queue does not support. Use a standalone Redis.`,
      );
    }
    const [, version = MIN_REDIS_VERSION] = /redis_version:(\S+)/.exec(info) ?? [];
    if (version.localeCompare(MIN_REDIS_VERSION, 'en', { numeric: true }) < 0) {
      throw new Error(`it is version ${version}, and the minimum is ${MIN_REDIS_VERSION}`);
    }
  } catch (error) {
    if (error instanceof UsageError) throw error;
    if (/^(NOAUTH|WRONGPASS)/.test(getErrorMessage(error))) {
      throw new UsageError(
        `${formatRedisName(redisUrl)} rejected the credentials. ` +
          `Give its password in ${PASSWORD_VARIABLE}, or as in redis://:password@host.`,
      );
    }
    const hint = /CERT|SIGNATURE/.test(getErrorCode(error))
      ? 'Check the hostname, or add its CA certificate with NODE_EXTRA_CA_CERTS.'
      : 'Check that it is running, and that --queue has its URL, with rediss:// if it uses TLS.';
    throw new RunError(`${formatRedisName(redisUrl)} cannot be used (${formatErrorCause(error)}). ${hint}`, {
      isFinal: true,
    });
  } finally {
    connections.abort();
  }
}

/** Deletes every key of `runId`. The id is removed last, so that another process can finish an interrupted deletion. */
export async function removeRun(redis: Redis, runId: string): Promise<void> {
  for await (const keys of redis.scanStream({ match: `${getRedisKeys(runId).prefix}:*`, count: 10_000 })) {
    if (keys.length > 0) await redis.unlink(keys);
  }
  await redis.srem(RUNS_KEY, runId);
}

/** Lists the runs whose coordinator is connected, and those whose coordinator has died. */
export async function listRuns(redis: Redis): Promise<{ liveIds: string[]; abandonedIds: string[] }> {
  const ids = await redis.smembers(RUNS_KEY);
  const channelsAndCounts =
    ids.length > 0 ? await redis.pubsub('NUMSUB', ...ids.map((id) => getRedisKeys(id).presenceChannel)) : [];
  const liveIds = ids.filter((_, index) => Number(channelsAndCounts[2 * index + 1]) > 0);
  return { liveIds, abandonedIds: ids.filter((id) => !liveIds.includes(id)) };
}

/** Names the server in a message, without the credentials in `redisUrl`. */
export function formatRedisName(redisUrl: string): string {
  return `Redis at ${new URL(redisUrl).host}`;
}

/** Returns the code of `error` or else its message, for use inside a sentence. */
export function formatErrorCause(error: unknown): string {
  return getErrorCode(error) || getErrorMessage(error).replace(/\.\s*$/, '');
}

function createClient(url: URL): Redis {
  const host = getBareHostname(url);
  const credentials = getUrlCredentials(url);
  return new Redis({
    host,
    port: Number(url.port || 6379),
    db: Number(url.pathname.slice(1)),
    username: credentials?.user,
    password: credentials?.password || process.env[PASSWORD_VARIABLE],
    tls: url.protocol === 'rediss:' ? { servername: isIP(host) ? undefined : host } : undefined,
    lazyConnect: true,
    retryStrategy: null,
    maxRetriesPerRequest: null,
    commandTimeout: COMMAND_TIMEOUT_MS,
    keepAlive: CONNECT_TIMEOUT_MS,
    disconnectTimeout: 0,
  });
}

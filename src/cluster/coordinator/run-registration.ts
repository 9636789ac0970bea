import { randomUUID } from 'node:crypto';
import { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import type { DownloaderSettings } from '../../downloader/downloader.js';
import { VERSION } from '../../util/package.js';
import { createMessageCodec, type MessageCodec } from '../message-codec.js';
import {
  getRedisKeys,
  getSuspensionField,
  HEARTBEAT_INTERVAL_MS,
  type JoinRejection,
  parseRejection,
  QUEUE_NAME,
  type RequestBatch,
  RUNS_KEY,
  STREAM_FIELDS,
  serializeManifest,
  type WorkerReport,
} from '../protocol.js';
import { type ConnectionGroup, listRuns, removeRun } from '../redis.js';

/**
 * Registers a run under a new id, so that no message from before a Redis failure can be mistaken for one of its own.
 *
 * @param previousId The id from before the failure. Its keys are deleted, as are those of abandoned runs.
 */
export async function registerRun(
  connections: ConnectionGroup,
  queueKey: string | undefined,
  settings: DownloaderSettings,
  previousId: string | undefined,
): Promise<RunRegistration> {
  const id = randomUUID();
  const keys = getRedisKeys(id);
  const open = () => connections.open();
  const [redis, streamReader, subscriber, codec] = await Promise.all([
    open(),
    open(),
    open(),
    createMessageCodec(id, queueKey),
  ]);
  const { abandonedIds } = await listRuns(redis);
  for (const runId of previousId ? [previousId, ...abandonedIds] : abandonedIds) await removeRun(redis, runId);
  await subscriber.subscribe(keys.presenceChannel);
  const manifestFields = serializeManifest({
    version: VERSION,
    isEncrypted: Boolean(queueKey),
    encodedSettings: codec.encode('settings', settings),
  });
  await redis.sadd(RUNS_KEY, id);
  // Creates the empty stream. Workers append with NOMKSTREAM, so that none can recreate it after the run.
  await redis.xadd(keys.reportStream, 'MAXLEN', 0, '*', STREAM_FIELDS.created, '');
  await redis.hset(keys.manifest, manifestFields);
  return new RunRegistration(id, codec, redis, streamReader);
}

/** A run's keys in Redis, as the coordinator uses them. */
export class RunRegistration {
  readonly id: string;
  readonly #keys: ReturnType<typeof getRedisKeys>;
  readonly #codec: MessageCodec;
  readonly #redis: Redis;
  readonly #streamReader: Redis;
  readonly #queue: Queue<string>;
  #lastEntryId = '0';
  #suspendedIds: readonly string[] = [];

  constructor(id: string, codec: MessageCodec, redis: Redis, streamReader: Redis) {
    this.id = id;
    this.#keys = getRedisKeys(id);
    this.#codec = codec;
    this.#redis = redis;
    this.#streamReader = streamReader;
    this.#queue = new Queue<string>(QUEUE_NAME, {
      connection: redis,
      prefix: this.#keys.prefix,
      // BullMQ writes its metadata asynchronously, possibly after a short run has deleted its keys.
      skipMetasUpdate: true,
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    });
    // The `ConnectionGroup` has already received the same error.
    this.#queue.on('error', () => {});
  }

  async enqueueBatches(batches: [id: string, requests: RequestBatch][]): Promise<void> {
    const encodeBatch = (requests: RequestBatch) => this.#codec.encode('requests', requests).toString('base64');
    await this.#queue.addBulk(
      batches.map(([jobId, requests]) => ({ name: 'batch', data: encodeBatch(requests), opts: { jobId } })),
    );
  }

  /** Reads new entries of the report stream. Blocks for up to HEARTBEAT_INTERVAL_MS if there are none. */
  async readReports(): Promise<{ reports: WorkerReport[]; rejections: JoinRejection[] }> {
    const { reportStream } = this.#keys;
    const [, streams] = await Promise.all([
      this.#streamReader.xtrim(reportStream, 'MINID', this.#lastEntryId),
      this.#streamReader.xreadBuffer(
        'COUNT',
        256,
        'BLOCK',
        HEARTBEAT_INTERVAL_MS,
        'STREAMS',
        reportStream,
        this.#lastEntryId,
      ),
    ]);
    const reports: WorkerReport[][] = [];
    const rejections: JoinRejection[] = [];
    for (const [entryId, [field, bytes]] of streams?.[0]?.[1] ?? []) {
      this.#lastEntryId = String(entryId);
      if (String(field) === STREAM_FIELDS.rejection) rejections.push(parseRejection(String(bytes)));
      else if (bytes) reports.push(this.#codec.decode('reports', bytes) ?? []);
    }
    return { reports: reports.flat(), rejections };
  }

  /** Marks exactly the workers in `suspendedIds` as suspended. Throws if Redis no longer has the run. */
  async publishSuspensions(suspendedIds: readonly string[]): Promise<void> {
    const { manifest, reportStream } = this.#keys;
    if ((await this.#redis.exists(manifest, reportStream)) < 2) throw new Error("the run's keys were deleted");
    const resumedIds = this.#suspendedIds.filter((id) => !suspendedIds.includes(id));
    this.#suspendedIds = suspendedIds;
    for (const id of resumedIds) await this.#redis.hdel(manifest, getSuspensionField(id));
    for (const id of suspendedIds) await this.#redis.hset(manifest, getSuspensionField(id), '1');
  }

  /** Signals the end of the run, so that the workers leave it. */
  async deleteManifest(): Promise<void> {
    await this.#redis.del(this.#keys.manifest);
  }

  deleteAllKeys(): Promise<void> {
    return removeRun(this.#redis, this.id);
  }
}

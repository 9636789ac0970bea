import type { DownloadRequest, HttpResult } from '../model/http.js';

/*
 * The protocol between a run's coordinator and its workers. The coordinator registers the run and publishes its
 * manifest in Redis. Each compatible worker takes batches of requests from the run's BullMQ queue, and writes reports
 * to the run's report stream. Results are reported one by one, so that a slow page blocks only its own slot.
 *
 * Different versions detect their mismatch through Redis, so the key names, field names and serialized forms in this
 * file must never change. No other file spells them.
 */

/** What a worker must match in order to join a run. */
export interface RunManifest {
  version: string;
  isEncrypted: boolean;
  /** The run's `DownloaderSettings`, encoded by its `MessageCodec`. */
  encodedSettings: Buffer;
}

/** Why a worker cannot join a run. It is sent as plain JSON, because the two may have different keys. */
export interface JoinRejection {
  workerName: string;
  reason: string;
}

export interface WorkerInfo {
  id: string;
  /** Hostname and process id. */
  name: string;
  concurrency: number;
}

export type RequestBatch = DownloadRequest[];

export type WorkerReport =
  | { kind: 'heartbeat'; worker: WorkerInfo }
  | { kind: 'left'; workerId: string }
  | { kind: 'result'; workerId: string; batchId: string; index: number; result: HttpResult }
  /** No worker holds the requests of this batch that have no result yet. */
  | { kind: 'returned'; batchId: string };

/** The set of the ids of all runs that have keys. */
export const RUNS_KEY = 'linkledger:runs';
export const QUEUE_NAME = 'orders';
export const MANIFEST_VERSION_FIELD = 'version';
/** The field name of each kind of entry in the report stream. */
export const STREAM_FIELDS = { created: 'made', reports: 'reports', rejection: 'refusal' } as const;

/** How often a worker renews its locks and looks for runs. */
export const HEARTBEAT_INTERVAL_MS = 250;
export const RECONNECT_DELAY_MS = 500;
/** A worker that has not reached Redis for this long cancels every request that it holds. */
export const LEASE_MS = 5000;
/** Longer than LEASE_MS, so that one worker cancels a batch before another can receive it. */
export const LOCK_MS = 7000;

/** Returns the names of the Redis keys of `runId`. */
export function getRedisKeys(runId: string) {
  const prefix = `linkledger:${runId}`;
  return {
    prefix,
    /** A hash with the `RunManifest`, and a field for each suspended worker. It is deleted when the run ends. */
    manifest: `${prefix}:terms`,
    reportStream: `${prefix}:inbox`,
    /** The coordinator subscribes to this channel only so that its subscriber count drops to 0 when it dies. */
    presenceChannel: `${prefix}:presence`,
  };
}

/** Returns the field of the manifest hash that is set while `workerId` must take no work. */
export function getSuspensionField(workerId: string): string {
  return `rest:${workerId}`;
}

/** Returns the fields of the manifest hash. */
export function serializeManifest({ version, isEncrypted, encodedSettings }: RunManifest): Record<string, string> {
  return {
    [MANIFEST_VERSION_FIELD]: version,
    sealing: isEncrypted ? 'sealed' : 'open',
    settings: encodedSettings.toString('base64'),
  };
}

/** Returns undefined if `fields` has no version, which means that the run has ended. */
export function parseManifest(fields: Record<string, string>): RunManifest | undefined {
  const { [MANIFEST_VERSION_FIELD]: version, sealing, settings = '' } = fields;
  if (!version) return undefined;
  return { version, isEncrypted: sealing === 'sealed', encodedSettings: Buffer.from(settings, 'base64') };
}

/** Returns the value of a `rejection` entry in the report stream. */
export function serializeRejection({ workerName, reason }: JoinRejection): string {
  return JSON.stringify({ worker: workerName, reason });
}

/** The inverse of `serializeRejection`. */
export function parseRejection(json: string): JoinRejection {
  const { worker, reason } = JSON.parse(json);
  return { workerName: worker, reason };
}

/** A batch is a small fraction of a worker's `concurrency`, so that no worker queues requests while another is idle. */
export function getBatchSize(concurrency: number): number {
  return Math.min(64, Math.ceil(concurrency / 16));
}

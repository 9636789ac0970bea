import { VERSION } from '../../util/package.js';
import { createMessageCodec, QUEUE_KEY_VARIABLE } from '../message-codec.js';
import {
  getRedisKeys,
  getSuspensionField,
  MANIFEST_VERSION_FIELD,
  parseManifest,
  type RunManifest,
  STREAM_FIELDS,
  serializeRejection,
} from '../protocol.js';
import { listRuns, removeRun } from '../redis.js';
import { type JoinedRun, RunConsumer, type RunConsumerOptions } from './run-consumer.js';

export interface ConsumerManagerOptions extends RunConsumerOptions {
  queueKey: string | undefined;
  logNotice(message: string): void;
}

interface RunState {
  /** Undefined if this worker does not match the run's manifest. */
  joinedRun: JoinedRun | undefined;
  consumer?: RunConsumer | undefined;
}

/** Keeps one `RunConsumer` for each run that this worker can join and that has not suspended it. */
export class ConsumerManager {
  readonly #options: ConsumerManagerOptions;
  readonly #runs = new Map<string, RunState>();

  constructor(options: ConsumerManagerOptions) {
    this.#options = options;
    options.connections.signal.addEventListener('abort', () => {
      for (const { consumer } of this.#runs.values()) void consumer?.abort();
    });
  }

  /** Removes the runs that have ended, joins new ones, and sends each consumer's heartbeat. */
  async synchronizeRuns(): Promise<void> {
    const { redis } = this.#options;
    const { liveIds, abandonedIds } = await listRuns(redis);
    const endedIds = [...this.#runs.keys()].filter((runId) => !liveIds.includes(runId));
    // This comes first, so that a resumed run sends nothing while requests of its killed predecessor are in flight.
    for (const runId of new Set([...endedIds, ...abandonedIds])) {
      await this.#runs.get(runId)?.consumer?.abort();
      this.#runs.delete(runId);
      await removeRun(redis, runId);
    }
    await Promise.all(liveIds.map((runId) => this.#updateConsumer(runId)));
  }

  async leaveAllRuns(): Promise<void> {
    await Promise.all([...this.#runs.values()].map(({ consumer }) => consumer?.leave()));
  }

  async #updateConsumer(runId: string): Promise<void> {
    const { redis, worker, lease } = this.#options;
    const manifestKey = getRedisKeys(runId).manifest;
    const [version, suspension] = await redis.hmget(manifestKey, MANIFEST_VERSION_FIELD, getSuspensionField(worker.id));
    const run = this.#runs.get(runId) ?? (version ? await this.#joinRun(runId) : undefined);
    if (!run?.joinedRun || !lease.isHeld) return;
    if (version && !suspension) {
      run.consumer ??= new RunConsumer(run.joinedRun, this.#options);
      await run.consumer.sendHeartbeat();
    } else {
      await run.consumer?.leave();
      run.consumer = undefined;
    }
  }

  /** Joins the run, or reports why it cannot. Returns undefined if the run has ended. */
  async #joinRun(runId: string): Promise<RunState | undefined> {
    const { redis, worker, queueKey, logNotice } = this.#options;
    const keys = getRedisKeys(runId);
    const manifest = parseManifest(await redis.hgetall(keys.manifest));
    if (!manifest) return undefined;
    const codec = await createMessageCodec(runId, queueKey);
    const mismatch = describeMismatch(manifest, queueKey);
    const settings = mismatch ? undefined : codec.decode('settings', manifest.encodedSettings);
    const run = { joinedRun: settings && { runId, codec, settings } };
    this.#runs.set(runId, run);
    if (settings) {
      logNotice(`Joined run ${runId.slice(0, 8)}.`);
      return run;
    }
    const reason = mismatch ?? `the worker and the run have different values of ${QUEUE_KEY_VARIABLE}.`;
    logNotice(`Cannot join run ${runId.slice(0, 8)}: ${reason}`);
    const rejection = serializeRejection({ workerName: worker.name, reason });
    await redis.xadd(keys.reportStream, 'NOMKSTREAM', '*', STREAM_FIELDS.rejection, rejection);
    return run;
  }
}

function describeMismatch({ version, isEncrypted }: RunManifest, queueKey: string | undefined): string | undefined {
  if (version !== VERSION) {
    return `the worker is linkledger ${VERSION} and the run is ${version}. Install the same version on both.`;
  }
  if (isEncrypted === Boolean(queueKey)) return undefined;
  return `only the ${queueKey ? 'worker' : 'run'} has ${QUEUE_KEY_VARIABLE}. Set it to the same secret for both.`;
}

import { setTimeout } from 'node:timers/promises';
import type { WatchSettings } from '../config/cli-options.js';
import type { NetworkSettings } from '../config/settings.js';
import type { LifecycleHooks } from '../engine/run-dependencies.js';
import type { Run } from '../model/run.js';
import type { Summary } from '../model/summary.js';
import { InvalidEmailSettingsError, openChannels } from '../notifications/channels.js';
import { createFailureNotification } from '../notifications/notification.js';
import { Notifier } from '../notifications/notifier.js';
import { findRun } from '../storage/runs.js';
import { getErrorMessage, UsageError } from '../util/errors.js';
import { maskPasswords } from '../util/redaction.js';
import { createSchedule } from './schedule.js';

export interface WatchOptions<Value> extends WatchSettings, Pick<NetworkSettings, 'caFile' | 'proxy'> {
  command: string;
  /** The command's arguments as typed, for failure notifications. */
  target: string;
  signal: AbortSignal;
  onNotice(message: string): void;
  /** Executes one run with these hooks. */
  run(lifecycleHooks: LifecycleHooks): Promise<Value>;
}

const DELIVERY_RETRY_INTERVAL_MS = 15 * 60_000;
/** Timers do not advance during system sleep, so the wall clock is polled. */
const CLOCK_POLL_INTERVAL_MS = 1000;

/** Only a run resolves its output directory, so a watch starts one, and cancels it with this error if it is early. */
class RunNotDueError extends Error {
  readonly dueAt: number;

  constructor(dueAt: number) {
    super('The next run is not due yet.');
    this.dueAt = dueAt;
  }
}

/**
 * Executes a run and sends its notifications. With `options.every`, repeats that until `options.signal` aborts; only a
 * UsageError of the first run ends the loop otherwise.
 */
export async function runOnSchedule<Value>(options: WatchOptions<Value>): Promise<Value> {
  const { every, notify, signal, onNotice } = options;
  const schedule = every === undefined ? undefined : await createSchedule(every);
  const { channels, transientError: emailError } = await openChannels(options, options);
  const notifier = new Notifier({ channels, notify, signal, logNotice: onNotice });

  function assertCanStart(lastRun: Run | undefined): void {
    // If the ledger has earlier runs, the settings have worked, and a mail server outage must not prevent this run.
    if (emailError && !lastRun) throw new InvalidEmailSettingsError(emailError);
    if (emailError) onNotice(`${emailError.message} Mail will wait until it can be sent.`);
    if (!schedule || lastRun?.finishedAt === null) return;
    const dueAt = lastRun
      ? schedule.getNextRunTime({ startedAt: lastRun.startedAt, finishedAt: lastRun.finishedAt })
      : schedule.firstRunAt;
    if (dueAt > Date.now()) throw new RunNotDueError(dueAt);
  }

  if (!schedule) return runAndNotify(options, notifier, assertCanStart);
  for (let isFirstIteration = true; ; isFirstIteration = false) {
    const startedAt = Date.now();
    let dueAt: number | undefined;
    try {
      await runAndNotify(options, notifier, isFirstIteration ? assertCanStart : undefined);
    } catch (error) {
      if (signal.aborted || (isFirstIteration && error instanceof UsageError)) throw error;
      if (error instanceof RunNotDueError) dueAt = error.dueAt;
      else onNotice(`The run failed. ${maskPasswords(getErrorMessage(error))}`);
    }
    // Notifications that an earlier process could not send need not wait for the next run.
    if (dueAt !== undefined) await notifier.deliverPending();
    dueAt ??= schedule.getNextRunTime({ startedAt, finishedAt: Date.now() });
    onNotice(`The next run begins at ${formatLocalTime(dueAt)}.`);
    await retryDeliveryUntil(dueAt, notifier, signal);
  }
}

/** Executes one run, and sends a notification of its summary or its failure. */
async function runAndNotify<Value>(
  { run, command, target, signal }: Pick<WatchOptions<Value>, 'run' | 'command' | 'target' | 'signal'>,
  notifier: Notifier,
  assertCanStart?: (lastRun: Run | undefined) => void,
): Promise<Value> {
  const startedAt = Date.now();
  let runId: number | undefined;
  let changes: Summary['changes'];
  try {
    const value = await run({
      onOpen({ path, db }) {
        if (path !== undefined) notifier.openOutbox(path);
        assertCanStart?.(findRun(db));
      },
      onRunStarted(_, id) {
        runId = id;
      },
      onOutputsWritten(summary) {
        changes = summary.changes;
        notifier.enqueueRun(startedAt, summary);
      },
    });
    notifier.clearLastFailure();
    await notifier.deliverPending();
    return value;
  } catch (error) {
    if (signal.aborted || error instanceof RunNotDueError || error instanceof InvalidEmailSettingsError) throw error;
    notifier.enqueueFailure(
      startedAt,
      createFailureNotification(command, target, runId, getErrorMessage(error), changes),
    );
    await notifier.deliverPending();
    throw error;
  }
}

async function retryDeliveryUntil(dueAt: number, notifier: Notifier, signal: AbortSignal): Promise<void> {
  for (;;) {
    await sleepUntil(Math.min(dueAt, Date.now() + DELIVERY_RETRY_INTERVAL_MS), signal);
    if (Date.now() >= dueAt) return;
    await notifier.deliverPending();
  }
}

async function sleepUntil(time: number, signal: AbortSignal): Promise<void> {
  while (Date.now() < time)
    await setTimeout(Math.min(CLOCK_POLL_INTERVAL_MS, time - Date.now()), undefined, { signal });
}

/** The Swedish locale formats a time as "2030-01-31 03:00:00". */
function formatLocalTime(time: number): string {
  return new Date(time).toLocaleString('sv');
}

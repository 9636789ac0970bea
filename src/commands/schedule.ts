import { getErrorMessage, UsageError } from '../util/errors.js';

/** The start times of `--every`. Timestamps are Unix time in milliseconds. */
export interface Schedule {
  /** The start time for a ledger that has no run yet. */
  firstRunAt: number;
  /** Returns the start time of the run after `previousRun`. Skips start times that fell within `previousRun`. */
  getNextRunTime(previousRun: { startedAt: number; finishedAt: number }): number;
}

/**
 * Creates the schedule of `--every`.
 *
 * @param every - Milliseconds from one start to the next, or a cron expression in the local time zone.
 * @throws {UsageError} If the cron expression is invalid or never matches.
 */
export async function createSchedule(every: number | string): Promise<Schedule> {
  return typeof every === 'number' ? createIntervalSchedule(every) : createCronSchedule(every);
}

function createIntervalSchedule(intervalMs: number): Schedule {
  return {
    firstRunAt: 0,
    getNextRunTime: ({ startedAt, finishedAt }) =>
      startedAt + intervalMs * Math.max(1, Math.ceil((finishedAt - startedAt) / intervalMs)),
  };
}

async function createCronSchedule(expression: string): Promise<Schedule> {
  const { Cron } = await import('croner');
  try {
    const cron = new Cron(expression);
    const findNextMatch = (time: number) => cron.nextRun(new Date(time))?.getTime() ?? Number.POSITIVE_INFINITY;
    const firstRunAt = findNextMatch(Date.now());
    if (Number.isFinite(firstRunAt))
      return { firstRunAt, getNextRunTime: ({ finishedAt }) => findNextMatch(finishedAt) };
  } catch (error) {
    const cause = getErrorMessage(error).replace(/^CronPattern: |\.$/g, '');
    throw new UsageError(`--every needs a cron expression such as "0 3 * * *", not "${expression}" (${cause}).`);
  }
  throw new UsageError(`--every "${expression}" matches no date.`);
}

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createSchedule } from '../../src/commands/schedule.js';

test('an interval counts from start to start, and skips the times that a long run covered', async () => {
  const times = fc.integer({ min: 1000, max: 1e9 });
  const property = fc.asyncProperty(times, times, fc.nat(1e9), async (every, startedAt, durationMs) => {
    const finishedAt = startedAt + durationMs;
    const next = (await createSchedule(every)).getNextRunTime({ startedAt, finishedAt });
    expect((next - startedAt) % every).toBe(0);
    expect(next).toBeGreaterThanOrEqual(Math.max(finishedAt, startedAt + every));
    expect(next - every).toBeLessThanOrEqual(finishedAt);
  });
  await fc.assert(property, { seed: 1 });
});

test('a cron expression returns its next local time after the end of a run', async () => {
  const toTimestamp = (day, hour) => new Date(2030, 0, day, hour).getTime();
  const weekdays = await createSchedule('0 3 * * mon-fri');
  expect(weekdays.getNextRunTime({ startedAt: toTimestamp(3, 3), finishedAt: toTimestamp(4, 5) })).toBe(
    toTimestamp(7, 3),
  );
});

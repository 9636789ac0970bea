import { expect, test } from 'vitest';
import { WorkerConcurrencyLimiter } from '../../../src/cluster/worker/concurrency-limiter.js';

test.each([
  ['succeed', async () => {}],
  ['fail', () => Promise.reject(new Error('Failed.'))],
])('waitForCapacity resolves after the running and queued tasks %s', async (_, task) => {
  const limiter = new WorkerConcurrencyLimiter(1);
  const tasks = Promise.allSettled([limiter.run(task), limiter.run(task)]);
  expect(limiter.freeCount).toBe(-1);
  await limiter.waitForCapacity();
  expect(limiter.freeCount).toBe(1);
  await tasks;
});

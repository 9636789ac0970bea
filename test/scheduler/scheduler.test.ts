import fc from 'fast-check';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { AdmissionTokenBucket } from '../../src/scheduler/admission-token-bucket.js';
import { runScheduler, type SchedulerOptions } from '../../src/scheduler/scheduler.js';
import { openLedger } from '../../src/storage/ledger.js';
import { SqliteTaskQueue } from '../../src/storage/task-queue.js';
import { UrlStore } from '../../src/storage/urls.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Creates a task queue in an in-memory ledger. `addTasks` queues `count` tasks for `host`. */
function createQueue() {
  const db = openLedger();
  onTestFinished(() => void db.close());
  const [queue, urlStore] = [new SqliteTaskQueue(db), new UrlStore(db)];
  const addedUrls = [];
  const addTasks = (host, count = 1) => {
    for (let index = 0; index < count; index++) {
      const url = `http://${host}/${addedUrls.length}`;
      addedUrls.push(url);
      queue.add({ id: urlStore.getOrCreateId(url), url });
    }
  };
  return { queue, addTasks, addedUrls };
}

/** Runs the scheduler until `queue` is empty, and returns the peak number of concurrent tasks of each host. */
async function drainQueue(queue, handleTask, overrides: Partial<SchedulerOptions<{ url: string }>> = {}) {
  const [runningCounts, peakCounts] = [{}, {}];
  const completion = runScheduler({
    taskQueue: queue,
    async runTask({ url }) {
      const { host } = new URL(url);
      runningCounts[host] = (runningCounts[host] ?? 0) + 1;
      peakCounts[host] = Math.max(peakCounts[host] ?? 0, runningCounts[host]);
      await handleTask(host, url);
      runningCounts[host]--;
    },
    onTaskDone() {},
    hasCapacity: () => true,
    getConcurrency: () => 800,
    maxTasksPerHost: 12,
    signal: new AbortController().signal,
    ...overrides,
  });
  await Promise.all([completion, vi.runAllTimersAsync()]);
  return peakCounts;
}

test('every task runs once, including those that tasks add, and never without capacity', async () => {
  const task = fc.record({ host: fc.nat(400), durationMs: fc.nat(60), addedHost: fc.option(fc.nat(3)) });
  await fc.assert(
    fc.asyncProperty(
      fc.array(task, { maxLength: 300, size: 'max' }),
      fc.integer({ min: 1, max: 9 }),
      async (tasks, taskLimit) => {
        const { queue, addTasks, addedUrls } = createQueue();
        for (const { host } of tasks) addTasks(`h${host}`);
        const capacityAt = performance.now() + 50;
        const completedUrls = [];
        const handleTask = async (_, url) => {
          const { durationMs = 1, addedHost = null } = tasks[addedUrls.indexOf(url)] ?? {};
          expect(performance.now()).toBeGreaterThanOrEqual(capacityAt);
          await sleep(durationMs);
          if (addedHost !== null) addTasks(`h${addedHost}`);
          completedUrls.push(url);
        };
        await drainQueue(queue, handleTask, {
          maxTasksPerHost: taskLimit,
          hasCapacity: () => performance.now() >= capacityAt,
        });
        expect(completedUrls.sort()).toEqual(addedUrls.sort());
      },
    ),
    { seed: 1, numRuns: 30 },
  );
});

test('large hosts start first in descending size, then the others in ascending size', async () => {
  const { queue, addTasks } = createQueue();
  for (const size of [64, 100, 1, 65, 300, 7]) addTasks(`h${size}`, size);
  const startOrder = Object.keys(await drainQueue(queue, () => sleep(10)));
  expect(startOrder).toEqual(['h300', 'h100', 'h65', 'h1', 'h7', 'h64']);
});

test('with few hosts, each reaches the per-host task limit', async () => {
  const { queue, addTasks } = createQueue();
  for (const host of ['a', 'b']) addTasks(host, 30);
  expect(await drainQueue(queue, () => sleep(10))).toEqual({ a: 12, b: 12 });
});

test('with many hosts, a small one runs one task at a time, unless it is slow or the last one', async () => {
  const { queue, addTasks } = createQueue();
  for (let host = 0; host < 200; host++) addTasks(`h${host}`, host === 0 ? 3 : 4);
  addTasks('large', 100);
  addTasks('slow', 3);
  addTasks('last', 60);
  const peakCounts = await drainQueue(queue, (host) => sleep({ slow: 3000, last: 500 }[host] ?? 10));
  expect(peakCounts).toMatchObject({ large: 12, h0: 1, slow: 2, last: 12 });
});

test('onHostDone is called only when a host has no task left', async () => {
  const { queue, addTasks } = createQueue();
  const remainingCounts = { a: 100, b: 3 };
  for (const host in remainingCounts) addTasks(host, remainingCounts[host]);
  const notifications = [];
  await drainQueue(queue, (host) => sleep(10).then(() => remainingCounts[host]--), {
    onHostDone: (host) => notifications.push([host, remainingCounts[host]]),
  });
  expect(notifications).toEqual([
    ['b', 0],
    ['a', 0],
  ]);
});

test.each([40, 100, 1000])('the admission rate converges on a throughput of %i rows per tick', (rowsPerTick) => {
  const tokenBucket = new AdmissionTokenBucket();
  let [backlogRows, admittedRows] = [0, 0];
  for (let tick = -2000; tick < 2000; tick++) {
    const hasCapacity = backlogRows < rowsPerTick;
    tokenBucket.refillTokens(true, hasCapacity);
    while (hasCapacity && !tokenBucket.isEmpty) {
      tokenBucket.consumeTokens(10);
      backlogRows += 10;
      if (tick >= 0) admittedRows += 10;
    }
    expect(backlogRows).toBeLessThan(10 * rowsPerTick);
    backlogRows = Math.max(0, backlogRows - rowsPerTick);
  }
  expect(admittedRows / 2000 / rowsPerTick).toBeCloseTo(1, 1);
});

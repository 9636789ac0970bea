import fc from 'fast-check';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { ConcurrencyLimit } from '../../src/scheduler/concurrency-limit.js';
import { SlotPool } from '../../src/scheduler/slot-pool.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const rareBoolean = fc.nat(7).map((number) => number === 0);
const request = fc.record({
  host: fc.constantFrom('a', 'b', 'c', 'd'),
  isHighPriority: fc.boolean(),
  isExclusive: rareBoolean,
  isCancelled: rareBoolean,
  isRateLimited: rareBoolean,
  arrivalMs: fc.nat(300),
  durationMs: fc.nat(50),
});
const limits = fc.record({
  globalLimit: fc.integer({ min: 1, max: 8 }),
  perHost: fc.integer({ min: 1, max: 4 }),
  delayMs: fc.constantFrom(0, 0, 30),
});

test('every request gets a permit, and none violates a limit, a delay or a backoff', async () => {
  await fc.assert(
    fc.asyncProperty(
      limits,
      fc.array(request, { maxLength: 60, size: 'max' }),
      async ({ globalLimit, perHost, delayMs }, requests) => {
        const slotPool = new SlotPool(new ConcurrencyLimit(globalLimit), perHost, delayMs);
        const inFlight = new Set<{ host: string; slot: number; isExclusive: boolean }>();
        const pausedUntil = { a: 0, b: 0, c: 0, d: 0 };
        const violations = [];
        let grantedCount = 0;
        for (const {
          host,
          isHighPriority,
          isExclusive,
          isCancelled,
          isRateLimited,
          arrivalMs,
          durationMs,
        } of requests) {
          void sleep(arrivalMs).then(async () => {
            const permit = await slotPool.acquireSlot({
              host,
              ipAddress: host < 'c' ? 'shared' : '',
              isHighPriority,
              isExclusive,
            });
            grantedCount++;
            if (isCancelled) return permit.release(false);
            const sameHostRequests = [...inFlight].filter((other) => other.host === host);
            if (inFlight.size >= globalLimit || sameHostRequests.length >= perHost) violations.push('limit');
            if (sameHostRequests.some((other) => isExclusive || other.isExclusive || other.slot === permit.slot))
              violations.push('conflict');
            if (performance.now() < pausedUntil[host]) violations.push('early');
            const entry = { host, slot: permit.slot, isExclusive };
            inFlight.add(entry);
            await sleep(durationMs);
            inFlight.delete(entry);
            const now = performance.now();
            const isPaused = isRateLimited && permit.throttle.recordRateLimit(permit.startedAt, now, 200);
            pausedUntil[host] = Math.max(pausedUntil[host], now + (isPaused ? 200 : delayMs));
            permit.release(true);
            // A permit that is released when its page is downloaded is released again after parsing.
            permit.release(true);
          });
        }
        await vi.runAllTimersAsync();
        expect({ violations, grantedCount, freeSlotCount: slotPool.freeSlotCount }).toEqual({
          violations: [],
          grantedCount: requests.length,
          freeSlotCount: globalLimit,
        });
      },
    ),
    { seed: 1, numRuns: 150 },
  );
});

test('hosts on one IP address share 64 slots, and do not block another IP address', async () => {
  const slotPool = new SlotPool(new ConcurrencyLimit(100, 10_000), 6, 0);
  const grantedAddresses = [];
  for (let index = 0; index <= 200; index++) {
    const ipAddress = index < 200 ? 'shared' : 'dedicated';
    void slotPool
      .acquireSlot({ host: `h${index}`, ipAddress, isHighPriority: false, isExclusive: false })
      .then(() => grantedAddresses.push(ipAddress));
  }
  await vi.runAllTimersAsync();
  expect(grantedAddresses).toEqual([...Array(64).fill('shared'), 'dedicated']);
});

test("a host's Crawl-delay expires once the host has long been idle", async () => {
  // lru-cache keeps a reference to the real `performance` object.
  vi.useRealTimers();
  const slotPool = new SlotPool(new ConcurrencyLimit(10), 6, 0);
  slotPool.setCrawlDelay('a.test', 30_000);
  const oneHourLater = performance.now() + 3_600_000;
  const clock = vi.spyOn(performance, 'now').mockReturnValue(oneHourLater);
  onTestFinished(() => clock.mockRestore());
  const permit = await slotPool.acquireSlot({
    host: 'a.test',
    ipAddress: '',
    isHighPriority: false,
    isExclusive: false,
  });
  expect(permit.throttle.concurrency).toBe(6);
});

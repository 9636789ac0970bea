import { expect, test } from 'vitest';
import { ConcurrencyLimit } from '../../src/scheduler/concurrency-limit.js';
import { SlotPool } from '../../src/scheduler/slot-pool.js';
import { startRawServer, startSite } from '../support/http-server.js';
import { countVerdicts, createNumberedUrls, MockNetwork } from '../support/mock-network.js';

test.each([
  { hasResponded: true, expectedLimit: 560 },
  { hasResponded: false, expectedLimit: 800 },
])('100 timeouts with hasResponded $hasResponded give a limit of $expectedLimit', ({ hasResponded, expectedLimit }) => {
  const concurrencyLimit = new ConcurrencyLimit(800, 100_000);
  const needsCheck = createNumberedUrls('h', 100).map((host) =>
    concurrencyLimit.recordResult(host, true, hasResponded),
  );
  expect(concurrencyLimit.limit).toBe(expectedLimit);
  expect(needsCheck.at(-1)).toBe(!hasResponded);
});

test('unresponsive hosts do not reduce the concurrency while another host responds', async () => {
  const network = new MockNetwork();
  const silentServer = await startRawServer(() => {});
  const urls = createNumberedUrls('http://h', 100).map((host) => `${host}.test/`);
  for (const url of urls) network.open(url, silentServer.port);
  network.open('http://live.test', (await startSite({ '/': 200 })).port);
  const slotPool = new SlotPool(new ConcurrencyLimit(200, 100_000), 6, 0);
  const rows = await network.check(['http://live.test/', ...urls], { timeout: '3s' }, { slotPool });
  expect(countVerdicts(rows)).toEqual({ ok: 1, 'unverified timeout': 100 });
  expect(slotPool.concurrencyLimit.reducedAt).toBe(0);
});

import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { IdleConnectionPool } from '../../../src/downloader/transport/idle-connection-pool.js';
import { splitUrl } from '../../../src/model/http.js';
import { countVerdicts, createNumberedUrls, MockNetwork } from '../../support/mock-network.js';

test('the pool returns only the open connection of a host and key, and evicts only the excess', () => {
  const step = fc.record({
    action: fc.constantFrom('add', 'add', 'take', 'evict', 'close'),
    host: fc.constantFrom('a', 'b', 'c'),
    key: fc.constantFrom('0', '1', '2'),
  });
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 6 }), fc.array(step, { maxLength: 60, size: 'max' }), (max, steps) => {
      const pool = new IdleConnectionPool(max);
      const openConnections = new Set<{ host: string; key: string }>();
      for (const { action, host, key } of steps) {
        if (action === 'add') {
          const connection = { host, key, isOpen: true, send() {}, close: () => openConnections.delete(connection) };
          const otherConnections = [...openConnections].filter((pooled) => pooled.host !== host || pooled.key !== key);
          openConnections.add(connection);
          pool.addConnection(host, key, connection);
          expect([openConnections.has(connection), openConnections.size]).toEqual([true, otherConnections.length + 1]);
        } else if (action === 'take') {
          const expectedConnection = [...openConnections].find((pooled) => pooled.host === host && pooled.key === key);
          expect(pool.takeConnection(host, key)).toBe(expectedConnection);
          openConnections.delete(expectedConnection);
        } else if (action === 'evict') {
          const expectedSize = Math.min(max, openConnections.size);
          pool.evictExcess();
          expect(openConnections.size).toBe(expectedSize);
        } else {
          pool.closeHost(host);
          expect([...openConnections].filter((pooled) => pooled.host === host)).toEqual([]);
        }
      }
      pool.closeAll();
      expect(openConnections.size).toBe(0);
    }),
    { seed: 1 },
  );
});

test("a check closes a finished host's connections while another host is in progress", async () => {
  const network = new MockNetwork();
  const sockets = new Set<{ destroyed: boolean }>();
  const finishedSite = await network.site('http://done.test', (request, response) => {
    sockets.add(request.socket);
    response.end();
  });
  await network.site('http://held.test', async (_, response) => {
    await vi.waitUntil(
      () => finishedSite.requests.length > 3 && [...sockets].every(({ destroyed }) => destroyed),
      3000,
    );
    response.end();
  });
  expect(
    countVerdicts(await network.check([...createNumberedUrls('http://done.test/', 3), 'http://held.test/'])),
  ).toEqual({
    ok: 4,
  });
});

test('splitUrl returns the same parts as the URL parser', () => {
  fc.assert(
    fc.property(
      fc.webUrl({ withQueryParameters: true, authoritySettings: { withPort: true, withIPv6: true } }),
      (text) => {
        const { href, protocol, host, origin } = new URL(text);
        expect(splitUrl(href)).toEqual({ scheme: protocol.slice(0, -1), host, path: href.slice(origin.length) });
      },
    ),
    { seed: 1 },
  );
});

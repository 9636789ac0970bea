import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { runWorker } from '../../../src/cluster/worker/worker.js';
import { startCheck } from '../../../src/commands/check.js';
import { html, startSite } from '../../support/http-server.js';
import { startRedis } from './cluster-fixture.js';

/** Every hostname resolves to `addresses`, and the injected connector sends every connection to one site on loopback. */
async function checkOnWorker(url, addresses, { allowPrivate = false, proxy = [] } = {}) {
  const [redis, site] = await Promise.all([startRedis(), startSite({ '*': html('Inside') })]);
  const connections = new Set();
  const connector = (ipAddress) => connections.add(ipAddress) && connect(site.port, '127.0.0.1');
  const names = { resolve: async () => addresses, hasResponded: true, close() {} };
  const abortController = new AbortController();
  const { signal } = abortController;
  const worker = runWorker({
    queue: redis.url,
    concurrency: 4,
    allowPrivate,
    signal,
    notice() {},
    resolver: names,
    connector,
  });
  onTestFinished(() => abortController.abort() ?? worker);

  const notices = [];
  const options = { queue: redis.url, proxy, onNotice: (message) => notices.push(message) };
  let outcome: unknown;
  try {
    for await (const row of startCheck([url], options, { resolver: names, connector })) outcome = row;
  } catch (error) {
    outcome = error;
  }
  return { outcome, connections: [...connections], notices: notices.join() };
}

test.each(['10.0.0.7', '169.254.0.9', 'fd00::7', '::ffff:192.168.0.7'])(
  'a worker does not connect to %s',
  async (ipAddress) => {
    expect(await checkOnWorker('http://wiki.test/', [ipAddress])).toMatchObject({
      outcome: { verdict: 'skipped', reason: 'private_address', detail: expect.stringContaining('a worker needs') },
      connections: [],
      notices: expect.stringContaining('Start it with --allow-private'),
    });
  },
);

test('a worker connects only to the allowed IP addresses of a host', async () => {
  const actual = await checkOnWorker('http://wiki.test/', ['10.0.0.7', '127.0.0.1']);
  expect(actual).toMatchObject({ outcome: { verdict: 'ok' }, connections: ['127.0.0.1'] });
});

test('a worker with allowPrivate connects to a private IP address', async () => {
  const actual = await checkOnWorker('http://wiki.test/', ['10.0.0.7'], { allowPrivate: true });
  expect(actual).toMatchObject({ outcome: { verdict: 'ok' }, connections: ['10.0.0.7'] });
});

test('a private proxy is blocked, and no URL is classified because of it', async () => {
  expect(await checkOnWorker('http://wiki.test/', ['10.0.0.7'], { proxy: ['proxy.test:3128'] })).toMatchObject({
    outcome: { name: 'RunError' },
    connections: [],
    notices: expect.stringContaining('Start it with --allow-private'),
  });
});

test("a proxy is connected to at the IP address that passed the worker's filter", async () => {
  const actual = await checkOnWorker('http://wiki.test/', ['127.0.0.1'], { proxy: ['proxy.test:3128'] });
  expect(actual).toMatchObject({ outcome: { verdict: 'ok' }, connections: ['127.0.0.1'] });
});

test('a URL with a private IP literal is not sent to a proxy', async () => {
  const actual = await checkOnWorker('http://10.0.0.7/', ['127.0.0.1'], { proxy: ['proxy.test:3128'] });
  expect(actual).toMatchObject({ outcome: { reason: 'private_address' }, connections: [] });
});

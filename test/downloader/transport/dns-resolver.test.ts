import { Socket } from 'node:net';
import { expect } from 'vitest';
import { DnsResolver } from '../../../src/downloader/transport/dns-resolver.js';
import { SYSTEM_LOOKUP_ABORTED, SystemResolver } from '../../../src/downloader/transport/system-resolver.js';
import { testConcurrently } from '../../support/concurrent-test.js';
import { html, startSite } from '../../support/http-server.js';
import { countVerdicts, createNumberedUrls, MockNetwork, SILENT } from '../../support/mock-network.js';
import { NXDOMAIN, SERVFAIL, startNameServer } from '../../support/name-server.js';

const REAL_RESOLVER = { resolver: undefined };

testConcurrently('only a hostname without an IP address is broken, and stalled lookups block no others', async () => {
  const network = new MockNetwork();
  await network.site('http://live.test', { '*': html('Page') });
  const addresses = network.names.get('live.test');
  let flakyQueryCount = 0;
  const dnsServer = await startNameServer((name, type) => {
    if (name.startsWith('stalled')) return undefined;
    if (name === 'failing.test' || (name === 'flaky.test' && ++flakyQueryCount < 3)) return SERVFAIL;
    if (name === 'filtered.test') return type === 'A' ? ['0.0.0.0'] : ['::'];
    if (name === 'mail-only.test') return [];
    if (name === 'old-server.test' && type === 'AAAA') return undefined;
    return /^(live|flaky|old-server)/.test(name) ? (type === 'A' ? addresses : []) : NXDOMAIN;
  });

  await network.expectVerdicts(
    {
      ...Object.fromEntries(
        createNumberedUrls('http://stalled.n', 8).map((url) => [`${url}.test/`, 'unverified dns_failure']),
      ),
      'http://live.test/': 'ok',
      'http://flaky.test/': 'ok',
      'http://old-server.test/': 'ok',
      'http://failing.test/': 'unverified dns_failure',
      'http://filtered.test/': 'unverified dns_failure',
      'http://mail-only.test/': 'broken no_such_host',
      'http://gone.test/': 'broken no_such_host',
    },
    { dnsServer, timeout: '3s' },
    REAL_RESOLVER,
  );
});

testConcurrently('a late A record is awaited when the IPv6 address is unreachable', async () => {
  const network = new MockNetwork();
  await network.site('http://a.test', { '*': html('Page') });
  network.open('http://a.test', 'ENETUNREACH', '2a00::1');
  const respondLate = () => new Promise((resolve) => setTimeout(resolve, 300, network.names.get('a.test')));
  const dnsServer = await startNameServer((_, type) => (type === 'A' ? respondLate() : ['2a00::1']));

  await network.expectVerdicts(
    { 'http://a.test/': 'ok' },
    {},
    { resolver: new DnsResolver([dnsServer], 10_000, true) },
  );
});

testConcurrently('a machine without IPv6 sends AAAA queries only where they can change a verdict', async () => {
  const records = {
    'both.test': { A: ['11.1.0.1'], AAAA: ['2a00::1'] },
    'new.test': { A: [], AAAA: ['2a00::2'] },
    'own.test': { A: ['127.0.0.1'], AAAA: ['::1'] },
  };
  const resolveAll = async (canUseIpv6) => {
    const queriedNames = new Set();
    const dnsServer = await startNameServer((name, type) => {
      if (type === 'AAAA') queriedNames.add(name);
      // Delay the A response, so that the AAAA response arrives within its wait.
      return new Promise((resolve) => setTimeout(resolve, type === 'A' ? 100 : 0, records[name]?.[type] ?? NXDOMAIN));
    });
    const resolver = new DnsResolver([dnsServer], 10_000, canUseIpv6);
    const resolutions = await Promise.all([...Object.keys(records), 'gone.test'].map((name) => resolver.resolve(name)));
    return {
      resolutions: resolutions.map((addresses) => addresses.code ?? addresses[0]),
      dualStack: resolutions[0],
      queriedNames: [...queriedNames].sort(),
    };
  };

  const resolutions = ['11.1.0.1', '2a00::2', '127.0.0.1', 'NO_SUCH_HOST'];
  const queriedNames = ['gone.test', 'new.test', 'own.test'];
  expect(await resolveAll(false)).toEqual({ resolutions, dualStack: ['11.1.0.1'], queriedNames });
  expect(await resolveAll(true)).toEqual({
    resolutions,
    dualStack: ['11.1.0.1', '2a00::1'],
    queriedNames: ['both.test', ...queriedNames],
  });
});

testConcurrently('each of 200 hostnames is resolved once', async () => {
  const network = new MockNetwork();
  await network.site('http://a.test', { '*': html('Page') });
  const queriedNames = [];
  const dnsServer = await startNameServer((name, type) =>
    type === 'A' ? queriedNames.push(name) && network.names.get('a.test') : [],
  );
  const urls = createNumberedUrls('http://h', 200).flatMap((host) => [`${host}.test/a`, `${host}.test/b`]);

  expect(countVerdicts(await network.check(urls, { dnsServer }, REAL_RESOLVER))).toEqual({ ok: 400 });
  // A query with a slow response is retransmitted.
  expect(queriedNames.length).toBeLessThan(400);
});

testConcurrently('a name server that never responds stops the run', async () => {
  const dnsServer = await startNameServer(() => undefined);
  const run = new MockNetwork().check(['http://a.test/'], { dnsServer, timeout: '500ms' }, REAL_RESOLVER);
  await expect(run).rejects.toThrow(/no network/);
});

testConcurrently('one working IP address of a host suffices, even a slow one', async () => {
  const network = new MockNetwork();
  const { port } = await startSite({ '*': html('Page') });
  network.names.set('slow.test', ['11.1.0.1', '2a00::1']).set('half.test', ['11.1.0.2', '11.1.0.3', '2a00::2']);
  network.open('http://slow.test', () => {
    const socket = new Socket();
    setTimeout(() => socket.connect(port, '127.0.0.1'), 400);
    return socket;
  });
  network.open('http://half.test', SILENT);
  network.open('http://half.test', port, '11.1.0.3');

  await network.expectVerdicts({ 'http://slow.test/': 'ok', 'http://half.test/': 'ok' });
});

testConcurrently('system lookups resolve, and close() aborts them', async () => {
  const resolver = new SystemResolver();
  // An IP address resolves to itself, so no name server is queried.
  expect(await Promise.all([resolver.resolve('127.0.0.1'), resolver.resolve('::1')])).toEqual([['127.0.0.1'], ['::1']]);
  const abortedLookup = resolver.resolve('127.0.0.1');
  resolver.close();
  expect(await abortedLookup).toBe(SYSTEM_LOOKUP_ABORTED);
});

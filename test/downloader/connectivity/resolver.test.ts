import { expect } from 'vitest';
import { testConcurrently } from '../../support/concurrent-test.js';
import { startSite } from '../../support/http-server.js';
import { countVerdicts, createNumberedUrls, MockNetwork } from '../../support/mock-network.js';
import { NXDOMAIN, startNameServer } from '../../support/name-server.js';
import { createTempDirectory } from '../../support/program.js';

const REAL_RESOLVER = { resolver: undefined };
const createUrls = (prefix: string, count: number, suffix = 'test') =>
  createNumberedUrls(`http://www.${prefix}`, count).map((host) => `${host}.${suffix}/`);

/** Starts a name server for `urls`. `isFailing` makes it return NXDOMAIN for every name. */
async function startNetwork(urls: string[], isFailing: () => boolean) {
  const network = new MockNetwork();
  const site = await startSite({ '/': 200 });
  for (const url of urls) network.open(url, site.port);
  const dnsServer = await startNameServer((name, type) => {
    const addresses = network.names.get(name);
    if (isFailing() || !addresses) return NXDOMAIN;
    return type === 'A' ? addresses : [];
  });
  return { network, site, dnsServer };
}

testConcurrently('NXDOMAIN for every name stops the run, which resumes with no row recorded', async () => {
  const urls = createUrls('h', 5, 'com');
  let isFailing = true;
  const { network, dnsServer } = await startNetwork(urls, () => isFailing);
  const options = { dnsServer, out: createTempDirectory() };
  await expect(network.check(urls, options, REAL_RESOLVER)).rejects.toThrow(/DNS resolver knows none of the names/);
  isFailing = false;
  expect(countVerdicts(await network.check(urls, options, REAL_RESOLVER))).toEqual({ ok: 5 });
});

testConcurrently(
  'nonexistent domains are broken if the resolver knows their public suffix or the root zone',
  async () => {
    const dnsServer = await startNameServer((name) => (['co.uk', '.'].includes(name) ? [] : NXDOMAIN));
    const urls = [...createUrls('gone', 60, 'co.uk'), 'http://mistyped.con/'];
    expect(countVerdicts(await new MockNetwork().check(urls, { dnsServer }, REAL_RESOLVER))).toEqual({
      'broken no_such_host': 61,
    });
  },
);

testConcurrently('a period of NXDOMAIN for every name changes no verdict and no robots_ok', async () => {
  const urls = createUrls('h', 150);
  let queryCount = 0;
  const { network, dnsServer } = await startNetwork(urls, () => ++queryCount > 10 && network.notices.length === 0);
  const rows = await network.check([...urls, 'http://www.gone.test/'], { dnsServer }, REAL_RESOLVER);
  expect(countVerdicts(rows)).toEqual({ ok: 150, 'broken no_such_host': 1 });
  expect(rows.filter((row) => row.robotsOk)).toHaveLength(150);
  expect(network.notices).toEqual([expect.stringMatching(/^Names that resolved earlier/), 'The network is back.']);
});

testConcurrently('NXDOMAIN is unverified if only an IP address responds and the resolver knows nothing', async () => {
  const { network, site, dnsServer } = await startNetwork([], () => true);
  network.open(site.origin, site.port, '127.0.0.1');
  const expected = { [`${site.origin}/`]: 'ok', 'http://www.shop.com/': 'unverified dns_failure' };
  await network.expectVerdicts(expected, { dnsServer }, REAL_RESOLVER);
});

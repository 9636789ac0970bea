import { createServer } from 'node:http';
import { expect } from 'vitest';
import { connectTcp } from '../../../src/downloader/transport/connection-attempt.js';
import { createCertificate } from '../../support/certificates.js';
import { testConcurrently } from '../../support/concurrent-test.js';
import { type Handler, html, listen, redirect, reply, startSite } from '../../support/http-server.js';
import { countVerdicts, createNumberedUrls, MockNetwork } from '../../support/mock-network.js';
import { createTempDirectory } from '../../support/program.js';

const createHosts = (count: number) => createNumberedUrls('h', count).map((name) => `${name}.test`);
const servePages: Handler = (request, response) =>
  (request.url === '/page' ? reply(200, html(`Page of ${request.headers.host}`)) : reply(404))(request, response);

const PORTALS: Record<string, Handler> = {
  'a redirect': redirect('https://portal.test/welcome'),
  'a meta refresh': reply(200, '<meta http-equiv="refresh" content="0;url=http://portal.test/welcome">'),
  'its own page': reply(200, html('Guest network')),
  'status 511': reply(511),
};

for (const [name, servePortal] of Object.entries(PORTALS)) {
  testConcurrently(`a captive portal that responds with ${name} changes no verdict`, async () => {
    const network = new MockNetwork();
    const hosts = createHosts(30);
    let requestCount = 0;
    const isCaptive = () => requestCount >= 30 && network.notices.length === 0;
    const serve: Handler = (request, response) => {
      requestCount++;
      (isCaptive() && !('encrypted' in request.socket) ? servePortal : servePages)(request, response);
    };
    const plain = await startSite(serve);
    const secure = await startSite(serve, await createCertificate({ names: hosts, issuer: await network.root }));
    const portal = await startSite(servePortal, await createCertificate({ names: ['portal.test'] }));
    for (const host of hosts) network.open(`http://${host}`, plain.port);
    const connector = (_, port, peer) =>
      connectTcp('127.0.0.1', port === 80 ? plain.port : isCaptive() ? portal.port : secure.port, peer);
    const urls = hosts.map(
      (host, index) => [`http://${host}/page`, `https://${host}/page`, `http://${host}/gone`][index % 3],
    );

    const rows = await network.check(urls, { concurrency: 2 }, { connector });
    expect(rows.map(({ verdict }) => verdict)).toEqual(urls.map((url) => (url.endsWith('/page') ? 'ok' : 'broken')));
    expect(rows.map(({ finalUrl }) => finalUrl)).toEqual(urls);
    expect(rows.filter((row) => !row.robotsOk)).toEqual([]);
    expect(network.notices.at(-1)).toBe('The network is back.');
  });
}

testConcurrently('a captive portal is waited for when the list has a single HTTPS site', async () => {
  const network = new MockNetwork();
  const site = await network.site('https://a.test', { '*': reply(200, html('Page'), { connection: 'close' }) });
  const portal = await startSite(
    servePages,
    await createCertificate({ names: ['portal.test'], issuer: await network.root }),
  );
  const isCaptive = () => site.requests.length >= 5 && network.notices.length === 0;
  const connector = (_, __, peer) => connectTcp('127.0.0.1', (isCaptive() ? portal : site).port, peer);
  expect(
    countVerdicts(await network.check(createNumberedUrls('https://a.test/', 20), { perHost: 1 }, { connector })),
  ).toEqual({ ok: 20 });
  expect(network.notices).toEqual([expect.stringMatching(/^Certificates that were valid/), 'The network is back.']);
});

testConcurrently(
  'a captive portal that serves its own page for a single HTTP site is detected at the third page',
  async () => {
    const network = new MockNetwork();
    const site = await network.site('http://a.test', (request, response) => {
      if (site.requests.length > 10 && network.notices.length === 0)
        return reply(200, html('Guest'))(request, response);
      reply(request.url === '/robots.txt' ? 404 : 200, html(`Page ${request.url}`))(request, response);
    });
    const rows = await network.check(createNumberedUrls('http://a.test/', 60), { perHost: 1 });
    expect(rows.filter(({ title }) => title === 'Guest').length).toBeLessThanOrEqual(2);
    expect(network.notices.at(-1)).toBe('The network is back.');
  },
);

testConcurrently('a captive portal that is present from the start stops the run, and no row is recorded', async () => {
  const network = new MockNetwork();
  const urls = createHosts(12).map((host) => `http://${host}/gone`);
  let serve = redirect('http://portal.test/welcome');
  const site = await startSite((request, response) => serve(request, response));
  for (const url of urls) network.open(url, site.port);
  const out = createTempDirectory();
  await expect(network.check(urls, { out })).rejects.toThrow(/^12 hosts redirect to portal.test/);
  serve = servePages;
  expect(countVerdicts(await network.check(urls, { out }))).toEqual({ 'broken http_error': 12 });
});

testConcurrently('domains that are all forwarded to one site are ok', async () => {
  const network = new MockNetwork();
  const urls = createHosts(12).map((host) => `http://${host}/`);
  await network.site('https://main.test', servePages);
  const forwarder = await startSite(redirect('https://main.test/page'));
  for (const url of urls) network.open(url, forwarder.port);
  expect(countVerdicts(await network.check(urls))).toEqual({ ok: 12 });
  expect(network.notices).toEqual([]);
});

testConcurrently(
  'one unknown root on every host stops the run, and is broken beside a host that verifies',
  async () => {
    const network = new MockNetwork();
    const unknownRoot = await createCertificate();
    const hosts = createHosts(4);
    for (const host of hosts) {
      await network.site(
        `https://${host}`,
        servePages,
        await createCertificate({ names: [host], issuer: unknownRoot }),
      );
    }
    await network.site('http://plain.test', servePages);
    await network.site('https://valid.test', servePages);
    const urls = [...hosts.map((host) => `https://${host}/page`), 'http://plain.test/page'];
    await expect(network.check(urls)).rejects.toThrow(/4 hosts present the same untrusted root.*--ca-file/);
    expect(countVerdicts(await network.check([...urls, 'https://valid.test/page']))).toEqual({
      ok: 2,
      'broken tls_untrusted': 4,
    });
  },
);

testConcurrently("a proxy's own 500 is unverified, and a site's 500 is broken", async () => {
  const network = new MockNetwork();
  const server = createServer((request, response) => {
    const { hostname, pathname } = new URL(request.url);
    reply(hostname === 'unreachable.test' || pathname === '/error' ? 500 : 200)(request, response);
  }).on('connect', (_, socket) => socket.end('HTTP/1.1 500 Unable to connect\r\nContent-Length: 0\r\n\r\n'));
  const { port } = await listen(server);
  const proxy = { origin: `http://127.0.0.1:${port}`, port };
  network.open(proxy.origin, proxy.port, '127.0.0.1');
  const expected = {
    'http://a.test/': 'ok',
    'http://a.test/error': 'broken http_error',
    'http://unreachable.test/': 'unverified unreachable',
  };
  await network.expectVerdicts(expected, { proxy: proxy.origin });
  await expect(network.check(['http://unreachable.test/'], { proxy: proxy.origin })).rejects.toThrow(/its proxy/);
});

testConcurrently('a proxy that responds with 500 to everything for a period changes no verdict', async () => {
  const network = new MockNetwork();
  const proxy = await startSite((request, response) =>
    reply(proxy.requests.length > 12 && network.notices.length === 0 ? 500 : 200)(request, response),
  );
  network.open(proxy.origin, proxy.port, '127.0.0.1');
  const urls = createHosts(30).map((host) => `http://${host}/`);
  const rows = await network.check(urls, { proxy: proxy.origin, concurrency: 2 });
  expect(countVerdicts(rows)).toEqual({ ok: 30 });
  expect(rows.filter((row) => !row.robotsOk)).toEqual([]);
});

for (const code of ['EHOSTUNREACH', 'ECONNREFUSED']) {
  testConcurrently(
    `a firewall that fails every connection with ${code} stops the run, and no row is recorded`,
    async () => {
      const network = new MockNetwork();
      const hosts = createHosts(12);
      const urls = hosts.map((host) => `http://${host}/page`);
      for (const host of hosts) for (const scheme of ['http', 'https']) network.open(`${scheme}://${host}`, code);
      const out = createTempDirectory();
      await expect(network.check(urls, { out })).rejects.toThrow(/no network/);
      const site = await startSite(servePages);
      for (const url of urls) network.open(url, site.port);
      expect(countVerdicts(await network.check(urls, { out }))).toEqual({ ok: 12 });
    },
  );
}

testConcurrently('hosts without a scheme that all refuse HTTPS are checked over HTTP', async () => {
  const network = new MockNetwork();
  const hosts = createHosts(12);
  const site = await startSite(servePages);
  for (const host of hosts) network.open(`http://${host}`, site.port);
  expect(countVerdicts(await network.check(hosts.map((host) => `${host}/page`)))).toEqual({ ok: 12 });
});

import { connect } from 'node:net';
import { expect } from 'vitest';
import { createCertificate } from '../../support/certificates.js';
import { testConcurrently } from '../../support/concurrent-test.js';
import { redirect, reply, startSite } from '../../support/http-server.js';
import { countVerdicts, createNumberedUrls, MockNetwork, SILENT } from '../../support/mock-network.js';
import { createTempDirectory } from '../../support/program.js';

/** Responds with `initialHandler` for `durationMs` after the first request, and then with `laterHandler`. */
function switchHandlerAfter(durationMs, initialHandler, laterHandler) {
  let endsAt: number | undefined;
  return (request, response) => {
    endsAt ??= performance.now() + durationMs;
    (performance.now() < endsAt ? initialHandler : laterHandler)(request, response);
  };
}
const servePages = (request, response) => reply(request.url === '/gone' ? 404 : 200)(request, response);

testConcurrently('a 429 pauses its host for the Retry-After delay, and no other host', async () => {
  const network = new MockNetwork();
  const createRateLimitedHandler = (headers) => switchHandlerAfter(1900, reply(429, '', headers), servePages);
  const secondsSite = await network.site('http://seconds.test', createRateLimitedHandler({ 'retry-after': '2' }));
  await network.site(
    'http://date.test',
    createRateLimitedHandler({ date: 'Mon, 01 Jan 2001 00:00:00 GMT', 'retry-after': 'Mon, 01 Jan 2001 00:00:02 GMT' }),
  );
  await network.site('http://no-header.test', createRateLimitedHandler({}));
  const daySite = await network.site('http://day.test', reply(429, '', { 'retry-after': '86400' }));
  await network.site('http://short.test', { '/a': redirect('http://seconds.test/b') });

  await network.expectVerdicts(
    {
      'http://seconds.test/a': 'ok',
      'http://seconds.test/gone': 'broken http_error',
      'http://short.test/a': 'ok',
      'http://date.test/a': 'ok',
      'http://no-header.test/a': 'ok',
      'http://day.test/a': 'unverified rate_limited',
      'http://day.test/b': 'unverified rate_limited',
    },
    { perHost: 1, concurrency: 1 },
  );
  expect(secondsSite.requests[1].at - secondsSite.requests[0].at).toBeGreaterThan(1990);
  expect(daySite.requests).toHaveLength(1);
  expect(daySite.requests[0].at).toBeLessThan(secondsSite.requests[1].at);
});

testConcurrently('a URL that fails only under our own concurrency is ok', async () => {
  const network = new MockNetwork();
  const failureHandlers = {
    s500: reply(500),
    s503: reply(503),
    s508: reply(508),
    reset: (request) => request.socket.destroy(),
  };
  for (const [name, fail] of Object.entries(failureHandlers)) {
    let inFlightCount = 0;
    await network.site(`http://${name}.test`, (request, response) => {
      if (inFlightCount >= 2) return fail(request, response);
      inFlightCount++;
      setTimeout(() => reply(200)(request, response, inFlightCount--), 10);
    });
  }
  const rows = await network.check(
    Object.keys(failureHandlers).flatMap((name) => createNumberedUrls(`http://${name}.test/`, 40)),
  );
  expect(countVerdicts(rows)).toEqual({ ok: 160 });
});

testConcurrently('queue time does not count towards the timeout, and perHost is never exceeded', async () => {
  const network = new MockNetwork();
  const site = await network.site('http://a.test', (request, response) =>
    setTimeout(reply(200), 50, request, response),
  );
  expect(
    countVerdicts(await network.check(createNumberedUrls('http://a.test/', 150), { timeout: '2s', perHost: 2 })),
  ).toEqual({ ok: 150 });
  expect(site.load.peak).toBe(2);
});

testConcurrently('a transient failure is retried, and a timeout affects only its own URL', async () => {
  const network = new MockNetwork();
  const failOnce = (fail) => {
    let count = 0;
    return (request, response) => (count++ === 0 ? fail : reply(200))(request, response);
  };
  await network.site('http://a.test', {
    '/reset': failOnce((request) => request.socket.destroy()),
    '/gateway': failOnce(reply(502)),
    '/slow-once': failOnce(() => {}),
    '/slow': () => {},
    '*': 200,
  });
  const working = ['reset', 'gateway', 'slow-once', 'other'].map((path) => [`http://a.test/${path}`, 'ok']);
  await network.expectVerdicts(
    { 'http://a.test/slow': 'unverified timeout', ...Object.fromEntries(working) },
    { timeout: '2s' },
  );
});

testConcurrently('a dead host is detected once, not for each row', async () => {
  const network = new MockNetwork();
  await network.site('http://live.test', { '*': 200 });
  network.open('http://www.closed.test', 'ECONNREFUSED');
  network.open('http://filtered.test', SILENT);
  const hung = await network.site('http://hung.test', () => {});
  const urls = ['www.closed', 'filtered', 'hung'].flatMap((name) => createNumberedUrls(`http://${name}.test/`, 200));

  const rows = await network.check([...urls, 'http://live.test/'], { timeout: '2s' });
  expect(countVerdicts(rows)).toEqual({ 'broken refused': 200, 'unverified timeout': 400, ok: 1 });
  expect(network.connections.length - hung.requests.length).toBeLessThan(100);
  expect(hung.requests.length).toBeLessThan(50);
});

testConcurrently(
  'a site that blocks the client on both hostnames gives unverified rows, and the run finishes',
  async () => {
    const network = new MockNetwork();
    await network.site('http://a.test', (request, response) =>
      redirect(`https://www.a.test${request.url}`)(request, response),
    );
    const site = await network.site('https://www.a.test', (request, response) => {
      if (site.requests.length > 10) network.setOutage('ECONNREFUSED');
      else reply(200)(request, response);
    });
    const counts = countVerdicts(await network.check(createNumberedUrls('http://a.test/', 100)));
    expect(counts['unverified unreachable']).toBeGreaterThanOrEqual(90);
    expect(Object.keys(counts).filter((verdict) => verdict !== 'ok')).toEqual(['unverified unreachable']);
  },
);

testConcurrently('a run stops without a network, and later resumes with no failure recorded', async () => {
  const network = new MockNetwork();
  const urls = createNumberedUrls('http://h', 60).map((host) => `${host}.test/`);
  const { port } = await startSite({ '*': 200 });
  for (const url of urls) network.open(url, port);
  const out = createTempDirectory();

  network.setOutage('ENETUNREACH');
  await expect(network.check(urls, { out })).rejects.toThrow(/no network/);
  await expect(network.check(urls.slice(0, 1), { out })).rejects.toThrow(/no network/);
  network.setOutage();
  expect(countVerdicts(await network.check(urls, { out }))).toEqual({ ok: 60 });
});

for (const code of ['ENETUNREACH', 'ECONNREFUSED']) {
  testConcurrently(`a network that is lost with ${code} is waited for, and changes no verdict`, async () => {
    const network = new MockNetwork();
    const urls = createNumberedUrls('http://h', 40).flatMap((host) => createNumberedUrls(`${host}.test/`, 2));
    const site = await startSite((request, response) => {
      if (site.requests.length === 20) network.setOutage(code);
      else reply(200)(request, response);
    });
    for (const url of urls) network.open(url, site.port);
    const onNotice = (message) => network.notices.push(message) && network.setOutage();

    const rows = await network.check(urls, { concurrency: 4, onNotice });
    expect(countVerdicts(rows)).toEqual({ ok: 80 });
    expect(rows.filter((row) => !row.robotsOk)).toEqual([]);
    expect(network.notices).toEqual([expect.stringMatching(/Waiting for the network/), 'The network is back.']);
  });
}

testConcurrently('running out of file descriptors changes no verdict', async () => {
  const network = new MockNetwork();
  await network.site('http://a.test', { '*': 200 });
  let remainingFailureCount = 30;
  network.open('http://full.test', 'EMFILE');
  const [failingIpAddress] = network.names.get('full.test');
  const connector = (ipAddress, port) =>
    network.connector(remainingFailureCount-- > 0 ? failingIpAddress : ipAddress, port);
  expect(countVerdicts(await network.check(createNumberedUrls('http://a.test/', 10), {}, { connector }))).toEqual({
    ok: 10,
  });
});

testConcurrently('a site with an incomplete chain still shows that the network is up', async () => {
  const network = new MockNetwork();
  const issuer = await createCertificate({ issuer: await network.root });
  const authority = await network.site('http://ca.test', (_, response) => response.end(issuer.der, authority.close));
  const tls = await createCertificate({ names: ['a.test'], issuer, issuerUrl: 'http://ca.test/' });
  await network.site('https://a.test', redirect('http://gone.test/', 302, { connection: 'close' }), tls);

  await network.expectVerdicts({ 'https://a.test/': 'broken no_such_host' });
  expect(network.notices).toEqual([]);
});

testConcurrently('a host that is slow to accept connections gets an extra retry when many rows remain', async () => {
  const network = new MockNetwork();
  const site = await network.site('http://busy.test', servePages);
  let opensAt: number | undefined;
  network.open('http://busy.test', () => {
    opensAt ??= performance.now() + 1500;
    return performance.now() < opensAt ? SILENT() : connect(site.port, '127.0.0.1');
  });

  expect(countVerdicts(await network.check(createNumberedUrls('http://busy.test/', 300), { timeout: '2s' }))).toEqual({
    ok: 300,
  });
});

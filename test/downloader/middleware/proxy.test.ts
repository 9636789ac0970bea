import { EventEmitter, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ProxyPool, parseProxy } from '../../../src/util/proxies.js';
import { testConcurrently } from '../../support/concurrent-test.js';
import { type Handler, html, listen, redirect, reply, startRawServer, startSite } from '../../support/http-server.js';
import { countVerdicts, createNumberedUrls, MockNetwork } from '../../support/mock-network.js';
import { createTempDirectory, readCsv, runProgram } from '../../support/program.js';
import { startProxy } from '../../support/proxies.js';

/** Starts two sites that only a proxy can reach, because their hostnames are removed from the mock resolver. */
async function startProxiedSites() {
  const network = new MockNetwork();
  const routes = { '/gone': 404, '/407': 407, '/inward': redirect('http://10.0.0.1/'), '*': html('Page') };
  const ports = {
    'a.test:80': (await network.site('http://a.test', routes)).port,
    'a.test:443': (await network.site('https://a.test', routes)).port,
  };
  network.names.clear();
  const allowConnections = <Server extends { port: number }>(server: Server) => {
    network.open(`http://proxy.test:${server.port}`, server.port, '127.0.0.1');
    return server;
  };
  return {
    network,
    allowConnections,
    startAllowedProxy: async (kind, login?) => allowConnections(await startProxy(kind, { login, ports })),
  };
}

/** Starts an HTTP server that responds to CONNECT with 405, as most web servers do. */
function startServerWithoutTunnels(handler: Handler) {
  const response = 'HTTP/1.1 405 Not Allowed\r\nContent-Length: 0\r\n\r\n';
  return listen(createServer(handler).on('connect', (_, socket) => socket.on('error', () => {}).end(response)));
}

function writeProxyList(lines: string[]): string {
  const path = join(createTempDirectory(), 'proxies.txt');
  writeFileSync(path, lines.join('\r\n'));
  return path;
}

for (const kind of ['http', 'socks5']) {
  testConcurrently(`a ${kind} proxy relays every request, and a host that it cannot reach is not broken`, async () => {
    const { network, startAllowedProxy } = await startProxiedSites();
    const proxy = await startAllowedProxy(kind, 'me:secret');
    await network.expectVerdicts(
      {
        'http://a.test/': 'ok',
        'https://a.test/': 'ok',
        'http://a.test/gone': 'broken http_error',
        'https://a.test/407': 'unverified login_required',
        'http://a.test/inward': 'skipped private_address',
        'https://gone.test/': 'unverified unreachable',
      },
      { proxy: proxy.url },
    );
    expect(new Set(network.connections)).toEqual(new Set([`127.0.0.1 ${proxy.port}`]));
    expect(network.notices).toEqual([]);
  });

  testConcurrently(`a ${kind} proxy that rejects the credentials stops the run`, async () => {
    for (const url of ['http://a.test/', 'https://a.test/']) {
      const { network, startAllowedProxy } = await startProxiedSites();
      const proxy = (await startAllowedProxy(kind, 'me:secret')).url.replace('secret', 'wrong');
      await expect(network.check([url], { proxy })).rejects.toThrow('No proxy is working.');
      expect(network.notices).toEqual([
        expect.stringMatching(/^Dropped the proxy 127.0.0.1:\d+: it refused the login.$/),
      ]);
    }
  });
}

testConcurrently('a single proxy that is closed, hangs or speaks another protocol stops the run', async () => {
  const socketHandlers = { closed: undefined, hung() {}, other: (socket) => socket.end('SSH-2.0-server\r\n') };
  const runs = Object.values(socketHandlers).flatMap((handleSocket) =>
    ['http://a.test/', 'https://a.test/'].map(async (url) => {
      const { network, allowConnections } = await startProxiedSites();
      const { port } = handleSocket ? allowConnections(await startRawServer(handleSocket)) : { port: 1 };
      const run = network.check([url], { proxy: `127.0.0.1:${port}`, timeout: '1s' });
      await expect(run).rejects.toMatchObject({ name: 'RunError', message: expect.stringContaining('proxy') });
    }),
  );
  await Promise.all(runs);
});

testConcurrently('requests are distributed over a proxy list, and its dead entries change no verdict', async () => {
  const { network, allowConnections, startAllowedProxy } = await startProxiedSites();
  const workingProxies = [await startAllowedProxy('http', 'me:a:b@c'), await startAllowedProxy('socks5')];
  const hungServer = allowConnections(await startRawServer(() => {}));
  const webServer = allowConnections(await startSite({}));
  const proxyList = writeProxyList([
    '# Bought in May',
    `127.0.0.1:${workingProxies[0].port}:me:a:b@c`,
    `"${workingProxies[1].url}"`,
    '',
    ...[1, hungServer.port, webServer.port].map((port) => `127.0.0.1:${port},`),
  ]);
  const urls = [
    ...createNumberedUrls('http://a.test/', 50),
    ...createNumberedUrls('https://a.test/', 50),
    'http://a.test/gone',
  ];

  expect(countVerdicts(await network.check(urls, { proxyList, timeout: '2s', perHost: 32 }))).toEqual({
    ok: 100,
    'broken http_error': 1,
  });
  for (const { targets } of workingProxies) expect(targets).not.toEqual([]);
  expect(network.notices).toContain('Dropped the proxy 127.0.0.1:1: it does not work (ECONNREFUSED).');
});

testConcurrently('a 404 from a web server that is listed as a proxy is never broken', async () => {
  const urls = createNumberedUrls('http://a.test/', 10);
  for (const serverCount of [1, 2]) {
    const { network, allowConnections } = await startProxiedSites();
    const webServers = await Promise.all(
      Array.from({ length: serverCount }, () => startServerWithoutTunnels(reply(404))),
    );
    const proxy = webServers.map((server) => `127.0.0.1:${allowConnections(server).port}`);
    expect(countVerdicts(await network.check(urls, { proxy }))).toEqual({ 'unverified unreachable': 10 });
  }
});

testConcurrently('a 404 that arrives before the first success of its proxy is still broken', async () => {
  const { network, allowConnections } = await startProxiedSites();
  const events = new EventEmitter();
  const notFoundSent = once(events, 'notFound');
  const proxy = await startServerWithoutTunnels(async (request, response) => {
    if (request.url === 'http://a.test/page') {
      await notFoundSent;
      return void setTimeout(reply(200, html('Page')), 200, request, response);
    }
    reply(404)(request, response);
    if (request.url === 'http://a.test/gone') events.emit('notFound');
  });
  await network.expectVerdicts(
    { 'http://a.test/gone': 'broken http_error', 'http://a.test/page': 'ok' },
    { proxy: `127.0.0.1:${allowConnections(proxy).port}` },
  );
});

testConcurrently('an invalid proxy line is reported by its number, without its content', async () => {
  const run = new MockNetwork().check(['http://a.test/'], { proxyList: writeProxyList(['127.0.0.1:1', 'me,hush']) });
  await expect(run).rejects.toThrow(/^Line 2 of \S+ is not a proxy(?!.*hush)/);
});

testConcurrently('the command line takes its proxy from the environment', async () => {
  const site = await startSite({ '*': 200 });
  const proxy = await startProxy('http', { ports: { 'a.test:80': site.port } });
  const launch = { cwd: createTempDirectory(), input: 'http://a.test/', env: { http_proxy: proxy.url } };
  // If the variable were ignored, the DNS query would go only to a closed port on loopback.
  await runProgram(['check', '-', '--dns-server', `127.0.0.1:${site.port}`], launch);
  expect(readCsv(launch.cwd, 'output/list/results.csv')).toMatchObject([{ verdict: 'ok' }]);
});

test('the environment selects a proxy by scheme, except for loopback and the hosts in no_proxy', () => {
  const environment = {
    HTTPS_PROXY: 'p.test:1',
    all_proxy: 'socks5://p.test:2',
    no_proxy: '.corp.test, b.test:81,10.0.0.0/8',
  };
  const selectProxy = (url, variables = environment) =>
    new ProxyPool([], variables, () => {}).choose(new URL(url), false);
  expect(['https://a.test', 'http://b.test', 'http://notcorp.test'].map((url) => selectProxy(url))).toEqual([
    'http://p.test:1/',
    'socks5://p.test:2',
    'socks5://p.test:2',
  ]);
  for (const host of ['corp.test', 'wiki.corp.test', 'b.test:81', '10.1.2.3', 'localhost', '[::1]']) {
    expect(selectProxy(`http://${host}`)).toBeUndefined();
  }
  expect(() => selectProxy('http://a.test', { http_proxy: 'socks4://p.test:1' })).toThrow(/^http_proxy/);
});

test.each([
  ['p.test:8080', 'http://p.test:8080/'],
  ['me:pw@p.test:8080', 'http://me:pw@p.test:8080/'],
  ['[2a00::1]:80:me:p/w', 'http://me:p%2Fw@[2a00::1]/'],
  ['SOCKS5://p.test:1080:me:pw', 'socks5://me:pw@p.test:1080'],
  ['proxy', undefined],
  ['1.2.3.4,8080', undefined],
  ['1,1.2.3.4:8080', undefined],
])('the proxy %s is parsed as %s', (text, url) => {
  expect(parseProxy(text)).toBe(url);
});

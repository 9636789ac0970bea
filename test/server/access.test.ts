import { connect } from 'node:net';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { html, redirect, startSite } from '../support/http-server.js';
import { createTempDirectory, runProgram } from '../support/program.js';
import { startApi, startServeCommand, TOKEN } from './api-client.js';

/** A server behind a reverse proxy is public, although it listens on loopback. */
const PUBLIC_OPTIONS = { publicName: 'links.test', token: TOKEN };

describe('a server on loopback', () => {
  test.each([
    [{}, 200],
    [{ host: 'localhost:1234' }, 200],
    [{ host: '[::1]:1234', origin: 'http://[::1]:1234', 'sec-fetch-site': 'same-origin' }, 200],
    [{ host: 'other.test' }, 403],
    [{ host: '127.0.0.1.other.test' }, 403],
    [{ host: 'other.test', origin: 'http://other.test' }, 403],
    [{ origin: 'https://other.test' }, 403],
    [{ origin: 'null' }, 403],
    [{ host: 'localhost:1234', origin: 'http://localhost:5678' }, 403],
    [{ 'sec-fetch-site': 'cross-site' }, 403],
  ])('responds to the headers %o with %i', async (headers, status) => {
    const response = await (await startApi()).get('/api/jobs', headers);
    expect(response.status).toBe(status);
    expect(response.headers).toMatchObject({
      'content-security-policy': "frame-ancestors 'none'",
      'x-content-type-options': 'nosniff',
    });
    expect(response.headers).not.toHaveProperty('access-control-allow-origin');
  });

  test('serves the dashboard to a cross-site navigation', async () => {
    const page = await (await startApi()).get('/', { 'sec-fetch-site': 'cross-site' });
    expect(page).toMatchObject({ status: 200, text: expect.stringMatching(/^<!doctype html>/i) });
  });

  test('responds with 404 to an unknown route and 405 to an unsupported method', async () => {
    const api = await startApi();
    expect(await api.get('/nothing')).toMatchObject({ status: 404, json: { message: expect.any(String) } });
    expect(await api.get('/validate')).toMatchObject({ status: 405, headers: { allow: 'POST' } });
  });
});

describe('a token', () => {
  test('is required for every route except /ping', async () => {
    const api = await startApi(PUBLIC_OPTIONS);
    for (const authorization of ['', 'Bearer wrong', `Basic ${TOKEN}`]) {
      for (const path of ['/', '/openapi.json', '/api/jobs', `/api/jobs?token=${TOKEN}`, '/?token=wrong']) {
        expect(await api.get(path, { authorization })).toMatchObject({
          status: 401,
          json: { message: expect.any(String) },
        });
      }
      expect((await api.post('/validate', [], { authorization })).status).toBe(401);
      expect((await api.get('/ping', { authorization })).status).toBe(200);
    }
    expect((await api.get('/api/jobs', { host: 'links.test', origin: 'https://links.test' })).status).toBe(200);
  });

  test('in the dashboard URL is exchanged for a signed HttpOnly, SameSite cookie', async () => {
    const api = await startApi(PUBLIC_OPTIONS);
    const { status, headers } = await api.get(`/?token=${TOKEN}`, { authorization: '' });
    expect([status, headers.location]).toEqual([303, '/']);
    const [cookie, ...attributes] = headers['set-cookie'][0].split('; ');
    expect(attributes).toEqual(expect.arrayContaining(['HttpOnly', 'SameSite=Strict']));
    expect((await api.get('/api/jobs', { authorization: '', cookie })).status).toBe(200);
    const [cookieName, cookieValue] = cookie.split('=');
    expect(cookieValue).not.toContain(TOKEN);
    expect((await api.get('/api/jobs', { authorization: `Bearer ${cookieValue}` })).status).toBe(401);
    expect((await api.get('/api/jobs', { authorization: '', cookie: `${cookieName}=9${cookieValue}` })).status).toBe(
      401,
    );
    expect((await api.post('/validate', [], { authorization: '', cookie, origin: 'http://127.0.0.1:1' })).status).toBe(
      403,
    );
  });

  test.each([
    ['--host', '0.0.0.0'],
    ['--public-name', 'links.test'],
  ])('must be set before serve %s %s starts', async (...args) => {
    const { code, stderr } = await runProgram(['serve', '--port', '0', ...args]);
    expect([code, stderr]).toEqual([2, expect.stringContaining('LINKLEDGER_TOKEN')]);
  });

  test('is read from the environment, and never printed', async () => {
    const server = await startServeCommand(['--out', createTempDirectory()], { env: { LINKLEDGER_TOKEN: TOKEN } });
    expect((await server.get('/api/jobs')).status).toBe(401);
    expect((await server.get('/api/jobs', { authorization: `Bearer ${TOKEN}` })).json).toEqual([]);
    expect(server.output.stderr).not.toContain(TOKEN);
  });
});

test('a port that is in use is a usage error', async () => {
  const { port } = await startSite({});
  const { code, stderr } = await runProgram(['serve', '--port', String(port)]);
  expect([code, stderr]).toEqual([2, expect.stringContaining('the port is in use')]);
});

describe('private targets', () => {
  const PUBLIC_IP = '93.184.216.34';
  const IPS_BY_HOSTNAME = { 'site.test': [PUBLIC_IP], 'lan.test': ['10.0.0.5'], 'both.test': ['10.0.0.5', PUBLIC_IP] };

  /** Injects a resolver, and a connector that records the requested IP address and always connects to loopback. */
  async function startWithMockNetwork(options) {
    const site = await startSite({ '/': html('Home', 'http://lan.test/'), '/away': redirect('http://lan.test/') });
    const requestedIps = new Set();
    const connector = (ipAddress) => requestedIps.add(ipAddress) && connect(site.port, '127.0.0.1');
    const resolver = {
      resolve: async (hostname) => IPS_BY_HOSTNAME[hostname] ?? [hostname],
      hasResponded: true,
      close() {},
    };
    return { api: await startApi(options, { resolver, connector }), requestedIps };
  }

  async function getReasons(api, urls) {
    const { json } = await api.post(
      '/validate',
      urls.map((url, id) => ({ id, url })),
    );
    return Object.values(json)
      .flat()
      .sort((a, b) => a.id - b.id)
      .map(({ reason }) => reason);
  }

  test('get no connection from a public server, whether named directly, redirected to or linked', async () => {
    const { api, requestedIps } = await startWithMockNetwork(PUBLIC_OPTIONS);
    const privateUrls = [
      'lan.test',
      'http://10.0.0.5/',
      'http://0x0a000005/',
      'http://[::ffff:10.0.0.5]/',
      'http://site.test/away',
    ];
    expect(await getReasons(api, privateUrls)).toEqual(privateUrls.map(() => 'private_address'));
    expect(await getReasons(api, ['http://both.test/'])).toEqual(['']);

    const checkJob = await api.waitForJob(api.post('/api/jobs', { command: 'check', urls: privateUrls }));
    expect(checkJob.progress.verdicts).toMatchObject({ ok: 0, skipped: checkJob.progress.total });
    const crawlJob = await api.waitForJob(api.post('/api/jobs', { command: 'crawl', sites: ['http://site.test/'] }));
    expect(crawlJob.progress.verdicts).toMatchObject({ ok: 1, skipped: 1 });
    const privateCrawlJob = await api.waitForJob(
      api.post('/api/jobs', { command: 'crawl', sites: ['http://lan.test/'] }),
    );
    expect(privateCrawlJob).toMatchObject({ state: 'failed', message: expect.stringMatching(/private/) });
    expect([...requestedIps]).toEqual([PUBLIC_IP]);
  });

  test('cannot be reached through the proxy of a public server', async () => {
    vi.stubEnv('http_proxy', 'http://proxy.test:3128');
    onTestFinished(() => vi.unstubAllEnvs());
    const { api, requestedIps } = await startWithMockNetwork(PUBLIC_OPTIONS);
    expect(await getReasons(api, ['http://lan.test/'])).toEqual(['private_address']);
    expect([...requestedIps]).toEqual([]);
  });

  test('are allowed on a loopback server as input, but not as a redirect target', async () => {
    const { api } = await startWithMockNetwork({});
    expect(await getReasons(api, ['http://lan.test/', 'http://site.test/away'])).toEqual(['', 'private_address']);
  });

  test('are allowed on a public server with --allow-private', async () => {
    const { api } = await startWithMockNetwork({ ...PUBLIC_OPTIONS, allowPrivate: true });
    expect(await getReasons(api, ['http://lan.test/', 'http://site.test/away'])).toEqual(['', '']);
  });

  test('a pattern with catastrophic backtracking cannot block a public server', async () => {
    const site = await startSite({ '/': html('Home', `/${'a'.repeat(80)}!`), '*': html('Page') });
    const api = await startApi({ ...PUBLIC_OPTIONS, allowPrivate: true });
    const startCrawl = (pattern) =>
      api.post('/api/jobs', { command: 'crawl', sites: [site.origin], options: { exclude: pattern } });
    expect(await api.waitForJob(startCrawl('(a+)+$'))).toMatchObject({ state: 'finished', progress: { done: 2 } });
    expect(await startCrawl('(a+)+\\1$')).toMatchObject({
      status: 400,
      json: { message: expect.stringMatching(/too slow/) },
    });
  });
});

import { expect, test } from 'vitest';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { startApi, startBlockingSite, waitUntil } from './api-client.js';

const toItems = (urls) => urls.map((url, index) => ({ id: String(index), url }));

test('/ping responds with pong', async () => {
  const api = await startApi();
  expect(await api.get('/ping')).toMatchObject({ status: 200, text: '{"message":"pong"}' });
});

test('/validate groups items into three arrays in request order, and any HTTP response is a success', async () => {
  const { origin } = await startSite({
    '/': html('Home'),
    '/old': redirect('/secret'),
    '/secret': html('Secret'),
    '/robots.txt': reply(200, 'User-agent: *\nDisallow: /secret'),
  });
  const closedSite = await startSite({});
  closedSite.close();
  const api = await startApi();
  const { status, json } = await api.post('/validate', [
    { id: 'a', url: `${origin}/gone`, note: 'ignored' },
    { id: 'b', req_url: `${origin}/old` },
    { id: 3, url: `${origin}/` },
    { id: 'a', url: `${origin}/` },
    { id: 'e', url: ` ${closedSite.origin}/x` },
    { id: 'f', url: 'not a URL' },
    { id: 'g' },
    { url: 'mailto:someone@example.com' },
  ]);

  expect(status).toBe(200);
  const okFields = { http_status: 200, verdict: 'ok', reason: '' };
  expect(json.http_success).toEqual([
    { id: 'a', end_url: `${origin}/gone`, http_status: 404, robots_ok: true, verdict: 'broken', reason: 'http_error' },
    { id: 'b', end_url: `${origin}/secret`, robots_ok: false, ...okFields },
    { id: 3, end_url: `${origin}/`, robots_ok: true, ...okFields },
    { id: 'a', end_url: `${origin}/`, robots_ok: true, ...okFields },
  ]);
  expect(json.http_errors).toMatchObject([
    { id: 'e', req_url: ` ${closedSite.origin}/x`, suggestion: expect.stringMatching(/refuses/) },
  ]);
  expect(json.other_errors.map(({ id, message }) => [id, message.length > 0])).toEqual([
    ['f', true],
    ['g', true],
    ['8', true],
  ]);
});

test('an empty list gets three empty arrays', async () => {
  const api = await startApi();
  expect((await api.post('/validate', [])).json).toEqual({ http_success: [], http_errors: [], other_errors: [] });
});

test('a list gets a response even if every DNS lookup times out', async () => {
  const resolve = async () => ({ kind: 'error', stage: 'dns', code: 'TIMEOUT' });
  const api = await startApi({}, { resolver: { resolve, hasResponded: false, close() {} } });
  const { status, json } = await api.post('/validate', toItems(['a.test', 'b.test']));
  expect(status).toBe(200);
  expect(json.http_errors.map(({ verdict }) => verdict)).toEqual(['unverified', 'unverified']);
});

test.each([
  ['working', 'broken'],
  ['failing', 'unverified'],
])('with a %s resolver, NXDOMAIN is %s', async (state, expectedVerdict) => {
  const resolve = async () => ({ kind: 'error', stage: 'dns', code: 'NO_SUCH_HOST' });
  const api = await startApi(
    {},
    { resolver: { resolve, checkResolver: async () => state, hasResponded: true, close() {} } },
  );
  const { json } = await api.post('/validate', toItems(['http://www.a.test/']));
  expect(json.http_errors.map(({ verdict }) => verdict)).toEqual([expectedVerdict]);
});

test.each([
  ['bad JSON', '[{"url": "http://me:hunter2@', 'application/json', 400, /not valid JSON/],
  ['no body', '', 'application/json', 400, /not valid JSON/],
  ['an object', '{"url":"a.test"}', 'application/json; charset=utf-8', 400, /expected array/],
  ['a number as url', '[{},{"url":5}]', 'Application/JSON', 400, /at 1\.url/, '1.url'],
  ['another media type', '[]', 'text/plain', 415, /application\/json/],
  ['no media type', '[]', '', 415, /application\/json/],
  ['too many rows', JSON.stringify(Array(10_001).fill({})), 'application/json', 413, /10,000 URLs/],
])('%s is rejected with a message', async (_, body, mediaType, status, message, field = undefined) => {
  const api = await startApi();
  const response = await api.post('/validate', body, { 'content-type': mediaType });
  expect([response.status, response.json]).toEqual([status, { message: expect.stringMatching(message), field }]);
  expect(response.text).not.toContain('hunter2');
});

test.each([{}, { 'transfer-encoding': 'chunked' }])('a body over the limit gets 413 (%o)', async (headers) => {
  const api = await startApi();
  const body = `[${' '.repeat(8 * 2 ** 20)}]`;
  const response = await api.post('/validate', body, {
    'content-type': 'application/json',
    connection: 'keep-alive',
    ...headers,
  });
  expect(response).toMatchObject({ status: 413, json: { message: 'The body is over the limit of 8 MiB.' } });
});

test('50 clients with 100 URLs each get their own results, under one per-host limit and with one robots.txt request', async () => {
  const getExpectedStatus = (path) => (path.endsWith('7') || path === '/robots.txt' ? 404 : 200);
  const site = await startSite((request, response) =>
    setImmediate(reply(getExpectedStatus(request.url)), request, response),
  );
  const api = await startApi({ perHost: 4 });
  const lists = Array.from({ length: 50 }, (_, client) =>
    Array.from({ length: 100 }, (_, row) => `${site.origin}/${client}/${row}`),
  );
  const responses = await Promise.all(lists.map((urls) => api.post('/validate', toItems(urls))));

  expect(
    responses.map(({ json }) => json.http_success.map(({ id, end_url, http_status }) => [id, end_url, http_status])),
  ).toEqual(lists.map((urls) => urls.map((url, row) => [String(row), url, getExpectedStatus(url)])));
  expect(site.load.peak).toBeLessThanOrEqual(4);
  expect(site.count('/robots.txt')).toBe(1);
  expect(site.requests).toHaveLength(5001);
});

test('jobs and /validate share the per-host limit', async () => {
  const site = await startBlockingSite();
  const api = await startApi({ perHost: 2 });
  const job = await api.post('/api/jobs', {
    command: 'check',
    urls: [1, 2, 3].map((n) => `${site.origin}/blocked${n}`),
  });
  await waitUntil(() => expect(site.load.now).toBe(2));
  const otherSite = await startSite({ '*': 200 });
  const pendingResponse = api.post('/validate', toItems([`${site.origin}/a`, otherSite.origin]));
  await waitUntil(() => expect(otherSite.count('/robots.txt')).toBe(1));
  expect(site.count('/a')).toBe(0);
  site.unblock();
  expect((await pendingResponse).json.http_success).toHaveLength(2);
  expect(await api.waitForJob(job)).toMatchObject({ state: 'finished' });
});

test('a client that disconnects cancels its call, and releases its host slots', async () => {
  const site = await startBlockingSite();
  const api = await startApi({ perHost: 2, timeout: '10m' });
  const abortController = new AbortController();
  const urls = Array.from({ length: 50 }, (_, row) => `${site.origin}/blocked${row}`);
  const pendingResponse = api.post('/validate', toItems(urls), {}, abortController.signal).catch(() => {});
  await waitUntil(() => expect(site.load.now).toBe(2));
  abortController.abort();
  await pendingResponse;
  await waitUntil(() => expect(site.load.now).toBe(0));

  expect((await api.post('/validate', toItems([site.origin]))).json.http_success).toHaveLength(1);
  expect(site.requests.filter(({ path }) => path.startsWith('/blocked'))).toHaveLength(2);
});

test('a call still gets robots.txt when the call that was fetching it is aborted', async () => {
  const site = await startSite({
    '*': 200,
    '/robots.txt': (request, response) =>
      site.count('/robots.txt') > 1 && reply(200, 'User-agent: *\nDisallow: /b')(request, response),
  });
  const api = await startApi({ timeout: '10m' });
  const firstCallController = new AbortController();
  api.post('/validate', toItems([`${site.origin}/a`]), {}, firstCallController.signal).catch(() => {});
  await waitUntil(() => expect(site.count('/robots.txt')).toBe(1));
  const secondResponse = api.post('/validate', toItems([`${site.origin}/b`]));
  await waitUntil(() => expect(site.count('/b')).toBe(1));
  firstCallController.abort();
  expect((await secondResponse).json.http_success).toMatchObject([{ http_status: 200, robots_ok: false }]);
});

test('a call above the limit on concurrent calls gets 429', async () => {
  const site = await startBlockingSite();
  const api = await startApi({ timeout: '10m' });
  const calls = Array.from({ length: 201 }, () => api.post('/validate', toItems([`${site.origin}/blocked`])));
  expect(await Promise.race(calls)).toMatchObject({ status: 429, headers: { 'retry-after': '5' } });
  site.unblock();
  expect((await Promise.all(calls)).filter(({ status }) => status === 200)).toHaveLength(200);
});

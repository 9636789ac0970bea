import { expect, test } from 'vitest';
import { createRedirectMiddleware } from '../../../src/downloader/middleware/redirect.js';
import { inheritFragment } from '../../../src/model/fragment.js';
import { testConcurrently } from '../../support/concurrent-test.js';
import { html, redirect, reply } from '../../support/http-server.js';
import { MockNetwork } from '../../support/mock-network.js';

const PAGE = html('Page', '/');
const createHstsHeader = (value: string) => ({ 'strict-transport-security': value });

/** Follows `url` through `responses`, a map from URL to status and headers, and returns the requests that were made. */
async function recordRequests(url: string, responses: Record<string, [number, object]>, options = {}, rules = []) {
  const requests: Record<string, string>[] = [];
  const send = async ({ url, headers }) => {
    const entries = headers.flatMap((name, index) => (index % 2 === 0 ? [[name, headers[index + 1]]] : []));
    requests.push({ url: url.href, ...Object.fromEntries(entries) });
    const [status, responseHeaders] = responses[url.href] ?? [200, {}];
    return { kind: 'response', status, headers: responseHeaders, timeMs: 0 };
  };
  await createRedirectMiddleware(send, rules, false)(new URL(url), { getBodyMode: () => 'none', ...options });
  return requests;
}

testConcurrently('HSTS upgrades the rest of a chain, and no other row', async () => {
  const network = new MockNetwork();
  await network.site('https://a.test', {
    '/same': redirect('http://a.test/page', 301, createHstsHeader('max-age="60"')),
    '/sub': redirect('http://sub.a.test/page', 301, createHstsHeader('Max-Age=60; includeSubDomains')),
    '/host-only': redirect('http://sub.a.test/page', 301, createHstsHeader('max-age=60')),
    '/deleted': redirect('http://a.test/page', 301, createHstsHeader('max-age=0')),
    '/page': PAGE,
  });
  await network.site('https://sub.a.test', { '/page': PAGE });
  await network.site('http://a.test', { '/cleartext': redirect('/page', 301, createHstsHeader('max-age=60')) });
  await network.site('http://sub.a.test', {});
  const expected = Object.entries({
    'https://a.test/same': 'ok',
    'https://a.test/sub': 'ok',
    'https://a.test/host-only': 'broken http_error',
    'https://a.test/deleted': 'broken http_error',
    'http://a.test/cleartext': 'broken http_error',
    'http://a.test/page': 'broken http_error',
  });
  await network.expectVerdicts(Object.fromEntries(expected), { concurrency: 1 });
  await network.expectVerdicts(Object.fromEntries(expected.toReversed()), { concurrency: 1 });
});

test("a site's HSTS policy upgrades its own http links", async () => {
  const options = { siteRoot: new URL('https://a.test/') };
  const listUrls = async (url, headers) =>
    (await recordRequests(url, { 'https://a.test/': [200, headers] }, options)).map((request) => request.url);
  const policy = createHstsHeader('max-age=60');
  expect(await listUrls('http://a.test/x', policy)).toEqual(['https://a.test/', 'https://a.test/x']);
  expect(await listUrls('http://a.test/x', {})).toEqual(['https://a.test/', 'http://a.test/x']);
  expect(await listUrls('http://b.test/x', policy)).toEqual(['http://b.test/x']);
});

test('a host under a preloaded top-level domain is never requested over http', async () => {
  expect(await recordRequests('http://tool.dev/x', {})).toEqual([{ url: 'https://tool.dev/x' }]);
});

test('Referer follows the default referrer policy on each hop', async () => {
  const options = { referrer: 'https://user:secret@a.test/page?q=1#part', destination: 'image' };
  const chain = ['https://a.test/1', 'https://b.test/2', 'https://a.test/3', 'http://b.test/4', 'https://a.test/5'];
  const responses = Object.fromEntries(chain.slice(1).map((location, index) => [chain[index], [302, { location }]]));
  const requests = await recordRequests(chain[0], responses, options);

  expect(requests.map(({ referer }) => referer)).toEqual([
    'https://a.test/page?q=1',
    'https://a.test/',
    'https://a.test/',
    undefined,
    undefined,
  ]);
  expect(requests[0].accept).toMatch(/^image\//);
  const rules = [{ name: 'referer', value: 'https://own.test/' }];
  expect(await recordRequests(chain[0], {}, options, rules)).toMatchObject([{ referer: 'https://own.test/' }]);
});

testConcurrently('only 301, 302, 303, 307 and 308 are followed to their Location', async () => {
  const network = new MockNetwork();
  const statuses = [300, 301, 302, 303, 304, 305, 306, 307, 308, 399];
  const routes = statuses.map((status) => [`/${status}`, redirect('/page', status)]);
  await network.site('http://a.test', { ...Object.fromEntries(routes), '/page': PAGE });
  const rows = await network.check(statuses.map((status) => `http://a.test/${status}`));
  expect(statuses.filter((_, index) => rows[index].verdict === 'ok')).toEqual([301, 302, 303, 307, 308]);
});

testConcurrently('no request is sent to a port that browsers block', async () => {
  const network = new MockNetwork();
  const blocked = await network.site('http://a.test:6000', { '*': PAGE });
  await network.site('http://a.test:6001', { '/': PAGE, '/away': redirect('http://a.test:6000/') });
  await network.expectVerdicts({
    'http://a.test:6000/': 'broken refused',
    'http://a.test:6001/away': 'broken refused',
    'http://a.test:6001/': 'ok',
  });
  expect(blocked.requests).toEqual([]);
});

testConcurrently("the request path has Chromium's escapes, and the query does not", async () => {
  const network = new MockNetwork();
  await network.site('http://a.test', { '/a%7Cb%5E?c|d': PAGE });
  await network.expectVerdicts({ 'http://a.test/a|b^?c|d': 'ok' });
});

testConcurrently('the final URL has the fragment at which a browser ends', async () => {
  const network = new MockNetwork();
  const site = await network.site('http://a.test', {
    '/inherited': redirect('/plain#first'),
    '/replaced': redirect('/own#first'),
    '/refreshed': redirect('/refresh#first'),
    '/plain': redirect('/page'),
    '/own': redirect('/page#second'),
    '/refresh': reply(200, PAGE, { refresh: '0;url=/page' }),
    '/page': PAGE,
  });
  const expected = {
    inherited: '#first',
    replaced: '#second',
    refreshed: '',
    plain: '',
    'plain#row': '#row',
    'own#row': '#second',
  };
  const rows = await network.check(Object.keys(expected).map((path) => `http://a.test/${path}`));

  expect(rows.map(({ finalUrl }) => finalUrl)).toEqual(
    Object.values(expected).map((fragment) => `http://a.test/page${fragment}`),
  );
  expect(site.requests.filter(({ path }) => path.includes('#'))).toEqual([]);
});

test("a refresh does not inherit a row's fragment", () => {
  const result = { finalUrl: 'http://a.test/new', redirects: [{ url: 'http://a.test/old', status: 200 }] };
  expect(inheritFragment(result, 'http://a.test/old#part')).toBe('http://a.test/new');
});

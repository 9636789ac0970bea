import { expect, test } from 'vitest';
import { getRootUrl } from '../../src/crawler/scope.js';
import { crawl, RunError } from '../../src/index.js';
import { getRequestedPaths, runCrawl, startMockNetwork } from '../support/crawls.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { createTempDirectory, runProgram } from '../support/program.js';

test('a start URL that redirects to www changes the scope, with a notice', async () => {
  const { runEnvironment, hosts } = await startMockNetwork({
    'site.test': (request, response) => redirect(`http://www.site.test${request.url}`, 301)(request, response),
    'www.site.test': { '/': html('Home', '/a', 'http://site.test/b'), '/a': html('A'), '/b': html('B', '/c') },
  });
  const { rows, notices, gaps } = await runCrawl(
    'http://site.test',
    { origin: 'http://www.site.test' },
    runEnvironment,
  );

  expect(Object.entries(rows).map(([url, { depth, internal }]) => `${url} ${depth} ${internal}`)).toEqual([
    'http://site.test/ 0 true',
    '/ 0 true',
    'http://site.test/b 1 true',
    '/a 1 true',
    '/b 1 true',
    '/c 2 true',
  ]);
  expect(notices).toEqual(['http://site.test/ has moved, so http://www.site.test/ is crawled.']);
  expect(gaps).toEqual({});
  expect(hosts['www.site.test'].count('/')).toBe(1);
});

test('a schemeless start URL has one row, under the URL that responded', async () => {
  const { runEnvironment, hosts } = await startMockNetwork({
    'site.test': { '/': html('Home', '/a'), '/a': html('A', '/') },
  });
  const { table } = await runCrawl('site.test', { maxUrls: 2 }, runEnvironment);

  expect(table).toMatchObject([
    {
      site: 'site.test/',
      url: 'http://site.test/',
      depth: '0',
      in_links: '1',
      detail: expect.stringContaining('https'),
    },
    { url: 'http://site.test/a', verdict: 'ok' },
  ]);
  expect(getRequestedPaths(hosts['site.test'])).toEqual(['/', '/a']);
});

test.each([{ maxUrls: 1 }, { include: ['/docs/'] }, { exclude: ['/en/$'] }, { depth: 0 }])(
  'the redirect target of a start URL is parsed despite %j',
  async (options) => {
    const site = await startSite({ '/': redirect('/en/'), '/en/': html('Home', '/docs/'), '/docs/': html('Docs') });
    const { outcomes } = await runCrawl(site.origin, options);
    expect(outcomes).toEqual({ '/': 'ok', '/en/': 'ok', '/docs/': expect.any(String) });
  },
);

test.each([
  ['http://a.test/', 'https://www.a.test/en/home', 'https://www.a.test/'],
  ['http://a.test/', 'http://shop.a.test/catalog/all', 'http://shop.a.test/'],
  ['http://a.test/docs', 'http://a.test/docs/intro/', 'http://a.test/docs/'],
  ['http://a.test/docs/', 'http://a.test/docs', 'http://a.test/docs/'],
  ['http://a.test/docs/v1.2', 'http://a.test/docs/v1.2/', 'http://a.test/docs/v1.2/'],
  ['http://a.test/docs/a.html', 'http://a.test/docs/a.html', 'http://a.test/docs/'],
  ['http://a.test/docs/intro', 'http://a.test/docs/intro', 'http://a.test/docs/'],
  ['http://a.test/latest/', 'http://a.test/3.1/intro', 'http://a.test/3.1/'],
  ['http://a.test/docs/', 'http://b.test/docs/intro', 'http://b.test/docs/'],
  ['http://a.test/', 'http://b.test/en/', 'http://b.test/'],
  ['http://a.test/', 'http://b.test/de/home', 'http://b.test/de/'],
  ['http://a.test/', 'http://b.test/index.php', 'http://b.test/'],
  ['http://a.test/', 'http://social.test/someone', 'http://social.test/someone/'],
])('the start URL %s with the final URL %s has the root %s', (startUrl, finalUrl, expectedRoot) => {
  expect(getRootUrl(new URL(startUrl), new URL(finalUrl)).href).toBe(expectedRoot);
});

test.each([
  ['403 Forbidden', { '/': 403 }],
  ['404 Not Found', { '/': redirect('/gone') }],
  ['not an HTML page', { '/': reply(200, '{}', { 'content-type': 'application/json' }) }],
  ['--no-obey-robots', { '/': html('Home'), '/robots.txt': 'User-agent: *\nDisallow: /' }],
  ['between requests', { '/': html('Home'), '/robots.txt': 'User-agent: *\nCrawl-delay: 86400' }],
])('a start URL that cannot be crawled fails the run with "%s"', async (expectedMessage, routes) => {
  const error = await crawl((await startSite(routes)).origin)
    .finish()
    .catch((caught) => caught);
  expect(error).toBeInstanceOf(RunError);
  expect(error.message).toContain(expectedMessage);
});

test('the command exits with 3 for a failed start, 1 for --fail-on and 0 otherwise', async () => {
  const site = await startSite({ '/': html('Home', '/gone'), '/forbidden/': 403 });
  const getExitCode = async (...args) => (await runProgram(['crawl', ...args], { cwd: createTempDirectory() })).code;
  const exitCodes = [
    getExitCode(`${site.origin}/forbidden/`),
    getExitCode(site.origin, '--fail-on', 'broken'),
    getExitCode(site.origin),
  ];
  expect(await Promise.all(exitCodes)).toEqual([3, 1, 0]);
});

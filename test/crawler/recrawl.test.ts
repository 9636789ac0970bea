import { createHash } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { crawl, findOrphans } from '../../src/index.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv } from '../support/program.js';

const PAST_DATE = 'Wed, 01 Jan 2020 00:00:00 GMT';

/** Serves each string in `pages` with an ETag. `downloadedPaths` lists the paths whose bodies were sent. */
async function startSiteWithEtags(pages, getHeaders = (_path) => ({})) {
  const downloadedPaths = [];
  const site = await startSite((request, response) => {
    const page = pages[request.url] ?? reply(404);
    if (typeof page !== 'string') return page(request, response);
    const headers = { etag: `"${createHash('md5').update(page).digest('hex')}"`, ...getHeaders(request.url) };
    if (request.headers['if-none-match'] === headers.etag) return response.writeHead(304, headers).end();
    downloadedPaths.push(request.url);
    const type = request.url.endsWith('.css') ? 'text/css' : 'text/html';
    reply(200, page, { 'content-type': type, ...headers })(request, response);
  });
  const out = createTempDirectory();
  async function runCrawl(options = {}) {
    downloadedPaths.length = site.requests.length = 0;
    await crawl(site.origin, { out, format: 'links', ...options }).finish();
    return downloadedPaths.toSorted();
  }
  const readOutputs = (directory = out) => [
    readCsv(directory, 'results.csv').map(({ time_ms, checked_at, ...row }) => row),
    ...['broken-links.csv', 'issues.csv', 'links.csv', 'sitemap.xml'].map((name) =>
      readFileSync(join(directory, name), 'utf8'),
    ),
  ];
  const getRequestedPaths = () => site.requests.map(({ path }) => path).filter((path) => !/robots|sitemap/.test(path));
  return { site, out, downloadedPaths, runCrawl, readOutputs, getRequestedPaths };
}

const createSmallSite = () => ({
  '/': `${html('Home', '/a#nowhere', '/old', '/missing')}<link rel=stylesheet href=/s.css><h1>Hello</h1>`,
  '/a': `${html('A', '/b')}<meta name=description content=First><img src=/x.png>`,
  '/old': redirect('/b', 301),
  '/b': html('B', '/'),
  '/s.css': 'a { background: url(/gone.png) }',
});

test('an unchanged site is not downloaded again, and gives the same outputs', async () => {
  const { out, runCrawl, readOutputs } = await startSiteWithEtags(createSmallSite(), () => ({
    'last-modified': PAST_DATE,
  }));
  const options = { extract: 'heading=h1', keep: 1 };
  await runCrawl(options);
  const firstOutputs = readOutputs();
  for (let runCount = 0; runCount < 2; runCount++) {
    expect(await runCrawl(options)).toEqual([]);
    expect(readOutputs()).toEqual(firstOutputs);
    expect(readCsv(out, 'changes.csv')).toEqual([]);
  }
  expect(firstOutputs[0][0]).toMatchObject({ status: '200', title: 'Home', heading: 'Hello' });
});

test('a changed page is read again, and the outputs are those of a first crawl', async () => {
  const pages = createSmallSite();
  const { runCrawl, readOutputs } = await startSiteWithEtags(pages);
  await runCrawl();
  Object.assign(pages, { '/a': html('A2', '/c'), '/c': html('C') });
  expect(await runCrawl()).toEqual(['/a', '/c']);
  const freshDirectory = createTempDirectory();
  await runCrawl({ out: freshDirectory });
  expect(readOutputs()).toEqual(readOutputs(freshDirectory));
});

test.each([
  { extract: 'heading=h1' },
  { savePages: true },
  { pageTypes: 'txt' },
  { userAgent: 'Other/1' },
  { header: 'Accept-Language: de' },
  { refetch: true },
])('pages are downloaded again with %o', async (options) => {
  const { runCrawl } = await startSiteWithEtags({ '/': html('Home') });
  await runCrawl();
  expect(await runCrawl(options)).toEqual(['/']);
});

test('a saved page is updated at the same path, and a deleted one is downloaded again', async () => {
  const pages = { '/': html('Home', '/a', '/b'), '/a': html('A'), '/b': html('B') };
  const { site, out, runCrawl } = await startSiteWithEtags(pages);
  const getSavedPath = (name) => join(out, 'pages', `127.0.0.1_${site.port}`, name);
  await runCrawl({ savePages: true });
  expect(await runCrawl({ savePages: true })).toEqual([]);
  rmSync(getSavedPath('a.html'));
  pages['/b'] = html('New B');
  expect(await runCrawl({ savePages: true })).toEqual(['/a', '/b']);
  expect(['a.html', 'b.html'].map((name) => readFileSync(getSavedPath(name), 'utf8'))).toEqual([
    pages['/a'],
    pages['/b'],
  ]);
});

test('orphans downloads an unchanged page again, and a file that it references stays in use', async () => {
  const pages = { '/': `${html('Home')}<p>Opening hours and prices</p><script>load('data.json')</script>` };
  const { site, out, downloadedPaths } = await startSiteWithEtags(pages);
  const files = createTempDirectory();
  for (const name of ['index.html', 'data.json', 'old.pdf']) writeFileSync(join(files, name), pages['/']);
  const readOrphans = async () =>
    (await findOrphans(site.origin, { out, files }).finish()) && readCsv(out, 'orphans.csv');
  const firstOutputs = await readOrphans();
  expect(firstOutputs.filter(({ certainty }) => certainty === 'orphan')).toMatchObject([{ path: 'old.pdf' }]);
  expect(await readOrphans()).toEqual(firstOutputs);
  expect(downloadedPaths).toEqual(['/', '/']);
});

test('a caller that iterates over the pages gets every body', async () => {
  const { site, out, runCrawl } = await startSiteWithEtags({ '/': html('Home') });
  await runCrawl();
  const bodies = [];
  for await (const { body } of crawl(site.origin, { out })) bodies.push(body);
  expect(bodies).toEqual([html('Home')]);
});

test('a change of X-Robots-Tag alone is detected', async () => {
  let headers = {};
  const { runCrawl, readOutputs } = await startSiteWithEtags({ '/': html('Home', '/a'), '/a': html('A') }, (path) =>
    path === '/a' ? headers : {},
  );
  await runCrawl();
  headers = { 'x-robots-tag': 'noindex' };
  await runCrawl();
  expect(readOutputs().at(-1)).not.toContain('/a<');
});

test('a page that was truncated, or whose Last-Modified is not in the past, is requested unconditionally', async () => {
  const { site, runCrawl } = await startSiteWithEtags({
    '/': html('Home', '/truncated', '/now', '/dated'),
    '/truncated': (_, response) => {
      response.writeHead(200, { 'content-type': 'text/html', 'content-length': 999, etag: '"1"' });
      response.write(html('Cut'), () => response.destroy());
    },
    '/now': reply(200, html('Now'), { 'last-modified': new Date(Date.now() + 600_000).toUTCString() }),
    '/dated': reply(200, html('Dated'), { 'last-modified': PAST_DATE }),
  });
  await runCrawl();
  await runCrawl();
  const conditionalRequests = site.requests.filter(
    ({ headers }) => headers['if-none-match'] || headers['if-modified-since'],
  );
  expect(conditionalRequests.map(({ path }) => path)).toEqual(['/', '/dated']);
});

test('a conditional request that the server rejects is repeated unconditionally', async () => {
  const { runCrawl, readOutputs } = await startSiteWithEtags({
    '/': (request, response) =>
      reply(request.headers['if-none-match'] ? 412 : 200, html('Home'), { etag: '"1"' })(request, response),
  });
  await runCrawl();
  await runCrawl();
  expect(readOutputs()[0]).toMatchObject([{ verdict: 'ok', title: 'Home' }]);
});

test('--recheck problems requests the start page, the problem URLs and the pages that link to them', async () => {
  const pages = {
    '/': html('Home', '/a', '/old', '/c'),
    '/old': redirect('/b', 301),
    '/a': html('A', '/typo', '/later'),
    '/b': html('B', '/deep'),
    '/c': html('C'),
    '/deep': html('Deep'),
  };
  const { runCrawl, readOutputs, getRequestedPaths } = await startSiteWithEtags(pages);
  await runCrawl();
  Object.assign(pages, { '/a': html('A', '/c', '/later'), '/later': html('Later') });
  await runCrawl({ recheck: 'problems' });
  expect(getRequestedPaths()).toEqual(['/', '/a', '/later']);
  const freshDirectory = createTempDirectory();
  await runCrawl({ out: freshDirectory });
  expect(readOutputs()).toEqual(readOutputs(freshDirectory));
});

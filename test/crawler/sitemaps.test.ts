import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { MAX_SITEMAPS, readSitemaps, SitemapFetcher } from '../../src/crawler/sitemap-reader.js';
import { crawl } from '../../src/index.js';
import { runCrawl, startMockNetwork, urlset } from '../support/crawls.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv } from '../support/program.js';

const createSitemapIndex = (...urls) =>
  `<sitemapindex>${urls.map((url) => `<sitemap><loc>${url}</loc></sitemap>`).join('')}</sitemapindex>`;
const GZIPPED_SITEMAP = gzipSync(urlset('/listed'));

test.each([
  ['gzip', reply(200, GZIPPED_SITEMAP, { 'content-type': 'application/octet-stream' })],
  ['gzipped twice', reply(200, gzipSync(GZIPPED_SITEMAP), { 'content-encoding': 'gzip' })],
  ['plain XML', urlset('/listed')],
])('a sitemap named .gz is read when it is %s, and its pages are crawled', async (_, sitemap) => {
  const site = await startSite({
    '/': html('Home'),
    '/robots.txt': 'Sitemap: /s.xml.gz',
    '/s.xml.gz': sitemap,
    '/listed': html('Listed', '/behind'),
  });
  const { table, gaps } = await runCrawl(site.origin);

  expect(table.map(({ url, depth }) => [url.slice(site.origin.length), depth])).toEqual([
    ['/', '0'],
    ['/behind', ''],
    ['/listed', ''],
  ]);
  expect(gaps).toEqual({});
});

test('a sitemap with stray whitespace at the default path is read, and entries of other sites are ignored', async () => {
  const { runEnvironment } = await startMockNetwork({
    'site.test': {
      '/': html('Home'),
      '/sitemap.xml': `\n<?xml version="1.0"?>${urlset('\n  http://site.test/a?x=1&amp;y=2\n', 'http://other.test/')}`,
    },
  });
  expect(Object.keys((await runCrawl('http://site.test', {}, runEnvironment)).rows)).toEqual(['/', '/a?x=1&y=2']);
});

test('an index with a cycle and an empty child gives its good pages and one warning', async () => {
  const site = await startSite({
    '/': html('Home'),
    '/robots.txt': 'Sitemap: /i.xml',
    '/i.xml': createSitemapIndex('/i.xml', '/old.xml', '/empty.xml', '/good.xml'),
    '/old.xml': redirect('/i.xml', 301),
    '/empty.xml': '',
    '/good.xml': urlset('/listed'),
  });
  const { rows, gaps } = await runCrawl(site.origin);

  expect(Object.keys(rows)).toEqual(['/', '/listed']);
  expect(gaps).toEqual({ '/empty.xml': 'sitemap' });
  expect([site.count('/good.xml'), site.count('/empty.xml')]).toEqual([1, 1]);
});

test('infinitely nested sitemap indexes are cut off and reported as a gap', async () => {
  const serveNestedIndex = (request, response) => reply(200, createSitemapIndex(`${request.url}x`))(request, response);
  const site = await startSite({ '/': html('Home'), '/robots.txt': 404, '*': serveNestedIndex });
  expect((await runCrawl(site.origin)).gaps).toEqual({ '/sitemap.xmlxxxxx': 'sitemap' });
});

test('a site that responds to every guessed sitemap URL with a page is complete', async () => {
  const site = await startSite({ '*': html('Home') });
  expect((await runCrawl(site.origin)).gaps).toEqual({});
});

test("a directory's own sitemap is read in addition to the one in robots.txt", async () => {
  const site = await startSite({
    '/docs/': html('Docs'),
    '/robots.txt': 'Sitemap: /all.xml',
    '/all.xml': urlset('/docs/a', '/shop'),
    '/docs/sitemap.xml': urlset('/docs/b'),
  });
  expect(Object.keys((await runCrawl(`${site.origin}/docs/`)).rows)).toEqual(['/docs/', '/docs/a', '/docs/b']);
});

test('a sitemap that lists pages under www leads to them on a site that has none', async () => {
  const { runEnvironment } = await startMockNetwork({
    'site.test': { '/': html('Home'), '/sitemap.xml': urlset('http://www.site.test/a'), '/a': html('A', '/b') },
    'www.site.test': { '/a': redirect('http://site.test/a', 301) },
  });
  expect((await runCrawl('http://site.test', {}, runEnvironment)).outcomes).toMatchObject({
    '/a': 'ok',
    '/b': 'http_error',
  });
});

test('no more sitemaps are fetched once a limit is reached', async () => {
  const site = await startSite({
    '/': html('Home'),
    '/sitemap.xml': createSitemapIndex('/1.xml', '/2.xml', '/3.xml'),
    '/1.xml': urlset('/a'),
    '/2.xml': urlset('/b'),
  });
  expect((await runCrawl(site.origin, { maxUrls: 2 })).gaps).toEqual({ '/b': 'max_urls' });
  expect(site.count('/3.xml')).toBe(0);
});

test('a limit omits the later rows of an oversized sitemap, and a discovered page is still marked as listed', async () => {
  const entries = Array.from({ length: 52_000 }, (_, page) => `<url><loc>/${page}</loc></url>`);
  const site = await startSite({
    '/': html('Home', '/gone'),
    '/sitemap.xml': `<urlset>${entries.join('')}<url><loc>/gone</loc></url></urlset>`,
  });
  const out = createTempDirectory();
  const { summary } = await crawl(site.origin, { maxUrls: 3, out }).finish();

  expect(summary.verdicts).toMatchObject({ ok: 1, broken: 2, skipped: 49_999 });
  expect(summary.crawl.sites[0].gaps.map(({ kind }) => kind).sort()).toEqual(['max_urls', 'sitemap']);
  expect(readCsv(out, 'issues.csv')).toContainEqual(
    expect.objectContaining({ url: `${site.origin}/gone`, issue: expect.stringContaining('sitemap') }),
  );
});

test('sitemaps that all redirect to one file count towards the limit', async () => {
  const children = Array.from({ length: MAX_SITEMAPS + 10 }, (_, child) => `/${child}.xml`);
  const requestedUrls = [];
  const fetchWithRedirects = async (url, fetchOptions) =>
    requestedUrls.push(url) && {
      fetchOptions,
      hops: [],
      url: new URL('/one.xml', url),
      finalResult: { kind: 'response', status: 404, headers: {} },
    };
  const options = {
    robots: { getFile: async () => ({ rules: { sitemaps: children } }) },
    fetcher: new SitemapFetcher(fetchWithRedirects, 1000),
    fetchOptions: {},
    mayFetch: () => true,
  };
  const sitemaps = [];
  for await (const sitemap of readSitemaps(new URL('http://site.test/'), options)) sitemaps.push(sitemap);

  expect(requestedUrls).toHaveLength(MAX_SITEMAPS);
  expect(sitemaps).toMatchObject([
    { url: `http://site.test/${MAX_SITEMAPS}.xml`, error: { code: 'too_many_sitemaps', message: expect.any(String) } },
  ]);
});

test('a truncated text sitemap is a gap, and its partial last URL is ignored', async () => {
  const site = await startSite({
    '/': html('Home'),
    '/whole': html('Whole'),
    '/robots.txt': 'Sitemap: /s.txt',
    '/s.txt': (_, response) =>
      response
        .writeHead(200, { 'content-length': 1000 })
        .write(`${site.origin}/whole\n${site.origin}/ha`, () => response.socket.end()),
  });
  const { rows, gaps } = await runCrawl(site.origin);

  expect(Object.keys(rows)).toEqual(['/', '/whole']);
  expect(gaps).toEqual({ '/s.txt': 'sitemap' });
});

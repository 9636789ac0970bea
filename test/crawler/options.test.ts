import { describe, expect, test } from 'vitest';
import { check } from '../../src/index.js';
import { getRequestedPaths, runCrawl, startMockNetwork, urlset } from '../support/crawls.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv } from '../support/program.js';

test.each([
  ['folder', ['site.test/docs/a']],
  ['host', ['site.test/docs/a', 'site.test/docsy']],
  ['domain', ['blog.site.test/', 'site.test/docs/a', 'site.test/docsy']],
  ['any', ['blog.site.test/', 'other.test/', 'site.test/docs/a', 'site.test/docsy']],
])('--scope %s follows the links of pages in scope, and only checks the others', async (scope, expectedSources) => {
  const page = html('Page', '/gone');
  const { runEnvironment } = await startMockNetwork({
    'site.test': {
      '/docs/': html('Docs', 'a', '/docsy', '//blog.site.test/', '//other.test/'),
      '/docs/a': page,
      '/docsy': page,
    },
    'blog.site.test': { '/': page },
    'other.test': { '/': page },
  });
  const { brokenLinks, table } = await runCrawl('http://site.test/docs/', { scope, origin: 'none' }, runEnvironment);

  expect(brokenLinks.map(([source]) => source.slice(7))).toEqual(expectedSources);
  expect(table.filter(({ verdict }) => verdict === 'ok')).toHaveLength(5);
});

test('a style sheet outside the crawled directory is still parsed', async () => {
  const site = await startSite({
    '/docs/': '<link rel=stylesheet href=/site.css>',
    '/site.css': reply(200, 'a{background:url(gone.png)}', { 'content-type': 'text/css' }),
  });
  expect((await runCrawl(`${site.origin}/docs/`)).brokenLinks).toEqual([['/site.css', '/gone.png']]);
});

test('--depth lists deeper URLs as skipped, and does not count a redirect as a link', async () => {
  const site = await startSite({ '/': html('Home', '/old'), '/old': redirect('/a'), '/a': html('A', '/b', '/b.png') });
  const { outcomes, gaps } = await runCrawl(site.origin, { depth: 1 });

  expect(outcomes).toEqual({ '/': 'ok', '/old': 'ok', '/a': 'ok', '/b': 'limit', '/b.png': 'limit' });
  expect(gaps).toEqual({ '/b': 'depth', '/b.png': 'depth' });
});

describe('--max-urls', () => {
  const numbers = Array.from({ length: 12 }, (_, index) => index);
  const getCheckedRows = (table) => table.filter(({ verdict }) => verdict !== 'skipped');

  test('is exact for each site, and does not count skipped URLs', async () => {
    const routes = {
      '/robots.txt': 'User-agent: *\nDisallow: /private',
      '*': html(
        'Page',
        'mailto:a@b.test',
        '/logout',
        ...numbers.flatMap((index) => [`/private${index}`, `/open${index}`]),
      ),
    };
    const sites = [await startSite(routes), await startSite(routes)];
    const { table, rows, gaps } = await runCrawl(
      sites.map(({ origin }) => origin),
      { maxUrls: 7 },
    );

    expect(sites.map((site) => getRequestedPaths(site).length)).toEqual([7, 7]);
    expect(getCheckedRows(table)).toHaveLength(14);
    expect(rows['/private11']).toMatchObject({ reason: 'robots', robots_ok: 'false' });
    expect([gaps['/private11'], gaps['/open11']]).toEqual(['robots', 'max_urls']);
  });

  test.each([3, 6, 9])('gives %i results on a site of redirects', async (maxUrls) => {
    const site = await startSite((request, response) => {
      const [, kind, index = 0] = request.url.split('/');
      (kind === 'old' ? redirect(`/new/${index}`) : reply(200, html('Page', `/old/${index}1`, `/old/${index}2`)))(
        request,
        response,
      );
    });
    expect(getCheckedRows((await runCrawl(site.origin, { maxUrls })).table)).toHaveLength(maxUrls);
  });

  test('leaves a crawl complete at the limit, and incomplete if one image exceeds it', async () => {
    const site = await startSite({ '/': html('Home', '/a', '/b.png') });
    expect((await runCrawl(site.origin, { maxUrls: 3 })).gaps).toEqual({});
    expect((await runCrawl(site.origin, { maxUrls: 2 })).gaps).toEqual({ '/b.png': 'max_urls' });
  });
});

const PATHS = ['/a.PDF', '/b.png', '/caf%C3%A9/', '/docs/old/x', '/old/y', '/older', '/transactions/1', '/z?print=1'];

test.each([
  [{ exclude: ['^/old/', 'print='] }, ['/old/y', '/z?print=1']],
  [{ exclude: ['café'] }, ['/caf%C3%A9/']],
  [{ exclude: ['^http://[^/]+/older$'] }, ['/older']],
  [{ include: ['old', '\\.'], exclude: ['^/older'] }, ['/older']],
  [{ include: ['/transactions/'] }, PATHS.filter((path) => path !== '/transactions/1')],
  [{ ignoreDirs: ['old'] }, ['/docs/old/x', '/old/y']],
  [{ ignoreDirs: ['/old', 'café'] }, ['/caf%C3%A9/', '/old/y']],
  [{ ignoreTypes: ['.pdf,PNG'] }, ['/a.PDF', '/b.png']],
  [{ excludeImages: true }, ['/b.png']],
])('%j excludes %j', async (options, excluded) => {
  const site = await startSite({ '/': html('Home', ...PATHS) });
  const { outcomes } = await runCrawl(site.origin, options);

  expect(PATHS.filter((path) => outcomes[path] === 'excluded')).toEqual(excluded);
  expect(getRequestedPaths(site)).toEqual(['/', ...PATHS.filter((path) => !excluded.includes(path))]);
});

test('an excluded URL is not requested through a redirect or a sitemap, and an excluded page is a gap', async () => {
  const site = await startSite({
    '/': html('Home', '/hop', '/old/a.png'),
    '/hop': redirect('/old/a'),
    '/sitemap.xml': urlset('/old/b'),
  });
  const { gaps } = await runCrawl(site.origin, { ignoreDirs: ['old'] });

  expect(getRequestedPaths(site)).toEqual(['/', '/hop']);
  expect(gaps).toEqual({ '/hop': 'excluded', '/old/b': 'excluded' });
});

test('--exclude-hash-urls skips a page only while every link to it has a fragment', async () => {
  const site = await startSite({ '/': html('Home', '/a#x', '/b#x', '/c'), '/c': html('C', '/b'), '/b': html('B') });
  const { outcomes, gaps } = await runCrawl(site.origin, { excludeHashUrls: true });

  expect(outcomes).toEqual({ '/': 'ok', '/a': 'excluded', '/b': 'ok', '/c': 'ok' });
  expect(gaps).toEqual({ '/a': 'excluded' });
});

test('--page-types parses files whose Content-Type is not HTML', async () => {
  const site = await startSite({
    '/': html('Home', '/a.tpl'),
    '/a.tpl': reply(200, html('A', '/b'), { 'content-type': 'application/octet-stream' }),
  });
  expect(Object.keys((await runCrawl(site.origin)).rows)).toEqual(['/', '/a.tpl']);
  expect(Object.keys((await runCrawl(site.origin, { pageTypes: ['tpl'] })).rows)).toEqual(['/', '/a.tpl', '/b']);
});

test('--method head still parses every page, even one that an external link redirects to', async () => {
  const { runEnvironment } = await startMockNetwork({
    'site.test': { '/': html('Home', 'http://short.test/x'), '/a': html('A', '/b'), '/b': html('B') },
    'short.test': { '/x': redirect('http://site.test/a') },
  });
  expect((await runCrawl('http://site.test', { method: 'head' }, runEnvironment)).outcomes['/b']).toBe('ok');
});

test('--no-external sends nothing to another site, and leaves the crawl complete', async () => {
  const externalSite = await startSite({});
  const site = await startSite({
    '/': html('Home', `${externalSite.origin}/a`, '/out'),
    '/out': redirect(`${externalSite.origin}/b`),
  });
  const { outcomes, gaps } = await runCrawl(site.origin, { external: false });

  expect(outcomes).toEqual({ '/': 'ok', '/out': 'external', [`${externalSite.origin}/a`]: 'external' });
  expect([externalSite.requests, gaps]).toEqual([[], {}]);
});

test('--extract adds columns to a crawl and to a check', async () => {
  const site = await startSite({
    '/': html('Home', '/old'),
    '/old': redirect('/a'),
    '/a': '<h1>Tea</h1><img alt=Pot>',
  });
  const extract = ['heading=h1', 'picture=img@alt'];
  const { rows } = await runCrawl(site.origin, { extract });
  const out = createTempDirectory();
  await check([`${site.origin}/old`], { extract, out }).finish();

  const expectedColumns = { heading: 'Tea', picture: 'Pot' };
  expect(rows).toMatchObject({ '/': { heading: '' }, '/old': expectedColumns, '/a': expectedColumns });
  expect(readCsv(out, 'results.csv')).toMatchObject([expectedColumns]);
});

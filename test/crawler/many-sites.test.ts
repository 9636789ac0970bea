import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getRequestedPaths, runCrawl, startMockNetwork, urlset } from '../support/crawls.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { createNumberedUrls } from '../support/mock-network.js';
import { createTempDirectory } from '../support/program.js';

function writeSiteList(text) {
  const path = join(createTempDirectory(), 'sites.csv');
  writeFileSync(path, text);
  return path;
}

test('the sites of a list are crawled concurrently, whether their start URLs redirect, lack a scheme or fail', async () => {
  const { runEnvironment } = await startMockNetwork({
    'a.test': { '/': redirect('/en/'), '/en/': html('A', '/x') },
    'b.test': { '/': html('B', '/y') },
    'c.test': { '/': 403 },
  });
  const listPath = writeSiteList('name;Website\nA;http://a.test\n\nB;b.test\nB again;B.test/\nC;c.test\nD;n/a\n');
  const { summary, notices } = await runCrawl(listPath, {}, runEnvironment);

  expect(summary.crawl.sites.map(({ site, addresses, complete }) => [site, addresses, complete])).toEqual([
    ['http://a.test/', 3, true],
    ['b.test/', 2, true],
    ['c.test/', 1, false],
  ]);
  expect(notices).toEqual([expect.stringContaining('Left out "n/a"')]);
});

test('sites that link to each other share each fetch, and keep their own depths and counts', async () => {
  const { runEnvironment, hosts } = await startMockNetwork({
    'a.test': { '/': html('A', 'http://b.test/deep') },
    'b.test': { '/': html('B', '/mid', 'http://a.test/'), '/mid': html('Mid', '/deep'), '/deep': html('Deep', '/end') },
  });
  const { table } = await runCrawl(['http://a.test', 'http://b.test'], {}, runEnvironment);

  expect(table.map((row) => [row.site[7], row.url.slice(7), row.internal, row.depth, row.in_links].join(' '))).toEqual([
    'a a.test/ true 0 0',
    'a b.test/deep false 1 1',
    'b b.test/ true 0 0',
    'b a.test/ false 1 1',
    'b b.test/mid true 1 1',
    'b b.test/deep true 2 1',
    'b b.test/end true 3 1',
  ]);
  expect(getRequestedPaths(hosts['b.test'])).toEqual(['/', '/deep', '/end', '/mid']);
});

test('two start URLs with one final URL are both crawled', async () => {
  const { runEnvironment } = await startMockNetwork({
    'old.test': { '/': redirect('http://new.test/', 301) },
    'new.test': { '/': html('New', '/a') },
  });
  const { summary } = await runCrawl(['http://old.test', 'new.test', 'http://new.test'], {}, runEnvironment);
  expect(summary.crawl.sites.map(({ addresses, complete }) => [addresses, complete])).toEqual([
    [3, true],
    [2, true],
    [2, true],
  ]);
});

test('a site added to the list of an aborted run is crawled fully, although another site had linked to it', async () => {
  const controller = new AbortController();
  const { runEnvironment } = await startMockNetwork({
    'a.test': {
      '/': html('A', 'http://b.test/page', '/stop'),
      '/stop': (_, response) => controller.signal.aborted && response.end(),
    },
    'b.test': { '/': html('B', '/page'), '/page': html('Page', '/behind'), '/behind': html('Behind') },
  });
  const [listPath, out] = [writeSiteList('http://a.test\n'), createTempDirectory()];
  const onProgress = ({ done }) => done === 2 && controller.abort(new Error('Stopped.'));
  await expect(runCrawl(listPath, { out, onProgress, signal: controller.signal }, runEnvironment)).rejects.toThrow(
    'Stopped.',
  );
  writeFileSync(listPath, 'http://a.test\nhttp://b.test\n');

  const { getSiteOutcomes } = await runCrawl(listPath, { out, origin: 'http://b.test' }, runEnvironment);
  expect(getSiteOutcomes('http://b.test/')).toEqual({ '/': 'ok', '/page': 'ok', '/behind': 'ok' });
});

test('headers and credentials are sent only to the site, and appear in no output', async () => {
  const { runEnvironment, hosts } = await startMockNetwork({
    'site.test': { '/': html('Home', '/out', 'http://other.test/link'), '/out': redirect('http://other.test/moved') },
    'other.test': { '*': html('Other') },
  });
  const { table, summary } = await runCrawl(
    'http://ann:hunter2@site.test',
    { header: ['X-Api-Key: sesame'] },
    runEnvironment,
  );
  const getSentCredentials = ({ requests }) =>
    new Set(requests.map(({ headers }) => `${headers.authorization} ${headers['x-api-key']}`));

  expect(getSentCredentials(hosts['site.test'])).toEqual(new Set([`Basic ${btoa('ann:hunter2')} sesame`]));
  expect(getSentCredentials(hosts['other.test'])).toEqual(new Set(['undefined undefined']));
  expect(JSON.stringify([table, summary])).not.toMatch(/hunter2|sesame/);
});

test("a site's credentials are sent over http only if its own start URL has that scheme", async () => {
  const { runEnvironment, hosts } = await startMockNetwork({
    'chosen.test': { '/': html('Chosen', 'http://fallback.test/a') },
    'fallback.test': { '/': html('Fallback', 'http://chosen.test/a') },
  });
  const header = ['chosen.test=Cookie: a=1', 'fallback.test=Cookie: b=2'];
  await runCrawl(['http://chosen.test', 'fallback.test'], { header }, runEnvironment);
  const getCookies = (name) => new Set(hosts[name].requests.map(({ headers }) => headers.cookie));

  expect([getCookies('chosen.test'), getCookies('fallback.test')]).toEqual([new Set(['a=1']), new Set([undefined])]);
});

test('a credential header without a host is rejected if there are several sites', async () => {
  const { runEnvironment } = await startMockNetwork({});
  await expect(runCrawl(['a.test', 'b.test'], { header: ['Cookie: a=1'] }, runEnvironment)).rejects.toThrow('HOST=');
});

const ROUTES_TO_PRIVATE_HOST = {
  '/': html('Home', 'http://nas.lan/link', '/hop'),
  '/hop': redirect('http://nas.lan/hop'),
  '/robots.txt': 'Sitemap: http://nas.lan/map.xml',
};

test('a public site cannot lead to a private IP address by link, redirect or sitemap', async () => {
  const { runEnvironment, hosts } = await startMockNetwork({ 'site.test': ROUTES_TO_PRIVATE_HOST, 'nas.lan': {} });
  const { outcomes, gaps } = await runCrawl('http://site.test', {}, runEnvironment);

  expect(outcomes).toEqual({ '/': 'ok', '/hop': 'private_address', 'http://nas.lan/link': 'private_address' });
  expect(gaps).toEqual({ '/hop': 'unread', 'http://nas.lan/map.xml': 'sitemap' });
  expect(hosts['nas.lan'].requests).toEqual([]);
});

test.each([
  ['a private site', 'wiki.lan', {}],
  ['--allow-private', 'site.test', { allowPrivate: true }],
])('%s may lead to private IP addresses', async (_, name, options) => {
  const { runEnvironment, hosts } = await startMockNetwork({
    [name]: ROUTES_TO_PRIVATE_HOST,
    'nas.lan': { '/map.xml': urlset(`http://${name}/listed`) },
  });
  const { outcomes } = await runCrawl(`http://${name}`, options, runEnvironment);

  expect(getRequestedPaths(hosts['nas.lan'])).toEqual(['/hop', '/link', '/map.xml']);
  expect(outcomes['/listed']).toBe('http_error');
});

test("a public site's link does not hide a page from the private site that owns it", async () => {
  const { runEnvironment, hosts } = await startMockNetwork({
    'site.test': { '/': html('Home', 'http://wiki.lan/page', 'http://wiki.lan/unlinked') },
    'wiki.lan': {
      '/': html('Wiki', '/mid'),
      '/mid': reply(200, html('Mid', '/page')),
      '/page': html('Page', '/behind'),
    },
  });
  await runCrawl(['http://site.test', 'http://wiki.lan'], {}, runEnvironment);
  expect(getRequestedPaths(hosts['wiki.lan'])).toEqual(['/', '/behind', '/mid', '/page']);
});

test('sites in directories of one host share its sitemap, and each takes its own entries', async () => {
  const directories = ['/a/', '/a/b/', '/c/'];
  const site = await startSite((request, response) => {
    const sitemap = urlset(...[...directories, '/d/'].map((directory) => `${site.origin}${directory}listed`));
    const isPage = /\/(listed|behind)?$/.test(request.url);
    const page = request.url.endsWith('listed') ? html('Listed', 'behind', '/d/listed') : html('Page');
    reply(isPage || request.url === '/sitemap.xml' ? 200 : 404, isPage ? page : sitemap)(request, response);
  });
  const { getSiteOutcomes } = await runCrawl(directories.map((directory) => site.origin + directory));
  const getPaths = (directory) => Object.keys(getSiteOutcomes(site.origin + directory)).sort();

  expect(site.count('/sitemap.xml')).toBe(1);
  expect(getPaths('/a/')).toEqual(['/a/', '/a/b/behind', '/a/b/listed', '/a/behind', '/a/listed', '/d/listed']);
  expect(getPaths('/a/b/')).toEqual(['/a/b/', '/a/b/behind', '/a/b/listed', '/d/listed']);
  expect(getPaths('/c/')).toEqual(['/c/', '/c/behind', '/c/listed', '/d/listed']);
  expect(site.count('/d/behind')).toBe(0);
});

test('a sitemap that a private site may read is not served from the cache to a public one', async () => {
  const { runEnvironment } = await startMockNetwork({
    'wiki.lan': ROUTES_TO_PRIVATE_HOST,
    'site.test': ROUTES_TO_PRIVATE_HOST,
    'nas.lan': { '/map.xml': urlset('http://wiki.lan/listed', 'http://site.test/listed') },
  });
  const { rows } = await runCrawl(['http://wiki.lan', 'http://site.test'], { origin: '' }, runEnvironment);
  expect(Object.keys(rows).filter((url) => url.endsWith('/listed'))).toEqual(['http://wiki.lan/listed']);
});

test('the sitemaps of many sites are requested concurrently, and a large one is still read fully', async () => {
  const origins = createNumberedUrls('http://s', 40).map((start) => `${start}.test`);
  const pendingResponses = [];
  const respondWhenAllPending = (_, response) => {
    if (pendingResponses.push(response) === origins.length)
      for (const pending of pendingResponses) pending.writeHead(404).end();
  };
  const { runEnvironment, hosts } = await startMockNetwork({
    ...Object.fromEntries(
      origins.map((origin) => [origin.slice(7), { '/': html('Home'), '/sitemap.xml': respondWhenAllPending }]),
    ),
    'large.test': {
      '/robots.txt': 'Sitemap: /small.xml\nSitemap: /large.xml',
      '/small.xml': urlset('http://large.test/first'),
      '/large.xml': urlset(...createNumberedUrls('http://other.test/', 5000), 'http://large.test/last'),
      '*': html('Page'),
    },
  });
  const { getSiteOutcomes, gaps } = await runCrawl(['http://large.test', ...origins], {}, runEnvironment);

  expect(hosts['s0.test'].count('/sitemap.xml')).toBe(1);
  expect(getSiteOutcomes('http://large.test/')).toEqual({ '/': 'ok', '/first': 'ok', '/last': 'ok' });
  expect(gaps).toEqual({});
});

test('a URL that several sites link to is checked once in each run', async () => {
  const out = createTempDirectory();
  const { runEnvironment, hosts } = await startMockNetwork({
    'a.test': { '/': html('A', 'http://other.test/gone') },
    'b.test': { '/': html('B', 'http://other.test/gone') },
    'other.test': {},
  });
  const sites = ['http://a.test', 'http://b.test'];
  await runCrawl(sites, { out }, runEnvironment);
  const { table } = await runCrawl(sites, { out }, runEnvironment);

  expect(table.filter(({ url }) => url.endsWith('/gone')).map(({ verdict }) => verdict)).toEqual(['broken', 'broken']);
  expect(getRequestedPaths(hosts['other.test'])).toEqual(['/gone', '/gone']);
});

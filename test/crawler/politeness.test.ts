import { expect, test } from 'vitest';
import { hasActionKeyword, isActionUrl } from '../../src/checker/action-urls.js';
import { getRequestedPaths, runCrawl } from '../support/crawls.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';

test("robots.txt applies to the site's links and redirects, and not to an external link", async () => {
  const externalSite = await startSite({ '/robots.txt': 'User-agent: *\nDisallow: /', '/a': html('A') });
  const site = await startSite({
    '/robots.txt': 'User-agent: *\nDisallow: /\n\nUser-agent: linkledger\nDisallow: /private\nDisallow: /sitemap.xml',
    '/': html('Home', '/private/a', '/hop', `${externalSite.origin}/a`),
    '/hop': redirect('/private/b'),
  });
  const { rows, gaps } = await runCrawl(site.origin);

  expect(site.requests.map(({ path }) => path)).toEqual(['/robots.txt', '/', '/hop']);
  expect(rows['/private/a']).toMatchObject({ verdict: 'skipped', reason: 'robots', robots_ok: 'false' });
  expect(rows[`${externalSite.origin}/a`]).toMatchObject({ verdict: 'ok', robots_ok: 'false' });
  expect(gaps).toEqual({ '/private/a': 'robots', '/hop': 'robots' });
});

test('--no-obey-robots crawls disallowed URLs, and still reports robots_ok as false', async () => {
  const site = await startSite({
    '/robots.txt': 'User-agent: *\nDisallow: /\nCrawl-delay: 86400',
    '/': `<meta name=robots content=nofollow>${html('Home', '/a')}`,
    '/a': html('A'),
  });
  const { rows, gaps } = await runCrawl(site.origin, { obeyRobots: false });
  expect([rows['/a'].verdict, rows['/a'].robots_ok, gaps]).toEqual(['ok', 'false', {}]);
});

test('Crawl-delay sets the interval between requests', async () => {
  const site = await startSite({
    '/robots.txt': 'User-agent: *\nCrawl-delay: 0.1',
    '/': html('Home', '/a', '/b', '/c'),
  });
  await runCrawl(site.origin);
  // A busy machine can only increase the total duration.
  expect(site.requests.at(-1).at - site.requests[0].at).toBeGreaterThan(390);
});

test.each([
  ['a meta tag', `<meta name="ROBOTS" content="none">${html('A', '/b', '/c')}`],
  ['a header', reply(200, html('A', '/b', '/c'), { 'x-robots-tag': 'linkledger: nofollow' })],
])('nofollow in %s is obeyed and reported, and does not skip a URL that another page links to', async (_, page) => {
  const site = await startSite({
    '/': html('Home', '/a', '/d'),
    '/a': page,
    '/d': html('D', '/e'),
    '/e': html('E', '/c'),
    '/c': html('C'),
  });
  const { outcomes, gaps } = await runCrawl(site.origin);

  expect(outcomes).toMatchObject({ '/b': 'robots', '/c': 'ok' });
  expect(gaps).toEqual({ '/a': 'nofollow' });
});

test("another crawler's nofollow and a link's rel=nofollow are ignored", async () => {
  const page = '<meta name=googlebot content=nofollow><a rel=nofollow href=/a>A</a>';
  const site = await startSite({ '/': reply(200, page, { 'x-robots-tag': 'bingbot: nofollow' }) });
  expect((await runCrawl(site.origin)).outcomes['/a']).toBe('http_error');
});

test('an action is not fetched by link or redirect, unless --include names it', async () => {
  const routes = { '/': html('Home', '/logout', '/hop', '/a'), '/hop': redirect('/items/7/delete') };
  const listRequests = async (include) => {
    const site = await startSite(routes);
    await runCrawl(site.origin, { include });
    return getRequestedPaths(site);
  };

  expect(await listRequests([])).toEqual(['/', '/a', '/hop']);
  expect(await listRequests(['.*'])).toEqual(['/', '/a', '/hop']);
  expect(await listRequests(['logout'])).toEqual(['/', '/a', '/hop', '/logout']);
});

test.each([
  '/logout',
  '/users/sign_out',
  '/wp-login.php?action=logout&_wpnonce=1a',
  '/wiki/Special:UserLogout?returnto=Main',
  '/account/delete',
  '/delete.php?id=4',
  '/deleteUser.aspx',
  '/blog/12/delete',
  '/api/users/delete/3',
  '/docs/remove?id=3',
  '/shop/?add-to-cart=12',
  '/cart/add?sku=1',
  '/newsletter/unsubscribe/ab12',
  '/vote?csrf_token=1a',
])('%s is an action', (url) => {
  expect(isActionUrl(new URL(url, 'https://site.test'))).toBe(true);
});

test.each([
  '/en-US/docs/Web/API/Element/remove',
  '/docs/16/delete',
  '/w/cpp/language/delete',
  '/api/users/delete/',
  '/cli/auth/logout?hl=de',
  '//api.site.test/remove/',
  '//docs.site.test/auth/logout',
  '/sql-delete.html',
  '/storage/delete/index.html',
  '/icons/trash/small.svg',
  '/how-to-delete-an-account',
  '/search?q=delete',
  '/cart',
  '/index.php?title=Delete&action=history',
])('%s is not an action', (url) => {
  expect(isActionUrl(new URL(url, 'https://site.test'))).toBe(false);
});

test('a pattern names an action only by a whole word', () => {
  const patterns = [
    '\\blogout\\b',
    'add-to-cart',
    'action=purge',
    '_wpnonce',
    '/transactions/',
    '/actions/',
    'cartoon',
    'model',
  ];
  expect(patterns.filter(hasActionKeyword)).toEqual(patterns.slice(0, 4));
});

import { describe, expect, test } from 'vitest';
import { startOrphanSearch } from '../../src/commands/orphans.js';
import { queryLedger, runCrawl, startMockNetwork, urlset } from '../support/crawls.js';
import { html, redirect, reply } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

const ORIGIN = 'http://site.test';
const LOGIN_FORM = '<title>Konto</title><form method=post><input name=u><input type=password name=p></form>';
const PARTNER_ROUTES = {
  '/': html('Partner'),
  '/page': html('Partner page'),
  '/a.zip': reply(200, 'PK', createZipHeaders()),
};

function createZipHeaders() {
  return { 'content-type': 'application/zip' };
}

function serveScript(source) {
  return reply(200, source, { 'content-type': 'text/javascript' });
}

/** Runs `orphans` on `routes`. Returns the gap kinds by URL, without `ORIGIN`, and the stored path references. */
async function searchSite(routes, otherRoutes = PARTNER_ROUTES, options = {}) {
  const { runEnvironment, hosts } = await startMockNetwork({ 'site.test': routes, 'other.test': otherRoutes });
  const out = createTempDirectory();
  await startOrphanSearch(ORIGIN, { out, ...options }, runEnvironment).finish();
  const gapRows = queryLedger(out, 'SELECT url, kind FROM crawl_gaps');
  return {
    hosts,
    gaps: Object.fromEntries(gapRows.map(({ url, kind }) => [url.replace(ORIGIN, ''), kind])),
    pathReferences: queryLedger(out, 'SELECT mentions FROM pages').flatMap((row) => JSON.parse(row.mentions)),
  };
}

describe('an internal page', () => {
  test.each([
    ['400', '/a', { '/a': 400 }],
    ['405', '/a', { '/a': 405 }],
    ['202', '/a', { '/a': reply(202, html('Wait')) }],
    ['an unrequested 304', '/a', { '/a': 304 }],
    ['a login form with 200', '/a', { '/a': LOGIN_FORM }],
    ['a redirect to a login form', '/a', { '/a': redirect('/konto'), '/konto': LOGIN_FORM }],
    ['a redirect with a return URL', '/a', { '/a': redirect('/ika?z=%2Fa'), '/ika?z=%2Fa': html('Ikä', '/') }],
    [
      'a redirect to a prompt',
      '/a',
      { '/a': redirect('/ika'), '/ika': '<title>Ikä</title><form method=post action=/k>18?' },
    ],
    ['a temporary redirect to the home page', '/a', { '/a': redirect('/') }],
    ['a temporary redirect to another site', '/a', { '/a': redirect('http://other.test/page') }],
    ['a permanent redirect to another site', '/a', { '/a': redirect('http://other.test/page', 301) }],
    ['a redirect to an unknown host', '/a', { '/a': redirect('http://unknown.test/') }],
    ['an undecodable content coding', '/a', { '/a': reply(200, '\x1f\x9d', { 'content-encoding': 'compress' }) }],
    ['a redirect to a logout URL', '/a', { '/a': redirect('/logout') }],
    ['a redirector with a return URL', '/go/a', { '/go/a': redirect('http://other.test/?r=http://site.test/go/a') }],
    ['a path that looks like an action', '/bins/remove/', {}],
  ])('leaves a gap for %s', async (_, path, routes) => {
    const { gaps } = await searchSite({ '/': html('Home', path), ...routes }, (_request, response) =>
      reply(200, html('Partner'))(_request, response),
    );
    expect(gaps[path]).toBe('unread');
  });

  test.each([
    ['404', '/a', {}],
    ['410', '/a', { '/a': 410 }],
    ['an image with 400', '/a.png', { '/a.png': 400 }],
    ["the site's login page", '/login', { '/login': LOGIN_FORM }],
    ['a login link to an identity provider', '/login', { '/login': redirect('http://other.test/page') }],
    ['the login of a CMS', '/wp-admin/', { '/wp-admin/': redirect('/wp-login.php'), '/wp-login.php': LOGIN_FORM }],
    ['a logout link', '/account/logout?_wpnonce=1a', {}],
    ['a cart link', '/?add-to-cart=3', {}],
    ['a redirector that names its target', '/l?u=other.test', { '/l?u=other.test': redirect('http://other.test/') }],
    ['a redirector path', '/go/partner', { '/go/partner': redirect('http://other.test/page') }],
    ['a download on another host', '/get/1', { '/get/1': redirect('http://other.test/a.zip') }],
    ['a redirect to an ordinary page', '/latest', { '/latest': redirect('/v2/'), '/v2/': html('Version 2') }],
    ['a language switch', '/language/de', { '/language/de': redirect('/') }],
  ])('leaves no gap for %s', async (_, path, routes) => {
    expect((await searchSite({ '/': html('Home', path), ...routes })).gaps).toEqual({});
  });

  test('leaves no gap if it is only the action of a POST form', async () => {
    const form = '<form method=post action=/posts/7/delete></form>';
    expect((await searchSite({ '/': html('Home') + form })).gaps).toEqual({});
    const linked = await searchSite({ '/': html('Home', '/a') + form, '/a': html('A', '/posts/7/delete') });
    expect(linked.gaps).toEqual({ '/posts/7/delete': 'unread' });
  });

  test('that moved permanently to another site leaves a plain crawl complete', async () => {
    const routes = { '/': html('Home', '/a'), '/a': redirect('http://other.test/page', 301) };
    const { runEnvironment } = await startMockNetwork({ 'site.test': routes, 'other.test': PARTNER_ROUTES });
    expect((await runCrawl(ORIGIN, {}, runEnvironment)).gaps).toEqual({});
  });
});

describe('a start page', () => {
  test('that is an empty script shell is unrendered', async () => {
    const shell = '<title>App</title><div id=root></div><script src=/app.js></script>';
    expect((await searchSite({ '/': shell, '/app.js': serveScript('') })).gaps).toEqual({ '/': 'unrendered' });
  });

  test('that redirects to another site leaves a gap', async () => {
    expect((await searchSite({ '/': redirect('http://other.test/', 301) })).gaps).toEqual({ '/': 'unread' });
  });

  test('that redirects to its language version leaves none', async () => {
    const page = `${html('Start')}<form action=/de/></form>`;
    expect((await searchSite({ '/': redirect('/de/'), '/de/': page })).gaps).toEqual({});
  });
});

describe('a sitemap that robots.txt does not name', () => {
  test.each([
    ['500', 500],
    ['403', 403],
    ['XML that ends before its first entry', '<urlset><url><lo'],
  ])('leaves a gap for %s', async (_, route) => {
    expect((await searchSite({ '/': html('Home'), '/sitemap.xml': route })).gaps).toEqual({
      '/sitemap.xml': 'sitemap',
    });
  });

  test.each([403, 200])('leaves no gap if every unknown URL gets %i', async (status) => {
    const { gaps } = await searchSite((request, response) =>
      reply(request.url === '/' ? 200 : status, html('Home'))(request, response),
    );
    expect(gaps).toEqual({});
  });

  test('may exist if robots.txt fails', async () => {
    const routes = { '/': html('Home'), '/robots.txt': 500, '/sitemap.xml': urlset(`${ORIGIN}/`) };
    expect((await searchSite(routes, PARTNER_ROUTES, { obeyRobots: false })).gaps).toEqual({
      '/robots.txt': 'sitemap',
    });
  });
});

describe('code on another host', () => {
  const routes = { '/': `${html('Home', '/')}<script src=http://other.test/a.js></script>` };

  test('is searched through redirects and imports', async () => {
    const { gaps, pathReferences } = await searchSite(routes, {
      '/a.js': redirect('/v2/a.js'),
      '/v2/a.js': serveScript('import "./b.js"; fetch("menu.json"); // import "./missing.js"'),
      '/v2/b.js': serveScript('fetch("prices.csv")'),
    });
    expect(pathReferences).toEqual(expect.arrayContaining(['menu.json', 'prices.csv']));
    expect(gaps).toEqual({});
  });

  test("leads to imported style sheets and the site's files, and to no other URL", async () => {
    const serveStyle = (source) => reply(200, source, { 'content-type': 'text/css' });
    const { hosts } = await searchSite(
      {
        '/': `${html('Home', '/')}<link rel=stylesheet href=http://other.test/a.css>`,
        '/logo.png': reply(200, 'PNG', { 'content-type': 'image/png' }),
      },
      {
        '/a.css': serveStyle('@import "b.css"; a { background: url(c.png) }'),
        '/b.css': serveStyle(`b { background: url(${ORIGIN}/logo.png) }`),
      },
    );
    expect([hosts['site.test'].count('/logo.png'), hosts['other.test'].count('/c.png')]).toEqual([1, 0]);
  });

  test('leaves a gap if it cannot be read, unless it is missing', async () => {
    const url = 'http://other.test/a.js';
    expect((await searchSite(routes, { '/a.js': 403 })).gaps).toEqual({ [url]: 'unread' });
    expect((await searchSite(routes, {}, { external: false })).gaps).toEqual({ [url]: 'excluded' });
    expect((await searchSite(routes, {})).gaps).toEqual({});
  });
});

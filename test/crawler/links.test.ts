import { expect, test } from 'vitest';
import { getRequestedPaths, runCrawl, startMockNetwork } from '../support/crawls.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';

const serveCss = (text) => reply(200, text, { 'content-type': 'text/css' });
const IMAGE = reply(200, 'GIF89a', { 'content-type': 'image/gif' });

test('links are resolved against the final URL, or the base element', async () => {
  const site = await startSite({
    '/': html('Home', '/docs', '/based'),
    '/docs': redirect('/docs/', 301),
    '/docs/': html('Docs', 'intro'),
    '/based': '<base href="/v2/"><img src="a.png">',
  });
  const { brokenLinks, rows } = await runCrawl(site.origin);

  expect(brokenLinks).toEqual([
    ['/based', '/v2/a.png'],
    ['/docs/', '/docs/intro'],
  ]);
  expect([rows['/docs'].redirects, rows['/docs/'].redirects, rows['/docs/'].depth]).toEqual(['1', '0', '1']);
  expect(site.count('/docs/')).toBe(1);
});

test('srcset, lazy images, noscript, styles and manifests are all followed', async () => {
  const site = await startSite({
    '/': `<link rel=stylesheet href=/css/m.css><link rel=manifest href=/app.webmanifest>
      <style>p{background:url(/style.png)}</style><p style="background:url('/attribute.png')">
      <img srcset="/i/w_200,h_100/a.jpg 1x,/b.jpg 2x, data:image/gif;base64,AAAA 3x">
      <img data-src="/lazy.jpg"><noscript><img src="/plain.jpg"></noscript>`,
    '/css/m.css': serveCss(`@import "p.css" print; /* url(old.png) */ a{background:url( '../i/b(1).png' )}`),
    '/css/p.css': serveCss(''),
    '/app.webmanifest': reply(200, '{"icons":[{"src":"icon.png"}]}', { 'content-type': 'application/manifest+json' }),
    '*': IMAGE,
  });
  await runCrawl(site.origin);

  expect(getRequestedPaths(site).join(' ')).toBe(
    '/ /app.webmanifest /attribute.png /b.jpg /css/m.css /css/p.css /i/b(1).png /i/w_200,h_100/a.jpg /icon.png ' +
      '/lazy.jpg /plain.jpg /style.png',
  );
});

test('hints, other schemes and POST forms are not fetched, and a GET form is', async () => {
  const { runEnvironment, hosts } = await startMockNetwork({
    'site.test': {
      '/': `<link rel="preconnect" href="http://cdn.test"><a href="tel:5550100"></a><a href="http://[bad">x</a>
        <form method="post" action="/send.php"></form><form action="/search"></form>`,
      '/search': html('Search'),
    },
    'cdn.test': {},
  });
  const { outcomes, brokenLinks } = await runCrawl('http://site.test', {}, runEnvironment);

  expect(outcomes).toMatchObject({ 'tel:5550100': 'unsupported_scheme', '/send.php': 'action', '/search': 'ok' });
  expect(brokenLinks).toEqual([['/', 'http://[bad']]);
  expect(getRequestedPaths(hosts['site.test'])).toEqual(['/', '/search']);
  expect(hosts['cdn.test'].requests).toEqual([]);
});

test("a form's target is fetched once another page links to it", async () => {
  const site = await startSite({
    '/': `<form method="post" action="/contact"></form>${html('Home', '/a')}`,
    '/a': html('A', '/contact'),
    '/contact': html('Contact', '/map'),
  });
  expect((await runCrawl(site.origin)).outcomes).toMatchObject({ '/contact': 'ok', '/map': 'http_error' });
});

test("a path is sent in UTF-8, and a query in the page's own character set", async () => {
  const page = Buffer.from('<meta charset="windows-1252"><a href="/men\xfc?q=\xfc">', 'latin1');
  const site = await startSite({ '/': reply(200, page) });
  await runCrawl(site.origin);
  expect(getRequestedPaths(site)).toEqual(['/', '/men%C3%BC?q=%FC']);
});

test('a fragment causes no second fetch, and is missing only when a browser would find nothing', async () => {
  const fragments = ['#gr%C3%B6%C3%9Fe', '#old', '#', '#top', '#:~:text=hello', '#/inbox', '#OLD'];
  const site = await startSite({
    '/': html('Home', ...fragments.map((fragment) => `/a${fragment}`), '/m.pdf#page=3'),
    '/a': '<meta charset=utf-8><h2 id="größe">Größe</h2><a name="old"></a>',
    '/m.pdf': reply(200, '%PDF', { 'content-type': 'application/pdf' }),
  });
  const { issues, brokenLinks } = await runCrawl(site.origin);

  expect(issues('missing_anchor').map(({ detail }) => detail)).toEqual([expect.stringContaining('#OLD')]);
  expect(brokenLinks).toEqual([]);
  expect(getRequestedPaths(site)).toEqual(['/', '/a', '/m.pdf']);
});

test('a broken URL is requested once, and every page that links to it is recorded', async () => {
  const paths = Array.from({ length: 50 }, (_, index) => `/${index || ''}`);
  const site = await startSite(Object.fromEntries(paths.map((path) => [path, html(path, ...paths, '/gone')])));
  const { brokenLinks, rows } = await runCrawl(site.origin);

  expect(site.count('/gone')).toBe(1);
  expect(brokenLinks.map(([page]) => page)).toEqual(paths.toSorted());
  expect([rows['/gone'].in_links, rows['/7'].in_links, rows['/7'].out_links]).toEqual(['50', '49', '50']);
});

test('a link that redirects to another site is checked, and its links are not followed', async () => {
  const { runEnvironment, hosts } = await startMockNetwork({
    'site.test': {
      '/': html('Home', '/out', 'http://other.test/back'),
      '/out': redirect('http://other.test/'),
      '/inner': html('In', '/deep'),
    },
    'other.test': { '/': html('Other', '/more'), '/back': redirect('http://site.test/inner') },
  });
  const { outcomes } = await runCrawl('http://site.test', {}, runEnvironment);

  expect(outcomes).toEqual({
    '/': 'ok',
    '/out': 'ok',
    'http://other.test/back': 'ok',
    '/inner': 'ok',
    '/deep': 'http_error',
  });
  expect(getRequestedPaths(hosts['other.test'])).toEqual(['/', '/back']);
});

test('a page that redirects to itself to set a cookie is read', async () => {
  const requireCookie = (page) => (request, response) =>
    (request.headers.cookie ? reply(200, page) : redirect(request.url, 302, { 'set-cookie': 'a=1' }))(
      request,
      response,
    );
  const site = await startSite({
    '/': requireCookie(html('Home', '/a')),
    '/a': requireCookie(html('A', '/b')),
    '/b': html('B'),
  });
  expect((await runCrawl(site.origin)).outcomes).toEqual({ '/': 'ok', '/a': 'ok', '/b': 'ok' });
});

test('the links of a page that redirects by meta refresh are followed too', async () => {
  const site = await startSite({
    '/': html('Home', '/old'),
    '/old': redirect('/forward'),
    '/forward': `<meta http-equiv=refresh content="0;url=/new">${html('Moved', '/aside')}`,
    '*': html('Page'),
  });
  expect(Object.keys((await runCrawl(site.origin)).rows)).toEqual(['/', '/forward', '/new', '/old', '/aside']);
});

test('the body of a file type without links is not downloaded', async () => {
  const serveEndlessBody = (_, response) =>
    response.writeHead(200, { 'content-type': 'video/mp4' }).write('x'.repeat(99_999));
  const site = await startSite({ '/': html('Home', '/film'), '/film': serveEndlessBody });
  expect((await runCrawl(site.origin, { timeout: '1h' })).rows['/film']).toMatchObject({ verdict: 'ok', detail: '' });
});

test('a failed or truncated page makes the crawl incomplete, and a 404 does not', async () => {
  const serveTruncatedPage = (_, response) => {
    response.writeHead(200, { 'content-type': 'text/html', 'content-length': 9999 });
    response.write(html('Cut', '/seen'), () => response.socket.end());
  };
  const site = await startSite({
    '/': html('Home', '/gone', '/forbidden', '/forbidden.png', '/truncated'),
    '/forbidden': 403,
    '/forbidden.png': 403,
    '/truncated': serveTruncatedPage,
  });
  const { gaps, summary, outcomes } = await runCrawl(site.origin);

  expect(gaps).toEqual({ '/forbidden': 'unread', '/truncated': 'truncated' });
  expect(outcomes['/seen']).toBe('http_error');
  expect(summary.crawl.complete).toBe(false);
});

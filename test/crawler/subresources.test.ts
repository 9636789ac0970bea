import { expect, test } from 'vitest';
import { runCrawl } from '../support/crawls.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

const IMAGE = reply(200, 'GIF89a', { 'content-type': 'image/gif' });

function getReferer(site, path) {
  return site.requests.findLast((request) => request.path === path).headers.referer;
}

test('a subresource is requested with the URL of the page or style sheet that loads it, and a link is not', async () => {
  const site = await startSite({
    '/': html('Home', '/a'),
    '/a': `${html('A')}<img src=/a.gif><video src=/a.mp4></video><link rel=stylesheet href=/a.css>`,
    '/a.css': reply(200, 'p { background: url(b.gif) }', { 'content-type': 'text/css' }),
    '/a.gif': IMAGE,
  });
  await runCrawl(site.origin);
  const referers = ['/a', '/a.gif', '/a.mp4', '/b.gif'].map((path) =>
    getReferer(site, path)?.slice(site.origin.length),
  );
  expect(referers).toEqual([undefined, '/a', '/a', '/a.css']);
});

test('the referrer and destination survive a resume', async () => {
  const controller = new AbortController();
  const site = await startSite({
    '/': `${html('Home')}<img src=/photo>`,
    '/photo': (request, response) =>
      controller.signal.aborted ? reply(200, html('Home'))(request, response) : controller.abort(new Error('Stopped.')),
  });
  const out = createTempDirectory();
  await expect(runCrawl(site.origin, { out, signal: controller.signal })).rejects.toThrow('Stopped.');
  const { outcomes } = await runCrawl(site.origin, { out });
  expect([outcomes['/photo'], getReferer(site, '/photo'), site.count('/')]).toEqual([
    'wrong_type',
    `${site.origin}/`,
    1,
  ]);
});

test('a page that is loaded as an image before a link reaches it is crawled as a page', async () => {
  const site = await startSite({
    '/': `${html('Home', '/hop')}<img src=/about>`,
    '/hop': redirect('/a', 301),
    '/a': html('A', '/b'),
    '/b': html('B', '/about'),
    '/about': html('About', '/team'),
    '/team': html('Team'),
  });
  const { outcomes, gaps } = await runCrawl(site.origin);
  expect([outcomes['/about'], outcomes['/team'], gaps]).toEqual(['ok', 'ok', {}]);
});

test('an image URL that is linked before a page embeds it must still be an image', async () => {
  const site = await startSite({
    '/': html('Home', '/photo.png', '/a'),
    '/a': html('A', '/b'),
    '/b': `${html('B')}<img src=/photo.png>`,
    '/photo.png': html('Shop'),
  });
  expect((await runCrawl(site.origin)).outcomes['/photo.png']).toBe('wrong_type');
});

test("a form's action that needs fields is not broken, unless a link leads there too", async () => {
  const site = await startSite({
    '/': `${html('Home', '/a')}<form action=/search></form><form action=/find></form>`,
    '/a': html('A', '/b'),
    '/b': html('B', '/find'),
    '/search': 422,
    '/find': 422,
  });
  const { rows } = await runCrawl(site.origin);
  expect([rows['/search'].verdict, rows['/find'].verdict]).toEqual(['unverified', 'broken']);
});

test('an image on another origin that is missing only with Referer is unverified', async () => {
  const externalSite = await startSite({
    '/a.gif': (request, response) => (request.headers.referer ? reply(404) : IMAGE)(request, response),
  });
  const site = await startSite({
    '/': `${html('Home')}<img src=${externalSite.origin}/a.gif><img src=${externalSite.origin}/b.gif>`,
  });
  const { outcomes } = await runCrawl(site.origin);
  expect([outcomes[`${externalSite.origin}/a.gif`], outcomes[`${externalSite.origin}/b.gif`]]).toEqual([
    'blocked',
    'http_error',
  ]);
});

import { readFileSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import Database from 'better-sqlite3';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startFtpServer } from '../support/ftp-server.js';
import { html, redirect, reply } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';
import { findSiteOrphans, publish } from '../support/published-site.js';

const PLANTED_ORPHANS = { 'planted.html': html('Old'), 'attic/planted.png': 'x' };
/** A start page with scripts and no text is an `unrendered` gap. */
const BODY_TEXT = '<p>Opening hours and prices</p>';
const PLANTED_PATHS = ['attic/planted.png', 'planted.html'];
const sendFile = reply(200, 'x', { 'content-type': 'application/octet-stream' });
const createScript = (code) => `<script>${code}</script>`;

/** Asserts that `path` is unsure and that the planted orphans stay certain. Returns the `why` of `path`. */
async function expectUnsure(home, tree, path, routes = {}) {
  const site = await publish(
    { 'index.html': html('Home') + BODY_TEXT + home, [path]: 'x', ...PLANTED_ORPHANS, ...tree },
    routes,
  );
  const { sure, unsure, why } = await findSiteOrphans(site, { external: false });
  expect(unsure).toContain(path);
  expect(sure).toEqual(PLANTED_PATHS);
  return why[path];
}

describe('a file is unsure when it is referenced', () => {
  it.each([
    ['in a script', createScript('show("img/a.png")'), 'img/a.png'],
    ['in a javascript: link', `<a href="javascript:openTestSource('My%20Doc.html')">x</a>`, 'My Doc.html'],
    ['in an event attribute', `<p onmouseover="this.src='../on.gif'">`, 'img/on.gif'],
    ['in a menu', '<select><option value="b.html"></select>', 'b.html'],
    ['in a parameter', '<object><param name=flashvars value="file=clip.flv&a=1"></object>', 'clip.flv'],
    ['in a conditional comment', '<!--[if lt IE 9]><script src="shiv.js"></script><![endif]-->', 'shiv.js'],
    ['without its extension', createScript('import("./lib/chart")'), 'js/lib/chart.js'],
    ['with a computed part', createScript('"img/slide" + n + ".jpg"'), 'img/slide7.jpg'],
    ['by a prefix of its name', createScript('"img/slide" + n + type'), 'img/slide7.jpg'],
    ['by its directory', createScript('var base = "/tiles/"'), 'tiles/3/4.png'],
    ['by a directory that is also a page', `<a href="/">x</a>${createScript('"pics/" + name')}`, 'pics/a.png'],
    ['as a word that gets an extension', `<p data-sound="bell">${createScript('play(name + ".mp3")')}`, 'bell.mp3'],
    ['with a computed extension', createScript('play("bell." + type)'), 'sounds/bell.ogg'],
    ['on a subdomain that is served from a directory', '<img src="https://pics.test/2020/a.png">', 'pics/2020/a.png'],
    ['as a rollover', createScript('src.replace(".gif", "_on.gif")'), 'img/home_on.gif'],
    ['in a rel attribute', '<a rel="zoom: big.jpg">', 'big.jpg'],
    ['by a counter', createScript('load(n + ".json")'), 'data/12.json'],
    ['in a URL on another host', '<img src="https://cdn.test/v2/img/a.png">', 'img/a.png'],
    ['in a URL that is passed to another site', '<a href="https://viewer.test/?u=https://x.test/a.pdf">', 'a.pdf'],
    ['in a query', '<a href="/?file=My+Cv.pdf">', 'private/My Cv.pdf'],
    ['by a broken link, in another letter case', '<img src="Logo.PNG">', 'logo.png'],
  ])('%s', async (_, home, path) => {
    await expectUnsure(home, {}, path);
  });

  it('in a data file that the site loads, which the reason cites', async () => {
    const why = await expectUnsure('<a href=list.json>', { 'list.json': '["a\\/b.pdf"]' }, 'a/b.pdf');
    expect(why).toMatch(/^Its name is in http:.*\/list\.json$/);
  });

  it('at the end of a chain of files that the crawl never fetches', async () => {
    const chain = {
      'a.js': 'import "./b.js"',
      'b.js': 'fetch("c.json")',
      'c.json': '{"page":"d.html"}',
      'd.html': '<link rel=stylesheet href=css/e.css>',
      'css/e.css': 'a{background:url(f.png)}',
    };
    const why = await expectUnsure('<script src=a.js></script>', chain, 'css/f.png');
    expect(why).toBe('It is used by css/e.css, which may be in use.');
  });

  it.each(['list.m3u', 'list.ram'])('in the playlist %s', async (list) => {
    await expectUnsure(createScript(`play("${list}")`), { [list]: 'songs/a.mp3\n' }, 'songs/a.mp3');
  });

  it('in a data file that exists only compressed', async () => {
    await expectUnsure(createScript('get("list.json.gz")'), { 'list.json.gz': gzipSync('["a.pdf"]') }, 'a.pdf');
  });

  it('by the action page of a form', async () => {
    await expectUnsure('<form method=post action=thanks.html>', { 'thanks.html': '<img src=tick.png>' }, 'tick.png');
  });

  it.each([
    ['mail.php', `<?php readfile('forms/reply.txt');`, 'forms/reply.txt'],
    ['page.php', `<?php include "parts/$name.html";`, 'parts/top.html'],
    ['random.php', `<?php $directory = 'banners'; $all = scandir($directory);`, 'banners/one.gif'],
    ['pics/random.php', `<?php $all = glob("*.gif");`, 'pics/one.gif'],
    ['legacy.php', Buffer.from(`<?php readfile('\xf6\xe5\xed\xfb.pdf');`, 'latin1'), 'цены.pdf'],
    ['Web.config', '<error path="oops.htm"/>', 'oops.htm'],
    ['.htaccess', 'ErrorDocument 404 /lost.html', 'lost.html'],
    ['_redirects', '/cv /files/cv.pdf 301', 'files/cv.pdf'],
    ['dump.sql', "INSERT INTO t VALUES (1,'up/a b.jpg');", 'up/a b.jpg'],
    ['404.html', '<img src="/sad.png">', 'sad.png'],
    ['browserconfig.xml', '<square70x70logo src="/tile.png"/>', 'tile.png'],
    ['feed.xml', '<enclosure url="https://public.test/ep1.mp3"/>', 'ep1.mp3'],
  ])('in %s', async (path, content, referencedPath) => {
    await expectUnsure('', { [path]: content }, referencedPath);
  });

  it('in an SQLite database, where values have no delimiters', async () => {
    const db = new Database(':memory:');
    db.exec("CREATE TABLE t (a, b, c); INSERT INTO t VALUES ('title', 'photo.jpg', 'caption')");
    await expectUnsure('', { 'site.db': db.serialize() }, 'up/photo.jpg');
  });

  it('in an include that the server expands', async () => {
    const tree = { 'a.html': '<!--#include virtual="/top.html" -->' };
    await expectUnsure('<a href=a.html>', tree, 'top.html', { '/a.html': html('A') });
  });

  it.each([
    ['a script', createScript('$("nav").load("parts/menu.html")'), ''],
    [
      'a script, although it has a title',
      createScript('$("nav").load("parts/menu.html #menu")'),
      '<title>Menu</title>',
    ],
    ['a lazy loader', '<nav data-src="parts/menu.html">', ''],
  ])('in an HTML fragment that is inserted into a page of another directory by %s', async (_, home, head) => {
    await expectUnsure(home, { 'parts/menu.html': `${head}<img src="img/a.png">` }, 'img/a.png');
  });

  it.each([
    ['an older date', { 'last-modified': 'Mon, 01 Jan 2001 00:00:00 GMT' }],
    ['no date', {}],
  ])('in a page of which a cache serves a stale version, with %s', async (_, headers) => {
    const routes = { '/a.html': reply(200, html('A'), { 'content-type': 'text/html', ...headers }) };
    await expectUnsure('<a href=a.html>', { 'a.html': html('A', '/new.pdf') }, 'new.pdf', routes);
  });

  it('by one of enough patterns to build the n-gram index', async () => {
    const patterns = Array.from({ length: 150 }, (_, index) => `"shop/item${index}-" + size + ".jpg"`);
    const code = [...patterns, 'base + "last.gif"', '"deep/" + name'].join(';\n');
    const tree = {
      'index.html': BODY_TEXT + createScript(code),
      'shop/item149-xl.jpg': 'x',
      'a/the-last.gif': 'x',
      'b/deep/c.png': 'x',
    };
    const { sure } = await findSiteOrphans(await publish({ ...tree, 'shop/item150-xl.jpg': 'x' }));
    expect(sure).toEqual(['shop/item150-xl.jpg']);
  });

  it("in the server's error page, with any file name", async () => {
    const page = '<title>Lost</title><img src="/sad.png">';
    const routes = { '/linkledger-no-such-page.html': reply(404, page) };
    await expectUnsure('', { 'oops.html': page }, 'sad.png', routes);
  });

  it('in a page for another language, or a file of an unknown type', async () => {
    const tree = { 'index.html.de': '<a href=ship.mtl>', 'ship.mtl': 'map_Kd hull.png' };
    await expectUnsure('', tree, 'hull.png');
  });

  it('from the root of another site, in a directory that this site uses', async () => {
    const tree = { 'shop/logo.png': 'x', 'shop/index.html': '<img src="/img/a.png">' };
    await expectUnsure('<img src=shop/logo.png>', tree, 'shop/img/a.png');
  });

  it('only by a computed name, below a library that loads its own modules', async () => {
    const tree = { 'lib/loader.js': 'load(base + parts.join("/") + ".js")' };
    await expectUnsure('<script src=lib/loader.js></script>', tree, 'lib/output/svg.js');
  });

  it('through a symlink to its directory', async () => {
    const tree = { now: { link: 'v2' }, 'v2/b.txt': 'x' };
    await expectUnsure(createScript('"now/" + name'), tree, 'v2/a.png');
  });
});

describe('a file is unsure when it is', () => {
  it.each(['old.php', 'cgi-bin/counter', 'settings.ini', '.env', 'shop.sqlite', 'errors/gone.html', 'sw.js'])(
    '%s, which needs no link',
    async (path) => {
      await expectUnsure('', {}, path);
    },
  );

  it.each([
    ['a.png', 'a.webp'],
    ['a.png', 'a.png.avif'],
    ['a.png', 'a@2x.png'],
    ['a-300x200.jpg', 'a.jpg'],
    ['a.js', 'a.js.map'],
  ])('a variant, original or source map of %s: %s', async (used, path) => {
    await expectUnsure(`<img src=${used}>`, { [used]: 'x' }, path);
  });

  it.each([
    ['/css/app.3f9a1c2b.css', 'css/app.css'],
    ['/thumbs/200/a.jpg', 'photos/a.jpg'],
    ['/blog/hello', 'content/hello.md'],
    ['/shop/', 'shop/welcome.html'],
  ])('the likely target of the rewritten URL %s', async (url, path) => {
    await expectUnsure(`<a href=${url}>`, {}, path, { [url]: sendFile });
  });

  it('newer than the crawl', async () => {
    const site = await publish({ 'index.html': html('Home'), 'new.pdf': 'x' });
    const futureTime = new Date(Date.now() + 60_000);
    utimesSync(`${site.root}/new.pdf`, futureTime, futureTime);
    expect((await findSiteOrphans(site)).why).toEqual({ 'new.pdf': 'It was changed after the crawl began.' });
  });

  it('one of several that could serve one URL', async () => {
    await expectUnsure('', {}, 'index.htm');
  });

  it('in an unlinked directory with its own index page', async () => {
    expect(await expectUnsure('', { 'shop/index.html': '' }, 'shop/img/a.png')).toContain('may be another site');
  });

  it('listed only by the sitemap, or used only by such a page', async () => {
    const sitemap = (request, response) =>
      response.end(`<urlset><url><loc>http://${request.headers.host}/lone.html</loc></url></urlset>`);
    const why = await expectUnsure('', { 'lone.html': '<img src=a.png>' }, 'a.png', { '/sitemap.xml': sitemap });
    expect(why).toBe('Only the sitemap leads to it.');
  });
});

describe('every file is unsure, and the reason cites the unread page, when a page', () => {
  const tree = {
    'index.html': html('Home', '/hub.html'),
    'hub.html': html('Hub', '/a.pdf'),
    'a.pdf': 'x',
    ...PLANTED_ORPHANS,
  };
  const robots = reply(200, 'User-agent: *\nDisallow: /hub', { 'content-type': 'text/plain' });

  it.each([
    ['fails', { '/hub.html': 500 }, {}],
    ['is unavailable', { '/hub.html': reply(503, '', { 'retry-after': '86400' }) }, {}],
    ['needs a login', { '/hub.html': 401 }, {}],
    ['redirects in a loop', { '/hub.html': redirect('/hub.html') }, {}],
    ['is disallowed', { '/robots.txt': robots }, { obeyRobots: true }],
    ['exceeds maxUrls', {}, { maxUrls: 1 }],
    ['exceeds depth', {}, { depth: 0 }],
    ['has an accepted error status', { '/hub.html': 403 }, { accept: '403' }],
    ['is excluded', {}, { exclude: 'hub' }],
  ])('%s', async (_, routes, options) => {
    const { sure, why } = await findSiteOrphans(await publish(tree, routes), options);
    expect(sure).toEqual([]);
    expect(why['a.pdf']).toMatch(/^The crawl is incomplete.*\/hub\.html/);
  });
});

describe('planted orphans stay certain', () => {
  it('beside missing pages, failed images and failed links to other sites', async () => {
    const externalSite = await publish({}, { '/': 500 });
    const home = `${html('Home', '/missing.html', '/gone.html', externalSite.origin)}<img src=bad.png>`;
    const site = await publish({ 'index.html': home, ...PLANTED_ORPHANS }, { '/gone.html': 410, '/bad.png': 500 });
    expect((await findSiteOrphans(site)).sure).toEqual(PLANTED_PATHS);
  });

  it('beside a large script that refers to none of them', async () => {
    const library = readFileSync(new URL('../../node_modules/undici/lib/web/fetch/index.js', import.meta.url));
    const tree = {
      'index.html': `${BODY_TEXT}<script src=lib.js></script>`,
      'lib.js': library,
      'css/a.css': '',
      ...PLANTED_ORPHANS,
    };
    expect((await findSiteOrphans(await publish(tree))).sure).toEqual([
      'attic/planted.png',
      'css/a.css',
      'planted.html',
    ]);
  });

  it('beside a search index that contains every word, and a text that names their directory', async () => {
    const terms = Object.fromEntries(['planted', ...Array(2000).keys()].map((word) => [word, 1]));
    const site = await publish({
      'index.html': `${BODY_TEXT}<a href=notes.txt></a>${createScript(`suffix = ".html"; index = ${JSON.stringify(terms)}`)}`,
      'notes.txt': 'Pictures go into attic/ for now.',
      ...PLANTED_ORPHANS,
    });
    expect((await findSiteOrphans(site)).sure).toEqual(PLANTED_PATHS);
  });

  it('in a directory that only robots.txt, a comment or the URL of a page refers to', async () => {
    const site = await publish({
      'index.html': `${BODY_TEXT}<a href=attic/></a><!-- <a href=planted.html> -->${createScript('home = "/attic/"')}`,
      'attic/index.html': html('Attic', '/robots.txt'),
      'robots.txt': 'User-agent: *\nDisallow: /planted.html',
      ...PLANTED_ORPHANS,
    });
    expect((await findSiteOrphans(site)).sure).toEqual(PLANTED_PATHS);
  });
});

it('lists no file that is used by convention, or is a precompressed copy of a used one', async () => {
  const names = ['robots.txt', 'sitemap.xml', 'favicon.ico', 'apple-touch-icon.png', 'a/.htaccess', 'CNAME', 'ads.txt'];
  names.push(
    '.well-known/security.txt',
    'google0123456789abcdef.html',
    'BingSiteAuth.xml',
    'index.html.gz',
    'index.html.br',
  );
  const site = await publish({ 'index.html': html('Home'), ...Object.fromEntries(names.map((name) => [name, ''])) });
  expect((await findSiteOrphans(site)).rows).toEqual([]);
});

it('reports no certain orphan while a database is too large to read, until it is ignored', async () => {
  const site = await publish({ 'index.html': html('Home'), 'dump.sql': '', ...PLANTED_ORPHANS });
  truncateSync(`${site.root}/dump.sql`, 65 * 2 ** 20);
  const { sure, why } = await findSiteOrphans(site);
  expect(sure).toEqual([]);
  expect(why['planted.html']).toContain('dump.sql. It is over 64 MiB.');
  expect((await findSiteOrphans(site, { ignoreTypes: 'sql' })).sure).toEqual(PLANTED_PATHS);
});

it('still reads the code that --ignore-types omits from the results', async () => {
  const site = await publish({ 'index.html': html('Home'), 'a.php': '"a.pdf"', 'a.pdf': 'x', 'logs/a.log': 'x' });
  expect(await findSiteOrphans(site, { ignoreTypes: 'php', ignoreDirs: 'logs' })).toMatchObject({
    sure: [],
    unsure: ['a.pdf'],
  });
});

it('omits keep list entries in every syntax, and marks the files that they refer to as unsure', async () => {
  const keptFiles = ['mail/a.html', 'b.pdf', 'x/c.zip', 'My Cv.pdf', 'win/d.doc', 'any/depth/e.txt', 'f, g.txt'];
  const tree = Object.fromEntries(keptFiles.map((path) => [path, '<img src=/sig.png>']));
  const site = await publish({ 'index.html': html('Home'), 'sig.png': 'x', ...tree, ...PLANTED_ORPHANS });
  const keepList = `${createTempDirectory()}/keep.txt`;
  const lines = [
    '# Kept',
    'mail/',
    ' /B.pdf ',
    '*.zip',
    `${site.origin}/My%20Cv.pdf`,
    '.\\win\\d.doc',
    'e.txt',
    '"f, g.txt",1',
  ];
  writeFileSync(keepList, `\ufeff${lines.join('\r\n')}`);
  expect(await findSiteOrphans(site, { keepList })).toMatchObject({ sure: PLANTED_PATHS, unsure: ['sig.png'] });
});

it('matches keep list entries that are logged URLs, page URLs or absolute server paths', async () => {
  const keptFiles = ['a.pdf', 'b.pdf', 'offer.html', 'c.pdf', 'store/d.zip'].map((path) => [path, 'x']);
  const tree = {
    'index.html': html('Home'),
    downloads: { link: 'store' },
    ...Object.fromEntries(keptFiles),
    ...PLANTED_ORPHANS,
  };
  const site = await publish(tree);
  const keepList = `${createTempDirectory()}/keep.txt`;
  const lines = ['www.example.test/a.pdf', '/b.pdf?from=mail', `${site.origin}/offer`, `${site.root}/c.pdf`];
  writeFileSync(keepList, [...lines, '/downloads/d.zip', '/attic/#1.pdf', 'site.old/*'].join('\n'));
  expect((await findSiteOrphans(site, { keepList })).sure).toEqual(PLANTED_PATHS);
});

it('lists no file that is used by convention through a symlink to its directory', async () => {
  const tree = { 'index.html': html('Home'), '.well-known': { link: 'shared' }, 'shared/assetlinks.json': '[]' };
  expect((await findSiteOrphans(await publish({ ...tree, ...PLANTED_ORPHANS }))).sure).toEqual(PLANTED_PATHS);
});

it('reports no certain orphan while code includes a file from a directory that cannot be listed', async () => {
  const tree = { 'mail.php': `<?php require 'lib/send.php';`, 'lib/send.php': '"terms.pdf"', 'terms.pdf': 'x' };
  const site = await publish({ 'index.html': html('Home'), ...tree, 'locked/a.txt': 'x' });
  const findOrphansWithDeniedDirectory = async (directory) => {
    const script = (line, session) => line === `CWD /${directory}` && session.reply('550 Permission denied.');
    const server = await startFtpServer(site.root, { script });
    onTestFinished(() => server.close());
    return findSiteOrphans(site, { files: server.address });
  };
  const { sure, why } = await findOrphansWithDeniedDirectory('lib');
  expect(sure).toEqual([]);
  expect(why['terms.pdf']).toMatch(/^mail\.php refers to a file in lib\/, which could not be listed completely/);
  expect((await findOrphansWithDeniedDirectory('locked')).summary.orphans.doubts).toEqual([]);
});

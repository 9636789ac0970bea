import { expect, it } from 'vitest';
import { pathFromLatin1 } from '../../src/file-sources/file-path.js';
import { html, redirect, reply } from '../support/http-server.js';
import { findSiteOrphans, publish } from '../support/published-site.js';

const sendFile = reply(200, 'x', { 'content-type': 'application/octet-stream' });

it('matches index pages, URLs with no extension, percent escapes and upper-case names', async () => {
  const site = await publish(
    {
      'index.html': html('Home', '/d/', '/about', '/My%20Cv.pdf?v=2', '/P.JPG', '/a+b.txt', '/100%2525.txt#top'),
      'd/index.php': '<?php echo 1;',
      'about.html': html('About'),
      'My Cv.pdf': 'x',
      'P.JPG': 'x',
      'a+b.txt': 'x',
      '100%25.txt': 'x',
      '.htaccess': '',
    },
    { '/d/': html('D') },
  );
  expect((await findSiteOrphans(site)).rows).toEqual([]);
});

it('does not match a script, a backup or a name in another letter case when the served file exists', async () => {
  const site = await publish({
    'index.html': html('Home', 'about', 'logo.png'),
    'index.js': 'x',
    'index.html.bak': 'x',
    'about.html': html('About'),
    'about.html.orig': 'x',
    'logo.png': 'x',
    'Logo.png': 'x',
    'old/logo.png': 'x',
  });
  expect((await findSiteOrphans(site)).sure).toEqual([
    'Logo.png',
    'about.html.orig',
    'index.html.bak',
    'index.js',
    'old/logo.png',
  ]);
});

it('reports a file that only an orphan uses as an orphan, and totals orphans by directory', async () => {
  const site = await publish({
    'index.html': html('Home'),
    'old.html': '<link rel=stylesheet href=css/old.css>',
    'css/old.css': 'a{background:url(old.png)}',
    'css/old.png': '1'.repeat(100),
  });
  const { sure, summary, rows } = await findSiteOrphans(site);
  expect(sure).toEqual(['css/old.css', 'css/old.png', 'old.html']);
  expect(rows[1]).toMatchObject({ url: `${site.origin}/css/old.png`, size: 100 });
  expect(summary.orphans.folders).toEqual([
    { folder: 'css', count: 2, bytes: 126 },
    { folder: '.', count: 1, bytes: 38 },
  ]);
});

it('compares names that are not UTF-8 by their bytes', async () => {
  const names = { [pathFromLatin1('men\xfc.pdf')]: 'x', [pathFromLatin1('gr\xfcn.pdf')]: 'x' };
  const site = await publish({ 'index.html': html('Home', '/men%FC.pdf'), ...names }, { '/men%FC.pdf': sendFile });
  expect((await findSiteOrphans(site)).rows).toMatchObject([
    { path: 'gr\\xfcn.pdf', url: `${site.origin}/gr%FCn.pdf` },
  ]);
});

it.each([
  ['a path after a script', '/blog.php/2012/post', 'blog.php'],
  ['a server that ignores letter case', '/IMG/Logo.PNG', 'img/logo.png'],
  ['an index page in another letter case', '/Shop/', 'shop/Default.aspx'],
  ['a decomposed name', '/caf%C3%A9.pdf', 'cafe\u0301.pdf'],
  ['a session id in the path', '/a.pdf;jsessionid=1', 'a.pdf'],
  ['repeated slashes', '/a//b.pdf', 'a/b.pdf'],
  ['a file that exists only compressed', '/app.wasm', 'app.wasm.gz'],
  ['a negotiated language', '/guide.html', 'guide.html.de'],
  ['a page with a trailing slash', '/team/', 'team.html'],
])('matches a URL to its file with %s', async (_, url, path) => {
  const site = await publish({ 'index.html': html('Home', url), [path]: 'x' }, { [url]: sendFile });
  expect((await findSiteOrphans(site)).rows).toEqual([]);
});

it('marks as used every redirect hop, and the script of a link that is not followed', async () => {
  const site = await publish(
    { 'index.html': html('Home', 'go', 'logout.php'), 'via.php': '', 'end.pdf': 'x', 'logout.php': '' },
    { '/go': redirect('/via.php'), '/via.php': redirect('/end.pdf') },
  );
  expect((await findSiteOrphans(site)).rows).toEqual([]);
  expect(site.count('/logout.php')).toBe(0);
});

it('crawls the whole host from a start URL in a subdirectory, and ignores robots.txt', async () => {
  const site = await publish({
    'docs/index.html': html('Docs', '../'),
    'index.html': html('Home', 'a.pdf'),
    'a.pdf': 'x',
    'robots.txt': 'User-agent: *\nDisallow: /',
  });
  expect((await findSiteOrphans(site, {}, '/docs/')).rows).toEqual([]);
});

it('marks as used each traversed symbolic link, and its target', async () => {
  const site = await publish({
    'index.html': html('Home', 'latest/a.pdf', 'b.pdf'),
    latest: { link: 'v2' },
    'v2/a.pdf': 'x',
    'v2/unused.pdf': 'x',
    'b.pdf': { link: 'middle.pdf' },
    'middle.pdf': { link: 'store/real.pdf' },
    'store/real.pdf': 'x',
    'unused-link.pdf': { link: 'store/real.pdf' },
    loop: { link: '.' },
  });
  expect(await findSiteOrphans(site)).toMatchObject({ sure: ['unused-link.pdf', 'v2/unused.pdf'], unsure: ['loop'] });
});

it('applies --map to a directory inside or outside the root', async () => {
  const site = await publish(
    {
      'www/index.html': html('Home', '/media/a.png', '/dl/b.pdf'),
      'www/private/b.pdf': 'x',
      'www/private/c.pdf': 'x',
      'uploads/a.png': { link: 'real.png' },
      'uploads/real.png': 'x',
      'uploads/d.png': 'x',
    },
    { '/media/a.png': sendFile, '/dl/b.pdf': sendFile },
    'www',
  );
  const { rows } = await findSiteOrphans(site, {
    files: `${site.root}/www`,
    map: [`/media=${site.root}/uploads`, '/dl/=private'],
  });
  expect(rows.map(({ path, url, certainty }) => [path, url.slice(site.origin.length), certainty])).toEqual([
    ['../uploads/d.png', '/media/d.png', 'orphan'],
    ['private/c.pdf', '/dl/c.pdf', 'orphan'],
  ]);
});

it('reports no certain orphan when the source is above the document root, and suggests the matching directory', async () => {
  const tree = { 'www/index.html': html('Home', 'a.html'), 'www/a.html': html('A'), 'index.html': 'x', 'log.txt': 'x' };
  const { sure, summary } = await findSiteOrphans(await publish(tree, {}, 'www'));
  expect(sure).toEqual([]);
  expect(summary.orphans.doubts).toEqual([expect.stringContaining('Its directory www matches')]);
});

it('suggests the mapping for a source that is published in a directory, and that mapping works', async () => {
  const site = await publish({
    'docs/index.html': html('Docs', 'a.html'),
    'docs/a.html': html('A'),
    'docs/b.pdf': 'x',
  });
  const files = `${site.root}/docs`;
  const unmapped = await findSiteOrphans(site, { files }, '/docs/');
  expect(unmapped.sure).toEqual([]);
  expect(unmapped.summary.orphans.doubts[0]).toContain('--map /docs=.');
  expect((await findSiteOrphans(site, { files, map: '/docs=.' }, '/docs/')).sure).toEqual(['b.pdf']);
});

it('accepts the document root of a site whose pages all come from a front controller', async () => {
  const pages = {
    '/': html('Home', '/a/', '/b/', '/c.html'),
    '/a/': html('A'),
    '/b/': html('B'),
    '/c.html': html('C'),
  };
  const site = await publish({ 'index.php': '<?php route();', 'old.zip': 'x' }, pages);
  expect((await findSiteOrphans(site)).sure).toEqual(['old.zip']);
});

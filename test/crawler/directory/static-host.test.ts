import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { getRequestedPaths, runCrawl, startMockNetwork, urlset } from '../../support/crawls.js';
import { writeTree } from '../../support/file-tree.js';
import { html } from '../../support/http-server.js';

function writeSiteDirectory(files) {
  const parent = writeTree({
    'secret.html': html('Secret'),
    'site-secret.html': html('Secret'),
    'site.html': html('Secret'),
    ...Object.fromEntries(Object.entries(files).map(([path, content]) => [`site/${path}`, content])),
  });
  onTestFinished(() => rmSync(parent, { recursive: true }));
  return join(parent, 'site');
}

test('a directory is served as a static host serves it', async () => {
  const titles = {
    '/about': 'About page',
    '/about.html': 'About page',
    '/about/': '',
    '/about.html/': '',
    '/about/team': 'Team',
    '/guide': 'Guide',
    '/guide/': 'Guide',
    '/v1.2': 'Version',
    '/caf%C3%A9%20+%25.html': 'Café',
    '/.well-known/a.html': 'Hidden',
    '/storage/delete/': 'Deleting',
    '/empty/': '',
  };
  const directory = writeSiteDirectory({
    'index.html': html('Home', ...Object.keys(titles)),
    'about.html': html('About page'),
    'about/team.html': html('Team'),
    'guide/index.htm': html('Guide'),
    'v1.2.html': html('Version'),
    'café +%.html': `<meta charset=utf-8>${html('Café')}`,
    '.well-known/a.html': html('Hidden'),
    'storage/delete/index.html': html('Deleting'),
    'empty/': '',
  });
  const { rows } = await runCrawl(directory, { origin: 'http://localhost' });

  for (const [path, title] of Object.entries(titles)) {
    expect(rows[path], path).toMatchObject({ title, verdict: title ? 'ok' : 'broken' });
  }
  expect(rows['/guide'].final_url).toBe('http://localhost/guide/');
});

test('nothing outside the directory is served', async () => {
  const traversalPaths = [
    '/../secret.html',
    '/%2e%2e/secret.html',
    '/..%2fsecret.html',
    '/..%5csecret.html',
    '/..%2Fsite-secret',
    '/a%00.html',
    '/.//',
    '/%2e',
  ];
  const directory = writeSiteDirectory({
    'index.html': html('Home', ...traversalPaths, '/out.html', '/up/secret', '/in.html'),
    'out.html': { link: '../secret.html' },
    up: { link: '..' },
    'in.html': { link: 'index.html' },
  });
  const { table, outcomes } = await runCrawl(directory, { origin: 'http://localhost' });

  expect(table.filter(({ title }) => title === 'Secret')).toEqual([]);
  expect(outcomes).toMatchObject({ '/out.html': 'blocked', '/up/secret': 'blocked', '/in.html': 'ok' });
});

const SITE_FILES = {
  'index.html': html('Home', 'a.html', 'http://site.test/my%20docs/b.html', '/my%20docs', '/my%20docs-old/', '/shop'),
  'a.html': html('A'),
  'sitemap.xml': urlset('http://site.test/my%20docs/listed.html'),
  'listed.html': html('Listed'),
};
const LIVE_HOSTS = { 'site.test': { '/sitemap.xml': urlset('/my%20docs/live-only.html'), '*': html('Live', '/more') } };

test.each(['http://site.test/my docs', 'http://SITE.test:80/my%20docs/'])(
  'with --base-url %s the directory replaces the site, and other URLs of the host are requested',
  async (baseUrl) => {
    const { runEnvironment, hosts } = await startMockNetwork(LIVE_HOSTS);
    const { outcomes } = await runCrawl(
      writeSiteDirectory(SITE_FILES),
      { baseUrl, origin: 'http://site.test' },
      runEnvironment,
    );

    expect(outcomes).toEqual({
      '/my%20docs/': 'ok',
      '/my%20docs': 'ok',
      '/my%20docs/a.html': 'ok',
      '/my%20docs/b.html': 'http_error',
      '/my%20docs/listed.html': 'ok',
      '/my%20docs-old/': 'ok',
      '/shop': 'ok',
    });
    expect(getRequestedPaths(hosts['site.test'])).toEqual(['/my%20docs-old/', '/shop']);
  },
);

test('with --no-external a directory needs no network, even with an https base URL', async () => {
  const { runEnvironment, hosts } = await startMockNetwork(LIVE_HOSTS);
  const options = { baseUrl: 'https://site.test/my%20docs/', origin: 'https://site.test', external: false };
  const { outcomes } = await runCrawl(writeSiteDirectory(SITE_FILES), options, runEnvironment);

  expect(outcomes).toMatchObject({
    '/my%20docs/a.html': 'ok',
    '/shop': 'external',
    'http://site.test/my%20docs/b.html': 'external',
  });
  expect(hosts['site.test'].requests).toEqual([]);
});

test('a directory with no index.html, or one that redirects externally, fails the run', async () => {
  const { runEnvironment } = await startMockNetwork(LIVE_HOSTS);
  const redirectingDirectory = writeSiteDirectory({
    'index.html': '<meta http-equiv=refresh content="0;url=http://site.test/en/">',
  });

  await expect(runCrawl(writeSiteDirectory({ 'a.html': '' }))).rejects.toThrow('has no index.html');
  await expect(runCrawl(redirectingDirectory, {}, runEnvironment)).rejects.toThrow('--base-url');
});

test.each(['./no-such-directory', '/no/such/directory', 'package.json/x'])(
  'the error for the missing directory %s names it',
  async (path) => {
    const { runEnvironment } = await startMockNetwork({});
    await expect(runCrawl(path, {}, runEnvironment)).rejects.toThrow(`"${path}" is not a site, list or directory`);
  },
);

test('pages that no link reaches are read too, each once', async () => {
  const directory = writeSiteDirectory({
    'index.html': html('Home', '/about', '/guide/index.html'),
    'about.html': html('About'),
    'guide/index.html': html('Guide'),
    '404.html': html('Not found', '/missing-search/'),
    'spring sale/index.html': html('Sale', 'missing.png'),
    'node_modules/package/readme.html': html('Package', 'absent'),
    'output/site/ledger.sqlite': '',
    'output/site/report.html': html('Report', 'absent'),
  });
  const { outcomes } = await runCrawl(directory, { origin: 'http://localhost' });

  expect(outcomes).toEqual({
    '/': 'ok',
    '/about': 'ok',
    '/guide/index.html': 'ok',
    '/404.html': 'ok',
    '/missing-search/': 'http_error',
    '/spring%20sale/': 'ok',
    '/spring%20sale/missing.png': 'http_error',
  });
});

test('letter case and invalid percent-escapes fail as on a Linux host', async () => {
  const directory = writeSiteDirectory({
    'index.html': html('Home', '/Logo.txt', '/logo.txt', '/FILES/a.txt', '/50%-off.txt', '/50%25-off.txt'),
    'Logo.txt': 'text',
    'files/a.txt': 'text',
    '50%-off.txt': 'text',
  });
  const { rows } = await runCrawl(directory, { origin: 'http://localhost' });

  expect(Object.fromEntries(Object.entries(rows).map(([path, { status }]) => [path, Number(status)]))).toEqual({
    '/': 200,
    '/Logo.txt': 200,
    '/logo.txt': 404,
    '/FILES/a.txt': 404,
    '/50%-off.txt': 400,
    '/50%25-off.txt': 200,
  });
});

test('the rules of _redirects are applied', async () => {
  const expectedTitles = {
    '/old': 'New',
    '/old/': 'New',
    '/latest/install': 'Install',
    '/latest': 'Version 3',
    '/posts/2020/install': 'Install',
    '/store?id=install': 'Install',
    '/app/settings': 'App',
    '/shadowed': 'Shadowed',
    '/forced': 'New',
    '/store': '',
    '/removed': '',
    '/german': '',
    '/other-host': '',
  };
  const directory = writeSiteDirectory({
    'index.html': html('Home', ...Object.keys(expectedTitles)),
    'new/index.html': html('New'),
    'v3/index.html': html('Version 3'),
    'v3/install.html': html('Install'),
    'app/index.html': html('App'),
    'shadowed.html': html('Shadowed'),
    'forced.html': html('Forced'),
    _redirects: [
      '\ufeff# /store /new/',
      '/old\t/new/',
      '/latest/*  /v3/:splat  302  # the current version',
      '/posts/:year/:slug /v3/:slug 308',
      '/store id=:id /v3/:id 301',
      '/app/* /app/index.html 200',
      '/shadowed /new/',
      '/forced /new/ 301!',
      '/removed /new/ 410',
      '/german /new/ 302 Language=de',
      'https://old.test/other-host /new/',
    ].join('\r\n'),
  });
  const { rows } = await runCrawl(directory, { origin: 'http://localhost' });

  for (const [path, title] of Object.entries(expectedTitles)) {
    expect(rows[path], path).toMatchObject({ title, verdict: title ? 'ok' : 'broken' });
  }
});

test('a root-relative link that omits the base path is broken, and other links to the host are external', async () => {
  const directory = writeSiteDirectory({
    'index.html': html('Home', '/blog/about/', '/about', '/site.css', '/', '/shop/', 'https://site.test/team/'),
    'about/index.html': html('About'),
    'team/index.html': html('Team'),
    'site.css': '',
  });
  const options = { baseUrl: 'https://site.test/blog/', origin: 'https://site.test', external: false };
  const { outcomes, rows } = await runCrawl(directory, options);

  expect(outcomes).toMatchObject({
    '/blog/about/': 'ok',
    '/about': 'http_error',
    '/site.css': 'http_error',
    '/': 'external',
    '/shop/': 'external',
    '/team/': 'external',
  });
  expect(rows['/site.css'].detail).toContain('/blog/site.css');
});

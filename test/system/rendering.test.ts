import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { startCheck } from '../../src/commands/check.js';
import { startOrphanSearch } from '../../src/commands/orphans.js';
import { crawl } from '../../src/index.js';
import { startApi } from '../server/api-client.js';
import { runCrawl, startMockNetwork } from '../support/crawls.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram } from '../support/program.js';
import { createShell, replyJson, replyScript, showHtml } from '../support/scripted-pages.js';
import { startRedis, startWorker } from './cluster/cluster-fixture.js';

vi.setConfig({ testTimeout: 180_000 });

const image = reply(200, '<svg xmlns="http://www.w3.org/2000/svg"/>', { 'content-type': 'image/svg+xml' });
/** Long enough for a busy machine. */
const timeout = '40s';

test('a crawl finds the pages, files and faults of a client-rendered application', async () => {
  const site = await startSite({
    '/app.js': redirect('/v2/app.js'),
    '/v2/app.js': replyScript(`
      import './views.js';
      setInterval(() => fetch('/api/ping?t=' + Date.now()), 50);
      const response = await fetch('/api' + location.pathname);
      const view = response.ok ? await response.json() : { title: 'Page not found', html: '' };
      document.title = view.title;
      app.innerHTML = '<h1>' + view.title + '</h1>' + view.html;
      if (view.code) (0, eval)(view.code);`),
    '/v2/views.js': replyScript(`customElements.define('x-card', class extends HTMLElement {
      connectedCallback() { this.attachShadow({ mode: 'open' }).innerHTML = '<a class="card" href="/slow">Slow</a>'; }
    });`),
    '/api/': replyJson({
      title: 'Home',
      html: '<x-card></x-card><a href="/gone">Gone</a><a href="/lazy#end">Lazy</a>',
    }),
    '/api/slow': (request, response) =>
      setTimeout(
        replyJson({ title: 'Slow', html: '<img alt="" src="/missing.png">', code: 'null.x' }),
        1500,
        request,
        response,
      ),
    '/api/lazy': replyJson({
      title: 'Lazy',
      html: '<div style="height: 9000px"></div><p id="end">End</p>',
      code: `new IntersectionObserver(([entry]) => {
        if (entry.isIntersecting) end.style.background = 'url(/lazy.svg)';
      }).observe(end);`,
    }),
    '/api/gone': 404,
    '/lazy.svg': image,
    '/missing.png': 404,
    '/robots.txt': 404,
    '/sitemap.xml': 404,
    '*': '<!doctype html><div id="app"></div><script type="module" src="/app.js"></script>',
  });
  const { outcomes, rows, gaps, issues } = await runCrawl(site.origin, { timeout, extract: 'card=.card' });

  expect(outcomes).toMatchObject({
    '/': 'ok',
    '/slow': 'ok',
    '/lazy': 'ok',
    '/lazy.svg': 'ok',
    '/v2/views.js': 'ok',
    '/api/slow': 'ok',
    '/gone': 'soft_404',
    '/missing.png': 'http_error',
  });
  expect(Object.keys(outcomes).filter((url) => /ping|api\/gone|favicon/.test(url))).toEqual([]);
  expect(rows['/']).toMatchObject({ title: 'Home', card: 'Slow', rendered: 'true' });
  expect(rows['/lazy.svg'].rendered).toBe('false');
  expect(gaps).toEqual({});
  expect(issues('missing_anchor')).toEqual([]);
  expect(issues('script_error')).toMatchObject([
    { url: `${site.origin}/slow`, detail: expect.stringMatching(/TypeError/) },
  ]);
});

test('hash routes are pages, and orphans counts the files that they request', async () => {
  const directory = createTempDirectory();
  const files = {
    'index.html': createShell(`
      const name = location.hash.slice(2) || 'home';
      const response = await fetch(name + '.' + 'txt');
      app.innerHTML = '<main>' + (response.ok ? await response.text() : '<h1>404 - Not found</h1>') + '</main>';`),
    'home.txt': '<h1>Home</h1><a href="#/guide?id=setup">Guide</a><a href="#/absent">Absent</a><a href="#/">Home</a>',
    'guide.txt': '<h1>Guide</h1>',
    'unused.png': '',
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(directory, name), content);
  const text = (content: string) => reply(200, content, { 'content-type': 'text/plain' });
  const site = await startSite({
    '/': files['index.html'],
    '/home.txt': text(files['home.txt']),
    '/guide.txt': text(files['guide.txt']),
  });
  const out = createTempDirectory();
  await startOrphanSearch(site.origin, { files: directory, out, timeout }).finish();

  const results = readCsv(out, 'results.csv').map(({ url, verdict }) => `${url.slice(site.origin.length)} ${verdict}`);
  expect(results.sort()).toEqual(['/ ok', '/#/absent suspect', '/#/guide ok', '/guide.txt ok', '/home.txt ok']);
  expect(readCsv(out, 'orphans.csv').map(({ path }) => path)).toEqual(['unused.png']);
});

test('a pattern is rendered in full only if its sample gains links, and so is a page that may gain an anchor', async () => {
  const numbers = [1, 2, 3, 4, 5];
  const paths = numbers.flatMap((number) => [`/blog/${number}`, `/shop/${number}`]);
  const addHtml = (markup: string) => `<script>document.body.insertAdjacentHTML('beforeend', '${markup}')</script>`;
  const site = await startSite({
    '/': html('Home', ...paths, '/blog/5#added', '/shop/1#absent'),
    ...Object.fromEntries(
      numbers.flatMap((number) => [
        [`/blog/${number}`, html(`Post ${number}`, '/') + addHtml('<p id="added"></p>')],
        [`/shop/${number}`, html(`Item ${number}`, '/') + addHtml('<a href="/stock">Stock</a>')],
      ]),
    ),
  });
  const { rows, brokenLinks, issues } = await runCrawl(site.origin, { timeout });

  expect(paths.filter((path) => rows[path].rendered === 'false')).toEqual(['/blog/2', '/blog/3', '/blog/4']);
  expect(brokenLinks).toEqual(numbers.map((number) => [`/shop/${number}`, '/stock']));
  expect([rows['/stock'].in_links, rows['/shop/1'].out_links, rows['/'].in_links]).toEqual(['5', '2', '10']);
  expect(issues('missing_anchor').map(({ detail }) => /#\w+/.exec(detail)?.[0])).toEqual(['#absent']);
});

test.each([
  ['an element', "document.querySelector('.related')", '<p class="related">Related</p>'],
  ['a data attribute', '[...document.body.children].some((node) => node.dataset.shop)', '<p data-shop="1">Shop</p>'],
  ['the URL', "location.pathname.startsWith('/shop')", ''],
  ['a response', "await (await fetch('data')).json()", ''],
])('a sample does not represent a page with the same script if that depends on %s', async (_, condition, markup) => {
  const createPage = (title: string) => `${html(title, '/')}<script type="module" src="/site.js"></script>`;
  const site = await startSite({
    '/': html('Home', '/blog/1', '/shop/1'),
    '/blog/1': createPage('Post'),
    '/shop/1': createPage('A longer title') + markup,
    '/site.js': replyScript(`if (${condition}) document.body.innerHTML += '<a href="/stock">Stock</a>'`),
    '/blog/data': replyJson(false),
    '/shop/data': replyJson(true),
  });

  expect((await runCrawl(site.origin, { timeout })).brokenLinks).toEqual([['/shop/1', '/stock']]);
});

test('a page keeps the verdict of its HTML if a request that is never sent makes its scripts fail', async () => {
  const code = `fetch('/graphql', { method: 'POST' }).catch(() => { document.title = 'Page not found'; })`;
  const site = await startSite({ '/': html('Home', '/item'), '/item': `${html('Item', '/')}<script>${code}</script>` });
  const { rows, gaps } = await runCrawl(site.origin, { timeout });

  expect(rows['/item']).toMatchObject({ verdict: 'ok', title: 'Item', rendered: 'false' });
  expect(site.count('/item')).toBeGreaterThan(1);
  expect(gaps).toEqual({});
});

test('check renders only where scripts decide the verdict', async () => {
  const site = await startSite({
    '/moved': '<p>Redirecting</p><script>location.replace("/target")</script>',
    '/moved-away': '<script>location.href = "/deleted"</script>',
    '/target': html('Target'),
    '/deleted': 404,
    '/plain-shell': createShell('fetch("/unexpected")'),
    '/challenge': reply(403, createShell('fetch("/unexpected")')),
    '*': reply(
      404,
      createShell(`app.textContent = location.pathname === '/guide' ? 'Guide' : 'Nothing at ' + location.pathname;`),
    ),
  });
  const urls = ['/moved', '/moved-away', '/plain-shell', '/challenge', '/guide', '/absent'].map(
    (path) => site.origin + path,
  );
  const outcomes = {};
  for await (const { url, verdict, finalUrl } of startCheck(urls, { timeout })) {
    outcomes[new URL(url).pathname] = `${verdict} ${new URL(finalUrl).pathname}`;
  }

  expect(outcomes).toEqual({
    '/moved': 'ok /target',
    '/moved-away': 'broken /deleted',
    '/plain-shell': 'ok /plain-shell',
    '/challenge': 'unverified /challenge',
    '/guide': 'ok /guide',
    '/absent': 'broken /absent',
  });
  expect(site.count('/unexpected')).toBe(0);
});

test("a page's requests obey the policies of the run", async () => {
  const loopback = await startSite({ '*': 200 });
  const { hosts, runEnvironment } = await startMockNetwork({
    'app.test': {
      '/robots.txt': reply(200, 'User-agent: *\nDisallow: /private', { 'content-type': 'text/plain' }),
      '/': createShell(`
        navigator.sendBeacon('/beacon');
        window.open('/popup');
        new WebSocket('ws://127.0.0.1:${loopback.port}/');
        const urls = ['/data', '/private', '/logout', '/matomo.php', 'http://cdn.test/data', 'http://intranet.lan/data'];
        await Promise.allSettled([...urls.map((url) => fetch(url)), fetch('/orders', { method: 'POST' })]);
        ${showHtml('<h1>Home</h1><a href="/">Home</a>')}`),
      '/data': replyJson({}),
    },
    'cdn.test': { '/data': replyJson({}) },
    'intranet.lan': { '*': 200 },
  });
  const options = { timeout, header: 'Authorization: Bearer secret', perHost: 1 };
  const { outcomes, gaps } = await runCrawl('http://app.test/', options, runEnvironment);

  const getPaths = (name: string) => [...new Set(hosts[name].requests.map(({ path }) => path))].sort();
  expect(getPaths('app.test')).toEqual(['/', '/data', '/robots.txt', '/sitemap.xml']);
  expect(hosts['app.test'].requests.find(({ path }) => path === '/data').headers.authorization).toBe('Bearer secret');
  expect(hosts['app.test'].load.peak).toBe(1);
  expect(getPaths('cdn.test')).toContain('/data');
  expect(hosts['cdn.test'].requests.filter(({ headers }) => headers.authorization)).toEqual([]);
  expect([...hosts['intranet.lan'].requests, ...loopback.requests]).toEqual([]);
  expect(outcomes).toMatchObject({ '/': 'ok', '/private': 'robots', 'http://intranet.lan/data': 'private_address' });
  expect(gaps['/']).toBe('unrendered');
});

test('a page is read after its animation frames, in a new tab and in a reused one', async () => {
  const createPage = (nextPath: string) =>
    createShell(`app.innerHTML = '<h1>Page</h1>';
      const addLink = () => { ${showHtml(`<h1>Page</h1><a href="${nextPath}">Next</a>`)} };
      requestAnimationFrame(() => requestAnimationFrame(() => new ResizeObserver(addLink).observe(app)));`);
  const site = await startSite({ '/': createPage('/a'), '/a': createPage('/b'), '/b': createPage('/absent') });

  expect((await runCrawl(site.origin, { timeout })).brokenLinks).toEqual([['/b', '/absent']]);
});

test('a script that is refused with 403 causes no script error', async () => {
  const page = `${html('Home', '/')}<script src="/library.js"></script><script>library.run()</script>`;
  const site = await startSite({ '/': page, '/library.js': 403 });
  const { rows, issues } = await runCrawl(site.origin, { timeout });

  expect([rows['/'].rendered, issues('script_error')]).toEqual(['true', []]);
});

test('a page sees nothing of the page that its tab showed before', async () => {
  const code = `
    const state = [document.cookie, localStorage.length, sessionStorage.length, window.name, Math.random()];
    document.title = state.join();
    const store = () => { document.cookie = 'a=1'; localStorage.a = sessionStorage.a = window.name = 'a'; };
    store();
    setInterval(store, 5);
    addEventListener('pagehide', store);
    ${showHtml('<h1>Page</h1><a href="/next">Next</a>')}`;
  const site = await startSite({ '/': createShell(code), '/next': createShell(code) });
  const { rows } = await runCrawl(site.origin, { timeout });

  expect(rows['/'].title).toMatch(/^,0,0,,0\.\d+$/);
  expect(rows['/next'].title).toBe(rows['/'].title);
});

test('the library, the server and a run with --queue render pages', async () => {
  const site = await startSite({ '/': createShell(showHtml('<h1>Home</h1><a href="/absent">Absent</a>')) });
  const pages = [];
  for await (const { status, rendered } of crawl(site.origin, { timeout })) pages.push([status, rendered]);
  expect(pages).toEqual([
    [200, true],
    [404, false],
  ]);

  const api = await startApi();
  const { id } = await api.waitForJob(api.post('/api/jobs', { command: 'crawl', sites: [site.origin] }));
  const { json: results } = await api.get(`/api/jobs/${id}/results?verdict=broken`);
  expect(results.rows).toMatchObject([{ url: `${site.origin}/absent` }]);

  const redis = await startRedis();
  await startWorker(redis.url);
  const { outcomes } = await runCrawl(site.origin, { timeout, queue: redis.url });
  expect(outcomes).toEqual({ '/': 'ok', '/absent': 'http_error' });
});

test('the sample shows a broken link that a script makes', async () => {
  const cwd = createTempDirectory();
  const { code } = await runProgram([], { cwd, program: join(import.meta.dirname, '../../samples/run.js') });

  expect(code).toBe(0);
  const brokenPaths = readCsv(cwd, 'output/sample/crawl/broken-links.csv').map(({ url }) => new URL(url).pathname);
  expect(brokenPaths.sort()).toEqual(['/guides/sowing-calendar.html', '/guides/squash.html']);
});

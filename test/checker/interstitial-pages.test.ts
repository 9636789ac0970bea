import { expect } from 'vitest';
import { testConcurrently } from '../support/concurrent-test.js';
import { type Handler, html, redirect, reply } from '../support/http-server.js';
import { createNumberedUrls, MockNetwork } from '../support/mock-network.js';

const ARTICLE = `<p>${'The orchard has forty kinds of apple. '.repeat(80)}</p>`;
const PARAGRAPH = `<p>${'The orchard has forty kinds of apple. '.repeat(12)}</p>`;
const LONG_STYLE = `<style>${'.a{margin:0}'.repeat(4000)}</style>`;
const SHELL = '<title>App</title><div id="root">Loading…</div><script src="/app.js"></script>';
const CHALLENGE = '<script>document.cookie="pass=1";location.reload()</script>';

function renderLoginForm(label: string): string {
  return `<form method=post><input name=u><input type=password name=p><button>${label}</button></form>`;
}

/** Sends `body` without Content-Length in 4 KiB chunks, so that the client can stop after the head. */
function createChunkedHandler(status: number, body: string): Handler {
  return (_, response) => {
    response.writeHead(status, { 'content-type': 'text/html' });
    for (let offset = 0; offset < body.length; offset += 4096) response.write(body.slice(offset, offset + 4096));
    response.end();
  };
}

testConcurrently('a login page in place of the requested page is login_required in any language', async () => {
  const network = new MockNetwork();
  await network.site('http://root.test', { '/': redirect('/login'), '/login': html('Page') });
  await network.site('http://a.test', {
    '/swahili': redirect('/ingia'),
    '/ingia': `<title>Karibu</title>${renderLoginForm('Ingia')}`,
    '/large': redirect('/gate'),
    '/gate': createChunkedHandler(200, `<title>Karibu</title></head><body>${LONG_STYLE}${renderLoginForm('Ingia')}`),
    '/with-text': redirect('/mlango?rudi=%2Fwith-text'),
    '/mlango?rudi=%2Fwith-text': `<title>Karibu</title>${PARAGRAPH}${renderLoginForm('Ingia')}`,
    '/with-notice': redirect('/lango'),
    '/lango': `<title>Karibu</title>${PARAGRAPH}${renderLoginForm('Ingia')}`,
    '/handbook': `<title>Handbook</title>${renderLoginForm('Go')}`,
    '/wiki': createChunkedHandler(
      200,
      `<title>Anmelden | Wiki</title></head><body>${LONG_STYLE}${renderLoginForm('Los')}`,
    ),
  });
  const paths = ['swahili', 'large', 'with-text', 'with-notice', 'handbook', 'wiki'];
  const urls = ['http://root.test/', ...paths.map((path) => `http://a.test/${path}`)];
  await network.expectVerdicts(Object.fromEntries(urls.map((url) => [url, 'unverified login_required'])));
  await network.expectVerdicts({ 'http://a.test/swahili': 'unverified login_required' }, { method: 'head' });
});

testConcurrently('a link to a login page, and a public page with a login box, are ok', async () => {
  const network = new MockNetwork();
  const loginPage = `<title>Site</title>${renderLoginForm('Ingia')}`;
  const routes = {
    '/wp-login.php': loginPage,
    '/connexion/': loginPage,
    '/ingia': loginPage,
    '/index.php?action=login': loginPage,
    '/anmelden': redirect('/wp-login.php'),
    '/': redirect('/en/'),
    '/en/': `<title>Club</title>${PARAGRAPH}${renderLoginForm('Log in')}`,
    '/gallery': `<title>Gallery</title><img src=a.png><div class="sidebar"><div>${renderLoginForm('Log in')}</div></div>`,
    '/membership': '<title>Club</title><form><input name=u><input type=password><input type=password></form>',
    '/about': redirect('/en/about'),
    '/en/about': `<title>About</title>${PARAGRAPH}${renderLoginForm('Log in')}`,
    '/old-about': redirect('/en/about', 301),
    '/old-docs': redirect('/docs/login'),
    '/docs/login': `<title>Login</title>${ARTICLE}`,
    '/old-guide': redirect('/guide/authentication'),
    '/guide/authentication': `<title>Authentication</title>${PARAGRAPH}`,
  };
  await network.site('http://a.test', routes);
  await network.expectVerdicts(Object.fromEntries(Object.keys(routes).map((path) => [`http://a.test${path}`, 'ok'])));
});

testConcurrently('a consent page is consent_required, and a cookie banner or policy is ok', async () => {
  const network = new MockNetwork();
  const banner = '<p>Tunatumia cookies.</p><button>Kubali</button>';
  await network.site('http://consent.a.test', { '*': html('Site') });
  await network.site('http://a.test', {
    '/video': redirect('http://consent.a.test/m?continue=x'),
    '/news': redirect('/idhini?rudi=/news'),
    '/idhini?rudi=/news': `<title>Site</title>${banner}`,
    '/inline': `<title>Before you continue</title>${banner}`,
    '/moved': redirect('/story'),
    '/story': `<title>Story</title>${PARAGRAPH}${banner}`,
    '/old-policy': redirect('/cookies'),
    '/cookies': `<title>Cookies</title>${PARAGRAPH}${banner}`,
    '/cookie-consent': `<title>Cookie consent</title>${banner}`,
  });
  await network.expectVerdicts({
    'http://a.test/video': 'unverified consent_required',
    'http://a.test/news': 'unverified consent_required',
    'http://a.test/inline': 'unverified consent_required',
    'http://a.test/moved': 'ok',
    'http://a.test/old-policy': 'ok',
    'http://a.test/cookie-consent': 'ok',
  });
});

testConcurrently('a placeholder is suspect, and a small page or an article about one is ok', async () => {
  const network = new MockNetwork();
  const image = reply(200, 'GIF89a', { 'content-type': 'image/gif' });
  await network.site('http://apache.test', { '/': '<html><body><h1>It works!</h1></body></html>' });
  await network.site('http://iis.test', { '/': '<title>IIS Windows Server</title><a href="/x"><img src=a.png></a>' });
  await network.site('http://images.test', { '/x1.gif': image, '*': redirect('/x1.gif') });
  await network.site('http://a.test', {
    '/suspended': '<title>This website has been suspended</title><p>Contact support.',
    '/cpanel': redirect('/cgi-sys/suspendedpage.cgi'),
    '/cgi-sys/suspendedpage.cgi': html('Contact support'),
    '/blank': '<!doctype html><html><head></head><body> </body></html>',
    '/cat.gif': redirect('/removed.gif'),
    '/removed.gif': image,
    '/dog.gif': redirect('/f3a9.gif'),
    '/f3a9.gif': image,
    '/help/account-suspended': `<title>Account suspended</title>${PARAGRAPH}`,
    '/p/5': `<title>Welcome to nginx!</title>${ARTICLE}`,
    '/photo': '<img src=a.png>',
    '/app': SHELL,
  });
  await network.expectVerdicts({
    'http://apache.test/': 'suspect placeholder',
    'http://iis.test/': 'suspect placeholder',
    'http://images.test/cat.gif': 'suspect placeholder',
    'http://a.test/suspended': 'suspect placeholder',
    'http://a.test/cpanel': 'suspect placeholder',
    'http://a.test/blank': 'suspect placeholder',
    'http://a.test/cat.gif': 'suspect placeholder',
    'http://a.test/removed.gif': 'ok',
    'http://a.test/dog.gif': 'ok',
    'http://a.test/help/account-suspended': 'ok',
    'http://a.test/p/5': 'ok',
    'http://a.test/photo': 'ok',
    'http://a.test/app': 'ok',
  });
});

testConcurrently('a script shell with an error status and a cookie challenge are needs_browser', async () => {
  const network = new MockNetwork();
  await network.site('http://a.test', {
    '/route': reply(404, SHELL),
    '/large-route': createChunkedHandler(
      404,
      `<title>App</title></head><body>${LONG_STYLE}<app-root></app-root><script src=a.js></script>`,
    ),
    '/409': reply(409, CHALLENGE),
    '/503': reply(503, CHALLENGE),
    '/200': CHALLENGE,
    '/logo.png': reply(404, SHELL),
    '/titled': reply(404, '<title>Page not found</title><div id=root></div><script src=a.js></script>'),
    '/with-analytics': reply(404, '<title>Duka</title><p>Ukurasa haupo</p><script src=a.js></script>'),
    '/with-data': reply(404, '<title>Duka</title><script type="application/ld+json">{}</script>'),
  });
  await network.expectVerdicts({
    'http://a.test/route': 'unverified needs_browser',
    'http://a.test/large-route': 'unverified needs_browser',
    'http://a.test/409': 'unverified needs_browser',
    'http://a.test/503': 'unverified needs_browser',
    'http://a.test/200': 'unverified needs_browser',
    'http://a.test/logo.png': 'broken http_error',
    'http://a.test/titled': 'broken http_error',
    'http://a.test/with-analytics': 'broken http_error',
    'http://a.test/with-data': 'broken http_error',
  });
});

testConcurrently('a 4xx that the front page also returns is blocked, except 404 and 410', async () => {
  const network = new MockNetwork();
  const blockingSite = await network.site('http://blocking.test', { '*': 400 });
  await network.site('http://api.test', { '/': html('API'), '*': 400 });
  await network.site('http://assets.test', { '*': 404 });
  await network.site('http://closed.test', { '*': 410 });
  await network.expectVerdicts({
    ...Object.fromEntries(createNumberedUrls('http://blocking.test/', 5).map((url) => [url, 'unverified blocked'])),
    'http://api.test/item': 'broken http_error',
    'http://assets.test/a.png': 'broken http_error',
    'http://closed.test/': 'broken http_error',
  });
  expect(blockingSite.count('/')).toBe(1);
});

testConcurrently('a broken http URL gets its https variant as the suggestion if that works', async () => {
  const network = new MockNetwork();
  await network.site('https://closed.test', { '/a': html('Page') });
  await network.site('https://hsts.test', {
    '/a': reply(200, html('Page'), { 'strict-transport-security': 'max-age=9999' }),
  });
  await network.site('http://missing.test', { '*': 404 });
  await network.site('https://missing.test', { '/a': html('Page') });
  await network.site('http://soft.test', { '*': 404 });
  await network.site('https://soft.test', { '*': html('Page not found') });
  const rows = await network.expectVerdicts({
    'http://closed.test/a': 'broken refused',
    'http://closed.test/b': 'broken refused',
    'http://missing.test/a': 'broken http_error',
    'http://soft.test/a': 'broken http_error',
    'http://hsts.test/a': 'unverified unreachable',
  });
  expect(rows.map((row) => row.suggestion)).toEqual([
    'https://closed.test/a',
    '',
    'https://missing.test/a',
    '',
    'https://hsts.test/a',
  ]);
});

testConcurrently('a number in a title is not a soft 404', async () => {
  const network = new MockNetwork();
  await network.site('http://studio.test', { '*': html('Studio 404') });
  await network.site('http://numbered.test', { '*': html('404 - Shop') });
  await network.site('http://a.test', {
    '/car': redirect('/404'),
    '/404': html('Peugeot 404'),
    '/comic': redirect('/comics/404'),
    '/comics/404': html('404 | Comics'),
    '/deleted': redirect('/errors/404'),
    '/errors/404': html('404 | Shop'),
  });
  await network.expectVerdicts({
    'http://studio.test/about': 'ok',
    'http://a.test/car': 'ok',
    'http://a.test/comic': 'ok',
    'http://a.test/deleted': 'suspect soft_404',
    'http://numbered.test/a': 'suspect soft_404',
  });
});

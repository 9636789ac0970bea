import { expect } from 'vitest';
import { testConcurrently } from '../../support/concurrent-test.js';
import { html, redirect, reply } from '../../support/http-server.js';
import { createNumberedUrls, MockNetwork } from '../../support/mock-network.js';

const createRefreshPage = (content) => `<title>Moving</title><meta http-equiv="Refresh" content="${content}">`;

testConcurrently('redirects are followed as in a browser, and the whole chain is kept', async () => {
  const network = new MockNetwork();
  await network.site('https://b.test', { '/dir/b': redirect('c#part', 307), '/dir/c': html('End') });
  await network.site('http://a.test', {
    '/a': redirect('https://b.test/dir/b', 301),
    '/raw': redirect(Buffer.from('/münze').toString('latin1')),
    '/m%C3%BCnze': 200,
    '/to-missing': redirect('/missing'),
    '/ping': redirect('/pong'),
    '/pong': redirect('/ping'),
    '/nowhere': 302,
    '/nonsense': redirect('http://[oops/'),
    '/script': redirect('javascript:alert(1)'),
    '/mail': redirect('mailto:info@a.test'),
    '/app': redirect('zoommtg://join'),
    '/to-dead-host': redirect('http://gone.test/'),
    '/forwards': createRefreshPage("0; URL='/missing'"),
    '/forwards-by-header': reply(200, '', { refresh: '0;url=/missing' }),
    '/reloads': createRefreshPage('45'),
    '/lingers': createRefreshPage('30; url=/missing'),
    '/without-scripts': `<noscript>${createRefreshPage('0; url=/missing')}</noscript>`,
  });

  const [chain] = await network.expectVerdicts({
    'http://a.test/a': 'ok',
    'http://a.test/raw': 'ok',
    'http://a.test/to-missing': 'broken http_error',
    'http://a.test/ping': 'broken redirect_loop',
    'http://a.test/nowhere': 'broken bad_redirect',
    'http://a.test/nonsense': 'broken bad_redirect',
    'http://a.test/script': 'broken bad_redirect',
    'http://a.test/mail': 'ok',
    'http://a.test/app': 'ok',
    'http://a.test/to-dead-host': 'broken no_such_host',
    'http://a.test/forwards': 'broken http_error',
    'http://a.test/forwards-by-header': 'broken http_error',
    'http://a.test/reloads': 'ok',
    'http://a.test/lingers': 'ok',
    'http://a.test/without-scripts': 'ok',
  });
  expect(chain).toMatchObject({
    finalUrl: 'https://b.test/dir/c#part',
    title: 'End',
    redirects: [
      { url: 'http://a.test/a', status: 301 },
      { url: 'https://b.test/dir/b', status: 307 },
    ],
  });
});

testConcurrently('twenty redirects are followed, and no more', async () => {
  const network = new MockNetwork();
  const steps = createNumberedUrls('/', 22).map((path, remainingCount) => [
    path,
    remainingCount === 0 ? 200 : redirect(`/${remainingCount - 1}`),
  ]);
  await network.site('http://a.test', Object.fromEntries(steps));
  await network.expectVerdicts({ 'http://a.test/20': 'ok', 'http://a.test/21': 'broken redirect_loop' });
});

testConcurrently('cookies last for one chain, and are sent only where a browser would send them', async () => {
  const network = new MockNetwork();
  const requireCookie = (fallbackHandler) => (request, response) =>
    (/seen=1/.test(request.headers.cookie) ? reply(200) : fallbackHandler)(request, response);
  const redirectWithCookie = (target, attributes) => redirect(target, 302, { 'set-cookie': `seen=1; ${attributes}` });
  await network.site('http://www.a.test', {
    '/self': requireCookie(redirectWithCookie('/self', 'Path=/')),
    '/round-trip': requireCookie(redirect('http://id.a.test/')),
    '/away': redirectWithCookie('http://other.test/end', 'Path=/'),
    '/fresh': requireCookie(reply(404)),
  });
  await network.site('http://id.a.test', { '/': redirectWithCookie('http://www.a.test/round-trip', 'Domain=a.test') });
  const otherSite = await network.site('http://other.test', { '*': 200 });

  await network.expectVerdicts({
    'http://www.a.test/self': 'ok',
    'http://www.a.test/round-trip': 'ok',
    'http://www.a.test/away': 'ok',
    'http://www.a.test/fresh': 'broken http_error',
  });
  expect(otherSite.requests.filter(({ headers }) => headers.cookie)).toEqual([]);
});

testConcurrently('a redirect to a login form is unverified, and one to an article on logging in is not', async () => {
  const network = new MockNetwork();
  const targets = {
    '/login': 'unverified login_required',
    '/users/sign_in': 'unverified login_required',
    '/wp-login.php?redirect_to=%2Fx': 'unverified login_required',
    '/v3/signin/identifier?continue=x': 'unverified login_required',
    '/common/oauth2/v2.0/authorize?client_id=1': 'unverified login_required',
    'http://sso.a.test/?service=x': 'unverified login_required',
    '/help/how-to-login': 'ok',
    '/blog/what-is-sso/': 'ok',
    '/docs/sso?utm_source=mail': 'ok',
    '/docs/login/errors': 'ok',
  };
  const routes = Object.keys(targets).map((target, index) => [`/p/${index}`, redirect(target)]);
  await network.site('http://a.test', {
    ...Object.fromEntries(routes),
    '/signin': redirect('/login'),
    '*': html('Page'),
  });
  await network.site('http://sso.a.test', { '*': html('Page') });

  await network.expectVerdicts({
    ...Object.fromEntries(Object.values(targets).map((verdict, index) => [`http://a.test/p/${index}`, verdict])),
    'http://a.test/signin': 'ok',
  });
});

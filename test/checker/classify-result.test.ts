import { expect } from 'vitest';
import { testConcurrently } from '../support/concurrent-test.js';
import { html, redirect, reply } from '../support/http-server.js';
import { createNumberedUrls, MockNetwork } from '../support/mock-network.js';

testConcurrently('a 200 response for a missing page is suspect', async () => {
  const network = new MockNetwork();
  await network.site('http://same.test', { '/real': html('Real'), '*': html('Page missing') });
  await network.site('http://german.test', { '*': '<title>Laden</title><h1>Seite nicht gefunden</h1>' });
  await network.site('http://echo.test', (request, response) =>
    reply(200, html(`${request.url} was not found`))(request, response),
  );
  await network.site('http://home.test', { '/': html('Home'), '*': redirect('/') });
  await network.site('http://shop.test', {
    '/item/7': redirect('/errors/404.html'),
    '/errors/404.html': html('Not found'),
    '/item.php?id=7': html('Product not found | Shop'),
  });
  await network.site('http://parked.test', { '*': html('parked.test is for sale') });

  await network.expectVerdicts({
    'http://same.test/a': 'suspect soft_404',
    'http://same.test/real': 'ok',
    'http://german.test/a/b.html': 'suspect soft_404',
    'http://echo.test/a': 'suspect soft_404',
    'http://home.test/a': 'suspect soft_404',
    'http://home.test/': 'ok',
    'http://home.test/index.html': 'ok',
    'http://shop.test/item/7': 'suspect soft_404',
    'http://shop.test/item.php?id=7': 'suspect soft_404',
    'http://parked.test/': 'suspect parked',
  });
});

testConcurrently('a real page is not suspect because of its subject or a redirect', async () => {
  const network = new MockNetwork();
  const article = html('How to fix 404 Not Found errors');
  await network.site('http://a.test', {
    '/': html('Home'),
    '/fixes': article,
    '/q/1': redirect('/questions/1/module-not-found-error'),
    '/questions/1/module-not-found-error': html('Module not found error'),
    '/welcome': redirect('/'),
    '/design/page-not-found': html('Page not found'),
    '/news': html('example.test is for sale'),
  });
  await network.site('http://blog.test', {
    '/': html('Home'),
    '/?p=5': html('A post'),
    '/post': redirect('/?p=5'),
    '*': redirect('/'),
  });
  await network.site('http://tracker.test', (request, response) =>
    reply(200, html(`Issue ${request.url}`))(request, response),
  );
  await network.site('http://soft.test', { '/fixes': article, '*': html('Page not found') });

  const urls = ['fixes', 'q/1', 'welcome', 'design/page-not-found', 'news'].map((path) => `http://a.test/${path}`);
  await network.expectVerdicts(
    Object.fromEntries(
      [...urls, 'http://blog.test/post', 'http://tracker.test/404', 'http://soft.test/fixes'].map((url) => [url, 'ok']),
    ),
  );
});

testConcurrently('with no hint of a soft 404, each row costs one request and each origin one more', async () => {
  const network = new MockNetwork();
  const site = await network.site('http://a.test', { '*': html('Page') });
  await network.check(createNumberedUrls('http://a.test/', 30));
  expect(site.requests).toHaveLength(31);
});

testConcurrently('a bot challenge is unverified and not retried, and each status has its verdict', async () => {
  const network = new MockNetwork();
  const cases = {
    cloudflare: [reply(403, '', { 'cf-mitigated': 'challenge' }), 'unverified blocked'],
    aws: [reply(202, '', { 'x-amzn-waf-action': 'challenge' }), 'unverified blocked'],
    interstitial: [reply(503, html('Just a moment...')), 'unverified blocked'],
    'behind-cdn': [reply(404, '', { server: 'cloudflare' }), 'broken http_error'],
    s204: [204, 'ok'],
    s401: [401, 'unverified login_required'],
    s403: [403, 'unverified blocked'],
    s410: [410, 'broken http_error'],
    s451: [451, 'unverified blocked'],
    s500: [500, 'broken http_error'],
    s503: [503, 'unverified unavailable'],
    s522: [522, 'unverified unavailable'],
    s999: [999, 'unverified blocked'],
  };
  const sites = {};
  for (const [name, [route]] of Object.entries(cases))
    sites[name] = await network.site(`http://${name}.test`, { '/a': route });

  await network.expectVerdicts(
    Object.fromEntries(Object.entries(cases).map(([name, [, verdict]]) => [`http://${name}.test/a`, verdict])),
  );
  expect(['cloudflare', 'interstitial', 's410', 's500', 's503'].map((name) => sites[name].count('/a'))).toEqual([
    1, 1, 1, 2, 4,
  ]);
});

testConcurrently('--accept allows statuses, and hides no other failure', async () => {
  const network = new MockNetwork();
  await network.site('http://a.test', {
    '/403': 403,
    '/500': 500,
    '/loop': redirect('/loop'),
    '/': html('Buy this domain'),
  });
  await network.expectVerdicts(
    {
      'http://a.test/403': 'ok',
      'http://a.test/500': 'ok',
      'http://a.test/404': 'broken http_error',
      'http://a.test/loop': 'broken redirect_loop',
      'http://a.test/': 'suspect parked',
    },
    { accept: '200-399,403, 500-501' },
  );
});

import { expect } from 'vitest';
import { testConcurrently } from '../../support/concurrent-test.js';
import { redirect, reply } from '../../support/http-server.js';
import { countVerdicts, createNumberedUrls, MockNetwork } from '../../support/mock-network.js';

const serveRules = (text) => reply(200, Buffer.from(text, 'latin1'), { 'content-type': 'text/plain' });
const DISALLOW_ALL = serveRules('User-agent: *\nDisallow: /');

testConcurrently("robots_ok follows the final origin's robots.txt, and does not affect the verdict", async () => {
  const network = new MockNetwork();
  const cases = {
    absent: [404, true],
    forbidden: [403, true],
    down: [503, false],
    reset: [(request) => request.socket.destroy(), false],
    moved: [redirect('/rules'), false],
    marked: [serveRules('\xef\xbb\xbfUser-agent: *\nDisallow: /a\n# men\xfc\n'), false],
    'own-agent': [serveRules('User-agent: *\nAllow: /\n\nUser-agent: LinkLedger\nDisallow: /'), false],
    'other-agent': [serveRules('User-agent: Mozilla\nDisallow: /'), true],
  };
  for (const [name, [route]] of Object.entries(cases)) {
    await network.site(`http://${name}.test`, { '/robots.txt': route, '/rules': DISALLOW_ALL, '/a': 200 });
  }
  await network.site('http://hop.test', { '/robots.txt': DISALLOW_ALL, '/a': redirect('https://hop.test/a') });
  await network.site('https://hop.test', { '/a': 200 });

  const rows = await network.check([...Object.keys(cases), 'hop'].map((name) => `http://${name}.test/a`));
  expect(countVerdicts(rows)).toEqual({ ok: 9 });
  expect(rows.map((row) => row.robotsOk)).toEqual([...Object.values(cases).map(([, isAllowed]) => isAllowed), true]);
});

testConcurrently('a 503 with Retry-After for robots.txt does not prevent checks of the pages', async () => {
  const network = new MockNetwork();
  await network.site('http://a.test', { '/robots.txt': reply(503, '', { 'retry-after': '3600' }), '*': 200 });
  expect(countVerdicts(await network.check(createNumberedUrls('http://a.test/', 100)))).toEqual({ ok: 100 });
});

testConcurrently('--obey-robots requests no disallowed URL, even after a redirect', async () => {
  const network = new MockNetwork();
  const site = await network.site('http://a.test', {
    '/robots.txt': serveRules('User-agent: *\nCrawl-delay: soon\n\nUser-agent: ExampleBot\nDisallow: /private'),
    '/onward': redirect('/private/b'),
    '*': 200,
  });
  await network.site('http://slow.test', { '/robots.txt': serveRules('User-agent: *\nCrawl-delay: 86400') });
  await network.site('http://malformed.test', { '/robots.txt': (request) => request.socket.end('oops\n'), '*': 200 });
  network.open('http://closed.test', 'ECONNREFUSED');

  const [forbidden] = await network.expectVerdicts(
    {
      'http://a.test/private/a': 'skipped robots',
      'http://a.test/onward': 'skipped robots',
      'http://a.test/public': 'ok',
      'http://slow.test/': 'unverified rate_limited',
      'http://malformed.test/': 'skipped robots',
      'http://closed.test/': 'broken refused',
    },
    { obeyRobots: true, userAgent: 'Mozilla/5.0 (compatible; ExampleBot/1.0)' },
  );
  expect(forbidden).toMatchObject({ robotsOk: false, detail: expect.stringContaining('Line 5') });
  // robots.txt may be requested again, to show that the network was up when another site failed.
  expect(new Set(site.requests.map(({ path }) => path))).toEqual(new Set(['/onward', '/public', '/robots.txt']));
});

testConcurrently('--delay and an obeyed Crawl-delay set the interval between requests', async () => {
  const network = new MockNetwork();
  for (const options of [{ delay: '200ms' }, { obeyRobots: true }]) {
    const { requests } = await network.site('http://a.test', {
      '/robots.txt': serveRules('User-agent: *\nCrawl-delay: 0.2'),
      '*': 200,
    });
    await network.check(createNumberedUrls('http://a.test/', 4), options);
    expect(requests).toHaveLength(5);
    expect(Math.min(...requests.slice(1).map(({ at }, index) => at - requests[index].at))).toBeGreaterThan(195);
  }
});

import { expect, test } from 'vitest';
import { crawl } from '../../src/index.js';
import { html, reply, startSite } from '../support/http-server.js';
import { formatVerdict } from '../support/mock-network.js';

const PNG_START = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');

test('a response is classified by the destination for which the page uses it', async () => {
  const site = await startSite({
    '/': `<title>Home</title><link rel=stylesheet href=/missing.css><link rel=stylesheet href=/plain.css>
      <link rel=stylesheet href=/font.css><script src=/missing.js></script><script src=/generated.php></script>
      <script src=/nosniff.js></script><img alt="" src=/missing.png><img alt="" src=/sniffed.png><img alt="" src=/shell>
      <form action=/search></form><form action=/deleted></form><a href=/route>Route</a>`,
    '/plain.css': reply(200, 'p{margin:0}', { 'content-type': 'text/plain' }),
    '/font.css': reply(200, '@font-face{src:url(/missing.woff2)}', { 'content-type': 'text/css' }),
    '/generated.php': '<!--\ndocument.write("<p>Today</p>")',
    '/nosniff.js': reply(200, 'run()', { 'content-type': 'text/plain', 'x-content-type-options': 'nosniff' }),
    '/sniffed.png': reply(200, PNG_START),
    '/shell': reply(404, '<div id=app></div><script src=/missing.js></script>'),
    '/search': 400,
    '/deleted': 404,
    '/robots.txt': 404,
    '/sitemap.xml': 404,
    '*': html('Fallback'),
  });
  const verdicts = {};
  for await (const row of crawl(`${site.origin}/`)) verdicts[new URL(row.url).pathname] = formatVerdict(row);
  expect(verdicts).toEqual({
    '/': 'ok',
    '/route': 'ok',
    '/font.css': 'ok',
    '/generated.php': 'ok',
    '/sniffed.png': 'ok',
    '/missing.css': 'broken wrong_type',
    '/missing.js': 'broken wrong_type',
    '/missing.png': 'broken wrong_type',
    '/missing.woff2': 'broken wrong_type',
    '/nosniff.js': 'broken wrong_type',
    '/plain.css': 'unverified needs_browser',
    '/shell': 'broken http_error',
    '/search': 'unverified blocked',
    '/deleted': 'broken http_error',
  });
});

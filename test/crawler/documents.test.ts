import { expect, it } from 'vitest';
import { runCrawl } from '../support/crawls.js';
import { createPdf, readFixture } from '../support/documents.js';
import { html, reply, startSite } from '../support/http-server.js';

const PDF = { 'content-type': 'application/pdf' };

it('reports the dead links in documents and feeds, and follows the others', async () => {
  const site = await startSite({
    '/': html('Home', '/a.pdf', '/download?id=1', '/news.xml'),
    '/a.pdf': reply(200, createPdf('/gone-a', 'only-in-pdf'), PDF),
    '/only-in-pdf': html('Page'),
    '/download?id=1': reply(200, createPdf('/gone-b'), {
      'content-type': 'application/octet-stream',
      'content-disposition': 'attachment; filename="b.pdf"',
    }),
    '/news.xml': reply(200, `<rss>${' '.repeat(20_000)}<link>/gone-c</link></rss>`, { 'content-type': 'text/xml' }),
  });
  const { brokenLinks, outcomes } = await runCrawl(`${site.origin}/`);
  expect(brokenLinks.sort()).toEqual([
    ['/a.pdf', '/gone-a'],
    ['/download?id=1', '/gone-b'],
    ['/news.xml', '/gone-c'],
  ]);
  expect(outcomes['/only-in-pdf']).toBe('ok');
});

it('states why a document was not read, with one request and no gap', async () => {
  const site = await startSite({
    '/': html('Home', '/encrypted.pdf', '/large.pdf', '/slow.pdf', '/misnamed.pdf', '/endless.xml'),
    '/encrypted.pdf': reply(200, readFixture('encrypted.pdf'), PDF),
    '/large.pdf': (_, response) =>
      response.writeHead(200, { ...PDF, 'content-length': 2 ** 30 }).write(Buffer.concat([createPdf()], 65_536)),
    '/slow.pdf': (_, response) => response.writeHead(200, PDF).write(createPdf()),
    '/misnamed.pdf': reply(200, html('Page', '/gone'), PDF),
    '/endless.xml': (_, response) => response.writeHead(200, { 'content-type': 'text/xml' }).write('<a>'.repeat(9000)),
  });
  const { rows, gaps, table } = await runCrawl(`${site.origin}/`, { timeout: 2000 });
  expect(rows).toMatchObject({
    '/encrypted.pdf': { detail: expect.stringContaining('encrypted') },
    '/large.pdf': { detail: expect.stringContaining('over 64 MiB') },
    '/slow.pdf': { detail: expect.stringContaining('--timeout') },
    '/misnamed.pdf': { detail: '' },
    '/endless.xml': { detail: '' },
  });
  expect(table.map(({ url, verdict }) => [verdict, site.count(new URL(url).pathname)])).toEqual(
    Array(6).fill(['ok', 1]),
  );
  expect(gaps).toEqual({});
});

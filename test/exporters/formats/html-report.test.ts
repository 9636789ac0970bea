import { expect, test } from 'vitest';
import { crawlSite, createLinksHtml, createPageHtml } from '../crawl-fixture.js';
import { createListLedger } from '../ledger-fixtures.js';

const parseReportData = (html) => JSON.parse(/id="report">(.*)<\/script>\n$/.exec(html)[1]);

test('report.html truncates large cells, and results.csv keeps them whole', async () => {
  const cell = 'x'.repeat(900_000);
  const inputRows = Array.from({ length: 12 }, (_, index) => [[cell, `https://example.test/${index}`], {}]);
  const { write, read, rows } = createListLedger(['content', 'url'], inputRows);
  await write();
  expect(parseReportData(read('report.html')).rows[0].cells).toEqual([`${'x'.repeat(499)}…`, 'https://example.test/0']);
  expect(rows('results.csv').map(({ content, url }) => [content.length, url])).toEqual(
    inputRows.map(([[, url]]) => [cell.length, url]),
  );
});

test('report.html masks tokens in queries, and results.csv keeps the URL', async () => {
  const url = '/file?id=7&access_token=s3cr3tv4lu3';
  const { read } = await crawlSite({ '/': createPageHtml('Home', createLinksHtml(url)) });
  expect(read('report.html')).toContain('/file?id=7&access_token=***');
  expect(read('report.html')).not.toContain('s3cr3tv4lu3');
  expect(read('results.csv')).toContain(url);
});

test("the summary that needs no script escapes a site's text and masks its tokens", async () => {
  const url = 'https://example.test/<img>?token=s3cr3tv4lu3';
  const result = { verdict: 'broken', reason: 'http_error', detail: '<script>' };
  const { write, read } = createListLedger(['url'], [[[url], result]]);
  await write();
  expect(read('report.html')).toContain(
    '<li><b>https://example.test/&lt;img&gt;?token=***</b><p>broken, row 1: &lt;script&gt;</p></li>',
  );
});

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { createListLedger } from '../exporters/ledger-fixtures.js';
import { startApi } from '../server/api-client.js';
import { expectTexts, openView, pollExpect, useBrowser } from './browser.js';

const openPage = useBrowser();

test('a table taller than a browser allows can be scrolled to its last row', async () => {
  const { db } = createListLedger(['url'], [[['https://example.test/'], {}]]);
  db.exec(`
    WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000000)
    INSERT INTO list_rows (run, position, address_id, cells, note)
    SELECT 1, n, 1, json_array('https://example.test/#' || n), NULL FROM numbers`);
  const { url, outputRoot } = await startApi();
  mkdirSync(join(outputRoot, 'long'));
  await db.backup(join(outputRoot, 'long', 'ledger.sqlite'));
  const page = await openPage(`${url}#job=long&view=results`);
  await page.getByText('1,000,000 rows', { exact: true }).waitFor();

  const tableBody = page.locator('tbody');
  await tableBody.evaluate((element) => element.scrollTo(0, element.scrollHeight));
  const lastRow = page.locator('.row').last();
  await expectTexts(lastRow.locator('.url')).toEqual(['example.test/#1000000']);
  const getBottom = async (locator) => locator.evaluate((element) => element.getBoundingClientRect().bottom);
  expect(Math.abs((await getBottom(lastRow)) - (await getBottom(tableBody)))).toBeLessThan(6);
  expect(await page.locator('.row').count()).toBeLessThan(50);
  await tableBody.press('Home');
  await expectTexts(page.locator('td.position').first()).toEqual(['1']);
});

test('a search shows its first rows while the rest are still being counted', async () => {
  const rows = Array.from({ length: 1000 }, (_, index) => [
    [`https://example.test/${index % 2 ? 'odd' : 'even'}/${index}`],
    {},
  ]);
  const { url, outputRoot } = await startApi();
  mkdirSync(join(outputRoot, 'long'));
  await createListLedger(['url'], rows).db.backup(join(outputRoot, 'long', 'ledger.sqlite'));
  const page = await openPage(`${url}#job=long&view=results`);
  const getFooterText = () => page.locator('.table-footer').textContent();
  await pollExpect(getFooterText).toBe('1,000 rows');
  const interceptedRoutes = [];
  const isCountRequest = ({ searchParams }) => searchParams.get('search') === 'odd' && !searchParams.has('count');
  await page.route(isCountRequest, (route) => interceptedRoutes.push(route), { times: 1 });

  await page.getByLabel('Search').fill('odd');
  await expectTexts(page.locator('td.position').first()).toEqual(['2']);
  expect(await getFooterText()).toBe('Loading…');
  await pollExpect(() => interceptedRoutes.length).toBe(1);
  await interceptedRoutes[0].continue();
  await pollExpect(getFooterText).toBe('500 rows');
});

test("a long list's report contains the totals and the problems, and states how many rows it omits", async () => {
  const brokenResult = { verdict: 'broken', reason: 'http_error', status: 404 };
  const rows = Array.from({ length: 3000 }, (_, index) => [
    [`https://example.test/${index}`],
    index < 2990 ? {} : brokenResult,
  ]);
  const { write, directory: outputDirectory } = createListLedger(['url'], rows);
  await write();
  const page = await openPage(pathToFileURL(join(outputDirectory, 'report.html')).href);
  await openView(page, 'Results');
  const getFooterText = () => page.locator('.table-footer').textContent();
  await pollExpect(getFooterText).toBe('This report holds 2,000 of these 3,000 rows.');
  await page.getByRole('link', { name: 'Broken 10' }).click();
  await pollExpect(getFooterText).toBe('10 rows');
});

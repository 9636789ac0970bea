import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Page } from 'playwright-core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { quarantine } from '../../dist/index.js';
import { createListLedger } from '../exporters/ledger-fixtures.js';
import { readCsv } from '../support/program.js';
import { readSheetXml } from '../support/workbooks.js';
import { downloadText, expectColumn, expectTexts, openView, pollExpect, useBrowser } from './browser.js';
import { LONG_NAME, ORPHANS_JOB, REFERRER_COUNT, useTableRuns } from './table-runs.js';

const openPage = useBrowser();
const runs = useTableRuns();

const sortBy = (page: Page, name: string) => page.locator('thead').getByRole('button', { name, exact: true }).click();
const readOrphanPaths = (job: string) => readCsv(runs.getOutputDirectory(job), 'orphans.csv').map(({ path }) => path);

describe.each([
  ['the dashboard', runs.getDashboardUrl],
  ['report.html', runs.getReportUrl],
])('%s', (_, getUrl) => {
  test("shows, sorts, searches and chooses a list's own columns", async () => {
    const page = await openPage(getUrl('list', 'results'));
    await expectColumn(page, 'redirect_check').toEqual(['ok', 'no_redirect', '']);
    await expectColumn(page, 'extract-0').toEqual(['Προσφορές', '', '']);
    await sortBy(page, 'stock');
    await expectColumn(page, 'cell-1').toEqual(['007', '9', '10']);
    for (const [search, owner] of [
      ['оЛЬГА', 'Ольга'],
      ['ΠΡΟΣΦΟΡΈΣ', 'Émilie'],
      ['no_redirect', '=1+1'],
      ['301 → 200', 'Émilie'],
      ['BROKEN', '=1+1'],
      ['äRGER im strassenbau', 'Émilie'],
    ]) {
      await page.getByLabel('Search').fill(search);
      await expectColumn(page, 'cell-0').toEqual([owner]);
    }
    await page.getByLabel('Search').fill('');
    await page.getByRole('button', { name: 'Columns' }).click();
    await page.getByLabel('Clean URL').click();
    await expectColumn(page, 'clean_url').toEqual([`${runs.getOrigin()}/`, '', `${runs.getOrigin()}/shop`]);
    await page.getByLabel('owner').click();
    await expectColumn(page, 'cell-0').toEqual([]);
  });

  test('keeps the filter across tabs, and downloads that view as CSV', async () => {
    const page = await openPage(`${getUrl('list', 'results')}&columns=status,cell-0,cell-1`);
    await page.getByRole('link', { name: 'Broken 1' }).click();
    await page.getByLabel('Search').fill('GONE');
    await pollExpect(() => page.url()).toContain('GONE');
    await openView(page, 'Overview');
    await openView(page, 'Results');
    await expectTexts(page.locator('.row td')).toEqual(['404', '=1+1', '9']);
    expect(await page.getByLabel('Search').inputValue()).toBe('GONE');
    await page.getByRole('button', { name: 'Export' }).click();
    const csv = await downloadText(page, page.getByRole('link', { name: 'CSV' }));
    expect(csv).toBe("\uFEFFstatus,reason,owner,stock\r\n404,http_error,'=1+1,9\r\n");
  });

  test("shows a workbook's sheet, row and column for each URL", async () => {
    const page = await openPage(`${getUrl('book', 'results')}&columns=position,verdict,url_column,cell-0,cell-1`);
    await sortBy(page, 'URL column');
    await expectTexts(page.locator('.row')).toEqual([
      '2BrokenManualChairsStool',
      '2OKPageChairsStool',
      '2OKPageDesksBureau',
    ]);
  });

  test('lists every referrer of a broken URL with each link text and element', async () => {
    const page = await openPage(`${getUrl('crawl', 'results')}&url=${runs.getOrigin()}/site/gone`);
    const referrers = page.getByRole('region', { name: 'In links' });
    await referrers.getByRole('button', { name: 'Show 52 more' }).click();
    await pollExpect(() => referrers.locator('li').count()).toBe(REFERRER_COUNT);
    await expectTexts(referrers.locator('li:last-child .link-text')).toEqual([
      'a Prices /site/59',
      'a Offer',
      'iframe ',
    ]);
    expect(await referrers.locator('.link-text').count()).toBe(3 * REFERRER_COUNT);
  });

  test('opens the issue that is clicked, with its severity, reason and fix', async () => {
    const page = await openPage(getUrl('crawl', 'issues'));
    const getIssueText = () => page.getByRole('region', { name: 'Issue', exact: true }).textContent();
    await page.locator('.row', { hasText: '#second' }).click();
    await pollExpect(getIssueText).toMatch(/^Error Missing anchorFound.*#second.*WhyVisitors.*FixCorrect/);
    expect(await page.locator('.row[aria-current="true"]').count()).toBe(1);
    await page.getByRole('link', { name: 'Missing h1' }).click();
    await openView(page, 'Overview');
    await openView(page, 'Issues');
    await expectTexts(page.locator('.issue-advice h2')).toEqual(['Warning Missing h1']);
    await openView(page, 'Overview');
    await page.getByRole('link', { name: /#first/ }).click();
    await pollExpect(getIssueText).toContain('#first');
  });

  test('links each orphan to its URL, and shows its name in full on a phone', async () => {
    const page = await openPage(getUrl(ORPHANS_JOB, 'orphans'), { viewport: { width: 320, height: 640 } });
    const link = page.getByRole('link', { name: LONG_NAME });
    expect(await link.getAttribute('href')).toBe(`${runs.getOrigin()}/${LONG_NAME}`);
    const rowBoxes = await page.locator('.row').evaluateAll((rows) => rows.map((row) => row.getBoundingClientRect()));
    expect(rowBoxes.slice(1).map(({ top }) => top)).toEqual(rowBoxes.slice(0, -1).map(({ bottom }) => bottom));
    const isClipped = (cell) => cell.scrollHeight > cell.clientHeight + 1 || cell.scrollWidth > cell.clientWidth;
    expect(await link.locator('..').evaluate(isClipped)).toBe(false);
  });
});

test('the workbook is the first download of a view and of a run, and its cells stay text', async () => {
  const page = await openPage(`${runs.getDashboardUrl('list', 'results')}&columns=cell-0,cell-1&sort=cell-1`);
  await page.getByRole('button', { name: 'Export' }).click();
  const [download] = await Promise.all([page.waitForEvent('download'), page.locator('.popover a').first().click()]);
  const { results } = readSheetXml(readFileSync(await download.path()));
  const texts = [...results.matchAll(/t="inlineStr"><is><t>([^<]*)/g)].map(([, text]) => text);
  expect(texts).toEqual(['owner', 'stock', 'Ольга', '007', '=1+1', '9', 'Émilie', '10']);
  await openView(page, 'Downloads');
  await expectTexts(page.locator('.downloads strong').first()).toEqual(['results.xlsx']);
});

test("a paused run's problems.csv has no pending row", async () => {
  const { db } = createListLedger(
    ['url'],
    [[['http://a.test/'], { verdict: 'broken', reason: 'refused' }], [['http://b.test/']]],
  );
  mkdirSync(runs.getOutputDirectory('paused'));
  await db.backup(resolve(runs.getOutputDirectory('paused'), 'ledger.sqlite'));
  const page = await openPage(runs.getDashboardUrl('paused', 'downloads'));
  const csv = await downloadText(page, page.getByRole('link', { name: /^problems.csv/ }));
  expect(csv.match(/^http:[^,]*,\w+/gm)).toEqual(['http://a.test/,broken']);
});

test('the quarantine command names the output directory as one shell argument', async () => {
  const page = await openPage(runs.getDashboardUrl(ORPHANS_JOB, 'orphans'));
  const command = await page.locator('.command').textContent();
  const args = execFileSync('sh', ['-c', `linkledger() { printf '%s\\n' "$@"; }; ${command}`], { encoding: 'utf8' });
  const [name, directory, ...options] = args.trim().split('\n');
  expect([name, resolve(directory), ...options]).toEqual([
    'quarantine',
    runs.getOutputDirectory(ORPHANS_JOB),
    '--to',
    '../quarantine',
  ]);
});

test('ticks change the totals, survive a reload, and apply to quarantine and later runs', async () => {
  await runs.searchOrphans('ticks');
  const page = await openPage(runs.getDashboardUrl('ticks', 'orphans'));
  const toggleFile = (path: string) =>
    Promise.all([page.waitForResponse(/kept-files$/), page.getByLabel(`Keep ${path}`).click()]);
  await page.getByText('4.1 kB could be freed').waitFor();
  await toggleFile('old/big.pdf');
  await page.getByText('1.1 kB could be freed').waitFor();
  await page.reload();
  await page.getByRole('link', { name: 'old/ 2 files, 120 B' }).waitFor();
  await toggleFile('old/#1');
  await expectTexts(page.locator('.chip')).toEqual(['Orphan 2', 'Kept 2']);
  const { files } = await quarantine(runs.getOutputDirectory('ticks'), { to: '../quarantine' });
  expect(files.filter(({ status }) => status === 'planned').map(({ path }) => path)).toEqual(['big.pdf', LONG_NAME]);

  await runs.searchOrphans('ticks');
  expect(readOrphanPaths('ticks')).toEqual(['big.pdf', LONG_NAME]);
  await page.getByRole('link', { name: 'Open run 2' }).click();
  await expectColumn(page, 'path').toEqual(['big.pdf', LONG_NAME]);
  await page.getByRole('link', { name: 'Kept 2' }).click();
  await toggleFile('old/big.pdf');
  await runs.searchOrphans('ticks');
  expect(readOrphanPaths('ticks')).toEqual(['big.pdf', 'old/big.pdf', LONG_NAME]);
});

test("a second report's keep list includes the ticks of the first", async () => {
  const keepList = runs.getPath('keep.txt');
  await runs.searchOrphans('reports');
  const page = await openPage(runs.getReportUrl('reports', 'orphans'));
  for (const [index, path] of ['big.pdf', 'old/#1'].entries()) {
    await page.getByLabel(`Keep ${path}`).click();
    writeFileSync(keepList, await downloadText(page, page.getByRole('button', { name: `Keep list (${index + 1})` })));
    await runs.searchOrphans('reports', { keepList });
    await page.reload();
  }
  expect(readOrphanPaths('reports')).toEqual(['old/big.pdf', LONG_NAME]);
});

test('Changes lists new orphans, and gives an all-clear only after a complete comparison', async () => {
  await runs.searchOrphans('changes');
  runs.writeSiteFile('fresh.zip', 'x');
  onTestFinished(() => rmSync(runs.getPath('www/fresh.zip')));
  await runs.searchOrphans('changes');
  const page = await openPage(runs.getReportUrl('changes', 'changes'));
  await expectColumn(page, 'path').toEqual(['fresh.zip']);
  const dashboardPage = await openPage(runs.getDashboardUrl('changes', 'changes'));
  await expectTexts(dashboardPage.locator('.chip')).toEqual(['New orphans 1']);
  await expectColumn(dashboardPage, 'path').toEqual(['fresh.zip']);

  await runs.searchOrphans('changes');
  await page.reload();
  await page.getByText('No changes since run 2').waitFor();
  // Without a source or a sitemap, there is nothing to compare the crawl with.
  await runs.searchOrphans('changes', { files: undefined });
  await page.reload();
  await page.getByText('The comparison with run 3 is incomplete').waitFor();
});

test('Orphans shows a detected application, and the hits of an access log', async () => {
  for (const path of ['wp-includes/version.php', 'wp-admin/admin.php', 'wp-load.php', 'wp-settings.php']) {
    mkdirSync(resolve(runs.getPath(`www/${path}`), '..'), { recursive: true });
    runs.writeSiteFile(path, '<?php');
    onTestFinished(() => rmSync(runs.getPath(`www/${path}`)));
  }
  await runs.searchOrphans('evidence', { accessLog: [runs.getPath('access.log')] });
  const page = await openPage(`${runs.getDashboardUrl('evidence', 'orphans')}&kind=unsure`);
  await pollExpect(() => page.getByRole('region', { name: 'WordPress' }).textContent()).toContain('wp-admin 1 file');
  await pollExpect(() => page.getByRole('region', { name: 'Access logs' }).textContent()).toContain('3 requests');
  await expectColumn(page, 'hits').toContain('3 hitslast 2026-10-10');
});

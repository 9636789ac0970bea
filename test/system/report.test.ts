import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import axe from 'axe-core';
import { parse } from 'csv-parse/sync';
import type { Page } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { createListLedger } from '../exporters/ledger-fixtures.js';
import { readCsv } from '../support/program.js';
import { auditPage, downloadText, expectTexts, openView, pollExpect, useBrowser } from './browser.js';
import { FORMULA, LONG_PATH, useSampleRuns } from './sample-runs.js';

const openPage = useBrowser();
const runs = useSampleRuns();

const PHONE = { viewport: { width: 320, height: 700 }, hasTouch: true };
const INTERFACES = [
  ['the dashboard', runs.getDashboardUrl],
  ['report.html', runs.getReportUrl],
] as const;

async function downloadCsv(page: Page, name: string): Promise<Record<string, string>[]> {
  const link = page.locator(`a[download="${name}"]`);
  return parse(await downloadText(page, link), { bom: true, columns: true });
}

/** Opens each tab in turn, and yields its name once it has loaded. */
async function* visitViews(page: Page): AsyncGenerator<string> {
  const tabs = page.getByRole('navigation', { name: 'Views' }).getByRole('link');
  await tabs.first().waitFor();
  for (const name of await tabs.allTextContents()) {
    await openView(page, name);
    await expectTexts(page.locator('.tabs [aria-current="page"]')).toEqual([name]);
    await page.locator('.view :is(.top-problems li, .row, canvas, .downloads li, .empty-state)').first().waitFor();
    await page.waitForFunction(() => !/Loading…|Drawing the/.test(document.querySelector('#app').textContent));
    yield name;
  }
}

describe('report.html, sent alone', () => {
  test.each(['check', 'crawl', 'orphans'])('of %s links to no file', async (job) => {
    const page = await openPage(runs.getReportUrl(job));
    for await (const view of visitViews(page)) {
      const hrefs = await page.locator('a').evaluateAll((links) => links.map((link) => link.getAttribute('href')));
      expect(
        hrefs.filter((href) => !/^(#|blob:|https?:)/.test(href)),
        view,
      ).toEqual([]);
    }
  });

  test.each([
    ['check', { 'problems.csv': 'name verdict status', 'results.csv': 'name verdict' }],
    [
      'crawl',
      {
        'results.csv': 'url verdict title in_links',
        'broken-links.csv': 'page url text element status',
        'issues.csv': 'url issue detail severity',
        'changes.csv': 'url change before after',
      },
    ],
    ['orphans', { 'orphans.csv': 'path size certainty' }],
    ['files', { 'files.csv': 'path size' }],
  ])("of %s downloads the same cells as the run's own files have", async (job, columnsByFile) => {
    const page = await openPage(`${runs.getReportUrl(job)}#view=downloads`);
    for (const [name, columns] of Object.entries(columnsByFile)) {
      const selectCells = (rows) => rows.map((row) => columns.split(' ').map((column) => row[column])).sort();
      const expectedCells = selectCells(readCsv(runs.getOutputDirectory(job), name));
      expect(expectedCells, name).not.toEqual([]);
      expect(selectCells(await downloadCsv(page, name)), name).toEqual(expectedCells);
    }
  });

  test('downloads a formula as text', async () => {
    const page = await openPage(`${runs.getReportUrl('check')}#view=downloads`);
    expect((await downloadCsv(page, 'results.csv'))[0].name).toBe(`'${FORMULA}`);
  });

  test('says what it leaves out, and gives no all-clear for a paused run', async () => {
    const rows = Array.from({ length: 2500 }, (_, index) => [[`https://example.test/${index}`], index < 2400 && {}]);
    const { write, directory } = createListLedger(['url'], rows);
    await write();
    const page = await openPage(pathToFileURL(join(directory, 'report.html')).href);
    await expectTexts(page.locator('.no-problems strong')).toEqual(['No problems so far, but the run is not finished']);
    await page.getByRole('link', { name: 'leaves out some rows' }).click();
    await page.getByText('500 of the 2,500 results.').waitFor();
    expect(await downloadCsv(page, 'results-partial.csv')).toHaveLength(2000);
    expect(await page.locator('.static-summary').textContent()).toContain('The run is not finished');
  });

  test('shows the summary and what to fix first without scripts', async () => {
    const page = await openPage(runs.getReportUrl('check'), { ...PHONE, javaScriptEnabled: false });
    const text = await page.locator('body').innerText();
    expect(text).toContain('7 rows: 1 ok, 3 broken, 1 unverified, 1 invalid, 1 skipped.');
    expect(text).toMatch(/Fix first\s+\S+-green\/index.html\s+broken, row 2: .*404/);
    expect((await page.getByRole('listitem').first().boundingBox()).width).toBeLessThan(320);
  });

  test('prints the summary and what to fix first, in dark text, from any view', async () => {
    const page = await openPage(`${runs.getReportUrl('crawl')}#view=graph`, { colorScheme: 'dark' });
    await page.locator('canvas').waitFor();
    expect(await page.locator('.static-summary').isVisible()).toBe(false);
    await page.emulateMedia({ media: 'print' });
    const text = await page.locator('body').innerText();
    expect(text).toMatch(/2 broken.*Fix first.*\/docs\/0\s+broken link on 1 page/s);
    expect(text).toContain(`Linked from ${runs.getOrigin()}/`);
    expect(await page.locator('canvas').isVisible()).toBe(false);
    expect(await page.evaluate(() => getComputedStyle(document.body).color)).toBe('rgb(27, 29, 36)');
  });
});

describe.each(INTERFACES)('%s', (_, getUrl) => {
  test("Overview's counts add up to every row, skipped ones included", async () => {
    const page = await openPage(getUrl('check'));
    await expectTexts(page.locator('.stat :is(.badge, b)')).toEqual(
      'Broken 3 Invalid 1 Suspect 0 Unverified 1 OK 1 Skipped 1'.split(' '),
    );
  });

  test('gives no all-clear for a limited run', async () => {
    const page = await openPage(getUrl('limited'));
    await page.getByText('No problems among the URLs checked, but some were not reached').first().waitFor();
    for await (const view of visitViews(page)) {
      expect(await page.locator('#app').textContent(), view).not.toMatch(/No problems were found|in order/);
      expect(await page.locator('.run-details').textContent()).toContain('incomplete');
    }
  });

  test.each(['Overview', 'Results'])('on a phone, %s shows the part of a URL that differs', async (view) => {
    const page = await openPage(getUrl('check'), PHONE);
    await openView(page, view);
    for (const word of ['green', 'red']) {
      const urlText = page.locator(`.view .url-text[title$="${LONG_PATH}-${word}/index.html"]`).first();
      await urlText.scrollIntoViewIfNeeded();
      expect(await urlText.evaluate(isWordVisible, `-${word}`), word).toBe(true);
    }
  });

  test('labels the problems of the graph, and opens one on a tap beside it or on its label', async () => {
    const page = await openPage(getUrl('crawl'), PHONE);
    await page.evaluate(recordCanvasDrawing);
    await openView(page, 'Graph');
    const getDrawing = () => page.evaluate(() => window.drawing);
    await pollExpect(async () => Object.keys((await getDrawing()).labels)).toEqual(
      expect.arrayContaining(['0', 'index.html', 'private']),
    );
    const { labels, brokenNodes } = await getDrawing();
    const getDistance = ({ x, y }) => Math.hypot(x - labels[0].x, y - labels[0].y);
    const [node] = brokenNodes.sort((a, b) => getDistance(a) - getDistance(b));
    // /docs/0 is among 199 working pages, several of which are nearer to the first of these points.
    for (const position of [{ x: node.x + 12, y: node.y - 8 }, labels[0]]) {
      await page.locator('canvas').tap({ position });
      await expectTexts(page.getByRole('complementary').locator('h2')).toEqual([`${runs.getOrigin()}/docs/0`]);
      await page.getByRole('link', { name: 'Close' }).click();
      await pollExpect(async () => (await getDrawing()).labels[0]).toEqual(labels[0]);
    }
  });

  test('reaches the problems of the graph by keyboard', async () => {
    const page = await openPage(getUrl('crawl'));
    await openView(page, 'Graph');
    await page.getByRole('button', { name: 'Show everything' }).focus();
    for (const key of ['Tab', 'Tab', 'Tab']) await page.keyboard.press(key);
    await expectTexts(page.locator('.tooltip')).toEqual([`Unverified ${runs.getOrigin()}/private`]);
    await page.keyboard.press('Enter');
    await expectTexts(page.getByRole('complementary').locator('h2')).toEqual([`${runs.getOrigin()}/private`]);
    await page.getByRole('complementary').press('Escape');
    await expectTexts(page.locator(':focus')).toEqual(['private']);
  });

  test.each(['check', 'crawl', 'scan', 'orphans'])('every view of %s is accessible and fits 320 px', async (job) => {
    const page = await openPage(getUrl(job));
    await page.evaluate(axe.source);
    const failures: string[] = [];
    for await (const view of visitViews(page)) {
      failures.push(...(await auditPage(page, view)));
      if (view !== 'Results') continue;
      await page.locator('.row').first().click();
      await page.getByRole('complementary').locator('h2').waitFor();
      failures.push(...(await auditPage(page, 'Row panel')));
      await page.getByRole('link', { name: 'Close' }).click();
    }
    expect(failures).toEqual([]);
  });
});

test('a crawl whose start page failed is shown as failed', async () => {
  const page = await openPage(runs.getDashboardUrl('failed'));
  await expectTexts(page.locator('.run-header > .badge')).toEqual(['Failed']);
});

test('the home page is accessible and fits 320 px', async () => {
  const page = await openPage(runs.getHomeUrl());
  await page.locator('.jobs li').first().waitFor();
  await page.evaluate(axe.source);
  expect(await auditPage(page, 'Home')).toEqual([]);
});

/** Runs in the page. Returns whether the last character of `word` in `element` is neither clipped nor covered. */
function isWordVisible(element: Element, word: string): boolean {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const index = node.textContent.indexOf(word);
    if (index < 0) continue;
    const range = new Range();
    range.setStart(node, index);
    range.setEnd(node, index + word.length);
    const { right, top, height } = [...range.getClientRects()].at(-1);
    return document.elementFromPoint(right - 1, top + height / 2) === node.parentElement;
  }
  return false;
}

/** Runs in the page. Records in `window.drawing` where the latest frame of the graph has labels and broken nodes. */
function recordCanvasDrawing(): void {
  const prototype = CanvasRenderingContext2D.prototype;
  const { scale, fillText, arc } = prototype;
  const brokenColor = getComputedStyle(document.body).getPropertyValue('--broken');
  window.drawing = { labels: {}, brokenNodes: [] };
  prototype.scale = function (...args) {
    window.drawing = { labels: {}, brokenNodes: [] };
    scale.apply(this, args);
  };
  prototype.fillText = function (text, x, y) {
    window.drawing.labels[text] = { x, y };
    fillText.call(this, text, x, y);
  };
  prototype.arc = function (x, y, ...args) {
    if (this.fillStyle === brokenColor) window.drawing.brokenNodes.push({ x, y });
    arc.call(this, x, y, ...args);
  };
}

import { readFileSync } from 'node:fs';
import { type Browser, chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

const TIMEOUT_MS = 30_000;

/**
 * Launches Chromium for one test file, with WebGL and DNS disabled, and returns a function that opens a page.
 * The test fails if the page throws, violates its Content Security Policy, or makes a request outside its own URL.
 */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({
      executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
      args: ['--disable-3d-apis', '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    });
  });
  afterAll(() => browser.close());

  return async (url: string, pageOptions = {}): Promise<Page> => {
    const page = await browser.newPage(pageOptions);
    const errors: string[] = [];
    const baseUrl = url.replace(/#.*/, '');
    page.setDefaultTimeout(TIMEOUT_MS);
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (message) => /Content Security Policy/.test(message.text()) && errors.push(message.text()));
    page.on('request', (request) => request.url().startsWith(baseUrl) || errors.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(errors).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

export const pollExpect = (getValue: () => unknown) => expect.poll(getValue, { timeout: TIMEOUT_MS });

export const expectTexts = (locator: Locator) => pollExpect(() => locator.allTextContents());

export const expectColumn = (page: Page, columnKey: string) => expectTexts(page.locator(`td.${columnKey}`));

export const openView = (page: Page, name: string) =>
  page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name }).click();

/** Clicks `control` and returns the content of the file that it downloads. */
export async function downloadText(page: Page, control: Locator): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent('download'), control.click()]);
  return readFileSync(await download.path(), 'utf8');
}

/** Clicks the centroid of the pixels in the colour `--broken`. The graph must have exactly one broken node. */
export async function clickBrokenNode(page: Page): Promise<void> {
  const centroid = await page.waitForFunction(() => {
    const canvas = document.querySelector('canvas');
    if (!canvas?.width) return undefined;
    const rgb = Number.parseInt(getComputedStyle(canvas).getPropertyValue('--broken').trim().slice(1), 16);
    const pixels = new DataView(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.buffer);
    const indexes = [];
    for (let index = 0; index < pixels.byteLength / 4; index++) {
      if (pixels.getUint32(index * 4) === rgb * 256 + 255) indexes.push(index);
    }
    if (indexes.length === 0) return undefined;
    const getMean = (getCoordinate) => indexes.reduce((sum, index) => sum + getCoordinate(index), 0) / indexes.length;
    return { x: getMean((index) => index % canvas.width), y: getMean((index) => index / canvas.width) };
  });
  await page.locator('canvas').click({ position: await centroid.jsonValue() });
}

/** Returns the serious violations of `page` at 1280 px in light colours and 320 px in dark, and any overflow. */
export async function auditPage(page: Page, label: string): Promise<string[]> {
  const failures: string[] = [];
  for (const [colorScheme, width] of [
    ['dark', 320],
    ['light', 1280],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 700 });
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ['violations'] }));
    for (const { id, impact, nodes } of violations) {
      if (impact === 'serious' || impact === 'critical')
        failures.push(`${label}, ${colorScheme}: ${id} ${nodes[0].html}`);
    }
    const pageWidth = await page.evaluate(() => document.documentElement.scrollWidth);
    if (pageWidth > width) failures.push(`${label} is ${pageWidth} px wide in a viewport of ${width} px`);
  }
  return failures;
}

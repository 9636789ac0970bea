import axe from 'axe-core';
import type { Page } from 'playwright-core';
import { afterAll, beforeAll, expect } from 'vitest';
import { startSharedApi } from '../server/api-client.js';
import { auditPage, useBrowser } from './browser.js';

/** Starts one browser and one server for a test file, and returns the steps that its tests share. */
export function useDashboard() {
  const openPage = useBrowser();
  const session = { api: undefined, openHome: () => openPage(session.api.url), openPage };
  beforeAll(async () => {
    session.api = await startSharedApi();
  });
  afterAll(() => session.api.close());
  return session;
}

export const clickButton = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click();

export const getField = (page: Page, label: string) => page.getByLabel(label, { exact: true });

export const chooseFile = (page: Page, label: string, name: string, content: string | Buffer) =>
  page.getByLabel(label).setInputFiles({ name, mimeType: 'application/octet-stream', buffer: Buffer.from(content) });

/** Fills the start form for a crawl or an orphan search of `origin`. */
export async function fillSite(page: Page, mode: string, origin: string): Promise<void> {
  await page.getByLabel(mode).check();
  await getField(page, 'Site').fill(origin);
}

/** Waits until the page shows that run `runId` has ended in `state`. */
export async function waitForRun(page: Page, runId: number, state = 'Finished'): Promise<void> {
  await page.locator('.run-header', { hasText: new RegExp(`${state}.*run\\s${runId},`) }).waitFor();
}

/** Waits until the field `label` is marked invalid and has the focus, and returns its message. */
export async function readFieldError(page: Page, label: string): Promise<string> {
  const field = getField(page, label).and(page.locator('[aria-invalid="true"]:focus'));
  return page.locator(`#${await field.getAttribute('aria-describedby')}`).innerText();
}

/** Fails on a serious axe-core violation, or if the page overflows a viewport of 320 px. */
export async function expectAccessible(page: Page, label: string): Promise<void> {
  await page.evaluate(axe.source);
  expect(await auditPage(page, label)).toEqual([]);
}

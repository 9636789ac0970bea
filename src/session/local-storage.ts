import type { Page } from 'playwright-core';
import type { StoredOrigin } from './cookie-file.js';

const READ_SCRIPT = `({
  origin: location.origin,
  localStorage: Object.keys(localStorage).map((name) => ({ name, value: localStorage.getItem(name) })),
})`;

/**
 * Returns the local storage of the origin that `page` shows, or undefined if the page is closed or has none. Unlike
 * `BrowserContext.storageState`, it opens no tab.
 */
export function readLocalStorage(page: Page): Promise<StoredOrigin | undefined> {
  return page.evaluate<StoredOrigin>(READ_SCRIPT).catch(() => undefined);
}

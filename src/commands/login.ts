import { statSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import type { Browser } from 'playwright-core';
import { type Options, parseSettings } from '../config/settings.js';
import { parseInputUrl } from '../input/url-parser.js';
import type { Hooks } from '../model/run.js';
import { BROWSER_HINT, findBrowser, launchBrowser } from '../renderer/browser-launcher.js';
import {
  readCookieFile,
  type StorageState,
  type StoredCookie,
  type StoredOrigin,
  writeCookieFile,
} from '../session/cookie-file.js';
import { readLocalStorage } from '../session/local-storage.js';
import { isSameSite } from '../session/session-cookies.js';
import { getErrorMessage, RunError, UsageError } from '../util/errors.js';
import { maskPasswords } from '../util/redaction.js';
import { withScheme } from '../util/schemeless-url.js';

/** The options of `linkledger login` in camel case, with the caller's hooks. */
export type SaveLoginOptions = Options<'login'> &
  Pick<Hooks, 'signal' | 'onNotice'> & {
    /** Resolves when the user has logged in. Without it, only closing the window ends the login. */
    confirmation?: Promise<unknown> | undefined;
  };

/** The cookies are read at this interval, because a browser that has exited can no longer give them. */
const POLL_INTERVAL_MS = 250;

/**
 * Opens `url` in a browser window for the user to log in, and saves that site's cookies and local storage to `options.save`.
 *
 * @returns The numbers of cookies and of storage items that were saved.
 * @throws {UsageError} If an option is invalid, there is no browser or display, or the file is not a cookie file.
 * @throws {RunError} If the page cannot be opened, or the site stored nothing.
 */
export async function saveLogin(
  url: string,
  options: SaveLoginOptions,
): Promise<{ cookieCount: number; itemCount: number }> {
  const { signal, onNotice, confirmation, ...commandOptions } = options;
  const { save: path, browser: browserPath } = parseSettings('login', commandOptions);
  if (!path) throw new UsageError('login needs --save with the file to write.');
  const parsedUrl = parseInputUrl(url);
  if (parsedUrl.kind !== 'web') throw new UsageError(`"${maskPasswords(url)}" is not the URL of a page.`);
  await assertReplaceable(path);

  const browser = await openWindow(browserPath);
  try {
    onNotice?.(`Log in, then close the browser window${confirmation ? ' or press Enter here' : ''}.`);
    const state = await collectState(browser, withScheme(parsedUrl.url), { signal, confirmation });
    if (isEmptyState(state)) {
      const message = `The site set no cookie and nothing in local storage, so ${path} was not written.`;
      throw new RunError(message, { isFinal: true });
    }
    writeCookieFile(path, state);
    const itemCount = state.origins.flatMap(({ localStorage }) => localStorage).length;
    return { cookieCount: state.cookies.length, itemCount };
  } finally {
    await browser.close();
  }
}

function isEmptyState({ cookies, origins }: StorageState): boolean {
  return cookies.length === 0 && origins.length === 0;
}

async function assertReplaceable(path: string): Promise<void> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || (stats.isFile() && stats.size === 0)) return;
  if (await readCookieFile(path, '--save').then(isEmptyState, () => true))
    throw new UsageError(`--save ${path} exists and is not a cookie file. Choose another file name.`);
}

async function openWindow(browserPath: string | undefined): Promise<Browser> {
  const executablePath = findBrowser(browserPath);
  if (!executablePath) throw new UsageError(`login needs a browser. ${BROWSER_HINT}`);
  return launchBrowser({ executablePath, mode: 'window' }).catch((cause) => {
    const hasDisplay = process.platform !== 'linux' || process.env.DISPLAY || process.env.WAYLAND_DISPLAY;
    const hint = hasDisplay
      ? ''
      : ' There is no display: run login on a desktop and copy the file, or use --login-url.';
    throw new UsageError(`${executablePath} could not open a window.${hint}`, { cause });
  });
}

/** Returns the state of the site of `url` and of the last page. That of an identity provider is left out. */
async function collectState(
  browser: Browser,
  url: URL,
  { signal, confirmation }: Pick<SaveLoginOptions, 'signal' | 'confirmation'>,
): Promise<StorageState> {
  const context = await browser.newContext({ viewport: null });
  const page = await context.newPage();
  await page.goto(url.href, { waitUntil: 'commit' }).catch((error) => {
    const code = /net::(\w+)/.exec(getErrorMessage(error))?.[1] ?? 'no response';
    throw new RunError(`The browser could not open ${url.origin}${url.pathname} (${code}).`, { isFinal: true });
  });
  let isConfirmed = false;
  void confirmation?.then(() => {
    isConfirmed = true;
  });
  let cookies: StoredCookie[] = [];
  const storageByOrigin = new Map<string, StoredOrigin>();
  for (let isOpen = true; isOpen; ) {
    await setTimeout(POLL_INTERVAL_MS, undefined, { signal });
    isOpen = !isConfirmed && browser.isConnected() && context.pages().length > 0;
    cookies = await context.cookies().catch(() => cookies);
    for (const storage of await Promise.all(context.pages().map(readLocalStorage))) {
      if (storage) storageByOrigin.set(storage.origin, storage);
    }
  }
  const hostnames = [url.hostname, URL.parse(page.url())?.hostname ?? ''];
  const isSiteHost = (host: string) => hostnames.some((hostname) => isSameSite(host, hostname));
  return {
    cookies: cookies.filter(({ domain }) => isSiteHost(domain)),
    origins: [...storageByOrigin.values()].filter(
      ({ origin, localStorage }) => localStorage.length > 0 && isSiteHost(URL.parse(origin)?.hostname ?? origin),
    ),
  };
}

import type { CDPSession, Page } from 'playwright-core';
import { createRequestHeaders } from '../downloader/request-headers.js';
import { mergeHeaders } from '../downloader/transport/request-message.js';
import type { HeaderRule } from '../model/header-rules.js';
import { getResponseBody, type HttpRequest, type RequestHandler } from '../model/http.js';
import { launchBrowser } from '../renderer/browser-launcher.js';
import { abortRequest, type PausedRequest, toFulfillParameters } from '../renderer/request-interceptor.js';
import { isTrackingUrl } from '../renderer/tracking-urls.js';
import type { Credentials } from '../util/url.js';
import { CREDENTIALS_HINT, LoginError, type LoginOptions, type LoginResult, mayReceivePassword } from './form-login.js';
import { readLocalStorage } from './local-storage.js';
import { SessionCookies } from './session-cookies.js';

export interface BrowserLoginOptions extends Omit<LoginOptions, 'fetchWithRedirects'> {
  executablePath: string;
  /** Sends one request, and follows no redirect. */
  send: RequestHandler;
  headerRules: readonly HeaderRule[];
  /** The value of `--allow-private`. */
  allowPrivate: boolean;
  userAgent: string;
  /** The limit on each step: loading the page, finding a field, and waiting for the form to go away. */
  timeoutMs: number;
  signal: AbortSignal;
}

type PausedLoginRequest = PausedRequest & { request: { postDataEntries?: { bytes?: string }[] } };

const PASSWORD_INPUT = 'input[type=password]:visible';
const USER_INPUT = 'input:is(:not([type]), [type=text], [type=email], [type=tel]):not([tabindex="-1"]):visible';
const SUBMIT_BUTTON = ':is(button, input[type=submit], input[type=button], [role=button]):visible';
const SUBMIT_LABEL = /^\W*(?:(?:log|sign)[ -]?(?:in|on)|submit|continue|next|enter|go|ok)\W*$/i;
const SKIPPED_RESOURCE_TYPE = /^(?:Image|Media|Font|Ping|EventSource|CSPViolationReport)$/;
/** The transport sets these. */
const OMITTED_REQUEST_HEADER = /^(?:host|connection|accept-encoding|content-length|if-.*)$/;
const IDLE_TIMEOUT_MS = 3000;

/**
 * Fills in and submits a form that needs scripts, in a headless browser whose requests pass through `send`.
 *
 * @throws {LoginError} If no form appears, or it is still there after it was submitted.
 */
export async function logInWithBrowser(options: BrowserLoginOptions): Promise<LoginResult> {
  const { url, credentials, executablePath, userAgent, timeoutMs, signal } = options;
  const browser = await launchBrowser({ executablePath, mode: 'renderer' });
  const closeBrowser = () => browser.close().catch(() => {});
  signal.addEventListener('abort', closeBrowser);
  try {
    const context = await browser.newContext({ userAgent, serviceWorkers: 'block', acceptDownloads: false });
    const page = await context.newPage();
    page.setDefaultTimeout(timeoutMs);
    const access = { allowPrivateIp: options.allowPrivateIp };
    await forwardRequests(await context.newCDPSession(page), page, options, access);
    await submitCredentials(page, url, credentials);
    const storage = await readLocalStorage(page);
    const cookies = new SessionCookies(await context.cookies(), storage && [storage]);
    if (cookies.isEmpty) throw new LoginError('The site set no cookie and nothing in local storage.');
    const landingUrl = URL.parse(page.url().replace(/#.*/s, ''));
    return { cookies, landingUrl: landingUrl?.protocol.startsWith('http') ? landingUrl : undefined, ...access };
  } finally {
    signal.removeEventListener('abort', closeBrowser);
    await closeBrowser();
    signal.throwIfAborted();
  }
}

async function submitCredentials(page: Page, url: URL, { user, password }: Credentials): Promise<void> {
  const passwordInput = page.locator(PASSWORD_INPUT).first();
  // The text field that is nearest before the password field, since a page may also have a search box.
  const userInput = passwordInput.locator('xpath=preceding::input').and(page.locator(USER_INPUT)).last();
  const waitForIdle = () => page.waitForLoadState('networkidle', { timeout: IDLE_TIMEOUT_MS }).catch(() => {});
  await runStep('No login form appeared in the browser.', async () => {
    await page.goto(url.href);
    await page.locator(`${PASSWORD_INPUT}, ${USER_INPUT}`).first().waitFor();
    await waitForIdle();
    if (!mayReceivePassword(new URL(page.url()), new URL(page.url()), url)) throw new Error('The page is not https.');
    if (!(await passwordInput.isVisible())) {
      // The form asks for the user first.
      await page.locator(USER_INPUT).last().fill(user);
      await submitField(page, USER_INPUT);
      await passwordInput.waitFor();
    }
    if ((await userInput.count()) > 0 && (await userInput.isEditable())) await userInput.fill(user);
    await passwordInput.fill(password);
  });
  await runStep(
    `The login form was still shown after it was submitted in the browser. ${CREDENTIALS_HINT}`,
    async () => {
      await submitField(page, PASSWORD_INPUT);
      await passwordInput.waitFor({ state: 'hidden' });
      // A script may hide the form while its request is in flight, and show it again after a failure.
      await page.waitForTimeout(IDLE_TIMEOUT_MS / 3);
      await waitForIdle();
      if (await passwordInput.isVisible()) throw new Error('The password field is visible.');
    },
  );
}

/** Clicks the button with a login label that follows the field, or else presses Enter in the field. */
async function submitField(page: Page, selector: string): Promise<void> {
  const field = page.locator(selector).last();
  const button = field.locator('xpath=following::*').and(page.locator(SUBMIT_BUTTON)).filter({ hasText: SUBMIT_LABEL });
  await ((await button.count()) > 0 ? button.first().click() : field.press('Enter'));
}

/** Replaces any error of `step`, because the message of a Playwright error quotes the text that was typed. */
async function runStep(errorMessage: string, step: () => Promise<void>): Promise<void> {
  await step().catch(() => {
    throw new LoginError(errorMessage);
  });
}

/**
 * Serves each request of `page` through `send`. The browser follows the redirects and keeps the cookies.
 *
 * @param access Updated with each page that loads.
 */
async function forwardRequests(
  session: CDPSession,
  page: Page,
  options: BrowserLoginOptions,
  access: { allowPrivateIp: boolean },
): Promise<void> {
  const { url: loginUrl, send, headerRules, allowPrivate } = options;

  async function forwardRequest({ requestId, resourceType, request }: PausedLoginRequest): Promise<void> {
    const url = new URL(request.url);
    const isSafeMethod = /^(?:GET|HEAD|OPTIONS)$/.test(request.method);
    const isAllowed = isSafeMethod || mayReceivePassword(url, new URL(page.url()), loginUrl);
    if (!isAllowed || SKIPPED_RESOURCE_TYPE.test(resourceType) || isTrackingUrl(url, loginUrl.hostname)) {
      return abortRequest(session, requestId);
    }
    const browserHeaders = Object.entries(request.headers)
      .map(([name, value]) => [name.toLowerCase(), value] as const)
      .filter(([name]) => !OMITTED_REQUEST_HEADER.test(name));
    const allowCleartext = loginUrl.protocol === 'http:';
    const ruleHeaders = createRequestHeaders(url, { allowCleartext }, headerRules, undefined, undefined);
    const chunks = request.postDataEntries?.map(({ bytes = '' }) => Buffer.from(bytes, 'base64'));
    const result = await send({
      url,
      method: request.method as HttpRequest['method'],
      headers: mergeHeaders(ruleHeaders, browserHeaders.flat()),
      body: chunks && new Uint8Array(Buffer.concat(chunks)),
      bodyMode: 'resource',
      allowPrivateIp: access.allowPrivateIp,
      isHighPriority: true,
    });
    if (result.kind !== 'response') return abortRequest(session, requestId);
    // As in a redirect chain, only a private page may lead to a private address.
    if (resourceType === 'Document') access.allowPrivateIp &&= allowPrivate || result.isPrivate === true;
    const response = { status: result.status, headers: result.headers, body: getResponseBody(result) };
    await session.send('Fetch.fulfillRequest', toFulfillParameters(requestId, response));
  }

  session.on('Fetch.requestPaused', (paused) => {
    forwardRequest(paused).catch(() => abortRequest(session, paused.requestId));
  });
  await session.send('Fetch.enable');
}

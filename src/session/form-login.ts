import { classifyFetchResult } from '../checker/classify-result.js';
import type { FetchOptions, FetchResult, FetchWithRedirects } from '../downloader/middleware/redirect.js';
import { mergeHeaders } from '../downloader/transport/request-message.js';
import { getResponseBody, type HttpRequest, type HttpResponse, type RequestHandler } from '../model/http.js';
import { RunError } from '../util/errors.js';
import type { Credentials } from '../util/url.js';
import { encodeLoginForm, type LoginForm, type LoginPage, parseLoginPage } from './login-form.js';
import { isSameSite, SessionCookies } from './session-cookies.js';

/** What a login needs. Its requests pass through the run's middleware, and so obey the run's limits and policies. */
export interface LoginOptions {
  url: URL;
  credentials: Credentials;
  /** Sends no cookie of an earlier login. */
  fetchWithRedirects: FetchWithRedirects;
  /** Whether `url` may resolve to a private IP address. */
  allowPrivateIp: boolean;
}

export interface LoginResult {
  cookies: SessionCookies;
  /** The page that the site showed after the login, if a GET request led to it. */
  landingUrl: URL | undefined;
  /** Whether `landingUrl` may resolve to a private IP address. */
  allowPrivateIp: boolean;
}

/** The site responded, and the login did not succeed. */
export class LoginError extends Error {
  /** @param mayNeedScripts True if the page has scripts, so that a browser may succeed. */
  constructor(
    message: string,
    readonly mayNeedScripts = false,
  ) {
    super(message);
  }
}

export const CREDENTIALS_HINT = 'Check LINKLEDGER_LOGIN_USER and LINKLEDGER_LOGIN_PASSWORD.';
const FAILURE_TEXT = /\b(?:invalid|incorrect|wrong|failed|denied|bad)\b|"(?:ok|success)":\s*false/i;

/**
 * Fetches the login page and submits its form, without running scripts.
 *
 * @throws {LoginError} If the page has no such form, or the site rejects it.
 * @throws {RunError} If the site is unreachable or unavailable.
 */
export async function logInWithForm({
  url,
  credentials,
  fetchWithRedirects,
  allowPrivateIp,
}: LoginOptions): Promise<LoginResult> {
  const cookies = new SessionCookies();
  const pageResult = await fetchWithRedirects(url, {
    allowPrivateIp,
    allowCleartext: url.protocol === 'http:',
    getBodyMode: () => 'error-page',
    cacheMiddleware: (request, send) => cookies.sendDuringLogin(request, send),
  });
  const { status, isPrivate = false } = getResponse(pageResult);
  const { form, hasScript, csrfToken } = readPage(pageResult);
  if (!form && status >= 400) throw new LoginError(`The page responded with status ${status}.`);
  if (!form) throw new LoginError('The page has no form that posts a password.', hasScript);
  if (!mayReceivePassword(form.action, pageResult.url, url)) {
    throw new LoginError(
      `Its form would send the password to ${form.action.origin}, which is another site or not https.`,
    );
  }

  const submit = createSubmitMiddleware(form, credentials, pageResult.url, csrfToken);
  const submitResult = await fetchWithRedirects(form.action, {
    ...pageResult.fetchOptions,
    allowPrivateIp: pageResult.fetchOptions.allowPrivateIp && isPrivate,
    referrer: pageResult.url.href,
    cacheMiddleware: (request, send) => submit(request, (post) => cookies.sendDuringLogin(post, send)),
  });
  const errorMessage = findSubmitError(submitResult, form) ?? (cookies.isEmpty && 'The site set no cookie.');
  if (errorMessage) throw new LoginError(errorMessage, hasScript);
  const landingUrl = submitResult.hops.length > 0 ? submitResult.url : undefined;
  return { cookies, landingUrl, allowPrivateIp: submitResult.fetchOptions.allowPrivateIp };
}

/** A password goes only to the site of `loginUrl` or of its form, and over http only if `loginUrl` says so. */
export function mayReceivePassword(target: URL, pageUrl: URL, loginUrl: URL): boolean {
  const isLoginSite = isSameSite(target.hostname, loginUrl.hostname);
  if (target.protocol === 'http:') return isLoginSite && loginUrl.protocol === 'http:';
  return isLoginSite || isSameSite(target.hostname, pageUrl.hostname);
}

/** Turns the first request of a chain into the POST. It is repeated only for a 307 or 308 within its origin. */
function createSubmitMiddleware(
  form: LoginForm,
  credentials: Credentials,
  pageUrl: URL,
  csrfToken: string | undefined,
): NonNullable<FetchOptions['cacheMiddleware']> {
  const body = new TextEncoder().encode(encodeLoginForm(form, credentials));
  const headers = ['content-type', 'application/x-www-form-urlencoded', 'origin', pageUrl.origin];
  if (csrfToken && /^[!-~]+$/.test(csrfToken)) headers.push('x-csrf-token', csrfToken);
  let isPost = true;
  return async (request: HttpRequest, send: RequestHandler) => {
    isPost &&= request.url.origin === form.action.origin;
    if (!isPost) return send(request);
    const result = await send({ ...request, method: 'POST', body, headers: mergeHeaders(request.headers, headers) });
    isPost = result.kind === 'response' && (result.status === 307 || result.status === 308);
    return result;
  };
}

function findSubmitError(submitResult: FetchResult, { passwordField }: LoginForm): string | undefined {
  const response = getResponse(submitResult);
  if (readPage(submitResult).form?.passwordField === passwordField) {
    return `The site showed the login form again. ${CREDENTIALS_HINT}`;
  }
  // After a redirect, the status and the text are those of another page.
  if (submitResult.hops.length > 0) return undefined;
  if (response.status >= 400) return `The site answered the form with status ${response.status}. ${CREDENTIALS_HINT}`;
  const isRejected = !response.headers['set-cookie'] && FAILURE_TEXT.test(getResponseBody(response).toString());
  return isRejected ? `The site rejected the form. ${CREDENTIALS_HINT}` : undefined;
}

function readPage(fetchResult: FetchResult): LoginPage {
  const response = getResponse(fetchResult);
  return parseLoginPage(getResponseBody(response), response.headers['content-type'] ?? '', fetchResult.url);
}

function getResponse(fetchResult: FetchResult): HttpResponse {
  const { finalResult, url } = fetchResult;
  if (finalResult.kind === 'response' && finalResult.status < 500 && finalResult.status !== 429) return finalResult;
  throw new RunError(`Cannot log in at ${url.origin}${url.pathname}. ${classifyFetchResult(fetchResult, []).detail}`);
}

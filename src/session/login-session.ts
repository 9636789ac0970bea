import { isAuthenticatedAction } from '../checker/action-urls.js';
import { createUnverified } from '../checker/classifications.js';
import { isLoginWall } from '../checker/interstitial-pages.js';
import {
  createRedirectMiddleware,
  type FetchResult,
  type FetchWithRedirects,
} from '../downloader/middleware/redirect.js';
import type { HeaderRule } from '../model/header-rules.js';
import type { RequestHandler } from '../model/http.js';
import type { StorageItem } from '../renderer/page-renderer.js';
import type { SessionProbeStore } from '../storage/session-probes.js';
import { RunError, UsageError } from '../util/errors.js';
import { getSiteName } from '../util/url.js';
import { ACCESS_LEVEL, getAccessLevel } from './access-level.js';
import { LoginError, type LoginResult } from './form-login.js';
import { isSameSite, SessionCookies } from './session-cookies.js';
import { preventActionRedirect, SessionMonitor, type SessionState } from './session-monitor.js';

export interface LoginSessionOptions {
  /** The middleware below redirects. */
  send: RequestHandler;
  headerRules: readonly HeaderRule[];
  allowPrivate: boolean;
  /** The cookies of `--cookies`. */
  cookies: SessionCookies | undefined;
  /** Logs in at `--login-url`. It receives a function that sends no cookie of the session. */
  logIn: ((fetchAnonymously: FetchWithRedirects) => Promise<LoginResult>) | undefined;
  /** The start page of a crawl. With both `cookies` and `logIn`, it must show that the cookies are logged in. */
  startPage?: { url: URL; allowPrivateIp: boolean } | undefined;
  probeStore?: SessionProbeStore | undefined;
  logNotice(message: string): void;
}

/** The limit on logins after which the probe page has not worked once. */
const MAX_FAILED_LOGINS = 3;
const MAX_ATTEMPTS_PER_URL = 10;
const UNCONFIRMED_SESSION = createUnverified(
  'login_required',
  'The session may have ended, and the page that would show this did not respond.',
);

/**
 * Sends the cookies of a login with each request, and returns no response that may be due to the end of the session
 * until it has checked that. If the session has ended, it logs in again and repeats the request, or stops the run.
 */
export class LoginSession {
  /** True once `logIn` has succeeded in this attempt. */
  hasLoggedIn = false;
  readonly #options: LoginSessionOptions;
  readonly #fetchWithSession: FetchWithRedirects;
  readonly #fetchAnonymously: FetchWithRedirects;
  readonly #monitors = new Map<string, SessionMonitor>();
  /** Each login replaces this object, so that a late response cannot change the cookies of the next. */
  #cookies: SessionCookies;
  /** Stays rejected once the session cannot be renewed. */
  #pendingLogin: Promise<void> | undefined;
  #unconfirmedLoginCount = 0;

  constructor(options: LoginSessionOptions) {
    const { send, headerRules, allowPrivate } = options;
    const sendWithCookies: RequestHandler = (request) => this.#cookies.sendDuringRun(request, send);
    this.#options = options;
    this.#cookies = options.cookies ?? new SessionCookies();
    this.#fetchWithSession = createRedirectMiddleware(sendWithCookies, headerRules, allowPrivate);
    this.#fetchAnonymously = createRedirectMiddleware(send, headerRules, allowPrivate);
  }

  /**
   * Logs in, unless the cookies of a file may be enough. Call it before the first request.
   *
   * @throws {UsageError} If the site rejects the login.
   */
  async start(): Promise<void> {
    const { cookies, logIn, startPage, probeStore } = this.#options;
    for (const probe of probeStore?.readAll() ?? []) this.#getMonitor(new URL(probe.url)).addCandidate(probe);
    if (cookies && !(logIn && startPage)) return;
    // A crawl that began logged out would miss the links that only a user is shown.
    if (cookies && startPage && this.hasCredentials(startPage.url)) {
      await this.#offerPage(startPage.url, startPage.allowPrivateIp);
      if ((await this.#checkState(startPage.url)) === 'active') return;
    }
    await this.#logIn().catch((error) => {
      throw error instanceof LoginError ? new UsageError(`Cannot log in at --login-url. ${error.message}`) : error;
    });
  }

  /** Returns true if a request for `url` may carry the session's cookies. */
  hasCredentials(url: URL): boolean {
    return this.#cookies.coversHost(url);
  }

  /** Returns the items of the login's local storage for `origin`. */
  readonly getLocalStorage = (origin: string): readonly StorageItem[] => this.#cookies.getLocalStorage(origin);

  /** Returns the first URL of the chain that the session covers. */
  findSessionUrl(fetchResult: FetchResult, cookies = this.#cookies): URL | undefined {
    return [...fetchResult.hops, fetchResult].find((hop) => cookies.coversHost(hop.url))?.url;
  }

  /** Returns true if a page has shown that the session with the site of `url` was logged in during this run. */
  async hasProbe(url: URL): Promise<boolean> {
    const hasProbe = () => this.#listMonitors(url).some((monitor) => monitor.hasProbe);
    if (hasProbe()) return true;
    const state = await this.#checkState(url);
    if (state === 'ended' && !this.#pendingLogin) this.#renewSession(url);
    await this.#pendingLogin;
    return hasProbe();
  }

  /** Without a probe, only a new login ensures that the session is active. Call it when no request is in flight. */
  async logInUnlessProbed(urls: readonly URL[]): Promise<void> {
    for (const url of this.#options.logIn ? urls : []) {
      if (!(await this.hasProbe(url))) return this.#logInAgain(`The session with ${url.host} may have ended`);
    }
  }

  /** @throws {RunError} If the session has ended and cannot be renewed. */
  readonly fetchWithRedirects: FetchWithRedirects = async (url, fetchOptions, method) => {
    for (let attempt = 1; attempt <= MAX_ATTEMPTS_PER_URL; attempt++) {
      while (this.#pendingLogin) await this.#pendingLogin;
      const cookies = this.#cookies;
      const fetchResult = await this.#fetchWithSession(url, fetchOptions, method);
      const sessionUrl = this.findSessionUrl(fetchResult, cookies);
      if (!sessionUrl || url.pathname === '/robots.txt') return fetchResult;
      const monitor = this.#getMonitor(sessionUrl);
      if (!this.#inspectResult(fetchResult, monitor)) return fetchResult;

      const state = cookies === this.#cookies ? await this.#checkState(sessionUrl) : undefined;
      if (cookies !== this.#cookies || this.#pendingLogin) continue;
      if (state === 'active') this.#unconfirmedLoginCount = 0;
      if (state === 'ended' || (state === 'unproven' && this.#shouldTryLogin(fetchResult)))
        this.#renewSession(sessionUrl);
      else if (state !== 'unavailable' || getAccessLevel(fetchResult) !== ACCESS_LEVEL.denied) return fetchResult;
      else return { ...fetchResult, finalResult: { kind: 'prevented', classification: UNCONFIRMED_SESSION } };
    }
    throw new RunError(
      `The session with ${url.host} ended during each of ${MAX_ATTEMPTS_PER_URL} requests for one URL.`,
    );
  };

  /** Offers a page that worked to `monitor`. Returns true if `fetchResult` may be due to the end of the session. */
  #inspectResult(fetchResult: FetchResult, monitor: SessionMonitor): boolean {
    const accessLevel = getAccessLevel(fetchResult);
    const { url, finalResult, fetchOptions } = fetchResult;
    if (!accessLevel || finalResult.kind !== 'response') return accessLevel === ACCESS_LEVEL.denied;
    const isHtml = /html/i.test(finalResult.headers['content-type'] ?? '');
    const isCandidate = (isHtml || !fetchOptions.destination) && !fetchOptions.credentials && this.hasCredentials(url);
    if (isCandidate && !isAuthenticatedAction(url)) {
      const addScriptHeaders = fetchOptions.render?.isScriptRequest ? fetchOptions.cacheMiddleware : undefined;
      monitor.addCandidate({ url: url.href, accessLevel, isPrivate: finalResult.isPrivate === true, addScriptHeaders });
    }
    return (
      isHtml && finalResult.page !== undefined && accessLevel === ACCESS_LEVEL.granted && monitor.expectsLogoutLink
    );
  }

  /** Without a probe, only a new login can show whether a login page means that the session has ended. */
  #shouldTryLogin(fetchResult: FetchResult): boolean {
    return this.#options.logIn !== undefined && this.#unconfirmedLoginCount === 0 && endsAtLoginWall(fetchResult);
  }

  #renewSession(url: URL): void {
    const { logIn, logNotice } = this.#options;
    const headline = `The session with ${url.host} has ended`;
    const renew = async () => {
      if (!logIn) throw new RunError(`${headline}. Log in again, and save the new cookies to the --cookies file.`);
      if (++this.#unconfirmedLoginCount > MAX_FAILED_LOGINS) {
        throw new RunError(`${headline}, and ${MAX_FAILED_LOGINS} new logins did not restore access.`);
      }
      logNotice(`${headline}. Logging in again.`);
      await this.#logInAgain(headline);
      if ((await this.#checkState(url)) === 'active') this.#unconfirmedLoginCount = 0;
      this.#pendingLogin = undefined;
    };
    this.#pendingLogin = renew();
  }

  /** @param headline The start of the message of the RunError that a rejected login causes. */
  async #logInAgain(headline: string): Promise<void> {
    await this.#logIn().catch((error) => {
      throw error instanceof LoginError ? new RunError(`${headline}, and a new login failed. ${error.message}`) : error;
    });
  }

  async #logIn(): Promise<void> {
    const result = await this.#options.logIn?.(this.#fetchAnonymously);
    if (!result) return;
    this.#cookies = result.cookies;
    this.hasLoggedIn = true;
    const { landingUrl } = result;
    // A query may hold a token of this login, which must not be stored.
    if (landingUrl?.search !== '' || landingUrl.pathname.includes(';') || isAuthenticatedAction(landingUrl)) return;
    await this.#offerPage(landingUrl, result.allowPrivateIp);
  }

  /** Requests `url`, so that it becomes a candidate for the probe. */
  async #offerPage(url: URL, allowPrivateIp: boolean): Promise<void> {
    const fetchResult = await this.#fetchWithSession(url, {
      allowPrivateIp,
      allowCleartext: url.protocol === 'http:',
      getBodyMode: () => 'page',
      beforeRequest: preventActionRedirect,
    });
    this.#inspectResult(fetchResult, this.#getMonitor(fetchResult.url));
  }

  async #checkState(url: URL): Promise<SessionState> {
    for (const monitor of this.#listMonitors(url)) {
      const state = await monitor.checkState();
      if (state !== 'unproven') return state;
    }
    return 'unproven';
  }

  /** A host without a cookie of its own, such as one for images, shares the session of the rest of its domain. */
  #listMonitors(url: URL): SessionMonitor[] {
    const ownMonitor = this.#getMonitor(url);
    if (this.#cookies.hasHostOnlyCookie(url)) return [ownMonitor];
    const sameSiteEntries = [...this.#monitors].filter(([siteName]) => isSameSite(siteName, url.hostname));
    return [...new Set([ownMonitor, ...sameSiteEntries.map(([, monitor]) => monitor)])];
  }

  #getMonitor(url: URL): SessionMonitor {
    const siteName = getSiteName(url);
    const monitor =
      this.#monitors.get(siteName) ??
      new SessionMonitor({
        fetchWithSession: this.#fetchWithSession,
        fetchAnonymously: this.#fetchAnonymously,
        saveProbe: (probe) => this.#options.probeStore?.save(probe),
      });
    this.#monitors.set(siteName, monitor);
    return monitor;
  }
}

function endsAtLoginWall(fetchResult: FetchResult): boolean {
  const { finalResult } = fetchResult;
  return isLoginWall(fetchResult, finalResult.kind === 'response' ? finalResult.head : undefined);
}

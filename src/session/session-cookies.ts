import { getDomain } from 'tldts';
import { Cookie, CookieJar } from 'tough-cookie';
import { mergeHeaders } from '../downloader/transport/request-message.js';
import type { HttpRequest, HttpResult, RequestHandler } from '../model/http.js';
import type { StorageItem } from '../renderer/page-renderer.js';
import type { StoredCookie, StoredOrigin } from './cookie-file.js';

/** The latest time that `Date` can hold. Some exports give expiry times in milliseconds or microseconds. */
const MAX_DATE_MS = 8.64e15;
/** A header cannot carry a control character. */
const INVALID_COOKIE_TEXT = /[\p{Cc};]/u;

/** The cookies and the local storage of one login. */
export class SessionCookies {
  readonly #jar = new CookieJar(undefined, { looseMode: true, rejectPublicSuffixes: false });
  /** The domain of each cookie of the login, with a leading dot if it covers subdomains. */
  readonly #domains = new Set<string>();
  readonly #itemsByOrigin = new Map<string, readonly StorageItem[]>();
  /** A script may send a stored token to any host of these registrable domains, such as that of an API. */
  readonly #storageDomains = new Set<string>();

  constructor(cookies: readonly StoredCookie[] = [], origins: readonly StoredOrigin[] = []) {
    for (const cookie of cookies) this.#addStoredCookie(cookie);
    for (const { origin, localStorage } of origins) {
      if (localStorage.length === 0) continue;
      const url = new URL(origin);
      this.#itemsByOrigin.set(url.origin, localStorage);
      this.#storageDomains.add(getRegistrableDomain(url.hostname));
    }
  }

  get isEmpty(): boolean {
    return this.#domains.size === 0 && this.#itemsByOrigin.size === 0;
  }

  getLocalStorage(origin: string): readonly StorageItem[] {
    return this.#itemsByOrigin.get(origin) ?? [];
  }

  hasHostOnlyCookie({ hostname }: URL): boolean {
    return this.#domains.has(hostname);
  }

  /** Returns true if the login has a cookie for the host of `url`, whatever its path, or storage for its site. */
  coversHost({ hostname }: URL): boolean {
    if (this.#domains.has(hostname)) return true;
    for (let suffix = `.${hostname}`; suffix !== ''; suffix = suffix.replace(/^\.[^.]*/, '')) {
      if (this.#domains.has(suffix)) return true;
    }
    return this.#storageDomains.size > 0 && this.#storageDomains.has(getRegistrableDomain(hostname));
  }

  /** Sends a request of the login itself. Any host may set or delete its own cookies. */
  sendDuringLogin(request: HttpRequest, send: RequestHandler): Promise<HttpResult> {
    return this.#send(request, send, true);
  }

  /**
   * Sends a request of the run. A host of the login may renew its cookies, and may not delete them: some login pages
   * clear them on every visit, which would end the session for the whole crawl.
   */
  sendDuringRun(request: HttpRequest, send: RequestHandler): Promise<HttpResult> {
    return this.coversHost(request.url) ? this.#send(request, send, false) : send(request);
  }

  async #send(request: HttpRequest, send: RequestHandler, isLogin: boolean): Promise<HttpResult> {
    const { url } = request;
    if (url.protocol === 'http:' && !request.allowCleartext) return send(request);
    const result = await send({ ...request, headers: this.#addCookieHeader(request) });
    const setCookie = result.kind === 'response' ? result.headers['set-cookie'] : undefined;
    for (const cookie of setCookie?.split('\n').flatMap((line) => Cookie.parse(line, { loose: true }) ?? []) ?? []) {
      const isDeletion = cookie.TTL() <= 0;
      if (isDeletion && !isLogin) continue;
      if (cookie.domain && cookie.domain !== url.hostname && !isSameSite(cookie.domain, url.hostname)) continue;
      const stored = this.#jar.setCookieSync(cookie, url.href, { ignoreError: true });
      if (stored && isLogin && !isDeletion) this.#domains.add(stored.hostOnly ? url.hostname : `.${stored.domain}`);
    }
    return result;
  }

  /** The session's cookies replace those of the same name from `--header` or from earlier in the redirect chain. */
  #addCookieHeader({ url, headers }: HttpRequest): readonly string[] {
    const cookies = this.#jar.getCookiesSync(url.href, { sort: true });
    if (cookies.length === 0) return headers;
    const otherPairs = headers
      .filter((_, index) => index % 2 === 1 && headers[index - 1] === 'cookie')
      .flatMap((header) => header.split(/;\s*/))
      .filter((pair) => !cookies.some(({ key }) => pair.startsWith(`${key}=`)));
    return mergeHeaders(headers, [
      'cookie',
      [...cookies.map((cookie) => cookie.cookieString()), ...otherPairs].join('; '),
    ]);
  }

  #addStoredCookie({ name, value, domain, path, expires, secure }: StoredCookie): void {
    const url = URL.parse(`https://${domain.replace(/^\./, '')}/`);
    if (!url || INVALID_COOKIE_TEXT.test(name + value)) return;
    const coversSubdomains = domain.startsWith('.') && getDomain(url.hostname) !== null;
    // Header values are bytes.
    const encode = (text: string) => Buffer.from(text).toString('latin1');
    const cookie = new Cookie({ key: encode(name), value: encode(value), path, secure });
    if (coversSubdomains) cookie.domain = url.hostname;
    if (expires > 0) cookie.expires = new Date(Math.min(expires * 1000, MAX_DATE_MS));
    if (cookie.TTL() > 0 && this.#jar.setCookieSync(cookie, url.href, { ignoreError: true })) {
      this.#domains.add(coversSubdomains ? `.${url.hostname}` : url.hostname);
    }
  }
}

/** Returns true if two host names, or cookie domains, have the same registrable domain. */
export function isSameSite(leftHost: string, rightHost: string): boolean {
  return getRegistrableDomain(leftHost) === getRegistrableDomain(rightHost);
}

/** Returns `example.com` for `.www.example.com`. An IP address or a public suffix is returned as it is. */
export function getRegistrableDomain(host: string): string {
  const hostname = host.replace(/^\./, '').toLowerCase();
  return getDomain(hostname, { allowPrivateDomains: true }) ?? hostname;
}

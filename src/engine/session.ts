import type { RequestSettings, SessionSettings } from '../config/settings.js';
import { BROWSER_HINT, findBrowser } from '../renderer/browser-launcher.js';
import { parseCookieFile, readCookieFile } from '../session/cookie-file.js';
import { LoginError, type LoginOptions, type LoginResult, logInWithForm } from '../session/form-login.js';
import { LoginSession, type LoginSessionOptions } from '../session/login-session.js';
import { getRegistrableDomain, isSameSite, SessionCookies } from '../session/session-cookies.js';
import { UsageError } from '../util/errors.js';
import { withScheme } from '../util/schemeless-url.js';
import { type Credentials, stripCredentials } from '../util/url.js';
import type { LoginSecrets } from './run-dependencies.js';

type SessionDependencies = Omit<LoginSessionOptions, 'cookies' | 'logIn' | 'startPage'> & { signal: AbortSignal };
type LoginSettings = SessionSettings & Pick<RequestSettings, 'render' | 'browser' | 'userAgent' | 'timeout'>;

/** Creates the session of one attempt. */
export type SessionFactory = (dependencies: SessionDependencies) => LoginSession;

/**
 * Reads the cookie file and the login variables that `settings` needs, unless `secrets` replaces them.
 *
 * @param startUrls The sites of a crawl. Cookies for any other site are not loaded, so its links are checked anonymously.
 * @param allowPrivateIp Whether `--login-url` may resolve to a private IP address.
 * @throws {UsageError} If the file has no usable cookie, or a variable is missing.
 */
export async function prepareSession(
  settings: LoginSettings,
  startUrls: readonly { url: string }[] | undefined,
  allowPrivateIp: boolean,
  secrets?: LoginSecrets,
): Promise<SessionFactory> {
  const { cookies: cookiePath, loginUrl } = settings;
  const login = loginUrl && {
    url: new URL(loginUrl),
    credentials: secrets?.credentials ?? readCredentials(),
    allowPrivateIp,
  };
  const cookies = cookiePath
    ? await loadCookies(cookiePath, secrets?.cookieText, startUrls, Boolean(login))
    : undefined;
  const siteUrls = startUrls?.map(({ url }) => withScheme(stripCredentials(url))) ?? [];
  const startUrl = siteUrls.find(({ hostname }) => login && isSameSite(hostname, login.url.hostname)) ?? siteUrls[0];
  return (dependencies) =>
    new LoginSession({
      ...dependencies,
      cookies,
      startPage: startUrl && { url: startUrl, allowPrivateIp },
      logIn: login
        ? (fetchWithRedirects) => logIn({ ...login, fetchWithRedirects }, settings, dependencies)
        : undefined,
    });
}

/** Returns undefined if the file has no usable cookie and `canLogIn` is true. */
async function loadCookies(
  path: string,
  cookieText: string | undefined,
  startUrls: readonly { url: string }[] | undefined,
  canLogIn: boolean,
): Promise<SessionCookies | undefined> {
  const sites = startUrls && new Set(startUrls.map(({ url }) => getRegistrableDomain(withScheme(url).hostname)));
  const isSiteHost = (host: string) => sites?.has(getRegistrableDomain(host)) ?? true;
  const { cookies: allCookies, origins } =
    cookieText === undefined ? await readCookieFile(path) : parseCookieFile(cookieText, `--cookies ${path}`);
  const siteCookies = allCookies.filter(({ domain }) => isSiteHost(domain));
  const siteOrigins = origins.filter(({ origin }) => isSiteHost(new URL(origin).hostname));
  const cookies = new SessionCookies(siteCookies, siteOrigins);
  if (!cookies.isEmpty) return cookies;
  if (canLogIn) return undefined;
  if (siteCookies.length > 0)
    throw new UsageError(`The cookies in --cookies ${path} have expired. Log in again and save them.`);
  const [firstSite] = sites ?? [];
  throw new UsageError(
    `--cookies ${path} has no cookie${firstSite && allCookies.length + origins.length > 0 ? ` for ${firstSite}` : ''}.`,
  );
}

function readCredentials(): Credentials {
  const { LINKLEDGER_LOGIN_USER: user = '', LINKLEDGER_LOGIN_PASSWORD: password } = process.env;
  if (password) return { user, password };
  throw new UsageError('--login-url needs the variables LINKLEDGER_LOGIN_USER and LINKLEDGER_LOGIN_PASSWORD.');
}

/** Submits the form directly, and if that fails on a page with scripts, once more through a browser. */
async function logIn(
  options: LoginOptions,
  settings: LoginSettings,
  dependencies: SessionDependencies,
): Promise<LoginResult> {
  try {
    return await logInWithForm(options);
  } catch (error) {
    if (!(error instanceof LoginError && error.mayNeedScripts)) throw error;
    const executablePath = settings.render === 'never' ? undefined : findBrowser(settings.browser);
    if (!executablePath) {
      const hint = settings.render === 'never' ? 'Remove --render never.' : BROWSER_HINT;
      throw new LoginError(`${error.message} If the form needs scripts, it needs a browser. ${hint}`);
    }
    const { logInWithBrowser } = await import('../session/browser-login.js');
    const { userAgent, timeout: timeoutMs } = settings;
    return logInWithBrowser({ ...options, ...dependencies, executablePath, userAgent, timeoutMs });
  }
}

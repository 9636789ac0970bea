import { isSessionAction } from '../checker/action-urls.js';
import { isLoginWall } from '../checker/interstitial-pages.js';
import type { FetchResult } from '../downloader/middleware/redirect.js';
import { isSuccessStatus } from '../model/http.js';
import { matchesNotFoundPhrase } from '../parsers/page-signatures.js';

/** What a response shows about the client's login. A higher value is stronger evidence that it is logged in. */
export const ACCESS_LEVEL = {
  /** A login page, a temporary redirect, or a status with which sites hide pages, 404 included. */
  denied: 0,
  granted: 1,
  /** The page has a link to log out. */
  loggedIn: 2,
} as const;

/** Laravel sends 419, and IIS 440, for an expired session. */
const DENIAL_STATUSES = [400, 401, 403, 404, 410, 419, 440];
const LOGOUT_WORD = /(?:log|sign)[-_]?(?:out|off)|abmelden|deconnexion|sesion|uitloggen/i;

/** Returns a value of `ACCESS_LEVEL`, or undefined for a failure that says nothing about the login. */
export function getAccessLevel(fetchResult: FetchResult): number | undefined {
  const { hops, url, finalResult } = fetchResult;
  const isRedirected =
    hops.some(({ response }) => response.status !== 301 && response.status !== 308) &&
    hops[0]?.url.pathname !== url.pathname;
  const response = finalResult.kind === 'response' ? finalResult : undefined;
  if (isRedirected || isLoginWall(fetchResult, response?.head)) return ACCESS_LEVEL.denied;
  if (!response) return undefined;
  if (!isSuccessStatus(response.status))
    return DENIAL_STATUSES.includes(response.status) ? ACCESS_LEVEL.denied : undefined;
  if (response.head && matchesNotFoundPhrase(response.head.title)) return ACCESS_LEVEL.denied;
  return response.page?.targets.some(isLogoutUrl) ? ACCESS_LEVEL.loggedIn : ACCESS_LEVEL.granted;
}

function isLogoutUrl(target: string): boolean {
  const url = LOGOUT_WORD.test(target) && URL.parse(target);
  return Boolean(url && isSessionAction(url));
}

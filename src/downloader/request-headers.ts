import type { CookieJar } from 'tough-cookie';
import { getRuleHeaders, type HeaderRule } from '../model/header-rules.js';
import type { Destination } from '../model/page.js';
import { formatBasicAuthorization } from '../util/url.js';
import type { FetchOptions } from './middleware/redirect.js';
import { mergeHeaders } from './transport/request-message.js';

const MAX_REFERRER_LENGTH = 4096;
const LOOPBACK_HOST = /^(?:(?:.+\.)?localhost\.?|127(?:\.\d+){3}|\[::1\])$/;

/** The Fetch standard's Accept values. Some hosts send a page in place of an image if the request accepts HTML. */
const ACCEPT_BY_DESTINATION: Partial<Record<Destination, string>> = {
  image: 'image/png,image/svg+xml,image/*;q=0.8,*/*;q=0.5',
  style: 'text/css,*/*;q=0.1',
  script: '*/*',
  font: '*/*',
};

/**
 * Returns the headers, as alternating names and values, of one request in a redirect chain. Headers from `headerRules`
 * replace the ones that a browser would add.
 */
export function createRequestHeaders(
  url: URL,
  fetchOptions: Pick<FetchOptions, 'destination' | 'credentials' | 'allowCleartext'>,
  headerRules: readonly HeaderRule[],
  referrer: string | undefined,
  cookieJar: CookieJar | undefined,
): string[] {
  const { destination, credentials, allowCleartext } = fetchOptions;
  let headers = getRuleHeaders(headerRules, url, allowCleartext);
  if (credentials && (allowCleartext || url.protocol === 'https:')) {
    headers = mergeHeaders(headers, ['authorization', formatBasicAuthorization(credentials)]);
  }
  const cookies = cookieJar?.getCookieStringSync(url.href);
  if (cookies) headers = appendCookies(headers, cookies);
  return mergeHeaders(createSubresourceHeaders(destination, referrer), headers);
}

/**
 * Returns the Referer for a request to `target` under the default policy, strict-origin-when-cross-origin. After a
 * redirect, `referrer` is the value that the previous request had.
 */
export function computeReferrer(referrer: string | undefined, target: URL): string | undefined {
  const source = referrer === undefined ? null : URL.parse(referrer);
  if (!source) return undefined;
  const isDowngrade =
    source.protocol === 'https:' && target.protocol === 'http:' && !LOOPBACK_HOST.test(target.hostname);
  if (isDowngrade) return undefined;
  const fullUrl = `${source.origin}${source.pathname}${source.search}`;
  return source.origin === target.origin && fullUrl.length <= MAX_REFERRER_LENGTH ? fullUrl : `${source.origin}/`;
}

/** Stores the cookies that `url` set, and returns the jar. tough-cookie is loaded only when a redirect sets one. */
export async function storeCookies(
  existingJar: CookieJar | undefined,
  setCookie: string,
  url: URL,
): Promise<CookieJar> {
  const cookieJar = existingJar ?? new (await import('tough-cookie')).CookieJar(undefined, { looseMode: true });
  for (const cookie of setCookie.split('\n')) cookieJar.setCookieSync(cookie, url.href, { ignoreError: true });
  return cookieJar;
}

/** Returns the headers that a browser adds when a page loads a subresource. */
function createSubresourceHeaders(destination: Destination | undefined, referrer: string | undefined): string[] {
  const accept = destination && ACCEPT_BY_DESTINATION[destination];
  return [...(accept ? ['accept', accept] : []), ...(referrer ? ['referer', referrer] : [])];
}

function appendCookies(headers: readonly string[], cookies: string): string[] {
  const ruleCookies = headers.filter((_, index) => index % 2 === 1 && headers[index - 1] === 'cookie');
  return mergeHeaders(headers, ['cookie', [...ruleCookies, cookies].join('; ')]);
}

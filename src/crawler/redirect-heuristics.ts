import { unescape as percentDecode } from 'node:querystring';
import { hasReturnParameter, hasSamePath } from '../checker/redirect-target.js';
import type { Link } from '../model/page.js';
import type { Redirect } from '../model/result.js';
import { stripWwwPrefix } from '../util/url.js';

const REDIRECTOR_PATH =
  /\/(?:go|goto|out|outbound|outgoing|exit|away|leave|redir|redirect|refer|recommends|click|jump)(?:\.\w+)?(?:\/|$)/i;
const PREFERENCE_SWITCH = /(?<![a-z])(?:set|switch|change)?(?:lang(?:uage)?|locale|currency|theme)(?![a-z])/i;
const LOCALE_PREFIX = /^\/[a-z]{2}(?:[-_][a-z]{2,4})?(?=\/|$)/;
const INDEX_SUFFIX = /(?:\/(?:index|default|home))?(?:\.\w+)?\/*$/;
/** A consent or age prompt links to little more than a privacy policy and an imprint. */
const MAX_INTERSTITIAL_LINKS = 5;

/**
 * Returns true if any hop is a temporary redirect, after which the URL may still have content of its own. An upgrade
 * to HTTPS, such as the 307 that represents HSTS, does not count.
 */
export function hasTemporaryRedirect(redirects: readonly Redirect[], finalUrl: URL): boolean {
  return redirects.some(({ url, status }, index) => {
    const isUpgrade = url.replace(/^http:/, 'https:') === (redirects[index + 1]?.url ?? finalUrl.href);
    return (status === 302 || status === 303 || status === 307) && !isUpgrade;
  });
}

/** Returns true if `finalUrl` has the host of `requestedUrl`, apart from `www.` and an upgrade to HTTPS. */
export function isSameHost(requestedUrl: URL, finalUrl: URL): boolean {
  const isUpgrade = requestedUrl.protocol === 'http:' && finalUrl.protocol === 'https:';
  const key = isUpgrade ? 'hostname' : 'host';
  return stripWwwPrefix(requestedUrl[key]) === stripWwwPrefix(finalUrl[key]);
}

/**
 * Returns true if `requestedUrl` exists only to forward to another site: it names a host in `externalUrls`, or has a
 * path such as `/go/partner` and no target has a return URL.
 */
export function isOutboundRedirector(requestedUrl: URL, externalUrls: readonly URL[]): boolean {
  const requestTarget = percentDecode(requestedUrl.pathname + requestedUrl.search).toLowerCase();
  if (externalUrls.some(({ hostname }) => requestTarget.includes(stripWwwPrefix(hostname)))) return true;
  return (
    REDIRECTOR_PATH.test(requestedUrl.pathname) && !externalUrls.some((url) => hasReturnParameter(requestedUrl, url))
  );
}

/**
 * Returns true if a temporary redirect within a site ends at a page that replaces the requested one, in any
 * language: a page with a return URL, the home page, or a form with few links. `readLinks` reads the final page's.
 */
export function isInterstitial(requestedUrl: URL, finalUrl: URL, readLinks: () => readonly Link[]): boolean {
  if (!hasSamePath(requestedUrl, finalUrl) && hasReturnParameter(requestedUrl, finalUrl)) return true;
  const finalPath = normalizePath(finalUrl);
  if (normalizePath(requestedUrl) === finalPath) return false;
  if (finalPath === '') return finalUrl.search === '' && !PREFERENCE_SWITCH.test(requestedUrl.pathname);
  const elements = readLinks().map(([, element]) => element);
  return elements.includes('form') && elements.filter((element) => element === 'a').length <= MAX_INTERSTITIAL_LINKS;
}

/** Removes what differs between spellings of one page: case, locale prefix, index file, extension, trailing slash. */
function normalizePath({ pathname }: URL): string {
  return pathname.toLowerCase().replace(LOCALE_PREFIX, '').replace(INDEX_SUFFIX, '');
}

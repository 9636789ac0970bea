import type { FetchResult } from '../downloader/middleware/redirect.js';
import type { HttpResponse } from '../model/http.js';
import type { PageHead } from '../model/page.js';
import { getMediaType } from '../parsers/media-type.js';
import {
  matchesConsentTitle,
  matchesDefaultPageTitle,
  matchesLoginName,
  matchesLoginTitle,
  matchesSuspensionTitle,
} from '../parsers/page-signatures.js';
import { percentDecode } from '../util/url.js';
import {
  FRONT_PAGE_PATH,
  getPageName,
  getRequestedUrl,
  hasReturnParameter,
  isDifferentPage,
  toSlugKey,
} from './redirect-target.js';

const LOGIN_WORD =
  /(?:^|[/._-])(?:log-?[io]n|sign[-_]?in|servicelogin|authwall|sso|oauth2?\/(?:v[\d.]+\/)?auth\w*|openid-connect\/auth)(?:[/.;]|$)/i;
const LOGIN_FILE = /\/(?:wp-)?(?:log-?[io]n|sign[-_]?in)(?:\.\w+|\/)?(?:;[^/]*)?$/i;
const LOGIN_HOST = /^(?:login|signin|sso|auth|accounts?|idp?)\./;
const RETURN_PARAMETER =
  /[?&][\w.-]*(?:return|redir|next|continue|dest|back|goto|url|service|state|client_id|saml|came_from)/i;
/** Further paths and queries at which a form with a password field is the requested page. */
const CREDENTIAL_PAGE =
  /log_?[io]n(?![a-z])|(?:^|[/._=-])(?:login|sign[-_]?(?:in|up|on)|regist[er]|join(?![a-z])|auth(?![a-z])|sessions?\/new)|passwor[dt]/i;

const CONSENT_HOST = /^(?:consent|guce|cmp|myprivacy|cookiewall|cookies)\./;
const CONSENT_PATH =
  /\/(?:(?:cookies?|collect|gdpr|privacy)[-_]?)?(?:consent|zustimmung|einwilligung|consentement|consentimiento|consenso|toestemming)(?:[/.]|$)|\/(?:cookie|privacy)[-_]?(?:wall|gate|muur)/i;
const CONSENT_SUBJECT = /cookie|consent|privacy|gdpr|before-you-continue/i;

const SUSPENSION_PATH = /^\/(?:cgi-sys\/(?:suspendedpage|defaultwebpage)\.cgi|suspended\.page\/?)$/;
const PLACEHOLDER_IMAGE_NAME =
  /^(?:(?:image|img|photo|picture|file)[-_]?)?(?:removed|deleted|missing|unavailable|not[-_]?(?:found|available)|placeholder|404|no[-_]?(?:image|photo|picture|hotlink(?:ing)?)|hotlink(?:ing)?)(?:[-_][a-z\d]{1,9})?$/;

/** Whether `url` is the URL of a login page. `head` adds the languages in which the path equals the button's label. */
export function isLoginUrl(url: URL, head?: PageHead): boolean {
  const { hostname, pathname, search } = url;
  if (LOGIN_WORD.test(pathname) || CREDENTIAL_PAGE.test(pathname + search)) return true;
  const name = getPageName(url);
  if (name === '') return LOGIN_HOST.test(hostname) || /^(?:web)?mail\./.test(hostname);
  return matchesLoginName(name) || (!!head?.submitLabel && toSlugKey(name) === toSlugKey(head.submitLabel));
}

/** Whether the final response is a login page instead of the requested page, with or without a redirect. */
export function isLoginWall(fetchResult: FetchResult, head: PageHead | undefined): boolean {
  const { hops, url } = fetchResult;
  const requestedUrl = getRequestedUrl(fetchResult);
  const isTemporary = hops.some(({ response }) => response.status !== 301 && response.status !== 308);
  const isWall =
    head?.isLoginForm || (isDifferentPage(requestedUrl, url) && isLoginRedirect(requestedUrl, url, head, isTemporary));
  return isWall && !isLoginUrl(requestedUrl, head);
}

/** Whether the response at `url` is a consent page instead of the page `requestedUrl`, with or without a redirect. */
export function isConsentWall(requestedUrl: URL, url: URL, head: PageHead | undefined): boolean {
  const hasConsentTitle = !!head?.isShort && (matchesConsentTitle(head.title) || matchesConsentTitle(head.heading));
  const isWall = isDifferentPage(requestedUrl, url)
    ? isConsentRedirect(requestedUrl, url, head, hasConsentTitle)
    : hasConsentTitle && head?.isConsentForm === true;
  return (
    isWall &&
    !isConsentUrl(requestedUrl) &&
    !(hasConsentTitle && url === requestedUrl && CONSENT_SUBJECT.test(url.pathname))
  );
}

/** Returns the `detail` for a 2xx `response` that is a placeholder, or undefined if it may be the requested resource. */
export function describePlaceholder(fetchResult: FetchResult, response: HttpResponse): string | undefined {
  const { url, fetchOptions } = fetchResult;
  const requestedUrl = getRequestedUrl(fetchResult);
  const { head, status, headers, isTruncated } = response;
  if (isRedirectToOtherImage(requestedUrl, url, response) && PLACEHOLDER_IMAGE_NAME.test(getPageName(url))) {
    return 'It redirects to a placeholder image.';
  }
  if (url.pathname !== requestedUrl.pathname && SUSPENSION_PATH.test(url.pathname)) {
    return "It redirects to the hosting provider's page for a suspended or unconfigured site.";
  }
  if (!head) return undefined;
  // Beacons and API endpoints respond without a body on purpose.
  if (
    head.isEmpty &&
    status === 200 &&
    !isTruncated &&
    headers['content-type'] &&
    !headers.refresh &&
    !fetchOptions.destination
  ) {
    return 'The page is empty.';
  }
  if (hasMatchingTitle(head, requestedUrl, matchesSuspensionTitle) && !head.isLong) {
    return 'The page states that the account or site is suspended.';
  }
  // The default page of a web server can be long, and is served only at the root.
  if (hasMatchingTitle(head, requestedUrl, matchesDefaultPageTitle) && (!head.isLong || getPageName(url) === '')) {
    return "It is a web server's default page.";
  }
  return undefined;
}

/** Whether the response is an image with another file name than `requestedUrl`. */
export function isRedirectToOtherImage(requestedUrl: URL, url: URL, { headers }: HttpResponse): boolean {
  if (requestedUrl === url || !getMediaType(headers['content-type'] ?? '').startsWith('image/')) return false;
  return getPageName(requestedUrl) !== getPageName(url);
}

/** An article may have a login word in its URL, and a public page a login box, so most signals count only in pairs. */
function isLoginRedirect(requestedUrl: URL, url: URL, head: PageHead | undefined, isTemporary: boolean): boolean {
  const { hostname, pathname, search } = url;
  const hasLoginName =
    LOGIN_WORD.test(pathname) ||
    matchesLoginName(getPageName(url)) ||
    (hostname !== requestedUrl.hostname && LOGIN_HOST.test(hostname));
  const hasReturnUrl = hasReturnParameter(requestedUrl, url);
  if (head?.hasPasswordField && (hasLoginName || hasReturnUrl)) return true;
  // A redirect that chooses a language is temporary too, but leads to a front page or keeps the page's name.
  const isOtherPage = !FRONT_PAGE_PATH.test(pathname) && getPageName(url) !== getPageName(requestedUrl);
  if (isTemporary && isOtherPage && head?.hasMainPasswordField && head.isShort) return true;
  if (hasReturnUrl && (hasLoginName || matchesLoginTitle(head?.title ?? ''))) return true;
  if (LOGIN_FILE.test(pathname) && !head?.isLong) return true;
  const hasRequestedPath = requestedUrl.pathname !== '/' && percentDecode(search).includes(requestedUrl.pathname);
  return hasLoginName && search !== requestedUrl.search && (RETURN_PARAMETER.test(search) || hasRequestedPath);
}

function isConsentRedirect(requestedUrl: URL, url: URL, head: PageHead | undefined, hasConsentTitle: boolean): boolean {
  if (url.hostname !== requestedUrl.hostname && CONSENT_HOST.test(url.hostname) && url.search !== '') return true;
  const signals = [isConsentUrl(url), hasConsentTitle, head?.isConsentForm, hasReturnParameter(requestedUrl, url)];
  return signals.filter(Boolean).length >= 2;
}

function isConsentUrl({ hostname, pathname }: URL): boolean {
  return CONSENT_HOST.test(hostname) || CONSENT_PATH.test(pathname);
}

/** Whether the title, or the heading of a page without one, matches. An article about the subject has it in its URL. */
function hasMatchingTitle(head: PageHead, requestedUrl: URL, matches: (title: string) => boolean): boolean {
  const title = head.title || head.heading;
  return matches(title) && !toSlugKey(requestedUrl.pathname).includes(toSlugKey(title));
}

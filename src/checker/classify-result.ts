import { STATUS_CODES } from 'node:http';
import { type FetchResult, getRedirectTarget, MAX_REDIRECTS } from '../downloader/middleware/redirect.js';
import { isBotChallenge, isTransientStatus } from '../downloader/middleware/retry.js';
import { type HttpResponse, isSuccessStatus } from '../model/http.js';
import type { Classification } from '../model/result.js';
import { isParkedPage, matchesNotFoundPhrase } from '../parsers/page-signatures.js';
import { createBroken, createOk, createSuspect, createUnverified, describeStatus } from './classifications.js';
import { classifyFtpResponse } from './classify-ftp-response.js';
import { classifyNetworkError, classifyProtocolError } from './classify-network-error.js';
import { classifyContentType, isSubresource } from './content-type.js';
import { describePlaceholder, isConsentWall, isLoginWall } from './interstitial-pages.js';
import { getRequestedUrl } from './redirect-target.js';

/** Browsers refuse to follow a redirect to these schemes. They pass any other to an external application. */
const REFUSED_SCHEME =
  /^(?:javascript|vbscript|data|blob|about|file|ftps?|gopher|wss?|view-source|chrome|h?t+ps?|https?s):$/;
/** No client-side router serves a file with one of these extensions. */
const FILE_PATH =
  /\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|[cm]?js|woff2?|ttf|pdf|zip|gz|mp[34]|docx?|xlsx?|pptx?|xml)$/i;
const LOGIN_REQUIRED_STATUSES = [401, 402, 407, 511];
const BLOCKED_STATUSES = [403, 406, 412, 418, 426, 451, 505];

/**
 * Maps a redirect chain to the verdict, reason and detail that describe what a browser would get. It makes no request.
 *
 * @param acceptedStatuses The value of `--accept`: statuses besides 2xx that count as `ok`.
 */
export function classifyFetchResult(fetchResult: FetchResult, acceptedStatuses: readonly number[]): Classification {
  const { finalResult, url } = fetchResult;
  if (finalResult.kind === 'prevented') return finalResult.classification;
  if (finalResult.kind === 'error') return classifyNetworkError(finalResult, url);

  const { status, protocolError, ftpReply, rendering } = finalResult;
  if (ftpReply !== undefined) return classifyFtpResponse(status, ftpReply);
  if (rendering?.isInconclusive) return createUnverified('needs_browser', rendering.errorMessage ?? '');
  if (protocolError && status < 400) return classifyProtocolError(protocolError);
  // A range such as 200-399 must not hide a parked domain or a redirect loop.
  const isAccepted =
    acceptedStatuses.includes(status) && !isSuccessStatus(status) && getRedirectTarget(url, finalResult) === undefined;
  if (isAccepted) return createOk(`${describeStatus(status)}, which --accept allows.`);
  if (isBotChallenge(finalResult)) {
    return createUnverified('blocked', `${describeStatus(status)} and a bot challenge instead of the page.`);
  }
  if (isSuccessStatus(status)) return classifySuccessResponse(fetchResult, finalResult);
  const classification =
    status < 400 ? classifyUnfollowedRedirect(url, finalResult) : classifyErrorResponse(fetchResult, finalResult);
  if (finalResult.isFromUnprovenProxy && classification.verdict === 'broken') {
    const detail = `Status ${status} came through a proxy that has not relayed any successful response, so it may be the proxy's own.`;
    return createUnverified('unreachable', detail);
  }
  return classification;
}

/** Classifies a 2xx response, which is `ok` unless it is something other than the requested resource. */
function classifySuccessResponse(fetchResult: FetchResult, response: HttpResponse): Classification {
  const { hops, url, fetchOptions } = fetchResult;
  const { head } = response;
  if (head && isParkedPage(head, url.href)) {
    return createSuspect('parked', 'The page states that its domain is parked or for sale.');
  }
  if (isConsentWall(getRequestedUrl(fetchResult), url, head)) {
    return createUnverified('consent_required', 'Only a consent page was reached.');
  }
  if (isLoginWall(fetchResult, head)) {
    const detail = hops.length > 0 ? 'It redirects to a login page.' : 'The response is a login form.';
    return createUnverified('login_required', detail);
  }
  if (head?.isCookieChallenge) {
    return createUnverified('needs_browser', 'The response is a script that sets a cookie and reloads.');
  }
  const typeMismatch = classifyContentType(fetchOptions.destination, response);
  if (typeMismatch) return typeMismatch;
  const placeholderDetail = describePlaceholder(fetchResult, response);
  if (placeholderDetail) return createSuspect('placeholder', placeholderDetail);
  return createOk(describeToleratedDefects(fetchResult, response));
}

/** Returns the `detail` of an `ok` result, which is empty if no response of the chain had a defect. */
function describeToleratedDefects({ hops }: FetchResult, response: HttpResponse): string {
  const responses = [...hops.map((hop) => hop.response), response];
  const defects = [
    responses.some(({ hadIncompleteChain }) => hadIncompleteChain) && 'omits an intermediate certificate',
    responses.some(({ hasMalformedHeaders }) => hasMalformedHeaders) && 'sends malformed headers',
    response.isTruncated && !response.isOverLimit && 'sent a truncated body',
  ].filter(Boolean);
  if (defects.length > 0) return `The server ${defects.join(' and ')}, which browsers tolerate.`;
  if (response.documentError) return response.documentError;
  return response.isOverLimit ? 'The page exceeds a size limit, so it was read only in part.' : '';
}

/** Classifies a 3xx response that ends its chain. */
function classifyUnfollowedRedirect(url: URL, response: HttpResponse): Classification {
  const { status, head } = response;
  const target = getRedirectTarget(url, response);
  if (target === undefined) {
    return head && !head.isEmpty
      ? createSuspect('placeholder', `${describeStatus(status)} without a redirect, so browsers show its body.`)
      : createBroken('bad_redirect', `${describeStatus(status)} and no redirect target.`);
  }
  if (target === null) return createBroken('bad_redirect', 'The redirect target is not a valid URL.');
  const { protocol } = target;
  if (/^https?:$/.test(protocol)) {
    return createBroken('redirect_loop', `It still redirects after ${MAX_REDIRECTS} redirects.`);
  }
  return REFUSED_SCHEME.test(protocol)
    ? createBroken('bad_redirect', `It redirects to a ${protocol} URL, which browsers do not follow.`)
    : createOk(`It redirects to a ${protocol} URL, which opens in another application.`);
}

/** Classifies by status, unless a browser would run the body's scripts or send a different request. */
function classifyErrorResponse(fetchResult: FetchResult, { status, head }: HttpResponse): Classification {
  const { url, fetchOptions } = fetchResult;
  const classification = classifyErrorStatus(status);
  if (classification.reason === 'login_required' || classification.reason === 'rate_limited') return classification;
  const statusClause = describeStatus(status);
  const isMissing = status === 404 || status === 410;
  if (head && !matchesNotFoundPhrase(head.title) && !matchesNotFoundPhrase(head.heading)) {
    if (head.isCookieChallenge) {
      return createUnverified('needs_browser', `${statusClause} and a script that sets a cookie and reloads.`);
    }
    const mayBeClientRoute = !isSubresource(fetchOptions.destination) && !FILE_PATH.test(url.pathname);
    if (head.isScriptShell && mayBeClientRoute && classification.reason !== 'unavailable') {
      const detail = `${statusClause} and a script shell, which may render the page in a browser.`;
      return createUnverified('needs_browser', detail);
    }
  }
  if (!isMissing && status < 500 && isLoginWall(fetchResult, head)) {
    return createUnverified('login_required', `${statusClause} and a login page.`);
  }
  if (fetchOptions.destination === 'form' && classification.verdict === 'broken' && !isMissing) {
    return createUnverified('blocked', `${statusClause} to a request without the form's fields.`);
  }
  return classification;
}

/** Classifies a status of 400 or above. */
function classifyErrorStatus(status: number): Classification {
  const statusClause = describeStatus(status);
  if (LOGIN_REQUIRED_STATUSES.includes(status)) return createUnverified('login_required', `${statusClause}.`);
  // Non-standard statuses come mostly from firewalls.
  const isKnownStatus = status in STATUS_CODES || isTransientStatus(status);
  if (BLOCKED_STATUSES.includes(status) || !isKnownStatus) {
    return createUnverified('blocked', `${statusClause}; a browser may get a different response.`);
  }
  if (status === 429) return createUnverified('rate_limited', `${statusClause}.`);
  if (isTransientStatus(status)) return createUnverified('unavailable', `${statusClause}, which is often temporary.`);
  return createBroken('http_error', `${statusClause}.`);
}

import type { HttpResponse, HttpResult, RequestHandler } from '../../model/http.js';
import { isChallengeTitle } from '../../parsers/page-signatures.js';
import { MAX_BACKOFF_MS } from '../../scheduler/host-throttle.js';
import { getActiveTime, sleepUnref } from '../../util/clock.js';
import { RunError } from '../../util/errors.js';
import type { AttemptHandler, FailureConfirmer } from './circuit-breaker.js';

/**
 * Why a request is retried. It selects the number of retries and their delays.
 *
 * - `local_error`: this machine or its proxy failed.
 * - `unreachable`: the origin could not be reached.
 * - `rate_limited`: the host asked for a lower request rate.
 * - `transient`: a connection reset, or a status that servers send while overloaded.
 * - `timeout`: the response did not arrive within `--timeout`.
 * - `server_error`: an error that is permanent unless our own load caused it.
 * - `truncated`: the requested part of the body did not arrive completely.
 */
export type RetryReason =
  'local_error' | 'unreachable' | 'rate_limited' | 'transient' | 'timeout' | 'server_error' | 'truncated';

/** The delay before each retry. The circuit breaker delays `unreachable`, and the host throttle `rate_limited`. */
const RETRY_DELAYS_MS: Record<RetryReason, readonly number[]> = {
  local_error: Array(100).fill(200),
  unreachable: Array(10).fill(0),
  rate_limited: Array(8).fill(0),
  transient: [250, 1000, 3000],
  timeout: [250],
  server_error: [250],
  truncated: [250, 1000],
};

/**
 * Retries a request for as long as `RETRY_DELAYS_MS` allows for its `RetryReason`. The last retry has exclusive use of
 * the host, so that a failure caused by our own concurrency is never attributed to the site.
 *
 * @param confirmFailure Consulted before a network error is returned. If it does not confirm, the retries start again.
 * @throws RunError from the handler, if the retries for a `local_error` are exhausted.
 */
export function createRetryMiddleware(sendAttempt: AttemptHandler, confirmFailure: FailureConfirmer): RequestHandler {
  return async (initialRequest) => {
    const retryCounts: Partial<Record<RetryReason, number>> = {};
    let request = initialRequest;
    // A response says more about the URL than a network error that follows it.
    let lastResponse: HttpResponse | undefined;
    for (;;) {
      const attempt = await sendAttempt(request);
      if (attempt.isCircuitOpen) return lastResponse ?? attempt.result;
      const { result, retryReason, startedAt, circuitBreaker } = attempt;
      if (!retryReason) return result;
      if (result.kind === 'response') lastResponse = retryReason === 'server_error' ? undefined : result;

      const delaysMs = RETRY_DELAYS_MS[retryReason];
      const retryCount = retryCounts[retryReason] ?? 0;
      const delayMs = delaysMs[retryCount];
      if (delayMs === undefined) {
        if (result.kind === 'response') return result;
        if (retryReason === 'local_error') throw new RunError(`This machine cannot make connections (${result.code}).`);
        const confirmedError = await confirmFailure(circuitBreaker.origin, result, startedAt, getActiveTime());
        const hadResponded = retryReason === 'unreachable' && circuitBreaker.hasResponded;
        if (confirmedError) return lastResponse ?? { ...confirmedError, hadResponded };
        retryCounts[retryReason] = 0;
        continue;
      }

      retryCounts[retryReason] = retryCount + 1;
      const isLastRetry = retryCount + 1 === delaysMs.length;
      const isExclusive = isLastRetry && circuitBreaker.allowsExclusiveRetry(retryReason);
      request = { ...initialRequest, isHighPriority: false, isRetry: true, isExclusive };
      if (delayMs > 0) await sleepUnref(delayMs);
    }
  };
}

/** Decides whether `result` is retried. Returns undefined if it is final. */
export function getRetryReason(result: HttpResult): RetryReason | undefined {
  if (result.kind === 'response') return getResponseRetryReason(result);
  const { stage, code, certificateChain } = result;
  if (stage === 'local' || stage === 'proxy') return 'local_error';
  if (code === 'PRIVATE_ADDRESS' || certificateChain) return undefined;
  if (stage !== 'response' || /CERTIFICATE_REQUIRED/.test(code)) return 'unreachable';
  if (code === 'TIMEOUT') return 'timeout';
  return isProtocolError(code) ? 'server_error' : 'transient';
}

function getResponseRetryReason(response: HttpResponse): RetryReason | undefined {
  const { status } = response;
  const bodyRetryReason = response.isTruncated && !response.isOverLimit ? 'truncated' : undefined;
  if (status < 400) return bodyRetryReason;
  if (isBotChallenge(response) || response.head?.isCookieChallenge) return undefined;
  if (status === 429) return 'rate_limited';
  // A 503 with a long Retry-After means maintenance, perhaps of one section, and is unrelated to our request rate.
  if (status === 503 && response.headers['retry-after']) {
    return (getRetryAfterMs(response) ?? 0) > MAX_BACKOFF_MS ? undefined : 'rate_limited';
  }
  if (isTransientStatus(status)) return 'transient';
  return status >= 500 && status < 600 ? 'server_error' : bodyRetryReason;
}

/** Returns true if `status` usually clears by itself. CDNs send 520 to 530 when they cannot reach the origin. */
export function isTransientStatus(status: number): boolean {
  return [408, 421, 425, 502, 503, 504, 507, 508, 509].includes(status) || (status >= 520 && status <= 530);
}

/** Returns true if the `code` of a network error means that the peer sent bytes that cannot be parsed as HTTP. */
export function isProtocolError(code: string): boolean {
  return code === 'NOT_HTTP' || code === 'HEAD_TOO_LARGE';
}

/** Returns true if the response is a WAF or CAPTCHA challenge instead of the requested page. */
export function isBotChallenge({ status, headers, head }: HttpResponse): boolean {
  const challengeHeader =
    headers['cf-mitigated'] ?? headers['x-amzn-waf-action'] ?? headers['x-vercel-mitigated'] ?? headers['sg-captcha'];
  if (challengeHeader !== undefined) return true;
  return status !== 404 && status !== 410 && head !== undefined && isChallengeTitle(head.title);
}

/**
 * Returns the delay that Retry-After requests, or undefined if it is absent, invalid or not positive. A date is
 * measured from the response's Date header, because the server's clock may be wrong.
 */
export function getRetryAfterMs({ headers }: HttpResponse): number | undefined {
  const value = headers['retry-after']?.split('\n')[0]?.trim() ?? '';
  const delayMs = /^-?[\d.]+$/.test(value)
    ? Number(value) * 1000
    : parseHttpDate(value) - (parseHttpDate(headers.date ?? '') || Date.now());
  return delayMs > 0 ? delayMs : undefined;
}

/** An HTTP date is always in UTC (RFC 9110, section 5.6.7), but `Date.parse` reads one without a zone as local time. */
function parseHttpDate(text: string): number {
  const date = text.split('\n', 1)[0]?.trim() ?? '';
  return Date.parse(/\d\d:\d\d:\d\d(?: \d{4})?$/.test(date) ? `${date}${date.includes(' ') ? ' GMT' : 'Z'}` : date);
}

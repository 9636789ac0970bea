import { formatNumber } from '../util/format.js';

/** Every verdict, with the reasons that may go with it. */
export const REASONS = {
  ok: [''],
  suspect: ['soft_404', 'parked', 'placeholder'],
  broken: [
    'http_error',
    'no_such_host',
    'refused',
    'tls_expired',
    'tls_wrong_host',
    'tls_untrusted',
    'tls_failed',
    'redirect_loop',
    'bad_redirect',
    'bad_response',
    'wrong_type',
    'missing_file',
  ],
  unverified: [
    'blocked',
    'login_required',
    'rate_limited',
    'unavailable',
    'timeout',
    'unreachable',
    'dns_failure',
    'legacy_tls',
    'incomplete_chain',
    'needs_browser',
    'consent_required',
  ],
  invalid: ['not_a_url', 'empty', 'bad_row'],
  skipped: ['robots', 'excluded', 'unsupported_scheme', 'private_address', 'external', 'limit', 'action'],
  pending: [''],
} as const;

export type Verdict = keyof typeof REASONS;
export type Reason = (typeof REASONS)[Verdict][number];

/** A verdict, one of its reasons, and a sentence for people. */
export type Classification = {
  [V in Verdict]: { verdict: V; reason: (typeof REASONS)[V][number]; detail: string };
}[Verdict];

/** A URL that redirected. A meta refresh has the status of its page, 200. */
export interface Redirect {
  url: string;
  status: number;
}

/** The result of checking one URL in one run. */
export interface Result {
  verdict: Verdict;
  reason: Reason;
  detail: string;
  /** The last HTTP status; null if there was no response. */
  status: number | null;
  /** The last URL requested; empty if none was. It never holds a password. */
  finalUrl: string;
  /** The redirect chain before `finalUrl`, in order. */
  redirects: Redirect[];
  /** Whether robots.txt allows `finalUrl`; null if its host did not respond. */
  robotsOk: boolean | null;
  /** The media type, in lower case and without parameters. */
  contentType: string;
  title: string;
  /** Time spent on requests, without time spent queued. */
  timeMs: number | null;
  /** Milliseconds since 1970. */
  checkedAt: number | null;
  /** A working URL to use instead; empty if none was found. */
  suggestion: string;
  /** The Content-Length of the final response, if its status is 200. */
  contentLength?: number | undefined;
  /** For a crawled page: when its server's certificate expires, in milliseconds since 1970. */
  certificateExpiresAt?: number | undefined;
  /** The values of `--extract`, by column name. */
  extracted: Record<string, string> | null;
  /** With `--archive`: an archived copy of a `broken` or `suspect` URL; empty if there is none. */
  archiveUrl?: string | undefined;
  /** With `--track-content`: the fields of the `ContentFingerprint` of an `ok` URL. */
  contentHash?: string | undefined;
  /** @internal */
  contentSketch?: string | undefined;
}

/** A verified URL to use in place of one that failed. */
export interface Suggestion {
  url: string;
  /** Completes "The suggestion …". */
  description: string;
}

/** Sets `result.suggestion`, and appends its description to `result.detail`. */
export function addSuggestion(result: Result, { url, description }: Suggestion): void {
  result.suggestion = url;
  result.detail = `${result.detail} The suggestion ${description}.`;
}

/** Returns true if a client may replace the URL that redirected with its target. */
export function isPermanentRedirect({ status }: Pick<Redirect, 'status'>): boolean {
  return status === 301 || status === 308;
}

/** Returns a count of 0 for each verdict, in the order of summary.json. */
export function createVerdictCounts(): Record<Verdict, number> {
  return { ok: 0, suspect: 0, broken: 0, unverified: 0, invalid: 0, skipped: 0, pending: 0 };
}

/** Creates the result of a URL that was classified without a request. */
export function createUnprobedResult({ verdict, reason, detail }: Classification): Result {
  return {
    verdict,
    reason,
    detail,
    status: null,
    finalUrl: '',
    redirects: [],
    robotsOk: null,
    contentType: '',
    title: '',
    timeMs: null,
    checkedAt: Date.now(),
    suggestion: '',
    extracted: null,
  };
}

/** Formats the non-zero counts, as in "12 ok, 3 broken". */
export function formatVerdictCounts(verdicts: Readonly<Record<string, number>>): string {
  return Object.entries(verdicts)
    .filter(([, value]) => value > 0)
    .map(([verdict, value]) => `${formatNumber(value)} ${verdict}`)
    .join(', ');
}

import { formatReason } from '../model/labels.js';
import type { Verdict } from '../model/result.js';
import type { ResultRow } from '../model/views.js';

export { formatLabel, formatReason } from '../model/labels.js';

export const COMMAND_LABELS = {
  check: 'List check',
  crawl: 'Site crawl',
  files: 'File listing',
  orphans: 'Orphan search',
  scan: 'File scan',
};

export const VERDICT_DESCRIPTIONS: Record<Verdict, string> = {
  ok: 'It works.',
  suspect: 'It responded, but not with the expected page.',
  broken: 'A visitor would get an error.',
  unverified: 'It may work. Try it in a browser.',
  invalid: 'It is not a URL.',
  skipped: 'It was not requested.',
  pending: 'It has not been checked yet.',
};

/** Returns the display text of `reason`, or "HTTP 404" and the like for an HTTP error. */
export function formatCause({ reason, status }: Pick<ResultRow, 'reason' | 'status'>): string {
  return reason === 'http_error' ? `HTTP ${status}` : formatReason(reason);
}

/** Formats an ISO 8601 timestamp in the browser's locale and time zone. */
export function formatDateTime(timestamp: string): string {
  return new Date(timestamp).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
}

/** Removes the URL scheme and the trailing slash from `target`. */
export function formatTarget(target: string): string {
  return target.replace(/https?:\/\/|\/$/g, '');
}

/** Returns the name that the user gave a job, or else its target. */
export function formatJobTitle({ title, target }: { title?: string; target: string }): string {
  return title ?? formatTarget(target);
}

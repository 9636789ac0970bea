import { formatChangeCounts, formatChangeLines, formatSummaryLines } from '../exporters/summary-text.js';
import { formatVerdictCounts } from '../model/result.js';
import type { Summary } from '../model/summary.js';
import { maskSecrets } from '../util/redaction.js';

/** One message about a run, for any channel. It is stored on disk until delivery, so it must contain no secret. */
export interface Notification {
  subject: string;
  lines: string[];
  /** Set if the run finished. */
  summary?: Summary | undefined;
  /** Set if the run failed. */
  error?: string | undefined;
  /** The recipients that the mail server deferred with a 4xx reply. Set once the others have received the email. */
  pendingRecipients?: string[] | undefined;
}

/** A transport for notifications. Its methods throw `DeliveryError`. */
export interface Channel {
  name: 'mail' | 'webhook';
  /** Verifies the connection and credentials without sending a notification. */
  verify?(): Promise<void>;
  /** Returns a warning if the notification reached only some of its recipients. */
  send(notification: Notification, outputDirectory: string | undefined): Promise<string | undefined>;
}

/** A channel could not send a notification. */
export class DeliveryError extends Error {
  /** True if a retry may succeed. */
  readonly isTransient: boolean;

  constructor(message: string, isTransient: boolean) {
    super(message);
    this.isTransient = isTransient;
  }
}

/** The mail server deferred some recipients with a 4xx reply. It is up, so other notifications are still sent. */
export class DeferredRecipientsError extends DeliveryError {
  readonly recipients: string[];

  constructor(message: string, recipients: string[]) {
    super(message, true);
    this.recipients = recipients;
  }
}

const MAX_LISTED_CHANGES = 10;
const MAX_TARGET_LENGTH = 80;

/** Creates the notification for a finished run, with secrets masked. */
export function createRunNotification(unmaskedSummary: Summary): Notification {
  const summary = maskStrings(unmaskedSummary);
  const { run, command, target, changes, verdicts } = summary;
  const headline = changes ? formatChangeCounts(changes) || 'no changes' : formatVerdictCounts(verdicts);
  const brokenTotal =
    changes && verdicts.broken > 0 ? `; ${formatVerdictCounts({ broken: verdicts.broken })} in all` : '';
  return {
    subject: formatSubject(target, headline + brokenTotal),
    lines: [
      `Run ${run}, the ${command} of ${target}, is finished.`,
      ...formatSummaryLines(summary, MAX_LISTED_CHANGES),
    ],
    summary,
  };
}

/**
 * Creates the notification for a failed run, with secrets masked.
 *
 * @param runId Undefined if the run failed before it was created.
 * @param changes Set if the run failed because the site is down.
 */
export function createFailureNotification(
  command: string,
  target: string,
  runId: number | undefined,
  error: string,
  changes?: Summary['changes'],
): Notification {
  const runLabel = runId === undefined ? `The ${command} of ${target}` : `Run ${runId}, the ${command} of ${target},`;
  const lines = [`${runLabel} failed.`, error, ...(changes ? formatChangeLines(changes, MAX_LISTED_CHANGES) : [])];
  return { subject: formatSubject(maskSecrets(target), 'the run failed'), ...maskStrings({ lines, error }) };
}

/** Returns a copy of a JSON value with passwords and tokens masked in every string. */
function maskStrings<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value), (_key, item) => (typeof item === 'string' ? maskSecrets(item) : item));
}

/** Returns true if --notify changes reports the run. In a first run, broken URLs and orphans count as changes. */
export function hasChanges({ changes, verdicts, orphans }: Summary): boolean {
  if (changes) return formatChangeCounts(changes) !== '';
  return verdicts.broken + (orphans ? orphans.orphan.count + orphans.unsure.count : 0) > 0;
}

function formatSubject(target: string, headline: string): string {
  return `linkledger: ${target.length > MAX_TARGET_LENGTH ? `${target.slice(0, MAX_TARGET_LENGTH)}…` : target}: ${headline}`;
}

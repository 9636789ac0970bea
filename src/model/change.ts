import type { Reason, Verdict } from './result.js';

/** In the order of changes.csv. */
export const CHANGE_KINDS = ['broke', 'degraded', 'healed', 'moved', 'changed', 'new', 'gone'] as const;

export type ChangeKind = (typeof CHANGE_KINDS)[number];

/** One row of changes.csv, with the URL's current reason and status. */
export interface Change {
  url: string;
  change: ChangeKind;
  /** Verdicts; for `moved`, the final URLs; for `changed`, the content hashes. Empty before `new` and after `gone`. */
  before: string;
  after: string;
  reason: Reason;
  status: number | null;
}

/** The state of a URL, accumulated over a run and all earlier runs. Times are Unix timestamps in milliseconds. */
export interface UrlState {
  /** The last conclusive verdict, or the latest verdict if none was conclusive. */
  verdict: Verdict;
  /** The final URL of the last `ok` result. */
  finalUrl: string;
  lastOkAt: number | null;
  failingSince: number | null;
}

/** The result of a URL in one run. */
export interface UrlResult {
  verdict: Verdict;
  reason: Reason;
  status: number | null;
  finalUrl: string;
  checkedAt: number | null;
  /** The status of its last redirect; null when there was none. */
  redirectStatus: number | null;
}

/** The conclusive verdicts other than `ok`. */
export const FAILING_VERDICTS: readonly Verdict[] = ['broken', 'suspect', 'invalid'];

/** What a run adds to the history of one URL. */
export interface HistoryEntry {
  urlId: number;
  change?: Change | undefined;
  /** Set if the state must be stored, because it cannot be derived from the run's result. */
  urlState?: UrlState | undefined;
  /** The site whose incomplete crawl did not reach the URL. */
  unseenOnSite?: string | undefined;
  isNewlyBroken?: boolean;
}

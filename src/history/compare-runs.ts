import {
  CHANGE_KINDS,
  type Change,
  type ChangeKind,
  FAILING_VERDICTS,
  type HistoryEntry,
  type UrlResult,
  type UrlState,
} from '../model/change.js';
import { isContentReplaced } from '../model/content-fingerprint.js';
import { isPermanentRedirect, type Reason } from '../model/result.js';
import type { Run } from '../model/run.js';
import type { ChangeSummary } from '../model/summary.js';
import type { Range } from '../model/views.js';
import { readContentDifferences } from '../storage/content-history.js';
import {
  countNewOrphans,
  createHistoryWriter,
  readChangeSummary,
  readChanges,
  readDifferences,
  readPreviousRunId,
  readSitesWithGaps,
} from '../storage/history.js';
import type { LedgerDatabase } from '../storage/ledger.js';
import { readRun } from '../storage/runs.js';
import { type CooperativeTask, runSynchronously } from '../util/cooperative-task.js';
import { UsageError } from '../util/errors.js';

/** Selects a page of the changes since the run `since`: those of `kind`, or all. */
export interface ComparisonQuery extends Range {
  since: number;
  kind?: ChangeKind | undefined;
}

const MAX_EXAMPLES_PER_KIND = 10;
/** The reasons for `unverified` that mean the server is unavailable or unresponsive, not rejecting this client. */
const OUTAGE_REASONS: readonly Reason[] = ['unavailable', 'timeout', 'unreachable', 'dns_failure'];

/** Summarizes the changes since the previous run, if there is one. An unfinished run uses its results so far. */
export function* summarizeChanges(db: LedgerDatabase, run: Run): CooperativeTask<ChangeSummary | undefined> {
  if (run.state === 'finished') return readChangeSummary(db, run.id);
  const since = findBaselineRunId(db, run);
  return since === undefined ? undefined : yield* summarizeBatches(since, compareRuns(db, run, since));
}

/** Yields the rows of changes.csv. Those of an unfinished run are not sorted. */
export function* iterateChanges(db: LedgerDatabase, run: Run): Generator<Change> {
  if (run.state === 'finished') return yield* readChanges(db, run.id);
  const since = findBaselineRunId(db, run);
  for (const entries of since === undefined ? [] : compareRuns(db, run, since)) {
    for (const { change } of entries) if (change) yield change;
  }
}

/** Stores the changes of a run whose checks are complete, and the URL states that it inherits from earlier runs. */
export function* recordChanges(db: LedgerDatabase, runId: number): CooperativeTask<void> {
  const run = readRun(db, runId);
  const since = findBaselineRunId(db, run);
  if (since === undefined) return;
  const history = createHistoryWriter(db, runId);
  const batches = compareRuns(db, { ...run, state: 'finished' }, since);
  const summary = yield* summarizeBatches(since, batches, history.add);
  if (run.command === 'orphans') summary.newOrphans = countNewOrphans(db, runId, since);
  history.close(summary);
}

/**
 * Compares `run` with any earlier run, and stores nothing. `rows` are in order of discovery.
 * @throws {UsageError} Unless run `since` is a finished run before `run`.
 */
export function readComparisonPage(
  db: LedgerDatabase,
  run: Run,
  { since, kind, offset, limit }: ComparisonQuery,
): { summary: ChangeSummary; rows: Change[]; total: number } {
  if (since >= run.id || readRun(db, since).state !== 'finished') {
    throw new UsageError(`Run ${run.id} can be compared only with an earlier, finished run, not with run ${since}.`);
  }
  const rows: Change[] = [];
  let total = 0;
  const collectRows = (entries: HistoryEntry[]) => {
    for (const { change } of entries) {
      if (!change || (kind && change.change !== kind)) continue;
      if (total++ >= offset && rows.length < limit) rows.push(change);
    }
  };
  const summary = runSynchronously(summarizeBatches(since, compareRuns(db, run, since), collectRows));
  if (run.command === 'orphans') summary.newOrphans = countNewOrphans(db, run.id, since);
  return { summary, rows, total };
}

/** Returns the id of the run to compare with. A `files` run has none, since it checks no URLs. */
function findBaselineRunId(db: LedgerDatabase, { id, command }: Run): number | undefined {
  return command === 'files' ? undefined : readPreviousRunId(db, id);
}

function* summarizeBatches(
  since: number,
  batches: Iterable<HistoryEntry[]>,
  onBatch?: (entries: HistoryEntry[]) => void,
): CooperativeTask<ChangeSummary> {
  const counts = { broke: 0, degraded: 0, healed: 0, moved: 0, changed: 0, new: 0, gone: 0, newlyBroken: 0, unseen: 0 };
  const examples: Record<ChangeKind, Change[]> = {
    broke: [],
    degraded: [],
    healed: [],
    moved: [],
    changed: [],
    new: [],
    gone: [],
  };
  for (const entries of batches) {
    onBatch?.(entries);
    for (const { change, isNewlyBroken, unseenOnSite } of entries) {
      if (isNewlyBroken) counts.newlyBroken++;
      if (unseenOnSite) counts.unseen++;
      if (!change) continue;
      counts[change.change]++;
      examples[change.change].push(change);
    }
    for (const kindExamples of Object.values(examples))
      kindExamples.sort(compareBrokenFirst).splice(MAX_EXAMPLES_PER_KIND);
    yield;
  }
  return { since, ...counts, examples: CHANGE_KINDS.flatMap((kind) => examples[kind]) };
}

function compareBrokenFirst(a: Change, b: Change): number {
  const isBroken = ({ before, after }: Change) => Number((after || before) === 'broken');
  return isBroken(b) - isBroken(a) || (a.url < b.url ? -1 : 1);
}

/** Compares a run with the finished run `since`, one batch of URLs at a time. */
export function* compareRuns(db: LedgerDatabase, run: Run, since: number): Generator<HistoryEntry[]> {
  const gaps = readSitesWithGaps(db, run.id, since);
  for (const batch of readDifferences(db, run, since)) {
    yield batch.map(({ urlId, url, before, now, previousReason, sites, wasUnseen }) => {
      const change = getChange(url, before, now, previousReason);
      if (now) {
        const isNewlyBroken = now.verdict === 'broken' && before?.verdict !== 'broken';
        return { urlId, change, urlState: getNextUrlState(before, now), isNewlyBroken };
      }
      // A gap that the previous run also had cannot explain why a URL that it found is missing now.
      const unseenOnSite = sites.find((site) => (wasUnseen ? gaps.withGap : gaps.withNewGap).has(site));
      return unseenOnSite ? { urlId, urlState: before, unseenOnSite } : { urlId, change };
    });
  }
  if (run.settings.trackContent) yield* compareContent(db, run.id, since);
}

/** Yields a `changed` entry for each URL whose content was replaced. The same URL may also have healed or moved. */
function* compareContent(db: LedgerDatabase, runId: number, since: number): Generator<HistoryEntry[]> {
  for (const batch of readContentDifferences(db, runId, since)) {
    yield batch
      .filter(({ before, after }) => isContentReplaced(before, after))
      .map(({ urlId, url, status, before, after }) => ({
        urlId,
        change: { url, change: 'changed', before: before.contentHash, after: after.contentHash, reason: '', status },
      }));
  }
}

/**
 * Returns how `now` differs from the state `before`. The start and the end of an outage are the only changes to or
 * from `unverified`. `previousReason` is the reason in the previous run's result, or empty.
 */
export function getChange(
  url: string,
  before: UrlState | undefined,
  now: UrlResult | undefined,
  previousReason: Reason,
): Change | undefined {
  const { verdict = '', reason = '', status = null } = now ?? {};
  const verdicts = { before: before?.verdict ?? '', after: verdict, reason, status };
  if (!before) return { url, change: 'new', ...verdicts };
  if (!now) return { url, change: 'gone', ...verdicts };
  if (before.verdict === 'ok' && FAILING_VERDICTS.includes(now.verdict)) return { url, change: 'broke', ...verdicts };
  const wasDegraded = before.verdict === 'ok' && OUTAGE_REASONS.includes(previousReason);
  const isDegraded = before.verdict === 'ok' && OUTAGE_REASONS.includes(now.reason);
  if (isDegraded && !wasDegraded) return { url, change: 'degraded', ...verdicts };
  if (now.verdict !== 'ok') return undefined;
  if (wasDegraded) return { url, change: 'healed', ...verdicts, before: 'unverified' };
  if (FAILING_VERDICTS.includes(before.verdict)) return { url, change: 'healed', ...verdicts };
  if (before.verdict !== 'ok' || !hasMoved(before.finalUrl, now)) return undefined;
  return { url, change: 'moved', before: before.finalUrl, after: now.finalUrl, reason, status };
}

/** Returns the state after the result `now`, or undefined if that result alone determines it. */
export function getNextUrlState(before: UrlState | undefined, now: UrlResult): UrlState | undefined {
  if (now.verdict === 'ok' || !before) return undefined;
  if (before.verdict !== 'ok' && !FAILING_VERDICTS.includes(before.verdict)) return undefined;
  if (!FAILING_VERDICTS.includes(now.verdict)) return before;
  return { ...before, verdict: now.verdict, failingSince: before.failingSince ?? now.checkedAt };
}

/** A temporary redirect often carries a token that differs on every request. */
function hasMoved(previousUrl: string, { finalUrl, redirectStatus }: UrlResult): boolean {
  const isTemporary = redirectStatus !== null && !isPermanentRedirect({ status: redirectStatus });
  const normalizeUrl = (url: string) => (isTemporary ? url.replace(/[?;].*/s, '') : url);
  return normalizeUrl(previousUrl) !== normalizeUrl(finalUrl);
}

import { join } from 'node:path';
import { deleteRun } from '../../commands/delete-run.js';
import { exportRun } from '../../commands/export.js';
import { type Options, parseSettings } from '../../config/settings.js';
import { readSummary } from '../../engine/read-summary.js';
import { getOutputOptions } from '../../engine/write-outputs.js';
import { queryOrphansByPath } from '../../exporters/views/queries.js';
import { writeTableDownload } from '../../exporters/views/table-download.js';
import { VIEWS } from '../../exporters/views/views.js';
import { type ComparisonQuery, readComparisonPage } from '../../history/compare-runs.js';
import type { Verdict } from '../../model/result.js';
import type { Progress, Run } from '../../model/run.js';
import { toChangesJson, toSummaryJson } from '../../model/summary.js';
import type { OrphanViewRow, ResultsFilter, TableFormat } from '../../model/views.js';
import {
  createCorruptLedgerError,
  isCorruptionError,
  LEDGER_FILE,
  type LedgerDatabase,
  readLedger,
} from '../../storage/ledger.js';
import { createQueryContext } from '../../storage/query.js';
import { countListRows, countResults, countRowVerdicts, countUrls } from '../../storage/result-counts.js';
import { countRuns, readRecentRunIds, readRun } from '../../storage/runs.js';
import { findLastGoodRunId, hasFailedToCrawl } from '../../storage/sites.js';
import { RunError, UsageError } from '../../util/errors.js';
import type { RunEntry } from '../jobs/job-status.js';

export type Queries = typeof QUERIES;

/** Structured cloning drops the class of an error, so expected errors are returned by name. */
export type QueryReply = { value: unknown } | { errorName: 'UsageError' | 'RunError'; message: string };

export interface RunStatus {
  run: Run;
  progress: Progress;
  /** Set if `run` is finished and its list repeats a URL or has rows without one. */
  rowVerdicts: Record<Verdict, number> | undefined;
  /** Set if `run` could crawl no start page and an earlier run could. */
  lastGoodRunId: number | undefined;
  runCount: number;
}

const MAX_HISTORY_RUNS = 30;

/** The operations on an output directory. Their arguments and results must be cloneable. */
const QUERIES = {
  readRunStatus,
  readSummary: readSummaryJson,
  readRunHistory,
  readComparison,
  deleteRun,
  readView,
  /** `readView` on a separate pool, for a view that may scan the whole run. */
  readSlowView: readView,
  exportOutputs,
  copyLedger,
  exportTable,
  readOrphansByPath,
};

/** The entry point of a `QueryPool` thread. */
export async function executeQuery({ name, args }: { name: keyof Queries; args: unknown[] }): Promise<QueryReply> {
  try {
    return { value: await Reflect.apply(QUERIES[name], undefined, args) };
  } catch (error) {
    if (!(error instanceof UsageError || error instanceof RunError)) throw error;
    return { errorName: error.name, message: error.message };
  }
}

function readRunStatus(directory: string): RunStatus {
  return withReadTransaction(directory, (db) => {
    const run = readRun(db);
    const verdicts = countResults(db, run.id);
    const done = Object.values(verdicts).reduce((sum, count) => sum + count);
    const isFinished = run.state === 'finished';
    const total = isFinished ? done : Math.max(done, countUrls(db, run.id));
    return {
      run,
      progress: { done, total, verdicts: { ...verdicts, pending: total - done } },
      rowVerdicts: isFinished && countListRows(db, run.id) > done ? countRowVerdicts(db, run.id) : undefined,
      lastGoodRunId: isFinished ? findLastGoodRunId(db, run.id) : undefined,
      runCount: countRuns(db),
    };
  });
}

function readRunHistory(directory: string): RunEntry[] {
  return withReadTransaction(directory, (db) =>
    readRecentRunIds(db, MAX_HISTORY_RUNS).map((runId) => {
      const { state, startedAt } = readRun(db, runId);
      return {
        run: runId,
        started_at: new Date(startedAt).toISOString(),
        complete: state === 'finished' && !hasFailedToCrawl(db, runId),
        verdicts: countRowVerdicts(db, runId),
      };
    }),
  );
}

function readComparison(directory: string, runId: number | undefined, query: ComparisonQuery): object {
  const { summary, ...page } = withReadTransaction(directory, (db) =>
    readComparisonPage(db, readRun(db, runId), query),
  );
  return { changes: toChangesJson(summary), ...page };
}

function readSummaryJson(directory: string, runId: number | undefined): object {
  return toSummaryJson(withReadTransaction(directory, (db) => readSummary(db, runId)));
}

/** Returns JSON text, which is transferred between threads far faster than an object graph. */
function readView(directory: string, runId: number | undefined, viewName: string, query: unknown): string {
  const result = withReadTransaction(directory, (db) => VIEWS[viewName]?.read(db, readRun(db, runId).id, query));
  return JSON.stringify(result);
}

async function exportOutputs(directory: string, options: Options<'export'>): Promise<void> {
  await exportRun(directory, options, { omitsPendingProblems: true });
}

function exportTable(
  directory: string,
  query: ResultsFilter & { format: TableFormat },
  options: Options<'export'>,
  path: string,
): void {
  const settings = parseSettings('export', options);
  withReadTransaction(directory, (db) =>
    writeTableDownload(createQueryContext(db, readRun(db, settings.run)), query, getOutputOptions(settings), path),
  );
}

function readOrphansByPath(directory: string, runId: number | undefined, paths: string[]): OrphanViewRow[] {
  return withReadTransaction(directory, (db) => queryOrphansByPath(createQueryContext(db, readRun(db, runId)), paths));
}

async function copyLedger(directory: string, destinationDirectory: string): Promise<void> {
  const db = readLedger(directory);
  // Copy all pages in one step, because a backup restarts whenever a run commits between two steps.
  await db.backup(join(destinationDirectory, LEDGER_FILE), { progress: () => 2 ** 31 - 1 }).finally(() => db.close());
}

/** Calls `read` on a consistent snapshot of the ledger in `directory`. */
function withReadTransaction<Result>(directory: string, read: (db: LedgerDatabase) => Result): Result {
  const db = readLedger(directory);
  try {
    return db.transaction(read)(db);
  } catch (error) {
    throw isCorruptionError(error) ? createCorruptLedgerError(db.name) : error;
  } finally {
    db.close();
  }
}

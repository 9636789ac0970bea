import { findRequestedColumn } from '../input/table/url-column.js';
import { getInputFragment, parseInputUrl } from '../input/url-parser.js';
import { getCleanUrl } from '../model/clean-url.js';
import {
  checkRedirect,
  REDIRECT_CHECKS,
  type RedirectCheck,
  type RedirectCheckCounts,
} from '../model/redirect-check.js';
import type { Run } from '../model/run.js';
import type { LedgerDatabase } from '../storage/ledger.js';
import { type ListResult, readListResults } from '../storage/results.js';
import type { ComputedColumnInput } from '../storage/table-sql.js';
import type { CooperativeTask } from '../util/cooperative-task.js';

// The result columns that only a check of a list has. They depend on the row or on an option, not only on the URL.

/** A column that follows `suggestion` in the results of a list. */
export interface ListColumn {
  name: string;
  getValue(row: ComputedColumnInput & Pick<ListResult, 'archiveUrl' | 'contentHash'>): string;
}

type ListRun = Pick<Run, 'columns' | 'settings'>;

const ROWS_PER_BATCH = 5000;

/** Returns `clean_url`, and the columns that the options of `run` add. */
export function getListColumns(run: ListRun): ListColumn[] {
  const { archive, archiveApi, expectColumn, trackContent } = run.settings;
  const columns: ListColumn[] = [{ name: 'clean_url', getValue: (row) => getCleanUrl(row, getInputFragment(row.url)) }];
  if (archive || archiveApi) columns.push({ name: 'archive_url', getValue: (row) => row.archiveUrl ?? '' });
  if (expectColumn) {
    const checkRow = createRedirectChecker(run);
    columns.push({ name: 'redirect_check', getValue: (row) => checkRow(row)?.replace('unchecked', '') ?? '' });
  }
  if (trackContent) columns.push({ name: 'content_hash', getValue: (row) => row.contentHash ?? '' });
  return columns;
}

/** Returns the index of the column that `--expect-column` gives by name or by number from 1, or -1. */
export function findExpectColumnIndex(columns: readonly string[], expectColumn: string | undefined): number {
  return expectColumn === undefined ? -1 : findRequestedColumn(columns, expectColumn);
}

/** Returns a function that checks the redirect of a row. That returns undefined if the row expects no target. */
export function createRedirectChecker({
  columns,
  settings,
}: ListRun): (row: ComputedColumnInput) => RedirectCheck | undefined {
  const columnIndex = findExpectColumnIndex(columns, settings.expectColumn);
  if (columnIndex < 0) return () => undefined;
  return (row) => {
    const cell = row.cells[columnIndex]?.trim();
    if (!cell) return undefined;
    const expectedUrl = parseExpectedUrl(cell, row.redirects[0]?.url ?? row.finalUrl);
    return expectedUrl ? checkRedirect(row, expectedUrl, settings.rewrite) : 'unchecked';
  };
}

/** Counts the outcomes of `--expect-column`. Returns undefined if the run does not have that option. */
export function* countRedirectChecks(db: LedgerDatabase, run: Run): CooperativeTask<RedirectCheckCounts | undefined> {
  if (!run.settings.expectColumn) return undefined;
  const counts = Object.fromEntries(REDIRECT_CHECKS.map((name) => [name, 0])) as RedirectCheckCounts;
  const checkRow = createRedirectChecker(run);
  for (const row of readListResults(db, run.id)) {
    const redirectCheck = checkRow(row);
    if (redirectCheck) counts[redirectCheck]++;
    if (row.position % ROWS_PER_BATCH === 0) yield;
  }
  return counts;
}

/** Returns undefined unless `cell` is a URL, or an absolute path, which is resolved against `requestedUrl`. */
function parseExpectedUrl(cell: string, requestedUrl: string): string | undefined {
  if (/^\/(?!\/)/.test(cell)) return URL.parse(cell, requestedUrl)?.href;
  const parsedUrl = parseInputUrl(cell);
  return parsedUrl.kind === 'web' ? parsedUrl.url + getInputFragment(cell) : undefined;
}

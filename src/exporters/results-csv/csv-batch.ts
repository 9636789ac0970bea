import type { QueryContext } from '../../storage/query.js';
import type { CsvFormatter } from '../csv-formatter.js';
import { createResultsTable, formatRedirectChain } from '../results-table.js';

/** Consecutive lines of results.csv, and those of them that are in problems.csv, in UTF-8. */
export type CsvBatch = [results: Uint8Array, problems: Uint8Array];

/** The indexes in the integer array that the two threads share. */
export const [NEXT_UNCLAIMED_BATCH, NEXT_UNWRITTEN_BATCH] = [0, 1] as const;
export const ROWS_PER_CSV_BATCH = 1000;

/** Formats batch `batchIndex` of a check that has one URL in each row. */
export function formatCsvBatch(
  { db, run }: Pick<QueryContext, 'db' | 'run'>,
  csv: CsvFormatter,
  batchIndex: number,
): CsvBatch {
  const positions = { first: batchIndex * ROWS_PER_CSV_BATCH + 1, last: (batchIndex + 1) * ROWS_PER_CSV_BATCH };
  let [results, problems] = ['', ''];
  for (const [isProblem, values] of createResultsTable({ db, run, positions }, formatRedirectChain).rows) {
    const line = csv.formatLine(values);
    results += line;
    if (isProblem) problems += line;
  }
  return [Buffer.from(results), Buffer.from(problems)];
}

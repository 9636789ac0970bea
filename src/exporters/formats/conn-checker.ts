import { findIdColumnIndex, type Run } from '../../model/run.js';
import { readListResults } from '../../storage/results.js';
import { createCsvFormatter } from '../csv-formatter.js';
import type { ExportContext, OutputChunk } from '../exporters.js';

/** Generates success.csv and errors.csv as conn-checker does: any HTTP response is a success, including 404. */
export function* exportConnCheckerCsv({ db, run, options }: ExportContext): Generator<OutputChunk> {
  const csv = createCsvFormatter(options);
  const idColumn = findIdColumn(run);
  yield ['success.csv', csv.formatHeader(['Id', 'Original URL', 'Request URL', 'End URL', 'Status', 'Redirects'])];
  yield ['errors.csv', csv.formatHeader(['Id', 'Original URL', 'Error'])];
  for (const { cells, url, rowNumber, status, redirects, finalUrl, verdict, reason, detail } of readListResults(
    db,
    run.id,
  )) {
    if (verdict === 'pending') continue;
    const inputCells = [cells[idColumn] ?? rowNumber, url];
    yield status === null
      ? ['errors.csv', csv.formatLine([...inputCells, detail || reason])]
      : [
          'success.csv',
          csv.formatLine([...inputCells, redirects[0]?.url ?? finalUrl, finalUrl, status, redirects.length]),
        ];
  }
}

/** Returns the index of the column named `id`, or else of the first that is not the URL column; -1 if there is none. */
function findIdColumn({ columns, urlColumn, listLayout }: Run): number {
  const namedIndex = findIdColumnIndex({ columns });
  const firstIndex = listLayout?.workbook ? 1 : 0;
  return namedIndex === -1
    ? columns.findIndex((_, index) => index >= firstIndex && index !== (urlColumn ?? 0))
    : namedIndex;
}

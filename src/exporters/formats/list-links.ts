import { readListResults } from '../../storage/results.js';
import { createCsvFormatter } from '../csv-formatter.js';
import type { ExportContext, OutputChunk } from '../exporters.js';
import { createListTable, formatRedirectChain } from '../results-table.js';

/** Generates the links.csv of a check: one row for each URL of the list, with its location. */
export function* exportListLinksCsv(context: ExportContext): Generator<OutputChunk> {
  const { db, run, options } = context;
  const csv = createCsvFormatter(options);
  const { resultColumns, appendResult } = createListTable(context, formatRedirectChain);
  const sheets = run.listLayout?.workbook?.sheets ?? [];
  yield ['links.csv', csv.formatHeader(['sheet', 'row', 'column', 'url', ...resultColumns])];
  for (const result of readListResults(db, run.id)) {
    const { sheetIndex, line, columnIndex, url } = result;
    const location = [sheets[sheetIndex]?.name ?? '', line, run.columns[columnIndex] ?? '', url];
    yield ['links.csv', csv.formatLine(appendResult(location, result))];
  }
}

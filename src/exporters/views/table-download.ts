import { closeSync, openSync, writeFileSync } from 'node:fs';
import { type ColumnValue, createTableRecords, selectColumns } from '../../model/table-columns.js';
import type { ResultsFilter, TableFormat } from '../../model/views.js';
import type { QueryContext } from '../../storage/query.js';
import { createCsvFormatter } from '../csv-formatter.js';
import type { OutputOptions } from '../exporters.js';
import { generateWorkbook } from '../workbook/workbook-writer.js';
import { createResultTableReader } from './result-queries.js';

const CSV_CHUNK_LENGTH = 64 * 1024;

/** Writes the rows that match `query` to `path`, in its order and with its columns. */
export function writeTableDownload(
  context: QueryContext,
  query: ResultsFilter & { format: TableFormat },
  options: OutputOptions,
  path: string,
): void {
  const table = createResultTableReader(context);
  const columns = selectColumns(table.columns, query.columns);
  const records = createTableRecords(columns, table.readRows(table.readRowOrder(query)));
  const header = (records.next().value as ColumnValue[]).map(String);
  const chunks = query.format === 'csv' ? generateCsv(header, records, options) : generateXlsx(header, records);
  const descriptor = openSync(path, 'w');
  try {
    for (const chunk of chunks) if (chunk) writeFileSync(descriptor, chunk);
  } finally {
    // An open cursor would prevent the connection from closing.
    records.return(undefined);
    closeSync(descriptor);
  }
}

function* generateCsv(header: string[], records: Iterable<ColumnValue[]>, options: OutputOptions): Generator<string> {
  const csv = createCsvFormatter(options);
  let chunk = csv.formatHeader(header);
  for (const record of records) {
    chunk += csv.formatLine(record);
    if (chunk.length < CSV_CHUNK_LENGTH) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}

function generateXlsx(header: string[], records: Iterable<ColumnValue[]>): Iterable<Uint8Array | undefined> {
  function* readRows() {
    for (const cells of records) yield { cells };
  }
  const headerCells = header.map((value) => ({ value, style: 'resultHeader' as const }));
  return generateWorkbook([{ name: 'results', header: { cells: headerCells }, rows: readRows() }]);
}

import type { SheetLayout, SheetRow } from '../../model/list.js';
import { isRedirectMismatch } from '../../model/redirect-check.js';
import { createVerdictCounts, type Verdict } from '../../model/result.js';
import { VERDICT_ORDER } from '../../model/views.js';
import { type ListRowResults, readListRowResults } from '../../storage/results.js';
import type { Cell, CsvFormatter } from '../csv-formatter.js';
import type { ExportContext, Exporter, ExportWriter, OutputChunk } from '../exporters.js';
import { createListTable, formatRedirectChain } from '../results-table.js';
import type { OutputCell, OutputRow, OutputSheet } from '../workbook/sheet-writer.js';
import { STYLE_BY_VERDICT, type StyleName } from '../workbook/styles.js';
import { generateWorkbook } from '../workbook/workbook-writer.js';

/** The number of URLs with each verdict, by sheet name. */
type VerdictCountsBySheet = Map<string, Record<Verdict, number>>;

/** Makes a CSV exporter yield each record as JSON, which preserves the types of its cells. */
const JSON_RECORD_FORMATTER: CsvFormatter = { formatHeader: JSON.stringify, formatLine: JSON.stringify };

/**
 * Returns the writer of results.xlsx. A check gets the sheets of its list with the results; any other run gets a sheet
 * for each CSV file that `exporters` have written.
 */
export async function loadWorkbookWriter(exporters: readonly Exporter[]): Promise<ExportWriter> {
  const csvExporters = exporters.filter(({ fileNames }) => fileNames.some((name) => name.endsWith('.csv')));
  const writers = await Promise.all(csvExporters.map(({ load }) => load()));

  function* createCsvSheets(context: ExportContext): Generator<OutputSheet> {
    const writtenNames = context.listWrittenFiles();
    for (const [index, { commands, fileNames }] of csvExporters.entries()) {
      const write = writers[index];
      if (!write || !commands.includes(context.run.command)) continue;
      for (const name of fileNames) if (writtenNames.includes(name)) yield createCsvSheet(name, write, context);
    }
  }

  return function* (context): Generator<OutputChunk> {
    const countsBySheet: VerdictCountsBySheet = new Map();
    function* createSheets(): Generator<OutputSheet> {
      yield* context.run.command === 'check' ? createListSheets(context, countsBySheet) : createCsvSheets(context);
      yield createSummarySheet(context, countsBySheet);
    }
    for (const bytes of generateWorkbook(createSheets(), context.run.listLayout?.workbook)) {
      yield bytes && ['results.xlsx', bytes];
    }
  };
}

function createCsvSheet(fileName: string, write: ExportWriter, context: ExportContext): OutputSheet {
  function* readRecords(): Generator<Cell[] | undefined> {
    for (const chunk of write({ ...context, options: { ...context.options, csvFormatter: JSON_RECORD_FORMATTER } })) {
      yield chunk?.[0] === fileName ? JSON.parse(String(chunk[1])) : undefined;
    }
  }
  const records = readRecords();
  let next = records.next();
  while (!next.done && !next.value) next = records.next();
  const columns: string[] = next.value ?? [];
  function* readRows(): OutputSheet['rows'] {
    for (const cells of records) yield cells && { cells: colorOutcomes(cells, columns) };
  }
  return {
    name: fileName.replace('.csv', ''),
    header: { cells: applyStyle(columns, 'resultHeader') },
    rows: readRows(),
  };
}

function* createListSheets(context: ExportContext, countsBySheet: VerdictCountsBySheet): Generator<OutputSheet> {
  const { db, run } = context;
  const table = createListTable(context, formatRedirectChain);
  const listRows = readListRowResults(db, run.id);
  let next = listRows.next();

  for (const [sheetIndex, sheet] of (run.listLayout?.workbook?.sheets ?? [createPlainSheet(context)]).entries()) {
    const { name, columnIndexes, urlColumns, header } = sheet;
    const verdictCounts = createVerdictCounts();
    countsBySheet.set(name, verdictCounts);
    // A header that the sheet lacked moves its rows down by one.
    const lineOffset = header ? 0 : 1;
    const toOutputRow = (results: ListRowResults): OutputRow => {
      const [{ cells, values, line }] = results;
      const inputCells = columnIndexes.map((index, column): OutputCell => values?.[column] ?? cells[index] ?? '');
      const resultCells = colorOutcomes(table.appendResults([], results, urlColumns), table.resultColumns);
      return { line: run.listLayout?.workbook && line + lineOffset, cells: inputCells.concat(resultCells) };
    };
    function* readRows(): OutputSheet['rows'] {
      for (; !next.done && next.value[0].sheetIndex === sheetIndex; next = listRows.next()) {
        for (const { verdict } of next.value) verdictCounts[verdict]++;
        yield toOutputRow(next.value);
      }
    }

    const headerCells = header && toOutputCells(header);
    const inputHeader = columnIndexes.map(
      (index, column) => headerCells?.[column] ?? (header ? '' : run.columns[index]),
    );
    const resultHeader = applyStyle(table.getResultHeader(urlColumns), 'resultHeader');
    yield {
      name,
      titleRows: sheet.titleRows.map((row) => ({ line: row.line, cells: applyStyle(toOutputCells(row), 'title') })),
      header: { line: header?.line, cells: [...applyStyle(inputHeader, 'header'), ...resultHeader] },
      rows: readRows(),
    };
  }
}

/** Describes a list that is not a workbook as one sheet. */
function createPlainSheet({ run }: ExportContext): SheetLayout {
  const urlColumns = run.listLayout?.urlColumns ?? [run.urlColumn ?? 0];
  return { name: 'results', columnIndexes: [...run.columns.keys()], urlColumns, titleRows: [] };
}

function createSummarySheet({ run, summary }: ExportContext, countsBySheet: VerdictCountsBySheet): OutputSheet {
  const sheetCounts = countsBySheet.size > 1 ? [...countsBySheet] : [];
  const uncheckedSheets = run.listLayout?.workbook?.uncheckedSheets ?? [];
  const facts = [
    `${summary.target}: ${summary.command}, run ${summary.run}`,
    summary.finishedAt ? `Finished at ${summary.finishedAt}` : 'Unfinished',
    ...(uncheckedSheets.length > 0 ? [`Sheets without a URL column, not checked: ${uncheckedSheets.join(', ')}`] : []),
  ];
  const rows = VERDICT_ORDER.filter((verdict) => summary.verdicts[verdict] > 0).map((verdict) => {
    const reasons = summary.reasons.filter((reasonCount) => reasonCount.verdict === verdict);
    const counts = [summary.verdicts[verdict], ...sheetCounts.map(([, verdictCounts]) => verdictCounts[verdict])];
    const reasonText = reasons.map(({ reason, count }) => `${reason}: ${count}`).join(', ');
    return { cells: [{ value: verdict, style: STYLE_BY_VERDICT[verdict] }, ...counts, reasonText] };
  });
  const columns = ['verdict', 'URLs', ...sheetCounts.map(([name]) => name), 'reasons'];
  return {
    name: 'Summary',
    titleRows: facts.map((fact, index) => ({ cells: applyStyle([fact], index === 0 ? 'title' : 'plain') })),
    header: { line: facts.length + 2, cells: applyStyle(columns, 'resultHeader') },
    rows,
  };
}

function toOutputCells({ cells, values }: SheetRow): OutputCell[] {
  return cells.map((cell, column) => values?.[column] ?? cell);
}

function applyStyle(cells: readonly (OutputCell | undefined)[], style: StyleName): OutputCell[] {
  return cells.map((cell = null) => {
    if (cell === null || cell === '') return null;
    return typeof cell === 'object' ? { ...cell, style } : { value: cell, style };
  });
}

/** Colours each verdict and each failed redirect check of `cells` in place. `columns` repeats if `cells` is longer. */
function colorOutcomes(cells: OutputCell[], columns: readonly string[]): OutputCell[] {
  for (const [index, value] of cells.entries()) {
    if (typeof value !== 'string') continue;
    const column = columns[index % columns.length];
    if (column === 'verdict') cells[index] = { value, style: STYLE_BY_VERDICT[value as Verdict] };
    else if (column === 'redirect_check' && isRedirectMismatch(value)) cells[index] = { value, style: 'bad' };
  }
  return cells;
}

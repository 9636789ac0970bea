import { UsageError } from '../../util/errors.js';
import { maskPasswords } from '../../util/redaction.js';
import { isCheckable, parseCellUrls } from '../cell-urls.js';
import { detectTableLayout, type TableLayout } from '../table/table-layout.js';
import { MAX_SAMPLE_ROWS, type TableRecord } from '../table/table-record.js';
import { ALL_COLUMNS, findColumnIndex, findLikelyUrlColumns, scoreColumnName } from '../table/url-column.js';
import type { TextListOptions } from '../url-list.js';
import { readHyperlinks } from './hyperlinks.js';
import { type ParsedRow, readSheetRows } from './sheet-parser.js';
import type { Workbook } from './workbook-parts.js';

/** A sheet with its first rows. */
interface SampledSheet {
  name: string;
  sample: ParsedRow[];
  /** True if `sample` has every row. */
  isComplete: boolean;
  /** Streams the sheet from its first row. */
  readRows(): AsyncIterable<ParsedRow[]> | Iterable<ParsedRow[]>;
}

/** A sheet that is checked. */
export interface SelectedSheet extends SampledSheet {
  layout: TableLayout;
}

/**
 * Returns the sheets that `options.sheet` names, or else those that have a URL column, and the names of the others
 * that have cells.
 *
 * @throws UsageError if a requested sheet or column does not exist, a URL column is ambiguous, or no sheet has one.
 */
export async function selectSheets(
  workbook: Workbook,
  options: TextListOptions,
): Promise<{ sheets: SelectedSheet[]; uncheckedSheets: string[] }> {
  const { name, sheet: requestedSheets = [], urlColumn: requestedColumns = [] } = options;
  const candidates: SampledSheet[] = [];
  for (const sheet of findRequestedSheets(workbook, requestedSheets)) {
    const sampledSheet = await sampleSheet(workbook, sheet);
    if (sampledSheet.sample.length > 0) candidates.push(sampledSheet);
  }
  if (candidates.length === 0) throw new UsageError(`There are no rows to check in ${name}.`);

  const sheets: SelectedSheet[] = [];
  const uncheckedSheets: string[] = [];
  const missingColumns = new Set(requestedColumns);
  for (const sheet of candidates) {
    const records = toRecords(sheet.sample);
    const hasLabel = (label: string) => records.some(({ cells }) => findColumnIndex(cells, label) >= 0);
    const isPositional = (column: string) => column === ALL_COLUMNS || /^\d{1,2}$/.test(column);
    const namedColumns = requestedColumns.filter((column) => !isPositional(column) && hasLabel(column));
    const isRequired = requestedSheets.length > 0 || candidates.length === 1;
    const canDetect = requestedColumns.length === 0 || requestedColumns.some(isPositional);
    if (!isRequired && namedColumns.length === 0 && !(canDetect && hasUrlColumn(records))) {
      uncheckedSheets.push(sheet.name);
      continue;
    }
    // Each sheet needs only one of the named columns.
    const presentColumns = requestedColumns.filter((column) => isPositional(column) || namedColumns.includes(column));
    const urlColumn = presentColumns.length > 0 ? presentColumns : requestedColumns;
    for (const column of urlColumn) missingColumns.delete(column);
    const sheetName = `sheet "${maskPasswords(sheet.name)}" of ${name}`;
    const layout = detectTableLayout(records, { ...options, name: sheetName, isComplete: sheet.isComplete, urlColumn });
    sheets.push({ ...sheet, layout });
  }

  const [missingColumn] = missingColumns;
  if (missingColumn !== undefined && missingColumn !== ALL_COLUMNS) {
    throw new UsageError(`--url-column needs a column of ${name}, not "${missingColumn}". No sheet has that header.`);
  }
  if (sheets.length === 0) {
    throw new UsageError(
      `No sheet of ${name} has a URL column. It has ${formatNames(uncheckedSheets)}; ` +
        'choose with --sheet and --url-column.',
    );
  }
  return { sheets, uncheckedSheets };
}

/** Returns the text to find URLs in for cell `column`: its hyperlink if it has one, or else its display text. */
export function getLinkText({ cells, values }: ParsedRow, column: number): string {
  const text = cells[column] ?? '';
  const hyperlink = values?.[column]?.hyperlink;
  if (hyperlink === undefined || hyperlink === text) return text;
  // A cell has one hyperlink, however many URLs it shows.
  const shownUrls = parseCellUrls(text).filter(isCheckable);
  if (shownUrls.length < 2) return hyperlink;
  const isShown = text.includes(hyperlink.replace(/^https?:\/\/|\/$/g, ''));
  return isShown ? text : `${hyperlink} | ${text}`;
}

/** Returns a notice for `uncheckedSheets`, and for each of `sheets` with URL columns that detection passed over. */
export function describeUncheckedParts(
  sheets: readonly SelectedSheet[],
  uncheckedSheets: readonly string[],
  { urlColumn = [], expectColumn = '' }: TextListOptions,
): string[] {
  const notices = (urlColumn.length > 0 ? [] : sheets).flatMap(({ name, sample, layout }) => {
    const { columns, urlColumns, headerLine } = layout;
    const rows = toRecords(sample).filter(({ line }) => line > headerLine);
    const usedColumns = [...urlColumns, findColumnIndex(columns, expectColumn)];
    const otherColumns = findLikelyUrlColumns(columns, rows).filter((column) => !usedColumns.includes(column));
    if (otherColumns.length === 0) return [];
    const columnNames = formatNames(otherColumns.map((column) => columns[column] ?? ''));
    return [`Not checked without --url-column all: column ${columnNames} of sheet ${formatNames([name])}.`];
  });
  if (uncheckedSheets.length === 0) return notices;
  return [`Not checked, because no URL column was found: sheet ${formatNames(uncheckedSheets)}.`, ...notices];
}

function formatNames(names: readonly string[]): string {
  return maskPasswords(names.map((name) => `"${name}"`).join(', '));
}

function findRequestedSheets({ sheets, archive }: Workbook, requestedNames: readonly string[]): Workbook['sheets'] {
  const names = sheets.map(({ name }) => name);
  const indexes = requestedNames.map((requestedName) => {
    const index = findColumnIndex(names, requestedName);
    if (index >= 0) return index;
    throw new UsageError(
      `--sheet needs a sheet of ${archive.name}, not "${requestedName}". It has ${formatNames(names)}.`,
    );
  });
  return sheets.filter((_, index) => indexes.length === 0 || indexes.includes(index));
}

async function sampleSheet(workbook: Workbook, sheet: Workbook['sheets'][number]): Promise<SampledSheet> {
  const createCursor = await readHyperlinks(workbook.archive, sheet.path);
  const readRows = () => readSheetRows(workbook, sheet, createCursor());
  let sample: ParsedRow[] = [];
  for await (const rows of readRows()) {
    sample = sample.concat(rows);
    if (sample.length > MAX_SAMPLE_ROWS) {
      return { name: sheet.name, sample: sample.slice(0, MAX_SAMPLE_ROWS), isComplete: false, readRows };
    }
  }
  return { name: sheet.name, sample, isComplete: true, readRows: () => [sample] };
}

/** A sheet omits trailing empty cells. They are restored, as in the CSV that a spreadsheet would save. */
function toRecords(rows: readonly ParsedRow[]): TableRecord[] {
  const length = rows.reduce((width, { cells }) => Math.max(width, cells.length), 0);
  return rows.map((row, index) => {
    // A header cell may link to a help page, and is still a header.
    const isHeader = index === 0 && row.cells.some((cell) => scoreColumnName(cell) > 1);
    const getText = (column: number) => (isHeader ? (row.cells[column] ?? '') : getLinkText(row, column));
    return { line: row.line, cells: Array.from({ length }, (_, column) => getText(column)) };
  });
}

/** A sheet of notes that mentions a URL has no URL column. */
function hasUrlColumn(records: readonly TableRecord[]): boolean {
  return records.slice(0, 30).some(({ cells }, index) => {
    const isHeaderCandidate = index === 0 || cells.some((cell) => scoreColumnName(cell) > 0);
    const rows = records.length === 1 ? records : records.slice(index + 1);
    return isHeaderCandidate && findLikelyUrlColumns(cells, rows).length > 0;
  });
}

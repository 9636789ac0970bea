import { maskPasswords } from '../../util/redaction.js';
import { findFirstUrl } from '../cell-urls.js';
import { findLastTitleLine, findNamedHeader, findUnnamedHeader, getModalWidth } from './header-detection.js';
import { isBlank, type TableRecord } from './table-record.js';
import { type ColumnOptions, chooseUrlColumns, isUrl, type UrlColumnSelection } from './url-column.js';

export interface TableLayout extends UrlColumnSelection {
  columns: string[];
  /** True if `headerLine` is a header, and not a title. */
  hasHeader: boolean;
  /** The last line above the data, or 0 if the data starts on line 1. */
  headerLine: number;
  /** The number of empty cells that rows typically have after the last column. */
  trailingCellCount: number;
}

export interface SampleOptions extends ColumnOptions {
  /** True if the sample is the entire input. */
  isComplete: boolean;
}

/**
 * Detects the header, the column names and the URL columns of a table. It is independent of the file format.
 *
 * @param sample The first non-empty records of the table.
 * @throws UsageError if the URL column is ambiguous, or `options.urlColumn` does not exist.
 */
export function detectTableLayout(sample: readonly TableRecord[], options: SampleOptions): TableLayout {
  const records = sample.some(({ cells }) => cells.some(isUrl)) ? sample : sample.map(reduceToUrls);
  const header = findNamedHeader(records, options.urlColumn?.[0]) ?? findUnnamedHeader(records);
  const headerLine = header?.line ?? findLastTitleLine(records);
  const rows = sample.filter(({ line }) => line > headerLine);
  const names = header?.cells.map((cell) => maskPasswords(cell.trim())) ?? Array<string>(getModalWidth(rows)).fill('');
  const selection = chooseUrlColumns(names, rows, options);
  const lastUrlColumn = Math.max(...selection.urlColumns);

  // An unnamed column may have values after the sample, so it is dropped only if the sample is complete.
  const isUnused = (column: number) => !names[column] && rows.every(({ cells }) => isBlank(cells[column]));
  while (options.isComplete && names.length - 1 > lastUrlColumn && isUnused(names.length - 1)) names.pop();

  const hasHeader = header !== undefined;
  const columns = names.map((name, column) => name || getDefaultColumnName(column, selection.urlColumns, hasHeader));
  const width = Math.max(getModalWidth(rows), header?.cells.length ?? 0);
  const trailingCellCount = isUnused(names.length) ? Math.max(width - names.length, 0) : 0;
  return { columns, ...selection, hasHeader, headerLine, trailingCellCount };
}

/** Replaces each cell of prose with its first URL, because header detection locates the data by its URLs. */
function reduceToUrls({ line, cells }: TableRecord): TableRecord {
  return { line, cells: cells.map((cell) => findFirstUrl(cell) ?? cell) };
}

function getDefaultColumnName(column: number, urlColumns: readonly number[], hasHeader: boolean): string {
  if (urlColumns.includes(column)) return urlColumns.length === 1 ? 'url' : `url_${column + 1}`;
  return column === 0 && !hasHeader ? 'id' : `column_${column + 1}`;
}

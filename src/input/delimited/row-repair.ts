import { findFirstUrl } from '../cell-urls.js';
import { isBlank, type TableRecord } from '../table/table-record.js';
import { isUrl } from '../table/url-column.js';
import { createBadRow, createRows, type ListRow } from '../url-list.js';
import type { DelimitedLayout } from './layout-detection.js';

/** A URL that ends inside its password: what follows the colon is not a port. */
const UNTERMINATED_USERINFO = /^\s*[a-z]+:\/\/[^\s/?#@:[]*:(?!\d*\s*$)[^/?#@]*$/i;

/**
 * Converts a record to the columns of `layout`, with one row for each URL. A record that does not fit becomes a
 * `bad_row` with all its text.
 */
export function convertRecord({ line, cells: splitCells }: TableRecord, layout: DelimitedLayout): ListRow[] {
  const { columns, urlColumns, dialect } = layout;
  const urlColumn = urlColumns[0] ?? 0;
  const splitRecord = joinSplitPassword(splitCells, dialect.delimiter);
  const cells = splitRecord.length > columns.length ? repairExtraCells(splitRecord, layout) : splitRecord;
  if (!cells) {
    const problem = `has ${splitRecord.length} cells where ${columns.length} are expected; put quotes around a cell that contains`;
    const record = { line, cells: mergeExtraCells(splitRecord, urlColumn, layout) };
    return [createBadRow(record, urlColumn, `Line ${line} ${problem} "${dialect.delimiter}".`)];
  }

  const record = { line, cells };
  const endsBeforeUrl = urlColumns.every((column) => column >= cells.length);
  while (cells.length < columns.length) cells.push('');
  if (endsBeforeUrl) return [createBadRow(record, urlColumn, `Line ${line} ends before the URL column.`)];
  const mergedColumn = urlColumns.find((column) => hasMergedLines(cells[column] ?? '', column, layout));
  if (mergedColumn === undefined) return createRows(record, layout);
  return [createBadRow(record, mergedColumn, `The URL on line ${line} spans several lines; look for a stray quote.`)];
}

/** Returns true if a stray quote seems to have joined records into `cell`, which otherwise lists or describes URLs. */
function hasMergedLines(cell: string, column: number, { columns, dialect, proseColumns }: DelimitedLayout): boolean {
  if (!cell.includes('\n')) return false;
  const [, ...laterLines] = cell.trim().split('\n');
  const isRecord = (cells: string[]) => cells.length > Math.max(column, 1) && isUrl(cells[column]);
  if (columns.length > 1 && laterLines.some((text) => isRecord(text.split(dialect.delimiter)))) return true;
  return laterLines.length > 0 && !proseColumns.includes(column) && findFirstUrl(cell) === undefined;
}

/** Rejoins a URL that an unquoted delimiter in its password has split, since neither part would be masked. */
function joinSplitPassword(cells: string[], delimiter: string): string[] {
  const end = cells.findIndex((cell) => cell.includes('@'));
  const start = cells.findIndex((cell, index) => index < end && UNTERMINATED_USERINFO.test(cell));
  if (start < 0) return cells;
  return [...cells.slice(0, start), cells.slice(start, end + 1).join(delimiter), ...cells.slice(end + 1)];
}

/**
 * Repairs a record with an unquoted delimiter in a cell. Returns undefined unless exactly one column can take the extra
 * cells and leave a valid URL in the URL column.
 */
function repairExtraCells(inputCells: string[], layout: DelimitedLayout): string[] | undefined {
  const { columns, urlColumns, trailingCellCount } = layout;
  const urlColumn = urlColumns.reduce((last, column) => Math.max(last, column));
  const filledWidth = inputCells.findLastIndex((cell) => !isBlank(cell)) + 1;
  const cells = inputCells.slice(0, Math.max(filledWidth, inputCells.length - trailingCellCount, columns.length));
  const extraCellCount = cells.length - columns.length;
  if (extraCellCount === 0 || filledWidth <= urlColumn + 1) return cells.slice(0, columns.length);

  // With several URL columns, the extra cells may belong to any of them.
  if (urlColumns.length > 1) return filledWidth <= columns.length ? cells.slice(0, columns.length) : undefined;

  const mergedCells = mergeExtraCells(cells, urlColumn, layout);
  const mergedUrl = mergedCells[urlColumn] ?? '';
  const canMergeIntoUrl = isUrl(mergedUrl) && /[^/:][/?#]/.test(cells[urlColumn] ?? '') && !/\s/.test(mergedUrl.trim());
  if (!canMergeIntoUrl && filledWidth <= columns.length) return cells.slice(0, columns.length);

  const columnIndexes = [...columns.keys()];
  const columnsBefore = isUrl(cells[urlColumn + extraCellCount]) ? columnIndexes.slice(0, urlColumn) : [];
  const columnsAfter = isUrl(cells[urlColumn]) ? columnIndexes.slice(urlColumn + 1) : [];
  const [mergeColumn, otherMergeColumn] = [...columnsBefore, ...(canMergeIntoUrl ? [urlColumn] : []), ...columnsAfter];
  // Merging a URL into another column would leave it unchecked.
  if (
    mergeColumn === undefined ||
    otherMergeColumn !== undefined ||
    (mergeColumn < urlColumn && isUrl(cells[urlColumn]))
  )
    return undefined;
  return mergeExtraCells(cells, mergeColumn, layout);
}

/** Joins the cells in excess of `columns` into `column`. */
function mergeExtraCells(cells: readonly string[], column: number, { columns, dialect }: DelimitedLayout): string[] {
  const end = column + 1 + cells.length - columns.length;
  const delimiter = dialect.isPadded ? `${dialect.delimiter} ` : dialect.delimiter;
  return [...cells.slice(0, column), cells.slice(column, end).join(delimiter), ...cells.slice(end)];
}

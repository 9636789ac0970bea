import { isBlank, type TableRecord } from './table-record.js';
import { findColumnIndex, findUrlColumns, isUrl, scoreColumnName } from './url-column.js';

/** The maximum number of title and export metadata rows above a header. */
const MAX_PREAMBLE_ROWS = 30;
/** Ranks a weakly named header of another width below a full one of the rows' width, and above a title. */
const OTHER_WIDTH_WEIGHT = 0.6;
const NUMBER = /^[\s\d.,:/+-]*\d[\s.]*$/;
/** A placeholder for a missing URL, or a malformed URL. Either shows that its row is data. */
const DATA_CELL = /^\W*(?:(?:n\W?a|none|null|nil|tb[acd]|todo|unknown|missing)\W*)?$|^not? |[@/]|\w[.:]\w/i;

/**
 * Finds the record that names a URL column, skipping titles, export metadata and group names.
 *
 * @param requestedName The value of `--url-column`, which outranks every known column name.
 */
export function findNamedHeader(
  records: readonly TableRecord[],
  requestedName: string | undefined,
): TableRecord | undefined {
  const width = getModalWidth(records);
  let best: { record: TableRecord; score: number } | undefined;
  for (const [index, record] of records.slice(0, MAX_PREAMBLE_ROWS).entries()) {
    const { cells } = record;
    const requestedColumn =
      requestedName === undefined || NUMBER.test(requestedName) ? -1 : findColumnIndex(cells, requestedName);
    const nameScores = cells.map((cell, column) => (column === requestedColumn ? 3 : scoreColumnName(cell)));
    const nameScore = nameScores.reduce((highest, next) => Math.max(highest, next), 0);
    const rowsBelow = records.slice(index + 1);
    const hasRowWidth = cells.length === width;
    const isCandidate = nameScore > 0 && cells.length > 1;
    const isPlausible =
      isCandidate &&
      (nameScore > 1 || (!startsWithNumber(cells) && (hasRowWidth || labelsAllColumns(cells, nameScores, rowsBelow))));
    if (isPlausible && !isUrlRow(record, nameScores, rowsBelow)) {
      const filledRatio = countFilledCells(cells) / (cells.length + 1);
      const score = nameScore + (nameScore > 1 ? 0 : filledRatio * (hasRowWidth ? 1 : OTHER_WIDTH_WEIGHT));
      if (score > (best?.score ?? 0)) best = { record, score };
    }
    if (endsPreamble(record, records[index + 1])) break;
  }
  return best?.record;
}

/** Finds a header whose column names are unknown: a full row of labels above the first URL. */
export function findUnnamedHeader(records: readonly TableRecord[]): TableRecord | undefined {
  const width = getModalWidth(records);
  const [column = 0] = findUrlColumns(records);
  const firstUrlIndex = records.findIndex(({ cells }) => cells.some(isUrl));
  const rowsAbove = records.slice(0, Math.max(firstUrlIndex, 0));
  const filledWidth = getFilledWidth(records);
  const record =
    rowsAbove.find(({ cells }) => cells.length === width && countFilledCells(cells) >= Math.min(2, width)) ??
    rowsAbove.findLast(({ cells }) => width > 1 && countFilledCells(cells) >= Math.max(2, filledWidth));
  if (!record || startsWithNumber(record.cells) || DATA_CELL.test(record.cells[column] ?? '')) return undefined;
  // `A-1` above `A-2` is an id, not a name.
  const getIdPattern = (row: TableRecord | undefined) => row?.cells[0]?.replace(/\d+/g, '0');
  return getIdPattern(record) === getIdPattern(records[firstUrlIndex]) ? undefined : record;
}

/**
 * Returns the line of the last title in a table without header, or 0. A single cell above the data is a title only if
 * its row is narrower than the data or is followed by an empty row.
 */
export function findLastTitleLine(records: readonly TableRecord[]): number {
  const width = getModalWidth(records);
  const firstDataIndex = records.findIndex(
    ({ cells }) => countFilledCells(cells) > 1 || cells.some(isUrl) || startsWithNumber(cells),
  );
  const title = records
    .slice(0, Math.max(firstDataIndex, 0))
    .findLast(({ cells, line }, index) => cells.length < width || records[index + 1]?.line !== line + 1);
  return title?.line ?? 0;
}

/** Returns the most common cell count of the records that contain a URL. The smaller count wins a tie. */
export function getModalWidth(records: readonly TableRecord[]): number {
  const recordsWithUrl = records.filter(({ cells }) => cells.some(isUrl));
  const countByWidth = new Map<number, number>();
  for (const { cells } of recordsWithUrl.length > 0 ? recordsWithUrl : records) {
    countByWidth.set(cells.length, (countByWidth.get(cells.length) ?? 0) + 1);
  }
  return [...countByWidth].sort(([widthA, a], [widthB, b]) => b - a || widthA - widthB)[0]?.[0] ?? 1;
}

/** Like `getModalWidth`, but ignores trailing empty cells, which exporters omit or add. */
function getFilledWidth(records: readonly TableRecord[]): number {
  const trimCells = (cells: string[]) => cells.slice(0, cells.findLastIndex((cell) => !isBlank(cell)) + 1);
  return getModalWidth(records.map(({ line, cells }) => ({ line, cells: trimCells(cells) })));
}

/** Returns true if `cells` labels each column that `rows` fill, and has a URL-like name above a column of URLs. */
function labelsAllColumns(
  cells: readonly string[],
  nameScores: readonly number[],
  rows: readonly TableRecord[],
): boolean {
  if (cells.some(isUrl) || countFilledCells(cells) < Math.max(2, getFilledWidth(rows) - 1)) return false;
  return cells.length >= getFilledWidth(rows) && findUrlColumns(rows).some((column) => nameScores[column]);
}

function countFilledCells(cells: readonly string[]): number {
  return cells.filter((cell) => !isBlank(cell)).length;
}

function startsWithNumber(cells: readonly string[]): boolean {
  return NUMBER.test(cells[0] ?? '');
}

/** `website,example.com` is data: it contains a URL, and the column that it seems to name contains none. */
function isUrlRow({ cells }: TableRecord, nameScores: readonly number[], rowsBelow: readonly TableRecord[]): boolean {
  return cells.some(isUrl) && !findUrlColumns(rowsBelow).some((column) => nameScores[column]);
}

/** A header cannot follow data. Above it, only a title or metadata such as `Source,https://…` may contain a URL. */
function endsPreamble({ cells }: TableRecord, next: TableRecord | undefined): boolean {
  if (!cells.some(isUrl)) return false;
  const isTitle = countFilledCells(cells) === 1 && next?.cells.some((cell) => scoreColumnName(cell) > 1);
  if (isTitle) return false;
  return (
    startsWithNumber(cells) || isUrl(cells[0]) || countFilledCells(cells) > 2 || (next?.cells.some(isUrl) ?? false)
  );
}

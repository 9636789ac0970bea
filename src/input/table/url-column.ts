import { UsageError } from '../../util/errors.js';
import { maskPasswords } from '../../util/redaction.js';
import { findFirstUrl } from '../cell-urls.js';
import { parseInputUrl } from '../url-parser.js';
import { isBlank, type TableRecord } from './table-record.js';

/** The columns to check, as indexes into the header. */
export interface UrlColumnSelection {
  urlColumns: number[];
  /** Those of `urlColumns` that contain mostly other text, so that a cell without a URL is no error. */
  proseColumns: number[];
}

export interface ColumnOptions {
  /** The name of the input in error messages. */
  name: string;
  /** The values of `--url-column`. */
  urlColumn?: readonly string[] | undefined;
  /** The value of `--expect-column`. That column is checked only if `urlColumn` names it. */
  expectColumn?: string | undefined;
}

/** The `--url-column` value that selects every column with URLs. */
export const ALL_COLUMNS = 'all';

/** Excludes text that is only valid as a host name, such as `jane.doe`. */
const EXPLICIT_URL = /:\/\/|www\.|10\.\d{4,9}\/|\.(?:com|org|net|edu|gov)\b/i;
const EXACT_URL_NAME = /^(?:req )?ur[li]s?$/;
const URL_LIKE_WORD =
  /(?:^| )(?:ur[li]|href|(?:hyper)?link|(?:web ?)?(?:site|page|address)e?|home ?page|domain|host(?:name)?|web|www)s?(?: |$)/;

/** A column with fewer URLs than this share of the fullest candidate's is nearly empty. */
const MIN_CANDIDATE_SHARE = 0.2;
/** A column repeats another if at least this share of its URLs equal the other's in the same row. */
const MIN_DUPLICATE_SHARE = 0.98;

/** Scores a header cell as the name of the URL column: 2 for `url`, 1 for `Website` or `image_url`, otherwise 0. */
export function scoreColumnName(cell: string): number {
  if (cell.length > 40 || /[,;|\t@]|:\/|\w\.\w/.test(cell)) return 0;
  const words = cell
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/[^\p{L}\d]+/gu, ' ')
    .trim();
  if (EXACT_URL_NAME.test(words)) return 2;
  return URL_LIKE_WORD.test(words) && !/^not? | a /.test(words) ? 1 : 0;
}

/** Returns true if `cell` contains a URL that can be checked. */
export function isUrl(cell: string | undefined): boolean {
  return cell !== undefined && parseInputUrl(cell).kind === 'web';
}

/** Returns the index of `requestedName` in `header`, preferring an exact match to a case-insensitive one, or -1. */
export function findColumnIndex(header: readonly string[], requestedName: string): number {
  const normalizeName = (name: string) => name.trim().normalize().toLowerCase();
  const exactIndex = header.indexOf(requestedName);
  return exactIndex >= 0
    ? exactIndex
    : header.findIndex((name) => normalizeName(name) === normalizeName(requestedName));
}

/** Returns the indexes of the columns that have more than half as many URLs as the column with the most. */
export function findUrlColumns(rows: readonly TableRecord[]): number[] {
  const urlCounts: number[] = [];
  for (const { cells } of rows) {
    for (const [column, cell] of cells.entries()) urlCounts[column] = (urlCounts[column] ?? 0) + Number(isUrl(cell));
  }
  const maxUrlCount = urlCounts.reduce((highest, count) => Math.max(highest, count), 1);
  return urlCounts.flatMap((count, column) => (count * 2 > maxUrlCount ? [column] : []));
}

/** Returns the index of the column that `request` gives by name or by 1-based number, or -1. */
export function findRequestedColumn(header: readonly string[], request: string): number {
  const namedIndex = findColumnIndex(header, request);
  if (namedIndex >= 0) return namedIndex;
  return header[Number(request) - 1] === undefined ? -1 : Number(request) - 1;
}

/** Returns the columns that have a URL below a URL-like name, or explicit URLs in most of their filled cells. */
export function findLikelyUrlColumns(header: readonly string[], rows: readonly TableRecord[]): number[] {
  return [...header.keys()].filter((column) => {
    const cells = getFilledCells(rows, column);
    if (scoreColumnName(header[column] ?? '') > 0) return cells.some(findFirstUrl);
    return cells.filter(hasExplicitUrl).length * 2 > cells.length;
  });
}

/**
 * Returns the URL columns: those that `options.urlColumn` requests, else one chosen by name, else one by content.
 *
 * @throws UsageError if a requested column does not exist, or several columns are equally likely.
 */
export function chooseUrlColumns(
  header: readonly string[],
  rows: readonly TableRecord[],
  options: ColumnOptions,
): UrlColumnSelection {
  const { name, urlColumn: requests = [], expectColumn } = options;
  const expectIndex = expectColumn === undefined ? -1 : findRequestedColumn(header, expectColumn);
  const eligibleColumns = [...header.keys()].filter((column) => column !== expectIndex || header.length === 1);
  if (requests.length === 0) {
    return { urlColumns: [detectUrlColumn(header, rows, eligibleColumns, name)], proseColumns: [] };
  }

  const proseColumns: number[] = [];
  const urlColumns = requests.flatMap((request) => {
    const column = findRequestedColumn(header, request);
    if (column >= 0) return [column];
    if (request !== ALL_COLUMNS) {
      const choices = formatColumns(header, [...header.keys()]);
      throw new UsageError(`--url-column needs a column of ${name}, not "${request}". It has ${choices}.`);
    }
    const likelyColumns = findLikelyUrlColumns(header, rows).filter((index) => index !== expectIndex);
    if (likelyColumns.length === 0) likelyColumns.push(detectUrlColumn(header, rows, eligibleColumns, name));
    // A column with a URL-like name that is empty in the sample may be filled further down.
    const mayHaveUrls = (index: number) => {
      const cells = getFilledCells(rows, index);
      return cells.length === 0 ? scoreColumnName(header[index] ?? '') > 0 : cells.some(hasExplicitUrl);
    };
    proseColumns.push(...eligibleColumns.filter((index) => !likelyColumns.includes(index) && mayHaveUrls(index)));
    return [...likelyColumns, ...proseColumns].sort((a, b) => a - b);
  });
  return { urlColumns: [...new Set(urlColumns)], proseColumns };
}

function detectUrlColumn(
  header: readonly string[],
  rows: readonly TableRecord[],
  columns: readonly number[],
  name: string,
): number {
  const hasUrl = (column: number) => rows.some(({ cells }) => findFirstUrl(cells[column]));
  const selectByScore = (score: number) => columns.filter((column) => scoreColumnName(header[column] ?? '') === score);
  const rules = [
    () => selectByScore(2),
    () => selectByScore(1).filter(hasUrl),
    () => findUrlColumns(rows).filter((column) => columns.includes(column)),
    () => columns.filter(hasUrl),
    () => selectByScore(1),
  ];
  let candidates = columns;
  for (const selectColumns of rules) {
    const matches = selectColumns();
    if (matches.length === 0) continue;
    candidates = matches;
    break;
  }
  const bestColumns = candidates.length > 1 ? dropRedundantColumns(candidates, rows) : candidates;
  if (bestColumns.length === 1 && bestColumns[0] !== undefined) return bestColumns[0];
  throw new UsageError(
    `Cannot tell which column of ${name} contains the URLs: ${formatColumns(header, bestColumns)}. ` +
      'Choose one with --url-column, or check each with --url-column all.',
  );
}

function formatColumns(header: readonly string[], columns: readonly number[]): string {
  return maskPasswords(
    columns.map((column) => `${column + 1}${header[column] ? ` (${header[column]})` : ''}`).join(', '),
  );
}

function getFilledCells(rows: readonly TableRecord[], column: number): string[] {
  return rows.map(({ cells }) => cells[column] ?? '').filter((cell) => !isBlank(cell));
}

function hasExplicitUrl(cell: string): boolean {
  return EXPLICIT_URL.test(cell) && findFirstUrl(cell) !== undefined;
}

/** Removes from `columns` those that are nearly empty beside another, and those that repeat another's URLs. */
function dropRedundantColumns(columns: readonly number[], rows: readonly TableRecord[]): number[] {
  const candidates = columns
    .map((column) => {
      const urls = rows.map(({ cells }) => normalizeUrl(cells[column]));
      return { column, urls, urlCount: urls.filter(Boolean).length };
    })
    .sort((a, b) => b.urlCount - a.urlCount);
  const [fullest, ...others] = candidates;
  if (!fullest?.urlCount) return [...columns];
  const distinct = others.filter(({ urls, urlCount }) => {
    const equalCount = urls.filter((url, index) => url && url === fullest.urls[index]).length;
    return urlCount >= fullest.urlCount * MIN_CANDIDATE_SHARE && equalCount < urlCount * MIN_DUPLICATE_SHARE;
  });
  return [fullest, ...distinct].map(({ column }) => column).sort((a, b) => a - b);
}

/** Returns the URL of `cell` in a form in which `example.com` equals `https://example.com/`, or undefined. */
function normalizeUrl(cell = ''): string | undefined {
  const parsedUrl = parseInputUrl(findFirstUrl(cell) ?? '');
  return parsedUrl.kind === 'web' ? parsedUrl.url.replace(/^https:/, '') : undefined;
}

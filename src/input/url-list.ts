import type { CellValues, UrlSource, WorkbookLayout } from '../model/list.js';
import { maskPasswords } from '../util/redaction.js';
import { isCheckable, parseCellUrls } from './cell-urls.js';
import { isBlank, type TableRecord } from './table/table-record.js';
import type { UrlColumnSelection } from './table/url-column.js';
import { type ParsedUrl, parseInputUrl } from './url-parser.js';

/** An open URL list: the output of every `InputReader`. */
export interface UrlList {
  /** It grows while `batches` is read if a later row has a new column, so earlier rows may be shorter. */
  columns: string[];
  /** Indexes into `columns`. There is at least one. */
  urlColumns: number[];
  workbook?: WorkbookLayout;
  /** Messages for the user about parts of the input that are not checked. */
  notices?: string[];
  /** Can be iterated once. Throws UsageError for an error later in the input. */
  batches: AsyncIterable<ListRow[]>;
}

/** One URL of the list. An input row with several URLs gives several consecutive `ListRow`s. */
export interface ListRow {
  /** One for each column, as in the input but with passwords masked. */
  cells: string[];
  parsedUrl: ParsedUrl;
  /** Absent if each row of the list is one URL. */
  source?: UrlSource;
  /** The URL as written, with any password masked. Absent if it is the whole cell. */
  urlText?: string | undefined;
  /** True if it has the same input row as the previous `ListRow`. */
  isContinuation?: boolean;
  /** The typed values and hyperlinks of a workbook's row, on its first `ListRow`. */
  values?: CellValues;
}

export interface ListOptions {
  encoding?: string | undefined;
  /** The name or 1-based number of each URL column, or `all`. */
  urlColumn?: readonly string[] | undefined;
  /** The name or 1-based number of a column whose URLs are not to be checked. */
  expectColumn?: string | undefined;
  /** The names of the sheets to read. */
  sheet?: readonly string[] | undefined;
}

/** The options of an `InputReader`. */
export interface TextListOptions extends ListOptions {
  /** The name of the input in error messages. */
  name: string;
}

/** Creates a row that is one URL. `urlText` is the unmasked text of its URL cell. */
export function createRow(cells: readonly string[], urlText: string): ListRow {
  return { cells: cells.map(maskPasswords), parsedUrl: parseInputUrl(urlText) };
}

/** Creates a `ListRow` for each URL in the URL columns of `record`. A record without any gets one that is `empty`. */
export function createRows(
  record: TableRecord,
  { urlColumns, proseColumns }: UrlColumnSelection,
  sheetIndex = 0,
): ListRow[] {
  const { line } = record;
  const cells = record.cells.map(maskPasswords);
  const rows: ListRow[] = [];
  for (const columnIndex of urlColumns) {
    const cell = record.cells[columnIndex] ?? '';
    if (urlColumns.length > 1 && isBlank(cell)) continue;
    const cellUrls = parseCellUrls(cell);
    if (proseColumns.includes(columnIndex) && !cellUrls.some(isCheckable)) continue;
    const source = { line, sheetIndex, columnIndex };
    for (const { text, parsedUrl } of cellUrls) {
      const urlText = text === cell ? undefined : maskPasswords(text);
      rows.push({ cells, parsedUrl, source, urlText, isContinuation: rows.length > 0 });
    }
  }
  if (rows.length > 0) return rows;
  const source = { line, sheetIndex, columnIndex: urlColumns[0] ?? 0 };
  return [{ cells, parsedUrl: parseInputUrl(''), source, urlText: '' }];
}

/** Creates a row that is not checked, and is reported as `bad_row` with `detail`. */
export function createBadRow({ line, cells: inputCells }: TableRecord, columnIndex: number, detail: string): ListRow {
  const cells = inputCells.map(maskPasswords);
  const classification = { verdict: 'invalid', reason: 'bad_row', detail } as const;
  const parsedUrl = { kind: 'other', text: cells[columnIndex] ?? '', classification } as const;
  return { cells, parsedUrl, source: { line, sheetIndex: 0, columnIndex } };
}

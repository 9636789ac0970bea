import { formatStatus } from './labels.js';
import { isCrawl, type Run } from './run.js';
import type { ResultRow } from './views.js';

/** A column of the results table. The fields are HTTP API keys. */
export interface TableColumn {
  /** A field of `ResultRow`, `position`, or `cell-N` and `extract-N` for the list's and `--extract` column at index N. */
  key: string;
  title: string;
  type: 'text' | 'url' | 'number';
  /** Whether the table shows it by default. */
  visible: boolean;
}

export type ColumnValue = string | number | null;

type TableRun = Pick<Run, 'command' | 'columns' | 'urlColumn' | 'listLayout' | 'settings'>;

/** The list's columns after this many are hidden by default. */
const MAX_VISIBLE_INPUT_COLUMNS = 20;

const showColumn = (key: string, title: string, type: TableColumn['type'] = 'text', visible = true): TableColumn => ({
  key,
  title,
  type,
  visible,
});
const hideColumn = (key: string, title: string, type?: TableColumn['type']) => showColumn(key, title, type, false);

const LEADING_COLUMNS = [
  showColumn('url', 'URL', 'url'),
  showColumn('verdict', 'Verdict'),
  showColumn('status', 'Status'),
];

const TRAILING_COLUMNS = [
  hideColumn('final_url', 'Final URL', 'url'),
  hideColumn('suggestion', 'Suggestion', 'url'),
  hideColumn('detail', 'Detail'),
  hideColumn('content_type', 'Content type'),
  hideColumn('time_ms', 'Time (ms)', 'number'),
];

const CRAWL_COLUMNS = [
  showColumn('description', 'Description'),
  showColumn('in_links', 'In links', 'number'),
  showColumn('out_links', 'Out links', 'number'),
  hideColumn('site', 'Site', 'url'),
  hideColumn('depth', 'Depth', 'number'),
  hideColumn('h1', 'H1'),
  hideColumn('canonical', 'Canonical', 'url'),
  hideColumn('word_count', 'Words', 'number'),
  hideColumn('size', 'Bytes', 'number'),
];

const TITLE_COLUMN = showColumn('title', 'Title');

const LIST_COLUMNS = {
  position: showColumn('position', '#', 'number'),
  redirectCheck: showColumn('redirect_check', 'Redirect check'),
  urlColumn: showColumn('url_column', 'URL column'),
  archiveUrl: showColumn('archive_url', 'Archive URL', 'url'),
  cleanUrl: hideColumn('clean_url', 'Clean URL', 'url'),
  contentHash: hideColumn('content_hash', 'Content hash'),
};

const BUILT_IN_KEYS = [LEADING_COLUMNS, TITLE_COLUMN, CRAWL_COLUMNS, Object.values(LIST_COLUMNS), TRAILING_COLUMNS]
  .flat()
  .map(({ key }) => key);

/** Matches the key of a column of any run. */
export const COLUMN_KEY = new RegExp(`^(?:${BUILT_IN_KEYS.join('|')}|(?:cell|extract)-\\d+)$`);

/** Returns every column that the results table of `run` can show, in display order. */
export function listTableColumns(run: TableRun): TableColumn[] {
  const { extract = [], expectColumn, archive, archiveApi, trackContent } = run.settings;
  const resultColumns = [TITLE_COLUMN, ...extract.map(({ name }, index) => showColumn(`extract-${index}`, name))];
  if (isCrawl(run)) return [...LEADING_COLUMNS, ...resultColumns, ...CRAWL_COLUMNS, ...TRAILING_COLUMNS];

  const urlColumns = run.listLayout?.urlColumns ?? [run.urlColumn];
  const inputColumns = run.columns.map((name, index) => {
    const isVisible = index < MAX_VISIBLE_INPUT_COLUMNS && !urlColumns.includes(index);
    return showColumn(`cell-${index}`, name || `Column ${index + 1}`, 'text', isVisible);
  });
  return [
    LIST_COLUMNS.position,
    ...LEADING_COLUMNS,
    ...(expectColumn ? [LIST_COLUMNS.redirectCheck] : []),
    ...(urlColumns.length > 1 ? [LIST_COLUMNS.urlColumn] : []),
    ...inputColumns,
    ...resultColumns,
    ...(archive || archiveApi ? [LIST_COLUMNS.archiveUrl] : []),
    LIST_COLUMNS.cleanUrl,
    ...(trackContent ? [LIST_COLUMNS.contentHash] : []),
    ...TRAILING_COLUMNS,
  ];
}

/** Returns those of `columns` that `keys` names, or the default ones if it names none. */
export function selectColumns(columns: readonly TableColumn[], keys: readonly string[] = []): TableColumn[] {
  const selectedColumns = columns.filter(({ key }) => keys.includes(key));
  return selectedColumns.length > 0 ? selectedColumns : columns.filter(({ visible }) => visible);
}

/** Returns the index in `Run.columns` of a column of the list, or undefined for any other `key`. */
export function getCellIndex(key: string): number | undefined {
  return key.startsWith('cell-') ? Number(key.slice('cell-'.length)) : undefined;
}

/** Returns true for a column of `--extract`, whose `title` is a key of `ResultRow.extracted`. */
export function isExtractColumn({ key }: TableColumn): boolean {
  return key.startsWith('extract-');
}

/** Returns the value of `column` in `row`, unformatted. */
export function getColumnValue(row: ResultRow, column: TableColumn): ColumnValue {
  const { key, title } = column;
  const cellIndex = getCellIndex(key);
  if (cellIndex !== undefined) return row.cells?.[cellIndex] ?? '';
  if (isExtractColumn(column)) return new Map(Object.entries(row.extracted ?? {})).get(title) ?? '';
  return (row[key === 'position' ? 'row_number' : (key as keyof ResultRow)] as ColumnValue | undefined) ?? null;
}

/** Yields the header and the records of a download of `rows`. `status` is followed by `reason`, as one cell shows both. */
export function* createTableRecords(
  columns: readonly TableColumn[],
  rows: Iterable<ResultRow>,
): Generator<ColumnValue[]> {
  const fields = columns.flatMap((column) =>
    column.key === 'status' ? [column, showColumn('reason', 'Reason')] : column,
  );
  const getBuiltInName = ({ key }: TableColumn) => (key === 'position' ? 'row' : key);
  const builtInNames = new Set(fields.map(getBuiltInName));
  yield fields.map((column) => {
    const prefix = isExtractColumn(column) ? 'extracted_' : getCellIndex(column.key) === undefined ? '' : 'input_';
    if (!prefix) return getBuiltInName(column);
    return builtInNames.has(column.title.toLowerCase()) ? prefix + column.title : column.title;
  });
  for (const row of rows) yield fields.map((column) => getColumnValue(row, column));
}

/** Returns a form of `text` that is equal for all letter cases and Unicode normalization forms. */
export function foldCase(text: string): string {
  // Upper case unifies the two lower-case sigmas, and "ß" with "ss". Lower case leaves "İ" with a combining dot.
  return text.toLowerCase().replaceAll('i\u0307', 'i').toUpperCase().normalize();
}

/** Returns the number that `search` spells as the table does, such as "1,024", or null. */
export function parseSearchNumber(search: string): number | null {
  return /^\d[\d,]*$/.test(search) ? Number(search.replaceAll(',', '')) : null;
}

/** Returns a predicate for the rows that match `search`. storage/table-sql.ts has the same condition in SQL. */
export function createSearchMatcher(search: string, columns: readonly TableColumn[]): (row: ResultRow) => boolean {
  const term = foldCase(search);
  const containsTerm = (value: ColumnValue | undefined) => foldCase(String(value ?? '')).includes(term);
  const matchesColumn = (row: ResultRow, column: TableColumn) => {
    const value = getColumnValue(row, column);
    return column.type === 'number' ? value !== null && value === parseSearchNumber(search) : containsTerm(value);
  };
  return (row) => {
    const { url, title, reason, status, description, cells = [] } = row;
    const statusText = formatStatus(status, reason, row.redirect_chain[0]?.status);
    const texts = [url, title, reason, statusText, description, ...cells];
    return texts.some(containsTerm) || columns.some((column) => matchesColumn(row, column));
  };
}

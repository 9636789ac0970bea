import { inheritFragment } from '../model/fragment.js';
import { formatStatus } from '../model/labels.js';
import type { Reason, Result, Verdict } from '../model/result.js';
import { isCrawl, type Run } from '../model/run.js';
import {
  foldCase,
  getCellIndex,
  isExtractColumn,
  parseSearchNumber,
  type TableColumn,
} from '../model/table-columns.js';
import { type ResultsFilter, VERDICT_ORDER } from '../model/views.js';
import type { LedgerDatabase } from './ledger.js';
import { displayUrlSql } from './query.js';
import { parseRedirects } from './result-columns.js';

// The SQL that reads, sorts and searches the columns of the results table. Its aliases are `base` (`list_rows` or
// `members`), `a` (`addresses`), `r` (`results`), and in a crawl `s` (`sites`) and `p` (`pages`).

/** The input of a list column that is computed in JavaScript. */
export type ComputedColumnInput = Pick<Result, 'verdict' | 'finalUrl' | 'redirects'> & { url: string; cells: string[] };

/** A column of a list that the ledger does not store, such as `clean_url`. */
export interface ComputedColumn {
  name: string;
  getValue(row: ComputedColumnInput): string;
}

/** The URL of a list's row as it was written. */
export const INPUT_URL_SQL = `coalesce(url_text, cells ->> CAST(@urlColumn AS INTEGER), '')`;

const computedColumnSql = (name: string, cellsSql: string): string =>
  `compute_column('${name}', r.verdict, r.final_url || r.final_fragment, r.redirects, ${INPUT_URL_SQL}, ${cellsSql})`;

/** Whether an `ok` URL has nothing that `getCleanUrl` would change, so that the slow call to it can be omitted. */
const IS_CLEAN_SQL = `r.redirects IS NULL AND NOT (instr(r.final_url, '?') OR instr(r.final_url, ';')
  OR instr(r.final_url, '(') OR instr(coalesce(url_text, cells), '#'))`;

/** The columns that only the runs which have them add to a `ResultRow`. */
export const OPTIONAL_COLUMN_SQL: Record<string, string> = {
  url_column: '(SELECT columns FROM runs WHERE id = @runId) ->> CAST(coalesce(base.url_column, @urlColumn) AS INTEGER)',
  clean_url: `iif(r.verdict = 'ok' AND ${IS_CLEAN_SQL}, r.final_url || r.final_fragment, ${computedColumnSql('clean_url', 'NULL')})`,
  redirect_check: computedColumnSql('redirect_check', 'cells'),
  archive_url: 'r.archive_url',
  content_hash: 'r.content_hash',
  h1: `p.facts ->> '$.content[0]'`,
  canonical: `p.facts ->> 'canonical'`,
  word_count: `p.facts ->> '$.content[3]'`,
  size: `coalesce(p.facts ->> 'size', r.content_length)`,
};

const COLUMN_SQL: Record<string, string> = {
  ...OPTIONAL_COLUMN_SQL,
  url: displayUrlSql('a'),
  verdict: `coalesce(r.verdict, 'pending')`,
  final_url: 'r.final_url || r.final_fragment',
  description: `p.facts ->> 'description'`,
  site: 's.name',
  depth: 'base.depth',
  in_links: 'base.in_links',
  out_links: 'base.out_links',
};

const VERDICT_RANKS_SQL = VERDICT_ORDER.map((verdict, rank) => `WHEN '${verdict}' THEN ${rank}`).join(' ');

/** A call into JavaScript is slow, so it is made only for a cell that shows more than its status code. */
const STATUS_MATCH_SQL = `r.status LIKE @pattern ESCAPE '\\' OR ((r.reason <> '' OR r.redirects IS NOT NULL)
  AND contains_term(format_status(r.status, r.reason, r.redirects ->> '$[0].status'), @term))`;

/** Defines the SQL functions that this file's expressions call. */
export function defineTableFunctions(db: LedgerDatabase, computedColumns: readonly ComputedColumn[]): void {
  const options = { deterministic: true };
  const columnsByName = new Map(computedColumns.map((column) => [column.name, column]));
  function computeColumn(
    name: string,
    verdict: Verdict | null,
    storedFinalUrl: string,
    redirectsJson: string | null,
    url: string,
    cellsJson: string | null,
  ): string {
    if (verdict === null) return '';
    const redirects = parseRedirects(redirectsJson);
    const finalUrl = inheritFragment({ finalUrl: storedFinalUrl, redirects }, url);
    const cells = cellsJson === null ? [] : JSON.parse(cellsJson);
    return columnsByName.get(name)?.getValue({ verdict, finalUrl, redirects, url, cells }) ?? '';
  }
  db.function('compute_column', options, computeColumn);
  db.function('contains_term', options, (text: unknown, term: string) =>
    Number(foldCase(String(text ?? '')).includes(term)),
  );
  db.function('format_status', options, (status: number | null, reason: Reason, redirectStatus: number | null) =>
    formatStatus(status, reason, redirectStatus),
  );
}

/** Returns the number that the column `#` shows: the row of a workbook's sheet, or else the row of the list. */
export function createRowNumberSql({ listLayout }: Run): string {
  return `coalesce(base.${listLayout?.workbook ? 'line' : 'row_number'}, position)`;
}

/** Returns the sort key of `column`. That of an empty cell comes last in `order`. */
export function createSortKeySql(run: Run, column: TableColumn, order: ResultsFilter['order']): string {
  // NULLS LAST would disable the sorter's fast comparisons. SQLite orders numbers before text, and text before blobs.
  return `coalesce(${createNullableSortKeySql(run, column)}, ${order === 'asc' ? "x''" : '-9e999'})`;
}

/** Returns true if the sort key of `column` needs only alias `r`, and a pending URL comes last in `order`. */
export function isSortedByResult(column: TableColumn, order: ResultsFilter['order']): boolean {
  if (column.key === 'verdict') return order === 'asc';
  return (
    !['url', 'url_column', 'clean_url', 'redirect_check'].includes(column.key) && getCellIndex(column.key) === undefined
  );
}

function createNullableSortKeySql(run: Run, column: TableColumn): string {
  const sql = createValueSql(run, column);
  if (column.key === 'verdict') return `CASE ${sql} ${VERDICT_RANKS_SQL} END`;
  if (column.type === 'number' || column.key === 'status') return sql;
  if (column.type === 'url') return `nullif(${sql}, '')`;
  // SQLite sorts much faster by a binary comparison than with COLLATE NOCASE.
  const textSql = `lower(nullif(${sql}, ''))`;
  if (getCellIndex(column.key) === undefined && !isExtractColumn(column)) return textSql;
  // The comparison converts the text only if all of it is a number, so that 9 precedes 10.
  return `iif(CAST(${sql} AS NUMERIC) = ${sql}, CAST(${sql} AS NUMERIC), ${textSql})`;
}

/** Returns the parameters of the condition that `createSearchSql` returns. */
export function createSearchParameters(search: string): { term: string; pattern: string; number: number | null } {
  const term = foldCase(search);
  return { term, pattern: `%${term.replace(/[\\%_]/g, '\\$&')}%`, number: parseSearchNumber(search) };
}

/** Returns the condition of `createSearchMatcher` as SQL. `columns` are searched besides those that always are. */
export function createSearchSql(run: Run, search: string, columns: readonly TableColumn[]): string {
  // The JSON of `cells` differs from the text of the cells only in these characters.
  const cellsSql = /["\\,[\]\p{Cc}]/u.test(search)
    ? '(SELECT group_concat(value, char(10)) FROM json_each(cells))'
    : 'cells';
  const texts = ['a.url', 'r.title', 'r.reason', isCrawl(run) ? `p.facts ->> 'description'` : cellsSql];
  const conditions = [...texts.map(createTextMatchSql), STATUS_MATCH_SQL];
  for (const column of columns) {
    if (['url', 'title', 'status', 'description'].includes(column.key) || getCellIndex(column.key) !== undefined)
      continue;
    const sql = createValueSql(run, column);
    if (column.type === 'number') conditions.push(`${sql} = @number`);
    else conditions.push(sql.includes('compute_column(') ? `contains_term(${sql}, @term)` : createTextMatchSql(sql));
  }
  return conditions.join(' OR ');
}

/** LIKE ignores the case of ASCII letters only, so any other text is compared in JavaScript too. */
function createTextMatchSql(sql: string): string {
  return `(${sql}) LIKE @pattern ESCAPE '\\' OR (octet_length(${sql}) > length(${sql}) AND contains_term(${sql}, @term))`;
}

function createValueSql(run: Run, column: TableColumn): string {
  const { key, title } = column;
  if (key === 'position') return createRowNumberSql(run);
  if (isExtractColumn(column)) return `(r.extracted ->> '$.${JSON.stringify(title).replaceAll("'", "''")}')`;
  const cellIndex = getCellIndex(key);
  return cellIndex === undefined ? (COLUMN_SQL[key] ?? `r.${key}`) : `(cells ->> ${cellIndex})`;
}

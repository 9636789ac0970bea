import { isCrawl, type Run } from '../model/run.js';
import { listTableColumns, type TableColumn } from '../model/table-columns.js';
import type { ResultRow, ResultsFilter } from '../model/views.js';
import type { LedgerDatabase } from './ledger.js';
import { displayUrlSql, finalUrlIdSql, isoTimeSql, SITE_STRIDE, siteUrlIdSql } from './query.js';
import {
  type ComputedColumn,
  createRowNumberSql,
  createSearchParameters,
  createSearchSql,
  createSortKeySql,
  defineTableFunctions,
  INPUT_URL_SQL,
  isSortedByResult,
  OPTIONAL_COLUMN_SQL,
} from './table-sql.js';

const jsonBooleanSql = (flag: string): string => `json(CASE ${flag} WHEN 1 THEN 'true' WHEN 0 THEN 'false' END)`;

const RESULT_FIELDS_SQL = `'verdict', coalesce(verdict, 'pending'), 'reason', coalesce(reason, ''), 'status', status,
  'final_url', coalesce(final_url || final_fragment, ''), 'redirect_chain', json(coalesce(redirects, '[]')),
  'robots_ok', ${jsonBooleanSql('robots_ok')}, 'content_type', coalesce(content_type, ''), 'title', coalesce(title, ''),
  'time_ms', time_ms, 'checked_at', ${isoTimeSql('checked_at')}, 'suggestion', coalesce(suggestion, '')`;

// SQLite omits a LEFT JOIN whose table is unused, so a query pays only for what it sorts or filters by.
const JOINS_SQL = `
LEFT JOIN addresses a ON a.id = base.address_id
LEFT JOIN results r ON r.run = @runId AND r.address_id = base.address_id`;

const CRAWL_JOINS_SQL = `${JOINS_SQL}
LEFT JOIN pages p ON p.run = @runId AND p.address_id = ${finalUrlIdSql('a', 'r')}`;

const createListRowsSql = (run: Run, fieldsSql: string): string => `
SELECT json_object('id', position, 'url', ${INPUT_URL_SQL}, ${fieldsSql}, 'detail', trim(concat_ws(' ', detail, note)),
  'cells', json(cells), 'row_number', ${createRowNumberSql(run)})
FROM json_each(@ids) requested
CROSS JOIN list_rows base ON base.run = @runId AND position = requested.value ${JOINS_SQL}`;

const createCrawlRowsSql = (fieldsSql: string): string => `
SELECT json_object('id', requested.value, 'url', ${displayUrlSql('a')}, ${fieldsSql}, 'detail', coalesce(detail, ''),
  'site', s.name, 'internal', ${jsonBooleanSql('internal')}, 'description', coalesce(p.facts ->> 'description', ''),
  'depth', depth, 'in_links', in_links, 'out_links', out_links)
FROM json_each(@ids) requested
CROSS JOIN members base ON site_id = requested.value / ${SITE_STRIDE} AND base.address_id = requested.value % ${SITE_STRIDE}
CROSS JOIN sites s ON s.id = site_id AND s.run = @runId ${CRAWL_JOINS_SQL}`;

const ROW_ID_BY_URL_SQL = `
SELECT ${siteUrlIdSql('m')} FROM addresses a CROSS JOIN members m ON m.address_id = a.id CROSS JOIN sites s ON s.id = site_id
WHERE url = ? AND run = ? ORDER BY internal DESC, site_id`;

const LIST_ROW_IDS_SQL = `SELECT position FROM list_rows base ${JOINS_SQL} WHERE base.run = @runId`;

const CRAWL_ROW_IDS_SQL = `
SELECT ${siteUrlIdSql('base')} FROM sites s CROSS JOIN members base ON site_id = s.id ${CRAWL_JOINS_SQL}
WHERE s.run = @runId`;

const IN_VERDICTS_SQL = 'IN (SELECT value FROM json_each(@verdicts))';
const VERDICT_FILTER_SQL = `AND coalesce(r.verdict, 'pending') ${IN_VERDICTS_SQL}`;
const PROBLEM_FILTER_SQL = `
AND +base.address_id IN (SELECT address_id FROM results WHERE run = @runId AND verdict <> 'ok' AND verdict ${IN_VERDICTS_SQL})`;

/** `readTopRowIds` estimates from this many rows, and aims for this many times the number that it needs. */
const SAMPLE_SIZE = 2000;
const THRESHOLD_MARGIN = 3;

/** Reads, sorts and filters the rows of the results table of one run. */
export class ResultTableReader {
  readonly columns: TableColumn[];
  readonly #db: LedgerDatabase;
  readonly #run: Run;

  /** Defines SQL functions on `db`, which therefore must have no open cursor. */
  constructor(db: LedgerDatabase, run: Run, computedColumns: readonly ComputedColumn[]) {
    this.#db = db;
    this.#run = run;
    this.columns = listTableColumns(run);
    defineTableFunctions(db, computedColumns);
  }

  /** Yields the rows with `ids`, in that order. The connection cannot be written to until the iteration ends. */
  *readRows(ids: readonly number[]): Generator<ResultRow> {
    const run = this.#run;
    const fieldsSql = [
      RESULT_FIELDS_SQL,
      ...this.columns.flatMap(({ key }) => (OPTIONAL_COLUMN_SQL[key] ? `'${key}', ${OPTIONAL_COLUMN_SQL[key]}` : [])),
      ...(run.settings.extract?.length ? [`'extracted', json(extracted)`] : []),
    ].join(', ');
    const rows = this.#db
      .prepare<[object], string>(isCrawl(run) ? createCrawlRowsSql(fieldsSql) : createListRowsSql(run, fieldsSql))
      .pluck()
      .iterate({ runId: run.id, urlColumn: run.urlColumn, ids: JSON.stringify(ids) });
    for (const row of rows) yield JSON.parse(row);
  }

  /** Returns the id of a crawl's row for `url`, preferring a site on which it is internal. */
  findRowId(url: string): number | undefined {
    return this.#db.prepare<[string, number], number>(ROW_ID_BY_URL_SQL).pluck().get(url, this.#run.id);
  }

  /**
   * Returns the ids of the rows that match `filter`, in its order. Rows with an empty sort key come last.
   * @param limit SQLite then keeps only this many rows while it scans, which is much faster than sorting them all.
   */
  readRowOrder(filter: ResultsFilter, limit?: number): number[] {
    // Problems are rare, so selecting them first is faster than looking up the result of every row.
    const hasOnlyProblems = filter.verdict.every((verdict) => verdict !== 'ok' && verdict !== 'pending');
    return this.#selectRowIds(filter, limit, hasOnlyProblems ? PROBLEM_FILTER_SQL : VERDICT_FILTER_SQL);
  }

  /** As `readRowOrder` for a `filter` sorted by position, but stops scanning after `limit` matches. */
  readFirstRowIds(filter: ResultsFilter, limit: number): number[] {
    return this.#selectRowIds(filter, limit, VERDICT_FILTER_SQL);
  }

  /**
   * As `readRowOrder` for an unfiltered list of `rowCount` rows, but faster for a long one. A sample gives a threshold
   * key that a few times `limit` rows precede. Only those are sorted, and rows with that key follow in input order.
   */
  readTopRowIds(filter: ResultsFilter, limit: number, rowCount: number): number[] {
    const { sort, order } = filter;
    const column = this.#findSortColumn(sort);
    if (!column || rowCount <= SAMPLE_SIZE) return this.readRowOrder(filter, limit);
    const keySql = createSortKeySql(this.#run, column, order);
    const select = <Value>(sql: string, parameters: object) =>
      this.#db
        .prepare<[object], Value>(sql)
        .pluck()
        .all({ runId: this.#run.id, urlColumn: this.#run.urlColumn, ...parameters });

    // Equal steps would miss every row of one kind in a list that repeats a pattern.
    const positions = Array.from({ length: SAMPLE_SIZE }, (_, index) =>
      Math.ceil(((index * Math.SQRT2) % 1) * rowCount),
    );
    const [threshold = null] = select(
      `SELECT ${keySql} FROM list_rows base ${JOINS_SQL}
      WHERE base.run = @runId AND position IN (SELECT value FROM json_each(@positions)) ORDER BY 1 ${order} LIMIT 1 OFFSET @rank`,
      { positions: JSON.stringify(positions), rank: Math.ceil((THRESHOLD_MARGIN * limit * SAMPLE_SIZE) / rowCount) },
    );
    const precedesSql = `${keySql} ${order === 'asc' ? '<' : '>'} @threshold`;
    // Scanning the two tables in turn is faster than looking up the result of every row.
    const conditionSql = isSortedByResult(column, order)
      ? `+base.address_id IN (SELECT address_id FROM results r WHERE run = @runId AND ${precedesSql})`
      : precedesSql;
    const ids = select<number>(
      `${LIST_ROW_IDS_SQL} AND ${conditionSql} ORDER BY ${keySql} ${order}, position LIMIT @limit`,
      { threshold, limit },
    );
    const tiesSql = `${LIST_ROW_IDS_SQL} AND ${keySql} = @threshold ORDER BY position LIMIT @limit`;
    ids.push(...select<number>(tiesSql, { threshold, limit: limit - ids.length }));
    // An unrepresentative sample gives too few rows.
    return ids.length === limit ? ids : this.readRowOrder(filter, limit);
  }

  #selectRowIds(filter: ResultsFilter, limit: number | undefined, verdictFilterSql: string): number[] {
    const run = this.#run;
    const { verdict, search, columns: searchedKeys = [] } = filter;
    const searchedColumns = this.columns.filter(({ key }) => searchedKeys.includes(key));
    // Any LIMIT, even a negative one, makes SQLite sort in a B-tree, which is several times slower for many rows.
    const sql = `${isCrawl(run) ? CRAWL_ROW_IDS_SQL : LIST_ROW_IDS_SQL}
      ${verdict.length > 0 ? verdictFilterSql : ''} ${search && `AND (${createSearchSql(run, search, searchedColumns)})`}
      ORDER BY ${this.#createOrderBySql(filter)} ${limit === undefined ? '' : 'LIMIT @limit'}`;
    const parameters = { runId: run.id, urlColumn: run.urlColumn, verdicts: JSON.stringify(verdict), limit };
    const select = this.#db.prepare<[object], number>(sql).pluck();
    return select.all({ ...parameters, ...createSearchParameters(search) });
  }

  #createOrderBySql({ sort, order }: ResultsFilter): string {
    const defaultKeys = isCrawl(this.#run) ? ['site_id', 'depth', 'a.url'] : ['position'];
    const column = this.#findSortColumn(sort);
    if (!column) return defaultKeys.map((key) => `${key} ${order} NULLS LAST`).join(', ');
    return [`${createSortKeySql(this.#run, column, order)} ${order}`, ...defaultKeys].join(', ');
  }

  #findSortColumn(sort: string): TableColumn | undefined {
    return this.columns.find(({ key }) => key === sort && key !== 'position');
  }
}

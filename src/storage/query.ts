import type { Statement } from 'better-sqlite3';
import type { Run } from '../model/run.js';
import type { LedgerDatabase } from './ledger.js';

type ReaderClass<Instance> = new (db: LedgerDatabase, runId: number) => Instance;

/** One run, and a connection whose view of the ledger does not change while it is read. */
export interface QueryContext {
  db: LedgerDatabase;
  run: Run;
  /** Returns the shared instance of a class such as `LinkGraph`, so that all callers use one cache. */
  getReader<Instance>(readerClass: ReaderClass<Instance>): Instance;
}

/** Creates a context for `run` with an empty reader cache. */
export function createQueryContext(db: LedgerDatabase, run: Run): QueryContext {
  const readers: unknown[] = [];
  function getReader<Instance>(readerClass: ReaderClass<Instance>): Instance {
    for (const reader of readers) if (reader instanceof readerClass) return reader;
    const reader = new readerClass(db, run.id);
    readers.push(reader);
    return reader;
  }
  return { db, run, getReader };
}

const statementsByDatabase = new WeakMap<LedgerDatabase, Map<string, Statement>>();

/**
 * Prepares `sql` once for each connection. Use it for a query that runs for every site: a statement holds kilobytes of
 * native memory, which the garbage collector does not count and so is slow to free.
 */
export function prepareCached<Parameters extends unknown[], Row = unknown>(
  db: LedgerDatabase,
  sql: string,
): Statement<Parameters, Row> {
  const statements = statementsByDatabase.get(db) ?? new Map<string, Statement>();
  const statement = statements.get(sql) ?? db.prepare(sql);
  statementsByDatabase.set(db, statements.set(sql, statement));
  return statement as Statement<Parameters, Row>;
}

/** Rows are read in batches, because an open cursor would prevent its connection from writing. */
export const BATCH_ROWS = 500;

/** Yields rows whose first column is an increasing position. `readBatch` returns the next rows after a position. */
export function* readBatchesByPosition<Row extends [position: number, ...unknown[]]>(
  readBatch: (after: number) => Iterable<Row>,
): Generator<Row> {
  for (let after = -1, previous: number | undefined; after !== previous; ) {
    previous = after;
    for (const row of readBatch(after)) {
      after = row[0];
      yield row;
    }
  }
}

/**
 * Yields the rows of `ids`, which `readBatch` gets as JSON arrays. Sorting only ids keeps wide rows out of the sorter.
 */
export function* readBatchesByIds<Row>(ids: number[], readBatch: (ids: string) => Row[]): Generator<Row> {
  for (let start = 0; start < ids.length; start += BATCH_ROWS) {
    yield* readBatch(JSON.stringify(ids.slice(start, start + BATCH_ROWS)));
  }
}

const MAX_BATCH_CHARACTERS = 4_000_000;

/** Reads `rows` until their total length reaches `MAX_BATCH_CHARACTERS`, and closes the cursor. */
export function takeBatch(rows: Iterable<string>): string[] {
  const batch: string[] = [];
  let characterCount = 0;
  for (const row of rows) {
    batch.push(row);
    characterCount += row.length;
    if (characterCount >= MAX_BATCH_CHARACTERS) break;
  }
  return batch;
}

// SQL fragments that queries and views share. Each takes the aliases of its tables.

/** A URL for display. One that was entered without a scheme is stored with a leading `//`. */
export const displayUrlSql = (addresses: string): string =>
  `iif(${addresses}.url LIKE '//%' AND ${addresses}.host <> '', substr(${addresses}.url, 3), ${addresses}.url)`;

/** Whether a result has an HTML content type. */
export const isHtmlSql = (results: string): string =>
  `${results}.content_type IN ('text/html', 'application/xhtml+xml')`;

/** A URL's rows in `members` for one run. Without CROSS JOIN, SQLite would scan every site of the run. */
export const siteUrlsSql = (urlId: string, runId: string): string =>
  `members CROSS JOIN sites ON sites.id = site_id WHERE members.address_id = ${urlId} AND sites.run = ${runId}`;

/** Whether a page's links count: it is internal, or they were followed, as for a style sheet outside the scope. */
export const isOnSiteSql = (pages: string): string =>
  `EXISTS (SELECT 1 FROM ${siteUrlsSql(`${pages}.address_id`, `${pages}.run`)} AND (internal OR walked))`;

/** The id of a result's final URL. */
export const finalUrlIdSql = (addresses: string, results: string): string =>
  `iif(${addresses}.url IN (${results}.final_url, ${results}.final_url || ${results}.final_fragment), ${addresses}.id, (SELECT id FROM addresses WHERE url = ${results}.final_url))`;

/** The row id of a site's URL is `siteId * SITE_STRIDE + urlId`. */
export const SITE_STRIDE = 1_000_000_000;

/** The row id of a site's URL. */
export const siteUrlIdSql = (members: string): string =>
  `(${members}.site_id * ${SITE_STRIDE} + ${members}.address_id)`;

/** Formats `column`, a Unix time in milliseconds, as ISO 8601. */
export const isoTimeSql = (column: string): string => `strftime('%Y-%m-%dT%H:%M:%fZ', ${column} / 1000.0, 'unixepoch')`;

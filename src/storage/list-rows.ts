import type { Statement } from 'better-sqlite3';
import type { ListRow, UrlList } from '../input/url-list.js';
import { inheritFragment } from '../model/fragment.js';
import type { CellValues, ListLayout, UrlSource } from '../model/list.js';
import type { Result } from '../model/result.js';
import type { LedgerDatabase } from './ledger.js';
import { countListRows } from './result-counts.js';
import type { SqliteTaskQueue } from './task-queue.js';

type ListHeader = Pick<UrlList, 'columns' | 'urlColumns' | 'workbook'>;

/** One URL of the list, with its input row. */
export interface ListEntry extends UrlSource {
  /** The 1-based position among the list's URLs. */
  position: number;
  /** The 1-based position of its row among the list's rows. */
  rowNumber: number;
  /** The input row, with passwords masked. */
  cells: string[];
  /** The URL as written, with any password masked. */
  url: string;
  /** The typed values and hyperlinks of a workbook's row, on its first entry. */
  values: CellValues | null;
}

/** The value of `LIST_ENTRY_SQL`. A null has the default that the schema describes. */
export type ListEntryRow = [
  position: number,
  cells: string[],
  note: string | null,
  rowNumber: number | null,
  line: number | null,
  sheetIndex: number | null,
  columnIndex: number | null,
  url: string | null,
  values: CellValues | null,
];

/** The arguments of `concat` that give the elements of a `ListEntryRow`, as JSON, for alias `l`. */
export const LIST_ENTRY_SQL = `l.position, ',', l.cells, ',', json_quote(l.note), ',', coalesce(l.row_number, 'null'), ',',
  coalesce(l.line, 'null'), ',', coalesce(l.sheet, 'null'), ',', coalesce(l.url_column, 'null'), ',', json_quote(l.url_text), ',',
  coalesce(l.cell_values, 'null')`;

const INSERT_SQL = `
INSERT INTO list_rows (run, position, address_id, cells, note, row_number, line, sheet, url_column, url_text, cell_values)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;

/** Only this many entries of a row repeat its cells. Otherwise the space would be quadratic in the size of a cell. */
const MAX_ENTRIES_WITH_CELLS = 20;

/** Rows are queued in batches, so that SIGINT is handled between them. */
const ROWS_PER_BATCH = 50_000;

/** Stores the input of one check, as one row of table `list_rows` for each URL. */
export class ListRowStore {
  readonly #db: LedgerDatabase;
  readonly #runId: number;
  readonly #insert: Statement;
  #position = 0;
  #rowNumber = 0;
  #rowStartPosition = 0;
  #firstUrlColumn = 0;

  constructor(db: LedgerDatabase, runId: number) {
    this.#db = db;
    this.#runId = runId;
    this.#insert = db.prepare(INSERT_SQL);
  }

  /** The digest of the input file; null if the input must be read again on every attempt. */
  get digest(): string | null {
    const select = this.#db.prepare<[number], string | null>('SELECT list_digest FROM runs WHERE id = ?');
    return select.pluck().get(this.#runId) ?? null;
  }

  set digest(digest: string | null) {
    this.#db.prepare('UPDATE runs SET list_digest = ? WHERE id = ?').run(digest, this.#runId);
  }

  /** Deletes the rows, before those of `list` are added. */
  clear(list: ListHeader): void {
    this.#db.prepare('DELETE FROM list_rows WHERE run = ?').run(this.#runId);
    this.#firstUrlColumn = list.urlColumns[0] ?? 0;
  }

  add(urlId: number, { cells, source, urlText, isContinuation, values }: ListRow, note: string | undefined): void {
    const position = ++this.#position;
    if (!isContinuation) {
      this.#rowNumber++;
      this.#rowStartPosition = position;
    }
    const { line, sheetIndex, columnIndex = this.#firstUrlColumn } = source ?? {};
    const hasCells = position - this.#rowStartPosition < MAX_ENTRIES_WITH_CELLS;
    const isFirstColumn = columnIndex === this.#firstUrlColumn;
    this.#insert.run(
      this.#runId,
      position,
      urlId,
      hasCells ? JSON.stringify(cells) : '[]',
      note ?? null,
      this.#rowNumber === position ? null : this.#rowNumber,
      line ?? null,
      sheetIndex || null,
      isFirstColumn ? null : columnIndex,
      urlText ?? (isFirstColumn && hasCells ? null : (cells[columnIndex] ?? '')),
      values ? JSON.stringify(values) : null,
    );
  }

  /** Stores the header and the layout of `list`, which are final once all its rows have been added. */
  saveLayout({ columns, urlColumns, workbook }: ListHeader): void {
    const layout: ListLayout = { urlColumns, hasMultiUrlRows: this.#position > this.#rowNumber, workbook };
    this.#db
      .prepare('UPDATE runs SET columns = ?, url_column = ?, list_layout = ? WHERE id = ?')
      .run(JSON.stringify(columns), this.#firstUrlColumn, JSON.stringify(layout), this.#runId);
  }

  /** Copies the rows and layout of run `sourceRunId`, and the results that `loadList` stores without a request. */
  copyFromRun(sourceRunId: number): void {
    const getColumns = this.#db.prepare<[string], string>("SELECT name FROM pragma_table_info(?) WHERE name <> 'run'");
    const createCopySql = (table: string, condition: string) => {
      const columns = getColumns.pluck().all(table);
      return `INSERT INTO ${table} (run, ${columns}) SELECT @runId, ${columns} FROM ${table}
        WHERE run = @sourceRunId AND ${condition}`;
    };
    const statements = [
      createCopySql('list_rows', 'true'),
      createCopySql('results', "(SELECT host FROM addresses WHERE id = address_id) = ''"),
      `UPDATE runs SET (columns, url_column, list_layout) = (
        SELECT columns, url_column, list_layout FROM runs WHERE id = @sourceRunId) WHERE id = @runId`,
    ];
    for (const sql of statements) this.#db.prepare(sql).run({ runId: this.#runId, sourceRunId });
  }

  /** Deletes the results of URLs that are no longer in the list. */
  deleteUnlistedResults(): void {
    const sql = `
      DELETE FROM results WHERE run = @run AND address_id NOT IN (SELECT address_id FROM list_rows WHERE run = @run)`;
    this.#db.prepare(sql).run({ run: this.#runId });
  }

  /** Adds the URLs that have no result to `queue`, yielding after each batch. */
  *enqueuePendingUrls(queue: SqliteTaskQueue): Generator<undefined> {
    const runId = this.#runId;
    const urlIdsSql = 'SELECT address_id FROM list_rows WHERE run = @runId AND position > @after AND position <= @upTo';
    for (let after = 0, rowCount = countListRows(this.#db, runId); after < rowCount; after += ROWS_PER_BATCH) {
      const range = { runId, after, upTo: after + ROWS_PER_BATCH };
      queue.addPending(urlIdsSql, range);
      yield;
    }
    queue.rebuildHostQueue();
  }

  /** Returns a function that finds the rows with a URL id. It builds an index that only streaming callers need. */
  createRowLookup(): (urlId: number) => ListEntryRow[] {
    const db = this.#db;
    db.exec('CREATE TEMP TABLE row_index (address_id, position, PRIMARY KEY (address_id, position)) WITHOUT ROWID');
    db.prepare('INSERT INTO row_index SELECT address_id, position FROM list_rows WHERE run = ?').run(this.#runId);
    const select = db
      .prepare<[number, number], string>(`
      SELECT concat('[', ${LIST_ENTRY_SQL}, ']') FROM row_index i CROSS JOIN list_rows l USING (position)
      WHERE i.address_id = ? AND run = ?`)
      .pluck();
    const selectRowCells = db
      .prepare<[number, number], string>(`
      SELECT cells FROM list_rows WHERE run = ? AND position < ? AND cells <> '[]' ORDER BY position DESC LIMIT 1`)
      .pluck();
    return (urlId) =>
      select.all(urlId, this.#runId).map((json) => {
        const row: ListEntryRow = JSON.parse(json);
        if (row[1].length === 0) row[1] = JSON.parse(selectRowCells.get(this.#runId, row[0]) ?? '[]');
        return row;
      });
  }
}

/**
 * Adds the fields of the entry `row` to `result`, its URL's result, and adapts `finalUrl` and `detail` to that entry.
 * @param firstUrlColumn The value of `Run.urlColumn`.
 */
export function attachListEntry(
  result: Result,
  row: readonly [...ListEntryRow, ...unknown[]],
  firstUrlColumn: number,
): Result & ListEntry {
  const [position, cells, note, rowNumber, line, sheetIndex, columnIndex, storedUrl, values] = row;
  const url = storedUrl ?? cells[firstUrlColumn] ?? '';
  result.finalUrl = inheritFragment(result, url);
  if (note) result.detail = result.detail ? `${result.detail} ${note}` : note;
  // This runs for every row of an export, and `Object.assign` is several times slower.
  const entry = result as Result & ListEntry;
  entry.position = position;
  entry.rowNumber = rowNumber ?? position;
  entry.line = line ?? position;
  entry.sheetIndex = sheetIndex ?? 0;
  entry.columnIndex = columnIndex ?? firstUrlColumn;
  entry.cells = cells;
  entry.url = url;
  entry.values = values;
  return entry;
}

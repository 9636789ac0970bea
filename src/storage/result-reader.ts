import type { Statement } from 'better-sqlite3';
import type { Result } from '../model/result.js';
import type { LedgerDatabase } from './ledger.js';
import { BATCH_ROWS, displayUrlSql, readBatchesByPosition } from './query.js';
import { decodeResult, RESULT_JSON_SQL } from './result-columns.js';

const RESULT_BY_URL_SQL = `
SELECT ${RESULT_JSON_SQL} FROM addresses a CROSS JOIN results r ON r.run = ? AND r.address_id = a.id WHERE a.url = ?`;

const UNLINKED_PROBLEMS_SQL = `
SELECT a.id, ${displayUrlSql('a')}, ${RESULT_JSON_SQL} FROM results r CROSS JOIN addresses a ON a.id = r.address_id
WHERE r.run = @runId AND r.address_id > @after AND verdict IN ('broken', 'suspect', 'unverified', 'invalid')
  AND r.address_id NOT IN (SELECT address_id FROM bad_links WHERE run = @runId)
ORDER BY r.address_id LIMIT ${BATCH_ROWS}`;

/** Looks up the results of one run by URL. */
export class ResultReader {
  readonly #db: LedgerDatabase;
  readonly #runId: number;
  readonly #select: Statement<[number, string], string>;

  constructor(db: LedgerDatabase, runId: number) {
    this.#db = db;
    this.#runId = runId;
    this.#select = db.prepare<[number, string], string>(RESULT_BY_URL_SQL).pluck();
  }

  /** Returns a `pending` result if the run has none for `url`. */
  getResult(url: string): Result {
    return decodeResult(JSON.parse(this.#select.get(this.#runId, url) ?? '[]'));
  }

  /** Yields each URL with a problem that is not in broken-links.csv: one of a list, a start URL or a sitemap entry. */
  *readUnlinkedProblems(): Generator<[url: string, result: Result]> {
    const select = this.#db.prepare<[object], [number, string, string]>(UNLINKED_PROBLEMS_SQL).raw();
    for (const [, url, json] of readBatchesByPosition((after) => select.all({ runId: this.#runId, after }))) {
      yield [url, decodeResult(JSON.parse(json))];
    }
  }
}

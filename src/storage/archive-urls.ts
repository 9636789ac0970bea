import type { Statement } from 'better-sqlite3';
import type { Result } from '../model/result.js';
import type { LedgerDatabase } from './ledger.js';
import { BATCH_ROWS } from './query.js';
import { decodeResult, RESULT_JSON_SQL } from './result-columns.js';

/** A `broken` or `suspect` URL. Its `result.archiveUrl` is undefined until the archive has been asked. */
export interface FailedUrl {
  urlId: number;
  url: string;
  result: Result;
}

const IS_FAILED_SQL = "r.run = ? AND r.verdict IN ('broken', 'suspect')";

const FAILED_URLS_SQL = `
SELECT a.id, a.url, ${RESULT_JSON_SQL} FROM results r CROSS JOIN addresses a ON a.id = r.address_id
WHERE ${IS_FAILED_SQL} AND r.address_id > ? ORDER BY r.address_id LIMIT ${BATCH_ROWS}`;

/** Reads the failed URLs of one run, and stores their archived copies. */
export class ArchiveUrlStore {
  readonly #db: LedgerDatabase;
  readonly #runId: number;
  readonly #update: Statement<[string, number, number]>;
  readonly #selectPrivateOrigin: Statement<[string]>;

  constructor(db: LedgerDatabase, runId: number) {
    this.#db = db;
    this.#runId = runId;
    this.#update = db.prepare('UPDATE results SET archive_url = ? WHERE run = ? AND address_id = ?');
    this.#selectPrivateOrigin = db.prepare('SELECT 1 FROM origins WHERE origin = ? AND is_private');
  }

  /** Counts the failed URLs that have not been looked up. */
  countPending(): number {
    const sql = `SELECT count(*) FROM results r WHERE ${IS_FAILED_SQL} AND archive_url IS NULL`;
    return this.#db.prepare<[number], number>(sql).pluck().get(this.#runId) ?? 0;
  }

  /** Yields every failed URL. No statement stays open between them, so the caller may write. */
  *readFailedUrls(): Generator<FailedUrl> {
    const select = this.#db.prepare<[number, number], [number, string, string]>(FAILED_URLS_SQL).raw();
    for (let after: number | undefined = 0; after !== undefined; ) {
      const rows = select.all(this.#runId, after);
      for (const [urlId, url, values] of rows) yield { urlId, url, result: decodeResult(JSON.parse(values)) };
      after = rows.at(-1)?.[0];
    }
  }

  /** Returns true if `origin` responded from a private IP address in this run. */
  isPrivateOrigin(origin: string): boolean {
    return this.#selectPrivateOrigin.get(origin) !== undefined;
  }

  /** An empty `archiveUrl` records that there is no copy. */
  setArchiveUrl(urlId: number, archiveUrl: string): void {
    this.#update.run(archiveUrl, this.#runId, urlId);
  }
}

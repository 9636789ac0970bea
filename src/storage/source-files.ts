import type { Statement } from 'better-sqlite3';
import type { LedgerDatabase } from './ledger.js';

const PATH_BY_URL_SQL = 'SELECT path FROM addresses JOIN source_files ON run = ? AND address_id = id WHERE url = ?';

const PAGE_URLS_SQL = 'SELECT a.id, url FROM pages p JOIN addresses a ON a.id = p.address_id WHERE run = ?';

/** The local files that hold the pages of one run. Only a scan and a directory crawl have any. */
export class SourceFiles {
  readonly #db: LedgerDatabase;
  readonly #runId: number;
  readonly #selectPath: Statement<[number, string], string>;
  #insert: Statement<[number, number, string]> | undefined;

  constructor(db: LedgerDatabase, runId: number) {
    this.#db = db;
    this.#runId = runId;
    this.#selectPath = db.prepare<[number, string], string>(PATH_BY_URL_SQL).pluck();
  }

  add(urlId: number, path: string): void {
    this.#insert ??= this.#db.prepare('REPLACE INTO source_files VALUES (?, ?, ?)');
    this.#insert.run(this.#runId, urlId, path);
  }

  /** Adds the file of every stored page for which `findPath` returns one. */
  addPages(findPath: (url: string) => string | undefined): void {
    for (const [urlId, url] of this.#db.prepare<[number], [number, string]>(PAGE_URLS_SQL).raw().all(this.#runId)) {
      const path = findPath(url);
      if (path !== undefined) this.add(urlId, path);
    }
  }

  /** Returns the file of the page at `url`, or undefined if that page is not local. */
  getPath(url: string): string | undefined {
    return this.#selectPath.get(this.#runId, url);
  }

  countFiles(): number {
    return Number(this.#db.prepare('SELECT count(*) FROM source_files WHERE run = ?').pluck().get(this.#runId));
  }
}

import type { Statement } from 'better-sqlite3';
import type { LedgerDatabase } from './ledger.js';

/** Assigns each URL one id, shared by all runs. */
export class UrlStore {
  readonly #insert: Statement<[string, string]>;
  readonly #selectId: Statement<[string], number>;
  readonly #selectUrl: Statement<[number], string>;

  constructor(db: LedgerDatabase) {
    this.#insert = db.prepare('INSERT OR IGNORE INTO addresses (url, host) VALUES (?, ?)');
    this.#selectId = db.prepare<[string], number>('SELECT id FROM addresses WHERE url = ?').pluck();
    this.#selectUrl = db.prepare<[number], string>('SELECT url FROM addresses WHERE id = ?').pluck();
  }

  getOrCreateId(url: string, host = getHost(url)): number {
    const { changes, lastInsertRowid } = this.#insert.run(url, host);
    return Number(changes > 0 ? lastInsertRowid : this.#selectId.get(url));
  }

  /** Returns the id of `url` without creating one. */
  findId(url: string): number | undefined {
    return this.#selectId.get(url);
  }

  getUrl(id: number): string {
    return this.#selectUrl.get(id) ?? '';
  }
}

/** Returns the host and port of the normalized `url`; empty unless it is HTTP, HTTPS, FTP or has no scheme. */
export function getHost(url: string): string {
  return /^(?:https?:|ftp:)?\/\/(?:[^/]*@)?([^/]+)\//.exec(url)?.[1] ?? '';
}

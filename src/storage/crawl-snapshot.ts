import type { Statement } from 'better-sqlite3';
import { deserializePageMetadata, type PageMetadata } from '../model/page.js';
import type { Result } from '../model/result.js';
import { UsageError } from '../util/errors.js';
import { type LedgerDatabase, openLedgerUnmigrated } from './ledger.js';
import { parseRedirects } from './result-columns.js';
import { FINAL_RESULT_SQL, type FinalResult } from './site-pages.js';

// Every statement here reads only columns of format 1, so that an older ledger is compared without being migrated.

/** An internal URL of a crawl, with its result. */
export interface SnapshotUrl
  extends Pick<
    Result,
    'verdict' | 'reason' | 'status' | 'finalUrl' | 'redirects' | 'robotsOk' | 'contentType' | 'title'
  > {
  /** The path and query if the URL is on `CrawlSnapshot.origin`, or else the whole URL. */
  path: string;
  url: string;
  /** Undefined unless a document was parsed at this URL itself. */
  metadata: PageMetadata | undefined;
  isTruncated: boolean;
}

type SnapshotUrlRow = Omit<SnapshotUrl, 'path' | 'redirects' | 'robotsOk' | 'metadata' | 'isTruncated'> & {
  redirects: string | null;
  robotsOk: number | null;
  facts: string | null;
  isTruncated: number | null;
};

// A run in which no start page could be crawled has no root, and would make every page look removed.
const LATEST_CRAWL_SQL = `
SELECT max(runs.id) FROM runs JOIN sites ON sites.run = runs.id WHERE state = 'finished' AND root IS NOT NULL`;

const HAS_GAPS_SQL = 'SELECT 1 FROM sites JOIN gaps ON site_id = sites.id WHERE run = ?';

// SQLite sorts in temporary files once its cache is full.
const PATHS_SQL = `
SELECT iif(substr(url, 1, length(@prefix)) = @prefix, substr(url, length(@prefix)), url) AS path, a.id
FROM sites s CROSS JOIN members m ON m.site_id = s.id CROSS JOIN addresses a ON a.id = m.address_id
WHERE s.run = @runId AND internal GROUP BY path ORDER BY path`;

const URL_SQL = `
SELECT url, verdict, reason, status, final_url AS finalUrl, redirects, robots_ok AS robotsOk,
  content_type AS contentType, title, facts, is_cut AS isTruncated
FROM results r CROSS JOIN addresses a ON a.id = r.address_id
LEFT JOIN pages p ON p.run = r.run AND p.address_id = r.address_id WHERE r.run = ? AND r.address_id = ?`;

/** The last finished crawl in a ledger of any format. It is read-only, and unaffected by a run in progress. */
export class CrawlSnapshot {
  /** The origin of the crawled site; undefined if the crawl has several sites. */
  readonly origin: string | undefined;
  /** False if the crawl has a coverage gap, so that a missing URL may still exist. */
  readonly isComplete: boolean;
  readonly #db: LedgerDatabase;
  readonly #runId: number;
  readonly #selectFinalResult: Statement<[number, string], FinalResult>;

  /** @throws UsageError if `directory` has no ledger with a finished crawl. */
  constructor(directory: string) {
    const db = openLedgerUnmigrated(directory);
    try {
      db.exec('BEGIN');
      const runId = db.prepare<[], number | null>(LATEST_CRAWL_SQL).pluck().get();
      if (!runId)
        throw new UsageError(`${directory} holds no finished crawl. Run linkledger crawl with --out set to it.`);
      const roots = db.prepare<[number], string | null>('SELECT root FROM sites WHERE run = ?').pluck().all(runId);
      this.origin = roots.length === 1 ? URL.parse(roots[0] ?? '')?.origin : undefined;
      this.isComplete = db.prepare(HAS_GAPS_SQL).get(runId) === undefined;
      this.#selectFinalResult = db.prepare(FINAL_RESULT_SQL);
      this.#db = db;
      this.#runId = runId;
    } catch (error) {
      db.close();
      throw error;
    }
  }

  /**
   * Yields the internal URLs that have a result, by ascending `path`.
   *
   * @param stripsOrigin False to use the whole URL as `path`, even on `origin`.
   */
  *readUrls(stripsOrigin: boolean): Generator<SnapshotUrl, void> {
    const selectUrl = this.#db.prepare<[number, number], SnapshotUrlRow>(URL_SQL);
    const parameters = { runId: this.#runId, prefix: stripsOrigin && this.origin ? `${this.origin}/` : null };
    for (const [path, urlId] of this.#db.prepare<[object], [string, number]>(PATHS_SQL).raw().iterate(parameters)) {
      const row = selectUrl.get(this.#runId, urlId);
      if (!row) continue;
      const { url, verdict, reason, status, finalUrl, contentType, title } = row;
      yield {
        path,
        url,
        verdict,
        reason,
        status,
        finalUrl,
        contentType,
        title,
        redirects: parseRedirects(row.redirects),
        robotsOk: row.robotsOk === null ? null : row.robotsOk === 1,
        metadata: row.facts === null ? undefined : deserializePageMetadata(row.facts),
        isTruncated: row.isTruncated === 1,
      };
    }
  }

  /** Returns undefined if the crawl has no result for `url`. */
  getFinalResult(url: string): FinalResult | undefined {
    return this.#selectFinalResult.get(this.#runId, url);
  }

  /** Every generator from `readUrls` must have ended. */
  close(): void {
    this.#db.close();
  }
}

import type { Statement } from 'better-sqlite3';
import type { LedgerDatabase } from './ledger.js';

/** A file or URL of a scan, as table `members` stores it. */
export interface ScanMember {
  id: number;
  isLocal: boolean;
  /** It is a scanned file, as opposed to a mere link target. */
  isSource: boolean;
  inLinks: number;
  outLinks: number;
}

/** A URL keeps its response across attempts. Its result has a `final_url`; that of a file or a skipped URL has none. */
const WAS_REQUESTED_SQL = "address_id IN (SELECT address_id FROM results WHERE run = @runId AND final_url <> '')";

const CLEAR_FILES_SQL = [
  `INSERT INTO referrers (referrers, rowid, targets)
   SELECT 'delete', id, targets FROM pages WHERE run = @runId AND NOT ${WAS_REQUESTED_SQL}`,
  `DELETE FROM pages WHERE run = @runId AND NOT ${WAS_REQUESTED_SQL}`,
  "DELETE FROM results WHERE run = @runId AND final_url = ''",
  'DELETE FROM source_files WHERE run = @runId',
  'DELETE FROM members WHERE site_id IN (SELECT id FROM sites WHERE run = @runId)',
  'DELETE FROM gaps WHERE site_id IN (SELECT id FROM sites WHERE run = @runId)',
];

const INSERT_MEMBER_SQL = `
INSERT INTO members (site_id, address_id, depth, internal, admitted, walked, in_links, out_links)
VALUES (?, ?, ?, ?, 1, ?, ?, ?)`;

const DELETE_UNLINKED_RESULTS_SQL =
  'DELETE FROM results WHERE run = ? AND address_id NOT IN (SELECT address_id FROM members WHERE site_id = ?)';

/** Deletes what an earlier attempt at scan `runId` read from disk, since the files may have been edited. */
export function clearScannedFiles(db: LedgerDatabase, runId: number): void {
  for (const sql of CLEAR_FILES_SQL) db.prepare(sql).run({ runId });
}

/** Stores the files and URLs of a scan as the URLs of site `siteId`, and deletes the results of any others. */
export function storeScanMembers(
  db: LedgerDatabase,
  runId: number,
  siteId: number,
  members: Iterable<ScanMember>,
): void {
  const insert = db.prepare(INSERT_MEMBER_SQL);
  for (const { id, isLocal, isSource, inLinks, outLinks } of members) {
    insert.run(siteId, id, isSource ? 0 : 1, Number(isLocal), Number(isSource), inLinks, outLinks);
  }
  db.prepare(DELETE_UNLINKED_RESULTS_SQL).run(runId, siteId);
}

/** Reads the anchors of a scan's link targets. Unlike a crawl, a scan stores them under the URL as it was linked. */
export class ScanAnchorReader {
  readonly #runId: number;
  readonly #select: Statement<[number, number], string>;

  constructor(db: LedgerDatabase, runId: number) {
    this.#runId = runId;
    this.#select = db
      .prepare<[number, number], string>('SELECT anchors FROM pages WHERE run = ? AND address_id = ?')
      .pluck();
  }

  /** Returns undefined if the anchors of `urlId` are unknown. */
  getAnchors(urlId: number): string[] | undefined {
    return JSON.parse(this.#select.get(this.#runId, urlId) ?? 'null') ?? undefined;
  }
}

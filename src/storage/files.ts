import type { Statement } from 'better-sqlite3';
import type { WalkedDirectory } from '../file-sources/directory-walker.js';
import { formatPath } from '../file-sources/file-path.js';
import { getFileUrl, type Mount } from '../file-sources/mounts.js';
import type { Run } from '../model/run.js';
import { readAccessLogSummary } from './access-logs.js';
import type { LedgerDatabase } from './ledger.js';
import { BATCH_ROWS, isoTimeSql, readBatchesByPosition } from './query.js';
import { readSites } from './sites.js';

/** A row of files.csv. */
export interface FileRow {
  /** Relative to the source. A byte that is not UTF-8 is shown as `\xfc`. */
  path: string;
  /** Empty if the site's base URL is unknown. */
  url: string;
  /** In bytes; null for a symbolic link, or if the server does not report it. */
  size: number | null;
  /** ISO 8601, in UTC. */
  modified: string | null;
}

/** A file as the outputs show it. The keys are public, and the optional ones are present with `--access-log`. */
export interface ExportedFileRow extends FileRow {
  hits?: number;
  /** ISO 8601, in UTC. */
  last_hit?: string | null;
}

/** A row of orphans.csv. */
export interface OrphanRow extends FileRow {
  certainty: 'orphan' | 'unsure';
  why: string;
}

/** One element of the JSON in `listings.mounts`. */
interface StoredMount {
  prefix: string;
  folder: string;
}

export type StoredOrphan = Omit<OrphanRow, 'modified'> & { modifiedMs: number | null };

/** A row of table `files`: a file or a symbolic link. schema/format-1.ts describes the columns. */
export interface ListedFile {
  path: string;
  size: number | null;
  modifiedMs: number | null;
  isIgnored: number;
  identity: string | null;
  linkKind: 'file' | 'folder' | 'unknown' | null;
  linkText: string | null;
  linkTarget: string | null;
}

/** A row of table `folders`. */
export interface ListedDirectory {
  path: string;
  errorMessage: string | null;
  fingerprint: string | null;
}

type OrphanTuple = [number, string, string, number | null, string | null, OrphanRow['certainty'], string];

const FILE_BATCH_SQL = `
SELECT path, size, ${isoTimeSql('modified')} AS modified, coalesce(hits, 0) AS hits, ${isoTimeSql('last_hit')} AS last_hit
FROM files LEFT JOIN file_hits USING (run, path)
WHERE run = ? AND path > ? AND NOT is_ignored ORDER BY path LIMIT ${BATCH_ROWS}`;

const ORPHAN_BATCH_SQL = `
SELECT position, path, url, size, ${isoTimeSql('modified')}, certainty, why FROM orphans
WHERE run = ? AND position > ? ORDER BY position LIMIT ${BATCH_ROWS}`;

const LISTED_DIRECTORIES_SQL = 'SELECT path, fault AS errorMessage, fingerprint FROM folders WHERE run = ?';

const LISTED_FILES_SQL = `
SELECT path, size, modified AS modifiedMs, is_ignored AS isIgnored, identity, link_kind AS linkKind,
  link_text AS linkText, link_target AS linkTarget
FROM files WHERE run = ? ORDER BY path`;

/** Stores one run's listing of a file source, so that an interrupted listing can resume. */
export class ListingStore {
  readonly #db: LedgerDatabase;
  readonly #runId: number;
  readonly #insertDirectory: Statement<[number, string]>;
  readonly #markListed: Statement;
  readonly #insertFile: Statement;

  constructor(db: LedgerDatabase, runId: number) {
    this.#db = db;
    this.#runId = runId;
    this.#insertDirectory = db.prepare('INSERT OR IGNORE INTO folders (run, path) VALUES (?, ?)');
    this.#markListed = db.prepare(
      'UPDATE folders SET is_listed = 1, fault = ?, fingerprint = ? WHERE run = ? AND path = ?',
    );
    this.#insertFile = db.prepare('REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)');
  }

  /** Starts or resumes the listing. Returns the directories not yet listed, and the number of stored files. */
  begin(source: string, mounts: readonly Mount[], roots: readonly string[]): { pending: string[]; fileCount: number } {
    const [db, runId] = [this.#db, this.#runId];
    db.prepare('REPLACE INTO listings VALUES (?, ?, ?)').run(runId, source, serializeMounts(mounts));
    for (const root of roots) this.#insertDirectory.run(runId, root);
    const selectPending = db.prepare<[number], string>('SELECT path FROM folders WHERE run = ? AND NOT is_listed');
    const countFiles = db.prepare<[number], number>('SELECT count(*) FROM files WHERE run = ?');
    return { pending: selectPending.pluck().all(runId), fileCount: countFiles.pluck().get(runId) ?? 0 };
  }

  /** Stores the entries and subdirectories of `directory` and marks it listed. Call it within one transaction. */
  add(directory: WalkedDirectory, isIgnored: (path: string) => boolean): void {
    const runId = this.#runId;
    for (const { path, size, modifiedMs, identity } of directory.files) {
      this.#insertFile.run(runId, path, size, modifiedMs, Number(isIgnored(path)), identity, null, null, null);
    }
    for (const { path, kind, text, target } of directory.links) {
      this.#insertFile.run(runId, path, null, null, Number(isIgnored(path)), null, kind, text, target);
    }
    for (const path of directory.subdirectories) this.#insertDirectory.run(runId, path);
    this.#markListed.run(directory.errorMessage, directory.fingerprint, runId, directory.path);
  }
}

/** Stores the orphans of run `runId`, replacing those of an earlier attempt. */
export function storeOrphans(
  db: LedgerDatabase,
  runId: number,
  orphans: Iterable<StoredOrphan>,
  uncertaintyReasons: string[],
): void {
  db.prepare('DELETE FROM orphans WHERE run = ?').run(runId);
  const insert = db.prepare('INSERT INTO orphans VALUES (?, ?, ?, ?, ?, ?, ?, ?)');
  let position = 0;
  for (const { path, url, size, modifiedMs, certainty, why } of orphans) {
    insert.run(runId, ++position, path, url, size, modifiedMs, certainty, why);
  }
  db.prepare('REPLACE INTO orphan_searches VALUES (?, ?)').run(runId, JSON.stringify(uncertaintyReasons));
}

/** Returns the mounts of run `runId`, which are empty if it has no listing. */
export function readMounts(db: LedgerDatabase, runId: number): Mount[] {
  return parseMounts(
    db.prepare<[number], string>('SELECT mounts FROM listings WHERE run = ?').pluck().get(runId) ?? '[]',
  );
}

/** Yields the rows of files.csv, by path. */
export function* readFileRows(db: LedgerDatabase, run: Run): Generator<ExportedFileRow> {
  const hasAccessLog = readAccessLogSummary(db, run.id) !== undefined;
  const mounts = readMounts(db, run.id);
  const root = readSites(db, run.id)[0]?.root;
  const baseUrl = root ? new URL(root).origin : String(run.settings.baseUrl ?? '');
  const select = db.prepare<[number, string], Omit<ExportedFileRow, 'url'>>(FILE_BATCH_SQL);
  for (let batch = select.all(run.id, ''); batch.length > 0; batch = select.all(run.id, batch.at(-1)?.path ?? '')) {
    for (const { path, size, modified, ...hitFields } of batch) {
      yield {
        path: formatPath(path),
        url: getFileUrl(baseUrl, mounts, path),
        size,
        modified,
        ...(hasAccessLog && hitFields),
      };
    }
  }
}

/** Yields the rows of orphans.csv. */
export function* readOrphanRows(db: LedgerDatabase, runId: number): Generator<OrphanRow> {
  const select = db.prepare<[number, number], OrphanTuple>(ORPHAN_BATCH_SQL).raw();
  for (const [, path, url, size, modified, certainty, why] of readBatchesByPosition((after) =>
    select.all(runId, after),
  )) {
    yield { path: formatPath(path), url, size, modified, certainty, why };
  }
}

/** Returns every file and directory that run `runId` listed, including ignored files. */
export function readListing(
  db: LedgerDatabase,
  runId: number,
): { files: ListedFile[]; directories: ListedDirectory[] } {
  const selectDirectories = db.prepare<[number], ListedDirectory>(LISTED_DIRECTORIES_SQL);
  return {
    files: db.prepare<[number], ListedFile>(LISTED_FILES_SQL).all(runId),
    directories: selectDirectories.all(runId),
  };
}

function serializeMounts(mounts: readonly Mount[]): string {
  return JSON.stringify(mounts.map((mount): StoredMount => ({ prefix: mount.prefix, folder: mount.directory })));
}

function parseMounts(json: string): Mount[] {
  const storedMounts: StoredMount[] = JSON.parse(json);
  return storedMounts.map((stored): Mount => ({ prefix: stored.prefix, directory: stored.folder }));
}

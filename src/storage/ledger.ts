import { existsSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { getErrorCode, getErrorMessage, RunError, UsageError } from '../util/errors.js';
import { createPrivateFile, isOnNetworkFileSystem, restrictToOwner, SIDECAR_SUFFIXES } from './ledger-file.js';
import { CRAWL_TABLES, createAuditTablesSql, FILE_TABLES, HISTORY_TABLES, RUN_TABLES } from './schema/format-1.js';
import { FORMAT_VERSION, migrateLedger, readFormatVersion } from './schema/migrations.js';
import { VIEWS } from './schema/views.js';

export type LedgerDatabase = Database.Database;

export const LEDGER_FILE = 'ledger.sqlite';
/** "LLDG", in SQLite's `application_id`. */
const APPLICATION_ID = 0x4c4c4447;
/** Without a WAL, a commit waits for readers, such as a long export. */
const ROLLBACK_JOURNAL_BUSY_TIMEOUT_MS = 60_000;
/** Format 1. Every later change is a migration. */
const SCHEMA = [RUN_TABLES, CRAWL_TABLES, FILE_TABLES, createAuditTablesSql('main'), HISTORY_TABLES, VIEWS];

/**
 * Opens the ledger in `directory` for writing, creating or migrating it as needed. Without `directory`, the ledger is
 * temporary and is deleted when it is closed.
 */
export function openLedger(directory?: string): LedgerDatabase {
  const path = directory === undefined ? '' : join(directory, LEDGER_FILE);
  if (path) createPrivateFile(path);
  const db = openDatabase(path);
  const isNew = isEmptyDatabase(db);
  if (path) restrictToOwner(path);
  // The WAL takes two system calls per database page, and one crawled page's links fill several of the default size.
  if (isNew) db.pragma('page_size = 16384');
  // In KiB. Otherwise SQLite keeps its page count when the page size changes, and caches four times as much.
  db.pragma('cache_size = -16000');
  if (directory !== undefined && isOnNetworkFileSystem(directory)) enableRollbackJournal(db);
  else enableWal(db);
  // Temporary tables need a journal only to roll back.
  db.pragma('temp.journal_mode = MEMORY');
  if (isNew) db.transaction(createSchema)(db);
  else migrateLedger(db);
  return db;
}

function enableWal(db: LedgerDatabase): void {
  db.pragma('journal_mode = WAL');
  // A commit then survives a killed process, and a power failure can lose only the last few.
  db.pragma('synchronous = NORMAL');
  db.pragma('wal_autocheckpoint = 2000');
}

/** A WAL needs memory shared by every connection, so a reader on another machine could corrupt the ledger. */
function enableRollbackJournal(db: LedgerDatabase): void {
  db.pragma(`busy_timeout = ${ROLLBACK_JOURNAL_BUSY_TIMEOUT_MS}`);
  db.pragma('journal_mode = DELETE');
  db.pragma('synchronous = FULL');
}

/** Whether `db` can commit while another connection is reading it. */
export function allowsConcurrentReads(db: LedgerDatabase): boolean {
  return db.pragma('journal_mode', { simple: true }) === 'wal';
}

/**
 * Opens the ledger in `directory` read-only, even while a run is writing to it. An older format is migrated first.
 * @throws UsageError if there is no ledger, it has no run, or it needs a migration and is read-only.
 */
export function readLedger(directory: string): LedgerDatabase {
  const path = join(directory, LEDGER_FILE);
  const db = openLedgerUnmigrated(directory);
  if (readFormatVersion(db) === FORMAT_VERSION) return db;
  db.close();
  try {
    openLedger(directory).close();
  } catch (error) {
    if (!getErrorCode(error).startsWith('SQLITE_READONLY')) throw error;
    throw new UsageError(
      `${path} is read-only, and must be upgraded to format ${FORMAT_VERSION}. Use a writable copy.`,
    );
  }
  return openDatabase(path, { readonly: true });
}

/**
 * Opens the ledger in `directory` read-only, in whichever format it has.
 * @throws UsageError if there is no ledger, or it has no run.
 */
export function openLedgerUnmigrated(directory: string): LedgerDatabase {
  const path = join(directory, LEDGER_FILE);
  if (!existsSync(path)) {
    throw new UsageError(
      `${directory} holds no ${LEDGER_FILE}. Name the directory that a run wrote, as in output/<name>.`,
    );
  }
  const db = openReadOnly(path);
  if (!isEmptyDatabase(db)) return db;
  db.close();
  throw new UsageError(`${directory} holds no run yet.`);
}

/** Opens the ledger in `directory` for one call of `read`. Returns undefined if the ledger is empty. */
export function inspectLedger<Value>(directory: string, read: (db: LedgerDatabase) => Value): Value | undefined {
  const db = openReadOnly(join(directory, LEDGER_FILE));
  try {
    return isEmptyDatabase(db) ? undefined : read(db);
  } finally {
    db.close();
  }
}

/** A read-only connection cannot roll back the journal of a killed run, so a writable one does that first. */
function openReadOnly(path: string): LedgerDatabase {
  if (existsSync(`${path}-journal`)) {
    const db = openDatabase(path, { fileMustExist: true });
    isEmptyDatabase(db);
    db.close();
  }
  return openDatabase(path, { readonly: true });
}

function createSchema(db: LedgerDatabase): void {
  for (const sql of SCHEMA) db.exec(sql);
  db.pragma(`application_id = ${APPLICATION_ID}`);
  db.pragma('user_version = 1');
  // In the same transaction: a reader that saw format 1 would migrate it, and its write would abort the run's first.
  migrateLedger(db);
}

/**
 * Whether `db` has no tables.
 * @throws UsageError, after closing `db`, if it is neither empty nor a ledger of a supported format.
 */
function isEmptyDatabase(db: LedgerDatabase): boolean {
  try {
    if (db.prepare('SELECT count(*) FROM sqlite_schema').pluck().get() === 0) return true;
    if (db.pragma('application_id', { simple: true }) !== APPLICATION_ID) {
      throw new UsageError(`${db.name} is another program's database. Choose another directory with --out.`);
    }
    const version = readFormatVersion(db);
    if (version > FORMAT_VERSION) {
      throw new UsageError(
        `${db.name} has format ${version}, and this linkledger reads up to format ${FORMAT_VERSION}. Upgrade linkledger.`,
      );
    }
    return false;
  } catch (error) {
    db.close();
    if (/^SQLITE_(CANTOPEN|READONLY)/.test(getErrorCode(error))) {
      throw new UsageError(
        `SQLite needs write access to the directory of ${db.name}, even to read it. Use a writable copy.`,
      );
    }
    throw isCorruptionError(error) ? createCorruptLedgerError(db.name) : error;
  }
}

/** Whether `error` is SQLite's report of a corrupt file, or of one that is not a database. */
export function isCorruptionError(error: unknown): boolean {
  return /^SQLITE_(CORRUPT|NOTADB)/.test(getErrorCode(error));
}

/** Returns the error to show for a corrupt ledger at `path`. */
export function createCorruptLedgerError(path: string): UsageError {
  return new UsageError(`${path} is damaged. Move it to start a new ledger, or choose another directory with --out.`);
}

/**
 * Opens an SQLite file. The first call loads the native binary.
 * @throws RunError if that binary is missing or was built for another Node version.
 */
export function openDatabase(path: string, options?: Database.Options): Database.Database {
  try {
    return new Database(path, options);
  } catch (error) {
    const description = describeBinaryError(error);
    if (!description) throw error;
    // Unlike `npm rebuild`, this is the same for every kind of install, and needs no approval from npm 12.
    const directory = dirname(createRequire(import.meta.url).resolve('better-sqlite3/package.json'));
    const installCommand = `npm run install --prefix "${directory}"`;
    throw new RunError(`SQLite's binary ${description}. To get it, run:\n  ${installCommand}`, {
      cause: error,
      isFinal: true,
    });
  }
}

function describeBinaryError(error: unknown): string | undefined {
  if (getErrorCode(error) === 'ERR_DLOPEN_FAILED') return `was not built for Node ${process.version} on this system`;
  const isMissing = getErrorMessage(error).startsWith('Could not locate the bindings file');
  return isMissing ? "is missing, because better-sqlite3's install script has not run" : undefined;
}

/**
 * Calls `read` with a snapshot of the ledger at `path` that later commits do not change. The snapshot is a separate
 * connection, so the caller's own can write while `read` is suspended.
 */
export async function withSnapshot<Value>(
  path: string,
  read: (snapshot: LedgerDatabase) => Promise<Value>,
): Promise<Value> {
  const snapshot = openDatabase(path, { readonly: true, fileMustExist: true });
  try {
    snapshot.exec('BEGIN');
    return await read(snapshot);
  } finally {
    snapshot.close();
  }
}

/** Writes a ledger whose file was deleted back into `directory` from its open connection, and reopens it there. */
export function restoreLedger(db: LedgerDatabase, directory: string): LedgerDatabase {
  const path = db.name;
  const copyPath = `${path}-restoring-${process.pid}`;
  try {
    if (db.inTransaction) db.exec('ROLLBACK');
    createPrivateFile(copyPath);
    db.prepare('VACUUM INTO ?').run(copyPath);
    db.close();
    // SQLite would replay the old WAL over the copy, whose pages are numbered differently.
    for (const suffix of SIDECAR_SUFFIXES) rmSync(path + suffix, { force: true });
    renameSync(copyPath, path);
  } finally {
    rmSync(copyPath, { force: true });
  }
  return openLedger(directory);
}

import { existsSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { getErrorCode, UsageError } from '../util/errors.js';
import { isCorruptionError, openDatabase } from './ledger.js';

export const LOCK_FILE = 'ledger.lock';
/** Longer than `isLocked` holds its read lock. */
const BUSY_TIMEOUT_MS = 100;

/**
 * Locks `directory` for this run, and returns the function that releases it. The lock is an OS file lock held through
 * an empty database, so it ends with the process, even a killed one.
 * @param isOwnDirectory Whether a corrupt lock file may be truncated.
 * @throws UsageError if another process holds the lock, or the lock file is not linkledger's.
 */
export function lockOutputDirectory(directory: string, isOwnDirectory = true): () => void {
  try {
    return acquireLock(directory);
  } catch (error) {
    if (!isCorruptionError(error)) throw error;
    const path = join(directory, LOCK_FILE);
    if (!isOwnDirectory) {
      throw new UsageError(`${path} is not linkledger's lock file. Move it, or choose another directory with --out.`);
    }
    // Truncating keeps the inode, so two processes that both repair it still contend for one lock.
    truncateSync(path);
    return acquireLock(directory);
  }
}

function acquireLock(directory: string): () => void {
  const lock = openDatabase(join(directory, LOCK_FILE), { timeout: BUSY_TIMEOUT_MS });
  try {
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return () => lock.close();
  } catch (error) {
    lock.close();
    if (getErrorCode(error) !== 'SQLITE_BUSY') throw error;
    throw new UsageError(
      `Another linkledger is writing to ${directory}. Wait for it, or choose another directory with --out.`,
      { cause: error },
    );
  }
}

/** Whether a run holds the lock on `directory`. */
export function isLocked(directory: string): boolean {
  const path = join(directory, LOCK_FILE);
  if (!existsSync(path)) return false;
  const lock = openDatabase(path, { readonly: true, timeout: 0 });
  try {
    lock.pragma('schema_version');
    return false;
  } catch (error) {
    return getErrorCode(error) === 'SQLITE_BUSY';
  } finally {
    lock.close();
  }
}

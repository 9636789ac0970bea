import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { getExporters } from '../exporters/exporters.js';
import { MANIFEST_FILE } from '../exporters/output-manifest.js';
import { assertOutputsReplaceable } from '../exporters/output-writer.js';
import { OwnedOutputs } from '../exporters/owned-outputs.js';
import type { Format } from '../model/output-format.js';
import type { RunTarget } from '../model/run.js';
import { inspectLedger, LEDGER_FILE, type LedgerDatabase, openLedger, restoreLedger } from '../storage/ledger.js';
import { getFileId } from '../storage/ledger-file.js';
import { LOCK_FILE, lockOutputDirectory } from '../storage/ledger-lock.js';
import { readRunTarget } from '../storage/runs.js';
import { getErrorCode, RunError, UsageError } from '../util/errors.js';
import { toSafeFileName } from '../util/file-name.js';

/** A locked output directory with its open ledger. */
export interface OutputDirectory {
  /** Undefined if the ledger is temporary and the run writes no files. */
  path: string | undefined;
  readonly db: LedgerDatabase;
  /** If the ledger file has been deleted, writes it again, replaces `db` and returns true. */
  restoreIfDeleted(): boolean;
  close(): void;
}

const UNWRITABLE_CODE = /^(EACCES|EPERM|EROFS|ENOTDIR|EEXIST|ENOENT|ENAMETOOLONG|SQLITE_(READONLY|CANTOPEN))/;
const OUT_HINT = 'Choose another directory with --out.';

/** Returns the first of `root/name`, `root/name-2`… that has no ledger, or has the ledger of `target`. */
export function getDefaultOutputDirectory(root: string, name: string, target: RunTarget): string {
  const safeName = toSafeFileName(name);
  for (let suffix = 1; ; suffix++) {
    const path = join(root, suffix === 1 ? safeName : `${safeName}-${suffix}`);
    if (!existsSync(join(path, LEDGER_FILE))) return path;
    if (!findConflictingTarget(target, inspectLedger(path, readRunTarget))) return path;
  }
}

/**
 * Creates the directory if necessary, locks it and opens its ledger. Opens a temporary ledger if `path` is undefined.
 *
 * @throws {UsageError} If the directory is locked, is not writable, belongs to another target, or has a file that an
 *   output would overwrite.
 */
export function openOutputDirectory(
  path: string | undefined,
  target: RunTarget,
  formats: readonly Format[],
): OutputDirectory {
  if (path === undefined) {
    const db = openLedger();
    return { path, db, restoreIfDeleted: () => false, close: () => db.close() };
  }
  assertInputIsNotOutput(path, target);
  let directory: OutputDirectory | undefined;
  try {
    assertOutputsReplaceable(path, target.command, formats);
    directory = openLockedDirectory(path);
    const conflict = findConflictingTarget(target, readRunTarget(directory.db));
    if (!conflict) return directory;
    throw new UsageError(`${path} holds the ${conflict.command} of ${conflict.target}. ${OUT_HINT}`);
  } catch (error) {
    directory?.close();
    const code = getErrorCode(error);
    if (!UNWRITABLE_CODE.test(code)) throw error;
    throw new UsageError(`The directory ${path} cannot be written to (${code}). ${OUT_HINT}`);
  }
}

function openLockedDirectory(path: string): OutputDirectory {
  const ledgerPath = join(path, LEDGER_FILE);
  const wasCreated = mkdirSync(path, { recursive: true }) !== undefined;
  let unlock = lockOutputDirectory(path, existsSync(ledgerPath) || existsSync(join(path, MANIFEST_FILE)));
  let db: LedgerDatabase;
  try {
    db = openLedger(path);
  } catch (error) {
    unlock();
    throw error;
  }
  const ledgerFileId = getFileId(ledgerPath);

  return {
    path,
    get db() {
      return db;
    },
    restoreIfDeleted() {
      const currentFileId = getFileId(ledgerPath);
      if (currentFileId === ledgerFileId) return false;
      if (currentFileId !== undefined) {
        const message = `${ledgerPath} was replaced by another file during the run, so the run's results are not in it.`;
        throw new RunError(`${message} Run the command again.`, { isFinal: true });
      }
      unlock();
      mkdirSync(path, { recursive: true });
      unlock = lockOutputDirectory(path);
      db = restoreLedger(db, path);
      return true;
    },
    close() {
      // A directory that was created for a run whose input was then rejected is removed again.
      let isUnused = false;
      try {
        isUnused = wasCreated && db.open && !readRunTarget(db);
      } finally {
        db.close();
        unlock();
      }
      if (isUnused) removeUnusedDirectory(path);
    },
  };
}

function removeUnusedDirectory(path: string): void {
  for (const name of [LEDGER_FILE, LOCK_FILE]) rmSync(join(path, name), { force: true });
  if (readdirSync(path).length === 0) rmdirSync(path);
}

function assertInputIsNotOutput(directory: string, { command, target }: RunTarget): void {
  if (dirname(target) !== resolve(directory)) return;
  const hasOutputName = getExporters(command).some(({ fileNames }) =>
    fileNames.includes(basename(target).toLowerCase()),
  );
  if (!hasOutputName && !new OwnedOutputs(directory).isUnmodifiedOutput(basename(target))) return;
  throw new UsageError(`An output would replace the list ${target}. ${OUT_HINT}`);
}

/** Returns `stored` if it differs from `requested`. */
function findConflictingTarget(requested: RunTarget, stored: RunTarget | undefined): RunTarget | undefined {
  return stored?.command === requested.command && stored.target === requested.target ? undefined : stored;
}

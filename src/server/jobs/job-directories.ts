import { existsSync, readdirSync, rmdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { removeOwnedOutputs } from '../../exporters/owned-outputs.js';
import { KEPT_FILES_FILE } from '../../orphans/kept-files.js';
import { LEDGER_FILE } from '../../storage/ledger.js';
import { LOCK_FILE } from '../../storage/ledger-lock.js';
import { TEMPORARY_FILE } from '../../util/atomic-write.js';
import { METADATA_FILE, readUploadIds, TITLE_FILE } from './job-metadata.js';

/** The files of a job that are not outputs. */
const STATE_FILES = [
  ...['', '-wal', '-shm', '-journal'].map((suffix) => LEDGER_FILE + suffix),
  LOCK_FILE,
  METADATA_FILE,
  TITLE_FILE,
  KEPT_FILES_FILE,
  TEMPORARY_FILE,
];

/**
 * Returns the names of the directories directly under `outputRoot` that contain a ledger. Symlinks are not followed.
 * @param requestedId Restricts the result to this name.
 */
export function listJobIds(outputRoot: string, requestedId?: string): string[] {
  if (!existsSync(outputRoot)) return [];
  return readdirSync(outputRoot, { withFileTypes: true })
    .filter(({ name }) => requestedId === undefined || name === requestedId)
    .filter((entry) => entry.isDirectory() && existsSync(join(outputRoot, entry.name, LEDGER_FILE)))
    .map(({ name }) => name);
}

/** Returns the ids of the uploads that any job under `outputRoot` uses. */
export function readUsedUploadIds(outputRoot: string): Set<string> {
  return new Set(listJobIds(outputRoot).flatMap((id) => readUploadIds(join(outputRoot, id))));
}

/** Returns a string that changes whenever the ledger in `directory` does. */
export function getLedgerFingerprint(directory: string): string {
  return [LEDGER_FILE, `${LEDGER_FILE}-wal`]
    .map((name) => statSync(join(directory, name), { throwIfNoEntry: false }))
    .map((stats) => (stats?.size ? `${stats.size}@${stats.mtimeMs}` : ''))
    .join();
}

/** Deletes the files that runs wrote to `directory`, and then the directory itself unless other files remain. */
export function deleteJobFiles(directory: string, { hasSavedPages }: { hasSavedPages: boolean }): void {
  removeOwnedOutputs(directory);
  const isJobFile = (name: string) =>
    STATE_FILES.includes(name) || name.startsWith('.writing-') || (hasSavedPages && name === 'pages');
  for (const name of readdirSync(directory).filter(isJobFile)) {
    rmSync(join(directory, name), { recursive: true, force: true, maxRetries: 5 });
  }
  if (readdirSync(directory).length === 0) rmdirSync(directory);
}

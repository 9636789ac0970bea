import { OUTPUT_OPTIONS } from '../config/options/run.js';
import { parseOptionValues } from '../config/settings.js';
import { getOutputOptions, writeOutputs } from '../engine/write-outputs.js';
import { removeOwnedOutputs } from '../exporters/owned-outputs.js';
import { readPreviousRunId } from '../storage/history.js';
import { type LedgerDatabase, openLedger } from '../storage/ledger.js';
import { lockOutputDirectory } from '../storage/ledger-lock.js';
import { countRuns, deleteStoredRun, readRun } from '../storage/runs.js';
import { findLastGoodRunId } from '../storage/sites.js';
import { UsageError } from '../util/errors.js';

/**
 * Deletes run `runId` from the ledger in `directory`. If the outputs were that run's, writes those of the last good run.
 *
 * @throws {UsageError} If `directory` is locked, or the run does not exist or is the only one.
 */
export async function deleteRun(directory: string, runId: number): Promise<void> {
  const releaseLock = lockOutputDirectory(directory);
  let db: LedgerDatabase | undefined;
  try {
    db = openLedger(directory);
    if (readRun(db, runId).state !== 'abandoned' && countRuns(db) === 1) {
      throw new UsageError(`Run ${runId} is the only run. Delete the job instead.`);
    }
    deleteStoredRun(db, runId);
    await replaceOutputs(db, directory, runId);
  } finally {
    db?.close();
    releaseLock();
  }
}

async function replaceOutputs(db: LedgerDatabase, directory: string, deletedRunId: number): Promise<void> {
  const lastFinishedRunId = readPreviousRunId(db, readRun(db).id + 1);
  if (lastFinishedRunId === undefined) return removeOwnedOutputs(directory);
  const run = readRun(db, findLastGoodRunId(db, lastFinishedRunId) ?? lastFinishedRunId);
  if (run.id > deletedRunId) return;
  await writeOutputs(db, run.id, directory, getOutputOptions(parseOptionValues(OUTPUT_OPTIONS, run.settings)));
}

import { type Options, parseSettings } from '../config/settings.js';
import { readSummary } from '../engine/read-summary.js';
import { getOutputOptions, writeOutputs } from '../engine/write-outputs.js';
import type { OutputOptions } from '../exporters/exporters.js';
import type { Hooks } from '../model/run.js';
import type { Summary } from '../model/summary.js';
import { createCorruptLedgerError, isCorruptionError, type LedgerDatabase, readLedger } from '../storage/ledger.js';
import { isLocked } from '../storage/ledger-lock.js';
import { readRun } from '../storage/runs.js';

/** Writes the outputs of a finished, running or killed run from the ledger in `directory`. */
export function exportRun(
  directory: string,
  { signal, onNotice, ...commandOptions }: Options<'export'> & Pick<Hooks, 'signal' | 'onNotice'>,
  overrides: Partial<OutputOptions> = {},
): Promise<{ files: string[]; summary: Summary }> {
  const settings = parseSettings('export', commandOptions);
  const outputOptions = { ...getOutputOptions(settings), signal, onNotice, ...overrides };
  return withLedger(directory, (db) =>
    writeOutputs(db, readRun(db, settings.run).id, settings.out ?? directory, outputOptions),
  );
}

/** Returns the summary of a run in `directory`, and whether a process is executing that run. */
export function getRunStatus(
  directory: string,
  options: Options<'status'>,
): Promise<{ summary: Summary; isRunning: boolean }> {
  const settings = parseSettings('status', options);
  return withLedger(directory, async (db) => {
    const summary = readSummary(db, settings.run);
    return { summary, isRunning: summary.state === 'unfinished' && isLocked(directory) };
  });
}

async function withLedger<Value>(directory: string, read: (db: LedgerDatabase) => Promise<Value>): Promise<Value> {
  const db = readLedger(directory);
  try {
    return await read(db);
  } catch (error) {
    throw isCorruptionError(error) ? createCorruptLedgerError(db.name) : error;
  } finally {
    db.close();
  }
}

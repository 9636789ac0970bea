import type { LedgerDatabase } from './ledger.js';

/** Replaces the baseline of run `runId`, so that `export` marks the same problems as known. */
export function storeBaselineEntries(db: LedgerDatabase, runId: number, entries: readonly string[]): void {
  const insert = db.prepare('INSERT OR IGNORE INTO baseline_entries VALUES (?, ?)');
  db.transaction(() => {
    db.prepare('DELETE FROM baseline_entries WHERE run = ?').run(runId);
    for (const entry of entries) insert.run(runId, entry);
  })();
}

/** Returns the lines of the baseline with which run `runId` was started. */
export function readBaselineEntries(db: LedgerDatabase, runId: number): Set<string> {
  return new Set(db.prepare<[number], string>('SELECT entry FROM baseline_entries WHERE run = ?').pluck().all(runId));
}

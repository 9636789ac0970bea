import type { LedgerDatabase } from './ledger.js';
import type { TransactionBatcher } from './transaction-batcher.js';

/** A page that worked while the run was logged in. Requesting it again shows whether the session has ended. */
export interface SessionProbe {
  url: string;
  /** A value of `ACCESS_LEVEL`. */
  accessLevel: number;
  /** The page has a private IP address. */
  isPrivate: boolean;
}

/** Keeps probes across the attempts at one run, so that resuming with expired cookies is detected. */
export interface SessionProbeStore {
  save(probe: SessionProbe): void;
  /** Returns the probes, the latest first. */
  readAll(): SessionProbe[];
}

/** Opens the probes of run `runId`. `finishRun` deletes them. */
export function createSessionProbeStore(
  db: LedgerDatabase,
  runId: number,
  transactions: TransactionBatcher,
): SessionProbeStore {
  const insert = db.prepare('REPLACE INTO session_probes (run, url, access_level, is_private) VALUES (?, ?, ?, ?)');
  const select = db.prepare<[number], { url: string; accessLevel: number; isPrivate: number }>(
    'SELECT url, access_level AS accessLevel, is_private AS isPrivate FROM session_probes WHERE run = ? ORDER BY rowid DESC',
  );
  return {
    save: ({ url, accessLevel, isPrivate }) =>
      transactions.write(() => insert.run(runId, url, accessLevel, Number(isPrivate))),
    readAll: () => select.all(runId).map((row) => ({ ...row, isPrivate: row.isPrivate === 1 })),
  };
}

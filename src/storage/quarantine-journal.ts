import type { Run } from '../model/run.js';
import type { LedgerDatabase } from './ledger.js';
import { readRun } from './runs.js';

/**
 * `moving` and `restoring` are committed before a rename is sent, so a file in either state may be at either path.
 * `cancelled` means that the file never left its path.
 */
export type MoveState = 'moving' | 'quarantined' | 'restoring' | 'restored' | 'cancelled';

/** One move of a file into quarantine. */
export interface Move {
  id: number;
  /** Relative to the source's root. */
  path: string;
  /** The file's absolute path in quarantine. */
  destination: string;
  state: MoveState;
  /** 1 once the site has been probed without the file. */
  isVerified: number;
}

const OPEN_STATES = "('moving', 'quarantined', 'restoring')";

const OPEN_MOVES_SQL = `
SELECT id, path, destination, state, is_verified AS isVerified FROM quarantine_moves
WHERE source = ? AND state IN ${OPEN_STATES} ORDER BY id DESC`;

const INSERT_MOVE_SQL = `
INSERT INTO quarantine_moves (search_run, source, path, destination, state, updated_at) VALUES (?, ?, ?, ?, 'moving', ?)`;

/** The write-ahead journal of the moves on one source. Each method commits before it returns. */
export class QuarantineJournal {
  readonly #db: LedgerDatabase;
  readonly #source: string;

  /** @param source - The source's URL without a password, or its absolute path. */
  constructor(db: LedgerDatabase, source: string) {
    this.#db = db;
    this.#source = source;
    // An entry must survive a power failure, because the rename that follows it happens on another machine.
    db.pragma('synchronous = FULL');
  }

  /** Returns the moves whose file is or may be in quarantine, the latest first. */
  readOpenMoves(): Move[] {
    return this.#db.prepare<[string], Move>(OPEN_MOVES_SQL).all(this.#source);
  }

  /** Records that `files`, which run `runId` found to be orphans, are about to be moved. */
  addMoves(runId: number, files: readonly Pick<Move, 'path' | 'destination'>[]): Move[] {
    const insert = this.#db.prepare(INSERT_MOVE_SQL);
    return this.#db.transaction(() =>
      files.map(({ path, destination }): Move => {
        const id = Number(insert.run(runId, this.#source, path, destination, Date.now()).lastInsertRowid);
        return { id, path, destination, state: 'moving', isVerified: 0 };
      }),
    )();
  }

  /** Stores the `state` and `isVerified` of each of `moves`. */
  saveMoves(moves: readonly Move[]): void {
    const update = this.#db.prepare(
      'UPDATE quarantine_moves SET state = ?, is_verified = ?, updated_at = ? WHERE id = ?',
    );
    this.#db.transaction(() => {
      for (const { id, state, isVerified } of moves) update.run(state, isVerified, Date.now(), id);
    })();
  }

  /** Records that the site needs the file of `move`, so that the same search does not move it again. */
  markNeeded(move: Move, reason: string): void {
    this.#db.prepare('UPDATE quarantine_moves SET needed_because = ? WHERE id = ?').run(reason, move.id);
  }

  /** Returns the reasons from `markNeeded` for the orphans of run `runId`, by path. */
  readNeededReasons(runId: number): Map<string, string> {
    const sql = 'SELECT path, needed_because FROM quarantine_moves WHERE search_run = ? AND needed_because IS NOT NULL';
    return new Map(this.#db.prepare<[number], [string, string]>(sql).raw().all(runId));
  }
}

/** Returns each source that has a file in quarantine. */
export function readQuarantineSources(db: LedgerDatabase): string[] {
  return db
    .prepare<[], string>(`SELECT DISTINCT source FROM quarantine_moves WHERE state IN ${OPEN_STATES}`)
    .pluck()
    .all();
}

/** Returns the latest finished run, if there is one. */
export function findLatestFinishedRun(db: LedgerDatabase): Run | undefined {
  const runId = db.prepare<[], number | null>("SELECT max(id) FROM runs WHERE state = 'finished'").pluck().get();
  return runId ? readRun(db, runId) : undefined;
}

/** Returns the paths of the sure orphans of run `runId`. */
export function readSureOrphanPaths(db: LedgerDatabase, runId: number): Set<string> {
  const sql = "SELECT path FROM orphans WHERE run = ? AND certainty = 'orphan'";
  return new Set(db.prepare<[number], string>(sql).pluck().all(runId));
}

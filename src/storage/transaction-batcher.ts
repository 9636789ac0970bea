import { open } from 'node:fs/promises';
import type { LedgerDatabase } from './ledger.js';

/** A killed process loses at most this many changes, or this much time. */
const CHANGES_PER_COMMIT = 200;
const COMMIT_INTERVAL_MS = 100;

const WAL_FLUSH_INTERVAL_MS = 250;

/** Commits changes in small batches. Each change is atomic. */
export class TransactionBatcher {
  readonly #db: LedgerDatabase;
  readonly #onError: (error: unknown) => void;
  readonly #beforeCommitCallbacks: (() => void)[] = [];
  readonly #walFlusher: WalFlusher;
  readonly #deferredChanges: (() => void)[] = [];
  #changeCount = 0;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  /**
   * @param startedAt The `performance.now()` from which the run's elapsed time is counted.
   * @param onError Called when a write fails, after which nothing more is written.
   */
  constructor(db: LedgerDatabase, runId: number, startedAt: number, onError: (error: unknown) => void) {
    this.#db = db;
    this.#onError = onError;
    this.#walFlusher = new WalFlusher(db);
    const addElapsedTime = db.prepare('UPDATE runs SET elapsed_ms = elapsed_ms + ? WHERE id = ?');
    let countedUntil = Math.round(startedAt);
    this.beforeCommit(() => {
      const now = Math.round(performance.now());
      addElapsedTime.run(now - countedUntil, runId);
      countedUntil = now;
    });
  }

  /** Registers `callback` to write changes that were buffered in memory as part of each commit. */
  beforeCommit(callback: () => void): void {
    this.#beforeCommitCallbacks.push(callback);
  }

  /** Applies the deferred changes and then `change`, within the current batch. */
  write(change: () => void): void {
    this.flushDeferred();
    this.#applyChange(change);
  }

  /** Buffers `change` until the next write or commit. Applying changes in a batch reduces their time by a third. */
  defer(change: () => void): void {
    this.#applyChange(() => this.#deferredChanges.push(change));
  }

  /** Applies the deferred changes, as the next `commit` or `write` would. */
  flushDeferred(): void {
    this.#runGuarded(() => {
      for (const change of this.#deferredChanges.splice(0)) change();
    });
  }

  commit(): void {
    this.#commit();
    if (!this.#isClosed) this.#walFlusher.flushIfDue();
  }

  /** Commits, and ignores later writes. */
  close(): void {
    this.#commit();
    this.#isClosed = true;
  }

  /** Rolls back the uncommitted changes, and ignores later writes. */
  abort(): void {
    this.#isClosed = true;
    if (this.#db.inTransaction) this.#db.exec('ROLLBACK');
  }

  #applyChange(change: () => void): void {
    this.#runGuarded(() => {
      if (!this.#db.inTransaction) {
        this.#db.exec('BEGIN');
        this.#timer = setTimeout(() => this.commit(), COMMIT_INTERVAL_MS);
      }
      change();
    });
    if (++this.#changeCount >= CHANGES_PER_COMMIT) this.commit();
  }

  #commit(): void {
    clearTimeout(this.#timer);
    this.#changeCount = 0;
    this.flushDeferred();
    this.#runGuarded(() => {
      for (const callback of this.#beforeCommitCallbacks) callback();
      if (this.#db.inTransaction) this.#db.exec('COMMIT');
    });
  }

  #runGuarded(action: () => void): void {
    if (this.#isClosed) return;
    try {
      action();
    } catch (error) {
      this.abort();
      this.#onError(error);
    }
  }
}

/**
 * Syncs the write-ahead log to disk in the background. SQLite syncs it before a checkpoint and blocks the run
 * meanwhile; this leaves little to sync. SQLite holds no lock on the log that closing a descriptor would release.
 */
export class WalFlusher {
  readonly #path: string | undefined;
  #nextFlushAt = performance.now() + WAL_FLUSH_INTERVAL_MS;

  constructor({ name }: LedgerDatabase) {
    this.#path = name === '' ? undefined : `${name}-wal`;
  }

  /** Starts a sync if `WAL_FLUSH_INTERVAL_MS` has passed since the last one ended. Call it after a commit. */
  flushIfDue(): void {
    if (this.#path === undefined || performance.now() < this.#nextFlushAt) return;
    this.#nextFlushAt = Number.POSITIVE_INFINITY;
    void syncFile(this.#path).then(
      () => {
        this.#nextFlushAt = performance.now() + WAL_FLUSH_INTERVAL_MS;
      },
      // A disk error also fails SQLite's own sync, which stops the run.
      () => {},
    );
  }
}

async function syncFile(path: string): Promise<void> {
  const file = await open(path, 'r+');
  await file.datasync().finally(() => file.close());
}

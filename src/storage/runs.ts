import type { Run, RunTarget } from '../model/run.js';
import { UsageError } from '../util/errors.js';
import type { LedgerDatabase } from './ledger.js';
import { readLastCrawledRunId } from './sites.js';
import type { TransactionBatcher } from './transaction-batcher.js';

/** The origins that have responded in a run, persisted across its attempts. */
export interface RespondedOriginStore {
  add(origin: string, isPrivate: boolean): void;
  has(origin: string): boolean;
  /** Returns a few of the origins. */
  getSample(): { origin: string; isPrivate: boolean }[];
}

type RunRow = Omit<Run, 'settings' | 'columns' | 'listLayout'> & {
  settings: string;
  columns: string;
  listLayout: string;
};

const RUN_SQL = `
SELECT id, command, label AS target, state, started_at AS startedAt, finished_at AS finishedAt, elapsed_ms AS elapsedMs,
  settings, columns, url_column AS urlColumn, coalesce(list_layout, 'null') AS listLayout
FROM runs, subject WHERE id = coalesce(?, (SELECT max(id) FROM runs))`;

const OLD_RUN_IDS_SQL =
  'SELECT id FROM runs WHERE id NOT IN (SELECT id FROM runs ORDER BY id DESC LIMIT ?) AND id IS NOT ?';

const TABLES_WITH_COLUMN_SQL = `
SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c
WHERE t.type = 'table' AND t.sql NOT LIKE 'CREATE VIRTUAL%' AND c.name = ?`;

const DELETE_REFERRERS_SQL =
  "INSERT INTO referrers (referrers, rowid, targets) SELECT 'delete', id, targets FROM pages WHERE run = ?";

const IN_RETAINED_RUN_SQL = 'run IN (SELECT id FROM runs) AND address_id = a.id';

// A URL that disappears permanently is `gone` in exactly one run, so only those URLs are candidates.
const DELETE_UNUSED_URLS_SQL = `
DELETE FROM addresses AS a WHERE id IN (SELECT address_id FROM changes WHERE run = ? AND change = 'gone')
AND NOT EXISTS (SELECT 1 FROM results WHERE ${IN_RETAINED_RUN_SQL}) AND NOT EXISTS (SELECT 1 FROM standings WHERE ${IN_RETAINED_RUN_SQL})
AND NOT EXISTS (SELECT 1 FROM members WHERE address_id = a.id)
AND NOT EXISTS (SELECT 1 FROM referrers WHERE referrers MATCH a.id)
AND id NOT IN (SELECT address_id FROM saved_paths)
AND id NOT IN (SELECT address_id FROM list_rows WHERE run IN (SELECT id FROM runs WHERE state <> 'finished'))`;

/**
 * Returns run `runId`, or the latest run if that is undefined.
 * @throws UsageError if there is no such run.
 */
export function readRun(db: LedgerDatabase, runId?: number): Run {
  const run = findRun(db, runId);
  if (run) return run;

  const runIds = db.prepare<[], number>('SELECT id FROM runs ORDER BY id').pluck().all();
  if (runIds.length === 0) throw new UsageError(`${db.name} holds no run yet.`);
  const choices = runIds.length > 10 ? `${runIds[0]} to ${runIds.at(-1)}` : runIds.join(', ');
  throw new UsageError(`--run needs the number of a run in this ledger (${choices}), not ${runId}.`);
}

/** As `readRun`, but returns undefined if there is no such run. */
export function findRun(db: LedgerDatabase, runId?: number): Run | undefined {
  const row = db.prepare<[number | null], RunRow>(RUN_SQL).get(runId ?? null);
  return (
    row && {
      ...row,
      settings: JSON.parse(row.settings),
      columns: JSON.parse(row.columns),
      listLayout: JSON.parse(row.listLayout),
    }
  );
}

/** Returns the command and target of the ledger, or undefined before its first run. */
export function readRunTarget(db: LedgerDatabase): RunTarget | undefined {
  return db.prepare<[], RunTarget>('SELECT command, target, label FROM subject').get();
}

/** Returns the run that can be resumed, if there is one. */
export function findUnfinishedRun(db: LedgerDatabase): Run | undefined {
  const id = db.prepare<[], number>("SELECT id FROM runs WHERE state = 'unfinished'").pluck().get();
  return id === undefined ? undefined : readRun(db, id);
}

/** Marks any unfinished run as abandoned, inserts a new run and returns its id. */
export function beginRun(db: LedgerDatabase, { command, target, label }: RunTarget, settings: object): number {
  if (!readRunTarget(db)) db.prepare('INSERT INTO subject VALUES (?, ?, ?)').run(command, target, label);
  db.exec("UPDATE runs SET state = 'abandoned' WHERE state = 'unfinished'; DELETE FROM origins");
  const insert = db.prepare('INSERT INTO runs (started_at, settings) VALUES (?, ?)');
  return Number(insert.run(Date.now(), JSON.stringify(settings)).lastInsertRowid);
}

/** Stores the `settings` of a new attempt, and makes transient failures pending again. */
export function resumeRun(db: LedgerDatabase, runId: number, settings: object): void {
  db.prepare('UPDATE runs SET settings = ? WHERE id = ?').run(JSON.stringify(settings), runId);
  deleteTransientFailures(db, runId);
}

/** Deletes the results whose failure may be temporary or local to this machine, which makes their URLs pending. */
export function deleteTransientFailures(db: LedgerDatabase, runId: number): void {
  const sql = `
    DELETE FROM results WHERE run = ? AND verdict = 'unverified' AND reason NOT IN ('blocked', 'login_required')`;
  db.prepare(sql).run(runId);
}

/** Marks run `runId` as finished, and deletes all but the latest `keep` runs. */
export function finishRun(db: LedgerDatabase, runId: number, finishedAt: number, keep: number): void {
  db.transaction(() => {
    db.prepare("UPDATE runs SET state = 'finished', finished_at = ? WHERE id = ?").run(finishedAt, runId);
    db.exec('DELETE FROM origins; DELETE FROM session_probes');
    pruneRuns(db, runId, keep);
  })();
}

/**
 * Deletes all but the latest `keep` runs, of which `runId` is the last. The last run that could crawl a start page is
 * also retained, however long the outage.
 */
export function pruneRuns(db: LedgerDatabase, runId: number, keep: number): void {
  if (runId <= keep) return;
  const selectOldRunIds = db.prepare<[number, number | null], number>(OLD_RUN_IDS_SQL).pluck();
  deleteRunRows(db, selectOldRunIds.all(keep, readLastCrawledRunId(db, runId) ?? null));
}

/** Deletes run `runId` in one transaction, with any abandoned run that would then be the latest. */
export function deleteStoredRun(db: LedgerDatabase, runId: number): void {
  const sql = `
    SELECT id FROM runs WHERE id = @runId OR id > (SELECT max(id) FROM runs WHERE state != 'abandoned' AND id != @runId)`;
  db.transaction(() => deleteRunRows(db, db.prepare<[object], number>(sql).pluck().all({ runId })))();
}

/** Counts the runs that were not abandoned. */
export function countRuns(db: LedgerDatabase): number {
  return db.prepare<[], number>("SELECT count(*) FROM runs WHERE state != 'abandoned'").pluck().get() ?? 0;
}

function deleteRunRows(db: LedgerDatabase, runIds: readonly number[]): void {
  const selectTablesWithColumn = db.prepare<[string], string>(TABLES_WITH_COLUMN_SQL).pluck();
  const executeForEachRun = (sql: string) => {
    for (const id of runIds) db.prepare(sql).run(id);
  };
  executeForEachRun(DELETE_REFERRERS_SQL);
  for (const table of selectTablesWithColumn.all('site_id')) {
    executeForEachRun(`DELETE FROM ${table} WHERE site_id IN (SELECT id FROM sites WHERE run = ?)`);
  }
  executeForEachRun('DELETE FROM runs WHERE id = ?');
  executeForEachRun(DELETE_UNUSED_URLS_SQL);
  for (const table of selectTablesWithColumn.all('run')) executeForEachRun(`DELETE FROM ${table} WHERE run = ?`);
}

/** Creates the store that prevents a resumed run from mistaking a ban for a dead host. */
export function createRespondedOriginStore(db: LedgerDatabase, transactions: TransactionBatcher): RespondedOriginStore {
  const insert = db.prepare('INSERT OR IGNORE INTO origins (origin, is_private) VALUES (?, ?)');
  const selectOne = db.prepare('SELECT 1 FROM origins WHERE origin = ?');
  const selectSample = db.prepare<[], [string, number]>('SELECT origin, is_private FROM origins LIMIT 6').raw();
  return {
    add: (origin, isPrivate) => transactions.write(() => insert.run(origin, Number(isPrivate))),
    has: (origin) => selectOne.get(origin) !== undefined,
    getSample: () => selectSample.all().map(([origin, isPrivate]) => ({ origin, isPrivate: isPrivate === 1 })),
  };
}

/** Returns the ids of the latest `limit` runs that were not abandoned, in ascending order. */
export function readRecentRunIds(db: LedgerDatabase, limit: number): number[] {
  const sql = "SELECT id FROM runs WHERE state != 'abandoned' ORDER BY id DESC LIMIT ?";
  return db.prepare<[number], number>(sql).pluck().all(limit).reverse();
}

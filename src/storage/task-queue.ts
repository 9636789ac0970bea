import type { Statement } from 'better-sqlite3';
import { LARGE_HOST_TASK_COUNT, type TaskQueue } from '../scheduler/scheduler.js';
import type { LedgerDatabase } from './ledger.js';
import { getHost } from './urls.js';

/** A URL to check, with its id in the ledger. */
export interface Task {
  id: number;
  url: string;
}

// The tables are temporary because they can be derived from the ledger: a URL is pending while it has no result.
const CREATE_TABLES_SQL = `
PRAGMA temp.cache_size = -4000;
CREATE TEMP TABLE queue (host TEXT, id INTEGER, PRIMARY KEY (host, id)) WITHOUT ROWID;
CREATE TEMP TABLE queued_hosts (host TEXT PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX temp.queued_hosts_by_size ON queued_hosts (size);`;

const REBUILD_HOSTS_SQL = 'REPLACE INTO queued_hosts SELECT host, count(*) FROM queue GROUP BY host';

const NEXT_HOST_SQL = `
SELECT * FROM (SELECT host, size FROM queued_hosts WHERE size > ${LARGE_HOST_TASK_COUNT} ORDER BY size DESC LIMIT 1)
UNION ALL SELECT * FROM (SELECT host, size FROM queued_hosts ORDER BY size LIMIT 1) LIMIT 1`;

// With a bare parameter as its LIMIT, SQLite would plan the query again on every call.
const FIRST_TASKS_SQL = `
SELECT id, url FROM queue CROSS JOIN addresses USING (id) WHERE queue.host = ? ORDER BY id LIMIT ? + 0`;

/** The pending URLs of a run, by host. They are kept on disk so that memory use does not grow with their number. */
export class SqliteTaskQueue implements TaskQueue<Task> {
  /** The number of tasks that are queued, or taken and not yet done. */
  pendingCount = 0;
  queuedHostCount = 0;
  readonly #db: LedgerDatabase;
  readonly #insertTask: Statement<[string, number]>;
  readonly #insertHost: Statement<[string]>;
  readonly #incrementHostSize: Statement<[string]>;
  readonly #selectNextHost: Statement<[], { host: string; size: number }>;
  readonly #deleteHost: Statement<[string]>;
  readonly #selectFirstTasks: Statement<[string, number], [id: number, url: string]>;
  readonly #deleteTasks: Statement<[string, number]>;

  constructor(db: LedgerDatabase) {
    this.#db = db.exec(CREATE_TABLES_SQL);
    this.#insertTask = db.prepare('INSERT OR IGNORE INTO queue VALUES (?, ?)');
    this.#insertHost = db.prepare('INSERT INTO queued_hosts VALUES (?, 1)');
    this.#incrementHostSize = db.prepare('UPDATE queued_hosts SET size = size + 1 WHERE host = ?');
    this.#selectNextHost = db.prepare(NEXT_HOST_SQL);
    this.#deleteHost = db.prepare('DELETE FROM queued_hosts WHERE host = ?');
    this.#selectFirstTasks = db.prepare<[string, number], [number, string]>(FIRST_TASKS_SQL).raw();
    this.#deleteTasks = db.prepare('DELETE FROM queue WHERE host = ? AND id <= ?');
  }

  add({ id, url }: Task): void {
    const host = getHost(url);
    this.pendingCount += this.#insertTask.run(host, id).changes;
    if (this.#incrementHostSize.run(host).changes === 0) this.queuedHostCount += this.#insertHost.run(host).changes;
  }

  /** Queues the URLs that `urlIdsSql` selects as `address_id` and that have no result in run `@runId`. */
  addPending(urlIdsSql: string, parameters: { runId: number }): void {
    const insert = `
      INSERT OR IGNORE INTO queue SELECT host, id FROM (${urlIdsSql}) requested CROSS JOIN addresses ON id = requested.address_id
      WHERE NOT EXISTS (SELECT 1 FROM results WHERE run = @runId AND address_id = requested.address_id)`;
    this.pendingCount += this.#db.prepare(insert).run(parameters).changes;
  }

  /** Rebuilds the table of queued hosts. Call it after `addPending`. */
  rebuildHostQueue(): void {
    this.#db.exec(REBUILD_HOSTS_SQL);
    this.queuedHostCount = Number(this.#db.prepare('SELECT count(*) FROM queued_hosts').pluck().get());
  }

  /** Removes and returns the largest host if it has more than `LONG_HOST_ROWS` tasks, and otherwise the smallest. */
  dequeueHost(): { host: string; size: number } | undefined {
    const nextHost = this.queuedHostCount > 0 ? this.#selectNextHost.get() : undefined;
    this.queuedHostCount = nextHost ? this.queuedHostCount - this.#deleteHost.run(nextHost.host).changes : 0;
    return nextHost;
  }

  /** Records that a dequeued task has ended, which removes it from `pending`. */
  markDone(): void {
    this.pendingCount--;
  }

  /** Removes and returns up to `count` tasks of `host`, by id. */
  dequeueTasks(host: string, count: number): Task[] {
    const tasks = this.#selectFirstTasks.all(host, count).map(([id, url]) => ({ id, url }));
    const lastTask = tasks.at(-1);
    if (lastTask) this.#deleteTasks.run(host, lastTask.id);
    return tasks;
  }
}

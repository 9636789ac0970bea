import type { ApplicationSummary } from '../model/summary.js';
import type { LedgerDatabase } from './ledger.js';

/** Stores the applications that run `runId` recognized, replacing those of an earlier attempt. */
export function storeApplications(
  db: LedgerDatabase,
  runId: number,
  applications: readonly ApplicationSummary[],
): void {
  db.prepare('DELETE FROM application_directories WHERE run = ?').run(runId);
  const insert = db.prepare('INSERT INTO application_directories VALUES (?, ?, ?, ?, ?, ?, ?, ?)');
  for (const { name, root, dumpCreatedAt, directories } of applications) {
    for (const { path, count, bytes, isInactive } of directories) {
      insert.run(runId, name, root, dumpCreatedAt, path, count, bytes, Number(isInactive));
    }
  }
}

type DirectoryRow = Omit<ApplicationSummary, 'directories'> & {
  path: string;
  count: number;
  bytes: number;
  isInactive: number;
};

const DIRECTORIES_SQL = `
SELECT application AS name, root, dump_created_at AS dumpCreatedAt, path, count, bytes, is_inactive AS isInactive
FROM application_directories WHERE run = ? ORDER BY rowid`;

/** Returns the applications that run `runId` recognized. */
export function readApplications(db: LedgerDatabase, runId: number): ApplicationSummary[] {
  const applications = new Map<string, ApplicationSummary>();
  for (const { name, root, dumpCreatedAt, ...totals } of db
    .prepare<[number], DirectoryRow>(DIRECTORIES_SQL)
    .all(runId)) {
    const application = applications.get(`${name}/${root}`) ?? { name, root, dumpCreatedAt, directories: [] };
    application.directories.push({ ...totals, isInactive: totals.isInactive === 1 });
    applications.set(`${name}/${root}`, application);
  }
  return [...applications.values()];
}

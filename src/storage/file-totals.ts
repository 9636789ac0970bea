import { formatPath } from '../file-sources/file-path.js';
import type { Run } from '../model/run.js';
import type { FilesSummary, FileTotals, OrphansSummary } from '../model/summary.js';
import { readAccessLogSummary } from './access-logs.js';
import { readApplications } from './applications.js';
import type { LedgerDatabase } from './ledger.js';

const MAX_REPORTED_DIRECTORIES = 1000;
const TOTALS_COLUMNS = 'count(*) AS count, coalesce(sum(size), 0) AS bytes';

const LISTING_TOTALS_SQL = `
SELECT source, file_totals.*, directory_totals.* FROM listings,
  (SELECT ${TOTALS_COLUMNS} FROM files WHERE run = @id AND NOT is_ignored) file_totals,
  (SELECT count(*) AS folders, count(*) FILTER (WHERE NOT is_listed) AS pendingFolders, count(fault) AS incompleteFolders
   FROM folders WHERE run = @id) directory_totals
WHERE run = @id`;

const DIRECTORY_ERRORS_SQL = `
SELECT path AS folder, fault AS detail FROM folders WHERE run = ? AND fault IS NOT NULL
ORDER BY path LIMIT ${MAX_REPORTED_DIRECTORIES}`;

// Trimming every character except "/" from the end of a path leaves its directory.
const ORPHANS_BY_DIRECTORY_SQL = `
SELECT rtrim(rtrim(path, replace(path, '/', '')), '/') AS folder, ${TOTALS_COLUMNS} FROM orphans
WHERE run = ? AND certainty = 'orphan' GROUP BY folder ORDER BY bytes DESC, folder LIMIT ${MAX_REPORTED_DIRECTORIES}`;

/** Returns the parts of a summary that only the `files` and `orphans` commands have. */
export function readFileSummaries(db: LedgerDatabase, run: Run): { files?: FilesSummary; orphans?: OrphansSummary } {
  if (run.command !== 'files' && run.command !== 'orphans') return {};
  const totals = db.prepare<[object], Omit<FilesSummary, 'faults'>>(LISTING_TOTALS_SQL).get({ id: run.id });
  const faults = db
    .prepare<[number], FilesSummary['faults'][number]>(DIRECTORY_ERRORS_SQL)
    .all(run.id)
    .map(formatDirectoryPath);
  return {
    ...(totals && { files: { ...totals, faults } }),
    ...(run.command === 'orphans' && { orphans: readOrphansSummary(db, run.id) }),
  };
}

function readOrphansSummary(db: LedgerDatabase, runId: number): OrphansSummary {
  const doubts = db.prepare<[number], string>('SELECT doubts FROM orphan_searches WHERE run = ?').pluck().get(runId);
  const selectTotals = db.prepare<[number, string], FileTotals>(
    `SELECT ${TOTALS_COLUMNS} FROM orphans WHERE run = ? AND certainty = ?`,
  );
  const applications = readApplications(db, runId);
  const readTotals = (certainty: string) => selectTotals.get(runId, certainty) ?? { count: 0, bytes: 0 };
  const accessLog = readAccessLogSummary(db, runId);
  return {
    ...(accessLog && { accessLog }),
    compared: doubts !== undefined,
    orphan: readTotals('orphan'),
    unsure: readTotals('unsure'),
    doubts: JSON.parse(doubts ?? '[]'),
    folders: db
      .prepare<[number], OrphansSummary['folders'][number]>(ORPHANS_BY_DIRECTORY_SQL)
      .all(runId)
      .map(formatDirectoryPath),
    ...(applications.length > 0 && { applications }),
  };
}

function formatDirectoryPath<Row extends { folder: string }>(row: Row): Row {
  return { ...row, folder: formatPath(row.folder) || '.' };
}

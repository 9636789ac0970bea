import { formatPath } from '../file-sources/file-path.js';
import type { OrphansFilter, OrphanViewRow } from '../model/views.js';
import { readAccessLogSummary } from './access-logs.js';
import { IS_NEW_ORPHAN_SQL, readChangeSummary } from './history.js';
import type { LedgerDatabase } from './ledger.js';
import { isoTimeSql } from './query.js';

// Without the earlier run, every orphan would seem new.
const NEW_FILTER_SQL = `${IS_NEW_ORPHAN_SQL} AND EXISTS (SELECT 1 FROM runs WHERE id = @since)`;
const CERTAINTY_FILTER_SQL = '(@kind IS NULL OR certainty = @kind)';

const HIT_COLUMNS_SQL = `, coalesce(hits, 0) AS hits, ${isoTimeSql('last_hit')} AS last_hit`;

/** Returns the positions of the orphans of `kind`, or of any kind, whose display path `isSelected`, the largest first. */
export function readOrphanPositions(
  db: LedgerDatabase,
  runId: number,
  isSelected: (path: string) => boolean,
  kind?: OrphansFilter['kind'],
  since?: number,
): number[] {
  const isNew = kind === 'new';
  const select = db.prepare<[object], [number, string]>(`
    SELECT position, path FROM orphans WHERE run = @runId AND ${isNew ? NEW_FILTER_SQL : CERTAINTY_FILTER_SQL}
    ORDER BY size DESC, position`);
  const parameters = isNew ? { since: since ?? readChangeSummary(db, runId)?.since ?? null } : { kind: kind ?? null };
  const positions: number[] = [];
  for (const [position, path] of select.raw().iterate({ runId, ...parameters })) {
    if (isSelected(formatPath(path))) positions.push(position);
  }
  return positions;
}

/** Returns the rows of orphans.csv at `positions`, in that order. */
export function readOrphansByPosition(db: LedgerDatabase, runId: number, positions: number[]): OrphanViewRow[] {
  const select = db.prepare<[string, number], OrphanViewRow>(`
    SELECT o.path, url, size, ${isoTimeSql('modified')} AS modified, certainty, why
      ${readAccessLogSummary(db, runId) ? HIT_COLUMNS_SQL : ''}
    FROM json_each(?) requested CROSS JOIN orphans o ON o.run = ? AND position = requested.value
    LEFT JOIN file_hits h ON h.run = o.run AND h.path = o.path`);
  return select.all(JSON.stringify(positions), runId).map((row) => ({ ...row, path: formatPath(row.path) }));
}

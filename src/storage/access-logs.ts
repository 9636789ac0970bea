import type { AccessLogSummary } from '../model/summary.js';
import type { LedgerDatabase } from './ledger.js';
import { isoTimeSql } from './query.js';

/** The successful requests for one file. */
export interface FileHits {
  count: number;
  /** Null if the log has no times. */
  lastHitMs: number | null;
}

/** What the ledger keeps of a run's access logs. It keeps no client address, User-Agent or query. */
export interface AccessLogRecord {
  totals: { requests: number; unreadableLines: number; firstRequestMs: number | null; lastRequestMs: number | null };
  hitsByPath: Map<string, FileHits>;
}

const SUMMARY_SQL = `
SELECT ${isoTimeSql('first_request')} AS firstRequest, ${isoTimeSql('last_request')} AS lastRequest, requests,
  unreadable_lines AS unreadableLines, (SELECT count(*) FROM file_hits WHERE run = access_logs.run) AS requestedFiles
FROM access_logs WHERE run = ?`;

/** Stores the access logs of run `runId`, replacing those of an earlier attempt. */
export function storeAccessLog(db: LedgerDatabase, runId: number, { totals, hitsByPath }: AccessLogRecord): void {
  db.prepare(
    'REPLACE INTO access_logs VALUES (@runId, @firstRequestMs, @lastRequestMs, @requests, @unreadableLines)',
  ).run({ runId, ...totals });
  db.prepare('DELETE FROM file_hits WHERE run = ?').run(runId);
  const insert = db.prepare('INSERT INTO file_hits VALUES (?, ?, ?, ?)');
  for (const [path, { count, lastHitMs }] of hitsByPath) insert.run(runId, path, count, lastHitMs);
}

/** Returns undefined if run `runId` has read no access log. */
export function readAccessLogSummary(db: LedgerDatabase, runId: number): AccessLogSummary | undefined {
  return db.prepare<[number], AccessLogSummary>(SUMMARY_SQL).get(runId);
}

import { createVerdictCounts, type Verdict } from '../model/result.js';
import type { ReasonCount } from '../model/summary.js';
import type { LedgerDatabase } from './ledger.js';
import { readSites } from './sites.js';

const ROWS_PER_BATCH = 50_000;

const LIST_URL_IDS_SQL =
  'SELECT address_id FROM list_rows WHERE run = @runId AND position >= @start AND position < @end';
const SITE_URL_IDS_SQL = 'SELECT address_id FROM members WHERE site_id = @siteId';

const URL_COUNT_SQL = `
SELECT (SELECT count(DISTINCT address_id) FROM list_rows WHERE run = @runId)
  + (SELECT count(DISTINCT address_id) FROM sites JOIN members ON site_id = id WHERE run = @runId)`;

/** Yields the row counts of a list or crawl in batches, so one verdict and reason may occur more than once. */
export function* readReasonCounts(db: LedgerDatabase, runId: number): Generator<ReasonCount> {
  const countListBatch = createReasonCounter(db, LIST_URL_IDS_SQL);
  for (let start = 0, rowCount = countListRows(db, runId); start <= rowCount; start += ROWS_PER_BATCH) {
    yield* countListBatch({ runId, start, end: start + ROWS_PER_BATCH });
  }
  const countSite = createReasonCounter(db, SITE_URL_IDS_SQL);
  for (const site of readSites(db, runId)) yield* countSite({ runId, siteId: site.id });
}

// Grouping requires a sort, so the `ok` rows, which are the majority, are counted as the remainder.
function createReasonCounter(db: LedgerDatabase, urlIdsSql: string): (parameters: object) => ReasonCount[] {
  const countAll = db.prepare<[object], number>(`SELECT count(*) FROM (${urlIdsSql})`).pluck();
  const countNotOk = db.prepare<[object], ReasonCount>(`
    SELECT coalesce(verdict, 'pending') AS verdict, coalesce(reason, '') AS reason, count(*) AS count
    FROM (${urlIdsSql}) input LEFT JOIN results r ON r.run = @runId AND r.address_id = input.address_id
    WHERE r.verdict IS NOT 'ok' GROUP BY r.verdict, r.reason`);
  return (parameters) => {
    const reasonCounts = countNotOk.all(parameters);
    const count = reasonCounts.reduce(
      (remaining, reasonCount) => remaining - reasonCount.count,
      countAll.get(parameters) ?? 0,
    );
    return [...reasonCounts, { verdict: 'ok', reason: '', count }];
  };
}

/** Counts the input rows of run `runId`, which is 0 unless it is a check. */
export function countInputRows(db: LedgerDatabase, runId: number): number {
  const sql = 'SELECT coalesce(row_number, position) FROM list_rows WHERE run = ? ORDER BY position DESC LIMIT 1';
  return db.prepare<[number], number>(sql).pluck().get(runId) ?? 0;
}

/** Counts the entries of run `runId`, one for each URL of each input row. Their positions are contiguous from 1. */
export function countListRows(db: LedgerDatabase, runId: number): number {
  const selectMaxPosition = db.prepare<[number], number | null>('SELECT max(position) FROM list_rows WHERE run = ?');
  return selectMaxPosition.pluck().get(runId) ?? 0;
}

/** Counts the distinct URLs of run `runId`. */
export function countUrls(db: LedgerDatabase, runId: number): number {
  return db.prepare<[object], number>(URL_COUNT_SQL).pluck().get({ runId }) ?? 0;
}

/** Counts the verdicts of a run's distinct URLs, excluding pending ones. */
export function countResults(db: LedgerDatabase, runId: number): Record<Verdict, number> {
  const select = db.prepare<[number], [Verdict, number]>(
    'SELECT verdict, count(*) FROM results WHERE run = ? GROUP BY verdict',
  );
  return { ...createVerdictCounts(), ...Object.fromEntries(select.raw().all(runId)) };
}

/** Counts the verdicts of a run's rows, in which a URL may occur more than once. */
export function countRowVerdicts(db: LedgerDatabase, runId: number): Record<Verdict, number> {
  const verdicts = createVerdictCounts();
  for (const { verdict, count } of readReasonCounts(db, runId)) verdicts[verdict] += count;
  return verdicts;
}

import type { Result } from '../model/result.js';
import type { LedgerDatabase } from './ledger.js';
import { decodeResult, RESULT_JSON_SQL } from './result-columns.js';
import { countListRows } from './result-counts.js';

/** Lets run `runId` reuse the `ok` results of run `since` that were checked at or after `minCheckedAt`. */
export interface ResultReusePolicy {
  runId: number;
  since: number;
  minCheckedAt: number;
}

const ROWS_PER_BATCH = 50_000;

/** A condition on alias `r` of table `results`. */
const IS_REUSABLE_SQL = "r.run = @since AND r.verdict = 'ok' AND r.checked_at >= @minCheckedAt";

// A broken link is fixed on the referring page as often as at its target.
const PAGES_TO_REFETCH_SQL = `
SELECT source_id FROM bad_links WHERE run = @since
UNION SELECT id FROM issues JOIN addresses USING (url) WHERE run = @since AND issue = 'missing_anchor'`;

/** Yields functions that each copy the reusable results for one batch of list rows. */
export function* copyReusableResults(db: LedgerDatabase, policy: ResultReusePolicy): Generator<() => void> {
  const columns = db
    .prepare<[], string>("SELECT name FROM pragma_table_info('results') WHERE name <> 'run'")
    .pluck()
    .all();
  const copy = db.prepare(`
    INSERT OR IGNORE INTO results (run, ${columns}) SELECT @runId, ${columns.map((name) => `r.${name}`)}
    FROM list_rows l CROSS JOIN results r ON r.address_id = l.address_id AND ${IS_REUSABLE_SQL}
    WHERE l.run = @runId AND position > @after AND position <= @after + ${ROWS_PER_BATCH}`);
  for (let after = 0, rowCount = countListRows(db, policy.runId); after < rowCount; after += ROWS_PER_BATCH) {
    yield () => copy.run({ ...policy, after });
  }
}

/** Returns a function that finds the reusable result of a URL from an earlier crawl. */
export function createCachedResultLookup(
  db: LedgerDatabase,
  policy: ResultReusePolicy,
): (urlId: number) => Result | undefined {
  const refetchUrlIds = new Set(db.prepare<[object], number>(PAGES_TO_REFETCH_SQL).pluck().all(policy));
  const select = db
    .prepare<[object], string>(
      `SELECT ${RESULT_JSON_SQL} FROM results r WHERE r.address_id = @urlId AND ${IS_REUSABLE_SQL}`,
    )
    .pluck();
  return (urlId) => {
    const row = refetchUrlIds.has(urlId) ? undefined : select.get({ ...policy, urlId });
    return row === undefined ? undefined : decodeResult(JSON.parse(row));
  };
}

import {
  CHANGE_KINDS,
  type Change,
  type ChangeKind,
  FAILING_VERDICTS,
  type HistoryEntry,
  type UrlResult,
  type UrlState,
} from '../model/change.js';
import type { Reason, Verdict } from '../model/result.js';
import type { Run } from '../model/run.js';
import type { ChangeSummary } from '../model/summary.js';
import type { Range } from '../model/views.js';
import { parseChangeSummary, serializeChangeSummary } from './change-summary-json.js';
import type { LedgerDatabase } from './ledger.js';
import { BATCH_ROWS, displayUrlSql } from './query.js';

/** A URL that is not `ok` with the same final URL in both of two runs. */
export interface UrlDifference {
  urlId: number;
  url: string;
  /** Undefined if the earlier run has no state for the URL. */
  before: UrlState | undefined;
  /** Undefined if the later run has no result for the URL. */
  now: UrlResult | undefined;
  /** The reason in the earlier run's own result; empty if it had none. */
  previousReason: Reason;
  /** For a URL that is missing from the later run: the sites on which it was last seen. */
  sites: string[];
  wasUnseen: boolean;
}

type DifferenceRow = [
  urlId: number,
  url: string,
  before: [Verdict | null, string, number | null, number | null],
  now: [Verdict | null, Reason, number | null, string, number | null, number | null],
  unseenOnSite: string | null,
  sites: string[],
  previousReason: Reason,
];

interface SitesWithGaps {
  withGap: Set<string>;
  withNewGap: Set<string>;
}

interface HistoryWriter {
  /** Stores `entries` in one transaction. */
  add(entries: readonly HistoryEntry[]): void;
  /** Stores `summary`, which marks the comparison as complete. */
  close(summary: ChangeSummary): void;
}

type ChangeRow = [urlId: number, url: string, before: string, after: string, Reason, status: number | null];

const URLS_PER_BATCH = 5000;

/**
 * Returns the SQL for each field of a `UrlState`. `s` and `r` are the aliases of one run's rows in `standings` and
 * `results`; either row may be null.
 */
export const urlStateColumnsSql = (s: string, r: string) => ({
  verdict: `coalesce(${s}.verdict, ${r}.verdict)`,
  finalUrl: `coalesce(${s}.final_url, iif(${r}.verdict = 'ok', ${r}.final_url, ''))`,
  lastOkAt: `iif(${r}.verdict = 'ok', ${r}.checked_at, ${s}.worked_at)`,
  failingSince: `coalesce(${s}.failing_since, iif(${r}.verdict IN ('${FAILING_VERDICTS.join("', '")}'), ${r}.checked_at, NULL))`,
});

const IN_BATCH_SQL = 'address_id > @after AND address_id <= @upTo';

const PRESENT_URL_IDS_SQL = `
SELECT address_id FROM results r WHERE run = @runId AND ${IN_BATCH_SQL} AND NOT (verdict = 'ok' AND EXISTS (
  SELECT 1 FROM results WHERE run = @since AND address_id = r.address_id AND verdict = 'ok' AND final_url = r.final_url))`;

const MISSING_URL_IDS_SQL = `
SELECT address_id FROM (
  SELECT address_id FROM results WHERE run = @since AND ${IN_BATCH_SQL}
  UNION ALL SELECT address_id FROM standings WHERE run = @since AND ${IN_BATCH_SQL} AND unseen_on IS NOT NULL) known
WHERE NOT EXISTS (SELECT 1 FROM results WHERE run = @runId AND address_id = known.address_id)
AND address_id NOT IN (SELECT value FROM json_each(@earlierIds))`;

// A start URL that was entered without a scheme has one only in the runs in which it responded.
const EARLIER_START_IDS_SQL = `
SELECT json_group_object(later.start_id, earlier.start_id) FROM sites later
JOIN sites earlier ON earlier.run = @since AND earlier.name = later.name
WHERE later.run = @runId AND later.start_id <> earlier.start_id`;

const EARLIER_URL_ID_SQL = "coalesce(@earlierIds ->> ('$.' || a.id), a.id)";

const createDifferencesSql = (ids: string) => `
SELECT json_array(a.id, ${displayUrlSql('a')}, json_array(${Object.values(urlStateColumnsSql('s', 'p'))}),
  json_array(r.verdict, r.reason, r.status, r.final_url, r.checked_at, r.redirects ->> '$[#-1].status'), s.unseen_on,
  json(iif(r.verdict IS NOT NULL, '[]', (
    SELECT json_group_array(name) FROM members m CROSS JOIN sites ON sites.id = site_id
    WHERE m.address_id = a.id AND sites.run = @since))), coalesce(p.reason, ''))
FROM (${ids}) requested CROSS JOIN addresses a ON a.id = requested.address_id
LEFT JOIN results r ON r.run = @runId AND r.address_id = a.id
LEFT JOIN results p ON p.run = @since AND p.address_id = ${EARLIER_URL_ID_SQL}
LEFT JOIN standings s ON s.run = @since AND s.address_id = ${EARLIER_URL_ID_SQL}`;

// A gap at a page that has never been `ok` cannot hide a known URL.
const SITES_WITH_GAPS_SQL = `
SELECT name, max(kind = 'start' OR NOT EXISTS (
  SELECT 1 FROM sites earlier JOIN gaps same ON same.site_id = earlier.id
  WHERE earlier.run = @since AND earlier.name = sites.name AND same.url = gaps.url AND same.kind = gaps.kind))
FROM sites JOIN gaps ON site_id = sites.id LEFT JOIN addresses a ON a.url = gaps.url
LEFT JOIN results p ON p.run = @since AND p.address_id = a.id
LEFT JOIN standings s ON s.run = @since AND s.address_id = a.id
WHERE sites.run = @runId AND (kind IN ('start', 'sitemap') OR ${urlStateColumnsSql('s', 'p').lastOkAt} IS NOT NULL)
GROUP BY name`;

const CHANGE_RANGE_SQL = `
SELECT url, change, before, after, coalesce(reason, '') AS reason, status FROM (
  SELECT * FROM changes WHERE run = @runId AND change = @kind ORDER BY url, address_id LIMIT @limit OFFSET @offset)
LEFT JOIN results USING (run, address_id)`;

const CHANGE_BATCH_SQL = `
SELECT address_id, url, before, after, coalesce(reason, ''), status FROM changes LEFT JOIN results USING (run, address_id)
WHERE run = ? AND change = ? AND (url, address_id) > (?, ?) ORDER BY url, address_id LIMIT ${BATCH_ROWS}`;

/** Whether an orphan of `@runId` is new since `@since`. Without a file source, every finding is unsure and counts. */
export const IS_NEW_ORPHAN_SQL = `
(certainty = 'orphan' OR NOT EXISTS (SELECT 1 FROM listings WHERE run = @runId))
AND (path, url) NOT IN (SELECT path, url FROM orphans WHERE run = @since)`;

const NEW_ORPHANS_SQL = `SELECT count(*) FROM orphans WHERE run = @runId AND ${IS_NEW_ORPHAN_SQL}`;

/** Returns the id of the last finished run before `runId`. */
export function readPreviousRunId(db: LedgerDatabase, runId: number): number | undefined {
  const sql = "SELECT max(id) FROM runs WHERE id < ? AND state = 'finished'";
  return db.prepare<[number], number | null>(sql).pluck().get(runId) ?? undefined;
}

/**
 * Yields the differences between `run` and run `since` in batches, which may be empty. No URL counts as missing from an
 * unfinished run.
 */
export function* readDifferences(db: LedgerDatabase, run: Run, since: number): Generator<UrlDifference[]> {
  const ids =
    run.state === 'finished' ? `${PRESENT_URL_IDS_SQL} UNION ALL ${MISSING_URL_IDS_SQL}` : PRESENT_URL_IDS_SQL;
  const select = db.prepare<[object], string>(createDifferencesSql(ids)).pluck();
  const lastId = db.prepare<[], number | null>('SELECT max(id) FROM addresses').pluck().get() ?? 0;
  const earlierIds = db.prepare<[object], string>(EARLIER_START_IDS_SQL).pluck().get({ runId: run.id, since });
  for (let after = 0; after < lastId; after += URLS_PER_BATCH) {
    const parameters = { runId: run.id, since, earlierIds, after, upTo: after + URLS_PER_BATCH };
    yield select.all(parameters).map((row) => toDifference(JSON.parse(row)));
  }
}

function toDifference([urlId, url, before, now, unseenOnSite, sites, previousReason]: DifferenceRow): UrlDifference {
  const [previousVerdict, previousFinalUrl, lastOkAt, failingSince] = before;
  const [verdict, reason, status, finalUrl, checkedAt, redirectStatus] = now;
  return {
    urlId,
    url,
    before:
      previousVerdict === null
        ? undefined
        : { verdict: previousVerdict, finalUrl: previousFinalUrl, lastOkAt: lastOkAt, failingSince },
    now: verdict === null ? undefined : { verdict, reason, status, finalUrl, checkedAt, redirectStatus },
    previousReason,
    sites: unseenOnSite === null ? sites : [unseenOnSite],
    wasUnseen: unseenOnSite !== null,
  };
}

/** Returns the names of the sites with a gap that may hide known URLs, and of those where such a gap is new. */
export function readSitesWithGaps(db: LedgerDatabase, runId: number, since: number): SitesWithGaps {
  const rows = db.prepare<[object], [string, number]>(SITES_WITH_GAPS_SQL).raw().all({ runId, since });
  const newGapRows = rows.filter(([, isNew]) => isNew);
  return { withGap: new Set(rows.map(([name]) => name)), withNewGap: new Set(newGapRows.map(([name]) => name)) };
}

/** Deletes the stored comparison of run `runId`, and returns a writer for its replacement. */
export function createHistoryWriter(db: LedgerDatabase, runId: number): HistoryWriter {
  for (const table of ['comparisons', 'standings', 'changes']) {
    db.prepare(`DELETE FROM ${table} WHERE run = ?`).run(runId);
  }
  const insertUrlState = db.prepare('INSERT INTO standings VALUES (?, ?, ?, ?, ?, ?, ?)');
  const insertChange = db.prepare('INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)');
  return {
    add: db.transaction((entries: readonly HistoryEntry[]) => {
      for (const { urlId, change, urlState, unseenOnSite = null } of entries) {
        if (change) insertChange.run(runId, change.change, change.url, urlId, change.before, change.after);
        if (!urlState) continue;
        const { verdict, finalUrl, lastOkAt, failingSince } = urlState;
        insertUrlState.run(runId, urlId, verdict, finalUrl, lastOkAt, failingSince, unseenOnSite);
      }
    }),
    close(summary) {
      db.prepare('INSERT INTO comparisons VALUES (?, ?)').run(runId, serializeChangeSummary(summary));
    },
  };
}

/** Returns `range` of the stored changes of `kind`, by URL. */
export function readChangeRows(db: LedgerDatabase, runId: number, kind: ChangeKind, range: Range): Change[] {
  return db.prepare<[object], Change>(CHANGE_RANGE_SQL).all({ ...range, runId, kind });
}

/** Yields the stored changes of a finished run, by kind and URL. */
export function* readChanges(db: LedgerDatabase, runId: number): Generator<Change> {
  const select = db.prepare<[number, string, string, number], ChangeRow>(CHANGE_BATCH_SQL).raw();
  for (const change of CHANGE_KINDS) {
    let lastRow: ChangeRow | undefined;
    do {
      const rows = select.all(runId, change, lastRow?.[1] ?? '', lastRow?.[0] ?? 0);
      for (const [, url, before, after, reason, status] of rows) yield { url, change, before, after, reason, status };
      lastRow = rows.at(-1);
    } while (lastRow);
  }
}

/** Returns the stored change summary of run `runId`, or undefined for a first or unfinished run. */
export function readChangeSummary(db: LedgerDatabase, runId: number): ChangeSummary | undefined {
  const json = db.prepare<[number], string>('SELECT summary FROM comparisons WHERE run = ?').pluck().get(runId);
  return json === undefined ? undefined : parseChangeSummary(json);
}

/** Counts the orphans of run `runId` that run `since` did not list. */
export function countNewOrphans(db: LedgerDatabase, runId: number, since: number): number {
  return db.prepare<[object], number>(NEW_ORPHANS_SQL).pluck().get({ runId, since }) ?? 0;
}

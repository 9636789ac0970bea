import type { Statement } from 'better-sqlite3';
import { splitFragment } from '../model/fragment.js';
import { deserializePageMetadata, type PageMetadata } from '../model/page.js';
import { createVerdictCounts, type Result } from '../model/result.js';
import type { LedgerDatabase } from './ledger.js';
import { attachListEntry, LIST_ENTRY_SQL, type ListEntry, type ListEntryRow } from './list-rows.js';
import {
  BATCH_ROWS,
  displayUrlSql,
  finalUrlIdSql,
  prepareCached,
  readBatchesByIds,
  readBatchesByPosition,
  takeBatch,
} from './query.js';
import {
  decodeResult,
  encodeResult,
  INSERT_RESULT_SQL,
  parseRedirects,
  RESULT_JSON_SQL,
  type SqlValue,
} from './result-columns.js';
import { countResults } from './result-counts.js';
import { readRun } from './runs.js';
import { readSites } from './sites.js';

/** The fields of a result that a crawl needs to continue from it. `finalUrl` has no fragment. */
export type CrawlResultFields = Pick<
  Result,
  'verdict' | 'reason' | 'detail' | 'status' | 'finalUrl' | 'redirects' | 'contentType'
>;

/** The result for one URL of a check's input list. */
export interface ListResult extends Result, ListEntry {}

/** Consecutive values of `ListEntry.position`, with both ends. */
export interface PositionRange {
  first: number;
  last: number;
}

/** The results for the URLs of one input row. */
export type ListRowResults = [ListResult, ...ListResult[]];

/** The result for one URL of one crawled site. */
export interface CrawlResult extends Result {
  site: string;
  url: string;
  internal: boolean;
  description: string;
  /** Of the document at the final URL, if that was parsed. */
  metadata: PageMetadata | undefined;
  /** The minimum number of links from the start URL; null if the URL is reachable only through a sitemap. */
  depth: number | null;
  inLinks: number;
  outLinks: number;
  /** A browser ran the page at this URL or at its final URL. */
  rendered: boolean;
}

type StoredResultRow = Omit<CrawlResultFields, 'redirects'> & { redirects: string | null };
type ListResultRow = [...ListEntryRow, resultValues: SqlValue[]];
type CrawlResultRow = [string, number, string | null, number | null, number, number, number, SqlValue[]];

const ALL_POSITIONS: PositionRange = { first: 1, last: Number.MAX_SAFE_INTEGER };

const STORED_RESULT_SQL = `
SELECT verdict, reason, detail, status, final_url AS finalUrl, redirects, content_type AS contentType
FROM results WHERE run = ? AND address_id = ?`;

const LIST_RESULTS_SQL = `
SELECT concat('[', ${LIST_ENTRY_SQL}, ',', ${RESULT_JSON_SQL}, ']')
FROM list_rows l LEFT JOIN results r USING (run, address_id)
WHERE l.run = ? AND position > ? AND position <= ? ORDER BY position LIMIT ${BATCH_ROWS}`;

const SITE_URL_IDS_SQL = `
SELECT address_id FROM members JOIN addresses ON id = address_id WHERE site_id = ? ORDER BY depth NULLS LAST, url`;

// Like its title, a URL's metadata comes from the page at its final URL.
const CRAWL_RESULTS_SQL = `
SELECT json_array(${displayUrlSql('a')}, internal, p.facts, depth, in_links, out_links,
  EXISTS (SELECT 1 FROM renderings WHERE run = @runId AND address_id IN (a.id, p.address_id) AND state = 'rendered'),
  ${RESULT_JSON_SQL})
FROM json_each(@ids) requested
CROSS JOIN members m ON m.site_id = @siteId AND m.address_id = requested.value
CROSS JOIN addresses a ON a.id = m.address_id
LEFT JOIN results r ON r.run = @runId AND r.address_id = a.id
LEFT JOIN pages p ON p.run = @runId AND p.address_id = ${finalUrlIdSql('a', 'r')}`;

/** Stores the results of one run, and counts their verdicts. */
export class ResultStore {
  readonly verdictCounts = createVerdictCounts();
  readonly #db: LedgerDatabase;
  readonly #runId: number;
  readonly #insert: Statement;
  readonly #select: Statement<[number, number], StoredResultRow>;
  readonly #delete: Statement<[number, number]>;
  /** A crawl reads a result right after storing it, so caching the last one saves a query. */
  #lastAdded: { urlId: number; result: CrawlResultFields } | undefined;

  constructor(db: LedgerDatabase, runId: number) {
    this.#db = db;
    this.#runId = runId;
    this.#insert = db.prepare(INSERT_RESULT_SQL);
    this.#select = db.prepare(STORED_RESULT_SQL);
    this.#delete = db.prepare('DELETE FROM results WHERE run = ? AND address_id = ?');
  }

  /** Reloads `verdictCounts` from the database. Call it after changing table `results` without this store. */
  reloadVerdictCounts(): void {
    Object.assign(this.verdictCounts, countResults(this.#db, this.#runId));
  }

  /** Stores `result`, unless `urlId` already has one in this run. */
  add(urlId: number, result: Result): void {
    const [finalUrl, finalFragment] = splitFragment(result.finalUrl);
    const { changes } = this.#insert.run(this.#runId, urlId, finalFragment, ...encodeResult(result));
    this.verdictCounts[result.verdict] += changes;
    if (changes > 0) this.#lastAdded = { urlId, result: finalFragment ? { ...result, finalUrl } : result };
  }

  /** Deletes the result of `urlId`, which makes the URL pending again. */
  remove(urlId: number): void {
    const verdict = this.#select.get(this.#runId, urlId)?.verdict;
    if (!verdict) return;
    this.#delete.run(this.#runId, urlId);
    this.#lastAdded = undefined;
    this.verdictCounts[verdict]--;
  }

  /** Returns undefined if `urlId` is pending. */
  getResult(urlId: number): CrawlResultFields | undefined {
    if (this.#lastAdded?.urlId === urlId) return this.#lastAdded.result;
    const row = this.#select.get(this.#runId, urlId);
    return row && { ...row, redirects: parseRedirects(row.redirects) };
  }
}

/** Yields the results of a check in input order. A URL that has not been checked is `pending`. */
export function* readListResults(
  db: LedgerDatabase,
  runId: number,
  { first, last } = ALL_POSITIONS,
): Generator<ListResult> {
  const select = prepareCached<[number, number, number], string>(db, LIST_RESULTS_SQL).pluck();
  const { urlColumn } = readRun(db, runId);
  function* readBatch(after: number): Generator<ListResultRow> {
    for (const json of takeBatch(select.iterate(runId, Math.max(after, first - 1), last))) yield JSON.parse(json);
  }
  let cells: string[] = [];
  for (const row of readBatchesByPosition(readBatch)) {
    // The later entries of a row with many URLs have no cells of their own.
    cells = row[1].length > 0 ? row[1] : cells;
    row[1] = cells;
    yield attachListEntry(decodeResult(row[9]), row, urlColumn ?? 0);
  }
}

/** Yields the results of `readListResults`, grouped by input row. */
export function* readListRowResults(
  db: LedgerDatabase,
  runId: number,
  positions?: PositionRange,
): Generator<ListRowResults, undefined> {
  let results: ListRowResults | undefined;
  for (const result of readListResults(db, runId, positions)) {
    if (results?.[0].rowNumber === result.rowNumber) results.push(result);
    else {
      if (results) yield results;
      results = [result];
    }
  }
  if (results) yield results;
}

/** Yields the results of a crawl by site, depth and URL, so that the order does not depend on timing. */
export function* readCrawlResults(db: LedgerDatabase, runId: number): Generator<CrawlResult> {
  const selectIds = db.prepare<[number], number>(SITE_URL_IDS_SQL).pluck();
  const selectRows = db.prepare<[object], string>(CRAWL_RESULTS_SQL).pluck();
  for (const { id: siteId, name: site } of readSites(db, runId)) {
    for (const json of readBatchesByIds(selectIds.all(siteId), (ids) => selectRows.all({ runId, siteId, ids }))) {
      const [url, internal, metadataJson, depth, inLinks, outLinks, rendered, values]: CrawlResultRow =
        JSON.parse(json);
      const metadata = metadataJson === null ? undefined : deserializePageMetadata(metadataJson);
      const description = metadata?.description ?? '';
      const crawlFields = { site, url, internal: !!internal, description, metadata, depth, inLinks, outLinks };
      yield Object.assign(decodeResult(values), crawlFields, { rendered: rendered === 1 });
    }
  }
}

import type { Statement } from 'better-sqlite3';
import type { GapKind, GapTotal, SiteTotals } from '../model/summary.js';
import type { LedgerDatabase } from './ledger.js';
import { isHtmlSql, prepareCached } from './query.js';

/** The persisted state of one site in a run. */
export interface StoredSite {
  id: number;
  startId: number;
  root: string | null;
  /** 1 once its sitemaps have been loaded. */
  hasLoadedSitemaps: number;
  /** The number of its URLs that have been accepted for checking. */
  acceptedUrlCount: number;
}

export interface SiteRow {
  id: number;
  name: string;
  /** The URL prefix that is crawled; null until the start page has been read. */
  root: string | null;
}

export interface GapRow {
  site: string;
  kind: string;
  url: string;
  detail: string;
}

const SITE_SQL = `
SELECT id, start_id AS startId, root, mapped AS hasLoadedSitemaps,
  (SELECT count(*) FROM members WHERE site_id = id AND admitted) AS acceptedUrlCount
FROM sites WHERE run = ? AND name = ?`;

const ADD_VARIANTS_SQL = `
INSERT INTO variants (site_id, family, count) VALUES (?, ?, ?)
ON CONFLICT DO UPDATE SET count = count + excluded.count RETURNING count`;

const MAX_GAP_EXAMPLES = 3;

const SITE_TOTALS_SQL = `
SELECT count(*) AS addresses, count(r.verdict) AS pages, coalesce(sum(out_links), 0) AS links,
  coalesce(max(depth + 1) FILTER (WHERE r.verdict IS NOT NULL), 0) AS layers
FROM members m
LEFT JOIN pages p ON m.internal AND p.run = @runId AND p.address_id = m.address_id
LEFT JOIN results r ON r.run = p.run AND r.address_id = p.address_id
  AND iif((SELECT command FROM subject) = 'scan', walked, ${isHtmlSql('r')})
WHERE site_id = @siteId`;

const HAS_CRAWLED_SQL = `
SELECT 1 FROM sites WHERE run = runs.id AND NOT EXISTS (SELECT 1 FROM gaps WHERE site_id = sites.id AND kind = 'start')`;

const GAPS_SQL = 'SELECT site, kind, url, detail FROM crawl_gaps WHERE run = ? ORDER BY site, kind, url';

/** Stores the sites of one run, with their sitemaps, coverage gaps and trap counters. */
export class SiteStore {
  readonly #db: LedgerDatabase;
  readonly #runId: number;
  readonly #upsertGap: Statement<[number, GapKind, string, string]>;
  readonly #deleteGap: Statement<[number, string]>;
  readonly #addVariants: Statement<[number, string, number], number>;

  constructor(db: LedgerDatabase, runId: number) {
    this.#db = db;
    this.#runId = runId;
    this.#upsertGap = db.prepare('REPLACE INTO gaps (site_id, kind, url, detail) VALUES (?, ?, ?, ?)');
    this.#deleteGap = db.prepare('DELETE FROM gaps WHERE site_id = ? AND url = ?');
    this.#addVariants = db.prepare<[number, string, number], number>(ADD_VARIANTS_SQL).pluck();
  }

  /** Makes `sites` the run's sites, deleting any others, and returns each merged with its stored state. */
  replaceSites<Site extends { name: string; startId: number }>(sites: readonly Site[]): (Site & StoredSite)[] {
    const db = this.#db;
    const otherSiteIdsSql =
      'SELECT id FROM sites WHERE run = @run AND name NOT IN (SELECT value FROM json_each(@names))';
    const parameters = { run: this.#runId, names: JSON.stringify(sites.map(({ name }) => name)) };
    for (const table of ['members', 'gaps', 'variants', 'sitemaps']) {
      db.prepare(`DELETE FROM ${table} WHERE site_id IN (${otherSiteIdsSql})`).run(parameters);
    }
    db.prepare(`DELETE FROM sites WHERE id IN (${otherSiteIdsSql})`).run(parameters);

    const insert = db.prepare('INSERT OR IGNORE INTO sites (run, name, start_id) VALUES (?, ?, ?)');
    const select = db.prepare<[number, string], StoredSite>(SITE_SQL);
    return sites.flatMap((site) => {
      insert.run(this.#runId, site.name, site.startId);
      return select.all(this.#runId, site.name).map((stored) => ({ ...site, ...stored }));
    });
  }

  setStart({ id, startId, root }: Pick<StoredSite, 'id' | 'startId' | 'root'>): void {
    prepareCached(this.#db, 'UPDATE sites SET start_id = ?, root = ? WHERE id = ?').run(startId, root, id);
  }

  /** Records a sitemap file. `errorMessage` says why it could not be read completely, and becomes a coverage gap. */
  addSitemap(siteId: number, url: string, errorMessage: string | undefined): void {
    prepareCached(this.#db, 'INSERT OR IGNORE INTO sitemaps (site_id, url) VALUES (?, ?)').run(siteId, url);
    if (errorMessage) this.setGap(siteId, 'sitemap', url, errorMessage);
    else this.clearGap(siteId, url);
  }

  markSitemapsLoaded(siteId: number): void {
    prepareCached(this.#db, 'UPDATE sites SET mapped = 1 WHERE id = ?').run(siteId);
  }

  setGap(siteId: number, kind: GapKind, url: string, detail: string): void {
    this.#upsertGap.run(siteId, kind, url, detail);
  }

  clearGap(siteId: number, url: string): void {
    this.#deleteGap.run(siteId, url);
  }

  /** Whether `--depth` or `--max-urls` has limited the crawl of site `siteId`. */
  hasReachedLimit(siteId: number): boolean {
    const sql = "SELECT 1 FROM gaps WHERE site_id = ? AND kind IN ('depth', 'max_urls')";
    return prepareCached(this.#db, sql).get(siteId) !== undefined;
  }

  /** Adds `increment` to the number of URLs that match the self-linking `urlPattern`, and returns the total. */
  addVariants(siteId: number, urlPattern: string, increment: number): number {
    return this.#addVariants.all(siteId, urlPattern, increment)[0] ?? 0;
  }
}

/** Returns the sites of run `runId` in input order. */
export function readSites(db: LedgerDatabase, runId: number): SiteRow[] {
  return db.prepare<[number], SiteRow>('SELECT id, name, root FROM sites WHERE run = ? ORDER BY id').all(runId);
}

/** Counts the URLs, pages, links and depth levels of site `siteId`. */
export function readSiteTotals(db: LedgerDatabase, runId: number, siteId: number): SiteTotals {
  const totals = prepareCached<[object], SiteTotals>(db, SITE_TOTALS_SQL).get({ runId, siteId });
  return totals ?? { addresses: 0, pages: 0, links: 0, layers: 0 };
}

/** Returns the coverage gaps of site `siteId` by kind, the most frequent first. */
export function readGapTotals(db: LedgerDatabase, siteId: number): GapTotal[] {
  const selectExamples = prepareCached<[number, string], GapTotal['examples'][number]>(
    db,
    `SELECT url, detail FROM gaps WHERE site_id = ? AND kind = ? ORDER BY url LIMIT ${MAX_GAP_EXAMPLES}`,
  );
  return prepareCached<[number], Omit<GapTotal, 'examples'>>(
    db,
    'SELECT kind, count(*) AS count FROM gaps WHERE site_id = ? GROUP BY kind ORDER BY count DESC, kind',
  )
    .all(siteId)
    .map((gap) => ({ ...gap, examples: selectExamples.all(siteId, gap.kind) }));
}

/** Returns the latest run in which a start page could be crawled, among the finished runs and `runId`. */
export function readLastCrawledRunId(db: LedgerDatabase, runId: number): number | undefined {
  const sql = `SELECT max(id) FROM runs WHERE (state = 'finished' OR id = ?) AND EXISTS (${HAS_CRAWLED_SQL})`;
  return db.prepare<[number], number | null>(sql).pluck().get(runId) ?? undefined;
}

/** If run `runId` could crawl no start page, returns the last run that could. Otherwise returns undefined. */
export function findLastGoodRunId(db: LedgerDatabase, runId: number): number | undefined {
  const lastCrawledRunId = readLastCrawledRunId(db, runId);
  return lastCrawledRunId === runId ? undefined : lastCrawledRunId;
}

/** Returns true if run `runId` has sites and could crawl the start page of none. */
export function hasFailedToCrawl(db: LedgerDatabase, runId: number): boolean {
  const sql = `SELECT 1 FROM runs WHERE id = ? AND id IN (SELECT run FROM sites) AND NOT EXISTS (${HAS_CRAWLED_SQL})`;
  return db.prepare(sql).get(runId) !== undefined;
}

/** Returns every coverage gap of the crawl `runId`. */
export function readGaps(db: LedgerDatabase, runId: number): GapRow[] {
  return db.prepare<[number], GapRow>(GAPS_SQL).all(runId);
}

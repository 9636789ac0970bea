import type { Statement } from 'better-sqlite3';
import { deserializePageMetadata, type PageMetadata } from '../model/page.js';
import type { Redirect, Verdict } from '../model/result.js';
import type { LedgerDatabase } from './ledger.js';
import { displayUrlSql, isHtmlSql, readBatchesByIds, siteUrlsSql } from './query.js';
import { parseRedirects } from './result-columns.js';

/** An internal HTML page with verdict `ok`, under its final URL. */
export interface SitePage {
  id: number;
  /** The lowest id among the sites on which it is internal. */
  siteId: number;
  url: string;
  title: string;
  metadata: PageMetadata;
  /** The Last-Modified header, as sent. */
  lastModified: string | null;
  robotsOk: boolean;
  /** False if the body was truncated. */
  isComplete: boolean;
}

/** The result of a URL after its redirects. */
export interface FinalResult {
  verdict: Verdict;
  reason: string;
  finalUrl: string;
  title: string;
}

type PageRow = [number, number, string, string, string | null, number | null, string];

/** An internal or sitemap URL that redirects, fails or is marked noindex. */
export interface NonIndexableUrl {
  url: string;
  internal: boolean;
  inSitemap: boolean;
  verdict: Verdict;
  reason: string;
  finalUrl: string;
  redirects: Redirect[];
  noindex: boolean;
}

/** The pages are iterated several times, and this many are cached between iterations. */
const MAX_CACHED_PAGES = 25_000;

const TRUNCATED_URLS_SQL = `
SELECT url FROM sites CROSS JOIN gaps ON site_id = sites.id AND kind = 'truncated' WHERE sites.run = ?`;

const FIRST_SITE_ID_SQL = `(SELECT min(site_id) FROM ${siteUrlsSql('p.address_id', 'p.run')} AND internal)`;

const PAGE_IDS_SQL = `
SELECT p.id, ${FIRST_SITE_ID_SQL} AS site FROM pages p JOIN addresses a ON a.id = p.address_id
WHERE p.run = ? AND site IS NOT NULL ORDER BY site, url`;

const PAGES_SQL = `
SELECT json_array(p.id, ${FIRST_SITE_ID_SQL}, a.url, title, last_modified, robots_ok, facts)
FROM json_each(?) requested
CROSS JOIN pages p ON p.id = requested.value
CROSS JOIN addresses a ON a.id = p.address_id
CROSS JOIN results r ON r.run = p.run AND r.address_id = p.address_id
WHERE verdict = 'ok' AND ${isHtmlSql('r')}`;

/** Takes a run id and a URL. It reads only columns of format 1. */
export const FINAL_RESULT_SQL = `
SELECT verdict, reason, final_url AS finalUrl, title FROM addresses JOIN results ON run = ? AND address_id = id WHERE url = ?`;

const FINAL_PAGE_ID_SQL = `
SELECT p.id FROM addresses requested CROSS JOIN results r ON r.run = ? AND r.address_id = requested.id
CROSS JOIN addresses a ON a.url = r.final_url CROSS JOIN pages p ON p.run = r.run AND p.address_id = a.id
WHERE requested.url = ? AND ${FIRST_SITE_ID_SQL} IS NOT NULL`;

const ANCHORS_SQL = `
SELECT a.url, anchors FROM results r
CROSS JOIN addresses a ON a.url = r.final_url
CROSS JOIN pages p ON p.run = r.run AND p.address_id = a.id
WHERE r.run = ? AND r.address_id = ? AND verdict = 'ok' AND ${isHtmlSql('r')}`;

const CANDIDATE_URL_IDS_SQL = `
SELECT a.id FROM sites s
CROSS JOIN members m ON m.site_id = s.id
CROSS JOIN results r ON r.run = s.run AND r.address_id = m.address_id
CROSS JOIN addresses a ON a.id = m.address_id
WHERE s.run = ? AND (in_sitemap OR internal) AND (in_sitemap OR redirects IS NOT NULL)
GROUP BY a.url ORDER BY a.url`;

const hasSiteFlagSql = (flag: string): string => `EXISTS (SELECT 1 FROM ${siteUrlsSql('a.id', '@runId')} AND ${flag})`;

const NON_INDEXABLE_URLS_SQL = `
SELECT ${displayUrlSql('a')}, ${hasSiteFlagSql('internal')}, ${hasSiteFlagSql('in_sitemap')}, verdict, reason, final_url,
  coalesce(redirects, '[]'), coalesce(p.facts ->> 'noindex', 0) AS noindex
FROM json_each(@ids) requested
CROSS JOIN addresses a ON a.id = requested.value
CROSS JOIN results r ON r.run = @runId AND r.address_id = a.id
LEFT JOIN pages p ON p.run = @runId AND p.address_id = a.id
WHERE verdict <> 'ok' OR redirects IS NOT NULL OR noindex`;

/** Iterates over the internal pages of a run, by site and URL. */
export class SitePages implements Iterable<SitePage> {
  readonly #runId: number;
  readonly #statements;
  readonly #truncatedUrls: Set<string>;
  /** Read by the first iteration, because some callers only look up single pages. */
  #contents: { cachedPages: SitePage[]; uncachedIds: number[] } | undefined;

  constructor(db: LedgerDatabase, runId: number) {
    this.#runId = runId;
    this.#statements = {
      pages: db.prepare<[string], string>(PAGES_SQL).pluck(),
      pageIds: db.prepare<[number], number>(PAGE_IDS_SQL).pluck(),
      finalPageId: db.prepare<[number, string], number>(FINAL_PAGE_ID_SQL).pluck(),
      finalResult: db.prepare<[number, string], FinalResult>(FINAL_RESULT_SQL),
    };
    this.#truncatedUrls = readTruncatedUrls(db, runId);
  }

  *[Symbol.iterator](): Generator<SitePage> {
    if (!this.#contents) {
      const pageIds = this.#statements.pageIds.all(this.#runId);
      this.#contents = { cachedPages: [...this.readPages(pageIds.splice(0, MAX_CACHED_PAGES))], uncachedIds: pageIds };
    }
    yield* this.#contents.cachedPages;
    yield* this.readPages(this.#contents.uncachedIds);
  }

  /** Returns the page to which `url` leads after its redirects, or undefined if that is not an internal HTML page. */
  findPage(url: string): SitePage | undefined {
    const pageId = this.#statements.finalPageId.get(this.#runId, url);
    const [page] = pageId === undefined ? [] : this.readPages([pageId]);
    return page;
  }

  /** Returns undefined if the run has no result for `url`. */
  getFinalResult(url: string): FinalResult | undefined {
    return this.#statements.finalResult.get(this.#runId, url);
  }

  /** Yields the pages with `pageIds`, in that order. */
  *readPages(pageIds: number[]): Generator<SitePage> {
    for (const row of readBatchesByIds(pageIds, (ids) => this.#statements.pages.all(ids))) {
      const [id, siteId, url, title, lastModified, robotsOk, metadataJson]: PageRow = JSON.parse(row);
      yield {
        id,
        siteId,
        url,
        title,
        metadata: deserializePageMetadata(metadataJson),
        lastModified,
        robotsOk: robotsOk !== 0,
        isComplete: !this.#truncatedUrls.has(url),
      };
    }
  }
}

/** Returns the URLs of the pages whose body was truncated. */
export function readTruncatedUrls(db: LedgerDatabase, runId: number): Set<string> {
  return new Set(db.prepare<[number], string>(TRUNCATED_URLS_SQL).pluck().all(runId));
}

/** Reads the fragment identifiers that the pages of one run define. */
export class AnchorReader {
  readonly #runId: number;
  readonly #select: Statement<[number, number], [url: string, anchors: string]>;
  readonly #truncatedUrls: Set<string>;

  constructor(db: LedgerDatabase, runId: number) {
    this.#runId = runId;
    this.#select = db.prepare<[number, number], [string, string]>(ANCHORS_SQL).raw();
    this.#truncatedUrls = readTruncatedUrls(db, runId);
  }

  /** Returns the anchors of the page at the final URL of `urlId`, or undefined unless it is complete HTML. */
  getAnchors(urlId: number): string[] | undefined {
    const row = this.#select.get(this.#runId, urlId);
    return row && !this.#truncatedUrls.has(row[0]) ? JSON.parse(row[1]) : undefined;
  }
}

/** Yields, by URL, the internal URLs that redirect and the sitemap URLs that are not indexable. */
export function* readNonIndexableUrls(db: LedgerDatabase, runId: number): Generator<NonIndexableUrl> {
  const urlIds = db.prepare<[number], number>(CANDIDATE_URL_IDS_SQL).pluck().all(runId);
  const select = db.prepare<[object], [string, number, number, Verdict, string, string, string, number]>(
    NON_INDEXABLE_URLS_SQL,
  );
  for (const row of readBatchesByIds(urlIds, (ids) => select.raw().all({ runId, ids }))) {
    const [url, internal, inSitemap, verdict, reason, finalUrl, redirects, noindex] = row;
    const flags = { internal: !!internal, inSitemap: !!inSitemap, noindex: !!noindex };
    yield { url, verdict, reason, finalUrl, redirects: parseRedirects(redirects), ...flags };
  }
}

import type { Verdict } from '../model/result.js';
import type { LedgerDatabase } from './ledger.js';
import { BATCH_ROWS, isHtmlSql, readBatchesByPosition } from './query.js';
import { parseRedirects } from './result-columns.js';

/** A URL that a crawl discovered, with the evidence that it gives about which files are used. */
export interface CrawledUrlRecord {
  /** The URL, each redirect hop and the final URL. */
  urls: string[];
  verdict: Verdict;
  /** It is reachable by links from the start URL, and not only through a sitemap. */
  isLinked: boolean;
  inSitemap: boolean;
  /** The page parsed at this URL itself, not at a redirect target. */
  page:
    | { pathReferences: string[]; isUntitledHtml: boolean; lastModified: string | null; documentError: string | null }
    | undefined;
}

type NullableText = string | null;
type CrawledUrlRow = [
  number,
  string,
  Verdict,
  NullableText,
  NullableText,
  number,
  number,
  NullableText,
  number,
  NullableText,
  NullableText,
];

const CRAWLED_URL_BATCH_SQL = `
SELECT m.address_id, a.url, coalesce(verdict, 'pending'), final_url, redirects, depth IS NOT NULL, in_sitemap, mentions,
  ${isHtmlSql('r')} AND title = '', last_modified, facts ->> 'documentError'
FROM members m CROSS JOIN addresses a ON a.id = m.address_id
LEFT JOIN results r ON r.run = @runId AND r.address_id = a.id
LEFT JOIN pages p ON p.run = @runId AND p.address_id = a.id
WHERE site_id = @siteId AND m.address_id > @after ORDER BY m.address_id LIMIT ${BATCH_ROWS}`;

const PAGE_BATCH_SQL = `
SELECT p.id, a.url, title, status, depth FROM pages p
CROSS JOIN results r USING (run, address_id) CROSS JOIN members m USING (address_id)
CROSS JOIN sites s ON s.id = m.site_id AND s.run = p.run CROSS JOIN addresses a ON a.id = p.address_id
WHERE +p.run = ? AND p.id > ? AND internal AND ${isHtmlSql('r')} ORDER BY p.id LIMIT ${BATCH_ROWS}`;

/** Yields every URL discovered on site `siteId`, by URL id. */
export function* readCrawledUrls(db: LedgerDatabase, runId: number, siteId: number): Generator<CrawledUrlRecord> {
  const select = db.prepare<[object], CrawledUrlRow>(CRAWLED_URL_BATCH_SQL).raw();
  for (const row of readBatchesByPosition((after) => select.all({ runId, siteId, after }))) {
    const [
      ,
      url,
      verdict,
      finalUrl,
      redirects,
      isLinked,
      inSitemap,
      pathReferences,
      isUntitled,
      lastModified,
      documentError,
    ] = row;
    const hops = parseRedirects(redirects);
    yield {
      urls: [...new Set([url, ...hops.map((hop) => hop.url), finalUrl || url])],
      verdict,
      isLinked: isLinked === 1,
      inSitemap: inSitemap === 1,
      page:
        pathReferences === null
          ? undefined
          : {
              pathReferences: JSON.parse(pathReferences),
              isUntitledHtml: isUntitled === 1,
              lastModified,
              documentError,
            },
    };
  }
}

/** Returns the URLs of the sitemap files found for site `siteId`. */
export function readSitemapUrls(db: LedgerDatabase, siteId: number): string[] {
  return db.prepare<[number], string>('SELECT url FROM sitemaps WHERE site_id = ?').pluck().all(siteId);
}

/** Yields the internal HTML pages that run `runId` parsed. The keys are public JSON keys and XML attributes. */
export function* readPageRows(db: LedgerDatabase, runId: number): Generator<object> {
  const select = db.prepare<[number, number], [number, string, string, number, number | null]>(PAGE_BATCH_SQL).raw();
  for (const [, url, title, status, depth] of readBatchesByPosition((after) => select.all(runId, after))) {
    yield { url, title, status, depth };
  }
}

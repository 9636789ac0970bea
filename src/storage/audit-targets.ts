import type { LedgerDatabase } from './ledger.js';
import { displayUrlSql, isHtmlSql, siteUrlsSql } from './query.js';

interface StartCertificate {
  url: string;
  /** Unix times in milliseconds. */
  expiresAt: number;
  checkedAt: number;
}

const PERMANENT_REDIRECTS_SQL = `
SELECT a.id, a.url, final_url FROM results r CROSS JOIN addresses a ON a.id = r.address_id
WHERE r.run = @runId AND verdict = 'ok' AND redirects ->> '$[0].status' IN (301, 308) AND final_url <> a.url
  AND EXISTS (SELECT 1 FROM ${siteUrlsSql('a.id', '@runId')} AND internal)`;

// `;` follows `:` in ASCII, so this is a range of the index on url.
const URLS_WITH_SCHEME_SQL = "SELECT id, url FROM addresses WHERE url >= @scheme || ':' AND url < @scheme || ';'";

// A link to a full-size image is a download, so the image must be loaded by something other than a link or metadata.
const LARGE_IMAGES_SQL = `
SELECT a.url, content_length AS size FROM results r CROSS JOIN addresses a ON a.id = r.address_id
WHERE r.run = @runId AND content_length > @maxBytes AND verdict = 'ok' AND content_type LIKE 'image/%' AND EXISTS (
  SELECT 1 FROM referrers CROSS JOIN pages p ON p.id = referrers.rowid AND p.run = @runId
  CROSS JOIN json_each(p.targets) target ON target.value = a.id
  CROSS JOIN json_each(p.links) link ON link.value ->> 0 = target.key
  WHERE referrers MATCH a.id AND link.value ->> 1 NOT IN ('a', 'area', 'meta', 'manifest', 'json-ld', 'feed'))
ORDER BY size DESC, a.url`;

const START_CERTIFICATES_SQL = `
SELECT ${displayUrlSql('a')} AS url, certificate_expires_at AS expiresAt, checked_at AS checkedAt
FROM sites s CROSS JOIN addresses a ON a.id = s.start_id CROSS JOIN results r ON r.run = s.run AND r.address_id = a.id
WHERE s.run = ? AND certificate_expires_at IS NOT NULL ORDER BY s.id`;

const UNREADABLE_DOCUMENTS_SQL = `
SELECT a.url, facts ->> 'documentError' AS detail FROM results r
CROSS JOIN pages p ON p.run = r.run AND p.address_id = r.address_id CROSS JOIN addresses a ON a.id = p.address_id
WHERE r.run = ? AND NOT ${isHtmlSql('r')} AND facts ->> 'documentError' IS NOT NULL ORDER BY a.url`;

/** Returns, by URL id, the internal URLs whose first redirect is permanent and whose final URL works. */
export function readPermanentRedirects(
  db: LedgerDatabase,
  runId: number,
): Map<number, [url: string, finalUrl: string]> {
  const rows = db.prepare<[object], [number, string, string]>(PERMANENT_REDIRECTS_SQL).raw().all({ runId });
  return new Map(rows.map(([urlId, url, finalUrl]) => [urlId, [url, finalUrl]]));
}

/** Iterates over the URLs of every run that have the lowercase `scheme`. */
export function readUrlsWithScheme(db: LedgerDatabase, scheme: string): Iterable<[urlId: number, url: string]> {
  return db.prepare<[object], [number, string]>(URLS_WITH_SCHEME_SQL).raw().iterate({ scheme });
}

/** Returns the images of more than `maxBytes` that a page or style sheet loads, the largest first. */
export function readLargeImages(db: LedgerDatabase, runId: number, maxBytes: number): { url: string; size: number }[] {
  return db.prepare<[object], { url: string; size: number }>(LARGE_IMAGES_SQL).all({ runId, maxBytes });
}

/** Returns the certificate expiry of each start page that was fetched over HTTPS. */
export function readStartCertificates(db: LedgerDatabase, runId: number): StartCertificate[] {
  return db.prepare<[number], StartCertificate>(START_CERTIFICATES_SQL).all(runId);
}

/** Returns the documents whose links could not be extracted, each with its error message. */
export function readUnreadableDocuments(db: LedgerDatabase, runId: number): { url: string; detail: string }[] {
  return db.prepare<[number], { url: string; detail: string }>(UNREADABLE_DOCUMENTS_SQL).all(runId);
}

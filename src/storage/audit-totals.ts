import type { Finding, IssueKind } from '../model/issue.js';
import type { LedgerDatabase } from './ledger.js';
import { siteUrlsSql } from './query.js';

interface IssueTotals {
  faultCount: number;
  urlCount: number;
}

const ISSUE_TOTALS_SQL = `
SELECT issue, count(DISTINCT detail), count(DISTINCT url) FROM issues WHERE run = ? GROUP BY issue`;

const TOP_ISSUES_SQL = `
SELECT issue AS kind, min(url) AS url, detail, count(DISTINCT url) AS pageCount
FROM issues WHERE run = ? AND issue IN (SELECT value FROM json_each(?))
GROUP BY issue, detail ORDER BY pageCount DESC, min(position) LIMIT ?`;

/** The values of `bad_links.element` that a page does not display as a link. */
const METADATA_ELEMENTS_SQL = "('link', 'meta', 'header', 'manifest', 'json-ld', 'feed')";

// A missing style sheet, font or script is visible even if a `link` element or a header refers to it.
const IS_RENDERING_RESOURCE_SQL = `
EXISTS (SELECT 1 FROM ${siteUrlsSql('a.id', '@runId')} AND destination IN ('style', 'font', 'script'))`;

const TOP_BROKEN_LINKS_SQL = `
SELECT a.url, r.detail, pageCount, isMetadata AND NOT ${IS_RENDERING_RESOURCE_SQL} AS isHidden
FROM (
  SELECT address_id, count(DISTINCT source_id) AS pageCount, min(element IN ${METADATA_ELEMENTS_SQL}) AS isMetadata
  FROM bad_links WHERE run = @runId GROUP BY address_id
) link
CROSS JOIN results r ON r.run = @runId AND r.address_id = link.address_id AND verdict <> 'unverified'
CROSS JOIN addresses a ON a.id = link.address_id
ORDER BY isHidden, pageCount DESC, a.url LIMIT @limit`;

/** Returns, by issue code, the number of distinct details and of distinct URLs in the stored audit. */
export function readIssueTotals(db: LedgerDatabase, runId: number): Map<string, IssueTotals> {
  const rows = db.prepare<[number], [string, number, number]>(ISSUE_TOTALS_SQL).raw().all(runId);
  return new Map(rows.map(([code, faultCount, urlCount]) => [code, { faultCount, urlCount }]));
}

/** Returns the `limit` stored issues with one of `codes` that the most pages share. */
export function readTopIssues(db: LedgerDatabase, runId: number, codes: IssueKind[], limit: number): Finding[] {
  const select = db.prepare<[number, string, number], Omit<Finding, 'isHidden'>>(TOP_ISSUES_SQL);
  return select.all(runId, JSON.stringify(codes), limit).map((row) => ({ ...row, isHidden: false }));
}

/** Returns the `limit` broken, suspect or invalid URLs that the most pages link to, with hidden links last. */
export function readTopBrokenLinks(db: LedgerDatabase, runId: number, limit: number): Finding[] {
  const rows = db.prepare<[object], [string, string, number, number]>(TOP_BROKEN_LINKS_SQL).raw().all({ runId, limit });
  return rows.map(([url, detail, pageCount, isHidden]) => ({
    kind: 'broken_link',
    url,
    detail,
    pageCount,
    isHidden: isHidden === 1,
  }));
}

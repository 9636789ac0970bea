import type { BadReferrer } from '../model/report-data.js';
import type { Reason, Verdict } from '../model/result.js';
import type { IssueRow, Range } from '../model/views.js';
import type { CooperativeTask } from '../util/cooperative-task.js';
import type { TextPosition } from '../util/text-position.js';
import type { LedgerDatabase } from './ledger.js';
import type { LinkTarget } from './links.js';
import { BATCH_ROWS, readBatchesByPosition, SITE_STRIDE } from './query.js';
import { createAuditTablesSql } from './schema/format-1.js';
import { addAuditPositionsSql } from './schema/source-positions.js';

/** One batch of the findings of a crawl's audit. */
export interface AuditFindings {
  issues?: (IssueRow & Positioned)[];
  badLinks?: BadLink[];
}

interface Positioned {
  /** Present if the page is a local text file. */
  position?: TextPosition | undefined;
}

/** A link whose target is broken, suspect, unverified or invalid. */
export interface BadLink extends Positioned {
  /** The URL id of the page that contains the link. */
  sourceId: number;
  urlId: number;
  element: string;
  text: string;
}

export interface AuditCounts {
  /** By issue code. */
  issues: Record<string, number>;
  brokenLinks: number;
}

/** The JSON in `audits.counts`. */
interface StoredAuditCounts {
  issues: Record<string, number>;
  brokenLinks: number;
}

type PositionColumns = [line: number | null, column: number | null];
type BrokenLinkRow = [number, string, string, string, string, Verdict, Reason, number | null, ...PositionColumns];

const ROWS_PER_COMMIT = 5000;

const ISSUE_BATCH_SQL = `
SELECT position, url, issue, detail, line, col FROM issues WHERE run = ? AND position > ?
ORDER BY position LIMIT ${BATCH_ROWS}`;

const ISSUE_RANGE_SQL = `
SELECT url, issue, detail FROM issues WHERE run = @runId AND (@kind IS NULL OR issue = @kind)
ORDER BY position LIMIT @limit OFFSET @offset`;

const BROKEN_LINK_BATCH_SQL = `
SELECT position, source.url, a.url, text, element, verdict, reason, status, line, col
FROM bad_links CROSS JOIN results USING (run, address_id)
CROSS JOIN addresses source ON source.id = source_id CROSS JOIN addresses a ON a.id = address_id
WHERE run = ? AND position > ? ORDER BY position LIMIT ${BATCH_ROWS}`;

// One JSON array of numbers crosses from SQLite much faster than one row for each number.
const BAD_LINK_IDS_SQL = `
SELECT json_group_array(address_id), json_group_array(source_id)
FROM (SELECT address_id, source_id FROM bad_links WHERE run = ? ORDER BY position)`;

const BAD_LINKS_BY_POSITION_SQL = `
SELECT b.address_id, source_id, url, text, element FROM json_each(?) requested
CROSS JOIN bad_links b ON b.run = ? AND position = requested.value CROSS JOIN addresses a ON a.id = source_id`;

/**
 * Replaces the stored audit of run `runId` with `batches`, and returns its counts. A read-only connection stores it in
 * temporary tables, which shadow the ledger's own until the connection closes.
 */
export function* storeFindings(
  db: LedgerDatabase,
  runId: number,
  batches: Iterable<AuditFindings>,
): CooperativeTask<AuditCounts> {
  if (db.readonly) db.exec(createAuditTablesSql('temp') + addAuditPositionsSql('temp'));
  for (const table of ['audits', 'issues', 'bad_links']) db.prepare(`DELETE FROM ${table} WHERE run = ?`).run(runId);

  const insertIssue = db.prepare('INSERT INTO issues VALUES (?, ?, ?, ?, ?, ?, ?)');
  const insertLink = db.prepare('INSERT INTO bad_links VALUES (?, ?, ?, ?, ?, ?, ?, ?)');
  let [issueCount, linkCount] = [0, 0];
  const insertBatches = db.transaction((pendingBatches: AuditFindings[]) => {
    for (const { issues = [], badLinks = [] } of pendingBatches) {
      for (const { url, issue, detail, position } of issues) {
        insertIssue.run(runId, ++issueCount, url, issue, detail, position?.line, position?.column);
      }
      for (const { sourceId, urlId, element, text, position } of badLinks) {
        insertLink.run(runId, ++linkCount, sourceId, urlId, element, text, position?.line, position?.column);
      }
    }
  });

  const counts: AuditCounts = { issues: {}, brokenLinks: 0 };
  const pendingBatches: AuditFindings[] = [];
  let totalRowCount = 0;
  for (const findings of batches) {
    countFindings(findings, counts);
    const rowCount = countFindingRows(findings);
    if (rowCount > 0) pendingBatches.push(findings);
    totalRowCount += rowCount;
    if (totalRowCount - issueCount - linkCount >= ROWS_PER_COMMIT) insertBatches(pendingBatches.splice(0));
    yield;
  }
  insertBatches(pendingBatches);
  const stored: StoredAuditCounts = { issues: counts.issues, brokenLinks: counts.brokenLinks };
  db.prepare('INSERT INTO audits VALUES (?, ?)').run(runId, JSON.stringify(stored));
  return counts;
}

/** Adds one batch of findings to the accumulator `counts`. */
export function countFindings({ issues = [], badLinks = [] }: AuditFindings, counts: AuditCounts): void {
  for (const { issue } of issues) counts.issues[issue] = (counts.issues[issue] ?? 0) + 1;
  counts.brokenLinks += badLinks.length;
}

/** Returns the number of table rows that one batch of findings takes. */
export function countFindingRows({ issues = [], badLinks = [] }: AuditFindings): number {
  return issues.length + badLinks.length;
}

/** Returns undefined if run `runId` has no stored audit. */
export function readAuditCounts(db: LedgerDatabase, runId: number): AuditCounts | undefined {
  const json = db.prepare<[number], string>('SELECT counts FROM audits WHERE run = ?').pluck().get(runId);
  if (json === undefined) return undefined;
  const stored: StoredAuditCounts = JSON.parse(json);
  return { issues: stored.issues, brokenLinks: stored.brokenLinks };
}

/** Yields the rows of issues.csv from the stored audit. */
export function* readIssues(db: LedgerDatabase, runId: number): Generator<IssueRow & Positioned> {
  const select = db
    .prepare<[number, number], [number, string, string, string, ...PositionColumns]>(ISSUE_BATCH_SQL)
    .raw();
  for (const [, url, issue, detail, line, column] of readBatchesByPosition((after) => select.all(runId, after))) {
    yield { url, issue, detail, position: toTextPosition(line, column) };
  }
}

/** Returns `range` of the stored issues of `kind`, or of every kind if that is undefined. */
export function readIssueRows(db: LedgerDatabase, runId: number, kind: string | undefined, range: Range): IssueRow[] {
  return db.prepare<[object], IssueRow>(ISSUE_RANGE_SQL).all({ ...range, runId, kind: kind ?? null });
}

/** Yields the rows of broken-links.csv from the stored audit. */
export function* readBrokenLinks(
  db: LedgerDatabase,
  runId: number,
): Generator<LinkTarget & Positioned & { page: string; text: string; element: string }> {
  const select = db.prepare<[number, number], BrokenLinkRow>(BROKEN_LINK_BATCH_SQL).raw();
  for (const row of readBatchesByPosition((after) => select.all(runId, after))) {
    const [, page, url, text, element, verdict, reason, status, line, column] = row;
    yield { page, url, text, element, verdict, reason, status, position: toTextPosition(line, column) };
  }
}

function toTextPosition(line: number | null, column: number | null): TextPosition | undefined {
  return line === null || column === null ? undefined : { line, column };
}

/**
 * Returns all links to each of the crawl rows `rowIds` from its first `maxPageCount` referrers. Only problems have any
 * in the stored audit.
 */
export function readBadReferrers(
  db: LedgerDatabase,
  runId: number,
  rowIds: number[],
  maxPageCount: number,
): BadReferrer[] {
  const targetByUrlId = new Map<number, { rowIds: number[]; sourceIds: Set<number | undefined> }>();
  for (const rowId of rowIds) {
    const urlId = rowId % SITE_STRIDE;
    targetByUrlId.set(urlId, { rowIds: [...(targetByUrlId.get(urlId)?.rowIds ?? []), rowId], sourceIds: new Set() });
  }
  const idArrays = db.prepare<[number], string[]>(BAD_LINK_IDS_SQL).raw().get(runId) ?? [];
  const [targetIds = [], sourceIds = []] = idArrays.map((json): number[] => JSON.parse(json));
  const positions: number[] = [];
  targetIds.forEach((urlId, index) => {
    const includedIds = targetByUrlId.get(urlId)?.sourceIds;
    if (includedIds && includedIds.size < maxPageCount) includedIds.add(sourceIds[index]);
    if (includedIds?.has(sourceIds[index])) positions.push(index + 1);
  });
  return db
    .prepare<[string, number], BadReferrer>(BAD_LINKS_BY_POSITION_SQL)
    .raw()
    .all(JSON.stringify(positions), runId)
    .flatMap(([urlId, sourceId, ...link]) =>
      (targetByUrlId.get(urlId)?.rowIds ?? []).map((id): BadReferrer => [id, id - urlId + sourceId, ...link]),
    );
}

import { CHANGE_KINDS, type Change, type ChangeKind } from '../../model/change.js';
import {
  type IssueRow,
  isInDirectory,
  type OrphansFilter,
  type OrphanViewRow,
  type Range,
  type SitemapRow,
  type Slice,
} from '../../model/views.js';
import { readAuditCounts, readIssueRows } from '../../storage/audit-findings.js';
import { readChangeRows, readChangeSummary } from '../../storage/history.js';
import { readOrphanPositions, readOrphansByPosition } from '../../storage/orphan-views.js';
import type { QueryContext } from '../../storage/query.js';
import { type SitePage, SitePages } from '../../storage/site-pages.js';
import { belongsInSitemap, getLastmod } from '../formats/sitemap.js';
import { createQueryCache } from './query-cache.js';

const getCachedOrphanPositions = createQueryCache<number>();

const getCachedSitemapPages = createQueryCache<SitePage>();

/** Returns a page of changes.csv, which is empty until the run finishes. */
export function queryChanges(
  { db, run }: QueryContext,
  { kind, offset, limit }: Range & { kind?: ChangeKind | undefined },
): Slice<Change> {
  const changeSummary = readChangeSummary(db, run.id);
  const rows: Change[] = [];
  let total = 0;
  for (const changeKind of kind ? [kind] : CHANGE_KINDS) {
    const range = { offset: Math.max(0, offset - total), limit: limit - rows.length };
    total += changeSummary?.[changeKind] ?? 0;
    if (total > offset) rows.push(...readChangeRows(db, run.id, changeKind, range));
  }
  return { total, rows };
}

/** Returns a page of orphans.csv, the largest file first. */
export function queryOrphans(
  context: QueryContext,
  { kind, folder, since, offset, limit }: OrphansFilter & Range,
): Slice<OrphanViewRow> {
  const { db, run } = context;
  const positions = getCachedOrphanPositions(context, [kind, folder, since], () =>
    readOrphanPositions(db, run.id, (path) => isInDirectory(path, folder), kind, since),
  );
  return { total: positions.length, rows: readOrphansByPosition(db, run.id, positions.slice(offset, offset + limit)) };
}

/** Returns the rows of orphans.csv that have one of `paths`. */
export function queryOrphansByPath({ db, run }: QueryContext, paths: readonly string[]): OrphanViewRow[] {
  const pathSet = new Set(paths);
  const positions = readOrphanPositions(db, run.id, (path) => pathSet.has(path));
  return readOrphansByPosition(db, run.id, positions);
}

/** Returns a page of issues.csv, which is empty until the run finishes. */
export function queryIssues(
  { db, run }: QueryContext,
  { kind, ...range }: Range & { kind?: string | undefined },
): Slice<IssueRow> {
  const counts = readAuditCounts(db, run.id)?.issues ?? {};
  const total = kind ? (counts[kind] ?? 0) : Object.values(counts).reduce((sum, count) => sum + count, 0);
  // A limit above the number of matches would scan the audit to its end.
  const limit = Math.max(0, Math.min(range.limit, total - range.offset));
  return { total, rows: readIssueRows(db, run.id, kind, { ...range, limit }) };
}

/** Returns a page of the URLs that sitemap.xml lists. */
export function querySitemap(context: QueryContext, { offset, limit }: Range): Slice<SitemapRow> {
  const sitemapPages = getCachedSitemapPages(context, 'sitemap', () => {
    const pages = context.getReader(SitePages);
    return [...pages].filter((page) => belongsInSitemap(page, pages));
  });
  const pagesInRange = sitemapPages.slice(offset, offset + limit);
  return {
    total: sitemapPages.length,
    rows: pagesInRange.map((page) => ({ url: page.url, title: page.title, lastmod: getLastmod(page) })),
  };
}

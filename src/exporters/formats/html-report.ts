import { existsSync, readFileSync } from 'node:fs';
import { CHANGE_KINDS } from '../../model/change.js';
import type { ListedFile, ReportData } from '../../model/report-data.js';
import type { Verdict } from '../../model/result.js';
import { isCrawl } from '../../model/run.js';
import { toSummaryJson } from '../../model/summary.js';
import { CERTAINTIES, type ResultRow, type ResultsFilter, type Slice } from '../../model/views.js';
import { readBadReferrers } from '../../storage/audit-findings.js';
import { readFileRows } from '../../storage/files.js';
import { readGraph } from '../../storage/links.js';
import type { ResultTableReader } from '../../storage/result-views.js';
import { RunError } from '../../util/errors.js';
import { resolvePackageFile } from '../../util/package.js';
import { maskSecrets } from '../../util/redaction.js';
import type { ExportContext, OutputChunk } from '../exporters.js';
import { queryChanges, queryIssues, queryOrphans, querySitemap } from '../views/queries.js';
import { createResultTableReader } from '../views/result-queries.js';
import { formatStaticSummary } from './report-summary.js';

// Every run writes report.html and users email it, so its size is bounded. docs/dashboard.md states these limits.
const MAX_ROWS = 2000;
const FIRST_PAGE = { offset: 0, limit: 500 };
/** The referring pages that all problems share. Each problem may have `MIN_REFERRERS_PER_PROBLEM` regardless. */
const MAX_REFERRERS = 10_000;
const MIN_REFERRERS_PER_PROBLEM = 20;
const MAX_TEXT_LENGTH = 2048;
const MAX_CELL_LENGTH = 500;
const MAX_ROW_CELLS_LENGTH = 2000;

const PROBLEM_VERDICT_GROUPS: readonly Verdict[][] = [['broken'], ['invalid', 'suspect', 'unverified']];
const OTHER_VERDICTS: readonly Verdict[] = ['ok', 'skipped', 'pending'];

const DASHBOARD_PATH = resolvePackageFile('dist/dashboard/index.html');

/** Generates report.html: the dashboard's HTML, a summary that needs no script, and the run's `ReportData`. */
export function* exportHtmlReport(context: ExportContext): Generator<OutputChunk> {
  const { run, summary } = context;
  const table = createResultTableReader(context);
  const rows = Array.from(table.readRows(selectRowIds(context, table)), truncateRow);
  const changeKinds = CHANGE_KINDS.filter((kind) => summary.changes?.[kind]);
  yield;
  const data: ReportData = {
    summary: toSummaryJson(summary),
    ...(summary.command === 'files' && { listing: readListing(context) }),
    columns: run.columns,
    tableColumns: table.columns,
    rows,
    changes: Object.fromEntries(changeKinds.map((kind) => [kind, queryChanges(context, { ...FIRST_PAGE, kind })])),
    ...(isCrawl(run) && { crawl: readCrawlData(context, rows) }),
  };
  const sanitizedData = sanitizeStrings(data) as ReportData;
  // Escaping "<" prevents text from a site from closing the script element.
  const json = JSON.stringify(sanitizedData).replaceAll('<', '\\u003c');
  const staticSummary = formatStaticSummary(sanitizedData);
  yield [
    'report.html',
    `${readDashboardHtml()}${staticSummary}<script type="application/json" id="report">${json}</script>\n`,
  ];
}

/**
 * Returns the dashboard as one self-contained HTML page.
 * @throws RunError if it has not been built.
 */
export function readDashboardHtml(): string {
  if (!existsSync(DASHBOARD_PATH)) {
    throw new RunError('The dashboard and report.html have not been built. Run "npm run build".');
  }
  return readFileSync(DASHBOARD_PATH, 'utf8');
}

/** Returns up to `MAX_ROWS` row ids: problems first, and in a crawl those with the most inbound links. */
function selectRowIds({ run, summary }: ExportContext, table: ResultTableReader): number[] {
  const defaultOrder = { sort: 'position', order: 'asc', search: '' } as const;
  const problemOrder = isCrawl(run) ? ({ ...defaultOrder, sort: 'in_links', order: 'desc' } as const) : defaultOrder;
  const filters: ResultsFilter[] = [
    ...PROBLEM_VERDICT_GROUPS.map((verdict) => ({ ...problemOrder, verdict })),
    { ...defaultOrder, verdict: OTHER_VERDICTS },
  ];
  const rowIds: number[] = [];
  for (const filter of filters) {
    const matchCount = filter.verdict.reduce((sum, verdict) => sum + summary.verdicts[verdict], 0);
    const limit = Math.min(matchCount, MAX_ROWS - rowIds.length);
    if (limit > 0) rowIds.push(...table.readRowOrder(filter, limit));
  }
  return rowIds;
}

function readCrawlData(context: ExportContext, rows: ResultRow[]): NonNullable<ReportData['crawl']> {
  const { db, run, summary } = context;
  const issueKinds = Object.keys(summary.crawl?.issues ?? {});
  const rowIds = rows.map(({ id }) => id);
  return {
    graph: readGraph(db, run.id),
    referrers: readBadReferrers(db, run.id, rowIds, getReferrerLimit(rows)),
    issues: Object.fromEntries(issueKinds.map((kind) => [kind, queryIssues(context, { ...FIRST_PAGE, kind })])),
    orphans: Object.fromEntries(CERTAINTIES.map((kind) => [kind, queryOrphans(context, { ...FIRST_PAGE, kind })])),
    ...(summary.changes?.newOrphans && { newOrphans: queryOrphans(context, { ...FIRST_PAGE, kind: 'new' }) }),
    sitemap: summary.command === 'crawl' ? querySitemap(context, FIRST_PAGE) : { total: 0, rows: [] },
  };
}

/** Returns the largest number of referrers per problem that keeps their total within `MAX_REFERRERS`. */
function getReferrerLimit(rows: ResultRow[]): number {
  const counts = rows.flatMap(({ verdict, in_links = 0 }) => (OTHER_VERDICTS.includes(verdict) ? [] : in_links));
  let remainingCount = MAX_REFERRERS;
  for (const [index, count] of counts.sort((a, b) => a - b).entries()) {
    const share = Math.floor(remainingCount / (counts.length - index));
    if (count > share) return Math.max(share, MIN_REFERRERS_PER_PROBLEM);
    remainingCount -= count;
  }
  return MAX_REFERRERS;
}

function readListing({ db, run, summary }: ExportContext): Slice<ListedFile> {
  const rows: ListedFile[] = [];
  for (const file of readFileRows(db, run)) if (rows.push(file) === MAX_ROWS) break;
  return { rows, total: summary.files?.count ?? 0 };
}

/**
 * Returns `value` with each string truncated and its secrets masked, since the report is shared. Only the objects that
 * change are copied, which is faster than a `JSON.stringify` replacer.
 */
function sanitizeStrings(value: unknown): unknown {
  if (typeof value === 'string') return maskSecrets(truncateText(value, MAX_TEXT_LENGTH));
  if (typeof value !== 'object' || value === null) return value;
  const items = Array.isArray(value) ? value : Object.values(value);
  let sanitizedItems: unknown[] | undefined;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    // Most items are numbers or empty, and this code runs once, before it is optimized.
    if (!item || typeof item === 'number') continue;
    const sanitizedItem = sanitizeStrings(item);
    if (sanitizedItem === item) continue;
    sanitizedItems ??= items.slice();
    sanitizedItems[index] = sanitizedItem;
  }
  if (!sanitizedItems || Array.isArray(value)) return sanitizedItems ?? value;
  return Object.fromEntries(Object.keys(value).map((key, index) => [key, sanitizedItems[index]]));
}

/** Returns a copy of `row` with its list cells truncated. Cells past `MAX_ROW_CELLS_LENGTH` in total are dropped. */
function truncateRow(row: ResultRow): ResultRow {
  if (!row.cells) return row;
  const cells: string[] = [];
  let remainingLength = MAX_ROW_CELLS_LENGTH;
  for (const cell of row.cells) {
    if (remainingLength <= 0) break;
    cells.push(truncateText(cell, MAX_CELL_LENGTH));
    remainingLength -= Math.min(cell.length, MAX_CELL_LENGTH) + 1;
  }
  return { ...row, url: truncateText(row.url, MAX_TEXT_LENGTH), cells };
}

function truncateText(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  // A slice alone would keep the whole of `text` in memory, and may end in half a surrogate pair.
  return Buffer.from(`${text.slice(0, maxLength - 1).replace(/[\uD800-\uDBFF]$/, '')}…`).toString();
}

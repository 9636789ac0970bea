import { formatCount, formatNumber } from '../util/format.js';
import type { Change } from './change.js';
import { isProblemVerdict } from './problem.js';
import type { SummaryJson } from './summary.js';
import type { TableColumn } from './table-columns.js';
import {
  countProblems,
  type Graph,
  type IssueRow,
  type OrphanViewRow,
  type ResultRow,
  type SitemapRow,
  type Slice,
} from './views.js';

/** A link to a problem URL. `target` and `source` are row ids. */
export type BadReferrer = [target: number, source: number, sourceUrl: string, text: string, element: string];

export type ListedFile = Pick<OrphanViewRow, 'path' | 'url' | 'size' | 'modified'>;

/** The data embedded in report.html, which the dashboard reads instead of the HTTP API. */
export interface ReportData {
  summary: SummaryJson;
  /** The first files of a `files` run. */
  listing?: Slice<ListedFile>;
  /** The header of a check's input list. */
  columns: string[];
  tableColumns: TableColumn[];
  rows: ResultRow[];
  /** By kind of change. */
  changes: Record<string, Slice<Change>>;
  crawl?: {
    graph: Graph;
    referrers: BadReferrer[];
    /** By issue code. */
    issues: Record<string, Slice<IssueRow>>;
    /** By certainty. */
    orphans: Record<string, Slice<OrphanViewRow>>;
    /** The orphans that the previous run did not list. */
    newOrphans?: Slice<OrphanViewRow>;
    sitemap: Slice<SitemapRow>;
  };
}

/** Joins the slices of every kind into one. */
export function mergeSlices<Row>(slicesByKind: Record<string, Slice<Row>> = {}): Slice<Row> {
  const slices = Object.values(slicesByKind);
  return { total: slices.reduce((sum, { total }) => sum + total, 0), rows: slices.flatMap(({ rows }) => rows) };
}

/** Returns a sentence for each kind of data of which the run has more than the report. */
export function describeOmissions({ summary, rows, changes, crawl, listing }: ReportData): string[] {
  const slices: [noun: string, slice: Slice<unknown> | undefined][] = [
    ['result', { rows, total: summary.links ?? summary.rows }],
    [
      'problem',
      { rows: rows.filter(({ verdict }) => isProblemVerdict(verdict)), total: countProblems(summary.verdicts) },
    ],
    ['bad link', crawl && { rows: crawl.referrers, total: summary.crawl?.broken_links ?? 0 }],
    ['issue', mergeSlices(crawl?.issues)],
    ['change', mergeSlices(changes)],
    ['unused file', mergeSlices(crawl?.orphans)],
    ['sitemap page', crawl?.sitemap],
    ['graph node', crawl && { rows: crawl.graph.nodes, total: crawl.graph.total }],
    ['file', listing ?? { rows: [], total: summary.files?.count ?? 0 }],
  ];
  const sampling = crawl?.graph.sampling ?? 1;
  return [
    ...slices.flatMap(([noun, { rows: embeddedRows, total } = { rows: [], total: 0 }]) => {
      const omittedCount = total - embeddedRows.length;
      if (omittedCount <= 0) return [];
      if (omittedCount === total) return `The list of the ${formatCount(total, noun)}.`;
      return `${formatNumber(omittedCount)} of the ${formatCount(total, noun)}.`;
    }),
    ...(sampling > 1 ? [`The working links of ${sampling - 1} in every ${sampling} pages.`] : []),
  ];
}

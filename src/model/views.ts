import type { Reason, Redirect, Verdict } from './result.js';

// The types of the dashboard's queries. Their fields are HTTP API keys. The dashboard is compiled against this file, so
// it must not import a Node module.

/** By decreasing severity, with `pending` last. */
export const VERDICT_ORDER = ['broken', 'invalid', 'suspect', 'unverified', 'skipped', 'ok', 'pending'] as const;
export const PROBLEM_VERDICTS = ['broken', 'invalid', 'suspect', 'unverified'] as const;
/** The formats in which a view of the results table can be downloaded, the preferred one first. */
export const TABLE_FORMATS = ['xlsx', 'csv'] as const;

export type TableFormat = (typeof TABLE_FORMATS)[number];

export interface Range {
  offset: number;
  limit: number;
}

/** One page of rows, and the total number of rows. */
export interface Slice<Item> {
  total: number;
  rows: Item[];
}

export interface ResultsFilter {
  /** The key of a `TableColumn`. `position`, or one that the run lacks, is the order of results.csv. */
  sort: string;
  order: 'asc' | 'desc';
  /** An empty array matches every verdict. */
  verdict: readonly Verdict[];
  search: string;
  /** The keys of the columns that `search` covers besides the usual ones, and that a download has. */
  columns?: readonly string[] | undefined;
}

export interface ResultsQuery extends ResultsFilter, Range {
  /** If false, `total` may exclude the rows after the page. */
  count?: boolean;
}

export interface ResultRow {
  /** Unique within its run. */
  id: number;
  url: string;
  verdict: Verdict;
  reason: Reason;
  status: number | null;
  final_url: string;
  redirect_chain: Redirect[];
  robots_ok: boolean | null;
  content_type: string;
  title: string;
  time_ms: number | null;
  checked_at: string | null;
  detail: string;
  suggestion: string;
  /** The values of `--extract`, by name. */
  extracted?: Record<string, string> | null;
  /** The input row of a check. This and the following fields are present only if the check has such a column. */
  cells?: string[];
  /** The number of the row in its sheet, or else among the rows of the list. */
  row_number?: number;
  /** The name of the column that the URL is in. */
  url_column?: string;
  clean_url?: string;
  redirect_check?: string;
  archive_url?: string | null;
  content_hash?: string | null;
  /** This and the following fields are present only in a crawl. */
  site?: string;
  internal?: boolean;
  description?: string;
  depth?: number | null;
  in_links?: number;
  out_links?: number;
  h1?: string | null;
  canonical?: string | null;
  word_count?: number | null;
  size?: number | null;
}

/** One link of a page. `element` is as in broken-links.csv. */
export interface LinkText {
  text: string;
  element: string;
}

/** The source or the target of a link. */
export interface LinkedUrl {
  id: number;
  url: string;
  verdict: Verdict;
  /** The first text in `links` that is not empty. */
  text: string;
  /** The distinct links between the two URLs. Absent if they have not been read. */
  links?: LinkText[];
}

export interface RowDetail {
  row: ResultRow;
  /** The names of `row.cells`. */
  columns: string[];
  linked_from: LinkedUrl[];
  links_to: LinkedUrl[];
}

export type GraphNode = [id: number, url: string, verdict: Verdict, in_links: number, internal: boolean];

export interface Graph {
  /** The number of eligible URLs. `nodes` holds the problems, and then those with the lowest depth. */
  total: number;
  nodes: GraphNode[];
  /** The row id of a page, and its targets. A target's row id is `base` plus its number. */
  links: [source: number, base: number, targets: number[]][];
  /** `links` includes one page in every `sampling`. */
  sampling: number;
}

export interface IssueRow {
  url: string;
  issue: string;
  detail: string;
}

export interface SitemapRow {
  url: string;
  title: string;
  lastmod: string | null;
}

export const CERTAINTIES = ['orphan', 'unsure'] as const;

export interface OrphansFilter {
  /** A certainty, or `new` for the orphans that the previous run did not list. */
  kind?: (typeof CERTAINTIES)[number] | 'new' | undefined;
  /** For `new`: the run to compare with, instead of the previous one. */
  since?: number | undefined;
  folder?: string | undefined;
}

export interface OrphanViewRow {
  path: string;
  url: string;
  size: number | null;
  modified: string | null;
  certainty: (typeof CERTAINTIES)[number];
  why: string;
  /** This and `last_hit` are present if the run has read access logs. */
  hits?: number;
  last_hit?: string | null;
}

/** Sums the counts of `PROBLEM_VERDICTS`. */
export function countProblems(verdicts: Record<Verdict, number>): number {
  return PROBLEM_VERDICTS.reduce((sum, verdict) => sum + verdicts[verdict], 0);
}

/** The files of an orphan search that the user has ticked. */
export interface KeptFiles {
  paths: string[];
  /** Those of `paths` that the run lists as unused. */
  rows: OrphanViewRow[];
  /** The job's output directory as a shell argument, relative to the server's working directory. */
  directory_argument?: string;
}

/** Returns `endpoint` with the distinct ones of `links`. */
export function toLinkedUrl(endpoint: Pick<LinkedUrl, 'id' | 'url' | 'verdict'>, links?: LinkText[]): LinkedUrl {
  if (!links) return { ...endpoint, text: '' };
  const distinctLinks = [...new Map(links.map((link) => [`${link.element} ${link.text}`, link])).values()];
  return { ...endpoint, text: links.find(({ text }) => text)?.text ?? '', links: distinctLinks };
}

/** Returns the directory of the file at `path`, where the root is ".". */
export function getDirectory(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/'))) || '.';
}

/** Whether `path` is directly in `directory`. True for every path if that is undefined. */
export function isInDirectory(path: string, directory: string | undefined): boolean {
  return directory === undefined || getDirectory(path) === directory;
}

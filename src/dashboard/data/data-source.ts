import type { Change } from '../../model/change.js';
import type { Verdict } from '../../model/result.js';
import type { SummaryJson } from '../../model/summary.js';
import type { TableColumn } from '../../model/table-columns.js';
import type {
  Graph,
  IssueRow,
  KeptFiles,
  LinkedUrl,
  OrphansFilter,
  OrphanViewRow,
  Range,
  ResultRow,
  ResultsFilter,
  ResultsQuery,
  RowDetail,
  SitemapRow,
  Slice,
} from '../../model/views.js';

export interface Page<Row> extends Slice<Row> {
  /** Set by a report, which may embed only some of the run's rows of this kind. */
  reportCounts?: { embeddedCount: number; runCount: number };
}

/** Identifies a row by `id` or, in a crawl, by `url`. */
export interface RowKey {
  id: string | undefined;
  url: string | undefined;
}

export interface DownloadableFile {
  name: string;
  href: string;
  /** In bytes. Null for a file that is generated on request. */
  size?: number | null;
  /** Replaces the usual description of a file with this name. */
  note?: string;
}

/** Reads a run from either the HTTP API or the data embedded in report.html. */
export interface DataSource {
  isReport: boolean;
  getColumns(): Promise<{ columns: TableColumn[] }>;
  getResults(query: ResultsQuery): Promise<Page<ResultRow>>;
  /** Returns the downloads of the rows that match `filter`, the preferred format first. */
  listTableFiles(filter: ResultsFilter): Promise<DownloadableFile[]>;
  getRow(rowKey: RowKey): Promise<RowDetail>;
  /** Absent from a report, whose `getRow` returns all the links that it has. */
  getReferrers?(query: Range & { id: number }): Promise<Slice<LinkedUrl>>;
  getGraph(): Promise<Graph>;
  getIssues(query: Range & { kind: string }): Promise<Page<IssueRow>>;
  getChanges(query: Range & { kind: string }): Promise<Page<Change>>;
  getOrphans(query: Range & OrphansFilter): Promise<Page<OrphanViewRow>>;
  getKeptFiles(): Promise<KeptFiles>;
  setFileKept(path: string, isKept: boolean): Promise<void>;
  getSitemap(range: Range): Promise<Page<SitemapRow>>;
  listFiles(): Promise<DownloadableFile[]>;
  /** For a report: a sentence for each kind of data that it lacks. */
  omissions?: string[];
}

/** The run that every view receives. */
export interface RunViewModel {
  dataSource: DataSource;
  command: SummaryJson['command'];
  target: string;
  verdicts: Record<Verdict, number>;
  /** Undefined while the run is in progress, and until the summary has loaded. */
  summary: SummaryJson | undefined;
  isRunning: boolean;
  /** If this run could crawl no start page: the last run that could, whose outputs were kept. */
  lastGoodRun?: { id: number; dataSource: DataSource } | undefined;
  /** Increases whenever `dataSource` may have new data. */
  revision: number;
}

/** Returns the number of results of all verdicts, including `pending`. */
export function sumVerdictCounts(verdicts: Record<Verdict, number>): number {
  return Object.values(verdicts).reduce((sum, count) => sum + count, 0);
}

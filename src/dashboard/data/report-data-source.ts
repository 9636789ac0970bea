import { describeOmissions, type ReportData } from '../../model/report-data.js';
import {
  createSearchMatcher,
  createTableRecords,
  getColumnValue,
  selectColumns,
  type TableColumn,
} from '../../model/table-columns.js';
import {
  isInDirectory,
  type Range,
  type ResultRow,
  type ResultsFilter,
  type Slice,
  VERDICT_ORDER,
} from '../../model/views.js';
import type { DataSource, DownloadableFile, Page } from './data-source.js';
import { createReportFiles, createTableFile } from './report-downloads.js';
import { createKeptFileStore } from './report-kept-files.js';
import { createRowLookup } from './report-row-lookup.js';

/** Creates a data source that evaluates the server's queries on the `data` embedded in report.html. */
export function createReportDataSource(data: ReportData): DataSource {
  const { crawl } = data;
  const findRow = createRowLookup(data);
  const allRows = data.rows.toSorted(compareByPosition);
  let files: DownloadableFile[] | undefined;

  function selectRows(filter: ResultsFilter) {
    const verdicts = filter.verdict.length > 0 ? filter.verdict : VERDICT_ORDER;
    const embeddedRows = allRows.filter(({ verdict }) => verdicts.includes(verdict));
    const runCount = verdicts.reduce((sum, verdict) => sum + data.summary.verdicts[verdict], 0);
    return {
      rows: searchAndSortRows(embeddedRows, filter, data.tableColumns),
      reportCounts: { embeddedCount: embeddedRows.length, runCount },
    };
  }

  return {
    isReport: true,
    ...createKeptFileStore(data),
    getColumns: async () => ({ columns: data.tableColumns }),
    async getResults(query) {
      const { rows, reportCounts } = selectRows(query);
      return { ...paginateRows(rows, query), reportCounts };
    },
    async listTableFiles(filter) {
      const { rows, reportCounts } = selectRows(filter);
      const [header = [], ...records] = createTableRecords(selectColumns(data.tableColumns, filter.columns), rows);
      const isPartial = reportCounts.embeddedCount < reportCounts.runCount;
      const file = createTableFile(`filtered-results${isPartial ? '-partial' : ''}`, header.map(String), {
        rows: records,
        total: 0,
      });
      return [isPartial ? { ...file, note: 'Only the rows that this report holds.' } : file];
    },
    getRow: async (rowKey) => findRow(rowKey),
    getGraph: async () => crawl?.graph ?? { total: 0, nodes: [], links: [], sampling: 1 },
    getIssues: async (query) => paginateSlice(crawl?.issues[query.kind], query),
    getChanges: async (query) => paginateSlice(data.changes[query.kind], query),
    async getOrphans({ kind = 'orphan', folder: directory, ...range }) {
      const { rows = [], total = 0 } = (kind === 'new' ? crawl?.newOrphans : crawl?.orphans[kind]) ?? {};
      const matchingRows = rows.filter(({ path }) => isInDirectory(path, directory));
      return { ...paginateRows(matchingRows, range), reportCounts: { embeddedCount: rows.length, runCount: total } };
    },
    getSitemap: async (range) => paginateSlice(crawl?.sitemap, range),
    async listFiles() {
      files ??= createReportFiles(data, allRows);
      return files;
    },
    omissions: describeOmissions(data),
  };
}

function paginateRows<Row>(rows: Row[], { offset, limit }: Range): Slice<Row> {
  return { total: rows.length, rows: rows.slice(offset, offset + limit) };
}

function paginateSlice<Row>(embeddedSlice: Slice<Row> | undefined, range: Range): Page<Row> {
  const { rows, total } = embeddedSlice ?? { rows: [], total: 0 };
  return { ...paginateRows(rows, range), reportCounts: { embeddedCount: rows.length, runCount: total } };
}

/** Empty values sort last in both orders, and numbers precede text. */
function searchAndSortRows(rows: ResultRow[], filter: ResultsFilter, columns: TableColumn[]): ResultRow[] {
  const { search, sort, order } = filter;
  const searchedColumns = columns.filter(({ key }) => filter.columns?.includes(key));
  const matchingRows = rows.filter(createSearchMatcher(search.trim(), searchedColumns));
  const column = columns.find(({ key }) => key === sort && key !== 'position');
  if (!column) return order === 'asc' ? matchingRows : matchingRows.reverse();

  const getSortKey = (row: ResultRow) => {
    const value = sort === 'verdict' ? VERDICT_ORDER.indexOf(row.verdict) : (getColumnValue(row, column) ?? '');
    return typeof value === 'number' || /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value.toLowerCase();
  };
  const sign = order === 'asc' ? 1 : -1;
  return matchingRows.sort((rowA, rowB) => {
    const [a, b] = [getSortKey(rowA), getSortKey(rowB)];
    return Number(a === '') - Number(b === '') || sign * (compareValues(typeof a, typeof b) || compareValues(a, b));
  });
}

/** The order of results.csv. */
function compareByPosition(a: ResultRow, b: ResultRow): number {
  if (a.site === undefined || a.site !== b.site) return a.id - b.id;
  return compareValues(a.depth ?? Infinity, b.depth ?? Infinity) || compareValues(a.url, b.url);
}

function compareValues<Value>(a: Value, b: Value): number {
  return Number(a > b) - Number(a < b);
}

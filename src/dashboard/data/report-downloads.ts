import { isProblemVerdict } from '../../model/problem.js';
import { countRedirectMismatches, REDIRECT_MISMATCHES } from '../../model/redirect-check.js';
import { mergeSlices, type ReportData } from '../../model/report-data.js';
import type { SummaryJson } from '../../model/summary.js';
import { createTableRecords } from '../../model/table-columns.js';
import { countProblems, type ResultRow, type Slice } from '../../model/views.js';
import { formatCount } from '../../util/format.js';
import { createFormulaEscaper, replaceControlCharacters } from '../../util/spreadsheet-text.js';
import type { DownloadableFile } from './data-source.js';

type Cell = string | number | boolean | null | undefined;

const FILE_COLUMNS = ['path', 'url', 'size', 'modified'] as const;

const escapeFormulas = createFormulaEscaper(',');

/** Creates the downloads of a report from its own `data`. `sortedRows` are its rows in the order of results.csv. */
export function createReportFiles(data: ReportData, sortedRows: ResultRow[]): DownloadableFile[] {
  const { summary, crawl, listing } = data;
  const severityByIssue = new Map<string, string>(
    summary.crawl?.issue_kinds.map((kind) => [kind.issue, kind.severity]),
  );
  const issues = mergeSlices(crawl?.issues);
  const issueRows = issues.rows.map((row) => ({ ...row, severity: severityByIssue.get(row.issue) }));
  return [
    !listing && createResultsFile(data, selectProblems(summary, sortedRows), 'problems'),
    !listing && createResultsFile(data, { rows: sortedRows, total: summary.links ?? summary.rows }, 'results'),
    crawl && createBrokenLinksFile(data),
    crawl && createCsvFile('issues', ['url', 'issue', 'detail', 'severity'], { ...issues, rows: issueRows }),
    summary.changes && createCsvFile('changes', ['url', 'change', 'before', 'after'], mergeSlices(data.changes)),
    summary.orphans && createCsvFile('orphans', [...FILE_COLUMNS, 'certainty', 'why'], mergeSlices(crawl?.orphans)),
    crawl && summary.command === 'crawl' && createCsvFile('sitemap', ['url', 'title', 'lastmod'], crawl.sitemap),
    listing && createCsvFile('files', FILE_COLUMNS, listing),
    createFile('summary.json', `${JSON.stringify(summary, null, 2)}\n`, 'application/json'),
  ].flatMap((file) => file || []);
}

/** Returns the rows of problems.csv that are among `rows`. `total` exceeds their count if the run has others. */
function selectProblems(summary: SummaryJson, rows: ResultRow[]): Slice<ResultRow> {
  const hasProblemVerdict = ({ verdict }: ResultRow) => isProblemVerdict(verdict);
  const isMismatch = (row: ResultRow) => REDIRECT_MISMATCHES.some((mismatch) => mismatch === row.redirect_check);
  const omittedCount = Math.max(
    countProblems(summary.verdicts) - rows.filter(hasProblemVerdict).length,
    countRedirectMismatches(summary.redirect_checks) - rows.filter(isMismatch).length,
  );
  const problemRows = rows.filter((row) => hasProblemVerdict(row) || isMismatch(row));
  return { rows: problemRows, total: problemRows.length + omittedCount };
}

/** Creates a CSV file of `results`, with every column that the table can show. */
function createResultsFile(data: ReportData, results: Slice<ResultRow>, baseName: string): DownloadableFile {
  const [header = [], ...rows] = createTableRecords(data.tableColumns, results.rows);
  return createTableFile(baseName, header.map(String), { rows, total: results.total });
}

function createBrokenLinksFile({ summary, crawl, rows: results }: ReportData): DownloadableFile {
  const resultsById = new Map(results.map((row) => [row.id, row]));
  const rows = (crawl?.referrers ?? []).map(([targetId, , page, text, element]) => ({
    ...resultsById.get(targetId),
    page,
    text,
    element,
  }));
  const total = summary.crawl?.broken_links ?? 0;
  return createCsvFile('broken-links', ['page', 'url', 'text', 'element', 'verdict', 'reason', 'status'], {
    rows,
    total,
  });
}

function createCsvFile<Column extends string>(
  baseName: string,
  columns: readonly Column[],
  { rows, total }: Slice<{ [Key in NoInfer<Column>]?: Cell }>,
): DownloadableFile {
  return createTableFile(baseName, columns, { rows: rows.map((row) => columns.map((column) => row[column])), total });
}

/** Creates a CSV file. One that lacks rows is named `-partial`, so that it is not mistaken for the run's own output. */
export function createTableFile(
  baseName: string,
  header: readonly string[],
  { rows, total }: Slice<Cell[]>,
): DownloadableFile {
  const content = `\uFEFF${[header, ...rows].map((cells) => `${cells.map(formatCell).join(',')}\r\n`).join('')}`;
  if (rows.length >= total) return createFile(`${baseName}.csv`, content, 'text/csv');
  const note = `Only the ${formatCount(rows.length, 'row')} that this report holds.`;
  return { ...createFile(`${baseName}-partial.csv`, content, 'text/csv'), note };
}

function formatCell(cell: Cell): string {
  if (typeof cell !== 'string') return String(cell ?? '');
  const text = escapeFormulas(replaceControlCharacters(cell));
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function createFile(name: string, content: string, type: string): DownloadableFile {
  const blob = new Blob([content], { type });
  return { name, href: URL.createObjectURL(blob), size: blob.size };
}

import { iterateChanges } from '../../history/compare-runs.js';
import { readAccessLogSummary } from '../../storage/access-logs.js';
import { readBrokenLinks, readIssues } from '../../storage/audit-findings.js';
import { readFileRows, readOrphanRows } from '../../storage/files.js';
import { createCsvFormatter } from '../csv-formatter.js';
import type { ExportContext, OutputChunk } from '../exporters.js';
import { createPositionColumns } from '../position-columns.js';
import { formatCsvBatch } from '../results-csv/csv-batch.js';
import { createResultsTable, formatRedirectChain } from '../results-table.js';

/** The columns of broken-links.csv and links.csv. */
export const LINK_COLUMNS = ['page', 'url', 'text', 'element', 'verdict', 'reason', 'status'];

const FILE_COLUMNS = ['path', 'url', 'size', 'modified'];

/** Generates results.csv and problems.csv in one pass. */
export function* exportResultsCsv(context: ExportContext): Generator<OutputChunk> {
  const csv = createCsvFormatter(context.options);
  const { columns, rows } = createResultsTable(context, formatRedirectChain);
  yield ['results.csv', csv.formatHeader(columns)];
  yield ['problems.csv', csv.formatHeader(columns)];
  const { csvWorker } = context;
  if (csvWorker) {
    for (const [results, problems] of csvWorker.iterateBatches((index) => formatCsvBatch(context, csv, index))) {
      yield ['results.csv', results];
      yield ['problems.csv', problems];
    }
    return;
  }
  for (const [isProblem, values] of rows) {
    const line = csv.formatLine(values);
    yield ['results.csv', line];
    if (isProblem) yield ['problems.csv', line];
  }
}

/** Generates changes.csv, except for a first run, which has nothing to be compared with. */
export function* exportChangesCsv({ db, run, options, summary }: ExportContext): Generator<OutputChunk> {
  if (!summary.changes) return;
  const csv = createCsvFormatter(options);
  yield ['changes.csv', csv.formatHeader(['url', 'change', 'before', 'after'])];
  for (const { url, change, before, after } of iterateChanges(db, run)) {
    yield ['changes.csv', csv.formatLine([url, change, before, after])];
  }
}

/** Generates broken-links.csv from the stored audit. */
export function* exportBrokenLinksCsv({ db, run, options, getReader }: ExportContext): Generator<OutputChunk> {
  const positions = createPositionColumns({ getReader });
  const csv = createCsvFormatter(options);
  yield ['broken-links.csv', csv.formatHeader([...LINK_COLUMNS, ...positions.names])];
  for (const { page, url, text, element, verdict, reason, status, position } of readBrokenLinks(db, run.id)) {
    yield [
      'broken-links.csv',
      csv.formatLine([page, url, text, element, verdict, reason, status, ...positions.getCells(position)]),
    ];
  }
}

/** Generates issues.csv from the stored audit. */
export function* exportIssuesCsv({ db, run, options, getReader, summary }: ExportContext): Generator<OutputChunk> {
  const positions = createPositionColumns({ getReader });
  const csv = createCsvFormatter(options);
  const severityByCode = new Map<string, string>(summary.crawl?.issueKinds.map((kind) => [kind.issue, kind.severity]));
  yield ['issues.csv', csv.formatHeader(['url', 'issue', 'detail', 'severity', ...positions.names])];
  for (const { url, issue, detail, position } of readIssues(db, run.id))
    yield [
      'issues.csv',
      csv.formatLine([url, issue, detail, severityByCode.get(issue) ?? '', ...positions.getCells(position)]),
    ];
}

/** Generates files.csv. */
export function* exportFilesCsv({ db, run, options }: ExportContext): Generator<OutputChunk> {
  const csv = createCsvFormatter(options);
  const hitColumns = readAccessLogSummary(db, run.id) ? ['hits', 'last_hit'] : [];
  yield ['files.csv', csv.formatHeader([...FILE_COLUMNS, ...hitColumns])];
  for (const { path, url, size, modified, hits, last_hit: lastHit = null } of readFileRows(db, run)) {
    yield ['files.csv', csv.formatLine([path, url, size, modified, ...(hits === undefined ? [] : [hits, lastHit])])];
  }
}

/** Generates orphans.csv. */
export function* exportOrphansCsv({ db, run, options }: ExportContext): Generator<OutputChunk> {
  const csv = createCsvFormatter(options);
  yield ['orphans.csv', csv.formatHeader([...FILE_COLUMNS, 'certainty', 'why'])];
  for (const { path, url, size, modified, certainty, why } of readOrphanRows(db, run.id)) {
    yield ['orphans.csv', csv.formatLine([path, url, size, modified, certainty, why])];
  }
}

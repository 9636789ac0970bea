import { LRUCache } from 'lru-cache';
import { isProblemVerdict } from '../model/problem.js';
import { isRedirectMismatch } from '../model/redirect-check.js';
import type { Result, Verdict } from '../model/result.js';
import { isCrawl } from '../model/run.js';
import type { QueryContext } from '../storage/query.js';
import { type OutputEncoders, RESULT_OUTPUT_COLUMNS } from '../storage/result-columns.js';
import {
  type CrawlResult,
  type ListResult,
  type PositionRange,
  readCrawlResults,
  readListRowResults,
} from '../storage/results.js';
import type { Cell } from './csv-formatter.js';
import type { OutputOptions } from './exporters.js';
import { createRedirectChecker, getListColumns } from './list-columns.js';
import { createPageCellReader, PAGE_COLUMNS } from './page-columns.js';

/** The columns and rows that results.csv, results.json and results.jsonl share. */
export interface ResultsTable<Chain> {
  columns: string[];
  /** `isProblem` is true for the rows of problems.csv. */
  rows: Iterable<[isProblem: boolean, values: (Cell | Chain)[]]>;
}

/** The result columns of a check. They repeat for each URL column if a row has several. */
export interface ListTable<Chain> {
  /** The names of the columns of one result. */
  resultColumns: string[];
  /** Returns the names for `appendResults`. `urlColumns` are indexes into `Run.columns`. */
  getResultHeader(urlColumns: readonly number[]): string[];
  /** Appends the `resultColumns` of `result` to `values`. */
  appendResult(values: (Cell | Chain)[], result: ListResult): (Cell | Chain)[];
  /** Appends the worst of a row's `results` for each of `urlColumns`. */
  appendResults(
    values: (Cell | Chain)[],
    results: readonly ListResult[],
    urlColumns: readonly number[],
  ): (Cell | Chain)[];
}

interface TableContext extends Pick<QueryContext, 'db' | 'run'> {
  /** Limits the table of a check to these entries. */
  positions?: PositionRange;
  options?: Pick<OutputOptions, 'omitsPendingProblems'>;
}

const MAX_CACHED_SECONDS = 4096;
const RESULT_COLUMNS = RESULT_OUTPUT_COLUMNS.map(([name]) => name);
const RESULT_GETTERS = RESULT_OUTPUT_COLUMNS.map(([, getValue]) => getValue);
const CRAWL_COLUMNS = [
  'site',
  'url',
  ...RESULT_COLUMNS,
  'internal',
  'description',
  'depth',
  'in_links',
  'out_links',
  ...PAGE_COLUMNS,
  'rendered',
];
/** From the worst. A cell is `ok` only if all its URLs are. */
const VERDICTS_BY_SEVERITY: Verdict[] = ['broken', 'invalid', 'suspect', 'unverified', 'pending', 'skipped', 'ok'];

/**
 * Returns the results of `run` as a table whose rows are read lazily.
 * @param encodeRedirectChain Returns `redirect_chain`, the only column that may be a structured value.
 */
export function createResultsTable<Chain>(
  context: TableContext,
  encodeRedirectChain: (result: Result) => Chain,
): ResultsTable<Chain> {
  return (isCrawl(context.run) ? createCrawlResultsTable : createListResultsTable)(context, encodeRedirectChain);
}

/** Returns the result columns of the check `run`, for any output that puts them beside the list's own. */
export function createListTable<Chain>(
  context: TableContext,
  encodeRedirectChain: (result: Result) => Chain,
): ListTable<Chain> {
  const { run } = context;
  const listColumns = getListColumns(run);
  const builtInColumns = [...RESULT_COLUMNS, ...listColumns.map(({ name }) => name)];
  const { columns: resultColumns, appendValues } = createResultColumns(context, builtInColumns, encodeRedirectChain);
  const layout = run.listLayout;
  const isRepeated = (layout?.workbook?.sheets ?? [layout]).some((sheet) => sheet && sheet.urlColumns.length > 1);
  const appendResult = (values: (Cell | Chain)[], result: ListResult) =>
    appendValues(
      values,
      result,
      listColumns.map(({ getValue }) => getValue(result)),
    );
  return {
    resultColumns,
    appendResult,
    getResultHeader: (urlColumns) =>
      isRepeated
        ? urlColumns.flatMap((index) => resultColumns.map((name) => `${run.columns[index]}_${name}`))
        : resultColumns,
    appendResults(values, results, urlColumns) {
      if (!isRepeated) return appendResult(values, getCellResult(results));
      for (const urlColumn of urlColumns) {
        const cellResults = results.filter(({ columnIndex }) => columnIndex === urlColumn);
        if (cellResults.length > 0) appendResult(values, getCellResult(cellResults));
        else values.push(...resultColumns.map(() => null));
      }
      return values;
    },
  };
}

/** Formats `redirect_chain` as text. */
export function formatRedirectChain({ redirects, finalUrl }: Result): string {
  if (redirects.length === 0) return '';
  return [...redirects.map(({ url, status }) => `${url} (${status})`), finalUrl].join(' -> ');
}

function createCrawlResultsTable<Chain>(
  context: TableContext,
  encodeRedirectChain: (result: Result) => Chain,
): ResultsTable<Chain> {
  const { columns, appendValues } = createResultColumns(context, CRAWL_COLUMNS, encodeRedirectChain);
  function* readRows(): ResultsTable<Chain>['rows'] {
    const getPageCells = createPageCellReader(context.db, context.run.id);
    for (const row of readCrawlResults(context.db, context.run.id)) {
      yield [
        hasProblemVerdict(row, context),
        appendValues([row.site, row.url], row, getCrawlCells(row, getPageCells(row))),
      ];
    }
  }
  return { columns, rows: readRows() };
}

function createListResultsTable<Chain>(
  context: TableContext,
  encodeRedirectChain: (result: Result) => Chain,
): ResultsTable<Chain> {
  const { db, run } = context;
  const { getResultHeader, appendResults } = createListTable(context, encodeRedirectChain);
  const urlColumns = run.listLayout?.urlColumns ?? [];
  const resultHeader = getResultHeader(urlColumns);
  // The first column of a workbook is its `sheet`, so a column of the user's with that name is renamed.
  const leadingColumns = run.columns.slice(0, run.listLayout?.workbook ? 1 : 0);
  const userColumns = run.columns.slice(leadingColumns.length);
  const inputColumns = prefixReservedNames(userColumns, [...leadingColumns, ...resultHeader], 'input_');
  const checkRedirect = createRedirectChecker(run);
  const isProblem = (result: ListResult) =>
    hasProblemVerdict(result, context) || isRedirectMismatch(checkRedirect(result));
  function* readRows(): ResultsTable<Chain>['rows'] {
    for (const results of readListRowResults(db, run.id, context.positions)) {
      const values: (Cell | Chain)[] = results[0].cells.slice();
      while (values.length < run.columns.length) values.push('');
      yield [results.some(isProblem), appendResults(values, results, urlColumns)];
    }
  }
  return { columns: [...leadingColumns, ...inputColumns, ...resultHeader], rows: readRows() };
}

/** Returns `builtInColumns` with the `--extract` columns, and a function that appends one result's values to a row. */
function createResultColumns<Chain>(
  { run }: TableContext,
  builtInColumns: string[],
  encodeRedirectChain: (result: Result) => Chain,
) {
  const extractNames = (run.settings.extract ?? []).map(({ name }) => name);
  const encoders: OutputEncoders<Chain> = { encodeRedirectChain, encodeTime: createTimeFormatter() };
  function appendValues(values: (Cell | Chain)[], result: Result, commandCells: Cell[]): (Cell | Chain)[] {
    for (const getValue of RESULT_GETTERS) values.push(getValue(result, encoders));
    for (const cell of commandCells) values.push(cell);
    for (const name of extractNames) values.push(getExtractedValue(result, name));
    return values;
  }
  const columns = [...builtInColumns, ...prefixReservedNames(extractNames, builtInColumns, 'extracted_')];
  return { columns, appendValues };
}

function hasProblemVerdict({ verdict }: Result, { options }: TableContext): boolean {
  return verdict === 'pending' ? !options?.omitsPendingProblems : isProblemVerdict(verdict);
}

/** Returns the first of the results with the most severe verdict. `results` must not be empty. */
function findWorstResult(results: readonly ListResult[]): ListResult {
  const getRank = ({ verdict }: Result) => VERDICTS_BY_SEVERITY.indexOf(verdict);
  return results.reduce((worst, result) => (getRank(result) < getRank(worst) ? result : worst));
}

/** Returns the worst result of one cell. If the cell has several URLs, its `detail` names the one that it describes. */
function getCellResult(results: readonly ListResult[]): ListResult {
  const worst = findWorstResult(results);
  if (results.length === 1) return worst;
  const count = results.filter(({ verdict }) => verdict === worst.verdict).length;
  const detail =
    `${worst.detail} The cell has ${results.length} URLs (${count} ${worst.verdict}); this is the result of ${worst.url}`.trim();
  return { ...worst, detail };
}

/** Returns an ISO 8601 formatter. `toISOString` is slow and many rows share a second, so it caches by second. */
function createTimeFormatter(): (timeMs: number) => string {
  const prefixes = new LRUCache<number, string>({
    max: MAX_CACHED_SECONDS,
    memoMethod: (second) => new Date(second * 1000).toISOString().slice(0, -'000Z'.length),
  });
  return (timeMs) => {
    const second = Math.floor(timeMs / 1000);
    return `${prefixes.get(second) ?? prefixes.memo(second)}${String(Math.floor(timeMs % 1000)).padStart(3, '0')}Z`;
  };
}

function getCrawlCells(row: CrawlResult, pageCells: Cell[]): Cell[] {
  return [row.internal, row.description, row.depth, row.inLinks, row.outLinks, ...pageCells, row.rendered];
}

function getExtractedValue({ extracted }: Result, name: string): string {
  return extracted && Object.hasOwn(extracted, name) ? (extracted[name] ?? '') : '';
}

/** Adds `prefix` to each of `names` that is in `reservedNames`. Case is ignored, as in databases and spreadsheets. */
function prefixReservedNames(names: string[], reservedNames: string[], prefix: string): string[] {
  const reservedKeys = new Set(reservedNames.map((name) => name.toLowerCase()));
  const usedKeys = new Set([...reservedKeys, ...names.map((name) => name.toLowerCase())]);
  return names.map((name) => {
    if (!reservedKeys.has(name.toLowerCase())) return name;
    let prefixedName = prefix + name;
    while (usedKeys.has(prefixedName.toLowerCase())) prefixedName = prefix + prefixedName;
    return prefixedName;
  });
}

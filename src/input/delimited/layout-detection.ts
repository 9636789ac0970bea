import { UsageError } from '../../util/errors.js';
import { findNamedHeader, findUnnamedHeader, getModalWidth } from '../table/header-detection.js';
import { detectTableLayout, type SampleOptions, type TableLayout } from '../table/table-layout.js';
import { MAX_COLUMNS, type TableRecord } from '../table/table-record.js';
import { chooseUrlColumns, findUrlColumns, isUrl, scoreColumnName } from '../table/url-column.js';
import { type Dialect, hasContent, RecordParser } from './record-parser.js';

export interface DelimitedLayout extends TableLayout {
  dialect: Dialect;
}

/** The first lines of a delimited text. */
export interface Sample extends SampleOptions {
  lines: readonly string[];
}

/** The sample as parsed with one possible delimiter. */
interface DialectCandidate {
  dialect: Dialect;
  records: TableRecord[];
  header: TableRecord | undefined;
}

const DELIMITERS = ['\t', ';', ',', '|'];
/** One URL per line. No text contains this delimiter, so parsing only removes quotes. */
export const SINGLE_COLUMN: Dialect = { delimiter: '\x1f', isPadded: false };

/**
 * Detects the delimiter of a list from `sample`, and then its header and URL column.
 *
 * @throws UsageError if the delimiter or the URL column is ambiguous.
 */
export function detectLayout(sample: Sample): DelimitedLayout {
  const declaredDelimiter = /^"?sep=(.)"?[,;\s]*$/i.exec(sample.lines[0] ?? '')?.[1];
  const tableSample = declaredDelimiter ? { ...sample, lines: ['', ...sample.lines.slice(1)] } : sample;
  const [best] = (declaredDelimiter ? [declaredDelimiter] : DELIMITERS)
    .map((delimiter) => parseWithDelimiter(delimiter, tableSample))
    .map((candidate) => ({ candidate, score: scoreCandidate(candidate) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
  const isTable = best && (best.candidate.header || declaredDelimiter || hasColumns(best.candidate, tableSample));
  const layout = isTable
    ? { ...detectTableLayout(best.candidate.records, tableSample), dialect: best.candidate.dialect }
    : detectSingleColumnLayout(tableSample);
  return { ...layout, headerLine: Math.max(layout.headerLine, declaredDelimiter ? 1 : 0) };
}

function parseWithDelimiter(delimiter: string, sample: Sample): DialectCandidate {
  const delimitedLines = sample.lines.filter((line) => line.includes(delimiter));
  const paddedLines = delimitedLines.filter((line) => line[line.indexOf(delimiter) + 1] === ' ');
  const dialect = { delimiter, isPadded: paddedLines.length * 2 > delimitedLines.length };
  const records = delimitedLines.length > 0 ? parseSample(dialect, sample) : [];
  return { dialect, records, header: findNamedHeader(records, sample.urlColumn?.[0]) };
}

function parseSample(dialect: Dialect, { lines, name }: Sample): TableRecord[] {
  const parser = new RecordParser(dialect, name);
  const records: TableRecord[] = [];
  try {
    for (const line of lines) records.push(...parser.parseLines([line]));
  } catch (error) {
    // A wrong delimiter makes valid quotes look unclosed. With the right one, the error recurs when the rows are read.
    if (!(error instanceof UsageError)) throw error;
  }
  // One long cell may contain many of another delimiter, so a table counts as too wide only if its first record is, or
  // two consecutive records of equal width are.
  const overwideRecord = records.find(
    ({ cells }, index) =>
      cells.length > MAX_COLUMNS && (index === 0 || cells.length === records[index + 1]?.cells.length),
  );
  if (overwideRecord)
    throw new UsageError(`Line ${overwideRecord.line} of ${name} has more than the limit of ${MAX_COLUMNS} columns.`);
  return records.filter((record) => record.cells.length <= MAX_COLUMNS && hasContent(record));
}

/** A named header scores highest. Otherwise the best delimiter is the one that isolates a URL in the most rows. */
function scoreCandidate({ records, header }: DialectCandidate): number {
  const width = getModalWidth(records);
  const rows = records.filter(({ cells }) => cells.length === width && width > 1);
  const urlRowCount = rows.filter(({ cells }) => cells.some(isUrl)).length;
  return (header ? 2 : 0) + (urlRowCount || Math.min(rows.length - 1, 0.5)) / (records.length + 1);
}

/** Returns true if a sample without header is a table: `example.com/map/1,2` may be two cells or one URL. */
function hasColumns({ dialect, records }: DialectCandidate, sample: Sample): boolean {
  const { delimiter } = dialect;
  const [firstColumn] = findUrlColumns(records);
  if (firstColumn === undefined) return !sample.lines.some(isUrl);
  const undelimitedLines = sample.lines.filter((line) => !line.includes(delimiter) && isUrl(line));
  const rows = records.filter(({ cells }) => cells.length > 1 && cells.some(isUrl));
  if (undelimitedLines.length >= rows.length) return false;
  if (firstColumn > 0 || delimiter === '\t' || /^(?:\d+|all)$/.test(sample.urlColumn?.[0] ?? '')) return true;

  const lines = rows.map(({ line }) => sample.lines[line - 1]?.trim() ?? '');
  const isSingleUrl = (line: string) => isUrl(line) && !/[\s"]|[,;|](?:$|https?:\/\/)/.test(line);
  if (lines.filter((line) => !isSingleUrl(line)).length > undelimitedLines.length) return true;
  if (findUnnamedHeader(records)) return true;

  const width = getModalWidth(rows);
  const endsInValue = ({ cells }: TableRecord) => /[=@(][^/=@(]*$/.test(cells[0] ?? '') || /[=/]/.test(cells[1] ?? '');
  const isRagged = undelimitedLines.length > 0 || rows.some(({ cells }) => cells.length !== width);
  if (isRagged || rows.every(endsInValue) || scoreColumnName(sample.lines[0] ?? '') > 0) return false;
  throw new UsageError(
    `Cannot tell whether "${delimiter}" separates columns in ${sample.name} or is part of its URLs. ` +
      'Give --url-column 1 for columns, or add a first line "url" for whole lines.',
  );
}

/** Lines above the first URL are data, unless one names the column or an empty line separates them as a title. */
function detectSingleColumnLayout(sample: Sample): DelimitedLayout {
  const records = parseSample(SINGLE_COLUMN, sample);
  const names = records[0]?.cells[0]?.split(/[,;\t]/, MAX_COLUMNS) ?? [];
  if (names.length > 1 && sample.lines[0]?.startsWith('"') && names.some((name) => scoreColumnName(name) > 1)) {
    throw new UsageError(
      `Each row of ${sample.name} is one quoted cell. Split it into columns in a spreadsheet, and save it again.`,
    );
  }
  const firstUrlIndex = records.findIndex(({ cells }) => isUrl(cells[0]));
  const recordsAbove = firstUrlIndex < 0 ? records.slice(0, 1) : records.slice(0, firstUrlIndex);
  const isColumnName = (text = '') => text.trim() === sample.urlColumn?.[0] || scoreColumnName(text) > 0;
  const header =
    recordsAbove.find(({ cells }) => scoreColumnName(cells[0] ?? '') > 1) ??
    recordsAbove.findLast(({ cells }) => isColumnName(cells[0]));
  const title =
    firstUrlIndex < 0 ? undefined : recordsAbove.find(({ line }) => /^\s*(?:"")?$/.test(sample.lines[line] ?? ''));
  const columns = [header?.cells[0]?.trim() ?? 'url'];
  const selection = chooseUrlColumns(columns, [], sample);
  const headerLine = (header ?? title)?.line ?? 0;
  return {
    dialect: SINGLE_COLUMN,
    columns,
    ...selection,
    headerLine,
    hasHeader: header !== undefined,
    trailingCellCount: 0,
  };
}

import { stringify } from 'csv-stringify/sync';
import { createFormulaEscaper, replaceControlCharacters, SEPARATORS } from '../util/spreadsheet-text.js';
import type { OutputOptions } from './exporters.js';

export type Cell = string | number | boolean | null;

export interface CsvFormatter {
  /** Returns the start of a file: the byte-order mark, if enabled, and the header line. */
  formatHeader(columns: readonly string[]): string;
  /** Returns one record, ending in CRLF. */
  formatLine(cells: readonly Cell[]): string;
}

const NEEDS_ESCAPING = new RegExp(`^\\W|["\\x00-\\x1f\\x7f-\\x9f${SEPARATORS.join('')}]`);

/** Creates an RFC 4180 formatter. Most cells need no quotes or escapes, which one regex test establishes. */
export function createCsvFormatter(
  options: Pick<OutputOptions, 'delimiter' | 'bom' | 'escapeFormulas' | 'csvFormatter'>,
): CsvFormatter {
  if (options.csvFormatter) return options.csvFormatter;
  const { delimiter, bom, escapeFormulas } = options;
  const escapeCell = escapeFormulas ? createFormulaEscaper(delimiter) : undefined;

  function formatCell(cell: Cell): string {
    if (typeof cell !== 'string') return cell === null ? '' : String(cell);
    if (cell === '' || !NEEDS_ESCAPING.test(cell)) return cell;
    const printable = replaceControlCharacters(cell);
    const text = escapeCell?.(printable) ?? printable;
    const needsQuotes = text.includes(delimiter) || /["\r\n]/.test(text);
    return needsQuotes ? stringify([[text]], { delimiter, quoted: true, eof: false }) : text;
  }

  const formatLine = (cells: readonly Cell[]): string => `${cells.map(formatCell).join(delimiter)}\r\n`;
  return { formatLine, formatHeader: (columns) => (bom ? '\uFEFF' : '') + formatLine(columns) };
}

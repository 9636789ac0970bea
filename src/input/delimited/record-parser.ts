import { parse } from 'csv-parse/sync';
import { UsageError } from '../../util/errors.js';
import { formatCount } from '../../util/format.js';
import { isBlank, type TableRecord } from '../table/table-record.js';

const MAX_ROW_CHARACTERS = 1_000_000;

export interface Dialect {
  delimiter: string;
  /** True if a space follows each delimiter, as in `id, url`. */
  isPadded: boolean;
}

/**
 * Splits text at CR, LF or CRLF, and yields one batch of lines for each chunk.
 *
 * @param name The name of the input in error messages.
 * @throws UsageError if a line is longer than `MAX_ROW_CHARACTERS`.
 */
export async function* splitLines(chunks: AsyncIterable<string>, name: string): AsyncGenerator<string[]> {
  let partialLine = '';
  let lineCount = 0;
  let isAfterCarriageReturn = false;
  for await (const chunk of chunks) {
    if (chunk === '') continue;
    const text: string = isAfterCarriageReturn && chunk[0] === '\n' ? chunk.slice(1) : chunk;
    isAfterCarriageReturn = text.endsWith('\r');
    const lines = text.split(text.includes('\r') ? /\r\n?|\n/ : '\n');
    lines[0] = partialLine + lines[0];
    const overlongIndex = lines.findIndex((line) => line.length > MAX_ROW_CHARACTERS);
    if (overlongIndex >= 0) {
      const limit = formatCount(MAX_ROW_CHARACTERS, 'character');
      throw new UsageError(`Line ${lineCount + overlongIndex + 1} of ${name} is longer than the limit of ${limit}.`);
    }
    partialLine = lines.pop() ?? '';
    lineCount += lines.length;
    if (lines.length > 0) yield lines;
  }
  if (partialLine !== '') yield [partialLine];
}

/**
 * Parses lines into records. It finds the record boundaries itself, because in csv-parse a stray quote consumes the
 * following rows, and csv-parse is several times slower than `split` on simple lines.
 */
export class RecordParser {
  readonly #dialect: Dialect;
  readonly #name: string;
  #lineNumber = 0;
  /** The incomplete record, while a quoted cell spans several lines. */
  #pendingRecord: { line: number; text: string } | undefined;

  constructor(dialect: Dialect, name: string) {
    this.#dialect = dialect;
    this.#name = name;
  }

  /** Returns the records that end in `lines`. Throws UsageError for an unclosed quote. */
  parseLines(lines: readonly string[]): TableRecord[] {
    const { delimiter, isPadded } = this.#dialect;
    const records: TableRecord[] = [];
    const quotedRecords: TableRecord[] = [];
    let quotedText = '';
    for (const text of lines) {
      const line = ++this.#lineNumber;
      const cells = this.#pendingRecord ? undefined : splitSimpleLine(text, this.#dialect);
      if (cells) {
        records.push({ line, cells });
        continue;
      }
      const joined = this.#pendingRecord
        ? { line: this.#pendingRecord.line, text: `${this.#pendingRecord.text}\n${text}` }
        : { line, text };
      this.#pendingRecord = this.#endsInQuotes(text) ? joined : undefined;
      if (joined.text.length > MAX_ROW_CHARACTERS) throw this.#createUnclosedQuoteError(joined.line);
      if (this.#pendingRecord) continue;
      const record = { line: joined.line, cells: [] };
      records.push(record);
      quotedRecords.push(record);
      quotedText += `${joined.text}\n`;
    }
    if (quotedRecords.length > 0) {
      const options = {
        delimiter,
        record_delimiter: '\n',
        ltrim: isPadded,
        relax_quotes: true,
        relax_column_count: true,
      };
      const rows: string[][] = parse(quotedText, options);
      for (const [index, record] of quotedRecords.entries()) record.cells = rows[index] ?? [];
    }
    return records;
  }

  /** Must be called after the last line. Throws UsageError if a quote is still open. */
  finish(): void {
    if (this.#pendingRecord) throw this.#createUnclosedQuoteError(this.#pendingRecord.line);
  }

  #endsInQuotes(text: string): boolean {
    const { delimiter } = this.#dialect;
    let quoteStartLine = this.#pendingRecord?.line;
    let isInQuotes = quoteStartLine !== undefined;
    for (let quoteIndex = text.indexOf('"'); quoteIndex >= 0; quoteIndex = text.indexOf('"', quoteIndex + 1)) {
      if (!isInQuotes) isInQuotes = this.#isAtCellStart(text, quoteIndex);
      else if (text[quoteIndex + 1] === '"') quoteIndex++;
      else {
        // If a quote from an earlier line closes in the middle of a cell, this is the opening quote of another row.
        if (quoteStartLine !== undefined && (text[quoteIndex + 1] ?? delimiter) !== delimiter)
          throw this.#createUnclosedQuoteError(quoteStartLine);
        quoteStartLine = undefined;
        isInQuotes = false;
      }
    }
    return isInQuotes;
  }

  #isAtCellStart(text: string, quoteIndex: number): boolean {
    const { delimiter, isPadded } = this.#dialect;
    let previousIndex = quoteIndex - 1;
    while (isPadded && text[previousIndex] !== delimiter && /\s/.test(text.charAt(previousIndex))) previousIndex--;
    return previousIndex < 0 || text[previousIndex] === delimiter;
  }

  #createUnclosedQuoteError(line: number): UsageError {
    return new UsageError(`Line ${line} of ${this.#name} opens a quote (") that is not closed. Close it or remove it.`);
  }
}

/** Splits a line in which quotes only enclose whole cells that do not need them. Returns undefined for any other. */
function splitSimpleLine(text: string, { delimiter, isPadded }: Dialect): string[] | undefined {
  const rawCells = text.split(delimiter);
  const cells = isPadded ? rawCells.map((cell) => cell.trimStart()) : rawCells;
  if (!text.includes('"')) return cells;
  const unquotedCells = cells.map((cell) =>
    cell.length > 1 && cell[0] === '"' && cell.endsWith('"') ? cell.slice(1, -1) : cell,
  );
  return unquotedCells.some((cell) => cell.includes('"')) ? undefined : unquotedCells;
}

/** Returns false for an empty record, and for the Markdown code fence around a list that was copied from a chat. */
export function hasContent({ cells }: TableRecord): boolean {
  return !cells.every(isBlank) && !(cells.length === 1 && /^```\w*\s*$/.test(cells[0] ?? ''));
}

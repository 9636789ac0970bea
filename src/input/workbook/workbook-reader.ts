import { createReadStream } from 'node:fs';
import type { CellValues, SheetLayout, SheetRow } from '../../model/list.js';
import { UsageError } from '../../util/errors.js';
import { formatBytes } from '../../util/format.js';
import { maskPasswords } from '../../util/redaction.js';
import { findFirstUrl } from '../cell-urls.js';
import { type ByteSource, closeAfterIteration } from '../list-source.js';
import { findRequestedColumn } from '../table/url-column.js';
import { createRows, type ListRow, type TextListOptions, type UrlList } from '../url-list.js';
import type { ParsedRow } from './sheet-parser.js';
import { describeUncheckedParts, getLinkText, type SelectedSheet, selectSheets } from './sheet-selection.js';
import { createEncryptedError, WorkbookArchive } from './workbook-archive.js';
import { readWorkbookParts } from './workbook-parts.js';

/** A ZIP file is indexed at its end, so a workbook that is not a file is held in memory. */
const MAX_BUFFERED_BYTES = 100_000_000;
const ENCRYPTED_STREAM_NAME = Buffer.from('EncryptedPackage', 'utf16le');
const UNEVALUATED_FORMULA_DETAIL =
  'The URL is computed by a formula whose result is not in the file. Put the URL itself in a column, and check that.';

/**
 * Reads an .xlsx workbook. Only the first rows of each sheet are read before it returns.
 *
 * @throws UsageError if the workbook is damaged, too large, or has no unambiguous URL column.
 */
export async function readWorkbookList(source: ByteSource, options: TextListOptions): Promise<UrlList> {
  const { name } = options;
  // A number would mean another column in each sheet.
  if (/^\d{1,2}$/.test(options.expectColumn ?? '')) {
    throw new UsageError(`--expect-column needs a column's name for a workbook, not "${options.expectColumn}".`);
  }
  const archive = await WorkbookArchive.open(typeof source === 'string' ? source : await readBytes(source, name), name);
  try {
    const workbook = await readWorkbookParts(archive);
    const { sheets, uncheckedSheets } = await selectSheets(workbook, options);
    const columns = ['sheet'];
    const converters = sheets.map((sheet, index) => new SheetConverter(sheet, index, columns, options.expectColumn));
    if (sheets.every(({ sample, layout }) => sample.every(({ line }) => line <= layout.headerLine))) {
      throw new UsageError(`There are no rows to check in ${name}.`);
    }

    async function* readBatches(): AsyncGenerator<ListRow[]> {
      for (const converter of converters) yield* converter.readBatches();
    }
    const sheetLayouts = converters.map(({ layout }) => layout);
    const { numberFormats, isDate1904 } = workbook;
    return {
      columns,
      urlColumns: [...new Set(sheetLayouts.flatMap(({ urlColumns }) => urlColumns))],
      workbook: { sheets: sheetLayouts, uncheckedSheets, numberFormats, isDate1904 },
      notices: describeUncheckedParts(sheets, uncheckedSheets, options),
      batches: closeAfterIteration(readBatches(), () => archive.close()),
    };
  } catch (error) {
    archive.close();
    throw error;
  }
}

/** Throws the UsageError for a compound file: an encrypted .xlsx workbook, or a file of Office 97 to 2003. */
export async function rejectCompoundFile(source: ByteSource, { name }: TextListOptions): Promise<never> {
  let tail: Buffer = Buffer.alloc(0);
  for await (const chunk of typeof source === 'string' ? createReadStream(source) : source) {
    const bytes = Buffer.concat([tail, chunk]);
    if (bytes.includes(ENCRYPTED_STREAM_NAME)) throw createEncryptedError(name);
    tail = bytes.subarray(-ENCRYPTED_STREAM_NAME.length);
  }
  throw new UsageError(`${name} is in an old Office format, such as an .xls workbook. Save it as .xlsx or CSV first.`);
}

async function readBytes(chunks: AsyncIterable<Buffer>, name: string): Promise<Buffer> {
  const buffers: Buffer[] = [];
  let byteCount = 0;
  for await (const chunk of chunks) {
    byteCount += chunk.length;
    if (byteCount > MAX_BUFFERED_BYTES) {
      const limit = formatBytes(MAX_BUFFERED_BYTES);
      throw new UsageError(`The workbook in ${name} is over the limit of ${limit} for a stream. Check it as a file.`);
    }
    buffers.push(chunk);
  }
  return Buffer.concat(buffers);
}

/** Converts the rows of one sheet to the columns that all sheets share. Columns with equal names are merged. */
class SheetConverter {
  readonly layout: SheetLayout;
  readonly #sheet: SelectedSheet;
  readonly #sheetIndex: number;
  readonly #columns: string[];
  /** The sheet's columns in which a hyperlink replaces the display text. */
  readonly #linkColumns: number[];

  /** @param columns The shared header. The columns that it lacks are appended. */
  constructor(sheet: SelectedSheet, sheetIndex: number, columns: string[], expectColumn: string | undefined) {
    const { headerLine, hasHeader, urlColumns, columns: names } = sheet.layout;
    const titleRows = sheet.sample.filter(({ line }) => line <= headerLine).map(maskRow);
    const header = hasHeader ? titleRows.pop() : undefined;
    this.#sheet = sheet;
    this.#sheetIndex = sheetIndex;
    this.#columns = columns;
    this.#linkColumns = expectColumn ? [...urlColumns, findRequestedColumn(names, expectColumn)] : urlColumns;
    this.layout = { name: maskPasswords(sheet.name), columnIndexes: [], urlColumns: [], titleRows, header };
    for (const name of names) this.#addColumn(name);
    this.layout.urlColumns = this.#toSharedIndexes(urlColumns);
  }

  async *readBatches(): AsyncGenerator<ListRow[]> {
    const { headerLine, proseColumns } = this.#sheet.layout;
    const selection = { urlColumns: this.layout.urlColumns, proseColumns: this.#toSharedIndexes(proseColumns) };
    for await (const parsedRows of this.#sheet.readRows()) {
      yield parsedRows.flatMap((row) => {
        if (row.line <= headerLine) return [];
        const rows = createRows({ line: row.line, cells: this.#alignCells(row) }, selection, this.#sheetIndex);
        if (row.values && rows[0]) rows[0].values = maskValues(row.values);
        return row.unevaluatedColumns ? rows.map((listRow) => this.#rejectIfUnevaluated(listRow, row)) : rows;
      });
    }
  }

  #alignCells(row: ParsedRow): string[] {
    const { columnIndexes, name } = this.layout;
    while (columnIndexes.length < row.cells.length) this.#addColumn(`column_${columnIndexes.length + 1}`);
    const cells = Array<string>(this.#columns.length).fill('');
    cells[0] = name;
    for (const [column, text] of row.cells.entries()) {
      cells[columnIndexes[column] ?? 0] = this.#linkColumns.includes(column) ? getLinkText(row, column) : text;
    }
    return cells;
  }

  /** Display text such as `example.com` is not the target of its formula, so only a full URL is trusted. */
  #rejectIfUnevaluated(listRow: ListRow, { unevaluatedColumns = [] }: ParsedRow): ListRow {
    const columnIndex = listRow.source?.columnIndex ?? 0;
    const text = listRow.cells[columnIndex] ?? '';
    const isFullUrl = /^https?:\/\//i.test(text) && findFirstUrl(text) === text;
    if (isFullUrl || !this.#toSharedIndexes(unevaluatedColumns).includes(columnIndex)) return listRow;
    const classification = { verdict: 'invalid', reason: 'bad_row', detail: UNEVALUATED_FORMULA_DETAIL } as const;
    return { ...listRow, parsedUrl: { kind: 'other', text, classification } };
  }

  #addColumn(name: string): void {
    const { columnIndexes } = this.layout;
    const key = name.toLowerCase();
    const index = this.#columns.findIndex(
      (column, index) => index > 0 && column.toLowerCase() === key && !columnIndexes.includes(index),
    );
    columnIndexes.push(index < 0 ? this.#columns.push(name) - 1 : index);
  }

  #toSharedIndexes(sheetColumns: readonly number[]): number[] {
    return sheetColumns.map((column) => this.layout.columnIndexes[column] ?? 0);
  }
}

function maskRow({ line, cells, values }: ParsedRow): SheetRow {
  return { line, cells: cells.map(maskPasswords), values: values && maskValues(values) };
}

/** Masks the passwords of `values` in place. */
function maskValues(values: CellValues): CellValues {
  for (const cellValue of Object.values(values)) {
    if (typeof cellValue.value === 'string') cellValue.value = maskPasswords(cellValue.value);
    if (cellValue.hyperlink) cellValue.hyperlink = maskPasswords(cellValue.hyperlink);
  }
  return values;
}

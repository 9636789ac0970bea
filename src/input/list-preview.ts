import type { ListPreview, PreviewTable } from '../model/list.js';
import { getErrorMessage, UsageError } from '../util/errors.js';
import { maskPasswords } from '../util/redaction.js';
import { streamText } from '../util/text-file.js';
import { isWorkbookFile, readList } from './input-readers.js';
import { ALL_COLUMNS } from './table/url-column.js';
import type { ListOptions } from './url-list.js';
import { type SelectedSheet, selectSheets } from './workbook/sheet-selection.js';
import { WorkbookArchive } from './workbook/workbook-archive.js';
import { readWorkbookParts } from './workbook/workbook-parts.js';

const MAX_PREVIEW_ROWS = 5;
const MAX_CELL_LENGTH = 200;
/** Bounds the search for invalid UTF-8, because a gzipped list may expand without limit. */
const MAX_SCANNED_CHARACTERS = 256_000_000;
/** What Excel on Windows saves as "CSV" in western Europe and the Americas. Every byte is valid in it. */
const FALLBACK_ENCODING = 'windows-1252';

/**
 * Returns the first rows of the list at `path`. Where `readList` would ask for an encoding or a URL column that
 * `options` lacks, the likeliest is used. Any other UsageError is returned as `error`.
 */
export async function previewList(path: string, options: ListOptions): Promise<ListPreview> {
  const preview: ListPreview = { options: {}, sheets: [], tables: [] };
  try {
    if (await isWorkbookFile(path)) await previewWorkbook(path, options, preview);
    else await previewText(path, options, preview);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    preview.error = getErrorMessage(error);
  }
  return preview;
}

async function previewText(path: string, options: ListOptions, preview: ListPreview): Promise<void> {
  if (!options.encoding && !(await isValidUnicode(path))) preview.options.encoding = FALLBACK_ENCODING;
  const encoding = options.encoding ?? preview.options.encoding;
  const list = await retryWithAllColumns(options, preview, (urlColumn) =>
    readList(path, { ...options, encoding, urlColumn }),
  );
  const rows: string[][] = [];
  for await (const batch of list.batches) {
    for (const { cells, isContinuation } of batch) if (!isContinuation) rows.push(cells);
    if (rows.length >= MAX_PREVIEW_ROWS) break;
  }
  const columns = list.columns.map((name, index) => ({
    name,
    value: String(index + 1),
    checked: list.urlColumns.includes(index),
  }));
  preview.tables.push({ columns, rows: toPreviewRows(rows) });
}

async function previewWorkbook(path: string, options: ListOptions, preview: ListPreview): Promise<void> {
  const archive = await WorkbookArchive.open(path, path);
  try {
    const workbook = await readWorkbookParts(archive);
    preview.sheets = workbook.sheets.map(({ name }) => maskPasswords(name));
    const { sheets } = await retryWithAllColumns(options, preview, (urlColumn) =>
      selectSheets(workbook, { ...options, name: path, urlColumn }),
    );
    preview.tables = sheets.map(toPreviewTable);
  } finally {
    archive.close();
  }
}

function toPreviewTable({ name, sample, layout }: SelectedSheet): PreviewTable {
  const header = layout.hasHeader ? sample.find(({ line }) => line === layout.headerLine) : undefined;
  // A number would select that column in every sheet, so a column is selected by its name if it has one.
  const columns = layout.columns.map((columnName, index) => ({
    name: columnName,
    value: header?.cells[index]?.trim() ? columnName : String(index + 1),
    checked: layout.urlColumns.includes(index),
  }));
  const rows = sample.filter(({ line }) => line > layout.headerLine).map(({ cells }) => cells);
  return { sheet: maskPasswords(name), columns, rows: toPreviewRows(rows) };
}

function toPreviewRows(rows: readonly string[][]): string[][] {
  return rows
    .slice(0, MAX_PREVIEW_ROWS)
    .map((cells) => cells.map((cell) => maskPasswords(cell).slice(0, MAX_CELL_LENGTH)));
}

/** Calls `read` with the requested URL columns. If none is requested and it fails, calls it again with all of them. */
async function retryWithAllColumns<Value>(
  { urlColumn = [] }: ListOptions,
  preview: ListPreview,
  read: (urlColumn: readonly string[]) => Promise<Value>,
): Promise<Value> {
  try {
    return await read(urlColumn);
  } catch (error) {
    if (urlColumn.length > 0 || !(error instanceof UsageError)) throw error;
    const value = await read([ALL_COLUMNS]).catch(() => Promise.reject(error));
    preview.options.url_column = [ALL_COLUMNS];
    return value;
  }
}

/** Returns false if the file is text, but neither UTF-8 nor UTF-16 with a byte-order mark. */
async function isValidUnicode(path: string): Promise<boolean> {
  const encodingHint = 'It needs --encoding.';
  let characterCount = 0;
  try {
    for await (const text of streamText(path, { name: path, encodingHint, formatHint: '' })) {
      characterCount += text.length;
      if (characterCount > MAX_SCANNED_CHARACTERS) break;
    }
    return true;
  } catch (error) {
    // `readList` reports any other error.
    return !getErrorMessage(error).endsWith(encodingHint);
  }
}

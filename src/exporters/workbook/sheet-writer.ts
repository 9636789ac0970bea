import type { CellValue } from '../../model/list.js';
import { formatColumnLetters } from '../../util/cell-reference.js';
import { escapeXml, XML_DECLARATION } from '../../util/xml.js';
import type { Cell } from '../csv-formatter.js';
import { getStyleIndex, SPREADSHEET_NAMESPACE, type StyleName } from './styles.js';

export const RELATIONSHIP_NAMESPACE = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';

/** A string is always written as text, never as a formula. */
export type OutputCell = Cell | (CellValue & { style?: StyleName });

export interface OutputRow {
  /** The 1-based row number. Without one, the row follows the previous one. */
  line?: number | undefined;
  cells: readonly OutputCell[];
}

/** A table to write. It continues on another worksheet when one is full. */
export interface OutputSheet {
  name: string;
  titleRows?: readonly OutputRow[];
  header: OutputRow;
  /** `undefined` lets the caller yield to the event loop. */
  rows: Iterable<OutputRow | undefined>;
}

/** Excel's limits. It reports a file that exceeds one as damaged. */
const MAX_CELL_LENGTH = 32_767;
const MAX_HYPERLINKS = 65_530;
const MAX_HYPERLINK_LENGTH = 2079;
const MAX_FORMULA_STRING_LENGTH = 255;

const WIDTH_SAMPLE_ROWS = 200;
/** Column widths, in characters. */
const MIN_WIDTH = 8;
const MAX_WIDTH = 50;
const FORMATTED_NUMBER_WIDTH = 18;
const FILTER_BUTTON_WIDTH = 3;
const CELL_PADDING = 2;
const NEEDS_ESCAPING = /[^ !#-%(-;=?-^`-~]/;

/** Writes one `OutputSheet` as one or more worksheets of up to `maxRows` rows. */
export class SheetWriter {
  /** The hyperlink targets of the last worksheet. The relationship id of each is `rId` and its index. */
  hyperlinkTargets: string[] = [];
  /** The header and data of the last worksheet, such as `$A$1:$F$20`. */
  filterRange = '';
  readonly #sheet: OutputSheet;
  readonly #maxRows: number;
  readonly #rows: Iterator<OutputRow | undefined>;
  /** Rows that have been taken from `#rows` and not written yet. */
  readonly #bufferedRows: OutputRow[] = [];
  readonly #columnLetters: string[] = [];
  #hyperlinkElements: string[] = [];
  #line = 0;
  #isContinuation = false;

  constructor(sheet: OutputSheet, maxRows: number) {
    this.#sheet = sheet;
    this.#maxRows = maxRows;
    this.#rows = sheet.rows[Symbol.iterator]();
  }

  /** True if the last worksheet was too short for the remaining rows. */
  get hasMoreRows(): boolean {
    return this.#bufferedRows.length > 0;
  }

  /** Generates the XML of the next worksheet. */
  *generateWorksheet(): Generator<string | undefined> {
    const { header, titleRows = [] } = this.#sheet;
    this.#line = 0;
    this.hyperlinkTargets = [];
    this.#hyperlinkElements = [];
    yield* this.#bufferRows(WIDTH_SAMPLE_ROWS);
    const topRows = [...(this.#isContinuation ? [] : titleRows), header].map((row) => this.#formatRow(row));
    const headerLine = this.#line;
    yield `${XML_DECLARATION}<worksheet xmlns="${SPREADSHEET_NAMESPACE}" xmlns:r="${RELATIONSHIP_NAMESPACE}">`;
    yield '<sheetViews><sheetView workbookViewId="0">';
    yield `<pane ySplit="${headerLine}" topLeftCell="A${headerLine + 1}" activePane="bottomLeft" state="frozen"/>`;
    yield `</sheetView></sheetViews><cols>${this.#formatColumns()}</cols><sheetData>${topRows.join('')}`;
    while (this.hasMoreRows && this.#line < this.#maxRows) {
      yield this.#formatRow(this.#bufferedRows.shift() as OutputRow);
      yield* this.#bufferRows(1);
    }
    this.filterRange = `$A$${headerLine}:$${formatColumnLetters(header.cells.length - 1)}$${this.#line}`;
    yield `</sheetData><autoFilter ref="${this.filterRange.replaceAll('$', '')}"/>`;
    if (this.#hyperlinkElements.length > 0) yield `<hyperlinks>${this.#hyperlinkElements.join('')}</hyperlinks>`;
    yield '</worksheet>';
    this.#isContinuation = true;
  }

  *#bufferRows(rowCount: number): Generator<undefined> {
    while (this.#bufferedRows.length < rowCount) {
      const next = this.#rows.next();
      if (next.done) return;
      if (next.value) this.#bufferedRows.push(next.value);
      else yield;
    }
  }

  #formatColumns(): string {
    const columns = this.#sheet.header.cells.map((headerCell, column) => {
      const widths = this.#bufferedRows.map(({ cells }) => measureCell(cells[column] ?? null));
      const contentWidth = Math.max(MIN_WIDTH, measureCell(headerCell) + FILTER_BUTTON_WIDTH, ...widths);
      const width = Math.min(contentWidth + CELL_PADDING, MAX_WIDTH);
      return `<col min="${column + 1}" max="${column + 1}" width="${width}" customWidth="1"/>`;
    });
    return columns.join('');
  }

  #formatRow({ line = 0, cells }: OutputRow): string {
    this.#line = Math.max(this.#line + 1, this.#isContinuation ? 0 : Math.min(line, this.#maxRows));
    let xml = `<row r="${this.#line}">`;
    for (const [column, cell] of cells.entries()) {
      if (cell === null || cell === '') continue;
      this.#columnLetters[column] ??= formatColumnLetters(column);
      xml += this.#formatCell(this.#columnLetters[column] + this.#line, cell);
    }
    return `${xml}</row>`;
  }

  #formatCell(reference: string, cell: NonNullable<OutputCell>): string {
    if (typeof cell !== 'object') return `<c r="${reference}"${formatValue(cell)}</c>`;
    const { value, format, hyperlink, style = hyperlink ? 'hyperlink' : 'plain' } = cell;
    const start = `<c r="${reference}" s="${getStyleIndex(style, format)}"`;
    if (!hyperlink) return `${start}${formatValue(value)}</c>`;
    if (this.hyperlinkTargets.length < MAX_HYPERLINKS && hyperlink.length <= MAX_HYPERLINK_LENGTH) {
      const index = this.hyperlinkTargets.push(hyperlink) - 1;
      this.#hyperlinkElements.push(`<hyperlink ref="${reference}" r:id="rId${index}"/>`);
      return `${start}${formatValue(value)}</c>`;
    }
    // A formula does not count towards `MAX_HYPERLINKS`. If that is too long as well, the target replaces the text.
    const literals = [hyperlink, String(value)];
    if (literals.some((text) => text.length > MAX_FORMULA_STRING_LENGTH))
      return `${start}${formatValue(hyperlink)}</c>`;
    const formula = `HYPERLINK(${literals.map((text) => `"${text.replaceAll('"', '""')}"`)})`;
    return `${start} t="str"><f>${escapeText(formula)}</f><v>${escapeText(String(value))}</v></c>`;
  }
}

/** Returns the type attribute, the end of the start tag and the content of a cell element. */
function formatValue(value: CellValue['value']): string {
  if (typeof value === 'number') return `><v>${value}</v>`;
  if (typeof value === 'boolean') return ` t="b"><v>${Number(value)}</v>`;
  const space = value.length === value.trim().length && !value.includes('\n') ? '' : ' xml:space="preserve"';
  return ` t="inlineStr"><is><t${space}>${escapeText(value.slice(0, MAX_CELL_LENGTH))}</t></is>`;
}

/** A spreadsheet decodes `_x0041_` as a character, so a literal one needs its underscore escaped. */
function escapeText(text: string): string {
  return NEEDS_ESCAPING.test(text) ? escapeXml(text).replace(/_(?=x[\da-fA-F]{4}_)/g, '_x005F_') : text;
}

function measureCell(cell: OutputCell): number {
  if (cell === null || typeof cell !== 'object') return String(cell ?? '').length;
  return cell.format === undefined ? String(cell.value).length : FORMATTED_NUMBER_WIDTH;
}

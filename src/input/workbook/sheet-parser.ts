import type { CellValue, SheetRow } from '../../model/list.js';
import { parseCellReference } from '../../util/cell-reference.js';
import { UsageError } from '../../util/errors.js';
import { isBlank, MAX_COLUMNS } from '../table/table-record.js';
import { evaluateFormula } from './formula.js';
import type { HyperlinkCursor } from './hyperlinks.js';
import { createNumberFormatter, type NumberFormatter } from './number-text.js';
import type { Attributes, XmlVisitor } from './workbook-archive.js';
import { decodeText, type Workbook } from './workbook-parts.js';

/** A row as parsed: `cells` has display text, and passwords are not masked. */
export interface ParsedRow extends SheetRow {
  /** The columns with a formula that may yield a URL but could not be evaluated. */
  unevaluatedColumns?: number[];
}

/** A formula, and the cell that its references are relative to. */
interface Formula {
  text: string;
  line: number;
  column: number;
}

/** Streams the non-empty rows of a sheet in batches. */
export async function* readSheetRows(
  workbook: Workbook,
  sheet: Workbook['sheets'][number],
  hyperlinks: HyperlinkCursor,
): AsyncGenerator<ParsedRow[]> {
  const { archive } = workbook;
  const collector = new RowCollector(workbook, sheet.name, hyperlinks);
  for await (const _ of archive.parseChunks(archive.readPart(sheet.path), collector)) {
    if (collector.rows.length > 0) yield collector.rows.splice(0);
  }
}

class RowCollector implements XmlVisitor {
  readonly rows: ParsedRow[] = [];
  readonly #workbook: Workbook;
  readonly #sheetName: string;
  readonly #hyperlinks: HyperlinkCursor;
  readonly #formatters: NumberFormatter[] = [];
  readonly #sharedFormulas = new Map<string, Formula>();
  #row: ParsedRow = { line: 0, cells: [] };
  /** The formulas of the row that need evaluating, by column. They may refer to cells on their right. */
  readonly #pendingFormulas = new Map<number, Formula>();
  #column = -1;
  #cellAttributes: Attributes = {};
  #formulaAttributes: Attributes | undefined;
  #valueText = '';
  #formulaText = '';
  #openElement = '';
  #isInPhoneticRun = false;

  constructor(workbook: Workbook, sheetName: string, hyperlinks: HyperlinkCursor) {
    this.#workbook = workbook;
    this.#sheetName = sheetName;
    this.#hyperlinks = hyperlinks;
  }

  onOpenTag(name: string, attributes: Attributes): void {
    this.#openElement = name;
    if (name === 'c') {
      this.#column = attributes.r ? parseCellReference(attributes.r).column : this.#column + 1;
      this.#cellAttributes = attributes;
      this.#formulaAttributes = undefined;
      this.#valueText = '';
      this.#formulaText = '';
    } else if (name === 'row') {
      this.#row = { line: Math.max(Number(attributes.r) || 0, this.#row.line + 1), cells: [] };
      this.#column = -1;
      this.#hyperlinks.moveToLine(this.#row.line);
    } else if (name === 'f') this.#formulaAttributes = attributes;
    else if (name === 'rPh') this.#isInPhoneticRun = true;
  }

  onText(text: string): void {
    const element = this.#openElement;
    if (element === 'v' || (element === 't' && !this.#isInPhoneticRun)) this.#valueText += text;
    else if (element === 'f') this.#formulaText += text;
  }

  onCloseTag(name: string): void {
    this.#openElement = '';
    if (name === 'c') this.#addCell();
    else if (name === 'row') this.#addRow();
    else if (name === 'rPh') this.#isInPhoneticRun = false;
  }

  #addCell(): void {
    const column = this.#column;
    const { cells, line } = this.#row;
    const [text, cellValue] = this.#convertValue();
    const hyperlink = this.#hyperlinks.getTarget(column, line, text === '');
    const formula = this.#getFormula();
    if (text === '' && !hyperlink && !formula) return;
    if (column >= MAX_COLUMNS) {
      const location = `Row ${line} of sheet "${this.#sheetName}" in ${this.#workbook.archive.name}`;
      throw new UsageError(`${location} has more than the limit of ${MAX_COLUMNS} columns.`);
    }
    while (cells.length < column) cells.push('');
    cells[column] = text || (hyperlink ?? '');
    if (hyperlink) this.#setValue(column, { value: text || hyperlink, ...cellValue, hyperlink });
    else if (cellValue) this.#setValue(column, cellValue);
    // An empty string result has type `str`. Without a type, the program that wrote the file computed no value.
    const hasResult = text !== '' || this.#cellAttributes.t === 'str';
    if (formula && (!hasResult || (text !== '' && /HYPERLINK\(/i.test(formula.text)))) {
      this.#pendingFormulas.set(column, formula);
    }
  }

  /** Returns the text of the current cell, and its typed value unless it is a string. */
  #convertValue(): [text: string, cellValue?: CellValue] {
    const { t: type = 'n', s: style } = this.#cellAttributes;
    const rawText = this.#valueText;
    const { sharedStrings, formatIndexByStyle, numberFormats, isDate1904 } = this.#workbook;
    if (rawText === '') return [''];
    if (type === 's') {
      const text = sharedStrings[Number(rawText)];
      if (text === undefined) throw new Error(`shared string ${Number(rawText)} is missing`);
      return [text];
    }
    if (type === 'b') return /1|true/i.test(rawText) ? ['TRUE', { value: true }] : ['FALSE', { value: false }];
    const value = type === 'n' ? Number(rawText) : Number.NaN;
    if (!Number.isFinite(value)) return [decodeText(rawText)];
    // An integer that a double cannot hold, such as a 19-digit id, stays text.
    if (!Number.isSafeInteger(value) && /^\d+$/.test(rawText)) return [rawText];
    const format = formatIndexByStyle[Number(style ?? 0)] ?? 0;
    this.#formatters[format] ??= createNumberFormatter(numberFormats[format] ?? 0, isDate1904);
    return [this.#formatters[format](value), format === 0 ? { value } : { value, format }];
  }

  #getFormula(): Formula | undefined {
    if (!this.#formulaAttributes) return undefined;
    const { si: sharedIndex } = this.#formulaAttributes;
    if (this.#formulaText === '') return this.#sharedFormulas.get(sharedIndex ?? '');
    const formula = { text: this.#formulaText, line: this.#row.line, column: this.#column };
    if (sharedIndex !== undefined) this.#sharedFormulas.set(sharedIndex, formula);
    return formula;
  }

  #setValue(column: number, cellValue: CellValue): void {
    this.#row.values ??= {};
    this.#row.values[column] = cellValue;
  }

  #addRow(): void {
    for (const [column, formula] of this.#pendingFormulas) this.#evaluateCell(column, formula);
    this.#pendingFormulas.clear();
    if (!this.#row.cells.every(isBlank)) this.rows.push(this.#row);
  }

  #evaluateCell(column: number, formula: Formula): void {
    const row = this.#row;
    // Only the current row is in memory. A shared formula's references move with the cell unless they have a `$`.
    const getCell = (reference: string) => {
      const cell = parseCellReference(reference);
      const line = /\$\d/.test(reference) ? cell.line : cell.line + row.line - formula.line;
      const index = reference.startsWith('$') ? cell.column : cell.column + column - formula.column;
      const isUnevaluated =
        row.unevaluatedColumns?.includes(index) || (index >= column && this.#pendingFormulas.has(index));
      if (line !== row.line || isUnevaluated) return undefined;
      return String(row.values?.[index]?.value ?? row.cells[index] ?? '');
    };
    const result = evaluateFormula(formula.text, getCell);
    const text = row.cells[column] || (result ? result.text || (result.hyperlink ?? '') : `=${formula.text}`);
    row.cells[column] = text;
    if (!result) {
      row.unevaluatedColumns = [...(row.unevaluatedColumns ?? []), column];
    } else if (result.hyperlink && !result.hyperlink.startsWith('#')) {
      this.#setValue(column, { value: text, ...row.values?.[column], hyperlink: result.hyperlink });
    }
  }
}

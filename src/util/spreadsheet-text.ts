// Keeps a cell of a CSV file as text. report.html uses this too, so it must not import a Node module.

/** Some spreadsheets trim a cell first, and some treat the full-width signs as their ASCII equivalents. */
const FORMULA = /^(?:[\t\r]|\s*[=+\-@＝＋－＠])/;
const PLAIN_NUMBER = /^[+-]?(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:e[+-]?\d+)?$/i;

/** The characters at which a spreadsheet may be set to split a line. */
export const SEPARATORS = [',', ';', '\t', '|'];

/** A sign followed by words or numbers, with no operator or call: "-74.5", "- item", "@name". */
const INERT_TEXT = /[+\-@][\p{L}\p{N} .%:?_-]*/uy;

/** Every control character but tab, CR and LF. NUL ends a file for some readers, and ESC drives a terminal. */
const CONTROL_CHARACTERS = /[^\P{Cc}\t\r\n]/gu;

/** Replaces the control characters of `cell` with U+FFFD. */
export function replaceControlCharacters(cell: string): string {
  return cell.replace(CONTROL_CHARACTERS, '\uFFFD');
}

/**
 * Returns a function that puts `'` before each formula in a cell of a file separated by `delimiter`. A spreadsheet
 * that splits on another separator ignores the cell's quotes, so it starts a cell at that separator or a line break.
 */
export function createFormulaEscaper(delimiter: string): (cell: string) => string {
  const otherSeparators = SEPARATORS.filter((separator) => separator !== delimiter).join('');
  // The sign is optional so that a long run of white space is scanned only once.
  const cellStart = new RegExp(`([${otherSeparators}\\r\\n][\\s"]*)([=+\\-@＝＋－＠]?)`, 'g');

  function escapeCellStart(match: string, prefix: string, sign: string, index: number, cell: string): string {
    if (sign === '' || isInertText(cell, index + prefix.length, prefix.charAt(0))) return match;
    return `${prefix}'${sign}`;
  }

  return (cell) => {
    if (PLAIN_NUMBER.test(cell)) return cell;
    const escaped = cell.replace(cellStart, escapeCellStart);
    return FORMULA.test(cell) ? `'${escaped}` : escaped;
  };
}

/** Whether `cell` holds only inert text from `startIndex` to the next `separator` or the end of the line. */
function isInertText(cell: string, startIndex: number, separator: string): boolean {
  INERT_TEXT.lastIndex = startIndex;
  return INERT_TEXT.test(cell) && ['', separator, '\r', '\n'].includes(cell.charAt(INERT_TEXT.lastIndex));
}

/** The size of an Excel worksheet. */
export const MAX_SHEET_ROWS = 1_048_576;
export const MAX_SHEET_COLUMNS = 16_384;

const LETTER_COUNT = 26;
const CODE_OF_A = 65;

/** Parses a reference such as `B7` or `$B$7` into a 0-based `column` and a 1-based `line`. */
export function parseCellReference(reference: string): { column: number; line: number } {
  const text = reference.includes('$') ? reference.replaceAll('$', '') : reference;
  let columnNumber = 0;
  let index = 0;
  for (; text.charCodeAt(index) >= CODE_OF_A; index++) {
    columnNumber = columnNumber * LETTER_COUNT + (text.charCodeAt(index) % 32);
  }
  return { column: columnNumber - 1, line: Number(text.slice(index)) };
}

/** Returns the letters of the 0-based `column`: `A`, `Z`, `AA`. */
export function formatColumnLetters(column: number): string {
  const prefix = column < LETTER_COUNT ? '' : formatColumnLetters(Math.floor(column / LETTER_COUNT) - 1);
  return prefix + String.fromCharCode(CODE_OF_A + (column % LETTER_COUNT));
}

/** A position in a text. Both numbers start at 1, and `column` counts UTF-16 code units, as editors and SARIF do. */
export interface TextPosition {
  line: number;
  column: number;
}

const LONE_CARRIAGE_RETURN = /\r(?!\n)/g;

/** Returns the offset at which each line of `text` starts. */
export function findLineOffsets(text: string): number[] {
  const lineOffsets = [0];
  // `indexOf` is several times faster than a pattern. The replacement keeps every offset.
  const normalizedText = text.includes('\r') ? text.replace(LONE_CARRIAGE_RETURN, '\n') : text;
  for (let index = normalizedText.indexOf('\n'); index >= 0; index = normalizedText.indexOf('\n', index + 1)) {
    lineOffsets.push(index + 1);
  }
  return lineOffsets;
}

/** Converts `offset` to a position by binary search in `lineOffsets`, the result of `findLineOffsets`. */
export function getTextPosition(lineOffsets: readonly number[], offset: number): TextPosition {
  let low = 0;
  let high = lineOffsets.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >>> 1;
    if ((lineOffsets[middle] ?? 0) <= offset) low = middle;
    else high = middle - 1;
  }
  return { line: low + 1, column: offset - (lineOffsets[low] ?? 0) + 1 };
}

import { expect, test } from 'vitest';
import { findLineOffsets, getTextPosition } from '../../src/util/text-position.js';

test('LF, CRLF and a lone CR each end one line', () => {
  const lineOffsets = findLineOffsets('a\nb\r\nc\rd\r\r\n');

  expect(lineOffsets).toEqual([0, 2, 5, 7, 9, 11]);
  expect(getTextPosition(lineOffsets, 3)).toEqual({ line: 2, column: 2 });
});

import { expect, test } from 'vitest';
import { decompress } from '../../src/util/decompress.js';

const TEXT = 'body{background:url(paper.png)}\n'.repeat(40);
/** The output of the reference encoder for TEXT. */
const FRAME = Buffer.from('KLUv/WAABE0BAAQCYm9keXtiYWNrZ3JvdW5kOnVybChwYXBlci5wbmcpfQoBAOhm/OoJ', 'base64');
const MAX_BYTES = 1 << 20;

/** Builds a frame with a window of 2 ** `windowLog` bytes, whose blocks each repeat one byte `runLength` times. */
function createRunLengthFrame(windowLog: number, blockCount: number, runLength: number): Buffer {
  const blocks = Buffer.alloc(4 * blockCount, 'a');
  for (let index = 0; index < blockCount; index++) {
    blocks.writeUIntLE((runLength << 3) | 2 | Number(index === blockCount - 1), 4 * index, 3);
  }
  return Buffer.concat([Buffer.of(0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3), blocks]);
}

test('zstd frames are decoded in order, and skippable frames are ignored', () => {
  const skippable = Buffer.of(0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 1, 2);
  const bytes = Buffer.concat([FRAME, skippable, createRunLengthFrame(17, 2, 3)]);
  expect(String(decompress(bytes, 'zstd', MAX_BYTES, false))).toBe(`${TEXT}aaaaaa`);
});

test('a truncated frame is corrupt, unless the end may be missing', () => {
  const start = createRunLengthFrame(17, 10, 2).subarray(0, -5);
  expect(decompress(start, 'zstd', MAX_BYTES, false)).toBe('corrupt');
  expect(String(decompress(start, 'zstd', MAX_BYTES, true))).toBe('a'.repeat(16));
  for (let length = 1; length < FRAME.length; length++) {
    expect(decompress(FRAME.subarray(0, length), 'zstd', MAX_BYTES, true)).toBeInstanceOf(Buffer);
  }
});

test('output size, window size and block count are limited', () => {
  expect(decompress(createRunLengthFrame(17, 100, 100_000), 'zstd', MAX_BYTES, false)).toBe('too large');
  expect(decompress(createRunLengthFrame(30, 1, 1), 'zstd', MAX_BYTES, false)).toBe('corrupt');
  expect(decompress(createRunLengthFrame(23, 100_000, 1), 'zstd', MAX_BYTES, false)).toBe('too large');
});

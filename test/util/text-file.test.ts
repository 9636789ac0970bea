import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { readLines, readText } from '../../src/util/text-file.js';

const directory = mkdtempSync(join(tmpdir(), 'linkledger-'));
afterAll(() => rmSync(directory, { recursive: true }));

function writeTempFile(content) {
  const path = join(directory, 'file.txt');
  writeFileSync(path, content);
  return path;
}

describe('a small file that an option names', () => {
  it.each(['utf8', 'utf16le'])('gives its lines from %s, numbered, without comments and blanks', async (encoding) => {
    const path = writeTempFile(Buffer.from('\ufeff# keep\r\n a \r\n\rb#c\n', encoding));
    expect(await readLines(path, '--keep')).toEqual([
      { line: 2, text: 'a' },
      { line: 4, text: 'b#c' },
    ]);
  });

  it('gives its text unchanged', async () => {
    expect(await readText(writeTempFile(' a\r\n# b\n'), '--ca-file')).toBe(' a\r\n# b\n');
  });

  it.each([
    ['is missing', () => join(directory, 'none'), /--keep .*no such file/],
    ['is a directory', () => directory, /--keep .*it is a directory/],
    ['is not UTF-8', () => writeTempFile(Buffer.from('café\n', 'latin1')), /--keep .*Save it as UTF-8/],
    ['is UTF-16 with no mark', () => writeTempFile(Buffer.from('a\n', 'utf16le')), /--keep .*Save it as UTF-8/],
    ['is too long', () => writeTempFile('a'.repeat(16_000_001)), /--keep .*limit of 16,000,000/],
  ])('is refused when it %s', async (_, path, message) => {
    await expect(readText(path(), '--keep')).rejects.toThrow(message);
  });
});

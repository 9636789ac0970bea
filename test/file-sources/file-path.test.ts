import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatPath, pathFromBytes, pathFromUrl, pathToBytes, pathToUrl } from '../../src/file-sources/file-path.js';

test('round-trips any bytes through a path, UTF-8 storage and a URL', () => {
  const part = fc.oneof(fc.uint8Array({ maxLength: 4 }), fc.string({ unit: 'binary' }), fc.constant('\ueffc'));
  const property = fc.property(fc.array(part), (parts) => {
    const bytes = Buffer.concat(parts.map((chunk) => Buffer.from(chunk)));
    const path = pathFromBytes(bytes);
    expect(pathToBytes(Buffer.from(path).toString())).toEqual(bytes);
    expect(pathFromUrl(pathToUrl(path))).toBe(path);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('decodes a URL path once, and keeps plus signs and invalid escapes', () => {
  expect(pathFromUrl('/My%20Cv%2520+caf%C3%A9 100%.pdf')).toBe('/My Cv%20+café 100%.pdf');
});

test('distinguishes a Latin-1 name from its UTF-8 equivalent, and formats its bytes as escapes', () => {
  const path = pathFromBytes(Buffer.from('men\xfc.pdf', 'latin1'));
  expect(path).toBe(pathFromUrl('men%FC.pdf'));
  expect(path).not.toBe('menü.pdf');
  expect(formatPath(`${path}\x1b`)).toBe('men\\xfc.pdf\\x1b');
});

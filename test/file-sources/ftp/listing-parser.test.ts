import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isChildName, pathFromLatin1 } from '../../../src/file-sources/file-path.js';
import { parseListing } from '../../../src/file-sources/ftp/listing-parser.js';

const NOW_MS = Date.parse('2024-03-10T00:00Z');
const parseEntries = (line, format = 'LIST') => parseListing(`${line}\r\n`, format, NOW_MS).entries;
const createFileEntry = (name, size, time) => ({
  name,
  type: 'file',
  size,
  modifiedMs: time && Date.parse(`${time}Z`),
});

test.each([
  ['-rw-r--r-- 1 u g 5 Jan 02  2020 a.html', createFileEntry('a.html', 5, '2020-01-02T00:00')],
  ['-rw-r--r-- 1 u g 5 Mar  9 13:45 a', createFileEntry('a', 5, '2024-03-09T13:45')],
  ['-rw-r--r-- 1 u g 5 Dec 31 23:59 a', createFileEntry('a', 5, '2023-12-31T23:59')],
  ['-rw-r--r-- 1 u g 5 d\xc3\xa9c. 02 2024 a.html', createFileEntry('a.html', 5, undefined)],
  ['-rw-r--r--+ 1 u Domain Users 5  2. Jan 2020 a', createFileEntry('a', 5, '2020-01-02T00:00')],
  ['-rw-r--r-- 1 owner 5 2020-01-02 03:04 a', createFileEntry('a', 5, '2020-01-02T03:04')],
  ['-rw-r--r-- 1 0 0 5 Jan 02  2020 7 May 01 2019 a', createFileEntry('7 May 01 2019 a', 5, '2020-01-02T00:00')],
  ['lrwxrwxrwx 1 u g 1 Jan 02  2020 a -> b -> c', { name: 'a -> b', type: 'link', linkText: 'c' }],
  ['01-02-20  12:05AM            1,024 my file.txt', createFileEntry('my file.txt', 1024, '2020-01-02T00:05')],
  ['01-02-2020  13:05       <DIR>          old site', { name: 'old site', type: 'directory' }],
])('parses the LIST line %s', (line, entry) => expect(parseEntries(line)).toEqual([entry]));

test.each([
  ['Type=File;Size=5;Modify=20200102030405.678; a; b', createFileEntry('a; b', 5, '2020-01-02T03:04:05')],
  ['type=OS.unix=slink:/my target;size=3; a', { name: 'a', type: 'link', linkText: '/my target' }],
  ['type=dir;sizd=4096; a b', { name: 'a b', type: 'directory' }],
])('parses the MLSD line %s', (line, entry) => expect(parseEntries(line, 'MLSD')).toEqual([entry]));

test('skips the directory itself, its parent and pipes', () => {
  const facts = 'type=cdir; /site\r\ntype=pdir; /\r\ntype=OS.unix=fifo; pipe\r\n';
  expect(parseListing(facts, 'MLSD')).toEqual({ entries: [], unparsedCount: 0, hasDotEntry: true });
});

test('preserves any name exactly', () => {
  const byte = fc.integer({ min: 1, max: 255 }).map((code) => String.fromCharCode(code));
  const names = fc.string({ unit: fc.oneof(byte, fc.constantFrom(' ', '; ', ' 5 Jan 1 2020 ', ' -> ')), minLength: 1 });
  const property = fc.property(names, (name) => {
    fc.pre(isChildName(name) && !/[\r\n]/.test(name));
    const expected = [{ name: pathFromLatin1(name), size: 5 }];
    expect(parseEntries(`-rw-r--r-- 1 u g 5 Jan 02  2020 ${name}`)).toMatchObject(expected);
    expect(parseEntries(`type=file;size=5; ${name}`, 'MLSD')).toMatchObject(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('a corrupted line yields a child name and valid numbers, or is counted as unparsed', () => {
  const line = fc.constantFrom(
    '-rw-r--r-- 1 u g 5 Jan 02  2020 a.txt',
    'lrwxrwxrwx 1 u g 5 2020-01-02 10:20 a -> b',
    '01-02-20  10:20AM       <DIR>          a',
    '01-02-2020  10:20PM     1,234 a.txt',
    'type=file;size=5;modify=20200102102030;unique=1; a.txt',
  );
  const edit = fc.tuple(fc.nat(60), fc.nat(4), fc.string({ unit: fc.constantFrom(...'09 -:;=/.,x\0\xff') }));
  const property = fc.property(line, fc.array(edit, { maxLength: 3 }), (validLine, edits) => {
    const text = edits.reduce(
      (result, [offset, deletedCount, insertedText]) =>
        result.slice(0, offset) + insertedText + result.slice(offset + deletedCount),
      validLine,
    );
    const { entries, unparsedCount } = parseListing(text, validLine.startsWith('type') ? 'MLSD' : 'LIST');
    expect(entries.length + unparsedCount).toBeLessThan(2);
    for (const { name, size = 0, modifiedMs = 0 } of entries) {
      expect(name).not.toMatch(/^\.{0,2}$|\//);
      expect(Number.isSafeInteger(size) && size >= 0).toBe(true);
      expect(new Date(modifiedMs).getTime()).not.toBeNaN();
    }
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});

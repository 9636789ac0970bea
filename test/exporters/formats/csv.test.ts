import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createCsvFormatter } from '../../../src/exporters/csv-formatter.js';

const createFormatter = (options = {}) =>
  createCsvFormatter({ delimiter: ',', bom: true, escapeFormulas: true, ...options });

test('cells with commas, quotes and line breaks are quoted, and no others', () => {
  const cells = ['a,"b"', 'https://example.test/ü?x=1,2', 'two\nlines', 'a;b', '/path', 'Über', '', null, 7, false];
  expect(createFormatter().formatLine(cells)).toBe(
    '"a,""b""","https://example.test/ü?x=1,2","two\nlines",a;b,/path,Über,,,7,false\r\n',
  );
});

test('a file begins with a byte-order mark unless that is turned off', () => {
  expect(createFormatter().formatHeader(['a', 'b'])).toBe('\uFEFFa,b\r\n');
  expect(createFormatter({ bom: false, delimiter: ';' }).formatHeader(['a', 'b'])).toBe('a;b\r\n');
});

test.each(['=1+1', '+cmd|x', '-2+3', '@SUM(A1)', ' =1', '＝1', '-5 apples'])('%j is kept as text', (cell) => {
  expect(createFormatter().formatLine([cell])).toBe(`'${cell}\r\n`);
  expect(createFormatter({ escapeFormulas: false }).formatLine([cell])).toBe(`${cell}\r\n`);
});

test.each(['-5', '+5', '-0.25', '-1,5', '-1e9', 'a=b'])('%j is not escaped as a formula', (cell) => {
  expect(createFormatter({ delimiter: ';' }).formatLine([cell])).toBe(`${cell}\r\n`);
});

test('arbitrary cells round-trip with any delimiter', () => {
  const cell = fc.string({ unit: fc.constantFrom(...'a1 ",;|\t\r\n=-\\ü😀') });
  const property = fc.property(fc.array(cell, { minLength: 2 }), fc.constantFrom(...',;|\t'), (cells, delimiter) => {
    const line = createFormatter({ delimiter, escapeFormulas: false }).formatLine(cells);
    expect(parse(line, { delimiter, record_delimiter: ['\r\n', '\n', '\r'] })).toEqual([cells]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([
  [',', '\t=1', "'\t'=1"],
  [',', 'Shop;=1+1;', "Shop;'=1+1;"],
  [',', 'a\t @SUM(A1)', "a\t '@SUM(A1)"],
  [',', 'a|-2+3', "a|'-2+3"],
  [',', 'a;+cmd|x!A0', "a;'+cmd|x!A0"],
  [',', 'a\n=1', "a\n'=1"],
  [',', 'a;"=1"', 'a;"\'=1"'],
  [';', 'a,=1', "a,'=1"],
])('with delimiter %j, the formula after another separator in %j is escaped', (delimiter, cell, expected) => {
  expect(parse(createFormatter({ delimiter }).formatLine([cell]), { delimiter })).toEqual([[expected]]);
});

test.each([
  [',', 'a,=1'],
  [',', 'Sale | -50% today'],
  [',', 'Notes:\n- first\n- second'],
  [';', 'https://example.test/@40.7,-74.0,15z'],
])('with delimiter %j, %j is unchanged', (delimiter, cell) => {
  expect(parse(createFormatter({ delimiter }).formatLine([cell]), { delimiter })).toEqual([[cell]]);
});

test('a cell of a million line breaks is escaped in linear time', () => {
  expect(createFormatter().formatLine([`a${'\n'.repeat(1_000_000)}b`])).toHaveLength(1_000_006);
});

test.each([true, false])('control characters are replaced when escapeFormulas is %s', (escapeFormulas) => {
  expect(createFormatter({ escapeFormulas }).formatLine(['a\0b\x1b[2J\x7f\x9b\tc'])).toBe(
    'a\uFFFDb\uFFFD[2J\uFFFD\uFFFD\tc\r\n',
  );
});

import { Readable } from 'node:stream';
import fc from 'fast-check';
import { zipSync } from 'fflate';
import { describe, expect, it } from 'vitest';
import { readList } from '../../../src/input/input-readers.js';
import { UsageError } from '../../../src/util/errors.js';
import { createWorkbook, type TestCell } from '../../support/workbooks.js';

async function readWorkbook(bytes: Uint8Array, options = {}) {
  const list = await readList(Readable.from([Buffer.from(bytes)], { objectMode: false }), options);
  const rows = [];
  for await (const batch of list.batches) rows.push(...batch);
  const urls = rows.map(({ parsedUrl }) => parsedUrl.url ?? parsedUrl.classification.reason);
  return { ...list, rows, urls, cells: rows.map(({ cells }) => cells) };
}

const [A, B] = ['https://a.test/', 'https://b.test/'];
const createFormula = (formula: string, value = '') => ({
  attributes: value && 't="str"',
  xml: `<f>${formula.replaceAll('&', '&amp;')}</f><v>${value}</v>`,
});
const THREE_SHEETS = createWorkbook({
  Vendors: [['Vendor list 2024'], [], ['id', 'Website'], [1, A]],
  Notes: [['Remarks'], ['Ask Ann'], ['Ask Bob'], [`See ${A} too`]],
  Papers: [
    ['Link', 'ID'],
    [B, 2],
  ],
});

describe('the sheets of a workbook', () => {
  it('are read if they have a URL column, with equally named columns merged', async () => {
    expect(await readWorkbook(THREE_SHEETS)).toMatchObject({
      columns: ['sheet', 'id', 'Website', 'Link'],
      cells: [
        ['Vendors', '1', A, ''],
        ['Papers', '2', '', B],
      ],
      notices: [expect.stringContaining('"Notes"')],
    });
  });

  it('get a notice for a column of URLs that is not checked', async () => {
    const { notices } = await readWorkbook(
      createWorkbook({
        Data: [
          ['Website', 'Docs'],
          [A, B],
        ],
      }),
    );
    expect(notices).toEqual(['Not checked without --url-column all: column "Docs" of sheet "Data".']);
  });

  it.each([{ sheet: ['papers'] }, { urlColumn: ['Link'] }])('are selected by %j', async (options) => {
    expect((await readWorkbook(THREE_SHEETS, options)).urls).toEqual([B]);
  });

  it.each([
    [{ sheet: ['Other'] }, /not "Other"\. It has "Vendors", "Notes", "Papers"/],
    [{ urlColumn: ['Link', 'Typo'] }, /not "Typo"/],
  ])('are refused with %j', async (options, message) => {
    await expect(readWorkbook(THREE_SHEETS, options)).rejects.toThrow(message);
  });

  it('are streamed past the sample, with late hyperlinks and columns', async () => {
    const rows: TestCell[][] = Array.from({ length: 3000 }, (_, index) => [{ text: 'Open', link: A + index }]);
    const { urls, columns } = await readWorkbook(createWorkbook({ Data: [['url'], ...rows, [B, 'late']] }));
    expect(urls).toEqual([...rows.map((_, index) => A + index), B]);
    expect(columns).toEqual(['sheet', 'url', 'column_2']);
  });
});

describe('a cell of a workbook', () => {
  const readCell = (cell: TestCell, editParts?) =>
    readWorkbook(
      createWorkbook(
        {
          Data: [
            ['name', 'url', 'value'],
            ['b.test', cell, cell],
          ],
        },
        editParts,
      ),
    );

  it.each([
    ['a hyperlink behind another URL', { text: A, link: `${B}#top` }, [B]],
    ['a hyperlink behind several URLs', { text: `${A} and ${B}`, link: A }, [A, B]],
    ['HYPERLINK with a stored result', createFormula(`HYPERLINK("${A}","Open")`, 'Open'), [A]],
    ['HYPERLINK without a stored result', createFormula('HYPERLINK("https://"&$A2&"/", UPPER(A2))'), [B]],
    ['a conditional HYPERLINK', createFormula(`IF(A2="","",HYPERLINK("${A}","Open"))`, 'Open'), [A]],
    ['HYPERLINK of a lookup', createFormula('HYPERLINK(VLOOKUP(A2,X!A:B,2),"a.test")', 'a.test'), ['bad_row']],
    [
      'rich text',
      { attributes: 't="inlineStr"', xml: '<is><r><t>a.</t></r><r><t>test</t></r><rPh><t>x</t></rPh></is>' },
      ['//a.test/'],
    ],
  ])('gives the URL of %s', async (_, cell, expected) => {
    expect((await readCell(cell)).urls).toEqual(expected);
  });

  it.each([
    ['s="1"', '45352', '2024-03-01'],
    ['s="3"', '45352.5625', '2024-03-01T13:30:00'],
    ['s="2"', '42', '00042'],
    ['', '0.30000000000000004', '0.3'],
    ['', '12345678901234567890', '12345678901234567890'],
    ['t="b"', '1', 'TRUE'],
    ['t="e"', '#N/A', '#N/A'],
  ])('with %s and value %s has the text %s', async (attributes, value, expected) => {
    expect((await readCell({ attributes, xml: `<v>${value}</v>` })).cells[0].at(-1)).toBe(expected);
  });

  it('has a date in the 1904 system', async () => {
    const { cells } = await readCell({ attributes: 's="1"', xml: '<v>43890</v>' }, (parts) => {
      parts['xl/workbook.xml'] = parts['xl/workbook.xml'].replace('<workbookPr', '$& date1904="1"');
    });
    expect(cells[0].at(-1)).toBe('2024-03-01');
  });

  it('has the passwords of its text and its hyperlink masked', async () => {
    const { rows } = await readCell({ text: 'https://ann:secret@a.test/', link: 'https://ann:secret@b.test/' });
    expect(JSON.stringify([rows[0].cells, rows[0].values])).not.toContain('secret');
  });
});

describe('a file that is not a readable workbook', () => {
  const compoundFile = Buffer.from('d0cf11e0a1b11ae1'.padEnd(1024, '0'), 'hex');
  const oversized = Buffer.from(THREE_SHEETS);
  oversized.writeUInt32LE(3e9, oversized.indexOf('PK\x01\x02') + 24);

  it.each([
    [/old Office format/, compoundFile],
    [/encrypted with a password/, Buffer.concat([compoundFile, Buffer.from('EncryptedPackage', 'utf16le')])],
    [/damaged or truncated/, THREE_SHEETS.subarray(0, 600)],
    [/unpacks to 3\.0 GB, over the limit of 2\.0 GB/, oversized],
    [/an OpenDocument file/, zipSync({ 'content.xml': new Uint8Array(1) })],
  ])('is refused with %s', async (message, bytes) => {
    await expect(readWorkbook(bytes)).rejects.toThrow(message);
  });

  it('gives its URLs or a UsageError, whichever byte is changed', async () => {
    const property = fc.asyncProperty(fc.integer({ min: 4, max: THREE_SHEETS.length - 1 }), async (offset) => {
      const bytes = Buffer.from(THREE_SHEETS);
      bytes[offset] ^= 0x55;
      const outcome = await readWorkbook(bytes).catch((error) => error);
      if (!(outcome instanceof UsageError)) expect(outcome.urls).toEqual([A, B]);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

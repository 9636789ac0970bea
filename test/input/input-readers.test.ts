import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { stringify } from 'csv-stringify/sync';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { createUrlList, readList } from '../../src/input/input-readers.js';
import { UsageError } from '../../src/util/errors.js';

async function collectRows({ columns, urlColumns: [urlColumn], batches }) {
  const rows = [];
  for await (const batch of batches) rows.push(...batch);
  return {
    columns,
    urlColumn,
    cells: rows.map(({ cells }) => cells),
    urls: rows.map(({ parsedUrl }) => parsedUrl.url ?? parsedUrl.classification.reason),
    details: rows.flatMap(({ parsedUrl }) => parsedUrl.classification?.detail ?? []),
  };
}

async function readContent(content, options = {}, chunkBytes = 65_536) {
  const bytes = Buffer.from(content);
  const chunks = [];
  for (let offset = 0; offset < bytes.length; offset += chunkBytes)
    chunks.push(bytes.subarray(offset, offset + chunkBytes));
  return collectRows(
    await readList(Readable.from(chunks, { objectMode: false }), {
      ...options,
      urlColumn: [options.urlColumn ?? []].flat(),
    }),
  );
}

const CLEAN = 'id,url\n007,a.test\nü,https://b.test/x\n';
const utf16 = Buffer.from(`\ufeff${CLEAN}`, 'utf16le');

describe('format variants of a list', () => {
  it.each([
    ['semicolons', CLEAN.replaceAll(',', ';')],
    ['tabs', CLEAN.replaceAll(',', '\t')],
    ['bars', CLEAN.replaceAll(',', '|')],
    ['a space after each comma', CLEAN.replaceAll(',', ', ')],
    ['a sep= line', `sep=^\n${CLEAN.replaceAll(',', '^')}`],
    ['a byte-order mark before quotes', `\ufeff${CLEAN.replace(/[^,\n]+/g, '"$&"')}`],
    ['UTF-16LE', utf16],
    ['UTF-16BE', Buffer.from(utf16).swap16()],
    ['gzip', gzipSync(utf16)],
    ['mixed line ends', 'id,url\r\n007,a.test\rü,https://b.test/x'],
    ['empty rows', CLEAN.replaceAll('\n', '\n\n,\n  \n')],
    ['empty columns at the end', CLEAN.replaceAll('\n', ',,\n')],
    ['a title', `Link report,\nMade,2024-05-01\n,\n${CLEAN}`],
    ['a title that is a URL', `example.test\n\n${CLEAN}`],
    ['metadata that is a URL', `Site:,https://example.test\n\n${CLEAN}`],
    ['a code fence', `\`\`\`csv\n${CLEAN}\`\`\`\n`],
    ['a title and no header', CLEAN.replace('id,url', 'Report,\n,')],
    ['no header', CLEAN.replace('id,url\n', '')],
  ])('reads the same with %s, at any chunk size', async (_, content) => {
    for (const chunkBytes of [1, 65_536]) {
      expect(await readContent(content, {}, chunkBytes)).toMatchObject({
        columns: ['id', 'url'],
        cells: [
          ['007', 'a.test'],
          ['ü', 'https://b.test/x'],
        ],
        urls: ['//a.test/', 'https://b.test/x'],
      });
    }
  });

  it.each([
    ['windows-1252', [0x80, 0x93, 0xfc], '€“ü'],
    ['shift_jis', [0x83, 0x63], 'ツ'],
  ])('reads %s when it is named', async (encoding, bytes, text) => {
    const content = Buffer.concat([Buffer.from('url,name\na.test,'), Buffer.from(bytes)]);
    expect((await readContent(content, { encoding })).cells).toEqual([['a.test', text]]);
  });

  it.each([
    ['a.test\n# b.test\nc.test\n', ['//a.test/', '//c.test/']],
    ['BMW.test\nMZ.test\n', ['//bmw.test/', '//mz.test/']],
    ['Websites\na.test\n', ['//a.test/']],
    ['May report\n""\na.test\n', ['//a.test/']],
    ['not a url\na.test\n', ['not_a_url', '//a.test/']],
    ['a.test/m/1,2\nb.test\n', ['//a.test/m/1,2', '//b.test/']],
    ['a.test/?a=1;b=2\n', ['//a.test/?a=1;b=2']],
    ['url\na.test/x,1\nb.test/y,2\n', ['//a.test/x,1', '//b.test/y,2']],
    ['"a.test",\n"b.test",\n', ['//a.test/', '//b.test/']],
  ])('reads %j as one URL per line', async (content, urls) => {
    expect((await readContent(content)).urls).toEqual(urls);
  });

  it.each(['1,oops', 'A-1,oops', 'Acme,no website', 'Acme,n/a', 'Acme,'])(
    'does not detect the first row %j as a header',
    async (row) => {
      expect((await readContent(`${row}\nA-2,b.test\n`)).cells).toEqual([row.split(','), ['A-2', 'b.test']]);
    },
  );

  it('returns every cell of any table', async () => {
    const cell = fc.string({ unit: fc.constantFrom('a', 'ü', '1', ' ', ',', ';', '\t', '|', '"', '\n', '😀') });
    const row = fc.tuple(fc.nat().map(String), cell, fc.constantFrom('a.test', 'https://b.test/1,2;3', ''), cell);
    const format = fc.record({
      delimiter: fc.constantFrom(',', ';', '\t'),
      record_delimiter: fc.constantFrom('\n', '\r\n', '\r'),
      quoted: fc.boolean(),
      bom: fc.boolean(),
    });
    const columns = ['id', 'Name', 'URL', 'Note'];
    await fc.assert(
      fc.asyncProperty(
        fc.array(row, { minLength: 1 }),
        format,
        fc.integer({ min: 1, max: 99 }),
        async (cells, options, chunkBytes) => {
          const content = stringify([columns, ...cells], { ...options, quoted_match: '\n' });
          expect(await readContent(content, {}, chunkBytes)).toMatchObject({ columns, urlColumn: 2, cells });
        },
      ),
      { seed: 1, numRuns: 300 },
    );
  });

  it('returns full rows or throws UsageError for any text', async () => {
    const token = fc.constantFrom('url', 'a.test', 'x', '1', ',', ';', '\t', '"', ' ', '\n', '\r', '/', '\0');
    await fc.assert(
      fc.asyncProperty(fc.string({ unit: token, size: 'medium' }), async (text) => {
        const list = await readContent(text).catch((error) => {
          if (!(error instanceof UsageError)) throw error;
        });
        for (const cells of list?.cells ?? []) expect(cells).toHaveLength(list.columns.length);
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});

describe('a header whose width differs from that of its rows', () => {
  it.each([
    ['wider', 'Name,Website,Note\nAcme,a.test\nBeta,b.test\n', ['Name', 'Website', 'Note']],
    ['wider than rows of one cell', 'Website,Note\na.test\nb.test\n', ['Website', 'Note']],
    ['wider, below a title', 'Links,\nName,Website,Note\nAcme,a.test\nBeta,b.test\n', ['Name', 'Website', 'Note']],
    ['wider, with unknown names', 'Export\nTyp;Ziel;Ort;Land\nx;a.test\nx;b.test\n', ['Typ', 'Ziel', 'Ort', 'Land']],
    ['narrower', 'Name,Website\nAcme,a.test,\nBeta,b.test,\n', ['Name', 'Website']],
    ['equal, below a wider title', 'Link list,May,by Ann\nWebsite,Name\na.test,A\nb.test,B\n', ['Website', 'Name']],
  ])('is recognised when it is %s', async (_, content, columns) => {
    expect(await readContent(content)).toMatchObject({ columns, urls: ['//a.test/', '//b.test/'] });
  });

  it('keeps the minority of rows that fill every column', async () => {
    const content = `Type,From,To,Follow\n${'CSS,a.test,b.test\n'.repeat(3)}HREF,a.test,c.test,true\n`;
    const { cells, details } = await readContent(content, { urlColumn: '3' });
    expect([cells.length, cells.at(-1), details]).toEqual([4, ['HREF', 'a.test', 'c.test', 'true'], []]);
  });
});

describe('the URL column', () => {
  it.each([
    ['repeats it', 'Domain,IDN Domain\nxn--bcher-kva.test,bücher.test\nb.test,https://b.test/\n', 0],
    ['is nearly empty', `Link,Domain\nx.test/a,a.test\n${',b.test\n'.repeat(9)}`, 1],
    ['has the same name and is empty', 'url,URL\n,a.test\n', 1],
  ])('is chosen over a column that %s', async (_, content, urlColumn) => {
    expect(await readContent(content)).toMatchObject({ urlColumn, details: [] });
  });

  it.each([
    ['Domain,URL\na.test,https://a.test/x\n', 1],
    ['Address,Mail,Website\n1 Main St.,ann@a.test,a.test\n', 2],
    ['user,homePage\njohn.smith,a.test\n', 1],
    ['Firma,Netzauftritt,Ort\nAcme,a.test,Köln\n', 1],
    ['a.test,Acme\nb.test,Beta\n', 0],
  ])('is found in %j', async (content, urlColumn) => {
    expect(await readContent(content)).toMatchObject({ urlColumn, details: [] });
  });

  it.each(['to', 'To', '2'])('can be chosen as %j', async (urlColumn) => {
    expect((await readContent('From,To\na.test,b.test\n', { urlColumn })).urls).toEqual(['//b.test/']);
  });

  it.each([
    ['From,To\na.test,b.test\n', {}, /1 \(From\), 2 \(To\)\. Choose one with --url-column/],
    ['Website,Link\na.test,b.test\nc.test,\n', {}, /1 \(Website\), 2 \(Link\)/],
    ['a.test/x,200\nb.test/y,404\n', {}, /whether "," separates columns/],
    [CLEAN, { urlColumn: 'link' }, /not "link"\. It has 1 \(id\), 2 \(url\)/],
  ])('is not guessed in %j', async (content, options, message) => {
    await expect(readContent(content, options)).rejects.toThrow(message);
  });
});

describe('a malformed row', () => {
  it.each([
    ['id,url', '1,a.test/m/@1.5,2.5', '//a.test/m/@1.5,2.5'],
    ['url,name', 'a.test,Acme, Inc', '//a.test/'],
    ['name,url', 'Acme, Inc,a.test', '//a.test/'],
    ['url,name', 'a.test', '//a.test/'],
    ['name,url', '5" disk,a.test', '//a.test/'],
    ['url,name', 'a.test/m/1,2,Acme', 'bad_row'],
    ['id,url', '1', 'bad_row'],
    ['id,url', '1,"a.test\n2,b.test"', 'bad_row'],
  ])('under %j, %j gives %s', async (header, row, expected) => {
    const { urls, details } = await readContent(`${header}\n${row}\n`);
    expect(urls).toEqual([expected]);
    expect(details).toEqual(expected === 'bad_row' ? [expect.stringMatching(/line 2/i)] : []);
  });

  it('masks every password, even one that a comma splits', async () => {
    const { cells } = await readContent('url,note\nhttps://ann:sec,ret@a.test/,ftp://bo:secret@b.test\n');
    expect(cells).toEqual([['https://ann:***@a.test/', 'ftp://bo:***@b.test']]);
  });

  it('masks a password whose two parts would fit the columns', async () => {
    const { cells } = await readContent('url,note\nhttps://ann:sec,ret@a.test/\nhttp://b.test:80,ann@b.test\n');
    expect(cells).toEqual([
      ['https://ann:***@a.test/', ''],
      ['http://b.test:80', 'ann@b.test'],
    ]);
  });

  it('may hold more of another delimiter than there may be columns', async () => {
    expect((await readContent(`url,tags\na.test,${'x;'.repeat(2000)}\n`)).urls).toEqual(['//a.test/']);
  });
});

describe('a file that cannot be read as a list', () => {
  it.each([
    ['an open quote', 'id,url\n1,"a.test\n2,b.test\n', /Line 2 .* not closed/],
    ['an open quote that meets another', 'id,url\n1,"a.test\n2,"b.test"\n', /Line 2 .* not closed/],
    ['an error after the sample', `id,url\n${'1,a.test\n'.repeat(20_000)}2,"b.test\n`, /Line 20002 /],
    ['rows quoted whole', '"id,url"\n"1,a.test"\n', /one quoted cell/],
    ['no rows', 'id,url\n', /no rows/],
    ['nothing', '', /no rows/],
    ['Latin-1', Buffer.from(CLEAN, 'latin1'), /--encoding/],
    ['UTF-16 with no mark', Buffer.from('url\na.test\n', 'utf16le'), /--encoding/],
    ['a truncated workbook', 'PK\x03\x04\x14\x00', /damaged or truncated/],
    ['bookmarks', '<!DOCTYPE NETSCAPE-Bookmark-file-1>\n', /is an HTML document/],
    ['a PDF', Buffer.from('%PDF-1.7\n%\xe2\xe3\xcf\xd3\n', 'latin1'), /is a PDF document/],
    ['a JPEG', Buffer.from('ffd8ffe000104a46494600', 'hex'), /is an image \(JPG\)/],
    ['a database', 'SQLite format 3\0\x10\0', /is an SQLite database/],
    ['xz data', Buffer.from('fd377a585a000004', 'hex'), /is a binary file \(XZ\)/],
    ['truncated gzip data', gzipSync(CLEAN).subarray(0, 30), /gzip data is truncated/],
    ['a huge row', `url\n${'a'.repeat(1_000_001)}`, /Line 2 .* limit of 1,000,000 characters/],
    ['too many columns', `url${',x'.repeat(1000)}\na.test\n`, /Line 1 .* limit of 1000 columns/],
  ])('is rejected for %s, with the cause', async (_, content, message) => {
    await expect(readContent(content)).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringMatching(message),
    });
  });

  it('is rejected when it is missing, or its encoding is unknown', async () => {
    await expect(readList('no-such-list.csv')).rejects.toThrow('Cannot read no-such-list.csv: there is no such file.');
    await expect(readContent(CLEAN, { encoding: 'ansi' })).rejects.toThrow(/--encoding needs .* not "ansi"/);
  });
});

describe('reading as a stream', () => {
  it('yields rows before the source ends, and closes it when the caller stops', async () => {
    const infiniteStream = new Readable({ read: () => infiniteStream.push('a.test\n'.repeat(500)) });
    for await (const [first] of (await readList(infiniteStream)).batches) {
      expect(first.cells).toEqual(['a.test']);
      break;
    }
    expect(infiniteStream.destroyed).toBe(true);
  });
});

describe('a list of items from a program', () => {
  it('numbers the items that have no id', async () => {
    expect(
      (await collectRows(createUrlList(['a.test', { id: 0, url: 'ann:secret@b.test' }, { url: '' }]))).cells,
    ).toEqual([
      ['1', 'a.test'],
      ['0', 'ann:***@b.test'],
      ['3', ''],
    ]);
  });

  it('is selected by readList for an array and for a stream in object mode', async () => {
    for (const source of [['a.test'], Readable.from(['a.test'])]) {
      expect((await collectRows(await readList(source))).cells).toEqual([['1', 'a.test']]);
    }
  });

  it('reports the position of an item without a URL', async () => {
    await expect(collectRows(createUrlList(['a.test', null]))).rejects.toThrow(/Item 2/);
    await expect(collectRows(createUrlList('a.test'))).rejects.toThrow(/in an array/);
  });
});

import { Readable } from 'node:stream';
import { describe, expect, it } from 'vitest';
import { readList } from '../../src/input/input-readers.js';

async function readText(text: string, options = {}) {
  const list = await readList(Readable.from([Buffer.from(text)], { objectMode: false }), options);
  const rows = [];
  for await (const batch of list.batches) rows.push(...batch);
  return { columns: list.columns, cells: rows.map(({ cells }) => cells), urls: rows.map((row) => row.parsedUrl.url) };
}

const [A, B] = ['https://a.test/', 'https://b.test/'];

describe('a JSON list', () => {
  it.each([
    ['an array of strings', JSON.stringify([A, B])],
    ['an indented array of objects', JSON.stringify([{ link: A }, { link: B }], null, 2)],
    ['lines of objects', `{"url":"${A}"}\r\n\r\n{"url":"${B}"}`],
    ['an object with one array', JSON.stringify({ count: 2, items: [{ url: A }, B] })],
    ['an array in a URL key', JSON.stringify([{ id: 1, urls: [A, B] }])],
  ])('is read from %s', async (_, text) => {
    expect((await readText(text)).urls).toEqual([A, B]);
  });

  it('keeps long numbers, nested values and keys that appear late', async () => {
    const text = `${`{"id":9007199254740993,"url":"${A}","tags":{"a":1}}\n`.repeat(1001)}{"url":"${B}","note":true}`;
    const { columns, cells } = await readText(text);
    expect(columns).toEqual(['id', 'url', 'tags', 'note']);
    expect([cells[0], cells.at(-1)]).toEqual([
      ['9007199254740993', A, '{"a":1}'],
      ['', B, '', 'true'],
    ]);
  });

  it.each([
    [`["${A}", oops]`, /syntax error in item 2/],
    [`["${A}", "${B}"`, /is truncated/],
    [`[{"url":"${A}","x":${'['.repeat(200)}`, /nested deeper than 100/],
    [JSON.stringify([{ from: A, to: B }]), /--url-column all/],
  ])('is refused if it is %j', async (text, message) => {
    await expect(readText(text)).rejects.toThrow(message);
  });
});

describe('a sitemap as a list', () => {
  const sitemap = `<?xml version="1.0"?>\n<!-- generated -->\n<urlset xmlns="x"><url><loc> ${A}?a=1&amp;b=2 </loc>
    <image:image><image:loc>${A}i.png</image:loc></image:image></url><url><loc>/about</loc></url></urlset>`;

  it('gives its loc entries, and no URL for a relative one', async () => {
    expect(await readText(sitemap)).toEqual({
      columns: ['url'],
      cells: [[`${A}?a=1&b=2`], ['/about']],
      urls: [`${A}?a=1&b=2`, undefined],
    });
  });

  it('is refused if it is truncated', async () => {
    await expect(readText(sitemap.slice(0, -12))).rejects.toThrow(/truncated/);
  });
});

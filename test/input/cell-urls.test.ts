import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseCellUrls } from '../../src/input/cell-urls.js';

const findUrls = (cell: string) => parseCellUrls(cell).map(({ text }) => text);
const [A, B] = ['https://a.test/x', 'http://b.test/y?q=1'];

describe('parseCellUrls', () => {
  it.each([
    [`${A}|${B}`, [A, B]],
    [`${B}|${A}`, [B, A]],
    [`${A},${B}`, [A, B]],
    [`${A}; ${B}`, [A, B]],
    [`${A}\r\n${B}`, [A, B]],
    ['a.test | b.test/annual report.pdf', ['a.test', 'b.test/annual report.pdf']],
    [`See ${A}, or (the mirror at ${B}).`, [A, B]],
    [`${A} (accessed 2020)`, [A]],
    [`${B} [PDF]`, [B]],
    ['Read https://a.test/wiki/Io_(moon).', ['https://a.test/wiki/Io_(moon)']],
    [`<a href="${A}">text</a>`, [A]],
    [`[one](${A}) and [two](${B})`, [A, B]],
    [`856 40 $u ${A} $z Full text`, [A]],
    [`=856  40$3Index$u${A}$zFree$u${B}`, [A, B]],
    [`|u${A}|zOnline`, [A]],
    ['Cited as doi:10.1000/abc.1, see www.a.test.', ['doi:10.1000/abc.1', 'www.a.test']],
    [`${A} htp://b.test/`, [A, 'htp://b.test/']],
  ])('finds the URLs of %j', (cell, expected) => {
    expect(findUrls(cell)).toEqual(expected);
  });

  it.each([
    'https://a.test/annual report (1).pdf',
    'https://a.test/wiki/New York',
    'https://a.test/map/1,2;3',
    'https://a.test/a|b.zip',
    'https://a.test/go?to=x,https://b.test/',
    'https://a.test/map?markers=a.png|b.png',
    'https://a.test/items?$top=1&$user=2',
    'https://web.archive.test/web/2020/https://a.test/a,b',
    'https://a.test/wrapped-\nurl',
    `[${A}](${B})`,
    'ask ann@www.a.test today',
    'no link here',
  ])('leaves %j whole', (cell) => {
    expect(findUrls(cell)).toEqual([cell]);
  });

  it('recovers any URLs that a separator joins', () => {
    const urls = fc.array(fc.stringMatching(/^https:\/\/[a-z]{1,8}\.test\/[a-z0-9/_-]{0,12}$/), { minLength: 2 });
    const separator = fc.constantFrom('|', ' | ', ', ', ';', '\n', ' and ', '. Also ');
    const property = fc.property(urls, separator, (expected, text) => {
      expect(findUrls(expected.join(text))).toEqual(expected);
    });
    fc.assert(property, { seed: 1 });
  });
});

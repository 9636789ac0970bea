import { load } from 'cheerio';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseDocument } from '../../../src/parsers/html/dom.js';
import { extractValues, loadPage } from '../../../src/parsers/html/selectors.js';

function extractValue(html: string, selector: string): string | undefined {
  return extractValues(Buffer.from(html), 'text/html', [{ name: 'value', selector }]).value;
}

// biome-ignore format: table layout
const TOKENS = [
  '<table>', '<tr>', '<td>', '</table>', '<b class=a>', '</b>', '<p>', '</p>', '<a>', '<div>', '</div>', '<template>',
  '</template>', '<svg xlink:href=x>', '<body id=b>', '<noscript>', '<!--c-->', 'text ', '&amp;', '😀', '\r\n',
];

it("builds the same tree as cheerio's parser, wherever a chunk ends", () => {
  const markup = fc.array(fc.constantFrom(...TOKENS), { maxLength: 40, size: 'max' });
  fc.assert(
    fc.property(markup, fc.nat(60), (tokens, offset) => {
      const html = ' '.repeat(65_536 - offset) + tokens.join('');
      expect(loadPage(Buffer.from(html), 'text/html').html()).toBe(load(html, { scriptingEnabled: false }).html());
    }),
  );
});

it.each(['<font size=2>x', '<div>x', '<table><tr><td>x', '<svg><g>x', '<form><div>x</form>'])(
  'keeps the text of 6,000 nested %s',
  (markup) => {
    const html = `<main>${markup.repeat(6000)}`;
    expect(extractValue(html, 'main')).toBe('x'.repeat(6000));
    expect(loadPage(Buffer.from(html), 'text/html').html()).toContain('</main>');
  },
);

it('matches end tags to elements beyond the depth limit', () => {
  const html = `<div id=outer>${'<div>'.repeat(2000)}a${'</div>'.repeat(2000)}b</div>c`;
  expect(extractValue(html, '#outer')).toBe('ab');
});

const LARGE_PAGE = `<h1>First</h1><table>${Array.from(
  { length: 12_000 },
  (_, index) => `<tr id=r${index}><td class="a b">${index}</td><td><b>some</b> text</td></tr>`,
).join('')}</table><template><h1>Inert</h1></template><h1>Last</h1>`;

it('drops the parts of a large page that the filter rejects', () => {
  const needed = { isNeeded: ({ name }) => name === 'h1', lastTagOffset: LARGE_PAGE.length };
  expect(load(parseDocument(LARGE_PAGE, needed))('tr').length).toBeLessThan(4000);
});

it.each([
  ['body > h1', 'First | Last'],
  ['table #r7', '7some text'],
  ['#r9 > TD.b, tr[id="r11000"] b', '9 | some'],
  ['#r3 + tr .a', '4'],
  ['tr:nth-child(5) td:nth-of-type(1)', '4'],
  ['tr:nth-last-child(2) td:nth-last-of-type(2)', '11998'],
  ['td:eq(2)', '1'],
])('finds %s in a large page', (selector, expected) => {
  expect(extractValue(LARGE_PAGE, selector)).toBe(expected);
});

it('masks passwords in extracted values', () => {
  expect(extractValue('<p>ftp://user:secret@host.test/ or time:5@home', 'p')).toBe(
    'ftp://user:***@host.test/ or time:5@home',
  );
});

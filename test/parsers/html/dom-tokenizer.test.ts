import { load } from 'cheerio';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { extractValues, loadPage } from '../../../src/parsers/html/selectors.js';

const SEED = 20_240_611;
const RUN_COUNT = Number(process.env.PARSER_RUNS ?? 600);

// biome-ignore format: table layout
const ELEMENT_NAMES = [
  'a', 'b', 'p', 'div', 'h1', 'li', 'pre', 'br', 'x-y', 'table', 'tr', 'td', 'caption', 'colgroup', 'col', 'select',
  'option', 'template', 'svg', 'math', 'foreignObject', 'frameset', 'head', 'body', 'html', 'script', 'style', 'title',
  'textarea', 'noscript', 'DIV',
];
// biome-ignore format: table layout
const ATTRIBUTES = [
  ' class="a"', ' class="b a"', ' id=""', ' href="/?a=1&amp;b=2&copy=3"', ' title="a > b / c"', ' title="\r\n\0😀"',
  ' xlink:href="x"', ' viewbox="0"', " id='a\"'", ' id=a', ' hidden', '  lang="en"', ' ID="b"', 'id="c"', ' id="', '/', ' /',
];
// biome-ignore format: table layout
const FRAGMENTS = [
  'text', ' ', 'two words ', '\n', '\n\n', '\t\f', '\r', '\r\n', '\0', '\u0001', '\u00a0', 'é', '😀', '&amp;', '&not', '&#32;',
  '&', '<', '>', '</', '"', '<!--', '-->', '<![CDATA[', ']]>', '<!doctype html>', '<?x>',
];

const elementName = fc.constantFrom(...ELEMENT_NAMES);
const attributeText = fc.array(fc.constantFrom(...ATTRIBUTES), { maxLength: 3 }).map((parts) => parts.join(''));
const token = fc.oneof(
  { weight: 2, arbitrary: elementName.map((name) => `<${name}>`) },
  { weight: 2, arbitrary: elementName.map((name) => `</${name}>`) },
  { weight: 2, arbitrary: fc.tuple(elementName, attributeText).map(([name, text]) => `<${name}${text}>`) },
  { weight: 5, arbitrary: fc.constantFrom(...FRAGMENTS) },
);
const markup = fc.array(token, { maxLength: 40, size: 'max' }).map((tokens) => tokens.join(''));

/** The byte-order mark fixes the encoding. */
function encodePage(html: string): Buffer {
  return Buffer.from(`\uFEFF${html}`);
}

function assertSameTree(html: string): void {
  expect(loadPage(encodePage(html), 'text/html').html()).toBe(load(html, { scriptingEnabled: false }).html());
}

it("builds the same tree from invalid HTML as parse5's own tokenizer", () => {
  fc.assert(fc.property(markup, assertSameTree), { seed: SEED, numRuns: RUN_COUNT });
});

it('builds the same tree if a chunk ends within a token', () => {
  const property = fc.property(markup, fc.nat(100), (html, offset) =>
    assertSameTree(`<!--${'x'.repeat(65_529 - offset)}-->${html}`),
  );
  fc.assert(property, { seed: SEED, numRuns: Math.ceil(RUN_COUNT / 20) });
});

it.each(['<frameset>two words', '<template><col>two words', '<pre>\n\ntwo words', '<table> two words <tr>'])(
  'separates text from whitespace where the tree depends on it: %j',
  assertSameTree,
);

it('extracts the same values as a full parse', () => {
  const selector = fc.constantFrom(
    'h1',
    'b',
    '.a',
    'td',
    'tbody',
    'body',
    'div p',
    'a > *',
    '[id]',
    'p + *',
    ':first-child',
  );
  const property = fc.property(markup, selector, (html, selector) => {
    const $ = load(html, { scriptingEnabled: false });
    const texts = [...$.root().find(selector)].map((element) =>
      $(element)
        .text()
        .replace(/[\s\p{Cc}]+/gu, ' ')
        .trim(),
    );
    expect(extractValues(encodePage(html), 'text/html', [{ name: 'value', selector }])).toEqual({
      value: texts.filter(Boolean).join(' | '),
    });
  });
  fc.assert(property, { seed: SEED, numRuns: RUN_COUNT });
});

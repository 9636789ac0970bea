import { load } from 'cheerio';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseDocument } from '../../../src/parsers/html/dom.js';
import { findCandidates } from '../../../src/parsers/html/selector-candidates.js';

// biome-ignore format: table layout
const TOKENS = [
  '<h1>', '</h1>', '<H1 id=key>', '<b class=key>', '<b>', '</b>', '<a href=x>', '</a>', '<p>', '</p>', '<div>', '</div>',
  '<div class="&#107;ey">', '<form id=key>', '</form>', '<table>', '<td>', '</table>', '<template>', '</template>', '<svg>',
  '<body class=key>', '<head id=key>', '</head>', '<title>t</title>', '<frameset>', '<image>', '</br>', '<hr>', '<hr>', 'text',
];
// biome-ignore format: table layout
const SELECTORS = [
  'h1', 'p', 'br', 'img', 'tr', 'b', 'form', '.key', '#key', 'div.key', '.key h1', 'div > h1', 'b > h1', 'a[href]', 'h1, p',
];

/** Returns the HTML of each match of `selector` in a full parse, and in one that may stop early. */
function selectFromBothTrees(html: string, selector: string): string[][] {
  return [undefined, findCandidates([selector], html)].map((needed) => {
    const $ = load(parseDocument(html, needed));
    return [...$.root().find(selector)].map((element) => $.html(element));
  });
}

it('finds the same elements in invalid HTML as a full parse', () => {
  const tokens = fc.array(fc.constantFrom(...TOKENS), { maxLength: 25, size: 'max' });
  const property = fc.property(tokens, fc.constantFrom(...SELECTORS), (pageTokens, selector) => {
    const [expected, actual] = selectFromBothTrees(pageTokens.join(''), selector);
    expect(actual).toEqual(expected);
  });
  fc.assert(property, { seed: 20_240_611, numRuns: Number(process.env.PARSER_RUNS ?? 1000) });
});

it.each([
  ['form', '<form><div></form><hr><hr><hr>text'],
  ['div > h1', '<b><div><h1>First</h1><hr><hr><hr></b>'],
  ['.key', '<p><b class=key></p><hr><hr><hr>text'],
  ['.key h1', '<h1>First</h1><hr><hr><hr><body class=key>'],
  ['.key', '<hr><hr><hr><div class="&#x6b;ey">'],
  ['#key', '<head id=key></head><html><title></title><title></title><title>Last</title>'],
])('parses on while %s can still change in %s', (selector, html) => {
  const [expected, actual] = selectFromBothTrees(html, selector);
  expect(actual).toEqual(expected);
});

it.each(['h1', '.title', '.absent'])('stops soon after the last candidate for %s', (selector) => {
  const html = `<h1 class="title">First</h1>${'<p>text</p>'.repeat(100)}`;
  expect(load(parseDocument(html, findCandidates([selector], html)))('p').length).toBeLessThan(3);
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseMarkdown } from '../../../src/parsers/markdown/markdown-collector.js';

const listLinks = (text, isMdx = false) =>
  parseMarkdown(text, isMdx).references.map(({ rawUrl, position }) => `${position.line}:${position.column} ${rawUrl}`);
const listAnchors = (text, isMdx = false) =>
  parseMarkdown(text, isMdx).anchors.map((anchor) => anchor.replace('user-content-', ''));

test.for([
  ['an inline link', 'See [a](b.md "title").', ['1:5 b.md']],
  ['a destination with spaces and entities', '[a](<b c.md>) [d](e?f&amp;g)', ['1:1 b c.md', '1:15 e?f&g']],
  ['a badge', '[![ci](ci.svg)](runs.md)', ['1:1 runs.md', '1:2 ci.svg']],
  ['a reference link, at its definition', '[a][x] and [x]\n\n[x]: b.md\n[unused]: c', ['3:1 b.md']],
  ['bare URLs', 'At http://a.test/x_y_z. Or <http://b.test>', ['1:4 http://a.test/x_y_z', '1:28 http://b.test']],
  ['a www host, but no file name', 'CHANGELOG.md and www.example.com', ['1:18 http://www.example.com']],
  ['embedded HTML', '<p>\n  <img\n  src="a.png">\n</p>\n\nx <a href="b.md">b</a>', ['3:8 a.png', '6:12 b.md']],
  ['a list in a quote', '> - one\n>   two [a](b.md)', ['2:9 b.md']],
  ['equal table cells', '| h | h |\n| - | - |\n| [a](b) | [a](b) |', ['3:3 b', '3:12 b']],
  ['CRLF line ends', 'one\r\ntwo [a](b.md)\r\n', ['2:5 b.md']],
  ['a footnote', 'x[^1]\n\n[^1]: Word\n[^2]: [a](b.md)', ['4:7 b.md']],
  ['no code', '`[a](b)`\n\n    [c](d)\n\n```\nhttp://e.test\n```\n\nx <code>http://f.test</code>', []],
  ['no front matter', '---\nurl: http://a.test\n---\n[a](b)', ['4:1 b']],
  ['text between two rules', '---\n\n[a](b)\n\n---\n', ['3:1 b']],
  ['no comment', '<!-- [a](b) http://c.test -->', []],
])('finds %s', ([, text, expected]) => {
  expect(listLinks(text)).toEqual(expected);
});

test('MDX has links inside indented elements, and none in statements or comments', () => {
  const text = "import A from 'http://a.test/a.js'\n\n<Tabs>\n    [a](b.md)\n</Tabs>\n\n{/* [c](d) */}";
  expect(listLinks(text, true)).toEqual(['4:5 b.md']);
});

test.for([
  ['[a](a) <!-- linkledger-ignore -->\n[b](b)', false],
  ['<!-- linkledger-ignore: needs a login -->\n\n[a](a)\n[b](b)', false],
  ['<!-- linkledger-ignore-start -->\n[a](a)\n\n[c](c)\n<!-- linkledger-ignore-end -->\n[b](b)', false],
  ['`<!-- linkledger-ignore-file -->` [b](b)', false],
  ['[a][x] <!-- linkledger-ignore -->\n[b](b)\n\n[x]: a', false],
  ['{/* linkledger-ignore */}\n[a](a)\n[b](b)', true],
])('the ignore comments in %j leave one link', ([text, isMdx]) => {
  expect(parseMarkdown(text, isMdx).references.map(({ rawUrl }) => rawUrl)).toEqual(['b']);
});

test("headings have GitHub's anchors and explicit ids", () => {
  const text = '# Use `a_b()` & *more*!\n## Café\n## Café\nSetext [link](x)\n---\n## Title {#own}\n<a name="old"></a>';
  expect(listAnchors(text)).toEqual([
    'use-a_b--more',
    'café',
    'café-1',
    'setext-link',
    'own',
    'title-own',
    'title',
    'old',
  ]);
});

test('the position of a link is that of its opening bracket in any container', () => {
  const prefixes = fc.constantFrom('', '> ', '- ', '1. ', '## ', '> - ', '-\t', 'é😀 *x* ', '`[` ');
  const property = fc.property(
    fc.array(prefixes, { maxLength: 8 }),
    fc.constantFrom('\n', '\r\n', '\n\n'),
    (lines, separator) => {
      const text = lines.map((prefix, index) => `${prefix}[x](${index}.md)`).join(separator);
      const { references } = parseMarkdown(text, false);
      expect(references).toHaveLength(lines.length);
      for (const { rawUrl, position } of references) {
        expect(text.split(/\r?\n/)[position.line - 1].slice(position.column - 1)).toBe(`[x](${rawUrl})`);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});

import { expect, test } from 'vitest';
import { extractMainText } from '../../../src/parsers/html/main-text.js';
import { countWords } from '../../../src/parsers/word-count.js';
import { read } from '../../support/pages.js';
import { createSeededRandom } from '../../support/seeded-random.js';

test.each([
  ['<p>Before</p><main><h1>Title</h1><p>a &amp;&nbsp;b\n c</p></main><p>After</p>', 'Title a & b c'],
  ['<div role="main"><div>One</div><!-- </div> --><div>two</div></div><div>After</div>', 'One two'],
  ['<title>T</title><header>Site</header><NAV><nav>a</nav>b</NAV><p>Text</p><footer>c</footer>', 'Text'],
  ['<article><header>Headline</header>Text</article><aside>Related</aside>', 'Headline Text'],
  ['<div class="navbar dark"><div>Home</div></div><ul id=sidebar><li>x</ul><p>Text', 'Text'],
  ['<div class="sidebar-layout">Text</div>', 'Text'],
  ['<script>if (a < b) c("</div>")</script><style>p{}</style><svg><text>x</text></svg>Text', 'Text'],
  ['<p class="[&>b]:bold" title=\'>\'>1 < 2</p>', '1 < 2'],
  ['<nav>Unclosed<p>Text', 'Unclosed Text'],
  ['<div role="main"></div><p>Text', 'Text'],
])('the main text of %s', (html, expected) => {
  expect(extractMainText(html)).toBe(expected);
});

test.each([
  ['one two — 3', 3],
  ['Größe и размер', 3],
  ['日本語 text', 4],
  ['ภาษาไทย 😀', 2],
  ['', 0],
])('"%s" has %i words', (text, expected) => {
  expect(countWords(Buffer.from(text))).toBe(expected);
});

test('the fast path of the tokenizer does not change the content of a page', () => {
  const fragments = [
    ...['<main>', '</main>', '<nav>', '</nav>', '<div>', '</div>', '<h1>', '</h1>', '<header>', '</header>', '<img>'],
    ...['<div class="footer">', '<div role="main">', '<ul class="nav x">', '</ul>', '<!-- <div> -->', 'word ', '<p>'],
    ...['<a rel="NoFollow" href="/a">link</a>', '<a href="/b">link</a>', '<script>"<div>"</script>'],
  ];
  const random = createSeededRandom('main text');
  for (let index = 0; index < 500; index++) {
    const html = Array.from({ length: 20 }, () => random.pick(fragments)).join('');
    const { content } = read(html, { pathReferences: false }).metadata;
    expect(content, html).toEqual(read(html, { pathReferences: true }).metadata.content);
    expect(content.wordCount, html).toBe(countWords(Buffer.from(extractMainText(html))));
  }
});

test.each(['<nav>', '<a ', '<!--', '<p a="', '<article>', '<nav>a</nav>'])(
  'repeating %s takes linear time',
  (markup) => {
    const startedAt = performance.now();
    extractMainText(markup.repeat(100_000));
    expect(performance.now() - startedAt).toBeLessThan(5000);
  },
);

import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { load } from 'cheerio';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { serializePage } from '../../src/model/page.js';
import { getAnchorCandidates } from '../../src/parsers/html/anchors.js';
import { parseHead } from '../../src/parsers/html/head.js';
import { classifyStructure } from '../../src/parsers/html/page-structure.js';
import { parsePage } from '../../src/parsers/link-extractors.js';
import { parseSitemap } from '../../src/parsers/sitemap.js';
import { read, SITE } from '../support/pages.js';

const CONTENT_TYPES = [
  'text/html',
  'text/html;charset=shift_jis',
  'text/css',
  'image/svg+xml',
  'application/manifest+json',
  'text/javascript',
];

const concatenateArbitrary = (tokens, maxLength = 30) =>
  fc.array(fc.constantFrom(...tokens), { maxLength, size: 'max' }).map((parts) => parts.join(''));

// biome-ignore format: table layout
const SYNTAX = [
  '<p id=a>', '<p id="b"', "<P ID='c'", '<p', ' id=d', 'id', '<', '>', '/', '</', '</p', '"', "'", '=', ' ', '\n', '-', '!',
  '<!', '<?', '<!--', '-->', '--!>', '<![CDATA[', ']]>', '&amp;', '&lt', '<script>', '</script>', '</SCRIPT ', '<style>',
  '</style>', '<title>', '</title>', '<textarea>', '</textarea>', '<xmp>', '</xmp>',
];
// biome-ignore format: table layout
const REFERENCES = [
  '<a href=', '<img srcset="', '<base href=', '<svg>', '<iframe srcdoc="', '<noframes>', '<b style="', '<urlset><url><loc>',
  '<meta http-equiv=refresh content="0;', '</loc>', 'url(', ')', '@import', '\\', '\\ffffff', '/*', '{', '%', '%C3', '#', '?',
  'http://', '[', '@', ':', ',', '.png', '日', '\0', '&#xD800;', '\\ud800', '{"icons":[{"src":"', '"}]}', 'javascript:',
];
// biome-ignore format: table layout
const LAYOUT = [
  '<div>', '</div>', '<li class="a>b">', '<br>', '<p title="<a href=q>">', '<td class="c" background="b.png">', '<span id="s">',
  '<b style="background:url(u.png)">', '<a href=x>', '</a>', '<h1>', '</h1>', '<svg>', '<use href="g.svg"/>', '<template>', 'text',
];
// biome-ignore format: table layout
const LINKS = [
  '<a href="p#f">', '<a class="c" href="" title="t">', '<a href="{{q}}" aria-label="l">', '<a href="r?a&amp;b">', '<a href="s" id="i">',
  '<a href="t" data-method="post">', '<a href="u" href="v">', '</a>', 'text</a>', ' </a>', '&lt;</a>', '<code>', '</code>', '<br>', '\u00a0',
  '<span class="s">', '<p ng-app>', '<h1>', '<template>', '<svg>', '<noscript>', '<img alt="a">', '<base href="/b/">',
];

it('finds the same elements as parse5 in any malformed markup', () => {
  fc.assert(
    fc.property(concatenateArbitrary(SYNTAX), (html) => {
      const ids = [...load(html)('[id]')].map((element) => element.attribs.id).filter(Boolean);
      expect(read(html).anchors.toSorted()).toEqual([...new Set(ids)].sort());
    }),
    { seed: 1, numRuns: 5000 },
  );
});

it('returns the same page with and without the fast path for plain markup', () => {
  fc.assert(
    fc.property(
      fc.oneof(concatenateArbitrary([...SYNTAX, ...LAYOUT, ...LAYOUT]), concatenateArbitrary(LINKS, 12)),
      (html) => {
        // `pathReferences: true` disables the fast path.
        expect({ ...read(html, { pathReferences: false }), pathReferences: [] }).toEqual({
          ...read(html, { pathReferences: true }),
          pathReferences: [],
        });
      },
    ),
    { seed: 1, numRuns: 10_000 },
  );
});

it('resolves any path as the URL standard does', () => {
  const path = concatenateArbitrary(['../', './', '/', '.', '..', 'a', 'B-1', '.html', '?', '%2e', '\\', 'é', ':'], 6);
  const base = fc.constantFrom(
    `${SITE}/`,
    `${SITE}/a/b/c.html?q=/x/`,
    `${SITE}/a//b/`,
    'http://other.test:81/a',
    'http://a/b/',
  );
  fc.assert(
    fc.property(path, base, (input, url) => {
      expect(read(`<a href="${input}">`, { url }).targets).toEqual([URL.parse(input, url)?.href ?? input]);
    }),
    { seed: 1, numRuns: 5000 },
  );
});

it('parses any content of any type into a consistent page', () => {
  const content = fc.oneof(
    concatenateArbitrary([...SYNTAX, ...REFERENCES]),
    concatenateArbitrary(REFERENCES),
    fc.uint8Array(),
  );
  fc.assert(
    fc.property(content, fc.constantFrom(...CONTENT_TYPES), (input, contentType) => {
      const { targets, links } = read(input, { contentType });
      expect(new Set(targets).size).toBe(targets.length);
      expect(new Set(links.map(([target]) => target))).toEqual(new Set(targets.keys()));
      for (const [, , , fragment = ''] of links) expect(() => getAnchorCandidates(fragment)).not.toThrow();
      expect(parseHead(Buffer.from(input), { url: SITE, contentType }, true)).toBeDefined();
      expect(parseSitemap(Buffer.from(input), SITE).pages).not.toContain('');
    }),
    { seed: 1, numRuns: 3000 },
  );
});

describe('large input', () => {
  it('returns all of 100,000 links', () => {
    const { targets, links } = read(
      Array.from({ length: 100_000 }, (_, index) => `<a href="p${index}">${index}</a>`).join(''),
    );
    expect(targets).toHaveLength(100_000);
    expect(links.at(-1)).toEqual([99_999, 'a', '99999']);
  });

  it('reports an error when a long base URL expands the targets beyond the limit', () => {
    const links = Array.from({ length: 20_000 }, (_, index) => `<a href=${index}>`).join('');
    const { targets, errorMessage } = read(`<base href="/${'a'.repeat(8000)}/">${links}`);
    expect(targets.length).toBeLessThan(9000);
    expect(errorMessage).toMatch(/64 million characters/);
  });

  // At this size, a quadratic algorithm would take many minutes.
  it.each([
    ['text/html', '', '<'],
    ['text/html', '', '<!--'],
    ['text/html', '', '<noframes>'],
    ['text/html', '<script>', '<!--<script>'],
    ['text/html', '<a', ' b=c'],
    ['text/html', '<a href=x>', ' '],
    ['text/html', '', '<a href="x">a'],
    ['text/html', '', '<a href="x" title="'],
    ['text/html', '<img srcset="', ','],
    ['text/html', `<img alt="${'&amp; '.repeat(100_000)}" srcset="`, 'aaaaaaaa, '],
    ['image/svg+xml', '', '<?xml-stylesheet '],
    ['text/css', '', 'url('],
    ['text/css', 'url(', ' '],
    ['application/manifest+json', '', '['],
    ['text/javascript', '', 'a '],
    ['text/javascript', '', '.'],
    ['text/javascript', '', '"+'],
    ['text/javascript', '', '\\'],
  ])('parses a megabyte of one repeated token (%#)', (contentType, start, token) => {
    const content = `${start}${token.repeat(1_000_000 / token.length)}">`;
    expect(read(content, { contentType }).targets.length).toBeLessThanOrEqual(1);
  });

  it('does not retain the source text through the serialized page', () => {
    setFlagsFromString('--expose-gc');
    const collectGarbage = runInNewContext('gc');
    const measureMemoryBytes = () => {
      collectGarbage();
      collectGarbage();
      const { heapUsed, external } = process.memoryUsage();
      return heapUsed + external;
    };
    const bytesBefore = measureMemoryBytes();
    const pages = Array.from({ length: 100 }, (_, index) => {
      const longName = `a-rather-long-name-${index}`;
      const page =
        read(`<title>${longName}</title><meta name=description content=${longName}><link rel=canonical href=${longName}>
        <a id=${longName} href="${longName}#${longName}">${longName}</a><a href="http://[${longName}"></a><img src=${longName} alt=${longName}.png>
        <${longName} data-src=/${longName}><script>"${longName}.js", "G-ABCDEFGHIJKL"</script>${' '.repeat(500_000)}`);
      return { head: page.head, ...serializePage(page) };
    });
    expect(measureMemoryBytes() - bytesBefore).toBeLessThan(10_000_000);
    expect(pages).toHaveLength(100);
  });
});

it('classifies the page structure identically with and without hasContentLink', () => {
  const source = { url: `${SITE}/`, contentType: 'text/html', robotsHeader: '', agent: 'a', pathReferences: false };
  const tokens = [...LINKS, '<a href="#f">', '<a href=" ">', '</noscript>', '<noframes>', '<script>', '</script>'];
  fc.assert(
    fc.property(concatenateArbitrary(tokens, 6), (html) => {
      const bytes = Buffer.from(`<script>run()</script>${html}`);
      const { head, hasContentLink } = parsePage(bytes, source);
      expect(classifyStructure(bytes, { ...source, hasContentLink }, head, true)).toEqual(
        classifyStructure(bytes, source, head, true),
      );
    }),
    { seed: 1, numRuns: 3000 },
  );
});

import { describe, expect, it } from 'vitest';
import { parsePage } from '../../src/parsers/link-extractors.js';
import { read, SITE } from '../support/pages.js';

it('extracts no path reference from PHP that is sent as text', () => {
  const source = { url: `${SITE}/db.php`, contentType: 'text/plain' };
  expect(read("<?php $password = 'hunter2';", source).pathReferences).toEqual([]);
  expect(read('["a.png"]', source).pathReferences).toEqual(['a.png']);
});

describe('style sheets', () => {
  const sheet = { url: `${SITE}/css/m.css`, contentType: 'text/css' };

  it.each([
    [`@import "p.css" print; /* url(old.png) */ a{background:url( '../i/b(1).png' )}`, ['/css/p.css', '/i/b(1).png']],
    ['@IMPORT URL(a.css);b{c:url( b.png ),url(c\\(1\\).png)}', ['/css/a.css', '/css/b.png', '/css/c(1).png']],
    ['a{b:url(\\61 .png)}', ['/css/a.png']],
    [
      'a{b:-webkit-image-set(url(a.png) 1x,"b.avif" type("image/avif"));content:"c.png"}',
      ['/css/a.png', '/css/b.avif'],
    ],
    ['@font-face{src:url(f.eot?#iefix) format("eot")}', ['/css/f.eot?']],
    ['a{content:"url(no.png) /*"}b{c:url(//cdn.test/*/a.png)}', ['https://cdn.test/*/a.png']],
    [`.a\\'b{c:url(a.png)}`, ['/css/a.png']],
    ['a{content:"open\n}b{c:url(a.png)}', ['/css/a.png']],
    ['@namespace svg url(http://www.w3.org/2000/svg);@supports (b:url(x)){a{b:url(a.png)}}', ['/css/a.png']],
    [`a{b:url();c:url(#f);d:url("data:image/svg+xml,<a b='url(x)'/>");e:url(a b.png);behavior:url(pie.htc)}`, []],
  ])('reads %j', (css, paths) => {
    expect(read(css, sheet).paths).toEqual(paths);
  });

  it('applies the @charset rule', () => {
    const { paths, links } = read(Buffer.from('@charset "iso-8859-1";a{b:url(\xfc.png)}', 'latin1'), sheet);
    expect({ paths, links }).toEqual({ paths: ['/css/%C3%BC.png'], links: [[0, 'css', '']] });
  });

  it('finds path references to the files that only some tools load', () => {
    const css = "a{behavior:url(pie.htc);filter:Loader(src='a.png')}/* old.png *//*# sourceMappingURL=m.css.map */";
    expect(read(css, sheet).pathReferences).toEqual(['pie.htc', 'a.png', 'm.css.map']);
  });
});

it('reads the references of an SVG image', () => {
  const svg = `<?xml version="1.0"?><?xml-stylesheet type="text/css" href="a.css"?>
    <svg xmlns="http://www.w3.org/2000/svg"><style><![CDATA[ a > b { fill: url(b.svg#p) } ]]></style>
    <script href="c.js"/><image xlink:href="d.png"/><use href="#e"/><a href="/f"><text id="g">F</text></a></svg>`;
  expect(read(svg, { contentType: 'image/svg+xml' })).toMatchObject({
    paths: ['/docs/a.css', '/docs/b.svg', '/docs/c.js', '/docs/d.png', '/f'],
    anchors: ['g'],
  });
});

describe('web manifests', () => {
  const manifest = { url: `${SITE}/app/manifest.json`, contentType: 'application/json' };

  it('yield their icons, start URL and shortcuts', () => {
    const json = JSON.stringify({
      scope: '/scope/',
      start_url: '.',
      icons: [{ src: 'a.png' }],
      shortcuts: [{ url: '/new' }],
      share_target: { action: '/share' },
      protocol_handlers: [{ url: '/open?u=%s' }],
    });
    expect(read(`\ufeff${json}`, manifest)).toMatchObject({
      paths: ['/app/', '/app/a.png', '/new', '/share'],
      unfetched: [3],
    });
  });

  it.each(['{"icons": [{"src": "a.png"},]}', '{"main": {"src": "a.png"}}'])(
    'yield only path references for %s',
    (json) => {
      expect(read(json, manifest)).toMatchObject({ paths: [], pathReferences: expect.arrayContaining(['a.png']) });
    },
  );
});

describe('path references', () => {
  it.each(['text/javascript', 'application/json', 'text/csv'])('are the only output for %s', (contentType) => {
    expect(read('"<img src=a.png>"', { contentType })).toMatchObject({ targets: [], pathReferences: ['a.png'] });
  });

  it.each([
    '<script>load("a.png")</script>',
    `<b onmouseover="this.src='a.png'">`,
    `<a href="javascript:show(%27a.png%27)">`,
    '<b data-gallery="[&quot;a.png&quot;]">',
    '<option value="a.png">',
    '<param name=movie value="a.png">',
    '<meta itemprop=image content="a.png">',
    '<!--[if lt IE 9]><img src="a.png"><![endif]-->',
  ])('come from %s', (html) => {
    expect(read(html).pathReferences).toContain('a.png');
    expect(read(html, { pathReferences: false }).pathReferences).toEqual([]);
  });

  it('do not come from prose, comments or links', () => {
    expect(read('a.png <!-- b.png --><img src="c.png" alt="d.png" class="w-1/2">').pathReferences).toEqual([]);
  });
});

it('returns undefined for a type without an extractor', () => {
  const source = { url: `${SITE}/a.png`, contentType: 'image/png', robotsHeader: '', agent: 'a', pathReferences: true };
  expect(parsePage(Buffer.from('<a href=x>'), source)).toBeUndefined();
});

import fc from 'fast-check';
import { expect, it } from 'vitest';
import { findPathReferences } from '../../src/parsers/path-references.js';

it.each([
  ['fetch("/api/data.json?v=2#x")', '/api/data.json'],
  ['{"u":"\\/img\\/a.png"}', '/img/a.png'],
  ['"\\u002Fimg\\u002Fm\\u00fc.png"', '/img/mü.png'],
  ['"first\\na.png"', 'a.png'],
  ['"<img src=\\"a.png\\">"', 'a.png'],
  ['include "inc\\new.asp"', 'inc/new.asp'],
  ["open('docs/My Cv (1).pdf')", 'docs/My Cv (1).pdf'],
  [`open("Bob's c++ & more.pdf")`, "Bob's c++ & more.pdf"],
  ['7,[old] report.pdf,9', '[old] report.pdf'],
  ['"My%20Cv.pdf"', 'My Cv.pdf'],
  ['"men%FC.pdf"', 'men%FC.pdf'],
  ['get.php?file=docs%2FMy+Cv.pdf&x=1', 'docs/My Cv.pdf'],
  ['<file>R&amp;D.pdf</file>', 'R&D.pdf'],
  ['"logo@2x.png 2x"', 'logo@2x.png'],
  ['"https://site.test/a/b.tar.gz"', '//site.test/a/b.tar.gz'],
  ['See notes.txt.', 'notes.txt'],
  ['ErrorDocument 404 /errors/404.html', '/errors/404.html'],
  ['RewriteRule ^old\\.html$ new.php?id=$1 [L]', 'old.html'],
  ['RewriteRule ^old\\.html$ new.php?id=$1 [L]', 'new.php'],
  ["require __DIR__ . '/lib/db.inc';", '/lib/db.inc'],
  ["// don't\nimport('./chunk')", './chunk'],
  ['src = "photos/" + name', 'photos/'],
  ['src = "img/slide" + (i + 1) + ".jpg"', 'img/slide*.jpg'],
  ['src = "photos/" + name', 'photos/*'],
  ['name + ".html"', '*.html'],
  ["FILE_SUFFIX: '.html'", '*.html'],
  ['pages = ["about", "team"]', 'team'],
  ['src = name + "_thumb.jpg"', '*_thumb.jpg'],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is a script's text
  ['`lang/${code}.json`', 'lang/*.json'],
  [`include 'pages/' . $page . '.php';`, 'pages/*.php'],
  ['RewriteRule ^(.*)$ cache/$1.html', 'cache/*.html'],
])('finds in %j the name %j', (text, expectedPath) => {
  expect(findPathReferences(text)).toContain(expectedPath);
});

it.each(['list.push(1.5)', '"sk4f9a8b7c6d5e4f3a2b"', 'a / b // c', '"</b>"', '"data:x;base64,AA/BB+CC/DD=="'])(
  'finds nothing in %j',
  (text) => {
    expect(findPathReferences(text)).toEqual([]);
  },
);

it('does not parse an escaped quote as a directory separator', () => {
  expect(findPathReferences(JSON.stringify('<p class="img">'))).not.toContain('img/');
});

it('finds any quoted file name, whatever code is around it', () => {
  const stem = fc.stringMatching(/^[a-zé\d_][a-zé\d_ ,&+'()@~-]{0,14}$/);
  const name = fc.tuple(stem, fc.constantFrom('.pdf', '.JPG', '.min.js', '.7z')).map((parts) => parts.join(''));
  fc.assert(
    fc.property(fc.string(), name, fc.string(), (before, file, after) => {
      expect(findPathReferences(`${before}"${file}"${after}`)).toContain(file);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

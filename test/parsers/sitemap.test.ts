import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { parseSitemap } from '../../src/parsers/sitemap.js';

const PAGE = 'https://site.test/a?x=1&copy=2';
const LOC = '<loc>https://site.test/a?x=1&amp;copy=2</loc>';
const URLSET = `<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url>${LOC}</url></urlset>`;

const parseContent = (content) => parseSitemap(Buffer.from(content), 'https://site.test/sitemap.xml');

it.each([
  ['XML', URLSET],
  ['gzip', gzipSync(URLSET)],
  ['UTF-16', Buffer.from(`\ufeff${URLSET}`, 'utf16le')],
  ['a blank first line and indentation', `\n${URLSET.replace('<loc>', '<loc>\n  ').replace('</loc>', '\n</loc>')}`],
  ["a server's warning before the XML", `<b>Warning</b>: headers sent<br />${URLSET}`],
  ['a bare ampersand', URLSET.replace('&amp;', '&')],
  ['CDATA', `<urlset><url><loc><![CDATA[${PAGE}]]></loc></url></urlset>`],
  ['a namespace prefix', `<s:urlset><s:url><s:loc>${PAGE}</s:loc></s:url></s:urlset>`],
  [
    'images',
    `<urlset><url><image:image><image:loc>/i.png</image:loc></image:image>${LOC}<image><loc>/j.png</loc></image></url></urlset>`,
  ],
  [
    'relative, repeated and empty entries',
    `<URLSET><URL><LOC>/a?x=1&copy=2#b</LOC></URL><url>${LOC}</url><url><loc/></url></URLSET>`,
  ],
  ['plain text', `\ufeffMy pages\r\n\r\n ${PAGE} \r\n`],
])('reads a sitemap with %s', (_, content) => {
  expect(parseContent(content)).toEqual({ pages: [PAGE], sitemaps: [] });
});

it('reads an index', () => {
  expect(parseContent(`<sitemapindex><sitemap>${LOC}</sitemap></sitemapindex>`)).toEqual({
    pages: [],
    sitemaps: [PAGE],
  });
});

it('reports no error for a sitemap with no entries', () => {
  expect(parseContent('<urlset/>')).toEqual({ pages: [], sitemaps: [] });
});

it('keeps the complete entries of a truncated sitemap', () => {
  expect(parseContent(`<urlset><url>${LOC}</url><url><loc>https://site.te`)).toEqual({
    pages: [PAGE],
    sitemaps: [],
    error: { code: 'truncated', message: 'The sitemap is truncated.' },
  });
});

it.each([
  ['empty', 'The sitemap is empty.', ' \n'],
  ['not_sitemap', 'The file is not a sitemap.', `<!doctype html><pre>\n${PAGE}\n</pre>`],
  ['corrupt_gzip', 'The sitemap is a corrupt gzip file.', gzipSync(URLSET).subarray(0, 30)],
  ['too_large', 'The sitemap is larger than 50 MB.', gzipSync(Buffer.alloc(51 * 1024 * 1024), { level: 1 })],
])('reports the error %s', (code, message, content) => {
  expect(parseContent(content)).toEqual({ pages: [], sitemaps: [], error: { code, message } });
});

const ESCAPED_PAGE = PAGE.replace('&', '&amp;');

it.each([
  [
    'RSS',
    `<rss><channel><link>/home</link><item><link>${ESCAPED_PAGE}</link><guid>https://site.test/1</guid></item></channel></rss>`,
  ],
  ['RSS with only a guid', `<?xml version="1.0"?><!-- feed --><rss><item><guid>${ESCAPED_PAGE}</guid></item></rss>`],
  [
    'RSS with unclosed HTML',
    `<rss><item><description>a<br>b</description><link><![CDATA[${PAGE}]]></link></item></rss>`,
  ],
  ['RSS 1.0', `<rdf:RDF><item rdf:about="x"><link>${ESCAPED_PAGE}</link></item></rdf:RDF>`],
  [
    'Atom',
    `<feed><link href="/home"/><entry><link rel="edit" href="/edit"/><link href="${ESCAPED_PAGE}"/></entry></feed>`,
  ],
  [
    'Atom with xml:base',
    '<a:feed xml:base="/b/c/"><a:entry><a:link href="../../a?x=1&amp;copy=2"/></a:entry></a:feed>',
  ],
])('reads the entries of %s', (_, feed) => {
  expect(parseContent(feed)).toEqual({ pages: [PAGE], sitemaps: [] });
});

it('reports a truncated feed', () => {
  const feed = `<rss><item><link>${ESCAPED_PAGE}</link></item><item><link>https://site.te`;
  expect(parseContent(feed)).toEqual({
    pages: [PAGE],
    sitemaps: [],
    error: { code: 'truncated', message: 'The sitemap is truncated.' },
  });
});

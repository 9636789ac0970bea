import { expect, it } from 'vitest';
import { parseHead } from '../../../src/parsers/html/head.js';

const source = { url: 'https://site.test/a', contentType: 'text/html' };
const parseHtmlHead = (html, isComplete = true) => parseHead(Buffer.from(html), source, isComplete);

it('returns undefined until the head has ended', () => {
  expect(parseHtmlHead('<head><title>Hel', false)).toBeUndefined();
  expect(parseHtmlHead('<head><title>Hello</title></head>', false)?.title).toBe('Hello');
});

it('finds a title after a long script or a stray element', () => {
  expect(
    parseHtmlHead(`<img src=x><script>${'a>b;'.repeat(9000)}</script><title>Late</title><body>`, false)?.title,
  ).toBe('Late');
});

it('reads the heading of a small page', () => {
  expect(parseHtmlHead('<title>Site</title><body><h1>Not<br>found<script>x</script></h1>')?.heading).toBe('Not found');
});

it.each([
  [`<meta http-equiv="Refresh" content="0; URL='/gone'">`, 'https://site.test/gone'],
  ['<base href="/v2/"><meta http-equiv=refresh content="1,b">', 'https://site.test/v2/b'],
  ['<meta http-equiv=refresh content="45">', ''],
  ['<meta http-equiv=refresh content="10; url=/later">', ''],
  ['<meta http-equiv=refresh content="0; url=/a#x">', ''],
  ['<noscript><meta http-equiv=refresh content="0; url=/plain"></noscript>', ''],
])('parses the refresh URL of %s', (html, refreshUrl) => {
  expect(parseHtmlHead(html)?.refreshUrl).toBe(refreshUrl);
});

it('finds a refresh after the title of a long page, and ignores a title in a comment', () => {
  const parseLongPage = (head) => parseHtmlHead(`<head>${head}</head><body>${'text '.repeat(3000)}`);
  expect(parseLongPage('<title>A</title><meta http-equiv=REFRESH content="0;/b">')?.refreshUrl).toBe(
    'https://site.test/b',
  );
  expect(parseLongPage('<!-- <title>Old</title> --><title>New</title>')?.title).toBe('New');
});

import { expect, it } from 'vitest';
import { getDocumentKind } from '../../src/parsers/link-extractors.js';

it.each([
  ['/a.css', 'Text/HTML; charset=utf-8', 'html'],
  ['/a', 'application/xhtml+xml', 'html'],
  ['/a/', '', 'html'],
  ['/a', 'text/css, text/css', 'css'],
  ['/a.CSS?v=1', 'text/plain', 'css'],
  ['/a', 'image/svg+xml', 'svg'],
  ['/site.webmanifest', 'application/octet-stream', 'manifest'],
  ['/a', 'application/x-javascript', 'script'],
  ['/feed', 'application/rss+xml', 'xml'],
  ['/a', 'application/pdf', 'document'],
  ['/a.DOCX', 'application/octet-stream', 'document'],
  ['/a.pdf', 'text/html', 'html'],
  ['/events', 'text/event-stream', undefined],
  ['/a.zip', 'application/octet-stream', undefined],
])('classifies %s of type %j as %s', (path, contentType, kind) => {
  expect(getDocumentKind(`https://site.test${path}`, contentType)).toBe(kind);
});

import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createSiteLedger } from '../ledger-fixtures.js';

const ROOT = 'https://example.test/docs/';

const getLocations = (xml) => xml.match(/(?<=<loc>)[^<]+/g);
const createPages = (count) => Array.from({ length: count }, (_, id) => ({ url: `${ROOT}${id}` }));

test('an entry has an escaped URL, and a lastmod only if Last-Modified is valid', async () => {
  const { write, read } = createSiteLedger(ROOT, [
    { url: `${ROOT}a?x=1&y='2'`, lastModified: 'Fri, 02 Jan 2026 03:04:05 GMT' },
    { url: `${ROOT}b`, lastModified: '0' },
    { url: `${ROOT}c`, lastModified: 'Thu, 01 Jan 1970 00:00:00 GMT' },
    { url: ROOT + 'x'.repeat(2048) },
  ]);
  await write({ changefreq: 'weekly', priority: 0.5 });
  const suffix = '<changefreq>weekly</changefreq><priority>0.5</priority></url>';
  expect(read('sitemap.xml').match(/<url>.*/g)).toEqual([
    `<url><loc>${ROOT}a?x=1&amp;y=&apos;2&apos;</loc><lastmod>2026-01-02T03:04:05Z</lastmod>${suffix}`,
    `<url><loc>${ROOT}b</loc>${suffix}`,
    `<url><loc>${ROOT}c</loc>${suffix}`,
  ]);
});

test('above 50,000 pages the sitemap is an index, whose parts are deleted when the site shrinks', async () => {
  const { write, read, db, directory } = createSiteLedger(ROOT, createPages(50_001));
  await write();
  expect(read('sitemap.xml')).toContain('<sitemapindex');
  expect(getLocations(read('sitemap.xml'))).toEqual([`${ROOT}sitemap-1.xml`, `${ROOT}sitemap-2.xml`]);
  expect([1, 2].map((part) => getLocations(read(`sitemap-${part}.xml`)).length)).toEqual([50_000, 1]);

  db.exec('DELETE FROM pages WHERE id > 2');
  await write();
  expect(getLocations(read('sitemap.xml'))).toHaveLength(2);
  expect(readdirSync(directory).filter((name) => name.startsWith('sitemap'))).toEqual(['sitemap.xml']);
});

test('no part is larger than 50 MB', async () => {
  const { write, read } = createSiteLedger(ROOT, createPages(510));
  await write({ changefreq: 'x'.repeat(100_000) });
  const parts = [read('sitemap-1.xml'), read('sitemap-2.xml')];
  expect(parts[0].length).toBeLessThanOrEqual(50_000_000);
  expect(parts.flatMap(getLocations)).toHaveLength(510);
});

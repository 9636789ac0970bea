import { isIndexable } from '../../audit/indexability.js';
import { type SitePage, SitePages } from '../../storage/site-pages.js';
import { readSites } from '../../storage/sites.js';
import { escapeXml, XML_DECLARATION } from '../../util/xml.js';
import type { ExportContext, OutputChunk, OutputOptions } from '../exporters.js';

interface SitemapPart {
  /** The index lists the part under the site of this page. */
  firstPage?: SitePage;
  entries: string[];
  byteCount: number;
}

// The limits of the sitemaps.org protocol, with a margin for the root element.
const MAX_ENTRIES = 50_000;
const MAX_ENTRY_BYTES = 50_000_000 - 1000;
const MAX_URL_LENGTH = 2047;

/** Generates sitemap.xml. Above the protocol's limits, it is an index of sitemap-1.xml, sitemap-2.xml and so on. */
export function* exportSitemapXml({ db, run, getReader, options }: ExportContext): Generator<OutputChunk> {
  const pages = getReader(SitePages);
  const rootBySiteId = new Map(readSites(db, run.id).map(({ id, root }) => [id, root]));
  const indexEntries: string[] = [];

  function* emitNumberedPart({ firstPage, entries }: SitemapPart): Generator<OutputChunk> {
    const name = `sitemap-${indexEntries.length + 1}.xml`;
    const location = firstPage
      ? new URL(name, new URL(rootBySiteId.get(firstPage.siteId) ?? '/', firstPage.url)).href
      : name;
    indexEntries.push(`  <sitemap><loc>${escapeXml(location)}</loc></sitemap>\n`);
    yield* emitDocument(name, 'urlset', entries);
  }

  let part: SitemapPart = { entries: [], byteCount: 0 };
  for (const page of pages) {
    yield;
    if (!belongsInSitemap(page, pages)) continue;
    const entry = formatEntry(page, options);
    const byteCount = Buffer.byteLength(entry);
    if (part.entries.length === MAX_ENTRIES || part.byteCount + byteCount > MAX_ENTRY_BYTES) {
      yield* emitNumberedPart(part);
      part = { entries: [], byteCount: 0 };
    }
    part.firstPage ??= page;
    part.entries.push(entry);
    part.byteCount += byteCount;
  }

  if (indexEntries.length === 0) {
    yield* emitDocument('sitemap.xml', 'urlset', part.entries);
  } else {
    yield* emitNumberedPart(part);
    yield* emitDocument('sitemap.xml', 'sitemapindex', indexEntries);
  }
}

function* emitDocument(file: string, element: string, entries: string[]): Generator<OutputChunk> {
  yield [file, `${XML_DECLARATION}<${element} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n`];
  for (const entry of entries) yield [file, entry];
  yield [file, `</${element}>\n`];
}

/** Whether `page` is indexable, allowed by robots.txt and within the protocol's URL length limit. */
export function belongsInSitemap(page: SitePage, pages: SitePages): boolean {
  return page.robotsOk && page.url.length <= MAX_URL_LENGTH && isIndexable(page, pages);
}

/** Returns the page's Last-Modified header as a W3C datetime, or null if it is absent or invalid. */
export function getLastmod({ lastModified }: SitePage): string | null {
  // Requires GMT, because `Date` parses almost anything, such as "0", and assumes the local time zone.
  const modified = new Date(lastModified?.endsWith('GMT') ? lastModified : Number.NaN);
  const isValid = modified.getTime() > 0 && modified.getUTCFullYear() <= 9999;
  return isValid ? modified.toISOString().replace('.000', '') : null;
}

function formatEntry(page: SitePage, { changefreq, priority }: Pick<OutputOptions, 'changefreq' | 'priority'>): string {
  let entry = `  <url><loc>${escapeXml(page.url)}</loc>`;
  const lastmod = getLastmod(page);
  if (lastmod) entry += `<lastmod>${lastmod}</lastmod>`;
  if (changefreq !== undefined) entry += `<changefreq>${escapeXml(changefreq)}</changefreq>`;
  if (priority !== undefined) entry += `<priority>${priority}</priority>`;
  return `${entry}</url>\n`;
}

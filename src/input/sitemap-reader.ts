import { MAX_SITEMAP_BYTES, parseSitemap } from '../parsers/sitemap.js';
import { UsageError } from '../util/errors.js';
import { formatCount } from '../util/format.js';
import { createRow, type ListRow, type TextListOptions, type UrlList } from './url-list.js';

const ROWS_PER_BATCH = 1000;
/** The base of a relative `loc`. A file has no URL, so such an entry is restored to a path and reported as invalid. */
const PLACEHOLDER_ORIGIN = 'https://sitemap.invalid';

/**
 * Reads the distinct `loc` entries of a sitemap or a sitemap index.
 *
 * @throws UsageError if the sitemap is truncated, empty or too large.
 */
export async function readSitemapList(text: AsyncIterable<string>, { name }: TextListOptions): Promise<UrlList> {
  // The byte-order mark overrides an encoding declaration, which no longer applies to the decoded text.
  let xml = '\uFEFF';
  for await (const chunk of text) {
    xml += chunk;
    if (xml.length > MAX_SITEMAP_BYTES) break;
  }
  const { pages, sitemaps, error } = parseSitemap(Buffer.from(xml), `${PLACEHOLDER_ORIGIN}/`);
  if (error) throw new UsageError(`Cannot read ${name}. ${error.message}`);
  const urls = [...pages, ...sitemaps].map((url) =>
    url.startsWith(PLACEHOLDER_ORIGIN) ? url.slice(PLACEHOLDER_ORIGIN.length) : url,
  );
  if (urls.length === 0) throw new UsageError(`There are no rows to check in ${name}.`);

  async function* readBatches(): AsyncGenerator<ListRow[]> {
    for (let start = 0; start < urls.length; start += ROWS_PER_BATCH) {
      yield urls.slice(start, start + ROWS_PER_BATCH).map((url) => createRow([url], url));
    }
  }
  const indexNotice =
    `${name} is a sitemap index. Its ${formatCount(sitemaps.length, 'sitemap')} will be checked, but not the pages ` +
    'that they list; for those, crawl the site.';
  return { columns: ['url'], urlColumns: [0], batches: readBatches(), notices: sitemaps[0] ? [indexNotice] : [] };
}

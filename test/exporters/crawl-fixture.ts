import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { crawl } from '../../src/index.js';
import { redirect, startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

/** Serves and crawls a site. The returned readers strip the site's origin from every URL. */
export async function crawlSite(routes, options = {}) {
  const site = await startSite(routes);
  const directory = createTempDirectory();
  const outcome = await crawl(`${site.origin}/`, { out: directory, ...options }).finish();
  const read = (name) => readFileSync(join(directory, name), 'utf8').replaceAll(site.origin, '');
  return {
    ...outcome,
    site,
    read,
    rows: (name) => parse(read(name), { bom: true, columns: true }),
    listed: () => read('sitemap.xml').match(/(?<=<loc>)[^<]+/g),
  };
}

/** Returns an HTML page with a title and a description. */
export const createPageHtml = (title, body = '') =>
  `<meta charset="utf-8"><title>${title}</title><meta name="description" content="About ${title}">${body}`;

export const createLinksHtml = (...urls) => urls.map((url) => `<a href="${url}">Link</a>`).join('');

export const redirectPermanently = (location) => redirect(location, 301);

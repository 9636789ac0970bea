import { getDirname } from '../file-sources/file-path.js';
import type { StoredOrphan } from '../storage/files.js';
import { type CrawledSite, describeCrawlGaps, getSitePath, type OrphanSearchResult } from './crawled-site.js';
import { isIndexPage, isPage } from './file-roles.js';
import type { KeepListMatcher } from './keep-list.js';
import { stripExtension } from './path-segments.js';

const NO_SITEMAP_REASON = 'The site has no sitemap to compare its links with. Name its files with --files.';

/**
 * Returns the working pages in the site's sitemaps that no link reaches, for a search without a file source. A page
 * that a sitemap lists is never a certain orphan.
 */
export function findUnlinkedPages(site: CrawledSite, isKept: KeepListMatcher): OrphanSearchResult {
  const doubts = site.sitemapUrls.length === 0 ? [NO_SITEMAP_REASON] : describeCrawlGaps(site);
  const linkedKeys = new Set<string>();
  const sitemapPages = new Map<string, URL>();
  for (const { urls, verdict, isLinked, inSitemap } of site.readUrlRecords()) {
    const internalUrls = urls.flatMap((url) => URL.parse(url, site.origin) ?? []).filter(site.isOwnHost);
    const finalUrl = internalUrls.at(-1);
    if (isLinked) for (const url of internalUrls) linkedKeys.add(getPageKey(url));
    else if (inSitemap && verdict === 'ok' && finalUrl && finalUrl.href === urls.at(-1)) {
      sitemapPages.set(getPageKey(finalUrl), finalUrl);
    }
  }

  const why = ['Only the sitemap lists it.', ...doubts].join(' ');
  const orphans = [...sitemapPages]
    .filter(([key, url]) => !linkedKeys.has(key) && !isKept(getSitePath(url)))
    .map(([, url]): StoredOrphan => {
      return { path: getSitePath(url), url: url.href, size: null, modifiedMs: null, certainty: 'unsure', why };
    });
  return { orphans: orphans.sort((left, right) => (left.url < right.url ? -1 : 1)), doubts };
}

/** Returns one key for `/a`, `/a/`, `/a.html` and `/a/index.html`, whatever the scheme and host. */
function getPageKey(url: URL): string {
  const path = getSitePath(url);
  return (isIndexPage(path) ? getDirname(path) : isPage(path) ? stripExtension(path) : path) + url.search;
}

import { pathFromUrl } from '../file-sources/file-path.js';
import type { ApplicationSummary, GapTotal } from '../model/summary.js';
import type { CrawledUrlRecord } from '../storage/crawled-urls.js';
import type { StoredOrphan } from '../storage/files.js';
import { formatCount } from '../util/format.js';

/** A finished crawl of one site. */
export interface CrawledSite {
  origin: string;
  /** Returns true if `url` is on the site's host or its `www.` variant, over HTTP or HTTPS. */
  isOwnHost(url: URL): boolean;
  readUrlRecords(): Iterable<CrawledUrlRecord>;
  gaps: GapTotal[];
  sitemapUrls: string[];
  /** The start of the run, in milliseconds since the Unix epoch. */
  startedAt: number;
  /** Fetches the server's response for a URL that does not exist. */
  fetchErrorPage(): Promise<{ url: string; bytes: Buffer } | undefined>;
}

export interface OrphanSearchResult {
  /** It can be iterated only once. */
  orphans: Iterable<StoredOrphan>;
  /** The reasons that no orphan is certain. */
  doubts: string[];
  /** Absent if no files were listed. */
  applications?: ApplicationSummary[];
}

const MAX_EXAMPLE_COUNT = 3;

/** Returns an uncertainty reason if the crawl could not read some pages, since those may use any file. */
export function describeCrawlGaps({ gaps }: Pick<CrawledSite, 'gaps'>): string[] {
  const pageCount = gaps.reduce((sum, gap) => sum + gap.count, 0);
  if (pageCount === 0) return [];
  const examples = gaps
    .flatMap((gap) => gap.examples.map(({ url }) => url.replace(/^\/\//, '')))
    .slice(0, MAX_EXAMPLE_COUNT);
  const separator = pageCount > examples.length ? ', such as' : ':';
  return [
    `The crawl is incomplete. It could not read ${formatCount(pageCount, 'page')}${separator} ${examples.join(', ')}`,
  ];
}

/** Returns a URL's path in the listing's form: decoded once, without leading, trailing or repeated slashes. */
export function getSitePath({ pathname }: URL): string {
  return pathFromUrl(pathname).split('/').filter(Boolean).join('/');
}

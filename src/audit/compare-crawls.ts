import type { CrawlSnapshot, SnapshotUrl } from '../storage/crawl-snapshot.js';
import { formatCount } from '../util/format.js';
import { isUrlIndexable } from './indexability.js';

/** The values of the `field` column of differences.csv. */
export type DifferenceField = 'page' | keyof typeof FIELD_READERS;

/** One row of differences.csv. */
export interface Difference {
  path: string;
  field: DifferenceField;
  before: string;
  after: string;
}

/** Returns a field's value, or undefined if it does not apply to the URL or the ledger did not record it. */
type FieldReader = (entry: SnapshotUrl, crawl: CrawlSnapshot) => string | undefined;

/** In the order in which the differences of one path are listed. */
const FIELD_READERS = {
  status: formatStatus,
  redirect: ({ redirects, finalUrl }) => (redirects.length > 0 ? finalUrl : ''),
  title: createPageReader(({ title }) => title),
  description: createPageReader(({ metadata }) => metadata?.description),
  h1: createPageReader(({ metadata }) => metadata?.content?.h1),
  canonical: createPageReader(({ metadata }) => metadata?.canonical),
  indexable: createPageReader((entry, crawl) => isUrlIndexable(entry, crawl)?.toString()),
  content: createPageReader(formatContent),
} satisfies Record<string, FieldReader>;

const FIELDS = Object.keys(FIELD_READERS) as (keyof typeof FIELD_READERS)[];
const URL_FIELDS: readonly DifferenceField[] = ['redirect', 'canonical'];

/** Pages and documents. The names of scripts, style sheets and images change with every build. */
const PAGE_MEDIA_TYPE = /html|pdf|msword|officedocument|opendocument/;

/** Merges the sorted URLs of two crawls, and yields the differences of each path, which may be none. */
export function* findDifferences(before: CrawlSnapshot, after: CrawlSnapshot): Generator<Difference[], void> {
  // The paths of several sites would collide.
  const stripsOrigin = before.origin !== undefined && after.origin !== undefined;
  const beforeEntries = before.readUrls(stripsOrigin);
  const afterEntries = after.readUrls(stripsOrigin);
  try {
    let beforeEntry = beforeEntries.next().value;
    let afterEntry = afterEntries.next().value;
    while (beforeEntry || afterEntry) {
      if (beforeEntry && afterEntry && beforeEntry.path === afterEntry.path) {
        const isCompared = isPage(beforeEntry, before) || isPage(afterEntry, after);
        yield isCompared ? compareEntries(beforeEntry, before, afterEntry, after) : [];
        beforeEntry = beforeEntries.next().value;
        afterEntry = afterEntries.next().value;
      } else if (beforeEntry && (!afterEntry || beforeEntry.path < afterEntry.path)) {
        const values = { before: formatPresence(beforeEntry), after: formatAbsence(after) };
        yield isPage(beforeEntry, before) ? [{ path: beforeEntry.path, field: 'page', ...values }] : [];
        beforeEntry = beforeEntries.next().value;
      } else if (afterEntry) {
        const values = { before: formatAbsence(before), after: formatPresence(afterEntry) };
        yield isPage(afterEntry, after) ? [{ path: afterEntry.path, field: 'page', ...values }] : [];
        afterEntry = afterEntries.next().value;
      }
    }
  } finally {
    beforeEntries.return();
    afterEntries.return();
  }
}

function compareEntries(
  beforeEntry: SnapshotUrl,
  beforeCrawl: CrawlSnapshot,
  afterEntry: SnapshotUrl,
  afterCrawl: CrawlSnapshot,
): Difference[] {
  const differences: Difference[] = [];
  for (const field of FIELDS) {
    const readField: FieldReader = FIELD_READERS[field];
    let before = readField(beforeEntry, beforeCrawl);
    let after = readField(afterEntry, afterCrawl);
    if (before === undefined || after === undefined || before === after) continue;
    if (URL_FIELDS.includes(field))
      [before, after] = [stripOrigin(before, beforeCrawl), stripOrigin(after, afterCrawl)];
    if (before !== after) differences.push({ path: afterEntry.path, field, before, after });
  }
  return differences;
}

/** Returns false for an asset, and for the redirect from another scheme or host name to the same path on the site. */
function isPage({ path, url, finalUrl, contentType }: SnapshotUrl, { origin }: CrawlSnapshot): boolean {
  if (!PAGE_MEDIA_TYPE.test(contentType)) return false;
  return path !== url || url === finalUrl || url.replace(/^(?:\w+:)?\/\/[^/]+/, origin ?? '') !== finalUrl;
}

function createPageReader(readField: FieldReader): FieldReader {
  return (entry, crawl) => {
    const isWorkingPage = entry.verdict === 'ok' && entry.redirects.length === 0 && entry.contentType.includes('html');
    return isWorkingPage ? readField(entry, crawl) : undefined;
  };
}

/** Formats a result as `200`, `301`, `301 -> 404`, `200 soft_404` or `timeout`. */
function formatStatus({ verdict, reason, status, redirects: [redirect] }: SnapshotUrl): string {
  const finalStatus = [status, reason !== 'http_error' && reason].filter(Boolean).join(' ');
  if (!redirect) return finalStatus;
  return verdict === 'ok' ? String(redirect.status) : `${redirect.status} -> ${finalStatus}`;
}

function formatContent({ metadata, isTruncated }: SnapshotUrl): string | undefined {
  const content = isTruncated ? undefined : metadata?.content;
  return content && `${formatCount(content.wordCount, 'word')}, hash ${content.hash}`;
}

function formatPresence(entry: SnapshotUrl): string {
  return entry.verdict === 'ok' && entry.redirects.length === 0 ? 'present' : `present (${formatStatus(entry)})`;
}

function formatAbsence({ isComplete }: CrawlSnapshot): string {
  return isComplete ? 'absent' : 'not reached';
}

function stripOrigin(url: string, { origin }: CrawlSnapshot): string {
  return origin !== undefined && url.startsWith(`${origin}/`) ? url.slice(origin.length) : url;
}

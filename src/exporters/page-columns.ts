import { isUrlIndexable } from '../audit/indexability.js';
import type { LedgerDatabase } from '../storage/ledger.js';
import type { CrawlResult } from '../storage/results.js';
import { SitePages } from '../storage/site-pages.js';
import type { Cell } from './csv-formatter.js';

/** The columns of a crawl's results that describe a page for search engines. */
export const PAGE_COLUMNS = ['indexable', 'canonical', 'h1', 'word_count', 'size'];

/** Returns a function that gives the values of `PAGE_COLUMNS` for a row of run `runId`. */
export function createPageCellReader(db: LedgerDatabase, runId: number): (row: CrawlResult) => Cell[] {
  const pages = new SitePages(db, runId);
  return (row) => {
    const { metadata, contentLength } = row;
    const content = row.contentType.includes('html') ? metadata?.content : undefined;
    return [
      row.internal ? isUrlIndexable(row, pages) : null,
      metadata?.canonical ?? '',
      content?.h1 ?? '',
      content?.wordCount ?? null,
      metadata?.size ?? contentLength ?? null,
    ];
  };
}

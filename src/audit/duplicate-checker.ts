import { hash } from 'node:crypto';
import type { QueryContext } from '../storage/query.js';
import { type SitePage, SitePages } from '../storage/site-pages.js';
import type { AuditedPage, SiteChecker } from './audit-rule.js';

interface DuplicateCriteria {
  /** Returns the value that duplicates share, or an empty string for a page that is not compared. */
  getValue(page: AuditedPage): string;
  /** Returns the `detail` of every page in a group. */
  describeGroup(firstPage: SitePage, pageCount: number): string;
}

/** Creates a checker that reports the indexable pages of a site that share a value, one group after another. */
export function createDuplicateChecker(
  { getReader }: QueryContext,
  { getValue, describeGroup }: DuplicateCriteria,
): SiteChecker {
  // Only digests and ids are kept, and most groups have one page, which needs no array.
  const pageIdsByKey = new Map<string, number | number[]>();
  return {
    collectPage(page) {
      const value = page.isIndexable && getValue(page);
      if (!value) return;
      const key = hash('sha1', `${page.siteId} ${value}`, 'binary');
      const pageIds = pageIdsByKey.get(key);
      if (Array.isArray(pageIds)) pageIds.push(page.id);
      else pageIdsByKey.set(key, pageIds === undefined ? page.id : [pageIds, page.id]);
    },
    *findIssues() {
      for (const pageIds of pageIdsByKey.values()) {
        if (!Array.isArray(pageIds)) continue;
        let detail: string | undefined;
        for (const page of getReader(SitePages).readPages(pageIds)) {
          detail ??= describeGroup(page, pageIds.length);
          yield { url: page.url, detail };
        }
      }
    },
  };
}

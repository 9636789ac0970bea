import type { PageChecker, PageRule } from '../audit-rule.js';

interface SiteTagCounts {
  pageCount: number;
  pageCountByTag: Map<string, number>;
  /** The tags on more than half of the pages. Computed on first use, after the counting pass. */
  majorityTags?: [tag: string, pageCount: number][];
}

export const missingAnalytics: PageRule = {
  code: 'missing_analytics',
  severity: 'warning',
  description: "The page lacks an analytics tag that more than half of the site's pages have.",
  why: "Visits to the page are missing from the site's statistics.",
  fix: "Add the tag to the page's template.",
  subject: 'page',
  createPageChecker: createAnalyticsChecker,
};

function createAnalyticsChecker(): PageChecker {
  const countsBySiteId = new Map<number, SiteTagCounts>();
  return {
    collectPage(page) {
      if (!page.isComplete) return;
      const counts: SiteTagCounts = countsBySiteId.get(page.siteId) ?? { pageCount: 0, pageCountByTag: new Map() };
      countsBySiteId.set(page.siteId, counts);
      counts.pageCount++;
      const { pageCountByTag } = counts;
      for (const tag of new Set(page.metadata.analytics)) pageCountByTag.set(tag, (pageCountByTag.get(tag) ?? 0) + 1);
    },
    check(page) {
      const counts = countsBySiteId.get(page.siteId);
      if (!counts || !page.isComplete) return [];
      const { pageCount, pageCountByTag } = counts;
      counts.majorityTags ??= [...pageCountByTag].filter(([, count]) => count > pageCount / 2);
      return counts.majorityTags
        .filter(([tag]) => !page.metadata.analytics.includes(tag))
        .map(([tag, count]) => `The page lacks the analytics tag ${tag}, which ${count} of ${pageCount} pages have.`);
    },
  };
}

import { LRUCache } from 'lru-cache';
import type { Link } from '../../model/page.js';
import { getAnchorCandidates, getScriptResolvedIds } from '../../parsers/html/anchors.js';
import { LinkGraph, type LinkSource } from '../../storage/links.js';
import type { QueryContext } from '../../storage/query.js';
import { AnchorReader } from '../../storage/site-pages.js';
import type { Check, LinkRule } from '../audit-rule.js';

/** About 50 MB of anchor names. */
const MAX_CACHED_ANCHORS = 600_000;

/** In other elements, a fragment is not a navigation target, or names something that scripts commonly add. */
export const NAVIGATION_ELEMENTS = new Set(['a', 'area', 'iframe', 'frame']);

export const missingAnchor: LinkRule = {
  code: 'missing_anchor',
  severity: 'error',
  description: "A link's `#fragment` matches no `id` or `<a name>` on its target, as written or decoded.",
  why: 'Visitors land at the top of the page instead of the section that the link names.',
  fix: 'Correct the fragment, or restore the id on the target.',
  subject: 'links',
  createLinkCheck: createAnchorCheck,
};

function createAnchorCheck({ getReader }: QueryContext): Check<LinkSource> {
  const linkGraph = getReader(LinkGraph);
  const storedAnchors = getReader(AnchorReader);
  // The value is false for a URL whose anchors are unknown.
  const cache = new LRUCache<number, Set<string> | false>({
    maxSize: MAX_CACHED_ANCHORS,
    sizeCalculation: (anchors) => 3 + (anchors ? anchors.size : 0),
    memoMethod: (urlId) => {
      const anchors = storedAnchors.getAnchors(urlId);
      return anchors ? new Set(anchors) : false;
    },
  });

  return ({ targetIds, links }) => {
    const anchorsByTarget: (Set<string> | false | undefined)[] = targetIds.map(() => undefined);
    const brokenLinks = new Map<string, Link>();
    for (const link of links) {
      const { 0: targetIndex, 1: element, 3: fragment } = link;
      const urlId = targetIds[targetIndex];
      if (!fragment || urlId === undefined || !NAVIGATION_ELEMENTS.has(element)) continue;
      anchorsByTarget[targetIndex] ??= cache.memo(urlId);
      const anchors = anchorsByTarget[targetIndex];
      if (!anchors || !isAnchorMissing(fragment, anchors)) continue;
      const url = `${linkGraph.getTarget(urlId).url}#${fragment}`;
      if (!brokenLinks.has(url)) brokenLinks.set(url, link);
    }
    return Array.from(brokenLinks, ([url, link]) => ({ detail: describeMissingAnchor(url), link }));
  };
}

/** Returns the `detail` of `missing_anchor` for a link to `url`, which includes the fragment. */
export function describeMissingAnchor(url: string): string {
  return `It links to ${url}, but that page has no such anchor.`;
}

/** Returns true if `fragment` needs an element, and none of `anchors` is that element's id. */
export function isAnchorMissing(fragment: string, anchors: Set<string>): boolean {
  if (anchors.has(fragment)) return false;
  const candidateIds = getAnchorCandidates(fragment)?.concat(getScriptResolvedIds(fragment));
  return candidateIds?.every((id) => !anchors.has(id)) ?? false;
}

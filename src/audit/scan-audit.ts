import { LRUCache } from 'lru-cache';
import type { Issue } from '../model/issue.js';
import { getLinkPosition } from '../model/page.js';
import type { AuditFindings, BadLink } from '../storage/audit-findings.js';
import { LinkGraph } from '../storage/links.js';
import type { QueryContext } from '../storage/query.js';
import { ScanAnchorReader } from '../storage/scan-store.js';
import { ClosestNameFinder } from '../util/closest-name.js';
import { percentDecode } from '../util/url.js';
import { createBadLink } from './link-audit.js';
import { describeMissingAnchor, isAnchorMissing, NAVIGATION_ELEMENTS } from './rules/anchors.js';

const MAX_CACHED_ANCHORS = 600_000;

/** Fragments that a code host resolves with a script: source lines, the README box, comments and diffs. */
const CODE_HOST_FRAGMENT =
  /^(?:L\d+(?:C\d+)?(?:-L?\d+(?:C\d+)?)?$|readme$|(?:issuecomment|pullrequestreview|issue|event|note|discussioncomment)[-_]\d|discussion_r\d|r\d+$|diff-[\da-f]{8})/;

/** Yields the findings of each scanned file: every link to a bad target, and every link to a missing anchor. */
export function* auditScan({ getReader }: QueryContext): Generator<AuditFindings> {
  const linkGraph = getReader(LinkGraph);
  const badUrlIds = linkGraph.readProblemUrlIds();
  const checkAnchor = createAnchorCheck(getReader(ScanAnchorReader));
  for (const source of linkGraph.readPages()) {
    const issues: Issue[] = [];
    const badLinks: BadLink[] = [];
    for (const link of source.links) {
      const { 0: index, 1: element, 3: fragment } = link;
      const urlId = source.targetIds[index] ?? 0;
      if (badUrlIds.has(urlId)) badLinks.push(createBadLink(source, urlId, link));
      const hint = fragment && NAVIGATION_ELEMENTS.has(element) ? checkAnchor(urlId, fragment) : undefined;
      if (hint === undefined) continue;
      const detail = describeMissingAnchor(`${linkGraph.getTarget(urlId).url}#${fragment}`) + hint;
      issues.push({ url: source.url, issue: 'missing_anchor', detail, position: getLinkPosition(link) });
    }
    yield { issues, badLinks };
  }
}

/** The check returns undefined unless the anchor is missing, and then a sentence with the nearest one or else ''. */
function createAnchorCheck(reader: ScanAnchorReader): (urlId: number, fragment: string) => string | undefined {
  const nameFinder = new ClosestNameFinder();
  // The value is false for a URL whose anchors are unknown.
  const cache = new LRUCache<number, Set<string> | false>({
    maxSize: MAX_CACHED_ANCHORS,
    sizeCalculation: (anchors) => Math.min(MAX_CACHED_ANCHORS, 3 + (anchors ? anchors.size : 0)),
    memoMethod: (urlId) => {
      const anchors = reader.getAnchors(urlId);
      return anchors ? new Set(anchors) : false;
    },
  });
  return (urlId, fragment) => {
    const anchors = cache.memo(urlId);
    if (!anchors || !isAnchorMissing(fragment, anchors) || CODE_HOST_FRAGMENT.test(fragment)) return undefined;
    const closestAnchor = nameFinder.findClosest(percentDecode(fragment), listFragments(anchors));
    return closestAnchor === undefined ? '' : ` Did you mean #${closestAnchor}?`;
  };
}

function* listFragments(anchors: Iterable<string>): Generator<string> {
  for (const anchor of anchors) yield anchor.replace(/^user-content-/, '');
}

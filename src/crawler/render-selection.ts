import { getAnchorCandidates } from '../parsers/html/anchors.js';
import type { RenderingStore, ScriptedPage } from '../storage/renderings.js';

const SAMPLES_PER_PATTERN = 3;
/** More top-level directories than this are items of one kind, such as posts or modules, and not sections. */
const MAX_SECTION_COUNT = 16;
const MAX_PATTERN_DEPTH = 3;
/** A browser's time grows with the size of a page, so larger ones are samples only if a pattern starts with no others. */
const MAX_PREFERRED_SAMPLE_BYTES = 100_000;
const MAX_PAGES_FOR_SIZE_SEARCH = 12;
/** Searching the links of a larger site for missing anchors is worth its time only if a sample gained an anchor. */
const MAX_PAGES_FOR_ANCHOR_SEARCH = 2000;

/** The URL ids of the pages of one site to render next. Both lists are empty if none remains. */
export interface RenderSelection {
  /** The first pages of each URL pattern. One of them may represent others that have the same scripts. */
  sampleIds: number[];
  /** The pages of a pattern in which the browser found new links, or else those that lack a linked anchor. */
  requiredIds: number[];
}

type SelectionStore = Pick<RenderingStore, 'getSitePages' | 'getPageSize' | 'getLinkedFragments' | 'getAnchors'>;

/** It is called only when no URL is pending, so the selection depends on the site and not on the order of responses. */
export function selectPagesToRender(renderings: SelectionStore, siteId: number, pathPrefix: string): RenderSelection {
  const pages = renderings.getSitePages(siteId).filter(({ state, isSample }) => isSample || isCandidate({ state }));
  const getIds = (selected: readonly ScriptedPage[]) => selected.map(({ urlId }) => urlId);
  const patterns = groupByPattern(pages, pathPrefix);
  const hasGainedLinks = (patternPages: ScriptedPage[]) => patternPages.some(({ hasNewLinks }) => hasNewLinks);
  const requiredIds = getIds(patterns.filter(hasGainedLinks).flat().filter(isCandidate));
  const sampleIds = patterns.flatMap((patternPages) => {
    const unsampledPages = patternPages.filter(({ isSample }) => !isSample);
    const missingCount = SAMPLES_PER_PATTERN - (patternPages.length - unsampledPages.length);
    if (missingCount <= 0 || hasGainedLinks(patternPages)) return [];
    const firstIds = getIds(unsampledPages.slice(0, MAX_PAGES_FOR_SIZE_SEARCH));
    const smallIds = firstIds.filter((urlId) => renderings.getPageSize(urlId) <= MAX_PREFERRED_SAMPLE_BYTES);
    return [...new Set([...smallIds, ...firstIds])].slice(0, missingCount);
  });
  if (sampleIds.length > 0 || requiredIds.length > 0) return { sampleIds, requiredIds };

  const mayGainAnchors =
    pages.length <= MAX_PAGES_FOR_ANCHOR_SEARCH || pages.some(({ hasNewAnchors }) => hasNewAnchors);
  const candidateIds = mayGainAnchors ? getIds(pages.filter(isCandidate)) : [];
  return { sampleIds, requiredIds: findPagesWithMissingAnchors(renderings, siteId, candidateIds) };
}

function findPagesWithMissingAnchors(renderings: SelectionStore, siteId: number, urlIds: number[]): number[] {
  if (urlIds.length === 0) return [];
  const fragmentsByUrlId = renderings.getLinkedFragments(siteId);
  return urlIds.filter((urlId) => {
    const fragments = fragmentsByUrlId.get(urlId);
    if (!fragments) return false;
    const anchors = renderings.getAnchors(urlId);
    return [...fragments].some(
      (fragment) => !anchors.has(fragment) && getAnchorCandidates(fragment)?.every((id) => !anchors.has(id)),
    );
  });
}

function isCandidate({ state }: Pick<ScriptedPage, 'state'>): boolean {
  return state === 'candidate';
}

/** A pattern is a host, a top-level directory below `pathPrefix`, and a number of path segments. */
function groupByPattern(pages: readonly ScriptedPage[], pathPrefix: string): ScriptedPage[][] {
  const parsedPages = pages.map((page) => {
    const { host, pathname } = new URL(page.url);
    const segments = pathname.slice(pathPrefix.length).split('/').filter(Boolean);
    return { page, host, section: segments.length > 1 ? segments[0] : '', depth: segments.length };
  });
  const hasSections = new Set(parsedPages.map(({ section }) => section)).size <= MAX_SECTION_COUNT;
  const pagesByPattern = new Map<string, ScriptedPage[]>();
  for (const { page, host, section, depth } of parsedPages) {
    const pattern = `${host}/${hasSections ? section : ''}/${Math.min(depth, MAX_PATTERN_DEPTH)}`;
    const patternPages = pagesByPattern.get(pattern) ?? [];
    patternPages.push(page);
    pagesByPattern.set(pattern, patternPages);
  }
  return [...pagesByPattern.values()];
}

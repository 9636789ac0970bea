import { getLinkPosition, type Link } from '../model/page.js';
import type { AuditFindings, BadLink } from '../storage/audit-findings.js';
import { LinkGraph, type LinkSource } from '../storage/links.js';
import type { QueryContext } from '../storage/query.js';
import { applyChecks } from './audit-rule.js';
import { AUDIT_RULES } from './rules/index.js';

/** The audit of a run's links, in batches of pages that any thread may compute in any order. */
export interface LinkAudit {
  batchCount: number;
  /** Yields the findings of each page in the batch. */
  auditBatch(batchIndex: number): Generator<AuditFindings>;
}

const PAGES_PER_BATCH = 64;

/** Creates the audit that applies the link rules and collects the rows of broken-links.csv. */
export function createLinkAudit(context: QueryContext): LinkAudit {
  const linkGraph = context.getReader(LinkGraph);
  const pageIds = linkGraph.readPageIds();
  const badUrlIds = linkGraph.readProblemUrlIds();
  const linkRules = AUDIT_RULES.filter((rule) => rule.subject === 'links');
  const checks = linkRules.map((rule) => ({ code: rule.code, check: rule.createLinkCheck(context) }));
  return {
    batchCount: Math.ceil(pageIds.length / PAGES_PER_BATCH),
    *auditBatch(batchIndex) {
      const start = batchIndex * PAGES_PER_BATCH;
      for (const source of linkGraph.readPages(pageIds.slice(start, start + PAGES_PER_BATCH))) {
        yield { issues: applyChecks(checks, source), badLinks: findBadLinks(source, badUrlIds) };
      }
    },
  };
}

/** Returns one link for each distinct link text of each bad URL that a browser would request from `source`. */
function findBadLinks(source: LinkSource, badUrlIds: Set<number>): BadLink[] {
  const targetsByIndex = new Map<number, { urlId: number; linkByText: Map<string, Link> }>();
  source.targetIds.forEach((urlId, index) => {
    if (badUrlIds.has(urlId)) targetsByIndex.set(index, { urlId, linkByText: new Map() });
  });
  for (const index of source.unfetched) targetsByIndex.delete(index);
  if (targetsByIndex.size === 0) return [];

  for (const link of source.links) {
    const linkByText = targetsByIndex.get(link[0])?.linkByText;
    if (linkByText && !linkByText.has(link[2])) linkByText.set(link[2], link);
  }
  return [...targetsByIndex].flatMap(([index, { urlId, linkByText }]) => {
    if (linkByText.size === 0) linkByText.set('', [index, '', '']);
    return Array.from(linkByText.values(), (link) => createBadLink(source, urlId, link));
  });
}

/** Creates the row of broken-links.csv for a `link` from `source` to `urlId`. */
export function createBadLink(source: LinkSource, urlId: number, link: Link): BadLink {
  return { sourceId: source.urlId, urlId, element: link[1], text: link[2], position: getLinkPosition(link) };
}

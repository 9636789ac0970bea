import type { Run } from '../model/run.js';
import type { AuditSummary } from '../model/summary.js';
import {
  type AuditCounts,
  type AuditFindings,
  countFindings,
  readAuditCounts,
  storeFindings,
} from '../storage/audit-findings.js';
import type { QueryContext } from '../storage/query.js';
import { readNonIndexableUrls, SitePages } from '../storage/site-pages.js';
import type { CooperativeTask } from '../util/cooperative-task.js';
import { type AuditedPage, applyChecks } from './audit-rule.js';
import { summarizeAudit } from './audit-summary.js';
import type { AuditWorker } from './audit-worker.js';
import { isAuditedAsIndexable } from './indexability.js';
import { createLinkAudit } from './link-audit.js';
import { AUDIT_RULES } from './rules/index.js';
import { auditScan } from './scan-audit.js';

/**
 * Stores the audit of the run unless it is already stored, and returns its summary.
 *
 * @param state The run's state in the ledger. Only the stored audit of a `finished` run is reused.
 */
export function* ensureAuditStored(
  context: QueryContext,
  state: Run['state'],
  worker?: AuditWorker,
): CooperativeTask<AuditSummary> {
  const { db, run } = context;
  const storedCounts = state === 'finished' && readAuditCounts(db, run.id);
  const counts = storedCounts || (yield* storeFindings(db, run.id, auditCrawl(context, worker)));
  return summarizeAudit(counts, context);
}

/** Returns the summary of the run's audit. If none is stored, it runs the audit and stores nothing. */
export function countAudit(context: QueryContext): AuditSummary {
  const { db, run } = context;
  const storedCounts = run.state === 'finished' && readAuditCounts(db, run.id);
  if (storedCounts) return summarizeAudit(storedCounts, context);
  const counts: AuditCounts = { issues: {}, brokenLinks: 0 };
  for (const findings of auditCrawl(context)) countFindings(findings, counts);
  return summarizeAudit(counts);
}

/**
 * Applies `AUDIT_RULES` to a crawl, from its ledger alone: the link rules, the page rules by site and URL, the URL
 * rules, and the site rules. It yields after every page and URL, even with no findings, so that the caller can pause.
 *
 * @param worker Supplies the link findings that it has computed in another thread.
 */
export function* auditCrawl(context: QueryContext, worker?: AuditWorker): Generator<AuditFindings> {
  if (context.run.command === 'scan') return yield* auditScan(context);
  const pageRules = AUDIT_RULES.filter((rule) => rule.subject === 'page');
  const pageCheckers = pageRules.map((rule) => ({ code: rule.code, ...rule.createPageChecker(context) }));
  const siteRules = AUDIT_RULES.filter((rule) => rule.subject === 'site');
  const siteCheckers = siteRules.map((rule) => ({ code: rule.code, ...rule.createSiteChecker(context) }));
  const collectors = [...pageCheckers, ...siteCheckers].flatMap(({ collectPage }) => collectPage ?? []);
  for (const page of readAuditedPages(context)) {
    for (const collectPage of collectors) collectPage(page);
    yield {};
  }

  const linkAudit = createLinkAudit(context);
  for (let index = 0; index < linkAudit.batchCount; index++) {
    yield* worker?.takeBatch(index) ?? linkAudit.auditBatch(index);
  }

  for (const page of readAuditedPages(context)) yield { issues: applyChecks(pageCheckers, page) };

  const urlRules = AUDIT_RULES.filter((rule) => rule.subject === 'url');
  for (const url of readNonIndexableUrls(context.db, context.run.id)) yield { issues: applyChecks(urlRules, url) };

  for (const { code, findIssues } of siteCheckers) {
    for (const { url, detail } of findIssues()) yield { issues: [{ url, issue: code, detail }] };
  }
}

function* readAuditedPages({ getReader }: QueryContext): Generator<AuditedPage> {
  const pages = getReader(SitePages);
  for (const page of pages) yield { ...page, isIndexable: isAuditedAsIndexable(page, pages) };
}

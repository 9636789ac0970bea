import { type Finding, ISSUES, type IssueKindSummary, SEVERITIES } from '../model/issue.js';
import type { AuditSummary } from '../model/summary.js';
import type { AuditCounts } from '../storage/audit-findings.js';
import { readIssueTotals, readTopBrokenLinks, readTopIssues } from '../storage/audit-totals.js';
import type { QueryContext } from '../storage/query.js';
import { getAuditRule } from './rules/index.js';

const MAX_TOP_FINDINGS = 10;

/**
 * Ranks the findings of an audit by their effect on visitors.
 *
 * @param storedAudit The run whose tables hold the audit. Without it, repeated faults are not merged or ranked.
 */
export function summarizeAudit(counts: AuditCounts, storedAudit?: QueryContext): AuditSummary {
  const totalsByCode = storedAudit && readIssueTotals(storedAudit.db, storedAudit.run.id);
  const codes = ISSUES.filter((code) => counts.issues[code]);
  const issueKinds = codes.map((issue): IssueKindSummary => {
    const { severity, why, fix } = getAuditRule(issue);
    const totals = totalsByCode?.get(issue) ?? { faultCount: counts.issues[issue] ?? 0, urlCount: null };
    return { issue, severity, ...totals, why, fix };
  });
  issueKinds.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  return {
    brokenLinks: counts.brokenLinks,
    issues: Object.fromEntries(codes.map((code) => [code, counts.issues[code]])),
    issueKinds,
    topFindings: storedAudit ? rankFindings(storedAudit, issueKinds) : [],
  };
}

/** Returns visible broken links, then errors, then hidden broken links. Each group is ordered by page count. */
function rankFindings({ db, run }: QueryContext, issueKinds: IssueKindSummary[]): Finding[] {
  const errorCodes = issueKinds.filter(({ severity }) => severity === 'error').map(({ issue }) => issue);
  const links = readTopBrokenLinks(db, run.id, MAX_TOP_FINDINGS);
  return [
    ...links.filter(({ isHidden }) => !isHidden),
    ...readTopIssues(db, run.id, errorCodes, MAX_TOP_FINDINGS),
    ...links.filter(({ isHidden }) => isHidden),
  ].slice(0, MAX_TOP_FINDINGS);
}

import { getAuditRule } from '../../audit/rules/index.js';
import { listMatchingEntries } from '../../model/baseline.js';
import type { IssueKind } from '../../model/issue.js';
import { isProblemVerdict, type Problem, SEVERITY_BY_VERDICT } from '../../model/problem.js';
import type { Result } from '../../model/result.js';
import { isCrawl } from '../../model/run.js';
import { readBrokenLinks, readIssues } from '../../storage/audit-findings.js';
import { readBaselineEntries } from '../../storage/baseline-entries.js';
import { readOrphanRows } from '../../storage/files.js';
import type { QueryContext } from '../../storage/query.js';
import { ResultReader } from '../../storage/result-reader.js';
import { SourceFiles } from '../../storage/source-files.js';
import { maskSecrets } from '../../util/redaction.js';

export type ProblemKind = Pick<Problem, 'condition' | 'severity'>;

type Finding = Omit<Problem, 'isKnown' | 'path'>;

/** The link in the detail of `missing_anchor`, without the suggestion, which changes with the target's headings. */
const ANCHOR_LINK = /^It links to (.+), but that page has no such anchor\./;
/** A length, a count or a number of days, which may change while the issue remains. */
const MEASUREMENT = /(?<=^|[ (])\d[\d,.]*(?<![,.])(?=[ ,.)]|$)/g;

/**
 * Yields every problem of a run whose audit is stored: bad links by page, bad URLs without a link, issues and orphans.
 * Secrets in URLs are masked, because these outputs are committed or published.
 *
 * @param isIncluded Selects the problems to yield, before their files and baseline entries are looked up.
 */
export function* readProblems(context: QueryContext, isIncluded?: (kind: ProblemKind) => boolean): Generator<Problem> {
  const { db, run, getReader } = context;
  const baseline = readBaselineEntries(db, run.id);
  const sourceFiles = getReader(SourceFiles);
  for (const findings of [readLinkFindings(context), readIssueFindings(context), readOrphanFindings(context)]) {
    for (const finding of findings) {
      if (isIncluded?.(finding) === false) continue;
      const key = {
        condition: finding.condition,
        page: maskSecrets(finding.page),
        subject: maskSecrets(finding.subject),
      };
      const isListed = baseline.size > 0 && listMatchingEntries(key).some((entry) => baseline.has(entry));
      yield {
        ...finding,
        ...key,
        message: maskSecrets(finding.message),
        path: finding.page ? sourceFiles.getPath(finding.page) : undefined,
        isKnown: isListed || run.settings.updateBaseline === true,
      };
    }
  }
}

function* readLinkFindings({ db, run, getReader }: QueryContext): Generator<Finding> {
  const results = getReader(ResultReader);
  for (const { page, url, position } of isCrawl(run) ? readBrokenLinks(db, run.id) : []) {
    yield* createLinkFinding(url, results.getResult(url), { page, position });
  }
  for (const [url, result] of results.readUnlinkedProblems()) yield* createLinkFinding(url, result, { page: '' });
}

function createLinkFinding(url: string, result: Result, location: Pick<Finding, 'page' | 'position'>): Finding[] {
  const { verdict, reason, detail, suggestion } = result;
  if (!isProblemVerdict(verdict)) return [];
  const message = `${url || '(empty)'}: ${detail}${suggestion && ` Did you mean ${suggestion}?`}`;
  return [
    { ...location, condition: verdict, rule: reason, severity: SEVERITY_BY_VERDICT[verdict], subject: url, message },
  ];
}

function* readIssueFindings({ db, run }: QueryContext): Generator<Finding> {
  for (const { url, issue, detail, position } of readIssues(db, run.id)) {
    const { code, severity } = getAuditRule(issue as IssueKind);
    const subject = ANCHOR_LINK.exec(detail)?.[1] ?? detail.replace(MEASUREMENT, 'N');
    yield { condition: code, rule: code, severity, page: url, subject, message: detail, position };
  }
}

function* readOrphanFindings({ db, run }: QueryContext): Generator<Finding> {
  if (run.command !== 'orphans') return;
  for (const { path, url, certainty, why } of readOrphanRows(db, run.id)) {
    // With no file source, every finding is unsure and counts.
    if (certainty !== 'orphan' && run.settings.files !== undefined) continue;
    const subject = path || url;
    yield {
      condition: 'orphans',
      rule: 'orphan',
      severity: 'warning',
      page: '',
      subject,
      message: `${subject}: ${why}`,
    };
  }
}

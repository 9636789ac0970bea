import type { Issue, IssueKind, Severity } from '../model/issue.js';
import { getLinkPosition, type Link } from '../model/page.js';
import type { LinkSource } from '../storage/links.js';
import type { QueryContext } from '../storage/query.js';
import type { NonIndexableUrl, SitePage } from '../storage/site-pages.js';

/** Detects one kind of issue. `AUDIT_RULES` in rules/index.ts lists every rule. */
export type AuditRule = LinkRule | PageRule | SiteRule | UrlRule;

/** The properties of every rule, whatever it inspects. */
export interface RuleMetadata {
  /** The value of the `issue` column in issues.csv. */
  code: IssueKind;
  severity: Severity;
  /** When the issue is reported, in Markdown. It is part of the rule's row in the issue table of docs/audit.md. */
  description: string;
  /** Why the issue matters, as one sentence of plain text. */
  why: string;
  /** How to fix the issue, as one sentence of plain text. */
  fix: string;
}

/** Returns the `detail` sentence of each issue that `subject` has, with its link if one link causes it. */
export type Check<Subject> = (subject: Subject) => readonly (string | { detail: string; link: Link })[];

/** Inspects the links of each page, style sheet and manifest. */
export interface LinkRule extends RuleMetadata {
  subject: 'links';
  /** Called once in each thread. A thread gets only some pages, in any order, so the check must not accumulate state. */
  createLinkCheck(context: QueryContext): Check<LinkSource>;
}

/** Inspects each working HTML page of a crawled site. */
export interface PageRule extends RuleMetadata {
  subject: 'page';
  /** Called once for each audit, so the checker may accumulate state. */
  createPageChecker(context: QueryContext): PageChecker;
}

export interface PageChecker {
  /** For a rule that compares pages: called for every page before the first call to `check`. */
  collectPage?: (page: AuditedPage) => void;
  check: Check<AuditedPage>;
}

export interface AuditedPage extends SitePage {
  /** The result of `isAuditedAsIndexable` for the page. */
  isIndexable: boolean;
}

/** Inspects a crawl as a whole, and determines the order of its own issues. */
export interface SiteRule extends RuleMetadata {
  subject: 'site';
  /** Called once for each audit, so the checker may accumulate state. */
  createSiteChecker(context: QueryContext): SiteChecker;
}

export interface SiteChecker {
  /** Called for every page before the call to `findIssues`. */
  collectPage?: (page: AuditedPage) => void;
  findIssues(): Iterable<Pick<Issue, 'url' | 'detail'>>;
}

/** Inspects each internal URL that redirects, and each sitemap entry that redirects, fails or is noindex. */
export interface UrlRule extends RuleMetadata {
  subject: 'url';
  check: Check<NonIndexableUrl>;
}

/** Applies each of `checks` to `subject`, and returns the issues in that order. */
export function applyChecks<Subject extends { url: string }>(
  checks: readonly { code: IssueKind; check: Check<Subject> }[],
  subject: Subject,
): Issue[] {
  const issues: Issue[] = [];
  for (const { code, check } of checks) {
    for (const finding of check(subject)) {
      const issue = { url: subject.url, issue: code };
      if (typeof finding === 'string') issues.push({ ...issue, detail: finding });
      else issues.push({ ...issue, detail: finding.detail, position: getLinkPosition(finding.link) });
    }
  }
  return issues;
}

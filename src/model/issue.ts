import type { TextPosition } from '../util/text-position.js';

/** The codes of `AUDIT_RULES`: the values of the `issue` column of issues.csv, which `--fail-on` accepts too. */
export const ISSUES = [
  'missing_anchor',
  'missing_title',
  'duplicate_title',
  'long_title',
  'missing_description',
  'duplicate_description',
  'long_description',
  'missing_alt',
  'useless_alt',
  'mixed_content',
  'redirect_chain',
  'sitemap_broken',
  'sitemap_redirect',
  'sitemap_noindex',
  'missing_analytics',
  'canonical_broken',
  'canonical_redirect',
  'canonical_external',
  'multiple_canonicals',
  'hreflang_invalid',
  'hreflang_no_return',
  'missing_h1',
  'multiple_h1',
  'multiple_titles',
  'thin_content',
  'duplicate_content',
  'invalid_json_ld',
  'noindex',
  'script_error',
  'link_to_redirect',
  'internal_nofollow',
  'generic_link_text',
  'invalid_mailto',
  'invalid_tel',
  'large_image',
  'certificate_expiring',
  'unreadable_document',
] as const;

export type IssueKind = (typeof ISSUES)[number];

/** One row of issues.csv: a finding of an audit rule at a URL of a crawled site. */
export interface Issue {
  url: string;
  issue: IssueKind;
  detail: string;
  /** The position of the link that has the issue, if the page is a local text file. */
  position?: TextPosition | undefined;
}

export type IssueCounts = Partial<Record<IssueKind, number>>;

/** In descending order. */
export const SEVERITIES = ['error', 'warning', 'notice'] as const;

export type Severity = (typeof SEVERITIES)[number];

/** The heading of the issues of each severity. */
export const SEVERITY_LABELS: Record<Severity, string> = { error: 'Errors', warning: 'Warnings', notice: 'Notices' };

/** The totals of one kind of issue, with the explanations of its rule. */
export interface IssueKindSummary {
  issue: IssueKind;
  severity: Severity;
  /** The number of distinct `detail` values, so that a fault in a template counts once. */
  faultCount: number;
  /** The number of distinct URLs with the issue; null until the audit is stored. */
  urlCount: number | null;
  why: string;
  fix: string;
}

/** A broken link or an issue of severity `error`, counted once however many pages repeat it. */
export interface Finding {
  kind: IssueKind | 'broken_link';
  /** The link's target, or the first URL that has the issue. */
  url: string;
  detail: string;
  pageCount: number;
  /** True for a link that only programs follow, such as a `link` element or a feed entry. */
  isHidden: boolean;
}

/** Returns the `--fail-on` conditions that an issue meets: its code, its severity, and `warning` for an error too. */
export function getIssueConditions({ issue, severity }: { issue: string; severity: Severity }): string[] {
  return severity === 'error' ? [issue, 'error', 'warning'] : [issue, severity];
}

/** Returns true if `issue` meets any of the `--fail-on` `conditions`. */
export function matchesIssueCondition(
  conditions: readonly string[],
  issue: { issue: string; severity: Severity },
): boolean {
  return getIssueConditions(issue).some((condition) => conditions.includes(condition));
}

import type { TextPosition } from '../util/text-position.js';
import type { IssueKind, Severity } from './issue.js';

/** The verdicts that are problems, with their severities. */
export const SEVERITY_BY_VERDICT = {
  broken: 'error',
  invalid: 'error',
  suspect: 'warning',
  unverified: 'notice',
} as const satisfies Record<string, Severity>;

export type ProblemVerdict = keyof typeof SEVERITY_BY_VERDICT;

/** A bad link, an issue or an orphan, in the one form that the terminal, the CI formats and baselines share. */
export interface Problem {
  /** The `--fail-on` condition that names it. */
  condition: ProblemVerdict | IssueKind | 'orphans';
  /** The result's reason, the issue's code, or `orphan`. */
  rule: string;
  severity: Severity;
  /** The URL or path of the page that has it; empty for a URL of a list or sitemap, and for an orphan. */
  page: string;
  /** Identifies it within `page` regardless of its line: a link's target, an issue's detail or an orphan's path. */
  subject: string;
  message: string;
  /** The local file of `page`, relative to the working directory. */
  path?: string | undefined;
  position?: TextPosition | undefined;
  /** The baseline lists it. */
  isKnown: boolean;
}

/** Returns true if `condition` is a verdict, as opposed to an issue code or `orphans`. */
export function isProblemVerdict(condition: string): condition is ProblemVerdict {
  return Object.hasOwn(SEVERITY_BY_VERDICT, condition);
}

/** Returns `path:line:column` or as much of it as is known, or else the URL of the page. */
export function formatProblemLocation({ page, path = page, position }: Problem): string {
  return position ? `${path}:${position.line}:${position.column}` : path;
}

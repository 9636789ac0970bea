import type { RunSettings } from '../config/settings.js';
import { getIssueConditions, ISSUES } from '../model/issue.js';
import { countRedirectMismatches } from '../model/redirect-check.js';
import type { Command } from '../model/run.js';
import type { Summary } from '../model/summary.js';
import { UsageError } from '../util/errors.js';

/** Returns the `--fail-on` conditions that the summary of a finished run meets. */
export function findMetConditions(conditions: RunSettings['failOn'], summary: Summary): string[] {
  const counts: Record<string, number | undefined> = {
    ...summary.verdicts,
    new: summary.changes?.newlyBroken ?? summary.verdicts.broken,
    redirect_mismatch: countRedirectMismatches(summary.redirectChecks),
    incomplete: Number(summary.crawl?.complete === false) + (summary.files?.incompleteFolders ?? 0),
    orphans: summary.files ? summary.orphans?.orphan.count : summary.orphans?.unsure.count,
  };
  const issueConditions = summary.crawl?.issueKinds.flatMap(getIssueConditions) ?? [];
  return conditions.filter((condition) => (counts[condition] ?? 0) > 0 || issueConditions.includes(condition));
}

/** Throws UsageError for a condition that `command` cannot meet, because a CI job that relied on it would always pass. */
export function validateConditions(conditions: RunSettings['failOn'], command: Command): void {
  if (command !== 'orphans' && conditions.includes('orphans')) {
    throw new UsageError(`--fail-on orphans is for the command orphans: ${command} does not look for them.`);
  }
  if (command !== 'check' && conditions.includes('redirect_mismatch')) {
    throw new UsageError('--fail-on redirect_mismatch is for check, with --expect-column.');
  }
  if (command === 'check' && conditions.includes('incomplete')) {
    throw new UsageError('--fail-on incomplete is for crawl and orphans: a check that finishes has every row.');
  }
  const pageIssue = ISSUES.find((code) => code !== 'missing_anchor' && conditions.includes(code));
  if (command === 'scan' && pageIssue) {
    throw new UsageError(`--fail-on ${pageIssue} is for crawl and orphans: the only issue of scan is missing_anchor.`);
  }
  const issue = (['error', 'warning', ...ISSUES] as const).find((code) => conditions.includes(code));
  if (command === 'check' && issue) {
    throw new UsageError(`--fail-on ${issue} is for crawl and orphans: check does not audit pages.`);
  }
}

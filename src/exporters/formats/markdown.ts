import { SEVERITIES } from '../../model/issue.js';
import { formatProblemLocation, type Problem } from '../../model/problem.js';
import { formatVerdictCounts } from '../../model/result.js';
import { GAP_DESCRIPTIONS, type Summary } from '../../model/summary.js';
import { formatCount, formatNumber } from '../../util/format.js';
import type { ExportContext, OutputChunk } from '../exporters.js';
import { readProblems } from '../problems/read-problems.js';

/** GitHub rejects a comment of more than 65,536 characters. */
const MAX_TABLE_LENGTH = 55_000;
const MAX_ROWS = 200;
const MAX_CELL_LENGTH = 400;

/** Generates summary.md, for a job summary or a pull request comment: new problems by severity, then known ones. */
export function* exportMarkdownSummary(context: ExportContext): Generator<OutputChunk> {
  const groups = [...SEVERITIES, 'known'].map((name) => ({ name, count: 0, rows: [] as string[] }));
  for (const problem of readProblems(context)) {
    const group = groups.find(({ name }) => name === (problem.isKnown ? 'known' : problem.severity));
    if (group && group.count++ < MAX_ROWS) group.rows.push(formatRow(problem));
    yield;
  }

  let tableLength = 0;
  const rows = groups
    .flatMap((group) => group.rows)
    .filter((row, index) => {
      tableLength += row.length;
      return index < MAX_ROWS && tableLength <= MAX_TABLE_LENGTH;
    });
  const omittedCount = groups.reduce((sum, { count }) => sum + count, 0) - rows.length;
  const totals = groups
    .filter(({ count }) => count > 0)
    .map(({ name, count }) => (name === 'known' ? `${formatNumber(count)} in the baseline` : formatCount(count, name)));
  const paragraphs = [
    `## linkledger: ${totals.join(', ') || 'no problems'}`,
    ...describeRun(context.summary),
    ...(rows.length > 0 ? [['| Location | Problem | Detail |', '| --- | --- | --- |', ...rows].join('\n')] : []),
    ...(omittedCount > 0 ? [`The CSV files have ${formatCount(omittedCount, 'more problem')}.`] : []),
  ];
  yield ['summary.md', `${paragraphs.join('\n\n')}\n`];
}

function describeRun({ command, target, state, verdicts, crawl }: Summary): string[] {
  const gapKinds = new Set(crawl?.sites.flatMap(({ gaps }) => gaps.map(({ kind }) => GAP_DESCRIPTIONS[kind] ?? kind)));
  return [
    `The ${command} of ${formatCode(target)}: ${formatVerdictCounts(verdicts) || 'no URLs'}.`,
    ...(state === 'finished' ? [] : ['**The run is not finished.**']),
    ...(gapKinds.size > 0 ? [`**It is incomplete:** ${[...gapKinds].join('; ')}.`] : []),
  ];
}

function formatRow(problem: Problem): string {
  const label = problem.isKnown ? `${problem.condition} (in the baseline)` : `**${problem.condition}**`;
  const [location, detail] = [formatProblemLocation(problem), problem.message].map((text) =>
    formatCode(text).replace(/\\*\|/g, '\\|'),
  );
  return `| ${location} | ${label} | ${detail} |`;
}

/** Only in a code span does GitHub leave `@name`, `#1`, URLs and markup from a checked page as plain text. */
function formatCode(text: string): string {
  const line = text
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replaceAll('`', "'")
    .trim();
  return line && `\`${line.length > MAX_CELL_LENGTH ? `${line.slice(0, MAX_CELL_LENGTH).toWellFormed()}…` : line}\``;
}

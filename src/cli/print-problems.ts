import { formatGithubCommand, formatTerminalLine } from '../exporters/problems/problem-lines.js';
import { type ProblemKind, readProblems } from '../exporters/problems/read-problems.js';
import { matchesIssueCondition } from '../model/issue.js';
import { isProblemVerdict } from '../model/problem.js';
import type { Summary } from '../model/summary.js';
import { readLedger } from '../storage/ledger.js';
import { createQueryContext, type QueryContext } from '../storage/query.js';
import { readRun } from '../storage/runs.js';
import { SourceFiles } from '../storage/source-files.js';
import type { Terminal } from './terminal.js';

const MAX_FIRST_PROBLEMS = 5;
const LINES_PER_WRITE = 500;

/**
 * Lists on standard error every problem of a scan or directory crawl. Of another run it lists the first problems, if
 * the summary would name none: those of a list's first run, and those outside a baseline.
 */
export function printProblems(terminal: Terminal, directory: string, summary: Summary): void {
  withRun(directory, summary.run, (context) => {
    const { baseline, failOn } = context.run.settings;
    const conditions = Array.isArray(failOn) ? failOn : [];
    const hasFiles = context.getReader(SourceFiles).countFiles() > 0;
    if (!hasFiles && baseline === undefined && (summary.crawl || summary.changes)) return;
    const lines: string[] = [];
    const flushLines = () => lines.length > 0 && terminal.writeStderr(lines.splice(0).join('\n'));
    for (const problem of readProblems(context, (kind) => isListed(kind, conditions))) {
      if (problem.isKnown && !hasFiles) continue;
      if (!hasFiles && lines.length === MAX_FIRST_PROBLEMS) break;
      if (lines.push(formatTerminalLine(problem)) === LINES_PER_WRITE) flushLines();
    }
    flushLines();
  });
}

/** Prints the workflow commands of `--format github` on standard output. */
export function printGithubCommands(terminal: Terminal, directory: string, runId: number): void {
  withRun(directory, runId, (context) => {
    // GitHub shows only the first few annotations of each level, so known problems come last.
    for (const isKnown of [false, true]) {
      for (const problem of readProblems(context)) {
        if (problem.isKnown === isKnown) terminal.writeStdout(formatGithubCommand(problem));
      }
    }
  });
}

/** A site has a few warnings and notices on every page, which would hide its broken links. */
function isListed({ condition, severity }: ProblemKind, failOnConditions: readonly string[]): boolean {
  return (
    isProblemVerdict(condition) ||
    severity === 'error' ||
    matchesIssueCondition(failOnConditions, { issue: condition, severity })
  );
}

function withRun(directory: string, runId: number, read: (context: QueryContext) => void): void {
  const db = readLedger(directory);
  try {
    read(createQueryContext(db, readRun(db, runId)));
  } finally {
    db.close();
  }
}

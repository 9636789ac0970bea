import { formatProblemLocation, type Problem } from '../../model/problem.js';

/** Formats a problem as compilers do, so that editors and terminals link to its position. */
export function formatTerminalLine(problem: Problem): string {
  const location = formatProblemLocation(problem);
  const line = `${location && `${location}: `}${problem.condition}: ${problem.message}`;
  // A CI runner would execute a line that starts with `::`.
  return line.replace(/\s+/g, ' ').replace(/^(?= ?::)/, './') + (problem.isKnown ? ' (in the baseline)' : '');
}

/** Formats a problem as a workflow command of GitHub Actions. A known problem is a notice. */
export function formatGithubCommand(problem: Problem): string {
  const { condition, rule, severity, page, path, position, message, isKnown } = problem;
  const title = `${condition === rule ? rule : `${condition}: ${rule}`}${isKnown ? ' (in the baseline)' : ''}`;
  const properties = Object.entries({ file: path, line: position?.line, col: position?.column, title })
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${escapeProperty(String(value))}`))
    .join(',');
  const text = path === undefined && page ? `${message} On ${page}` : message;
  return `::${isKnown ? 'notice' : severity} ${properties}::${escapeData(text)}`;
}

function escapeData(text: string): string {
  return text.replace(/[%\r\n]/g, encodeURIComponent);
}

function escapeProperty(text: string): string {
  return text.replace(/[%\r\n:,]/g, encodeURIComponent);
}

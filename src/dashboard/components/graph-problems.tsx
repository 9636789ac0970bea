import { PROBLEM_VERDICTS } from '../../model/views.js';
import { formatNumber } from '../../util/format.js';
import { elideMiddle } from '../graph/labels.js';
import { getShortName, type UrlNode } from '../graph/layout.js';
import { formatLabel } from '../labels.js';
import { getRowHref, getViewHref } from '../routing.js';

interface GraphProblemsProps {
  problems: UrlNode[];
  selectedId: number | undefined;
  /** Receives the node whose link has the focus or the pointer, and then undefined. */
  onHighlight(node: UrlNode | undefined): void;
}

const MAX_LISTED_PROBLEMS = 50;

/** A link for each problem node, so that a keyboard or a screen reader reaches what the canvas draws. */
export function GraphProblems({ problems, selectedId, onHighlight }: GraphProblemsProps) {
  if (problems.length === 0) return null;
  return (
    <nav class="graph-problems" aria-label="Problems in the graph">
      {problems.slice(0, MAX_LISTED_PROBLEMS).map((node) => (
        <a
          key={node.id}
          class="chip"
          href={getRowHref(node)}
          data-tone={node.verdict}
          aria-label={`${formatLabel(node.verdict)}: ${node.url}`}
          aria-current={node.id === selectedId}
          onFocus={() => onHighlight(node)}
          onBlur={() => onHighlight(undefined)}
          onPointerEnter={() => onHighlight(node)}
          onPointerLeave={() => onHighlight(undefined)}
        >
          {elideMiddle(getShortName(node.url))}
        </a>
      ))}
      {problems.length > MAX_LISTED_PROBLEMS && (
        <a href={getViewHref('results', { verdict: PROBLEM_VERDICTS.join() })}>
          and {formatNumber(problems.length - MAX_LISTED_PROBLEMS)} more in Results
        </a>
      )}
    </nav>
  );
}

import { useState } from 'preact/hooks';
import { PROBLEM_VERDICTS } from '../../model/views.js';
import { formatCount } from '../../util/format.js';
import { fetchJson, getJobPath, type Job, type RunEntry } from '../data/api.js';
import { useAction } from '../hooks/use-action.js';
import { useQuery } from '../hooks/use-query.js';
import { formatDateTime } from '../labels.js';
import { getRouteHref, getRunHref } from '../routing.js';
import { Dialog } from './dialog.js';
import { Icon } from './icon.js';
import { Notice } from './primitives.js';

interface RunHistoryProps {
  job: Job;
  selectedRunId: number;
  refreshJob(): void;
}

/** A bar chart of the problem count of each recent run of `job`, and a list in which to open, compare or delete one. */
export function RunHistory({ job, selectedRunId, refreshJob }: RunHistoryProps) {
  const [isListOpen, setIsListOpen] = useState(false);
  const loadRuns = () => fetchJson<RunEntry[]>(`${getJobPath(job.id)}/runs`);
  const { value: runs = [] } = useQuery(loadRuns, `${job.started_at} ${job.state} ${job.run_count}`);
  const maxProblemCount = Math.max(1, ...runs.filter(({ complete }) => complete).map(countProblems));
  return (
    <div class="run-history">
      <span class="muted">Problems by run</span>
      <nav aria-label="Runs">
        {runs.map((entry) => {
          const problemCount = entry.complete ? countProblems(entry) : 0;
          const label = `Run ${entry.run}, ${formatDateTime(entry.started_at)}: ${formatOutcome(entry)}`;
          const tone = problemCount > 0 ? 'broken' : entry.complete ? 'ok' : 'pending';
          return (
            <a
              key={entry.run}
              href={getRunHref(entry.run)}
              title={label}
              aria-label={label}
              aria-current={entry.run === selectedRunId}
            >
              <i data-tone={tone} style={{ height: `${(100 * problemCount) / maxProblemCount}%` }} />
            </a>
          );
        })}
      </nav>
      <button type="button" class="button" onClick={() => setIsListOpen(true)}>
        History
      </button>
      {isListOpen && <RunList {...{ job, selectedRunId, refreshJob, runs }} onClose={() => setIsListOpen(false)} />}
    </div>
  );
}

function RunList({
  job,
  selectedRunId,
  refreshJob,
  runs,
  onClose,
}: RunHistoryProps & { runs: RunEntry[]; onClose(): void }) {
  const { isPending, error, runAction } = useAction(job.state);
  const canCompare = runs.some(({ run, complete }) => run === selectedRunId && complete);
  function deleteRun(runId: number): void {
    if (!confirm(`Delete run ${runId}? The other runs stay.`)) return;
    runAction(async () => {
      await fetchJson(`${getJobPath(job.id)}/runs/${runId}`, { method: 'DELETE' });
      refreshJob();
      const latestRun = runs.findLast(({ run }) => run !== runId);
      if (runId === selectedRunId && latestRun) location.replace(getRunHref(latestRun.run));
    });
  }
  function getComparisonHref(runId: number): string {
    const [since, run] = [runId, selectedRunId].sort((a, b) => a - b).map(String);
    return getRouteHref({ job: job.id, run, view: 'changes', since });
  }
  return (
    <Dialog title="History" onClose={onClose}>
      {error && <Notice tone="broken">{error}</Notice>}
      <ul class="run-list">
        {runs.toReversed().map((entry) => (
          <li key={entry.run} aria-current={entry.run === selectedRunId}>
            <a href={getRunHref(entry.run)} onClick={onClose}>
              <span>
                <strong>Run {entry.run}</strong> <span class="muted">{formatOutcome(entry)}</span>
              </span>{' '}
              <span class="muted">{formatDateTime(entry.started_at)}</span>
            </a>
            {canCompare && entry.complete && entry.run !== selectedRunId && (
              <a
                class="button"
                href={getComparisonHref(entry.run)}
                aria-label={`Compare run ${entry.run} with run ${selectedRunId}`}
                onClick={onClose}
              >
                Compare
              </a>
            )}
            {runs.length > 1 && (
              <button
                type="button"
                class="button"
                aria-label={`Delete run ${entry.run}`}
                disabled={isPending}
                onClick={() => deleteRun(entry.run)}
              >
                <Icon name="trash" />
              </button>
            )}
          </li>
        ))}
      </ul>
    </Dialog>
  );
}

function formatOutcome(entry: RunEntry): string {
  return entry.complete ? formatCount(countProblems(entry), 'problem') : 'incomplete';
}

function countProblems({ verdicts }: RunEntry): number {
  return PROBLEM_VERDICTS.reduce((sum, verdict) => sum + verdicts[verdict], 0);
}

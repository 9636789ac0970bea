import { useEffect, useState } from 'preact/hooks';
import { formatNumber } from '../../util/format.js';
import { Badge, EmptyState, Notice } from '../components/primitives.js';
import { StartForm } from '../components/start-form.js';
import { VerdictBar } from '../components/verdict-bar.js';
import { fetchJson, fetchOptions, JOBS_PATH, type Job } from '../data/api.js';
import { sumVerdictCounts } from '../data/data-source.js';
import { useQuery } from '../hooks/use-query.js';
import { COMMAND_LABELS, formatDateTime, formatJobTitle } from '../labels.js';
import { getLiveResultsHref, getRouteHref } from '../routing.js';

const POLL_INTERVAL_MS = 3000;

/** The start form and the list of jobs, which is polled while the tab is visible. */
export function HomePage() {
  const [revision, setRevision] = useState(0);
  const { value: jobs, error } = useQuery(() => fetchJson<Job[]>(JOBS_PATH), '', revision);
  // Loaded again after an outage, during which the first request may have failed.
  const { value: allOptions = [] } = useQuery(fetchOptions, '', Number(error !== undefined));
  useEffect(() => {
    document.title = 'linkledger';
    const timer = setInterval(() => document.hidden || setRevision((previous) => previous + 1), POLL_INTERVAL_MS);
    return () => clearInterval(timer);
  }, []);

  return (
    <main class="home">
      <h1>Find the links that no longer work</h1>
      <StartForm allOptions={allOptions} />
      <h2>Runs</h2>
      {error && <Notice tone="broken">{error}</Notice>}
      {jobs?.length === 0 && (
        <EmptyState title="No runs yet">Start one above. Runs from the command line appear here too.</EmptyState>
      )}
      <ul class="jobs card">
        {jobs?.map((job) => (
          <JobListItem key={job.id} job={job} />
        ))}
      </ul>
    </main>
  );
}

function JobListItem({ job }: { job: Job }) {
  const { id, command, started_at, state, progress } = job;
  const { done } = progress;
  const verdicts = job.row_verdicts ?? progress.verdicts;
  const total = sumVerdictCounts(verdicts);
  const countText = state === 'finished' ? `${formatNumber(verdicts.broken)} broken` : `${formatNumber(done)} checked`;
  return (
    <li>
      <a href={state === 'running' ? getLiveResultsHref(job) : getRouteHref({ job: id })}>
        <strong>{formatJobTitle(job)}</strong>
        <span class="muted">
          {COMMAND_LABELS[command]} · {formatDateTime(started_at)}
        </span>
        <VerdictBar verdicts={verdicts} />
        <span class="muted">{total > 0 && `${countText} of ${formatNumber(total)}`}</span>
        <Badge value={state} />
      </a>
    </li>
  );
}

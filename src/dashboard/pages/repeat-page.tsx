import { EmptyState } from '../components/primitives.js';
import { StartForm } from '../components/start-form.js';
import { fetchOptions, fetchRunTemplate } from '../data/api.js';
import { useQuery } from '../hooks/use-query.js';
import { formatTarget } from '../labels.js';
import { getRouteHref } from '../routing.js';

/** The start form, filled with the input and options of run `runId` of job `jobId`. */
export function RepeatPage({ jobId, runId }: { jobId: string; runId: number }) {
  const { value, error } = useQuery(() => Promise.all([fetchOptions(), fetchRunTemplate(jobId, runId)]), '');
  if (!value) return <EmptyState title={error ? 'This run cannot be repeated' : 'Loading…'}>{error}</EmptyState>;
  const [allOptions, template] = value;
  return (
    <main class="home">
      <h1>Run again</h1>
      <p class="muted">
        With the options of{' '}
        <a href={getRouteHref({ job: jobId, run: String(runId) })}>
          run {runId} of {formatTarget(template.target)}
        </a>
      </p>
      <StartForm allOptions={allOptions} template={template} />
    </main>
  );
}

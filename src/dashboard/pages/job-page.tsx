import { useEffect, useMemo, useState } from 'preact/hooks';
import type { SummaryJson } from '../../model/summary.js';
import { EmptyState, Notice } from '../components/primitives.js';
import { RunActions } from '../components/run-actions.js';
import { RunHistory } from '../components/run-history.js';
import { createApiDataSource, fetchSummary, type Job } from '../data/api.js';
import { useAction } from '../hooks/use-action.js';
import { useJob } from '../hooks/use-job.js';
import { useQuery } from '../hooks/use-query.js';
import { replaceNamesWithLabels } from '../option-labels.js';
import { getRunHref, getUpdatedHref, useRoute } from '../routing.js';
import { RunPage } from './run-page.js';

interface JobRunProps {
  job: Job;
  runId: number;
  /** The run to compare with, instead of the previous one. */
  sinceRunId: number | undefined;
  /** Increases whenever `job` changes. */
  jobRevision: number;
  refreshJob(): void;
}

/** One run of a job on the server. Its id is kept in the route, so that a later run never mixes into the views. */
export function JobPage({ jobId }: { jobId: string }) {
  const { run: requestedRun, since } = useRoute();
  const [refreshKey, setRefreshKey] = useState(0);
  const { job, revision, error, isRefreshing } = useJob(jobId, refreshKey);
  const defaultRunId = job && (job.last_good_run ?? job.run);
  useEffect(() => {
    if (!requestedRun && defaultRunId) location.replace(getUpdatedHref({ run: String(defaultRunId) }));
  }, [requestedRun, defaultRunId]);
  const runId = Number(requestedRun);
  if (!job || !requestedRun || (isRefreshing && runId > job.run)) return <UnavailableState error={error} />;
  return (
    <JobRun
      key={`${runId} ${since}`}
      job={job}
      runId={runId}
      sinceRunId={since ? Number(since) : undefined}
      jobRevision={revision}
      refreshJob={() => setRefreshKey((previous) => previous + 1)}
    />
  );
}

function JobRun({ job, runId, sinceRunId, jobRevision, refreshJob }: JobRunProps) {
  const dataSource = useMemo(() => createApiDataSource(job.id, runId, sinceRunId), [job.id, runId, sinceRunId]);
  const action = useAction(`${job.run} ${job.state}`);
  const isLatest = runId === job.run;
  const isRunning = isLatest && job.state === 'running';
  // A summary scans the whole run, so it is not requested while the run is in progress.
  const summaryKey = isLatest ? `${job.started_at} ${job.state}` : 'earlier';
  const loadSummary = async (): Promise<SummaryJson | null> =>
    isRunning ? null : fetchSummary(job.id, runId, sinceRunId).catch(ignoreMissingRun);
  const summaryQuery = useQuery(loadSummary, summaryKey, job.run_count);
  const isLoaded = summaryQuery.key === summaryKey;
  const summary = (isLoaded && summaryQuery.value) || undefined;
  const state = isLatest ? job.state : summary?.state;
  if (!state) {
    return (
      <main class="run">
        <EmptyState
          title={
            isLoaded ? `Run ${runId} has been deleted` : summaryQuery.error ? 'This run cannot be shown' : 'Loading…'
          }
        >
          {summaryQuery.error} <a href={getRunHref(job.run)}>Open run {job.run}</a>
        </EmptyState>
      </main>
    );
  }

  const verdicts = summary?.verdicts ?? job.progress.verdicts;
  const revision = isLatest ? jobRevision : 0;
  const error = action.error ?? summaryQuery.error;
  const lastGoodRunId = isLatest && state === 'failed' ? job.last_good_run : undefined;
  const lastGoodRun = lastGoodRunId
    ? { id: lastGoodRunId, dataSource: createApiDataSource(job.id, lastGoodRunId) }
    : undefined;
  const isUnfinished = isLatest && state !== 'finished' && summary?.state !== 'finished';
  // The server's hints for resuming a job describe the API, and the Resume button does the same.
  const message = job.repeatable && state === 'paused' ? '' : replaceNamesWithLabels(job.message);
  return (
    <RunPage
      run={{
        command: job.command,
        target: job.target,
        dataSource,
        summary,
        verdicts,
        isRunning,
        revision,
        lastGoodRun,
      }}
      title={job.title}
      state={state}
      notices={
        <>
          {error && <Notice tone="broken">{replaceNamesWithLabels(error)}</Notice>}
          {!isLatest && <LatestRunNotice job={job} />}
          {isLatest && message && (
            <Notice tone={state === 'failed' ? 'broken' : 'suspect'}>
              {message} {lastGoodRun && <a href={getRunHref(lastGoodRun.id)}>Open run {lastGoodRun.id}</a>}
            </Notice>
          )}
          {(job.run_count ?? job.run) > 1 && <RunHistory job={job} selectedRunId={runId} refreshJob={refreshJob} />}
        </>
      }
      actions={<RunActions {...{ job, runId, isUnfinished, action, refreshJob }} />}
    />
  );
}

function ignoreMissingRun(error: Error): null {
  if (error.message.startsWith('"run" needs')) return null;
  throw error;
}

function LatestRunNotice({ job }: { job: Job }) {
  const latestState = job.state === 'failed' ? `failed: ${replaceNamesWithLabels(job.message)}` : `is ${job.state}.`;
  return (
    <Notice>
      This is an earlier run. The latest {latestState} <a href={getRunHref(job.run)}>Open run {job.run}</a>
    </Notice>
  );
}

function UnavailableState({ error }: { error: string | undefined }) {
  return <EmptyState title={error ? 'This run cannot be shown' : 'Loading…'}>{error}</EmptyState>;
}

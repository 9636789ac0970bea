import { z } from 'zod';
import { createVerdictCounts } from '../../model/result.js';
import type { Run } from '../../model/run.js';
import type { RunMetadata } from './job-metadata.js';

const VERDICT_COUNTS = z.object(
  Object.fromEntries(Object.keys(createVerdictCounts()).map((verdict) => [verdict, z.int()])),
);

/** A job as the API returns it. The keys are public. */
export const JOB = z.object({
  id: z.string().describe('The name of its output directory'),
  command: z.enum(['check', 'crawl', 'orphans', 'files', 'scan']),
  target: z.string(),
  title: z.string().optional().describe('The name that a client gave it'),
  run: z.int().describe('The number of its latest run'),
  started_at: z.string(),
  state: z.enum(['running', 'paused', 'finished', 'failed']),
  progress: z.object({ done: z.int(), total: z.int(), verdicts: VERDICT_COUNTS }).describe('Counts of distinct URLs'),
  message: z.string().describe('Why it failed or is paused, or a recent notice; often empty'),
  row_verdicts: VERDICT_COUNTS.optional().describe('Counts of rows, if a finished run has a URL in several'),
  last_good_run: z.int().optional().describe('If the latest run could crawl no start page, the last run that could'),
  run_count: z.int().optional().describe('The number of runs in its ledger; absent while this server runs it'),
  repeatable: z.boolean().optional().describe('A server started its latest run; absent while this server runs it'),
});

/** An entry of a job's history. The keys are public. */
export const RUN_ENTRY = z.object({
  run: z.int(),
  started_at: z.string(),
  complete: z.boolean().describe('The run has finished, and a crawl could crawl a start page'),
  verdicts: VERDICT_COUNTS.describe('Counts of rows'),
});

export type RunEntry = z.output<typeof RUN_ENTRY>;

export type Job = z.output<typeof JOB>;

/** Returns the fields of a job that are constant during `run`. */
export function getJobIdentity(jobId: string, run: Run, title: string): Omit<Job, 'state' | 'progress' | 'message'> {
  const { command, target } = run;
  return {
    id: jobId,
    command,
    target,
    ...(title && { title }),
    run: run.id,
    started_at: new Date(run.startedAt).toISOString(),
  };
}

/** Derives the state of a job that this process is not running from its latest `run` and its `metadata`. */
export function getStoredJobState(
  run: Run,
  metadata: RunMetadata | undefined,
  { isRunningElsewhere, canResume }: { isRunningElsewhere: boolean; canResume: boolean },
): Pick<Job, 'state' | 'message'> {
  const failure = metadata?.failure;
  if (run.state === 'finished' && !failure?.isFinal) return { state: 'finished', message: '' };
  if (isRunningElsewhere) return { state: 'running', message: '' };
  const hint = canResume ? '' : formatResumeHint(run, metadata);
  return { state: failure ? 'failed' : 'paused', message: [failure?.message, hint].filter(Boolean).join(' ') };
}

function formatResumeHint({ command, target }: Run, metadata: RunMetadata | undefined): string {
  if (!metadata) return 'It was started on the command line. Run the same command again to resume it.';
  const nameClause = command === 'check' ? ` with the name ${target}` : '';
  return `Its passwords and headers were not stored. Send it again${nameClause} to resume it.`;
}

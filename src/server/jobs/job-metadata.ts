import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { writeFileAtomically } from '../../util/atomic-write.js';
import { getUploadIds } from './job-options.js';
import { CREATE_JOB_REQUEST, type CreateJobRequest } from './job-request.js';

/** Stored next to the ledger for each run that a server started, so that a later server can report and repeat it. */
export interface RunMetadata {
  runId: number;
  /** Undefined if the request contained a secret. */
  request: CreateJobRequest | undefined;
  /** The request's options, without those in `omitted`. */
  options: Record<string, unknown>;
  /** The fields that contained a secret. `list` stands for the URLs of a check. */
  omitted: string[];
  failure: JobFailure | undefined;
}

export interface JobFailure {
  message: string;
  /** Whether the error left no unfinished run to resume. */
  isFinal: boolean;
}

export const METADATA_FILE = 'job.json';
export const TITLE_FILE = 'job-title.txt';

/** One more than the number of runs that a ledger keeps by default, for the last good run during an outage. */
const MAX_EARLIER_RUNS = 11;

/** The stored format of job.json, whose top level describes the latest run. Its keys must not change. */
const STORED_RUN = z.object({
  run: z.int(),
  order: CREATE_JOB_REQUEST.optional(),
  options: z.looseObject({}).optional(),
  omitted: z.array(z.string()).optional(),
  failure: z.object({ message: z.string(), isFinal: z.boolean() }).optional(),
});
const STORED_METADATA = STORED_RUN.extend({ earlier: z.array(STORED_RUN).default([]) });

type StoredRun = z.output<typeof STORED_RUN>;

/** Stores the metadata of the latest run. Does nothing if `directory` has been deleted, so as not to recreate it. */
export function writeRunMetadata(directory: string, { runId, request, options, omitted, failure }: RunMetadata): void {
  const earlierRuns = readStoredRuns(directory).filter(({ run }) => run < runId);
  const storedFailure = failure && { message: failure.message, isFinal: failure.isFinal };
  const latestRun = { run: runId, order: request, ...(!request && { options, omitted }), failure: storedFailure };
  writeStoredRuns(directory, [latestRun, ...earlierRuns.slice(0, MAX_EARLIER_RUNS)]);
}

/** Returns undefined if job.json in `directory` does not describe run `runId`, as for a run from the command line. */
export function readRunMetadata(directory: string, runId: number): RunMetadata | undefined {
  const stored = readStoredRuns(directory).find(({ run }) => run === runId);
  if (!stored) return undefined;
  const { order, options = order?.options ?? {}, omitted = order ? [] : ['header', 'list'], failure } = stored;
  return { runId, request: order, options, omitted, failure };
}

/** Removes run `runId` from job.json, because a later run may get the same id. */
export function deleteRunMetadata(directory: string, runId: number): void {
  writeStoredRuns(
    directory,
    readStoredRuns(directory).filter(({ run }) => run !== runId),
  );
}

/** Returns the ids of the uploads that the runs in `directory` use. */
export function readUploadIds(directory: string): string[] {
  return readStoredRuns(directory).flatMap(({ order, options }) => getUploadIds(order?.options ?? options ?? {}));
}

/** Returns the title that a client gave the job in `directory`, or '' if it has none. */
export function readJobTitle(directory: string): string {
  const path = join(directory, TITLE_FILE);
  return existsSync(path) ? readFileSync(path, 'utf8').trim() : '';
}

/** Replaces the title of the job in `directory`. */
export function writeJobTitle(directory: string, title: string): void {
  writeFileAtomically(join(directory, TITLE_FILE), title);
}

/** Returns the entries of job.json, the latest first. A missing or invalid file has none. */
function readStoredRuns(directory: string): StoredRun[] {
  try {
    const json = readFileSync(join(directory, METADATA_FILE), 'utf8');
    const { earlier, ...latestRun } = STORED_METADATA.parse(JSON.parse(json));
    return [latestRun, ...earlier];
  } catch {
    return [];
  }
}

function writeStoredRuns(directory: string, [latestRun, ...earlier]: readonly StoredRun[]): void {
  if (!existsSync(directory)) return;
  writeFileAtomically(join(directory, METADATA_FILE), JSON.stringify({ ...latestRun, earlier }));
}

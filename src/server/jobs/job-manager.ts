import { basename, join } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { OpenedList } from '../../commands/check.js';
import type { Run } from '../../model/run.js';
import { readLedger } from '../../storage/ledger.js';
import { isLocked, lockOutputDirectory } from '../../storage/ledger-lock.js';
import { findRun } from '../../storage/runs.js';
import { HttpError } from '../http-error.js';
import type { QueryPool } from '../queries/query-pool.js';
import type { ServerContext } from '../server-context.js';
import { type JobDefinition, openStoredList } from './job-definition.js';
import { deleteJobFiles, listJobIds } from './job-directories.js';
import { JobExecution } from './job-execution.js';
import {
  deleteRunMetadata,
  type RunMetadata,
  readJobTitle,
  readRunMetadata,
  readUploadIds,
  writeJobTitle,
} from './job-metadata.js';
import type { CreateJobRequest } from './job-request.js';
import { redactDefinition } from './job-secrets.js';
import { getJobIdentity, getStoredJobState, type Job } from './job-status.js';

interface JobManagerOptions {
  /** Limit on concurrently running jobs. */
  maxJobs: number;
  serverContext: ServerContext;
  queryPool: QueryPool;
}

/** What is needed to resume or repeat a run. */
interface RunInput {
  request: CreateJobRequest;
  credentialsByUrlId?: OpenedList['credentialsByUrlId'];
}

const MAX_RUNS_WITH_SECRETS = 1000;

/** Lists, starts, pauses, resumes and deletes jobs. A job is an output directory, and its id is the directory's name. */
export class JobManager {
  readonly #maxJobs: number;
  readonly #serverContext: ServerContext;
  readonly #queryPool: QueryPool;
  /** Includes executions that are still reading their input, which have no job id yet. */
  readonly #executions = new Set<JobExecution>();
  readonly #runningJobs = new Map<string, { execution: JobExecution; run: Run }>();
  /** The inputs that job.json omits because they contain a secret, by `getRunKey`. */
  readonly #secretInputs = new LRUCache<string, RunInput>({ max: MAX_RUNS_WITH_SECRETS });

  constructor({ maxJobs, serverContext, queryPool }: JobManagerOptions) {
    this.#maxJobs = maxJobs;
    this.#serverContext = serverContext;
    this.#queryPool = queryPool;
  }

  /** Returns all jobs, the most recently started first. A directory with an unreadable ledger is omitted. */
  async listJobs(): Promise<Job[]> {
    const results = await Promise.allSettled(listJobIds(this.#serverContext.outputRoot).map((id) => this.#readJob(id)));
    return results
      .flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []))
      .sort((a, b) => b.started_at.localeCompare(a.started_at));
  }

  /** @throws {HttpError} 404 if no job has this `id`. */
  async getJob(id: string): Promise<Job> {
    this.#assertJobExists(id);
    return this.#readJob(id);
  }

  /** @throws {HttpError} 404 if no job has this `id`. */
  getOutputDirectory(id: string): string {
    this.#assertJobExists(id);
    return join(this.#serverContext.outputRoot, id);
  }

  /** Returns the growing array of the job's notices, or undefined unless this process is running it. */
  getNotices(id: string): readonly string[] | undefined {
    return this.#runningJobs.get(id)?.execution.notices;
  }

  /**
   * Starts a job, and resolves once its input is in the ledger.
   * @param jobDirectory The output directory of the job to resume or repeat.
   * @throws {HttpError} 429 if `maxJobs` jobs are running.
   */
  async startJob(definition: JobDefinition, jobDirectory?: string): Promise<Job> {
    if (this.#executions.size >= this.#maxJobs) {
      throw new HttpError(429, `This server runs up to ${this.#maxJobs} jobs at a time. Wait for one, or pause one.`);
    }
    const execution = new JobExecution(definition, this.#serverContext, jobDirectory);
    this.#executions.add(execution);
    void execution.ended.then(() => this.#executions.delete(execution));
    const { outputDirectory, run } = await execution.started;
    const id = basename(outputDirectory);
    this.#runningJobs.set(id, { execution, run });
    void execution.ended.then(() => this.#runningJobs.delete(id));
    const { request, list } = definition;
    if (redactDefinition(definition).request) this.#secretInputs.delete(getRunKey(id, run));
    else this.#secretInputs.set(getRunKey(id, run), { request, credentialsByUrlId: list?.credentialsByUrlId });
    return this.#readJob(id);
  }

  /** @throws {HttpError} 409 if another process is running the job. */
  async pauseJob(id: string): Promise<Job> {
    await this.#stopJob(id);
    return this.getJob(id);
  }

  /** @throws {HttpError} 409 if the job has finished, or its request is neither in memory nor in job.json. */
  async resumeJob(id: string): Promise<Job> {
    const job = await this.getJob(id);
    if (job.state === 'running') return job;
    if (job.state === 'finished') throw new HttpError(409, 'This job has finished. Send it again for a new run.');
    const run = this.#readRun(id, job.run);
    const input = this.#findInput(id, run);
    if (!input) throw new HttpError(409, job.message, job.repeatable ? 'secrets' : undefined);
    return this.#startStoredInput(id, run, input, { restart: undefined });
  }

  /**
   * Starts a new run with the input and options of run `runId` (default: the latest).
   * @throws {HttpError} 409 if that run's request is neither in memory nor in job.json.
   */
  async repeatRun(id: string, runId: number | undefined, recheck: 'problems' | undefined): Promise<Job> {
    const run = this.#readRun(id, runId);
    this.#readMetadata(id, run);
    const input = this.#findInput(id, run);
    if (!input) throw new HttpError(409, 'Its passwords and headers were not stored. Send it again.', 'secrets');
    return this.#startStoredInput(id, run, input, { restart: true, recheck });
  }

  /**
   * Checks the list of run `runId` with other `options`.
   * @throws {HttpError} 409 if the run is no check, or its URLs had passwords that are no longer in memory.
   */
  async checkStoredList(id: string, runId: number, options: CreateJobRequest['options']): Promise<Job> {
    const run = this.#readRun(id, runId);
    const { omitted } = this.#readMetadata(id, run);
    const credentialsByUrlId = this.#findInput(id, run)?.credentialsByUrlId;
    if (run.command !== 'check') throw new HttpError(409, 'That job has no list.', 'source');
    if (omitted.includes('list') && !credentialsByUrlId) {
      throw new HttpError(409, 'The passwords in its URLs were not stored. Upload the list again.', 'source');
    }
    const request = { command: 'check', name: run.target, options } as const;
    return this.#startStoredInput(id, run, { request, credentialsByUrlId });
  }

  /** Returns the request of run `runId` (default: the latest) without its secrets, as the API gives it. */
  describeRequest(id: string, runId: number | undefined): object {
    const run = this.#readRun(id, runId);
    const { options, omitted } = this.#readMetadata(id, run);
    return { command: run.command, target: run.target, files: run.settings.files, options, omitted };
  }

  /** Sets the title of the job. An empty `title` removes it. */
  async renameJob(id: string, title: string): Promise<Job> {
    writeJobTitle(this.getOutputDirectory(id), title);
    return this.#readJob(id);
  }

  /** @throws {HttpError} 404 if the job has no run `runId`, and 409 if the job is running. */
  async deleteRun(id: string, runId: number): Promise<void> {
    const outputDirectory = this.getOutputDirectory(id);
    const run = this.#readRun(id, runId);
    if (isLocked(outputDirectory)) throw new HttpError(409, 'This job is running. Wait for it, or pause it first.');
    const uploadIds = readUploadIds(outputDirectory);
    await this.#queryPool.runQuery('deleteRun', [outputDirectory, runId]);
    deleteRunMetadata(outputDirectory, runId);
    this.#secretInputs.delete(getRunKey(id, run));
    this.#serverContext.uploadStore.deleteUnusedUploads(uploadIds);
  }

  /** Stops the job, and deletes its ledger, outputs and uploads. */
  async deleteJob(id: string): Promise<void> {
    const outputDirectory = this.getOutputDirectory(id);
    await this.#stopJob(id);
    const status = await this.#queryPool.readRunStatus(outputDirectory).catch(() => undefined);
    // Acquiring the lock throws if another run has started in the directory meanwhile.
    const releaseLock = lockOutputDirectory(outputDirectory);
    releaseLock();
    const uploadIds = readUploadIds(outputDirectory);
    deleteJobFiles(outputDirectory, { hasSavedPages: status?.run.settings.savePages === true });
    this.#serverContext.uploadStore.deleteUnusedUploads(uploadIds);
    for (const key of [...this.#secretInputs.keys()]) if (key.startsWith(`${id}/`)) this.#secretInputs.delete(key);
  }

  /** Pauses every running job. */
  async close(): Promise<void> {
    await Promise.all([...this.#executions].map((execution) => execution.stop()));
  }

  /** `id` is only compared with existing directory names, which rules out path traversal. */
  #assertJobExists(id: string): void {
    if (this.#runningJobs.has(id) || listJobIds(this.#serverContext.outputRoot, id).length > 0) return;
    throw new HttpError(404, 'There is no such job.');
  }

  async #stopJob(id: string): Promise<void> {
    const execution = this.#runningJobs.get(id)?.execution;
    if (execution) return execution.stop();
    if (isLocked(this.getOutputDirectory(id))) {
      throw new HttpError(409, 'Another process is running this job. Stop it there.');
    }
  }

  #readRun(id: string, runId: number | undefined): Run {
    const db = readLedger(this.getOutputDirectory(id));
    try {
      const run = findRun(db, runId);
      if (run) return run;
    } finally {
      db.close();
    }
    throw new HttpError(404, 'There is no such run.');
  }

  #readMetadata(id: string, run: Run): RunMetadata {
    const metadata = readRunMetadata(this.getOutputDirectory(id), run.id);
    if (metadata) return metadata;
    throw new HttpError(409, `Run ${run.id} was started on the command line. Run the same command again.`);
  }

  #findInput(id: string, run: Run): RunInput | undefined {
    const request = readRunMetadata(join(this.#serverContext.outputRoot, id), run.id)?.request;
    return request ? { request } : this.#secretInputs.get(getRunKey(id, run));
  }

  #startStoredInput(id: string, run: Run, input: RunInput, optionOverrides: object = {}): Promise<Job> {
    const request = { ...input.request, options: { ...input.request.options, ...optionOverrides } };
    const list = run.command === 'check' ? openStoredList(run, input.credentialsByUrlId) : undefined;
    return this.startJob({ request, list }, this.getOutputDirectory(id));
  }

  async #readJob(id: string): Promise<Job> {
    const outputDirectory = join(this.#serverContext.outputRoot, id);
    const title = readJobTitle(outputDirectory);
    const runningJob = this.#runningJobs.get(id);
    if (runningJob) {
      const { progress, currentNotice: message } = runningJob.execution;
      return { ...getJobIdentity(id, runningJob.run, title), state: 'running', progress, message };
    }
    const readRunStatus = () => this.#queryPool.readRunStatus(outputDirectory);
    const isRunningElsewhere = (await readRunStatus()).run.state === 'unfinished' && isLocked(outputDirectory);
    // Read again, so that a run that finished before the lock was tested is not reported as paused.
    const { run, progress, rowVerdicts, lastGoodRunId, runCount } = await readRunStatus();
    if (this.#runningJobs.has(id)) return this.#readJob(id);
    const metadata = readRunMetadata(outputDirectory, run.id);
    const canResume = metadata?.request !== undefined || this.#secretInputs.has(getRunKey(id, run));
    return {
      ...getJobIdentity(id, run, title),
      progress,
      ...(rowVerdicts && { row_verdicts: rowVerdicts }),
      ...(lastGoodRunId && { last_good_run: lastGoodRunId }),
      run_count: runCount,
      repeatable: metadata !== undefined,
      ...getStoredJobState(run, metadata, { isRunningElsewhere, canResume }),
    };
  }
}

/** The id of a deleted run may be used again, so a run is identified by its start time. */
function getRunKey(jobId: string, run: Run): string {
  return `${jobId}/${run.startedAt}`;
}

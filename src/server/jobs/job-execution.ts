import { createVerdictCounts } from '../../model/result.js';
import type { Progress, Run } from '../../model/run.js';
import { inspectLedger } from '../../storage/ledger.js';
import { readRun } from '../../storage/runs.js';
import { RunError } from '../../util/errors.js';
import { type ErrorContext, formatClientMessage, toHttpError } from '../http-error.js';
import type { ServerContext } from '../server-context.js';
import { type JobDefinition, runJob } from './job-definition.js';
import { type JobFailure, writeRunMetadata } from './job-metadata.js';
import { redactDefinition } from './job-secrets.js';

interface StartedRun {
  outputDirectory: string;
  run: Run;
}

const MAX_NOTICES = 1000;
/** The minimum time for which a notice is the job's message. */
const NOTICE_DURATION_MS = 5000;

/** One execution of a job in this process, from a start or resume until it finishes, fails or is paused. */
export class JobExecution {
  /** Resolves once the run is in the ledger. Rejects if the request or its input is invalid. */
  readonly started: Promise<StartedRun>;
  /** Resolves when the job finishes, fails or is paused. Never rejects. */
  readonly ended: Promise<unknown>;
  readonly #definition: JobDefinition;
  readonly #abortController = new AbortController();
  readonly #notices: string[] = [];
  #progress: Progress = { done: 0, total: 0, verdicts: createVerdictCounts() };
  #startedRun: StartedRun | undefined;
  #latestNotice = { message: '', expiresAt: 0, doneCount: 0 };

  /** @param outputDirectory The directory of the job to resume or repeat. A new job gets the command line's default. */
  constructor(definition: JobDefinition, serverContext: ServerContext, outputDirectory?: string) {
    this.#definition = definition;
    let outcome: Promise<unknown> = Promise.resolve();
    this.started = new Promise((resolve, reject) => {
      outcome = this.#runJob(serverContext, outputDirectory, resolve);
      outcome.catch(reject);
    });
    this.ended = outcome
      .catch((error) => this.#recordFailure(error, serverContext))
      // On a full disk the metadata cannot be written either, and the job is then reported as paused.
      .catch(() => {});
  }

  get progress(): Progress {
    return this.#progress;
  }

  /** The first `MAX_NOTICES` notices. The same array grows while the job runs. */
  get notices(): readonly string[] {
    return this.#notices;
  }

  /** The latest notice, until `NOTICE_DURATION_MS` has passed and the run has advanced. Its cause is then over. */
  get currentNotice(): string {
    const { message, expiresAt, doneCount } = this.#latestNotice;
    return performance.now() > expiresAt && this.#progress.done > doneCount ? '' : message;
  }

  /** Aborts the run, which stays resumable, and waits until it has ended. */
  async stop(): Promise<void> {
    this.#abortController.abort();
    await this.ended;
  }

  #runJob(
    serverContext: ServerContext,
    out: string | undefined,
    onStarted: (startedRun: StartedRun) => void,
  ): Promise<unknown> {
    const onRunStarted = (outputDirectory: string, runId: number) => {
      this.#startedRun = inspectLedger(outputDirectory, (db) => ({ outputDirectory, run: readRun(db, runId) }));
      this.#saveMetadata();
      if (this.#startedRun) onStarted(this.#startedRun);
    };
    const runEnvironment = { ...serverContext.runEnvironment, outputRoot: serverContext.outputRoot, onRunStarted };
    return runJob(
      this.#definition,
      { ...serverContext, runEnvironment },
      {
        out,
        signal: this.#abortController.signal,
        onProgress: (progress) => {
          this.#progress = progress;
        },
        onNotice: (notice) => {
          const message = formatClientMessage(notice, serverContext.outputRoot);
          const expiresAt = performance.now() + NOTICE_DURATION_MS;
          this.#latestNotice = { message, expiresAt, doneCount: this.#progress.done };
          if (this.#notices.length < MAX_NOTICES) this.#notices.push(message);
        },
      },
    );
  }

  #recordFailure(error: unknown, errorContext: ErrorContext): void {
    if (!this.#startedRun || this.#abortController.signal.aborted) return;
    this.#saveMetadata({
      message: toHttpError(error, errorContext).message,
      isFinal: error instanceof RunError && error.isFinal,
    });
  }

  #saveMetadata(failure?: JobFailure): void {
    if (!this.#startedRun) return;
    const { outputDirectory, run } = this.#startedRun;
    writeRunMetadata(outputDirectory, { runId: run.id, ...redactDefinition(this.#definition), failure });
  }
}

import { findChangedFlags, type Settings, toStoredSettings } from '../config/settings.js';
import { validateFormats } from '../exporters/exporters.js';
import { recordChanges } from '../history/compare-runs.js';
import type { Hooks, RunTarget } from '../model/run.js';
import type { Summary } from '../model/summary.js';
import { createCorruptLedgerError, isCorruptionError, type LedgerDatabase } from '../storage/ledger.js';
import { beginRun, deleteTransientFailures, findUnfinishedRun, finishRun, resumeRun } from '../storage/runs.js';
import { findLastGoodRunId } from '../storage/sites.js';
import { runCooperatively } from '../util/cooperative-task.js';
import { getErrorCode, RunError, UsageError } from '../util/errors.js';
import type { Baseline } from './baseline.js';
import { findMetConditions, validateConditions } from './fail-on.js';
import { type FetchRequirements, type NetworkEnvironment, prepareNetwork } from './network.js';
import { getDefaultOutputDirectory, type OutputDirectory, openOutputDirectory } from './output-directory.js';
import { assertLogPath } from './request-log.js';
import { RunContext, type RunContextOptions } from './run-context.js';
import type { LifecycleHooks, RunDependencies } from './run-dependencies.js';
import { guardHooks } from './run-handle.js';
import { getOutputOptions, writeOutputs } from './write-outputs.js';

/** The command-specific part of a run. */
export interface RunJob extends RunTarget {
  /** The name of the default output directory. */
  name: string;
  fetchRequirements: FetchRequirements;
  /** Stores the input in the ledger, in the transaction that begins or resumes the run. */
  loadInput(runContext: RunContext): Promise<void>;
  /** Performs the work that earlier attempts have not committed. */
  processPendingWork(runContext: RunContext): Promise<void>;
}

/** The result of a finished run. */
export interface Outcome {
  /** The content of summary.json, with keys in camel case. */
  summary: Summary;
  /** The output directory. Undefined if the `out` option was not set. */
  folder: string | undefined;
  /** The paths of the output files. */
  files: string[];
  /** The conditions of the `failOn` option that the run met. */
  failedOn: string[];
}

interface ProcessRunOptions
  extends Omit<RunContextOptions, 'runId' | 'isResumed'>,
    Pick<LifecycleHooks, 'onRunStarted'> {
  outputDirectory: OutputDirectory;
}

/**
 * The lifecycle of every run: validates the settings, locks the output directory, begins or resumes the run, executes
 * `job`, writes the outputs, and only then marks the run finished.
 *
 * @throws {UsageError} If the settings, the input or the output directory are unusable.
 * @throws {RunError} If the run cannot continue.
 */
export async function executeRun(
  job: RunJob,
  settings: Settings,
  callerHooks: Hooks,
  environment: NetworkEnvironment & Pick<RunDependencies, 'outputRoot'> & LifecycleHooks,
): Promise<Outcome> {
  const startedAt = performance.now();
  const { outputRoot, onOpen, onRunStarted, onOutputsWritten } = environment;
  const hooks = guardHooks(callerHooks);
  validateFormats(settings.format, job.command);
  validateConditions(settings.failOn, job.command);
  const baseline = await loadBaseline(settings);
  const createNetwork = await prepareNetwork(settings, job.fetchRequirements, environment);
  hooks.signal?.throwIfAborted();
  const outputPath = settings.out ?? (outputRoot && getDefaultOutputDirectory(outputRoot, job.name, job));
  const logPath = settings.log;
  if (logPath !== undefined) assertLogPath(logPath, outputPath);

  let outputDirectory: OutputDirectory | undefined;
  try {
    outputDirectory = openOutputDirectory(outputPath, job, settings.format);
    onOpen?.(outputDirectory);
    const processOptions = { outputDirectory, startedAt, logPath, createNetwork, hooks, onRunStarted };
    const runId = await beginAndProcessRun(job, settings, processOptions);
    baseline?.store(outputDirectory.db, runId);
    const { files, summary } = await finalizeRun(outputDirectory, runId, settings, { ...hooks, onOutputsWritten });
    const failedOn =
      baseline?.apply(outputDirectory.db, summary, (message) => hooks.onNotice?.(message)) ??
      findMetConditions(settings.failOn, summary);
    return { summary, folder: outputPath, files, failedOn };
  } catch (error) {
    throw translateLedgerError(error, outputPath);
  } finally {
    outputDirectory?.close();
  }
}

/** Imported lazily because it loads the audit, which `check` otherwise does not need. */
async function loadBaseline(settings: Settings): Promise<Baseline | undefined> {
  if (settings.baseline !== undefined)
    return (await import('./baseline.js')).Baseline.load(settings.baseline, settings);
  if (settings.updateBaseline) throw new UsageError('--update-baseline needs --baseline FILE.');
  return undefined;
}

/** Loads the input and performs the remaining work. Returns the id of the run. */
async function beginAndProcessRun(job: RunJob, settings: Settings, options: ProcessRunOptions): Promise<number> {
  const { outputDirectory, hooks, onRunStarted } = options;
  const { db, path } = outputDirectory;
  // If the login or loading fails, closing the ledger rolls this transaction back.
  db.exec('BEGIN');
  const { runId, isResumed } = beginOrResumeRun(db, job, settings);
  const runContext = new RunContext({ ...options, runId, isResumed });
  const { transactions } = runContext;
  try {
    try {
      await runContext.network.session?.start();
      await job.loadInput(runContext);
    } catch (error) {
      transactions.abort();
      throw error;
    }
    transactions.commit();
    runContext.signal.throwIfAborted();
    if (path) onRunStarted?.(path, runId);
    if (isResumed) {
      runContext.results.reloadVerdictCounts();
      runContext.logNotice(`Resuming run ${runId}.`);
    }
    await job.processPendingWork(runContext);
  } catch (error) {
    if (error instanceof RunError) transactions.write(() => deleteTransientFailures(db, runId));
    throw error;
  } finally {
    await runContext.close().finally(() => {
      if (!outputDirectory.restoreIfDeleted()) return;
      hooks.onNotice?.(`The ledger in ${path} was deleted during the run, and has been written again.`);
    });
  }
  return runId;
}

function beginOrResumeRun(
  db: LedgerDatabase,
  target: RunTarget,
  settings: Settings,
): { runId: number; isResumed: boolean } {
  const storedSettings = toStoredSettings(target.command, settings);
  const unfinishedRun = settings.restart ? undefined : findUnfinishedRun(db);
  if (!unfinishedRun) return { runId: beginRun(db, target, storedSettings), isResumed: false };
  const changedFlags = findChangedFlags(unfinishedRun.settings, storedSettings);
  if (changedFlags.length > 0) {
    throw new UsageError(
      `The unfinished run was started with a different ${changedFlags.join(' and ')}, which affects its results. ` +
        'Use the same options to resume it, or add --restart to start a new run.',
    );
  }
  resumeRun(db, unfinishedRun.id, storedSettings);
  return { runId: unfinishedRun.id, isResumed: true };
}

/** Compares the run with the previous one, writes its outputs and marks it finished. */
async function finalizeRun(
  { db, path }: OutputDirectory,
  runId: number,
  settings: Settings,
  { signal, onNotice, onOutputsWritten }: Hooks & Pick<LifecycleHooks, 'onOutputsWritten'>,
): Promise<Pick<Outcome, 'files' | 'summary'>> {
  const finishedAt = Date.now();
  await runCooperatively(recordChanges(db, runId), signal);
  if (path === undefined) {
    finishRun(db, runId, finishedAt, settings.keep);
    // Imported lazily because it loads the audit, which a `check` with an output directory never needs.
    const { readSummary } = await import('./read-summary.js');
    return { files: [], summary: readSummary(db, runId) };
  }

  // A site that is down must not replace the last good outputs with empty ones.
  const isOutage = findLastGoodRunId(db, runId) !== undefined;
  const options = { ...getOutputOptions(settings), finishedAt, isOutage, signal, onNotice };
  const { files, summary } = await writeOutputs(db, runId, path, options);
  onOutputsWritten?.(summary);
  finishRun(db, runId, finishedAt, settings.keep);
  return { files: isOutage ? [] : files, summary };
}

/** Converts a SQLite or disk error to one with a message for the user. Returns any other error unchanged. */
function translateLedgerError(error: unknown, directory = 'the temporary directory'): unknown {
  const code = getErrorCode(error);
  if (isCorruptionError(error)) return createCorruptLedgerError(`The ledger in ${directory}`);
  if (/^(SQLITE_FULL|ENOSPC|EDQUOT)$/.test(code)) return new RunError(`The disk that holds ${directory} is full.`);
  if (/^SQLITE_(IOERR|READONLY|CANTOPEN|BUSY)/.test(code)) {
    return new RunError(`The ledger in ${directory} cannot be written (${code}). The disk may be full.`);
  }
  return error;
}

import type { OutputSettings } from '../config/settings.js';
import { addImpliedFormats, type OutputOptions, validateFormats } from '../exporters/exporters.js';
import { OutputWriter, translateWriteError } from '../exporters/output-writer.js';
import { CsvWorker } from '../exporters/results-csv/csv-worker.js';
import { isCrawl } from '../model/run.js';
import type { Summary } from '../model/summary.js';
import { type LedgerDatabase, withSnapshot } from '../storage/ledger.js';
import { createQueryContext } from '../storage/query.js';
import { readRun } from '../storage/runs.js';
import { type CooperativeTask, runCooperatively } from '../util/cooperative-task.js';
import { summarizeCrawl, summarizeRun } from './summary.js';

/**
 * Summarizes a run, audits it if it is a crawl, and writes its outputs to `directory`, all from one state of the ledger.
 * No file is replaced until all are complete. Rejects with the reason of `options.signal` if that aborts.
 *
 * @returns The paths of the written files, and the summary.
 */
export async function writeOutputs(
  db: LedgerDatabase,
  runId: number,
  directory: string,
  options: OutputOptions,
): Promise<{ files: string[]; summary: Summary }> {
  const { formats, finishedAt, signal } = options;
  const storedRun = readRun(db, runId);
  const { command, listLayout } = storedRun;
  validateFormats(formats, command);
  const writer = await OutputWriter.create(directory, command, {
    ...options,
    formats: addImpliedFormats(formats, listLayout),
  });
  const audit = isCrawl({ command }) ? await importAudit() : undefined;
  // A finishing run commits no more results, so it needs no snapshot, and its audit is stored in the ledger itself.
  const isFinishing = finishedAt !== undefined;
  const hasFinalResults = isFinishing || storedRun.state === 'finished';
  const csvWorker = hasFinalResults ? CsvWorker.startIfLongList(db, storedRun, options) : undefined;
  // The worker thread starts on the audit while this thread writes the outputs that do not depend on it.
  const auditWorker = isFinishing && command !== 'scan' ? audit?.AuditWorker.startIfLargeRun(db, runId) : undefined;

  function* stageOutputs(sourceDb: LedgerDatabase): CooperativeTask<Summary> {
    const run = readRun(sourceDb, runId);
    const queryContext = createQueryContext(sourceDb, isFinishing ? { ...run, state: 'finished', finishedAt } : run);
    const summary = yield* summarizeRun(queryContext);
    yield* writer.stageFiles('beforeAudit', { ...queryContext, csvWorker }, summary);
    if (audit) {
      const auditSummary = yield* audit.ensureAuditStored(queryContext, run.state, auditWorker);
      summary.crawl = yield* summarizeCrawl(queryContext, auditSummary);
    }
    yield* writer.stageFiles('afterAudit', queryContext, summary);
    return summary;
  }

  try {
    writer.open();
    const stageFromLedger = (sourceDb: LedgerDatabase) => runCooperatively(stageOutputs(sourceDb), signal);
    const summary = await (isFinishing ? stageFromLedger(db) : withSnapshot(db.name, stageFromLedger));
    return { files: await writer.commit(summary), summary };
  } catch (error) {
    throw translateWriteError(error, directory);
  } finally {
    await Promise.all([auditWorker?.close(), csvWorker?.close()]);
    writer.close();
  }
}

/** Converts the output settings to the options that exporters take. */
export function getOutputOptions(settings: OutputSettings): OutputOptions {
  const { format, outDelimiter, bom, escapeFormulas, changefreq, priority } = settings;
  return { formats: format, delimiter: outDelimiter, bom, escapeFormulas, changefreq, priority };
}

/** The audit is imported lazily to keep it out of the start-up time of `check` and `files`. */
async function importAudit() {
  const { ensureAuditStored } = await import('../audit/audit.js');
  const { AuditWorker } = await import('../audit/audit-worker.js');
  return { ensureAuditStored, AuditWorker };
}

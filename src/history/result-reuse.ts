import { setImmediate } from 'node:timers/promises';
import { findChangedFlags, type Settings } from '../config/settings.js';
import { readPreviousRunId } from '../storage/history.js';
import type { LedgerDatabase } from '../storage/ledger.js';
import { copyReusableResults, type ResultReusePolicy } from '../storage/result-reuse.js';
import type { ResultStore } from '../storage/results.js';
import { readRun } from '../storage/runs.js';
import type { TransactionBatcher } from '../storage/transaction-batcher.js';

/** The part of a run that result reuse needs. The engine's `RunContext` satisfies it. */
export interface ReuseContext {
  readonly db: LedgerDatabase;
  readonly runId: number;
  readonly signal: AbortSignal;
  readonly transactions: TransactionBatcher;
  readonly results: ResultStore;
  logNotice(message: string): void;
}

type ReuseSettings = Pick<Settings, 'recheck' | 'maxAge'>;

/** A change to these flags does not invalidate earlier results. */
const REUSE_FLAGS = ['--recheck', '--max-age'];

/** Returns which results of the previous run --recheck and --max-age allow to be reused; undefined if none. */
export function getResultReusePolicy(
  context: Pick<ReuseContext, 'db' | 'runId' | 'logNotice'>,
  { recheck, maxAge }: ReuseSettings,
): ResultReusePolicy | undefined {
  const { db, runId } = context;
  const previousRunId = recheck === 'problems' || maxAge !== undefined ? readPreviousRunId(db, runId) : undefined;
  if (previousRunId === undefined || recheck === 'all') return undefined;
  const run = readRun(db, runId);
  const changedFlags = findChangedFlags(readRun(db, previousRunId).settings, run.settings).filter(
    (flag) => !REUSE_FLAGS.includes(flag),
  );
  if (changedFlags.length > 0) {
    context.logNotice(
      `Run ${previousRunId} had a different ${changedFlags.join(' and ')}, so every URL is checked again.`,
    );
    return undefined;
  }
  return { runId, since: previousRunId, minCheckedAt: maxAge === undefined ? 0 : run.startedAt - maxAge };
}

/** Copies the reusable results of the previous run to the current run of a URL list. */
export async function reuseListResults(context: ReuseContext, settings: ReuseSettings): Promise<void> {
  const reusePolicy = getResultReusePolicy(context, settings);
  if (!reusePolicy) return;
  for (const copyBatch of copyReusableResults(context.db, reusePolicy)) {
    context.transactions.write(copyBatch);
    context.transactions.commit();
    await setImmediate(undefined, { signal: context.signal });
  }
  context.results.reloadVerdictCounts();
}

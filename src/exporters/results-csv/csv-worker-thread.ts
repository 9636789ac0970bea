// The entry point of a `CsvWorker` thread.
import { type MessagePort, workerData } from 'node:worker_threads';
import { withSnapshot } from '../../storage/ledger.js';
import { readRun } from '../../storage/runs.js';
import { createCsvFormatter } from '../csv-formatter.js';
import type { OutputOptions } from '../exporters.js';
import { type CsvBatch, formatCsvBatch, NEXT_UNCLAIMED_BATCH, NEXT_UNWRITTEN_BATCH } from './csv-batch.js';

export interface CsvWorkerData {
  ledgerPath: string;
  runId: number;
  batchCount: number;
  csvOptions: Pick<OutputOptions, 'delimiter' | 'bom' | 'escapeFormulas'>;
  port: MessagePort;
  sharedCounters: Int32Array;
}

export type CsvBatchMessage = [batchIndex: number, batch: CsvBatch];

/** Batches stay in memory until the main thread writes them. */
const MAX_BUFFERED_BYTES = 16 * 1024 * 1024;

const { ledgerPath, runId, batchCount, csvOptions, port, sharedCounters } = workerData as CsvWorkerData;

void withSnapshot(ledgerPath, async (db) => {
  // This throws if the run has been deleted since the main thread read it.
  const context = { db, run: readRun(db, runId) };
  const csv = createCsvFormatter(csvOptions);
  for (;;) {
    const batchIndex = Atomics.add(sharedCounters, NEXT_UNCLAIMED_BATCH, 1);
    if (batchIndex >= batchCount) return;
    const batch = formatCsvBatch(context, csv, batchIndex);
    port.postMessage([batchIndex, batch] satisfies CsvBatchMessage);
    waitUntilWritten(batchIndex - MAX_BUFFERED_BYTES / (batch[0].length + batch[1].length));
  }
});

function waitUntilWritten(batchIndex: number): void {
  for (;;) {
    const unwrittenIndex = Atomics.load(sharedCounters, NEXT_UNWRITTEN_BATCH);
    if (unwrittenIndex > batchIndex) return;
    Atomics.wait(sharedCounters, NEXT_UNWRITTEN_BATCH, unwrittenIndex);
  }
}

// The entry point of an `AuditWorker` thread.
import { type MessagePort, workerData } from 'node:worker_threads';
import { type AuditFindings, countFindingRows } from '../storage/audit-findings.js';
import { withSnapshot } from '../storage/ledger.js';
import { createQueryContext } from '../storage/query.js';
import { readRun } from '../storage/runs.js';
import { createLinkAudit } from './link-audit.js';

export interface AuditWorkerData {
  ledgerPath: string;
  runId: number;
  port: MessagePort;
  /** One shared integer: the main thread has started every batch with a lower index. */
  firstUnclaimedBatch: Int32Array;
}

export type BatchMessage = [batchIndex: number, findings: AuditFindings[]];

/** Findings stay in memory until the main thread reaches their batch. */
const MAX_BUFFERED_ROWS = 100_000;

const { ledgerPath, runId, port, firstUnclaimedBatch } = workerData as AuditWorkerData;

void withSnapshot(ledgerPath, async (db) => {
  const linkAudit = createLinkAudit(createQueryContext(db, readRun(db, runId)));
  let rowCount = 0;
  for (let index = linkAudit.batchCount - 1; index >= Atomics.load(firstUnclaimedBatch, 0); index--) {
    const findings = [...linkAudit.auditBatch(index)].filter((pageFindings) => countFindingRows(pageFindings) > 0);
    for (const pageFindings of findings) rowCount += countFindingRows(pageFindings);
    port.postMessage([index, findings] satisfies BatchMessage);
    if (rowCount >= MAX_BUFFERED_ROWS) break;
  }
});

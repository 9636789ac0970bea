// Separate from summary.ts so that `check` can write its summary without loading the audit.

import { countAudit } from '../audit/audit.js';
import { isCrawl } from '../model/run.js';
import type { Summary } from '../model/summary.js';
import type { LedgerDatabase } from '../storage/ledger.js';
import { createQueryContext } from '../storage/query.js';
import { readRun } from '../storage/runs.js';
import { runSynchronously } from '../util/cooperative-task.js';
import { summarizeCrawl, summarizeRun } from './summary.js';

/**
 * Returns the summary of a finished or unfinished run, read in one transaction. Writes nothing to the ledger.
 *
 * @param runId - Defaults to the latest run.
 */
export function readSummary(db: LedgerDatabase, runId?: number): Summary {
  return db.transaction(() => {
    const queryContext = createQueryContext(db, readRun(db, runId));
    const summary = runSynchronously(summarizeRun(queryContext));
    if (isCrawl(queryContext.run)) {
      summary.crawl = runSynchronously(summarizeCrawl(queryContext, countAudit(queryContext)));
    }
    return summary;
  })();
}

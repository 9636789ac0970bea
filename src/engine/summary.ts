import { countRedirectChecks } from '../exporters/list-columns.js';
import { summarizeChanges } from '../history/compare-runs.js';
import { createVerdictCounts } from '../model/result.js';
import type { AuditSummary, CrawlSummary, ReasonCount, SiteSummary, Summary } from '../model/summary.js';
import { readFileSummaries } from '../storage/file-totals.js';
import type { QueryContext } from '../storage/query.js';
import { countInputRows, countUrls, readReasonCounts } from '../storage/result-counts.js';
import { readGapTotals, readSites, readSiteTotals } from '../storage/sites.js';
import type { CooperativeTask } from '../util/cooperative-task.js';

/** Computes every field of a run's summary except `crawl`, which depends on the audit. */
export function* summarizeRun({ db, run }: QueryContext): CooperativeTask<Summary> {
  const verdicts = createVerdictCounts();
  const reasonCounts = new Map<string, ReasonCount>();
  let rowCount = 0;
  for (const { verdict, reason, count } of readReasonCounts(db, run.id)) {
    rowCount += count;
    verdicts[verdict] += count;
    if (reason) reasonCounts.set(reason, { verdict, reason, count: count + (reasonCounts.get(reason)?.count ?? 0) });
    yield;
  }
  const changes = yield* summarizeChanges(db, run);
  const redirectChecks = yield* countRedirectChecks(db, run);
  return {
    run: run.id,
    command: run.command,
    target: run.target,
    state: run.state,
    startedAt: new Date(run.startedAt).toISOString(),
    finishedAt: run.finishedAt === null ? null : new Date(run.finishedAt).toISOString(),
    elapsedMs: run.elapsedMs,
    ...(changes && { changes }),
    ...(run.listLayout?.hasMultiUrlRows ? { rows: countInputRows(db, run.id), links: rowCount } : { rows: rowCount }),
    addresses: countUrls(db, run.id),
    verdicts,
    reasons: [...reasonCounts.values()].sort((a, b) => b.count - a.count || (a.reason < b.reason ? -1 : 1)),
    ...(redirectChecks && { redirectChecks }),
    ...readFileSummaries(db, run),
  };
}

/** Computes `Summary.crawl` from the ledger and the summary of the run's audit. */
export function* summarizeCrawl({ db, run }: QueryContext, audit: AuditSummary): CooperativeTask<CrawlSummary> {
  const isFinished = run.state === 'finished';
  const sites: SiteSummary[] = [];
  for (const { id, name } of readSites(db, run.id)) {
    yield;
    const gaps = readGapTotals(db, id);
    sites.push({ site: name, ...readSiteTotals(db, run.id, id), complete: isFinished && gaps.length === 0, gaps });
  }
  return {
    complete: isFinished && sites.every((site) => site.complete),
    ...audit,
    sites,
  };
}

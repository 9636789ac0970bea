import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { expect, onTestFinished, test, vi } from 'vitest';
import { auditCrawl } from '../../src/audit/audit.js';
import { AuditWorker } from '../../src/audit/audit-worker.js';
import { createQueryContext } from '../../src/storage/query.js';
import { readRun } from '../../src/storage/runs.js';
import { createSiteLedger } from '../exporters/ledger-fixtures.js';

const ROOT = 'https://example.test/';

function createSiteWithMissingAnchors(pageCount) {
  const pages = Array.from({ length: pageCount }, (_, index) => ({
    url: `${ROOT}${index}`,
    fragment: index % 7 ? '' : `gone${index}`,
  }));
  const { db, directory, write } = createSiteLedger(ROOT, pages);
  const findIssues = (worker) =>
    [...auditCrawl(createQueryContext(db, readRun(db, 1)), worker)].flatMap(({ issues = [] }) => issues);
  return { db, directory, write, findIssues };
}

test('a worker that finishes first yields the same issues, in the same order, as the main thread alone', async () => {
  const { db, findIssues } = createSiteWithMissingAnchors(700);
  const worker = new AuditWorker(db, 1);
  await worker.exited;
  const takeBatch = vi.spyOn(worker, 'takeBatch');

  const issues = findIssues(worker);
  await worker.close();
  expect(issues.filter(({ issue }) => issue === 'missing_anchor')).toHaveLength(100);
  expect(issues).toEqual(findIssues(undefined));
  expect(takeBatch.mock.results.map(({ value }) => value !== undefined)).toEqual(Array(11).fill(true));
});

test('a worker that is slow or fails changes no result and leaves no file', async () => {
  const { db, directory, findIssues } = createSiteWithMissingAnchors(7000);
  const expectedIssues = findIssues(undefined);
  for (const worker of [new AuditWorker(db, 1), new AuditWorker({ name: `${directory}/gone.sqlite` }, 1)]) {
    expect(findIssues(worker)).toEqual(expectedIssues);
    await worker.close();
  }
  db.close();
  expect(readdirSync(directory)).toEqual(['ledger.sqlite']);
});

test.for([
  { pageCount: 700, usesWorker: false },
  { pageCount: 2100, usesWorker: availableParallelism() > 1 },
])('the audit of $pageCount pages uses a worker only if the crawl is large', async ({ pageCount, usesWorker }) => {
  const takeBatch = vi.spyOn(AuditWorker.prototype, 'takeBatch');
  onTestFinished(() => takeBatch.mockRestore());

  const { summary } = await createSiteWithMissingAnchors(pageCount).write({ finishedAt: Date.now() });
  expect(takeBatch.mock.calls.length > 0).toBe(usesWorker);
  expect(summary.crawl.issues.missing_anchor).toBe(pageCount / 7);
});

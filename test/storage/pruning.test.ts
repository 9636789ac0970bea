import { expect, onTestFinished, test, vi } from 'vitest';
import { check, crawl } from '../../src/index.js';
import { openLedger } from '../../src/storage/ledger.js';
import { html, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv } from '../support/program.js';

function selectRows(out, sql) {
  const db = openLedger(out);
  try {
    return db.prepare(sql).raw().all();
  } finally {
    db.close();
  }
}

/** Returns `checkOnDay`, which checks `paths` on a day of January and returns those that were requested. */
async function createDailyCheck(routes) {
  const site = await startSite(routes);
  const out = createTempDirectory();
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  async function checkOnDay(day, paths, options) {
    vi.setSystemTime(Date.UTC(2030, 0, day));
    site.requests.length = 0;
    const urls = paths.map((path) => site.origin + path);
    await check(urls, { out, ...options }).finish();
    return paths.filter((path) => site.count(path) > 0);
  }
  return { out, checkOnDay };
}

test('worked_at and failing_since survive the deletion of the runs that recorded them', async () => {
  const routes = { '/a': 'A' };
  const { out, checkOnDay } = await createDailyCheck(routes);
  const readUrlStates = () =>
    selectRows(out, 'SELECT run, verdict, sure_verdict, date(worked_at), date(failing_since) FROM address_standing');
  for (const [index, response] of ['A', 'A', 401, 404, 404, 401].entries()) {
    routes['/a'] = response;
    await checkOnDay(index + 1, ['/a'], { keep: 1 });
  }
  expect(readUrlStates()).toEqual([[6, 'unverified', 'broken', '2030-01-02', '2030-01-04']]);
  routes['/a'] = 'A';
  await checkOnDay(7, ['/a'], { keep: 1 });
  expect(readUrlStates()).toEqual([[7, 'ok', 'ok', '2030-01-07', null]]);
  expect(readCsv(out, 'changes.csv')).toMatchObject([{ change: 'healed' }]);
});

test('a list whose URLs keep changing does not grow the ledger', async () => {
  const { out, checkOnDay } = await createDailyCheck({ '*': 'Page' });
  for (let day = 1; day <= 6; day++) await checkOnDay(day, ['/always', `/${day}`, `/turn-${day % 3}`], { keep: 2 });
  expect(selectRows(out, 'SELECT run, count(*) FROM list_results GROUP BY run')).toEqual([
    [5, 3],
    [6, 3],
  ]);
  const paths = selectRows(out, 'SELECT url FROM addresses').map(([url]) => new URL(url).pathname);
  expect(paths.toSorted()).toEqual(['/4', '/5', '/6', '/always', '/turn-0', '/turn-1', '/turn-2']);
});

test('pruned crawls leave no rows, and the last successful one is retained during an outage', async () => {
  const routes = { '/': html('Home', '/a'), '/a': html('A', '/') };
  const site = await startSite(routes);
  const out = createTempDirectory();
  const runCrawl = () => crawl(site.origin, { out, keep: 1 }).finish();
  await runCrawl();
  await runCrawl();
  routes['/'] = 404;
  for (let count = 0; count < 2; count++) await expect(runCrawl()).rejects.toThrow('cannot be crawled');
  expect(selectRows(out, 'SELECT run FROM run_history')).toEqual([[2], [4]]);
  expect(selectRows(out, 'SELECT count(*) FROM members')).toEqual([[3]]);
  expect(selectRows(out, 'SELECT run, count(*) FROM referring_pages')).toEqual([[2, 2]]);
  expect(selectRows(out, 'PRAGMA integrity_check')).toEqual([['ok']]);
});

test('--recheck problems requests only new URLs and those that were not ok', async () => {
  const { out, checkOnDay } = await createDailyCheck({ '/a': html('A'), '/locked': 401, '/c': 'C' });
  await checkOnDay(1, ['/a', '/b', '/locked']);
  expect(await checkOnDay(2, ['/a', '/b', '/locked', '/c'], { recheck: 'problems' })).toEqual(['/b', '/locked', '/c']);
  expect(readCsv(out, 'results.csv')[0]).toMatchObject({ title: 'A', checked_at: '2030-01-01T00:00:00.000Z' });
  expect(await checkOnDay(3, ['/a'], { recheck: 'problems', extract: 'heading=h1' })).toEqual(['/a']);
});

test('an ok result is reused until it is older than --max-age', async () => {
  const { checkOnDay } = await createDailyCheck({ '*': 'Page' });
  const options = { maxAge: '7d', keep: 1 };
  await checkOnDay(1, ['/a'], options);
  expect(await checkOnDay(5, ['/a', '/b'], options)).toEqual(['/b']);
  expect(await checkOnDay(9, ['/a', '/b'], options)).toEqual(['/a']);
  expect(await checkOnDay(10, ['/a', '/b'], { ...options, recheck: 'all' })).toEqual(['/a', '/b']);
});

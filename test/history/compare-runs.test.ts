import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exportRun } from '../../src/commands/export.js';
import { formatSummaryLines } from '../../src/exporters/summary-text.js';
import { check, crawl } from '../../src/index.js';
import { html, redirect, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv } from '../support/program.js';

async function startMonitoredSite(routes) {
  const site = await startSite(routes);
  const out = createTempDirectory();
  const readChanges = () =>
    readCsv(out, 'changes.csv').map((row) => Object.values(row).join(' ').replaceAll(site.origin, '').trim());
  const checkPaths = (paths, options = {}) => {
    writeFileSync(join(out, 'list.csv'), `url\n${paths.map((path) => site.origin + path).join('\n')}`);
    return check(join(out, 'list.csv'), { out, ...options }).finish();
  };
  return { site, out, readChanges, checkPaths, crawlSite: () => crawl(site.origin, { out }).finish() };
}

test('a second run reports broke, healed, moved, new and gone URLs', async () => {
  const routes = { '/a': 'A', '/b': 404, '/c': 'C', '/d': 'D', '/same': 'Same', '/dead': 404, '/there': 'There' };
  const { out, readChanges, checkPaths } = await startMonitoredSite(routes);
  const first = await checkPaths(['/a', '/b', '/c', '/d', '/same', '/dead']);
  expect(first.summary.changes).toBeUndefined();
  expect(existsSync(join(out, 'changes.csv'))).toBe(false);

  Object.assign(routes, { '/a': 410, '/b': 'B', '/c': redirect('/there', 301) });
  const { summary } = await checkPaths(['/e', '/c', '/b', '/a', '/a', '/same', '/dead']);
  const expected = ['/a broke ok broken', '/b healed broken ok', '/c moved /c /there', '/e new  broken', '/d gone ok'];
  expect(readChanges()).toEqual(expected);
  expect(summary.changes).toMatchObject({ since: 1, broke: 1, healed: 1, moved: 1, new: 1, gone: 1, newlyBroken: 2 });
  expect(summary.changes.examples[0]).toMatchObject({ change: 'broke', reason: 'http_error', status: 410 });

  await checkPaths(['/e', '/c', '/b', '/a', '/same', '/dead']);
  expect(readChanges()).toEqual([]);
  await exportRun(out, { run: 2 });
  expect(readChanges()).toEqual(expected);
});

test('a transition to or from unverified is not a change, and the last conclusive verdict is compared', async () => {
  const routes = { '/a': 'A', '/b': 404, '/c': 'C', '/d': 404 };
  const { readChanges, checkPaths } = await startMonitoredSite(routes);
  const paths = Object.keys(routes);
  await checkPaths(paths);
  for (const path of paths) routes[path] = 401;
  for (let run = 0; run < 2; run++) {
    await checkPaths(paths);
    expect(readChanges()).toEqual([]);
  }
  Object.assign(routes, { '/a': 404, '/b': 'B', '/c': 'C', '/d': 404 });
  const { summary } = await checkPaths(paths);
  expect(readChanges()).toEqual(['/a broke ok broken', '/b healed broken ok']);
  expect(summary.changes.newlyBroken).toBe(1);
});

test('the summary lists a broken URL that is gone before any working ones', async () => {
  const working = Array.from({ length: 12 }, (_, index) => `/a${index}`);
  const { site, checkPaths } = await startMonitoredSite(Object.fromEntries(working.map((path) => [path, 'A'])));
  await checkPaths([...working, '/typo']);
  const { summary } = await checkPaths(['/a0']);
  expect(formatSummaryLines(summary).slice(0, 3)).toEqual([
    'Since run 1: 12 gone.',
    `  gone    ${site.origin}/typo  (was broken)`,
    expect.stringContaining('1 row'),
  ]);
});

test('a changing token in a temporary redirect is not reported as moved', async () => {
  let requestCount = 0;
  const { readChanges, checkPaths } = await startMonitoredSite({
    '/a': (...args) => redirect(`/b?s=${++requestCount}`)(...args),
    '/b?s=1': 'B',
    '/b?s=2': 'B',
  });
  await checkPaths(['/a']);
  await checkPaths(['/a']);
  expect(readChanges()).toEqual([]);
});

test('--fail-on new matches every broken URL in the first run, and then only newly broken ones', async () => {
  const { checkPaths } = await startMonitoredSite({ '/a': 'A' });
  const getFailedOn = async (...paths) => (await checkPaths(paths, { failOn: 'new' })).failedOn;
  expect(await getFailedOn('/a', '/x')).toEqual(['new']);
  expect(await getFailedOn('/a', '/x')).toEqual([]);
  expect(await getFailedOn('/a', '/x', '/y')).toEqual(['new']);
});

test('pages linked only from an unreadable page are not gone, nor new when it recovers', async () => {
  const routes = { '/': html('Home', '/hub'), '/hub': html('Hub', '/a', '/b'), '/a': 'A', '/b': 'B' };
  const { readChanges, crawlSite } = await startMonitoredSite(routes);
  await crawlSite();
  routes['/hub'] = 401;
  for (let run = 0; run < 2; run++) {
    expect((await crawlSite()).summary.changes.unseen).toBe(2);
    expect(readChanges()).toEqual([]);
  }
  Object.assign(routes, { '/hub': html('Hub', '/a'), '/a': 404 });
  await crawlSite();
  expect(readChanges()).toEqual(['/a broke ok broken', '/b gone ok']);
});

test('a gap that the previous run also had does not hide a gone page', async () => {
  const routes = { '/': html('Home', '/locked', '/a'), '/locked': 'Open', '/a': 'A' };
  const { readChanges, crawlSite } = await startMonitoredSite(routes);
  await crawlSite();
  routes['/locked'] = 401;
  await crawlSite();
  routes['/'] = html('Home', '/locked');
  await crawlSite();
  expect(readChanges()).toEqual(['/a gone ok']);
});

test('a site that is down keeps its last outputs, and only its start page breaks and heals', async () => {
  const home = html('Home', '/a');
  const routes = { '/': home, '/a': 'A' };
  const { out, readChanges, crawlSite } = await startMonitoredSite(routes);
  await crawlSite();
  const results = readFileSync(join(out, 'results.csv'), 'utf8');
  routes['/'] = 404;
  for (let run = 0; run < 2; run++) await expect(crawlSite()).rejects.toThrow('The earlier outputs were kept.');
  expect(readFileSync(join(out, 'results.csv'), 'utf8')).toBe(results);
  routes['/'] = home;
  await crawlSite();
  expect(readChanges()).toEqual(['/ healed broken ok']);
});

test('one of several sites, with a schemeless start URL, breaks and heals as one URL', async () => {
  const routes = { '/': html('Home', '/a'), '/a': 'A' };
  const { site, out, readChanges } = await startMonitoredSite(routes);
  const otherSite = await startSite({ '/': html('Other') });
  const crawlSites = () => crawl([`127.0.0.1:${site.port}`, otherSite.origin], { out }).finish();
  await crawlSites();
  routes['/'] = 404;
  await crawlSites();
  expect(readChanges()).toEqual([`127.0.0.1:${site.port}/ broke ok broken`]);
  routes['/'] = html('Home', '/a');
  await crawlSites();
  expect(readChanges()).toEqual(['/ healed broken ok']);
});

test('an outage is degraded once, and its end is healed', async () => {
  const routes = { '/a': 'A', '/private': 'Private' };
  const { readChanges, checkPaths } = await startMonitoredSite(routes);
  const paths = Object.keys(routes);
  await checkPaths(paths);
  Object.assign(routes, { '/a': 503, '/private': 401 });
  const { summary } = await checkPaths(paths);
  expect(readChanges()).toEqual(['/a degraded ok unverified']);
  expect(formatSummaryLines(summary).slice(0, 2)).toEqual([
    'Since run 1: 1 degraded.',
    expect.stringMatching(/^ {2}degraded {2}http.*\/a {2}\(unavailable\)$/),
  ]);
  await checkPaths(paths);
  expect(readChanges()).toEqual([]);
  Object.assign(routes, { '/a': 'A', '/private': 'Private' });
  await checkPaths(paths);
  expect(readChanges()).toEqual(['/a healed unverified ok']);
}, 60_000);

test('a site that responds 503 to everything is degraded in changes.csv and fails in junit.xml', async () => {
  const routes = { '/': html('Home', '/a'), '/a': 'A' };
  const { site, out, readChanges } = await startMonitoredSite(routes);
  const crawlSite = () => crawl(site.origin, { out, format: 'junit' }).finish();
  await crawlSite();
  const results = readFileSync(join(out, 'results.csv'), 'utf8');
  Object.assign(routes, { '/': 503, '/a': 503, '*': 503 });
  await expect(crawlSite()).rejects.toThrow('cannot be crawled');

  expect(readChanges()).toEqual(['/ degraded ok unverified']);
  expect(readFileSync(join(out, 'junit.xml'), 'utf8')).toContain('<failure message="incomplete">');
  expect(readFileSync(join(out, 'results.csv'), 'utf8')).toBe(results);
}, 60_000);

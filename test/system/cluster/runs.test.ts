import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../../../src/index.js';
import { html, redirect, reply, startSite } from '../../support/http-server.js';
import { createTempDirectory, readCsv, runProgram } from '../../support/program.js';
import {
  createUrlList,
  getClosedPort,
  QUEUE_KEY_ENV,
  startRedis,
  startSites,
  startWorker,
  waitUntil,
} from './cluster-fixture.js';

test('a crawl on workers writes what a local crawl writes, and leaves no keys', async () => {
  const redis = await startRedis();
  const site = await startSite({
    '/': html('Home', '/a', '/moved', '/gone', `http://127.0.0.1:${await getClosedPort()}/`, '/a#nowhere'),
    '/a': html('Größe', '/'),
    '/moved': redirect('/a', 301),
    '/robots.txt': reply(200, 'User-agent: *\nDisallow: /gone', { 'content-type': 'text/plain' }),
  });
  await Promise.all([1, 2].map(() => startWorker(redis.url, [], { env: QUEUE_KEY_ENV })));
  const cwd = createTempDirectory();
  const crawl = (...args) =>
    runProgram(['crawl', site.origin, '--extract', 't=title', ...args], { cwd, env: QUEUE_KEY_ENV });
  expect(await crawl('--out', 'local')).toMatchObject({ code: 0 });
  expect(await crawl('--out', 'cluster', '--queue', redis.url)).toMatchObject({ code: 0 });
  await redis.expectEmpty();

  for (const file of ['results.csv', 'broken-links.csv', 'issues.csv']) {
    const readRows = (directory) =>
      readCsv(cwd, directory, file)
        .map((row) => JSON.stringify({ ...row, time_ms: '', checked_at: '' }))
        .sort();
    expect(readRows('local')).not.toEqual([]);
    expect(readRows('cluster')).toEqual(readRows('local'));
  }
});

test('the library accepts the queue option', async () => {
  const [redis, site] = await Promise.all([startRedis(), startSite({ '/': html('Home') })]);
  const worker = await startWorker(redis.url);
  const rows = [];
  for await (const row of check([site.origin], { queue: redis.url })) rows.push(row);
  expect(rows).toMatchObject([{ verdict: 'ok', title: 'Home' }]);
  expect(worker.output.stderr).toContain('Joined run');
});

test('a run logs that it waits for a worker, and the wait does not count towards --timeout', async () => {
  const [redis, network] = await Promise.all([startRedis(), startSites(2, 20)]);
  const run = network.check(redis.url, ['--timeout', '1s']);
  await waitUntil(() => run.output.stderr.includes('Waiting for a worker'));
  expect(network.requestCount).toBe(0);
  await startWorker(redis.url);
  expect(await run.ended).toMatchObject({ code: 0 });
  network.expectCorrectResults();
});

test('several runs share the workers of a queue', async () => {
  const [redis, ...networks] = await Promise.all([startRedis(), startSites(3, 300, 5), startSites(2, 200, 5)]);
  const runs = networks.map((network) => network.check(redis.url));
  await waitUntil(() => runs.every(({ output }) => output.stderr.includes('Waiting for a worker')));
  await startWorker(redis.url, ['--concurrency', '4']);
  for (const run of runs) expect(await run.ended).toMatchObject({ code: 0 });
  for (const network of networks) network.expectCorrectResults(4);
  await redis.expectEmpty();
});

test("concurrency is the sum over the workers, whatever the coordinator's --concurrency", async () => {
  const [redis, network] = await Promise.all([startRedis(), startSites(30, 600)]);
  await Promise.all([1, 2].map(() => startWorker(redis.url, ['--concurrency', '10'])));
  network.blockAfterCount = 0;
  const run = network.check(redis.url, ['--concurrency', '1']);
  await waitUntil(() => network.blockedResponses.length >= 20);
  expect(network.blockedResponses).toHaveLength(20);
  network.release();
  expect(await run.ended).toMatchObject({ code: 0 });
  network.expectCorrectResults();
});

test('--delay applies across workers', async () => {
  const [redis, network] = await Promise.all([startRedis(), startSites(1, 12)]);
  await Promise.all([startWorker(redis.url), startWorker(redis.url)]);
  await network.check(redis.url, ['--delay', '100ms']).ended;
  network.expectCorrectResults(1);
  const times = network.sites[0].requests.map(({ at }) => at);
  expect(Math.min(...times.slice(1).map((at, index) => at - times[index]))).toBeGreaterThanOrEqual(100);
});

test('a Retry-After that one worker receives applies to all of them', async () => {
  const redis = await startRedis();
  const site = await startSite((request, response) =>
    reply(site.requests.length === 4 ? 429 : 200, 'Page', { 'retry-after': '2' })(request, response),
  );
  await Promise.all([startWorker(redis.url), startWorker(redis.url)]);
  const list = createUrlList(Array.from({ length: 10 }, (_, page) => `${site.origin}/${page}`));
  await list.check(redis.url, ['--per-host', '1']).ended;
  expect(list.readResults().map(({ verdict }) => verdict)).toEqual(Array(10).fill('ok'));
  expect(site.requests[4].at - site.requests[3].at).toBeGreaterThanOrEqual(2000);
});

test('a worker reuses its connections to a host', async () => {
  const redis = await startRedis();
  const sockets = new Set();
  const site = await startSite((request, response) => sockets.add(request.socket) && response.end());
  await Promise.all([startWorker(redis.url), startWorker(redis.url)]);
  await createUrlList(Array.from({ length: 250 }, (_, page) => `${site.origin}/${page}`)).check(redis.url).ended;
  expect(site.requests).toHaveLength(251);
  expect(sockets.size).toBeLessThanOrEqual(12);
});

test('only a window of a long list is ever in Redis', async () => {
  const [redis, network] = await Promise.all([startRedis(), startSites(20, 20_000)]);
  const worker = await startWorker(redis.url, ['--concurrency', '16']);
  const run = network.check(redis.url);
  await waitUntil(() => network.requestCount > 1000);
  worker.child.kill('SIGKILL');
  await waitUntil(() => run.output.stderr.includes('sent no heartbeat'));
  // A job and a lock for each of 16 requests, as many again that were reported but not yet removed, and the queue's own.
  expect(await redis.sendCommand('dbsize')).toBeLessThan(100);
});

test('a directory cannot be crawled by workers', async () => {
  const cwd = createTempDirectory();
  const { code, stderr } = await runProgram(['crawl', '.', '--queue', `redis://127.0.0.1:${await getClosedPort()}`], {
    cwd,
  });
  expect([code, stderr]).toEqual([2, 'Workers cannot read a directory on this machine. Crawl it without --queue.\n']);
});

test('a run without a queue loads no Redis package', async () => {
  const { cwd } = await startSites(1, 3);
  const { code } = await runProgram(['check', 'list.csv'], { cwd, env: { NODE_V8_COVERAGE: 'loaded' } });
  const loaded = readdirSync(join(cwd, 'loaded')).map((file) => readFileSync(join(cwd, 'loaded', file), 'utf8'));
  expect(code).toBe(0);
  expect(loaded.some((scripts) => scripts.includes('node_modules/better-sqlite3/'))).toBe(true);
  expect(loaded.some((scripts) => /node_modules\/(bullmq|ioredis|msgpackr)\//.test(scripts))).toBe(false);
});

import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { startRawServer } from '../../support/http-server.js';
import { createTempDirectory, runProgram } from '../../support/program.js';
import {
  createUrlList,
  getClosedPort,
  startRedis,
  startRelay,
  startSites,
  startWorker,
  waitUntil,
} from './cluster-fixture.js';

const resolvePath = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const startOfflineWorker = (queue, failureMode) =>
  startWorker(queue, [failureMode], { program: resolvePath('offline-worker.js') });

test('10,000 rows are correct when one of three workers is killed', async () => {
  const [redis, network] = await Promise.all([startRedis(), startSites(10, 10_000, 5)]);
  const workers = await Promise.all([1, 2, 3].map(() => startWorker(redis.url, ['--concurrency', '20'])));
  network.blockAfterCount = 3000;
  const run = network.check(redis.url, ['--no-suggest']);
  await waitUntil(() => network.blockedResponses.length > 45);
  workers[0].child.kill('SIGKILL');
  await workers[0].ended;
  network.release();

  expect(await run.ended).toMatchObject({ code: 0 });
  network.expectCorrectResults();
  expect(network.requestCount).toBeLessThanOrEqual(10_000 + 10 + 22);
  await redis.expectEmpty();
});

test('only the requests without a result are resent when a batch is redelivered', async () => {
  const [redis, slow, fast] = await Promise.all([startRedis(), startSites(1, 1), startSites(5, 5)]);
  const firstProcess = await startWorker(redis.url);
  slow.blockAfterCount = 0;
  const list = createUrlList([slow, fast].flatMap(({ sites }) => sites.map(({ origin }) => `${origin}/1`)));
  const run = list.check(redis.url, ['--log', 'log.jsonl']);
  await waitUntil(() => slow.blockedResponses.length > 0 && fast.requestCount === 10);
  await waitUntil(() => readFileSync(join(list.cwd, 'log.jsonl'), 'utf8').split('"status"').length > 10);
  firstProcess.child.kill('SIGKILL');
  await firstProcess.ended;
  slow.release();
  await startWorker(redis.url);

  await run.ended;
  expect(list.readResults().map(({ verdict }) => verdict)).toEqual(Array(6).fill('ok'));
  expect(fast.requestCount).toBe(10);
});

test('a worker that receives SIGTERM requeues its batches for a later worker', async () => {
  const [redis, network] = await Promise.all([startRedis(), startSites(3, 90)]);
  const firstProcess = await startWorker(redis.url);
  network.blockAfterCount = 0;
  const run = network.check(redis.url);
  await waitUntil(() => network.blockedResponses.length >= 3);
  firstProcess.child.kill('SIGTERM');
  expect(await firstProcess.ended).toMatchObject({ code: 130 });
  network.release();
  await startWorker(redis.url);

  const { code, stderr } = await run.ended;
  expect([code, stderr.includes('sent no heartbeat')]).toEqual([0, false]);
  network.expectCorrectResults();
});

test('a worker that is partitioned from Redis cancels its requests before another worker receives them', async () => {
  const [redis, network] = await Promise.all([startRedis(), startSites(1, 60, 5)]);
  const relay = await startRelay(redis.port);
  const firstProcess = await startWorker(relay.url);
  network.blockAfterCount = 30;
  const run = network.check(redis.url, ['--timeout', '50s']);
  await waitUntil(() => network.blockedResponses.length === 6);
  relay.isPartitioned = true;
  await startWorker(redis.url);
  await waitUntil(() => network.blockedResponses.length === 12);
  network.release();

  await run.ended;
  network.expectCorrectResults();
  expect(firstProcess.output.stderr).toContain('was lost (lease expired: not renewed in Redis within 5000 ms)');
});

test('the timeouts of a worker that was suspended are not attributed to any site', async () => {
  const [redis, network] = await Promise.all([startRedis(), startSites(2, 400, 20)]);
  const firstProcess = await startWorker(redis.url);
  network.blockAfterCount = 20;
  const run = network.check(redis.url, ['--timeout', '4s', '--log', 'log.jsonl']);
  await waitUntil(() => network.blockedResponses.length > 0);
  firstProcess.child.kill('SIGSTOP');
  network.release();
  await waitUntil(() => run.output.stderr.includes('sent no heartbeat'));
  firstProcess.child.kill('SIGCONT');

  await run.ended;
  network.expectCorrectResults();
  expect(readFileSync(join(network.cwd, 'log.jsonl'), 'utf8')).not.toContain('TIMEOUT');
});

test('a killed coordinator resumes, and its stale Redis keys are deleted', async () => {
  const [redis, network] = await Promise.all([startRedis(), startSites(4, 1200, 10)]);
  await Promise.all([startWorker(redis.url), startWorker(redis.url)]);
  network.blockAfterCount = 600;
  const firstProcess = network.check(redis.url);
  await waitUntil(() => network.blockedResponses.length > 0);
  firstProcess.child.kill('SIGKILL');
  await firstProcess.ended;
  network.blockAfterCount = Infinity;

  const { code, stderr } = await network.check(redis.url).ended;
  expect([code, stderr.includes('Resuming run 1.')]).toEqual([0, true]);
  network.expectCorrectResults();
  await redis.expectEmpty();
});

test('an interrupted run leaves no keys', async () => {
  const [redis, network] = await Promise.all([startRedis(), startSites(1, 5)]);
  const run = network.check(redis.url);
  await waitUntil(() => run.output.stderr.includes('Waiting for a worker'));
  run.child.kill('SIGINT');
  expect(await run.ended).toMatchObject({ code: 130 });
  await redis.expectEmpty();
});

test.each(['restarts empty', 'is flushed'])('a run continues when Redis %s', async (failureMode) => {
  const [redis, network] = await Promise.all([startRedis(), startSites(4, 800, 10)]);
  await Promise.all([startWorker(redis.url), startWorker(redis.url)]);
  network.blockAfterCount = 200;
  const run = network.check(redis.url);
  await waitUntil(() => network.blockedResponses.length > 0);
  if (failureMode === 'is flushed') await redis.sendCommand('flushall');
  else await redis.stop().then(redis.start);
  network.blockAfterCount = Infinity;

  const { code, stderr } = await run.ended;
  expect([code, stderr]).toEqual([0, expect.stringMatching(/was lost .*is back/s)]);
  network.expectCorrectResults();
  await redis.expectEmpty();
});

test.each(['ECONNREFUSED', 'ENETUNREACH', 'EMFILE', 'silence', 'resets', 'garbage'])(
  'a worker whose every connection fails with %s changes no verdict, and is suspended',
  async (failureMode) => {
    const [redis, network] = await Promise.all([startRedis(), startSites(20, 400)]);
    const middlebox = await startRawServer((socket) =>
      failureMode === 'resets' ? socket.destroy() : socket.end('?\r\n\r\n'),
    );
    await startOfflineWorker(redis.url, /resets|garbage/.test(failureMode) ? `${middlebox.port}` : failureMode);
    const run = network.check(redis.url, ['--timeout', '3s']);
    await waitUntil(() => run.output.stderr.includes('cannot reach sites that the coordinator can'));
    await startWorker(redis.url);
    await run.ended;
    network.expectCorrectResults();
  },
);

test('a port that is also closed to the coordinator is broken', async () => {
  const redis = await startRedis();
  await startWorker(redis.url);
  const list = createUrlList([`http://127.0.0.1:${await getClosedPort()}/`]);
  const { stderr } = await list.check(redis.url).ended;
  expect(list.readResults()).toMatchObject([{ verdict: 'broken', reason: 'refused' }]);
  expect(stderr).not.toContain('cannot reach');
});

test('a worker of another version takes no work, and both processes log the reason', async () => {
  const [redis, network] = await Promise.all([startRedis(), startSites(1, 5)]);
  const packageCopy = createTempDirectory();
  for (const directory of ['bin', 'dist'])
    cpSync(resolvePath(`../../../${directory}`), join(packageCopy, directory), { recursive: true });
  symlinkSync(resolvePath('../../../node_modules'), join(packageCopy, 'node_modules'));
  writeFileSync(join(packageCopy, 'package.json'), JSON.stringify({ type: 'module', version: '0.0.1' }));
  const worker = await startWorker(redis.url, [], { program: join(packageCopy, 'bin/linkledger.js') });
  const run = network.check(redis.url);
  await waitUntil(() => run.output.stderr.includes('Waiting for a worker'));
  await waitUntil(() =>
    [run, worker].every(({ output }) => /linkledger 0\.0\.1 and the run is \d/.test(output.stderr)),
  );
  expect(network.requestCount).toBe(0);
});

test('a Redis that cannot be reached is reported immediately by a run and by a worker', async () => {
  const { cwd } = await startSites(1, 1);
  const host = `127.0.0.1:${await getClosedPort()}`;
  for (const command of [['check', 'list.csv'], ['worker']]) {
    const { code, stderr } = await runProgram([...command, '--queue', `redis://${host}`], { cwd });
    expect([code, stderr]).toEqual([3, expect.stringContaining(`Redis at ${host} cannot be used (ECONNREFUSED).`)]);
  }
});

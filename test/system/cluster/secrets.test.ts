import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { html, reply, startSite } from '../../support/http-server.js';
import { createTempDirectory, runProgram } from '../../support/program.js';
import {
  createUrlList,
  getClosedPort,
  QUEUE_KEY_ENV,
  startRedis,
  startRelay,
  startSites,
  startWorker,
  waitUntil,
} from './cluster-fixture.js';

/** Returns the recorded traffic as text, followed by the decoded form of each Base64 run in it. */
function decodeTraffic(chunks) {
  const text = Buffer.concat(chunks).toString('latin1');
  return [text, ...text.match(/[\w+/]{40,}/g).map((run) => Buffer.from(run, 'base64').toString('latin1'))].join();
}

test.each([
  ['can be read in Redis without a key', {}, true],
  ['cannot be read in Redis with a key', QUEUE_KEY_ENV, false],
])('headers, cookies and pages %s', async (_, env, isReadable) => {
  const relay = await startRelay((await startRedis()).port);
  const site = await startSite(reply(200, html('Salaries'), { 'set-cookie': 'id=biscuit' }));
  await startWorker(relay.url, [], { env });
  const list = createUrlList([`${site.origin}/hidden-path`]);
  await list.check(relay.url, ['--header', 'X-Colour: mauve'], env).ended;
  expect(list.readResults()).toMatchObject([{ title: 'Salaries' }]);
  const traffic = decodeTraffic(relay.chunks);
  for (const word of ['mauve', 'hidden-path', 'biscuit', 'Salaries']) expect(traffic.includes(word)).toBe(isReadable);
});

test('with a key, URL credentials and headers reach their site', async () => {
  const [redis, site] = await Promise.all([startRedis(), startSite({ '*': html('In') })]);
  await startWorker(redis.url, [], { env: QUEUE_KEY_ENV });
  const list = createUrlList([`${site.origin.replace('//', '//ann:hunter2@')}/page`]);
  await list.check(redis.url, ['--header', '127.0.0.1=Cookie: id=1'], QUEUE_KEY_ENV).ended;
  expect(site.requests.find(({ path }) => path === '/page').headers).toMatchObject({
    authorization: `Basic ${btoa('ann:hunter2')}`,
    cookie: 'id=1',
  });
});

test('without a key, a run with any kind of credential is rejected before it sends anything', async () => {
  const [redis, site] = await Promise.all([startRedis(), startSite({ '*': 200 })]);
  await startWorker(redis.url);
  const urlWithCredentials = site.origin.replace('//', '//ann:hunter2@');
  const listWithoutCredentials = createUrlList([site.origin]);
  const crawl = (...args) => runProgram(['crawl', ...args, '--queue', redis.url], { cwd: listWithoutCredentials.cwd });
  for (const run of [
    () => listWithoutCredentials.check(redis.url, ['--header', '127.0.0.1=X-Pass: hunter2']).ended,
    () => listWithoutCredentials.check(redis.url, ['--proxy', urlWithCredentials]).ended,
    () => listWithoutCredentials.check(redis.url, [], { https_proxy: urlWithCredentials }).ended,
    () => createUrlList([site.origin, urlWithCredentials]).check(redis.url).ended,
    () => crawl(urlWithCredentials),
    () => crawl(site.origin, '--header', 'Cookie: id=hunter2'),
  ]) {
    const { code, stderr } = await run();
    expect([code, stderr]).toEqual([2, expect.stringContaining('Set LINKLEDGER_QUEUE_KEY')]);
    expect(stderr).not.toContain('hunter2');
  }
  expect(site.requests).toEqual([]);
  await redis.expectEmpty();
});

test.each([
  [QUEUE_KEY_ENV, {}, 'only the run has LINKLEDGER_QUEUE_KEY'],
  [{}, QUEUE_KEY_ENV, 'only the worker has LINKLEDGER_QUEUE_KEY'],
  [QUEUE_KEY_ENV, { LINKLEDGER_QUEUE_KEY: 'another key, as long' }, 'different values of LINKLEDGER_QUEUE_KEY'],
])('a worker takes no work from a run whose key it does not share (%#)', async (runEnv, env, message) => {
  const [redis, network] = await Promise.all([startRedis(), startSites(1, 5)]);
  const worker = await startWorker(redis.url, [], { env });
  const run = network.check(redis.url, [], runEnv);
  await waitUntil(() => [run, worker].every(({ output }) => output.stderr.includes(message)));
  expect(network.requestCount).toBe(0);
});

test('rediss:// works, and its password appears in no output', async () => {
  const directory = createTempDirectory();
  const [certificate, key] = [join(directory, 'certificate.pem'), join(directory, 'key.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1'.split(' ');
  execFileSync('openssl', [...request, '-keyout', key, '-out', certificate], { stdio: 'pipe' });
  const { port } = await startRedis((port) => [
    ...`--port 0 --tls-port ${port} --tls-auth-clients no --requirepass hunter2@#`.split(' '),
    ...['--tls-cert-file', certificate, '--tls-key-file', key],
  ]);
  const queue = (userinfo = '') => `rediss://${userinfo}127.0.0.1:${port}/3`;
  const caEnv = { NODE_EXTRA_CA_CERTS: certificate };
  const network = await startSites(1, 20);
  const worker = await startWorker(queue(), [], { env: { ...caEnv, LINKLEDGER_QUEUE_PASSWORD: 'hunter2@#' } });

  const runs = [
    await network.check(queue(':hunter2%40%23@')).ended,
    await network.check(queue(':hunter2@'), [], caEnv).ended,
    await network.check(queue(':hunter2@#@'), [], caEnv).ended,
    await network.check(queue(':hunter2%40%23@'), ['--log', 'out/log.jsonl'], caEnv).ended,
  ];
  expect(runs).toMatchObject([
    { code: 3, stderr: expect.stringContaining('NODE_EXTRA_CA_CERTS') },
    { code: 2, stderr: expect.stringContaining('rejected the credentials') },
    { code: 2, stderr: expect.stringContaining('--queue needs a') },
    { code: 0 },
  ]);
  network.expectCorrectResults();
  const files = readdirSync(join(network.cwd, 'out')).map((name) =>
    readFileSync(join(network.cwd, 'out', name), 'latin1'),
  );
  expect(JSON.stringify([files, runs, worker.output]).includes('hunter2')).toBe(false);
});

test("a worker goes through the run's proxy", async () => {
  const [redis, proxy] = await Promise.all([startRedis(), startSite({ '*': html('By proxy') })]);
  await startWorker(redis.url, [], { env: QUEUE_KEY_ENV });
  const list = createUrlList([`http://127.0.0.1:${await getClosedPort()}/page`]);
  await list.check(redis.url, ['--proxy', `http://ann:hunter2@localhost:${proxy.port}`], QUEUE_KEY_ENV).ended;
  expect(list.readResults()).toMatchObject([{ verdict: 'ok', title: 'By proxy' }]);
  expect(proxy.requests[0].headers['proxy-authorization']).toBe(`Basic ${btoa('ann:hunter2')}`);
});

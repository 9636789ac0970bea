// Measures a worker cluster on this machine: node bench/cluster.js [kill] [scaling] [ceiling]
// It needs a build and redis-server, and Linux, where every address of 127.0.0.0/8 is loopback.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { availableParallelism, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'csv-parse/sync';

const PROGRAM = fileURLToPath(new URL('../bin/linkledger.js', import.meta.url));
const PRINT_CPU_USAGE = `data:text/javascript,process.on('exit', () => console.error('cpu', JSON.stringify(process.cpuUsage())))`;
const BENCHMARKS = { kill: measureKill, scaling: measureScaling, ceiling: measureCeiling };

const directory = mkdtempSync(join(tmpdir(), 'linkledger-cluster-'));
const children = [];
process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  rmSync(directory, { recursive: true, force: true });
});

const queue = await startRedis();
console.log(`Node ${process.version}, ${availableParallelism()} cores`);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS)) {
  console.log(`${name}: ${await BENCHMARKS[name]()}; load average ${loadavg()[0].toFixed(1)}`);
}
process.exit();

async function measureKill() {
  const { seconds, wrong, peak } = await measureRun({
    rows: 10_000,
    hosts: 50,
    latencyMs: 50,
    workers: 3,
    killAfterRequests: 3000,
  });
  return `10,000 rows in ${seconds.toFixed(1)} s, ${wrong} wrong, at most ${peak} requests at once to a host`;
}

async function measureScaling() {
  const plan = { rows: 4800, hosts: 200, latencyMs: 500, concurrency: 25 };
  const [one, four] = [await measureRun({ ...plan, workers: 1 }), await measureRun({ ...plan, workers: 4 })];
  const times = `one worker ${one.seconds.toFixed(1)} s, four ${four.seconds.toFixed(1)} s`;
  return `${times}: ${(one.seconds / four.seconds).toFixed(2)} times as fast, ${one.wrong + four.wrong} wrong`;
}

/** The coordinator shares this machine with everything else, so its limit is derived from its CPU time. */
async function measureCeiling() {
  const rows = 200_000;
  const { seconds, cpuSeconds, wrong } = await measureRun({ rows, hosts: 200, latencyMs: 0, workers: 2 });
  const rate = (time) => Math.round(rows / time).toLocaleString('en');
  return `${rate(seconds)} rows a second, ${rate(cpuSeconds)} for each second of the coordinator's processor time, ${wrong} wrong`;
}

/** Times the whole command, from its start until its outputs are written. */
async function measureRun({ rows, hosts, latencyMs, workers: count, concurrency = 800, killAfterRequests }) {
  const workerArgs = [PROGRAM, 'worker', '--queue', queue, '--concurrency', `${concurrency}`];
  const workers = Array.from({ length: count }, () => spawnChild(process.execPath, workerArgs));
  await Promise.all(workers.map(({ stderr }) => once(stderr, 'data')));
  let served = 0;
  const onRequest = () => ++served === killAfterRequests && workers[0].kill('SIGKILL');
  const sites = await Promise.all(Array.from({ length: hosts }, (_, host) => startSite(host, latencyMs, onRequest)));
  const urls = Array.from({ length: rows }, (_, row) => `${sites[Math.floor((row * hosts) / rows)].origin}/${row}`);
  const cwd = mkdtempSync(join(directory, 'run-'));
  writeFileSync(join(cwd, 'list.csv'), `url\n${urls.join('\n')}\n`);

  const startedAt = performance.now();
  const coordinator = spawnChild(
    process.execPath,
    ['--import', PRINT_CPU_USAGE, PROGRAM, 'check', 'list.csv', '--queue', queue],
    cwd,
  );
  const [stderrChunks, [code]] = await Promise.all([coordinator.stderr.toArray(), once(coordinator, 'exit')]);
  const seconds = (performance.now() - startedAt) / 1000;
  if (code !== 0) throw new Error(stderrChunks.join(''));
  for (const worker of workers) worker.kill('SIGKILL');

  const { user, system } = JSON.parse([...stderrChunks.join('').matchAll(/^cpu (.*)/gm)].at(-1)[1]);
  const results = parse(readFileSync(join(cwd, 'output/list/results.csv')), { bom: true, columns: true });
  const isExpected = (url, row) => results[row]?.url === url && results[row].verdict === (row % 10 ? 'ok' : 'broken');
  const wrong = Math.max(rows, results.length) - urls.filter(isExpected).length;
  return { seconds, cpuSeconds: (user + system) / 1e6, wrong, peak: Math.max(...sites.map(({ peak }) => peak)) };
}

/** Every tenth page is missing. Each site has its own IP address, since those that share one share a limit. */
async function startSite(index, latencyMs, onRequest) {
  const site = { now: 0, peak: 0 };
  const server = createServer(({ url }, response) => {
    const respond = () =>
      response.writeHead(/[1-9]$/.test(url) ? 200 : 404, { 'content-type': 'text/html' }).end(`<title>${url}</title>`);
    site.peak = Math.max(site.peak, ++site.now);
    response.once('close', () => site.now--);
    onRequest();
    if (latencyMs > 0) setTimeout(respond, latencyMs);
    else respond();
  });
  await once(server.listen(0, `127.0.1.${index + 1}`), 'listening');
  return Object.assign(site, { origin: `http://127.0.1.${index + 1}:${server.address().port}` });
}

async function startRedis() {
  const placeholder = createServer().listen(0, '127.0.0.1');
  await once(placeholder, 'listening');
  const { port } = placeholder.address();
  await once(placeholder.close(), 'close');
  const { stdout } = spawnChild('redis-server', ['--bind', '127.0.0.1', '--port', `${port}`, '--save', '']);
  await new Promise((ready) => stdout.on('data', (text) => /Ready to accept/.test(text) && ready()));
  return `redis://127.0.0.1:${port}`;
}

function spawnChild(program, args, cwd = directory) {
  const env = { PATH: process.env.PATH, LINKLEDGER_QUEUE_KEY: 'the key of the benchmark' };
  const child = spawn(program, args, { cwd, env });
  children.push(child);
  return child;
}

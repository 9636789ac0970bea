// Times the HTTP API: many small calls, 50 clients at once, and /ping and pages of results around a big job.
// Usage: node bench/server.js [rows]

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';

const ROWS = Number(process.argv[2] ?? 1_000_000);
const SITES = 20;
const getStatus = (url) => (/(00|robots\.txt)$/.test(url) ? 404 : 200);

if (isMainThread) await measure();
else parentPort.postMessage(await Promise.all(Array.from({ length: SITES }, startSite)));

async function startSite() {
  const site = createServer(({ url }, response) => {
    response.writeHead(getStatus(url), { 'content-type': 'text/html' }).end(`<title>Page ${url}</title>`);
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${site.address().port}`;
}

async function measure() {
  const sites = new Worker(new URL(import.meta.url));
  const [origins] = await once(sites, 'message');
  const getUrl = (number) => `${origins[number % SITES]}/page/${number}`;
  const out = mkdtempSync(join(tmpdir(), 'linkledger-'));
  const program = fileURLToPath(new URL('../bin/linkledger.js', import.meta.url));
  const server = spawn(process.execPath, [program, 'serve', '--port', '0', '--out', out]);
  try {
    const [base] = /http:\S+(?=\/)/.exec((await once(server.stderr, 'data'))[0]);
    const call = async (path, body, type = 'application/json') => {
      const response = await fetch(base + path, body && { method: 'POST', body, headers: { 'content-type': type } });
      if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
      return path.endsWith('/events') ? response.text() : response.json();
    };
    await measureValidate(call, getUrl);
    await measureJob(call, getUrl);
    console.log(`load average: ${loadavg()[0].toFixed(1)}`);
  } finally {
    server.kill();
    await Promise.all([once(server, 'exit'), sites.terminate()]);
    rmSync(out, { recursive: true });
  }
}

async function measureValidate(call, getUrl) {
  async function validate(first, count) {
    const items = Array.from({ length: count }, (_, index) => ({ id: `${first + index}`, url: getUrl(first + index) }));
    const { http_success: found } = await call('/validate', JSON.stringify(items));
    const isExpected = ({ id, url }, index) => found[index]?.id === id && found[index].http_status === getStatus(url);
    if (!items.every(isExpected)) throw new Error('/validate returned a wrong result.');
  }
  printTimes('/validate of one URL', await measureRepeatedly(200, (index) => validate(index, 1)));
  const clients = () => Promise.all(Array.from({ length: 50 }, (_, client) => validate(client * 100, 100)));
  printTimes('50 clients of 100 URLs', await measureRepeatedly(3, clients));
}

async function measureJob(call, getUrl) {
  const csv = Buffer.from(`id,url\n${Array.from({ length: ROWS }, (_, row) => `${row},${getUrl(row)}\n`).join('')}`);
  let isRunning = true;
  const job = measureMs(async () => {
    await call('/api/jobs?name=big', csv, 'text/csv');
    await call('/api/jobs/big/events');
  }).finally(() => {
    isRunning = false;
  });
  const pings = [];
  while (isRunning) {
    pings.push(await measureMs(() => call('/ping')));
    await setTimeout(20);
  }
  const { state, progress } = await call('/api/jobs/big');
  printTimes(`a job of ${progress.done} rows, ${state}`, [await job]);
  printTimes('/ping during it', pings);

  for (const query of ['verdict=broken', 'search=777']) {
    await measureOnce(`first page (${query}), not counted`, () => call(`/api/jobs/big/results?count=false&${query}`));
  }
  const sorting = call('/api/jobs/big/results?sort=title');
  await measureOnce('one row during a sort', () => call('/api/jobs/big/row?id=1'));
  await sorting;
  for (const query of ['', 'sort=url', 'verdict=broken', 'search=777']) {
    const page = (offset) => call(`/api/jobs/big/results?limit=100&offset=${offset}&${query}`);
    const { total } = await measureOnce(`first page (${query || 'in order'})`, () => page(0));
    printTimes('  later pages', await measureRepeatedly(50, (index) => page(Math.floor((total * index) / 50))));
  }
}

async function measureOnce(label, action) {
  const result = action();
  printTimes(label, [await measureMs(() => result)]);
  return result;
}

async function measureRepeatedly(count, action) {
  const times = [];
  for (let index = 0; index < count; index++) times.push(await measureMs(() => action(index)));
  return times;
}

async function measureMs(action) {
  const startedAt = performance.now();
  await action();
  return performance.now() - startedAt;
}

function printTimes(label, times) {
  const formatPercentile = (share) =>
    `${times.toSorted((a, b) => a - b)[Math.ceil(share * times.length) - 1].toFixed(0)} ms`;
  console.log(
    `${label}: ${times.length === 1 ? formatPercentile(1) : `median ${formatPercentile(0.5)}, 99th percentile ${formatPercentile(0.99)}, most ${formatPercentile(1)}`}`,
  );
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, onTestFinished, vi } from 'vitest';
import { html, listen, reply, startSite } from '../../support/http-server.js';
import { createTempDirectory, readCsv, startProgram } from '../../support/program.js';

export const QUEUE_KEY_ENV = { LINKLEDGER_QUEUE_KEY: 'a key that is long enough' };

export function waitUntil(condition: () => unknown) {
  return vi.waitUntil(condition, { timeout: 40_000, interval: 10 });
}

export async function getClosedPort() {
  const { port, close } = await listen(createServer());
  close();
  return port;
}

/** Starts a Redis without persistence. `getArguments` may select a TLS port or set a password. */
export async function startRedis(getArguments = (port: number) => ['--port', `${port}`]) {
  const port = await getClosedPort();
  const cwd = createTempDirectory();
  async function start() {
    const child = spawn('redis-server', ['--bind', '127.0.0.1', '--save', '', ...getArguments(port)], { cwd });
    onTestFinished(() => void child.kill('SIGKILL'));
    let log = '';
    child.stdout.on('data', (text) => {
      log += text;
    });
    await once(child, 'spawn');
    await waitUntil(() => log.includes('Ready to accept connections') || log.includes('Address already in use'));
    return log.includes('Ready to accept connections') ? child : undefined;
  }
  async function sendCommand(command: string, ...args: string[]) {
    const client = new Redis({ port, host: '127.0.0.1' });
    return client.call(command, ...args).finally(() => client.disconnect());
  }
  let server = await start();
  // Redis cannot choose a port of its own, and a port that was free a moment ago may have been taken.
  if (!server) return startRedis(getArguments);
  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    stop: () => server.kill('SIGKILL') && once(server, 'exit'),
    start: async () => {
      server = await waitUntil(start);
    },
    sendCommand,
    /** A worker that is slow to leave removes the last keys itself, after the run has ended. */
    expectEmpty: () => vi.waitFor(async () => expect(await sendCommand('keys', '*')).toEqual([]), { timeout: 40_000 }),
  };
}

/** Starts a TCP relay to Redis that records all traffic, and drops it while `isPartitioned` is set. */
export async function startRelay(redisPort: number) {
  const relay = { isPartitioned: false, chunks: [] as Buffer[] };
  const { port } = await listen(
    createServer((clientSocket) => {
      const redisSocket = connect(redisPort, '127.0.0.1').on('error', () => {});
      for (const [source, target] of [
        [clientSocket, redisSocket],
        [redisSocket, clientSocket],
      ]) {
        source.on('close', () => target.destroy());
        source.on('data', (bytes) => relay.isPartitioned || (relay.chunks.push(bytes) && target.write(bytes)));
      }
    }),
  );
  return Object.assign(relay, { url: `redis://127.0.0.1:${port}` });
}

export async function startWorker(queue: string, args: string[] = [], launch = {}) {
  const worker = startProgram(['worker', '--queue', queue, ...args], launch);
  await waitUntil(() => worker.output.stderr.includes('is waiting for runs'));
  return worker;
}

/** Starts sites on which every tenth page is a 404, and lists their URLs. Requests after `blockAfterCount` block until `release`. */
export async function startSites(hostCount: number, rowCount: number, latencyMs = 0) {
  const network = { requestCount: 0, blockAfterCount: Infinity, blockedResponses: [] as (() => void)[] };
  const sites = await Promise.all(
    Array.from({ length: hostCount }, () =>
      startSite((request, response) => {
        const page = request.url?.slice(1);
        const respond = () => reply(/^\d*[1-9]$/.test(page) ? 200 : 404, html(`Page ${page}`))(request, response);
        if (++network.requestCount > network.blockAfterCount) network.blockedResponses.push(respond);
        else setTimeout(respond, latencyMs);
      }),
    ),
  );
  const urls = Array.from(
    { length: rowCount },
    (_, rowIndex) => `${sites[Math.floor((rowIndex * hostCount) / rowCount)].origin}/${rowIndex}`,
  );
  const list = createUrlList(urls);
  return Object.assign(network, list, {
    sites,
    release() {
      network.blockAfterCount = Infinity;
      for (const respond of network.blockedResponses.splice(0)) respond();
    },
    expectCorrectResults(perHost = 6) {
      const actual = list.readResults().map(({ url, verdict, title }) => [url, verdict, verdict === 'ok' ? title : '']);
      expect(actual).toEqual(
        urls.map((url, rowIndex) => (rowIndex % 10 ? [url, 'ok', `Page ${rowIndex}`] : [url, 'broken', ''])),
      );
      expect(Math.max(...sites.map(({ load }) => load.peak))).toBeLessThanOrEqual(perHost);
    },
  });
}

export function createUrlList(urls: string[]) {
  const cwd = createTempDirectory();
  writeFileSync(join(cwd, 'list.csv'), `url\n${urls.join('\n')}\n`);
  return {
    cwd,
    check: (queue: string, args: string[] = [], env = {}) =>
      startProgram(['check', 'list.csv', '--out', 'out', '--queue', queue, ...args], { cwd, env }),
    readResults: () => readCsv(cwd, 'out', 'results.csv'),
  };
}

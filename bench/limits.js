// Tries each limit on what a site may send, far past the limit, and prints the time, the peak memory and the outcome.
// Usage: node bench/limits.js [part of a case's name]

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';

const PROGRAM = fileURLToPath(new URL('../bin/linkledger.js', import.meta.url));
const MIB = 2 ** 20;
const CAP_MIB = 1500;
const CAP_MS = 90_000;
/** Runs inside the program, and exits it at the memory cap. */
const RESOURCE_MONITOR = `data:text/javascript,
  const report = () => console.log(JSON.stringify(process.resourceUsage()));
  process.on('exit', report);
  setInterval(() => process.memoryUsage.rss() > ${CAP_MIB * MIB} && process.exit(99), 20).unref();`;

const HEAD = 'HTTP/1.1 200 OK\r\ncontent-type: text/html\r\n';
const createEncodedHandler = (coding, body) => (response) =>
  response.writeHead(200, { 'content-type': 'text/html', 'content-encoding': coding }).end(body);
const gzipBomb = createEncodedHandler('gzip', Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(MIB, ' ')))));
// Linux counts this process's memory into the peak of its child, so the bomb is only just past the limit.
const brotliBomb = createEncodedHandler(
  'br',
  brotliCompressSync(Buffer.alloc(40 * MIB, ' '), { params: { [constants.BROTLI_PARAM_QUALITY]: 4 } }),
);
const endlessPage = createEndlessHandler(`${HEAD}\r\n<title>Endless</title><p>`, 'Some words. ');
const createSitemap = (count, origin) =>
  `<urlset>${Array.from({ length: count }, (_, n) => `<url><loc>${origin}/${n}</loc></url>`).join('')}</urlset>`;

/** A name, the command, the number of hosts, the path that misbehaves, and how. */
const CASES = [
  ['gzip bombs', 'check', 40, '/', gzipBomb],
  ['brotli bombs', 'check', 40, '/', brotliBomb],
  ['gzip bombs', 'crawl', 40, '/', gzipBomb],
  ['brotli bombs', 'crawl', 40, '/', brotliBomb],
  ['endless headers', 'check', 40, '/', createEndlessHandler(HEAD, 'x-more: yes\r\n')],
  ['endless interim responses', 'check', 1, '/', createEndlessHandler('', 'HTTP/1.1 103 Early Hints\r\n\r\n')],
  ['endless heads of pages', 'check', 40, '/', createEndlessHandler(`${HEAD}\r\n`, '<meta name=a>')],
  ['endless pages', 'crawl', 60, '/', endlessPage],
  [
    'endless one-byte chunks',
    'crawl',
    1,
    '/',
    createEndlessHandler(`${HEAD}transfer-encoding: chunked\r\n\r\n`, '1\r\na\r\n'),
  ],
  [
    'endless robots.txt',
    'crawl',
    40,
    '/robots.txt',
    createEndlessHandler(`${HEAD}\r\nUser-agent: *\n`, 'Disallow: /*a*b\n'),
  ],
  ['endless sitemaps', 'crawl', 20, '/sitemap.xml', createEndlessHandler(`${HEAD}\r\n<urlset>`, '<url></url>')],
  ['sitemap bombs', 'crawl', 20, '/sitemap.xml', gzipBomb],
  ['a sitemap of 900,000 pages', 'crawl', 1, '/sitemap.xml', (out, origin) => out.end(createSitemap(900_000, origin))],
];

for (const [name, ...rest] of CASES) {
  const label = `${rest[0]}: ${name} from ${rest[1]}`;
  if (label.includes(process.argv[2] ?? '')) console.log(label.padEnd(44), await runCase(...rest));
}

async function runCase(command, hostCount, path, handler) {
  const servers = Array.from({ length: hostCount }, () =>
    createServer(({ url, headers }, response) => {
      if (url === path) handler(response, `http://${headers.host}`);
      else response.writeHead(url === '/' ? 200 : 404, { 'content-type': 'text/html' }).end('<title>Plain</title>');
    }).listen(0, '127.0.0.1'),
  );
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const cwd = mkdtempSync(join(tmpdir(), 'linkledger-'));
  writeFileSync(join(cwd, 'list.csv'), servers.map((one) => `http://127.0.0.1:${one.address().port}/\n`).join(''));

  const startedAt = performance.now();
  const args = [command, 'list.csv', '--out', 'out', ...(command === 'crawl' ? ['--max-urls', '100'] : [])];
  const child = spawn(process.execPath, ['--import', RESOURCE_MONITOR, PROGRAM, ...args], {
    cwd,
    stdio: ['ignore', 'pipe', 'ignore'],
    timeout: CAP_MS,
    killSignal: 'SIGKILL',
  });
  const [chunks, [code]] = await Promise.all([child.stdout.toArray(), once(child, 'close')]);
  const seconds = (performance.now() - startedAt) / 1000;
  for (const server of servers) server.close().closeAllConnections();
  try {
    if (code === 99 || code === null) return 'stopped at the cap on memory or time';
    const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(chunks.join('').trim().split('\n').at(-1));
    const verdicts = readFileSync(join(cwd, 'out/results.csv'), 'utf8').match(/(?<=,)(ok|broken|unverified),\w*/g);
    const cpu = ((userCPUTime + systemCPUTime) / 1e6).toFixed(1);
    return `${seconds.toFixed(1)} s, ${cpu} s of CPU, ${Math.round(maxRSS / 1024)} MiB, exit ${code}, ${[...new Set(verdicts)].join(' ')}`;
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

function createEndlessHandler(start, chunk) {
  const block = Buffer.from(chunk.repeat(65_536 / chunk.length));
  return ({ socket }) => {
    const writeBlock = () => socket.write(block, (error) => error || setImmediate(writeBlock));
    socket.write(start);
    writeBlock();
  };
}

// How each program is started and its results are read. Peers get the same limit as linkledger:
// six requests at a time to one host.

import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'csv-parse/sync';
import { PROGRAM } from './interfaces.js';

const CRAWLEE = fileURLToPath(new URL('crawlee.js', import.meta.url));
const BARE_NODE = fileURLToPath(new URL('bare-node.js', import.meta.url));
const TIMEOUT_S = '5';
const PEER_PACKAGES = { 'spider-rs': '@spider-rs/spider-rs', Crawlee: '@crawlee/playwright' };
const DIRECTORY_URL = 'https://docs.web.bench/';

/** Each takes URLs and a temporary directory, and returns its timing and `works`: whether it found each URL working. */
export const CHECKERS = {
  linkledger(urls, tempDirectory) {
    const list = writeList(tempDirectory, `id,url\n${urls.map((url, id) => `${id},${url}\n`).join('')}`);
    const out = join(tempDirectory, 'out');
    const run = runTimed(tempDirectory, [
      process.execPath,
      PROGRAM,
      'check',
      list,
      '--timeout',
      `${TIMEOUT_S}s`,
      '--out',
      out,
    ]);
    const works = parse(readFileSync(join(out, 'results.csv')), { from: 2, on_record: (row) => [row[2] === 'ok'] });
    return { ...run, works: works.flat() };
  },
  lychee(urls, tempDirectory) {
    const limits = ['--host-concurrency', '6', '--host-request-interval', '0ms', '--max-concurrency', '4000'];
    const flags = ['--no-progress', '--format', 'json', '--max-retries', '0', '--timeout', TIMEOUT_S, ...limits];
    const run = runTimed(tempDirectory, ['lychee', ...flags, writeList(tempDirectory, urls.join('\n'))]);
    const { error_map: errors, timeout_map: timeouts = {} } = JSON.parse(run.stdout);
    const failed = new Set([errors, timeouts].flatMap((map) => Object.values(map).flat()).map(({ url }) => url));
    return { ...run, works: urls.map((url) => !failed.has(url)) };
  },
  curl(urls, tempDirectory) {
    const limits = ['--parallel', '--parallel-immediate', '--parallel-max', '300', '--parallel-max-host', '6'];
    const flags = ['-sL', '--http1.1', '-H', 'Accept-Encoding: gzip', '--max-time', TIMEOUT_S, ...limits];
    const list = writeList(tempDirectory, urls.map((url) => `url=${url}\noutput=/dev/null\n`).join(''));
    const run = runTimed(tempDirectory, ['curl', ...flags, '-w', '%{urlnum} %{http_code}\n', '-K', list]);
    const works = [];
    for (const [, index, status] of run.stdout.matchAll(/^(\d+) (\d)/gm)) works[index] = status === '2';
    return { ...run, works };
  },
  'bare Node': (urls, tempDirectory) =>
    runTimed(tempDirectory, [process.execPath, BARE_NODE, writeList(tempDirectory, urls.join('\n'))]),
};

/** Each returns the command that crawls a site. */
export const CRAWLERS = {
  linkledger: (site, tempDirectory) => [
    process.execPath,
    PROGRAM,
    'crawl',
    site,
    '--no-external',
    '--out',
    tempDirectory,
  ],
  wget2: (site, tempDirectory) => [
    'wget2',
    '-qr',
    '-l0',
    '--delete-after',
    '--no-http2',
    '--max-threads=6',
    '-P',
    tempDirectory,
    site,
  ],
  'spider-rs': (site) => [
    process.execPath,
    '-e',
    `new (require('@spider-rs/spider-rs').Website)('${site}').build().crawl()`,
  ],
  Crawlee: (site) => [process.execPath, CRAWLEE, site],
};

/** Each checks the links and anchors of a built site, and returns its timing. `wrong` counts the pages that it missed. */
export const DIRECTORY_CHECKERS = {
  linkledger(directory, tempDirectory) {
    const run = runTimed(tempDirectory, [
      ...CRAWLERS.linkledger(directory, tempDirectory),
      '--base-url',
      DIRECTORY_URL,
    ]);
    const rows = parse(readFileSync(join(tempDirectory, 'results.csv')), { bom: true, columns: true });
    const okUrls = new Set(rows.filter(({ verdict }) => verdict === 'ok').map(({ url }) => url));
    const isMissed = (url) => !okUrls.has(url) && !okUrls.has(url.replace(/index\.html$/, ''));
    const paths = readdirSync(directory, { recursive: true }).filter((path) => path.endsWith('.html'));
    return { ...run, wrong: paths.filter((path) => isMissed(new URL(path, DIRECTORY_URL).href)).length };
  },
  lychee(directory, tempDirectory) {
    const flags = ['--offline', '--include-fragments', '--no-progress', '--root-dir', directory];
    return runTimed(tempDirectory, ['lychee', ...flags, join(directory, '**/*.html')]);
  },
};

/** Runs a crawler, and returns its timing and the pages, or an app's data files, that the server's log shows. */
export function runCrawler(command, site, networkDirectory, tempDirectory) {
  const log = join(networkDirectory, 'site.log');
  truncateSync(log);
  const run = runTimed(tempDirectory, command(site, tempDirectory));
  const pages = [...readFileSync(log, 'latin1').matchAll(/"GET (\S+?\.(?:html|json))\S* \S+ 200 /g)].map(
    ([, path]) => path,
  );
  return { ...run, pages: new Set(pages).add('/index.html') };
}

export function isInstalled(peer) {
  if (peer === 'bare Node') return true;
  if (!PEER_PACKAGES[peer]) return spawnSync(peer, ['--version']).status === 0;
  try {
    return Boolean(createRequire(import.meta.url).resolve(PEER_PACKAGES[peer]));
  } catch {
    return false;
  }
}

export function withTempDirectory(networkDirectory, use) {
  const tempDirectory = mkdtempSync(join(networkDirectory, 'run-'));
  try {
    return use(tempDirectory);
  } finally {
    rmSync(tempDirectory, { recursive: true });
  }
}

/** Runs `command`, and returns its elapsed time, processor time, peak memory and standard output. */
export function runTimed(tempDirectory, command) {
  const timingPath = join(tempDirectory, 'figures');
  const options = { encoding: 'utf8', maxBuffer: 1 << 30 };
  const { stdout, stderr, status } = spawnSync(
    '/usr/bin/time',
    ['-qo', timingPath, '-f', '%e %U %S %M', ...command],
    options,
  );
  // The peers report dead links by their exit codes.
  if (status !== 0 && command[0] === process.execPath) throw new Error(stderr);
  const [seconds, userSeconds, systemSeconds, kilobytes] = readFileSync(timingPath, 'utf8').split(' ').map(Number);
  return { seconds, cpuSeconds: userSeconds + systemSeconds, megabytes: kilobytes / 1024, stdout };
}

function writeList(tempDirectory, text) {
  const path = join(tempDirectory, 'list.txt');
  writeFileSync(path, text);
  return path;
}

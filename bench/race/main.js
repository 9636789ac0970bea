// Races linkledger against its peers, one program at a time, in a network namespace that no traffic can leave.
// usage: npm run bench -- [WORK...] [--runs 3] [--seed N]

import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { listInterfaceCommands } from './interfaces.js';
import { deep, hosts, LISTS, smallSites } from './lists.js';
import { APP_VIEWS, HUB_LINKS, SITE_DIRECTORIES, startMockNetwork, TREE_PAGES } from './network.js';
import {
  CHECKERS,
  CRAWLERS,
  DIRECTORY_CHECKERS,
  isInstalled,
  runCrawler,
  runTimed,
  withTempDirectory,
} from './programs.js';

const DEFAULT_WORKLOADS = {
  wild: (seed) => raceList(LISTS.wild(seed), ['lychee']),
  silent: (seed) => raceList(LISTS.silent(seed), ['lychee']),
  wide: (seed) => raceList(LISTS.wide(seed), ['lychee', 'bare Node']),
  deep: (seed) => raceList(LISTS.deep(seed), ['lychee', 'curl', 'bare Node']),
  site: () => raceSite('https://site.web.bench/', ['spider-rs', 'wget2']),
  app: () => raceSite('http://app.web.bench/', ['Crawlee'], APP_VIEWS + 1),
  python: () => raceDirectory(SITE_DIRECTORIES.python),
  postgres: () => raceDirectory(SITE_DIRECTORIES.postgres),
  ten: (seed) => raceList(deep(seed, 10), []),
  million: (seed) => raceList(deep(seed, 1_000_000), []),
};
const WORKLOADS = {
  ...DEFAULT_WORKLOADS,
  interfaces: timeInterfaces,
  hosts: () => raceList(hosts(1_000_000), []),
  tree: () => raceSite('https://tree.web.bench/', [], TREE_PAGES),
  hub: () => raceSite('https://hub.web.bench/', [], HUB_LINKS + 1),
  sites: (seed) => raceManySites(smallSites(seed, 5000)),
  'many-sites': (seed) => raceManySites(smallSites(seed, 40_000)),
  'silent-sites': (seed) => raceManySites(smallSites(seed, 1500), 3),
};

const { positionals, values: options } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: 'string', default: '3' },
    seed: { type: 'string', default: String(Date.now() % 100_000) },
    web: { type: 'string' },
  },
});
const workloads = positionals.length > 0 ? positionals : Object.keys(DEFAULT_WORKLOADS);
if (!workloads.every((workload) => workload in WORKLOADS))
  throw new Error(`The workloads are ${Object.keys(WORKLOADS).join(', ')}.`);
process.exit(options.web ? await race() : enterNamespaces());

/** Every server ends with the process namespace. */
function enterNamespaces() {
  const web = mkdtempSync(join(tmpdir(), 'linkledger-bench-'));
  const namespaces = ['--net', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const { status } = spawnSync('unshare', [...namespaces, ...process.argv, '--web', web], { stdio: 'inherit' });
  rmSync(web, { recursive: true });
  return status ?? 1;
}

async function race() {
  await startMockNetwork(options.web);
  console.log(
    `Node ${process.version}. Medians of ${options.runs} runs, from seed ${options.seed}. "wrong" is the most in any run.`,
  );
  for (const workload of workloads) {
    const rounds = Array.from({ length: Number(options.runs) }, (_, round) =>
      WORKLOADS[workload](Number(options.seed) + round),
    );
    const table = Object.keys(rounds[0]).map((name) => [name, summarize(rounds.map((round) => round[name]))]);
    console.log(workload);
    console.table(Object.fromEntries(table));
  }
  return 0;
}

function raceList(rows, peers) {
  const urls = rows.map(([url]) => url);
  const runs = selectPrograms(CHECKERS, peers).map(([name, check]) => {
    const run = withTempDirectory(options.web, (tempDirectory) => check(urls, tempDirectory));
    return [name, { ...run, wrong: run.works && rows.filter(([, works], index) => run.works[index] !== works).length }];
  });
  return Object.fromEntries(runs);
}

/** A crawl is wrong by the pages that it missed, of the site's known number or else of those that any program reached. */
function raceSite(site, peers, pageCount) {
  const runs = selectPrograms(CRAWLERS, peers).map(([name, command]) => [
    name,
    withTempDirectory(options.web, (tempDirectory) => runCrawler(command, site, options.web, tempDirectory)),
  ]);
  const total = pageCount ?? new Set(runs.flatMap(([, { pages }]) => [...pages])).size;
  return Object.fromEntries(runs.map(([name, run]) => [name, { ...run, wrong: total - run.pages.size }]));
}

/** Crawls `starts`, and `silentCount` more sites that accept a connection and never respond. */
function raceManySites(starts, silentCount = 0) {
  const silentStarts = Array.from({ length: silentCount }, (_, index) => `https://silent${index}.web.bench:8082/`);
  const list = join(options.web, 'sites.csv');
  writeFileSync(list, [...starts, ...silentStarts].join('\n'));
  return raceSite(list, [], 3 * starts.length + 1);
}

function raceDirectory(directory) {
  const runs = selectPrograms(DIRECTORY_CHECKERS, ['lychee']).map(([name, check]) => [
    name,
    withTempDirectory(options.web, (tempDirectory) => check(directory, tempDirectory)),
  ]);
  return Object.fromEntries(runs);
}

/** Times each command on a small and a large input, through every interface that has it. */
function timeInterfaces(seed) {
  const writeList = (rowCount) => {
    const path = join(options.web, `list-${rowCount}.csv`);
    writeFileSync(
      path,
      deep(seed, rowCount)
        .map(([url]) => `${url}\n`)
        .join(''),
    );
    return path;
  };
  const [smallSite, largeSite] = [smallSites(seed, 1)[0], 'https://site.web.bench/'];
  const smallDirectory = join(SITE_DIRECTORIES.python, 'faq');
  const jobs = [
    ['10 rows', 'check', writeList(10)],
    ['50,000 rows', 'check', writeList(50_000)],
    ['4 pages', 'crawl', smallSite, { external: false }],
    ['10,137 pages', 'crawl', largeSite, { external: false }],
    ['4 pages', 'orphans', smallSite, { files: smallDirectory }],
    ['10,137 pages', 'orphans', largeSite, { files: SITE_DIRECTORIES.java }],
    ['9 files', 'scan', smallDirectory, { external: false }],
    ['1,169 files', 'scan', SITE_DIRECTORIES.postgres, { external: false }],
  ];
  const runs = {};
  for (const [size, command, input, jobOptions] of jobs) {
    const out = join(options.web, 'out');
    for (const [name, args] of Object.entries(
      listInterfaceCommands({ command, input, options: { ...jobOptions, out } }),
    )) {
      runs[`${command}, ${size}, ${name}`] = runTimed(options.web, [process.execPath, ...args]);
      rmSync(out, { recursive: true });
    }
  }
  return runs;
}

function selectPrograms(programs, peers) {
  for (const peer of peers) if (!isInstalled(peer)) console.log(`${peer} is not installed, and is left out.`);
  return ['linkledger', ...peers.filter(isInstalled)].map((name) => [name, programs[name]]);
}

function summarize(runs) {
  const median = (figure) => runs.map((run) => run[figure]).sort((one, other) => one - other)[runs.length >> 1];
  return {
    seconds: median('seconds'),
    'CPU seconds': Number(median('cpuSeconds').toFixed(2)),
    MB: Math.round(median('megabytes')),
    ...(runs[0].wrong !== undefined && { wrong: Math.max(...runs.map(({ wrong }) => wrong)) }),
  };
}

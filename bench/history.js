// Times a long list's first run and the runs that are compared with it, and gives each one's peak memory.
// Usage: node bench/history.js [rows]

import { once } from 'node:events';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { measureCommand } from './measure.js';

const ROWS = Number(process.argv[2] ?? 1_000_000);
const SITES = 20;

/** One row in a hundred is broken: those that end in these digits. */
let brokenEnding = '00';

const sites = await Promise.all(Array.from({ length: SITES }, startSite));
const directory = mkdtempSync(join(tmpdir(), 'linkledger-'));
try {
  const getUrl = (_, row) => `http://127.0.0.1:${sites[row % SITES].address().port}/page/${row}\n`;
  writeFileSync(join(directory, 'list.csv'), `url\n${Array.from({ length: ROWS }, getUrl).join('')}`);
  await measure('first run');
  brokenEnding = '01';
  await measure('second run');
  await measure('--recheck problems, dropping run 1', '--recheck', 'problems', '--keep', '2');
  console.log(`load average: ${loadavg()[0].toFixed(1)}`);
} finally {
  for (const site of sites) site.close();
  rmSync(directory, { recursive: true });
}

async function startSite() {
  const site = createServer(({ url }, response) => {
    const status = url.endsWith(brokenEnding) || url === '/robots.txt' ? 404 : 200;
    response.writeHead(status, { 'content-type': 'text/html' }).end(`<title>Page ${url}</title>`);
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  return site;
}

async function measure(name, ...options) {
  const { figures, stderr } = await measureCommand(['check', 'list.csv', '--out', '.', ...options], directory);
  const ledgerMegabytes = Math.round(statSync(join(directory, 'ledger.sqlite')).size / 1e6);
  console.log(`${name}: ${figures}, a ledger of ${ledgerMegabytes} MB. ${/^Since.*/m.exec(stderr)?.[0] ?? ''}`);
}

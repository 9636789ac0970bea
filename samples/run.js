// Serves the sample site, and runs check, crawl, scan and orphans through the command line.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DEFAULT_PORT, readForPort, SITE_DIRECTORY, serveSample } from './server.js';

const PROGRAM = fileURLToPath(new URL('../bin/linkledger.js', import.meta.url));
const LIST = fileURLToPath(new URL('links.csv', import.meta.url));
const HANDBOOK = fileURLToPath(new URL('handbook.md', import.meta.url));
const OUT = join('output', 'sample');

// A ledger belongs to one site, and the port may differ from last time.
rmSync(OUT, { recursive: true, force: true });
mkdirSync(OUT, { recursive: true });

const { port, close } = await serveSample();
const site = `http://127.0.0.1:${port}/`;
console.log(`Serving ${relative('.', SITE_DIRECTORY)} at ${site}`);

await runCommand('check', prepareList(port));
await runCommand('crawl', site);
await runCommand('scan', relative('.', HANDBOOK));
await runCommand('orphans', site, '--files', relative('.', SITE_DIRECTORY));
close();
console.log(`\nThe results are in ${OUT}. Open report.html in any of its directories.`);

function prepareList(port) {
  if (port === DEFAULT_PORT) return relative('.', LIST);
  const copy = join(OUT, 'links.csv');
  writeFileSync(copy, readForPort(LIST, port));
  return copy;
}

async function runCommand(command, ...operands) {
  const args = [command, ...operands, '--out', join(OUT, command)];
  console.log(`\n$ linkledger ${args.join(' ')}`);
  // A proxy could not reach this machine's loopback.
  const env = { ...process.env, no_proxy: '127.0.0.1', NO_PROXY: '127.0.0.1' };
  const [code] = await once(spawn(process.execPath, [PROGRAM, ...args], { stdio: 'inherit', env }), 'close');
  if (code !== 0) process.exit(code ?? 1);
}

// Times a check with `--extract`, for selectors that match early in the page, late, throughout and never.
// It needs Debian's python3.11-doc. Usage: node bench/extract.js [rows] [case...]

import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { measureCommand } from './measure.js';

/** 46 KB. */
const PAGE = gzipSync(readFileSync('/usr/share/doc/python3.11/html/library/bisect.html'));
const HOST_COUNT = 10;
const SELECTORS = {
  early: 'h1',
  late: 'div.footer',
  throughout: 'a@href',
  never: '.price',
  positional: 'section > p:nth-of-type(2)',
};
const [rowCount = 3000, ...caseNames] = process.argv.slice(2);

const servers = Array.from({ length: HOST_COUNT }, () =>
  createServer(({ url }, response) => {
    if (url === '/robots.txt') response.writeHead(404).end();
    else response.writeHead(200, { 'content-type': 'text/html', 'content-encoding': 'gzip' }).end(PAGE);
  }).listen(0, '127.0.0.1'),
);
await Promise.all(servers.map((server) => once(server, 'listening')));
const directory = mkdtempSync(join(tmpdir(), 'linkledger-bench-'));
try {
  const formatRow = (_, row) => `http://127.0.0.1:${servers[row % HOST_COUNT].address().port}/page/${row}\n`;
  writeFileSync(join(directory, 'list.csv'), `url\n${Array.from({ length: rowCount }, formatRow).join('')}`);
  for (const name of caseNames.length > 0 ? caseNames : Object.keys(SELECTORS)) {
    const args = ['check', 'list.csv', '--out', name, '--extract', `value=${SELECTORS[name]}`];
    console.log(`${name} (${SELECTORS[name]}): ${(await measureCommand(args, directory)).figures}`);
  }
} finally {
  for (const server of servers) server.close();
  rmSync(directory, { recursive: true });
}

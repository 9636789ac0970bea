// Finds the orphans among files in directories of 50, over FTP: once straight through, and once with a kill part-way.
// It needs a build, and Python with pyftpdlib (Debian: python3-pyftpdlib).
// Usage: node bench/orphans.js [files]

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { readLedger } from '../dist/storage/ledger.js';
import { measureCommand, PROGRAM } from './measure.js';

const FILES_PER_DIRECTORY = 50;
const DIRECTORY_COUNT = Math.ceil(Number(process.argv[2] ?? 200_000) / FILES_PER_DIRECTORY);
const LINKS_PER_DIRECTORY = 4;
const FTP_SERVER = `
import sys
from pyftpdlib import authorizers, handlers, servers
handlers.FTPHandler.authorizer = authorizers.DummyAuthorizer()
handlers.FTPHandler.authorizer.add_anonymous(sys.argv[1])
server = servers.FTPServer(("127.0.0.1", 0), handlers.FTPHandler)
print(server.address[1], flush=True)
server.serve_forever()`;

const tempDirectory = mkdtempSync(join(tmpdir(), 'linkledger-bench-'));
const root = join(tempDirectory, 'site');
const served = writeSite();
const ftp = spawn('/usr/bin/python3', ['-c', FTP_SERVER, root], { stdio: ['ignore', 'pipe', 'ignore'] });
const httpServer = createServer(({ url }, response) => {
  const type = url.endsWith('/') ? 'text/html' : 'image/png';
  const headers = { 'content-type': type, 'last-modified': 'Mon, 01 Jan 2024 00:00:00 GMT' };
  response.writeHead(served.has(url) ? 200 : 404, headers).end(served.get(url));
});

try {
  const [[port]] = await Promise.all([once(ftp.stdout, 'data'), once(httpServer.listen(0, '127.0.0.1'), 'listening')]);
  const args = [
    'orphans',
    `http://127.0.0.1:${httpServer.address().port}/`,
    '--files',
    `ftp://127.0.0.1:${Number(port)}/`,
  ];
  const start = (out) =>
    spawn(process.execPath, [PROGRAM, ...args, '--out', join(tempDirectory, out)], { stdio: 'ignore' });
  const measure = async (out) => (await measureCommand([...args, '--out', out], tempDirectory)).figures;
  const read = (out, name) => readFileSync(join(tempDirectory, out, name), 'utf8');

  const figures = await measure('whole');
  const { files, orphans, addresses } = JSON.parse(read('whole', 'summary.json'));
  const expected = DIRECTORY_COUNT * (FILES_PER_DIRECTORY - LINKS_PER_DIRECTORY - 1);
  console.log(`${files.count} files and ${addresses} URLs: ${figures}, ${orphans.orphan.count} of ${expected} orphans`);

  const killed = start('resumed');
  while (countListedDirectories('resumed') < DIRECTORY_COUNT / 2 && killed.exitCode === null) await setTimeout(20);
  killed.kill('SIGKILL');
  await once(killed, 'close');
  const listedCount = countListedDirectories('resumed');
  const resumeFigures = await measure('resumed');
  const isSame = ['orphans.csv', 'files.csv'].every((name) => read('whole', name) === read('resumed', name));
  console.log(
    `Killed after ${listedCount} directories and resumed: ${resumeFigures}, ${isSame ? 'the same' : 'OTHER'} outputs`,
  );
  console.log(`Load average: ${loadavg()[0].toFixed(1)}`);
} finally {
  ftp.kill();
  httpServer.close().closeAllConnections();
  rmSync(tempDirectory, { recursive: true });
}

/** Writes the site, and returns the response body of each URL path. */
function writeSite() {
  const bodies = new Map();
  const directories = Array.from({ length: DIRECTORY_COUNT }, (_, index) => `directory${index}`);
  const writePage = (path, links) => {
    bodies.set(path, `<title>${path}</title>${links.map((link) => `<a href="${link}">.</a>`).join('')}`);
    writeFileSync(join(root, path, 'index.html'), bodies.get(path));
  };
  for (const directory of directories) {
    mkdirSync(join(root, directory), { recursive: true });
    const names = Array.from({ length: FILES_PER_DIRECTORY - 1 }, (_, index) => `${directory}-${index}.png`);
    for (const name of names) writeFileSync(join(root, directory, name), '');
    for (const name of names.slice(0, LINKS_PER_DIRECTORY)) bodies.set(`/${directory}/${name}`, '');
    writePage(`/${directory}/`, names.slice(0, LINKS_PER_DIRECTORY));
  }
  writePage(
    '/',
    directories.map((directory) => `${directory}/`),
  );
  return bodies;
}

function countListedDirectories(out) {
  try {
    const db = readLedger(join(tempDirectory, out));
    const count = db.prepare('SELECT count(*) FROM folders WHERE is_listed').pluck().get();
    db.close();
    return count;
  } catch {
    // The run has not made its ledger yet.
    return 0;
  }
}

// Uses the installed package as a stranger's program would. .ci/check-package compiles and runs it.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import { check, crawl, type Verdict } from 'linkledger';

/** Enough for a run to start its worker threads. */
const ROWS = 400;

const threadSpoke = once(process, 'worker').then(([worker]) => once(worker, 'message'));
const server = createServer(async (request, response) => {
  // A run would otherwise finish on its main thread, whether or not the others can start.
  if (request.url === `/${ROWS - 1}` && availableParallelism() > 1) await threadSpoke;
  response.writeHead(request.url === '/0' ? 404 : 200, { 'content-type': 'text/html' }).end('<h1>Hello</h1>');
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const site = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
const addresses = Array.from({ length: ROWS }, (_, number) => `${site}${number}`);

const verdicts: Verdict[] = [];
for await (const row of check(addresses, { timeout: '30s' })) verdicts.push(row.verdict);
assert.deepEqual(verdicts.sort(), ['broken', ...Array(ROWS - 1).fill('ok')]);

const headings: string[] = [];
for await (const page of crawl(site)) if (page.url === site) headings.push(page.$('h1').text());
assert.deepEqual(headings, ['Hello']);

// @ts-expect-error The options are typed.
check([], { perHost: true });

writeFileSync('links.csv', addresses.join('\n'));
const { stderr } = await promisify(execFile)('node_modules/.bin/linkledger', ['check', 'links.csv']);
assert.match(stderr, /399 ok, 1 broken/);
assert.match(readFileSync('output/links/report.html', 'utf8'), /<script type="module">/);
server.close().closeAllConnections();

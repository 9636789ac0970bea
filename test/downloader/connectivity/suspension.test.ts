import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { testConcurrently } from '../../support/concurrent-test.js';
import { type Handler, reply, startSite } from '../../support/http-server.js';
import { createTempDirectory, readCsv, startProgram } from '../../support/program.js';

const TIMEOUT_MS = 3000;

testConcurrently('a timeout during a suspension uses no retry, and the suspension is not part of time_ms', async () => {
  let requestCount = 0;
  // A timeout has one retry, so two suspensions would exhaust the attempts.
  const suspendTwice: Handler = async (request, response) => {
    if (++requestCount > 2) return reply(200)(request, response);
    program.child.kill('SIGSTOP');
    await setTimeout(TIMEOUT_MS + 500);
    program.child.kill('SIGCONT');
  };
  const site = await startSite({ '/': suspendTwice });
  const out = createTempDirectory();
  const program = startProgram(['check', '-', '--out', out, '--timeout', `${TIMEOUT_MS}ms`], { input: site.origin });
  expect((await program.ended).code).toBe(0);
  const [row] = readCsv(out, 'results.csv');
  expect(row.verdict).toBe('ok');
  expect(Number(row.time_ms)).toBeLessThan(TIMEOUT_MS);
});

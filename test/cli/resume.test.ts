import { existsSync, mkdirSync, readdirSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testConcurrently } from '../support/concurrent-test.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { countVerdicts, createNumberedUrls } from '../support/mock-network.js';
import { startProgram } from '../support/program.js';
import { createProject, waitUntil } from './project.js';

const EXPECTED_EXITS = {
  SIGINT: { code: 130, stderr: expect.stringContaining('Run the same command again to resume.') },
  SIGKILL: { code: null },
};

/** Starts a check of 20 rows, and resolves when all are committed except `/3`, which stalls until `stop`. */
async function startStalledCheck(routes = {}) {
  let isStalled = true;
  const site = await startSite({
    '/3': (request, response) => isStalled || reply(200)(request, response),
    '*': 200,
    ...routes,
  });
  const urls = createNumberedUrls(`${site.origin}/`, 20);
  const project = createProject(urls);
  const { child, ended } = project.start(['--timeout', '1h']);
  await waitUntil(() => site.count('/19'));
  await waitUntil(async () => /\b1 pending/.test((await project.run(['status', project.out])).stdout));
  const stop = (signal: NodeJS.Signals) => {
    isStalled = false;
    child.kill(signal);
    return ended;
  };
  return { ...project, site, urls, stop };
}

for (const [signal, expectedExit] of Object.entries(EXPECTED_EXITS)) {
  testConcurrently(
    `after ${signal} while checking, only in-flight and inconclusive URLs are requested again`,
    async () => {
      let isRateLimiting = true;
      const rateLimitedSite = await startSite((request, response) =>
        reply(isRateLimiting ? 429 : 200, 'Page', { 'retry-after': '86400' })(request, response),
      );
      const { site, stop, check, run, readResults, out } = await startStalledCheck({
        '/5': redirect(rateLimitedSite.origin),
        '/6': 404,
      });
      expect(await stop(signal)).toMatchObject(expectedExit);
      expect((await run(['status', out])).stdout).toContain('was stopped');
      writeFileSync(join(out, 'results.csv'), 'id,url\r\n7,https://exa');
      isRateLimiting = false;

      expect(await check()).toMatchObject({ code: 0, stderr: expect.stringContaining('Resuming run 1.') });
      expect(countVerdicts(readResults())).toEqual({ ok: 19, 'broken http_error': 1 });
      expect(createNumberedUrls('/', 20).filter((path) => site.count(path) > 1)).toEqual(['/3', '/5']);
    },
  );

  testConcurrently(`after ${signal} while loading, the whole list is loaded again`, async () => {
    const site = await startSite({ '*': 200 });
    const { cwd, out, run, readResults } = createProject([]);
    const input = `${site.origin}/\n`.repeat(3000);
    const { child, ended } = startProgram(['check', '-'], { cwd, input, keepsInputOpen: true });
    await waitUntil(() => existsSync(join(out, 'ledger.sqlite-wal')));
    child.kill(signal);
    expect(await ended).toMatchObject(expectedExit);

    expect(await run(['check', '-'], { input })).toMatchObject({ code: 0 });
    expect(countVerdicts(readResults())).toEqual({ ok: 3000 });
  });
}

testConcurrently('during a run, status and export work and a second writer is rejected', async () => {
  const { run, check, readResults, out } = await startStalledCheck();
  expect((await run(['status', out])).stdout).toContain('is running');
  expect(await run(['export', out])).toMatchObject({ code: 0, stderr: expect.stringContaining('1 row is pending') });
  expect(countVerdicts(readResults())).toEqual({ ok: 19, pending: 1 });
  expect(await check()).toMatchObject({ code: 2, stderr: expect.stringContaining('Another linkledger is writing') });
});

testConcurrently('a list that was edited is read again, and only its new URLs are requested', async () => {
  const { site, urls, stop, check, readResults, writeList } = await startStalledCheck();
  await stop('SIGKILL');
  const edited = [`${site.origin}/new`, ...urls.slice(10).reverse()];
  writeList(edited);
  const requestCount = site.requests.length;

  await check();
  expect(readResults().map(({ url, verdict }) => [url, verdict])).toEqual(edited.map((url) => [url, 'ok']));
  expect(site.requests.slice(requestCount).map(({ path }) => path)).toEqual(['/new', '/robots.txt']);
});

testConcurrently('an option that would change results is rejected until --restart', async () => {
  const { site, stop, check } = await startStalledCheck();
  await stop('SIGKILL');
  expect(await check(['--accept', '403'])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/--accept.*--restart/),
  });
  expect(await check(['--accept', '403', '--restart'])).toMatchObject({ code: 0 });
  expect(site.count('/0')).toBe(2);
});

test.each(Object.entries(EXPECTED_EXITS))(
  'after %s while exporting, the outputs are written with no new request',
  async (signal, expectedExit) => {
    const site = await startSite({ '*': 200 });
    const { start, check, readResults, out } = createProject(Array(40_000).fill(site.origin));
    mkdirSync(out, { recursive: true });
    const { child, ended } = start(['--format', 'json,jsonl,conn-checker,junit']);
    const watcher = watch(out, (_, name) => name.startsWith('.') && child.kill(signal));
    expect(await ended.finally(() => watcher.close())).toMatchObject(expectedExit);
    expect(existsSync(join(out, 'results.csv'))).toBe(false);

    expect(await check()).toMatchObject({ code: 0, stderr: expect.stringContaining('Resuming run 1.') });
    expect(countVerdicts(readResults())).toEqual({ ok: 40_000 });
    expect(site.count('/')).toBe(1);
    expect(readdirSync(out).filter((name) => name.startsWith('.writing-'))).toEqual([]);
  },
);

test('20,000 rows killed five times give every row, with under 1,000 requests repeated for each kill', async () => {
  const isMissing = (url: string) => url.endsWith('7');
  let program: ReturnType<typeof startProgram>;
  let requestCount = 0;
  const handleRequest = (request, response) => {
    if (++requestCount % 3000 === 0 && requestCount <= 15_000) program.child.kill('SIGKILL');
    reply(isMissing(request.url) ? 404 : 200, html(request.url))(request, response);
  };
  const sites = await Promise.all(Array.from({ length: 20 }, () => startSite(handleRequest)));
  const urls = sites.flatMap(({ origin }) => createNumberedUrls(`${origin}/`, 1000));
  const { start, readResults } = createProject(urls);

  const codes = [];
  while (codes.length < 6) {
    program = start();
    codes.push((await program.ended).code);
  }
  expect(codes).toEqual([null, null, null, null, null, 0]);
  expect(readResults().map(({ id, url, verdict, title }) => `${id} ${url} ${verdict} ${title}`)).toEqual(
    urls.map((url, index) => `${index + 1} ${url} ${isMissing(url) ? 'broken' : 'ok'} ${new URL(url).pathname}`),
  );
  expect(requestCount - urls.length).toBeLessThan(5 * 1000);
}, 180_000);

import { expect, test } from 'vitest';
import { html, reply, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram, startProgram } from '../support/program.js';

const withHeapLimit = (megabytes) => ({ env: { NODE_OPTIONS: `--max-old-space-size=${megabytes}` } });

test('a crawl that is killed repeatedly produces the rows of an uninterrupted one, and repeats few requests', async () => {
  const [PAGE_COUNT, KILL_COUNT] = [1500, 2];
  let onRequest = () => {};
  const site = await startSite((request, response) => {
    onRequest();
    const index = Number(request.url.slice(1));
    const links = [2 * index + 1, 2 * index + 2, (index * 7919) % PAGE_COUNT]
      .filter((target) => target < PAGE_COUNT)
      .map((target) => `/${target || ''}`);
    reply(index % 97 === 96 || Number.isNaN(index) ? 404 : 200, html(`Page ${index}`, ...links))(request, response);
  });
  const readRows = (out) => readCsv(out, 'results.csv').map(({ time_ms, checked_at, ...row }) => row);
  const [referenceOut, resumedOut] = [createTempDirectory(), createTempDirectory()];
  await runProgram(['crawl', site.origin, '--out', referenceOut]);
  const referenceRequestCount = site.requests.splice(0).length;

  for (let kill = 1; kill <= KILL_COUNT; kill++) {
    const { child, ended } = startProgram(['crawl', site.origin, '--out', resumedOut]);
    onRequest = () => site.requests.length > (referenceRequestCount * kill) / (KILL_COUNT + 1) && child.kill('SIGKILL');
    expect((await ended).code).toBe(null);
  }
  onRequest = () => {};
  expect((await runProgram(['crawl', site.origin, '--out', resumedOut])).code).toBe(0);

  expect(readRows(resumedOut)).toEqual(readRows(referenceOut));
  expect(referenceRequestCount).toBeGreaterThan(PAGE_COUNT * 0.8);
  expect(site.requests.length - referenceRequestCount).toBeLessThan(KILL_COUNT * 300);
});

test('short URL and anchor strings do not retain their large pages in memory', async () => {
  const PAGE_COUNT = 100;
  const filler = `<p>${'word '.repeat(200_000)}</p>`;
  const createName = (index) => `${index}`.padStart(40, 'a');
  const site = await startSite((request, response) => {
    const index = Number(/\d+/.exec(request.url)?.[0] ?? 0);
    const page = `${html(createName(index), `http://${request.headers.host}/${createName(Math.min(index + 1, PAGE_COUNT))}`)}<h1 id=${createName(index)}>`;
    reply(request.url.includes('.') ? 404 : 200, page + filler)(request, response);
  });
  const { code, stderr } = await runProgram(['crawl', site.origin, '--out', createTempDirectory()], withHeapLimit(72));
  expect([code, stderr]).toEqual([0, expect.stringContaining(`${PAGE_COUNT + 1} ok`)]);
});

test('a page with 100,000 links is processed fully within a small heap', async () => {
  const links = Array.from({ length: 100_000 }, (_, index) => `<a href="/item/${index}">Item ${index}</a>`);
  const site = await startSite({ '/': links.join('') });
  const args = ['crawl', site.origin, '--max-urls', '3', '--out', createTempDirectory()];
  const { code, stderr } = await runProgram(args, withHeapLimit(160));
  expect([code, stderr]).toEqual([0, expect.stringContaining('100,001 URLs')]);
});

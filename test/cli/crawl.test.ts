import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { html, reply, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram } from '../support/program.js';

test('a crawl that is large enough for threads finds every page once, within --per-host', async () => {
  const pageCount = 1500;
  const site = await startSite(async (request, response) => {
    const number = Number(/^\/(\d*)$/.exec(request.url)?.[1] ?? pageCount);
    if (number >= pageCount) return reply(404)(request, response);
    const childNumbers = Array.from({ length: 20 }, (_, index) => number * 20 + index + 1).filter((n) => n < pageCount);
    await setTimeout(2);
    reply(200, html(`Page ${number}`, '/', ...childNumbers.map((n) => `/${n}`)))(request, response);
  });
  const outputDirectory = createTempDirectory();

  expect(await runProgram(['crawl', site.origin, '--per-host', '3', '--out', outputDirectory])).toMatchObject({
    code: 0,
  });
  const rows = readCsv(outputDirectory, 'results.csv');
  expect(rows).toHaveLength(pageCount);
  expect(rows.filter(({ url, title }) => title !== `Page ${Number(new URL(url).pathname.slice(1))}`)).toEqual([]);
  expect(rows[0]).toMatchObject({ in_links: String(pageCount - 1) });
  expect(site.requests.filter(({ path }) => /^\/\d*$/.test(path))).toHaveLength(pageCount);
  expect(site.load.peak).toBe(3);
});

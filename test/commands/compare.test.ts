import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { compareCrawls } from '../../src/commands/compare.js';
import { runCrawl } from '../support/crawls.js';
import { html, redirect, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram } from '../support/program.js';

async function crawlRoutes(routes, options = {}) {
  const home = `<title>Home</title><main>Welcome</main>${html('', ...Object.keys(routes))}`;
  const { origin } = await startSite({ '/': home, ...routes });
  return (await runCrawl(`${origin}/`, options)).out;
}

const readDifferences = (directory) => readCsv(directory, 'differences.csv').map((row) => Object.values(row).join('|'));

test('two sites on different origins are matched by path', async () => {
  const unchangedRoutes = { '/same': '<link rel="canonical" href="/same"><p>Text', '/alias': redirect('/same', 301) };
  const before = await crawlRoutes({
    ...unchangedRoutes,
    '/broken': '<p>Text',
    '/edited': '<title>Old</title><meta name="description" content="Old"><h1>Old</h1>',
    '/hidden': '<p>Text',
    '/moved': '<p>Text',
    '/removed': '<p>Text',
  });
  const after = await crawlRoutes({
    ...unchangedRoutes,
    '/added': '<p>Text',
    '/broken': 404,
    '/edited': '<title>New</title><meta name="description" content="New"><h1>New text</h1>',
    '/hidden': '<link rel="canonical" href="/same"><p>Text',
    '/moved': redirect('/same', 301),
  });

  const { code, stderr } = await runProgram(['compare', before, after]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining('1 page added, 1 removed.') });
  expect(readDifferences(after)).toEqual([
    '/added|page|absent|present',
    '/broken|status|200|404',
    '/edited|title|Old|New',
    '/edited|description|Old|New',
    '/edited|h1|Old|New text',
    expect.stringMatching(/^\/edited\|content\|1 word, hash \w+\|2 words, hash \w+$/),
    '/hidden|canonical||/same',
    '/hidden|indexable|true|false',
    '/moved|status|200|301',
    '/moved|redirect||/same',
    '/removed|page|present|absent',
  ]);
});

test('a page that an incomplete crawl lacks is not reported as absent', async () => {
  const routes = { '/a': html('A', '/b'), '*': html('B') };
  const [before, after] = [await crawlRoutes(routes), await crawlRoutes(routes, { depth: 1 })];
  await compareCrawls(before, after);
  expect(readDifferences(after)).toEqual([
    expect.stringMatching(/^\/b\|(page\|present\|not reached|status\|200\|limit)$/),
  ]);
});

test('a ledger of format 1 is read without being migrated', async () => {
  const [before, out] = [createTempDirectory(), createTempDirectory()];
  const ledger = gunzipSync(readFileSync(new URL('../storage/fixtures/format-1-orphans.sqlite.gz', import.meta.url)));
  writeFileSync(join(before, 'ledger.sqlite'), ledger);

  const { removedCount } = await compareCrawls(before, await crawlRoutes({}), { out });
  const homeFields = readCsv(out, 'differences.csv').flatMap(({ path, field }) => (path === '/' ? field : []));
  expect(removedCount).toBeGreaterThan(0);
  expect(homeFields).toContain('title');
  expect(homeFields).not.toContain('content');
  expect(readFileSync(join(before, 'ledger.sqlite')).equals(ledger)).toBe(true);
});

test("a missing argument, a directory without a ledger and a file of the user's are refused", async () => {
  const directory = await crawlRoutes({});
  expect(await runProgram(['compare', directory])).toMatchObject({ code: 2 });
  await expect(compareCrawls(directory, createTempDirectory())).rejects.toThrow('holds no ledger.sqlite');

  writeFileSync(join(directory, 'differences.csv'), 'notes');
  await expect(compareCrawls(directory, directory)).rejects.toThrow('is not an output of compare');
  expect(readFileSync(join(directory, 'differences.csv'), 'utf8')).toBe('notes');
});

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { check, crawl } from '../../src/index.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

const serveInfiniteTree = (request, response) => {
  const number = Number(request.url.slice(1)) || 0;
  reply(200, html(`Page ${number}`, `/${2 * number + 1}`, `/${2 * number + 2}`))(request, response);
};

test('check yields a typed result for every row, and requests equal URLs once', async () => {
  const site = await startSite({ '/a': html('A') });
  const run = check([{ id: 'x', url: `${site.origin}/a` }, `${site.origin}/a#top`, `${site.origin}/b`, 'n/a']);
  const rows = [];
  for await (const { position, id, verdict, title } of run) rows[position - 1] = [id, verdict, title];

  expect(rows).toEqual([
    ['x', 'ok', 'A'],
    ['2', 'ok', 'A'],
    ['3', 'broken', ''],
    ['4', 'invalid', ''],
  ]);
  expect(site.count('/a')).toBe(1);
  expect(await run.finish()).toMatchObject({ files: [], summary: { rows: 4, state: 'finished' } });
});

test("a signal stops a check with the signal's reason", async () => {
  const abortController = new AbortController();
  const site = await startSite(() => abortController.abort(new Error('Enough.')));
  await expect(check([site.origin], { signal: abortController.signal }).finish()).rejects.toThrow('Enough.');
});

test('an invalid option is rejected synchronously, by name', () => {
  expect(() => check([], { timeout: 'soon' })).toThrow(
    '--timeout needs a duration such as 10s, of up to 1h, not "soon".',
  );
  expect(() => check('http://localhost:1/')).toThrow('Put a single URL in an array.');
  expect(() => check([], { depth: 1 })).toThrow('check has no option "depth".');
});

test('crawl yields each page with its headers, body, links and cheerio', async () => {
  const site = await startSite({ '/': html('Home', '/old#part'), '/old': redirect('/new'), '/new': '<h1>New</h1>' });
  const pages = [];
  for await (const page of crawl(site.origin)) pages.push(page);

  expect(pages[0].links).toEqual([{ url: `${site.origin}/old`, element: 'a', text: '/old#part', fragment: 'part' }]);
  expect(pages[1]).toMatchObject({ finalUrl: `${site.origin}/new`, status: 200, body: '<h1>New</h1>' });
  expect(pages[1].headers['content-type']).toBe('text/html');
  expect(pages[1].$('h1').text()).toBe('New');
  expect(site.count('/new')).toBe(1);
});

test('a slow consumer slows a crawl, and leaving the loop stops it', async () => {
  const site = await startSite(serveInfiniteTree);
  let pageCount = 0;
  for await (const _ of crawl(site.origin)) {
    await setTimeout(100);
    if (++pageCount === 5) break;
  }
  const requestCount = site.requests.length;
  await setTimeout(200);

  expect(requestCount).toBeLessThan(60);
  expect(site.requests).toHaveLength(requestCount);
});

test('a list that an output would replace is rejected and not modified', async () => {
  const out = createTempDirectory();
  const list = join(out, 'results.csv');
  writeFileSync(list, 'url\nhttp://127.0.0.1/\n');

  await expect(check(list, { out }).finish()).rejects.toThrow('An output would replace the list');
  expect(readFileSync(list, 'utf8')).toBe('url\nhttp://127.0.0.1/\n');
});

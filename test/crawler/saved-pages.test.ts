import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { crawl } from '../../src/index.js';
import { queryLedger, runCrawl, startMockNetwork } from '../support/crawls.js';
import { writeTree } from '../support/file-tree.js';
import { html, redirect, reply } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

const listFiles = (directory) =>
  readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name).slice(directory.length + 1))
    .sort();

test("the site's own HTML is saved byte for byte, in a tree that mirrors the URLs", async () => {
  const latin1Body = Buffer.from('<meta charset=windows-1252>caf\xe9', 'latin1');
  const { runEnvironment } = await startMockNetwork({
    'site.test': {
      '/': html('Home', '/old', '/a/b.html', '/list?page=2', '/gone', '/a.css', '//other.test/'),
      '/old': redirect('/docs/'),
      '/docs/': html('Docs'),
      '/a/b.html': reply(200, latin1Body),
      '/list?page=2': html('List'),
      '/a.css': reply(200, '', { 'content-type': 'text/css' }),
    },
    'other.test': { '/': html('Other') },
  });
  const { out } = await runCrawl('http://site.test', { savePages: true }, runEnvironment);

  expect(listFiles(join(out, 'pages'))).toEqual(
    ['a/b.html', 'docs/index.html', 'index.html', 'list@page=2.html'].map((path) => `site.test/${path}`),
  );
  expect(readFileSync(join(out, 'pages/site.test/a/b.html'))).toEqual(latin1Body);
});

test('unsafe and colliding URLs each get a distinct file inside the tree, in every run', async () => {
  const paths = [
    ...[
      '/..%2f..%2f..%2fescape',
      '/%2e%2e%5c%2e%2e%5cescape',
      '/..%2F/..%2f/..%2F../x',
      '/?../../../x',
      '/a%00b',
      '/C:%5Cx',
      '/con',
      '/%ff',
      '/%fe',
    ],
    ...[
      '/a',
      '/a/',
      '/A',
      '/a.html',
      '/a.html/b',
      '/a/index.html',
      '/a?',
      '/a?x',
      '/a@x',
      '/a//b',
      '/a/_/b',
      '/index.html',
      '/.draft',
      '/.draft/a',
    ],
    ...['/%C3%A9', '/e%CC%81', `/${'n'.repeat(400)}1`, `/${'n'.repeat(400)}2`],
    `/${Array.from({ length: 30 }, (_, index) => `${index}`.padEnd(150, 'd')).join('/')}`,
  ];
  const { runEnvironment } = await startMockNetwork({
    'site.test': {
      '/': html('Home', ...paths),
      '*': (request, response) => reply(200, request.url)(request, response),
    },
  });
  const parent = createTempDirectory();
  const out = join(parent, 'run');
  for (const run of [1, 2]) {
    await runCrawl('http://site.test', { savePages: true, out }, runEnvironment);
    const saved = queryLedger(
      out,
      `SELECT url, saved_path AS path FROM crawl_results WHERE run = ${run} AND depth = 1`,
    );

    expect(new Set(saved.map(({ path }) => path.normalize().toLowerCase())).size).toBe(paths.length);
    for (const { url, path } of saved) expect(url).toContain(`site.test${readFileSync(join(out, path))}`);
    expect(listFiles(join(out, 'pages/site.test'))).toHaveLength(paths.length + 1);
    expect(readdirSync(parent)).toEqual(['run']);
  }
});

test('savePages without an output directory throws', () => {
  expect(() => crawl('http://site.test', { savePages: true })).toThrow('--save-pages needs --out.');
});

test('a file under pages/ that linkledger did not write is kept, and the page gets another name', async () => {
  const { runEnvironment } = await startMockNetwork({ 'site.test': { '/': html('Home') } });
  const out = writeTree({ 'pages/site.test/index.html': 'Handwritten' });
  for (let runCount = 0; runCount < 2; runCount++)
    await runCrawl('http://site.test', { savePages: true, out }, runEnvironment);

  expect(listFiles(join(out, 'pages'))).toEqual(['site.test/index.html', 'site.test/index~1.html']);
  expect(readFileSync(join(out, 'pages/site.test/index.html'), 'utf8')).toBe('Handwritten');
});

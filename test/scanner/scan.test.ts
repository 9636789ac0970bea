import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scan } from '../../src/index.js';
import { writeTree } from '../support/file-tree.js';
import { startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram } from '../support/program.js';

async function collectLinks(inputs, options = {}) {
  const links = [];
  for await (const link of scan(inputs, options)) links.push(link);
  return links;
}

test('lists missing files and anchors by line, with the nearest name', async () => {
  const cwd = writeTree({
    'README.md':
      '# Top\n[a](docs/Guide.md) [b](docs/guide.md#instal)\n[c](docs/guide.md#Install) [d](docs#index)\n[e](docs/gide.md)',
    'docs/guide.md': '## Install\n[up](../README.md#top) [page](/guide) [issues](../../../issues)',
    'docs/README.md': '# Index',
    'page.html': '<p>\n<a href="gone.html">x</a>',
  });
  const { code, stderr } = await runProgram(['scan', '.', '--root', 'docs', '--fail-on', 'broken'], { cwd });

  expect(code).toBe(1);
  expect(stderr.split('\n').slice(0, 4)).toEqual([
    'README.md:2:1: broken: docs/Guide.md: There is no file with this letter case. Did you mean docs/guide.md?',
    'README.md:4:1: broken: docs/gide.md: There is no such file. Did you mean docs/guide.md?',
    'page.html:2:10: broken: gone.html: There is no such file.',
    'README.md:2:20: missing_anchor: It links to docs/guide.md#instal, but that page has no such anchor. Did you mean #install?',
  ]);
  expect(readCsv(cwd, 'output/scan/broken-links.csv')).toMatchObject([
    { page: 'README.md', reason: 'missing_file', text: 'a', line: '2', column: '1' },
    { line: '4' },
    { page: 'page.html' },
  ]);
  expect(readCsv(cwd, 'output/scan/issues.csv')).toMatchObject([{ url: 'README.md', line: '2', column: '20' }]);
});

test('obeys nested .gitignore files, except for a path that is named', async () => {
  const link = '[a](#top)';
  const root = writeTree({
    '.git/': '',
    '.gitignore': 'build/\n*.draft.md\n',
    'build/a.md': link,
    'docs/.gitignore': '!keep.draft.md\n',
    'docs/b.md': link,
    'docs/c.draft.md': link,
    'docs/keep.draft.md': link,
    'docs/d.rst': 'See http://a.test/.',
    'node_modules/e.md': link,
  });
  const listPages = async (input) =>
    (await collectLinks(join(root, input), { external: false })).map(({ page }) => page.split('/').at(-1));

  expect(await listPages('.')).toEqual(['b.md', 'keep.draft.md']);
  expect(await listPages('docs/**')).toEqual(['b.md', 'keep.draft.md']);
  expect(await listPages('**/*.rst')).toEqual(['d.rst']);
  expect(await listPages('build')).toEqual(['a.md']);
  await expect(listPages('absent.md')).rejects.toThrow('there is no such file or directory');
});

test('requests each URL once, checks its anchors, and reuses results under maxAge', async () => {
  const site = await startSite({
    '/page': '<title>Page</title><h1 id="usage">Usage</h1><p>Text</p>',
    '/plain': '<p>Text</p>',
  });
  const links = ['page#usage', 'page#usge', 'gone', 'plain'].map((path) => `<${site.origin}/${path}>`);
  const path = join(writeTree({ 'a.md': links.join('\n') }), 'a.md');
  const options = { out: createTempDirectory(), maxAge: '1h' };

  expect((await collectLinks(path, options)).map(({ line, verdict }) => `${line} ${verdict}`)).toEqual([
    '1 ok',
    '2 ok',
    '3 broken',
    '4 ok',
  ]);
  expect(readCsv(options.out, 'issues.csv')).toMatchObject([{ line: '2', detail: expect.stringContaining('#usage?') }]);
  writeFileSync(path, links.toSpliced(1, 1).join('\n'));
  await scan(path, options).finish();
  expect(['/page', '/plain', '/gone'].map(site.count)).toEqual([1, 1, 2]);
});

test('a resumed scan reads edited files again, and keeps the responses that it has', async () => {
  const controller = new AbortController();
  const site = await startSite({
    '/fast': '<p id="a">Text</p>',
    '/slow': (_, response) => controller.signal.aborted && response.end('Text'),
  });
  const text = `<${site.origin}/fast#b> <${site.origin}/slow>`;
  const path = join(writeTree({ 'a.md': `${text} [x](gone.md)` }), 'a.md');
  const out = createTempDirectory();
  const onProgress = ({ verdicts }) => verdicts.pending === 1 && controller.abort();
  await expect(scan(path, { out, signal: controller.signal, onProgress }).finish()).rejects.toThrow();

  writeFileSync(path, text);
  const { summary } = await scan(path, { out }).finish();
  expect(summary).toMatchObject({ run: 1, verdicts: { ok: 3, broken: 0 }, crawl: { issues: { missing_anchor: 1 } } });
  expect(site.count('/fast')).toBe(1);
});

test('reads UTF-16 and documents, and reports a file that it cannot read', async () => {
  const root = writeTree({
    'a.md': Buffer.from('\ufeff[a](http://a.test/)', 'utf16le'),
    'b.rtf': String.raw`{\rtf1{\field{\*\fldinst HYPERLINK "http://b.test/"}{\fldrslt b}}}`,
    'c.md': 'x\0y',
  });
  const out = createTempDirectory();
  expect(await collectLinks(root, { external: false, out })).toMatchObject([
    { url: 'http://a.test/', line: 1, column: 1 },
    { url: 'http://b.test/', line: null },
  ]);
  expect(JSON.parse(readFileSync(join(out, 'summary.json'), 'utf8')).crawl.complete).toBe(false);
});

test('a directory crawl lists its problems by file and line', async () => {
  const cwd = writeTree({ 'dist/index.html': '<title>Home</title>\n<p><a href="gone">x</a>\n<a href="#y">y</a>' });
  const { stderr } = await runProgram(['crawl', 'dist'], { cwd });
  expect(stderr).toMatch(/^dist\/index.html:2:13: broken: http:\/\/localhost\/gone: /m);
  expect(stderr).toMatch(/^dist\/index.html:3:10: missing_anchor: /m);
});

test('check points to scan for a Markdown file', async () => {
  const { code, stderr } = await runProgram(['check', 'README.md'], { cwd: writeTree({ 'README.md': 'x' }) });
  expect([code, stderr]).toEqual([2, expect.stringContaining('linkledger scan README.md')]);
});

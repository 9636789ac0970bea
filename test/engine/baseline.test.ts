import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check, crawl, scan } from '../../src/index.js';
import { writeTree } from '../support/file-tree.js';
import { html, startSite } from '../support/http-server.js';
import { createTempDirectory, runProgram } from '../support/program.js';

const readEntries = (path) => readFileSync(path, 'utf8').trim().split('\n').slice(1);

test('known problems pass when their lines move, new ones fail, and fixed ones are reported', async () => {
  const cwd = writeTree({ 'my page.md': '[a](b.md) [c](#d)' });
  const args = ['scan', '.', '--baseline', 'known.txt', '--fail-on', 'new,error'];
  expect(await runProgram([...args, '--update-baseline'], { cwd })).toMatchObject({ code: 0 });
  expect(readEntries(join(cwd, 'known.txt'))).toEqual([
    'broken my%20page.md b.md',
    'missing_anchor my%20page.md my page.md#d',
  ]);

  writeFileSync(join(cwd, 'my page.md'), '# E\n\n[c](#d)\n[f](g.md)');
  const { code, stderr } = await runProgram(args, { cwd });
  expect(code).toBe(1);
  expect(stderr).toContain('1 entry no longer applies, which --update-baseline removes:\n  broken my%20page.md b.md');
  expect(stderr).toMatch(/my page.md:3:1: missing_anchor: .* \(in the baseline\)/);
  expect(stderr).toContain('--fail-on was met: new.');
});

test('new fails on every run of a list until the URL is in the baseline', async () => {
  const urls = [`${(await startSite({ '/': 'Home' })).origin}/gone`];
  const baseline = join(writeTree({ 'known.txt': '' }), 'known.txt');
  const runCheck = async (options = {}) =>
    (await check(urls, { baseline, failOn: 'new', ...options }).finish()).failedOn;
  const out = createTempDirectory();
  expect([await runCheck({ out }), await runCheck({ out })]).toEqual([['new'], ['new']]);
  await runCheck({ updateBaseline: true });
  expect(await runCheck()).toEqual([]);
});

test("a crawl's known issues are no JUnit failures", async () => {
  const { origin } = await startSite({ '/': html('Home') });
  const out = createTempDirectory();
  const options = {
    baseline: join(createTempDirectory(), 'known.txt'),
    failOn: 'missing_description',
    format: 'junit',
  };
  await crawl(origin, { ...options, updateBaseline: true }).finish();
  expect((await crawl(origin, { ...options, out }).finish()).failedOn).toEqual([]);
  expect(readFileSync(join(out, 'junit.xml'), 'utf8')).toContain('failures="0"');
});

test('an update keeps the entries that the run did not check', async () => {
  const { origin } = await startSite({ '/': 'Home' });
  const root = writeTree({ 'a.md': `<${origin}/gone>`, 'b.md': '[x](gone.md)' });
  const options = { baseline: join(root, 'known'), updateBaseline: true };
  await scan(root, options).finish();
  await scan(join(root, 'a.md'), { ...options, external: false }).finish();
  expect(readEntries(options.baseline)).toHaveLength(2);
});

test('refuses a missing baseline, and never overwrites another kind of file', async () => {
  const path = join(writeTree({ 'a.md': 'Some text' }), 'a.md');
  await expect(scan(path, { baseline: `${path}.txt` }).finish()).rejects.toThrow('Add --update-baseline');
  await expect(scan(path, { baseline: path, updateBaseline: true }).finish()).rejects.toThrow('Line 1 of --baseline');
  await expect(scan(path, { updateBaseline: true }).finish()).rejects.toThrow('needs --baseline');
});

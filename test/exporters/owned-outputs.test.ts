import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exportRun } from '../../src/commands/export.js';
import { getSupportedFormats } from '../../src/exporters/exporters.js';
import { MANIFEST_FILE } from '../../src/exporters/output-manifest.js';
import { removeOwnedOutputs } from '../../src/exporters/owned-outputs.js';
import { check, crawl, findOrphans, UsageError } from '../../src/index.js';
import { html, startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

async function createFixture() {
  const site = await startSite({ '/': html('Home', '/missing') });
  const out = createTempDirectory();
  const documentRoot = createTempDirectory();
  fs.writeFileSync(join(documentRoot, 'index.html'), 'Home');
  return {
    out,
    check: (options = {}) => check([site.origin], { out, ...options }).finish(),
    crawl: (options = {}) => crawl(site.origin, { out, ...options }).finish(),
    orphans: (options = {}) => findOrphans(site.origin, { out, files: documentRoot, ...options }).finish(),
    readFile: (name) => fs.readFileSync(join(out, name), 'utf8'),
    writeFile: (name, text) => fs.writeFileSync(join(out, name), text),
    listFiles: () =>
      fs
        .readdirSync(out)
        .filter((name) => !/^(ledger)?\./.test(name))
        .sort(),
    requests: site.requests,
  };
}

test.each(['sitemap.xml', 'report.html', 'summary.json'])("a user's %s is refused before any request", async (name) => {
  const { out, crawl, readFile, writeFile, requests } = await createFixture();
  writeFile(name, 'Handwritten');
  await expect(crawl()).rejects.toThrow(`would replace ${name}`);
  expect([fs.readdirSync(out), readFile(name), requests]).toEqual([[name], 'Handwritten', []]);
});

test('a file that the user adds later is neither deleted nor replaced', async () => {
  const { out, crawl, readFile, writeFile } = await createFixture();
  await crawl();
  for (const name of ['sitemap-2024.xml', 'junit.xml']) writeFile(name, 'Handwritten');
  await crawl();
  await expect(crawl({ format: 'junit' })).rejects.toThrow(UsageError);
  await expect(exportRun(out, { format: 'junit' })).rejects.toThrow('would replace junit.xml');
  removeOwnedOutputs(out);
  expect(['sitemap-2024.xml', 'junit.xml'].map(readFile)).toEqual(['Handwritten', 'Handwritten']);
  expect(fs.existsSync(join(out, 'results.csv'))).toBe(false);
});

test('an edited output is kept under another name, and a touched one is not', async () => {
  const { out, check, readFile, writeFile, listFiles } = await createFixture();
  await check({ format: 'junit' });
  const edited = readFile('results.csv').replace('Home', 'Mine');
  writeFile('results.csv', edited);
  writeFile('junit.xml', 'From another tool');
  fs.utimesSync(join(out, 'report.html'), 1, 1);
  const notices = [];
  await check({ onNotice: (notice) => notices.push(notice) });

  expect(listFiles().filter((name) => name.includes('modified'))).toEqual(['results.modified-1.csv']);
  expect([readFile('results.modified-1.csv'), readFile('junit.xml')]).toEqual([edited, 'From another tool']);
  expect(readFile('results.csv')).toContain('Home');
  expect(notices).toEqual([expect.stringContaining('results.modified-1.csv')]);
});

test('the outputs of another run are deleted, and other formats of the same run are kept', async () => {
  const { out, check, listFiles } = await createFixture();
  const defaultNames = ['problems.csv', 'report.html', 'results.csv', 'summary.json'];
  await check({ format: 'junit' });
  await exportRun(out, { format: 'json' });
  expect(listFiles()).toEqual([...defaultNames, 'junit.xml', 'results.json'].sort());
  await check();
  expect(listFiles()).toEqual(['changes.csv', ...defaultNames]);
  await exportRun(out, { run: 1 });
  expect(listFiles()).toEqual(defaultNames);
});

test.each(['check', 'crawl', 'orphans'])('every output of %s is recognized without a manifest', async (command) => {
  const fixture = await createFixture();
  await fixture[command]();
  const { files } = await fixture[command]();
  await fixture[command]({ format: getSupportedFormats(command), outDelimiter: ';' });
  fs.rmSync(join(fixture.out, MANIFEST_FILE));
  fixture.writeFile('sitemap-7.xml', '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n</urlset>');
  await fixture[command]();
  expect(fixture.listFiles().map((name) => join(fixture.out, name))).toEqual(
    [...files, join(fixture.out, 'sitemap-7.xml')].sort(),
  );
});

test("a list that is a copy of another run's output is not deleted as stale", async () => {
  const { out, readFile, writeFile } = await createFixture();
  const list = 'page,url,text,element,verdict,reason,status\r\n/,http://,,a,invalid,not_a_url,\r\n';
  writeFile('broken-links.csv', list);
  for (let runCount = 0; runCount < 2; runCount++) {
    await check(join(out, 'broken-links.csv'), { out, urlColumn: 'url' }).finish();
  }
  expect(readFile('broken-links.csv')).toBe(list);
});

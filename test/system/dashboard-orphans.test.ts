import { rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { startApi } from '../server/api-client.js';
import { writeTree } from '../support/file-tree.js';
import { startFtpServer } from '../support/ftp-server.js';
import { html, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram } from '../support/program.js';
import { downloadText, expectColumn, openView, useBrowser } from './browser.js';

const openPage = useBrowser();

async function startSiteWithOrphans() {
  const homePage = html('Home', '/used.pdf');
  const unusedFiles = { 'old/big.pdf': 'x'.repeat(3000), 'old/#1 at 100%41.pdf': 'x', 'big.pdf': 'xx' };
  const directory = writeTree({ 'index.html': homePage, 'used.pdf': 'x', ...unusedFiles });
  // An FTP listing has no exact times, so a file from today might be newer than the crawl and would be `unsure`.
  for (const path of Object.keys(unusedFiles)) utimesSync(join(directory, path), 1e9, 1e9);
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return { directory, origin: (await startSite({ '/': homePage, '/used.pdf': 200 })).origin };
}

test('the dashboard finds orphans, and shows them by size and by directory', async () => {
  const { directory, origin } = await startSiteWithOrphans();
  const server = await startFtpServer(directory);
  onTestFinished(() => server.close());
  const page = await openPage((await startApi()).url);
  await page.getByLabel('Find orphans').check();
  await page.getByLabel('Site', { exact: true }).fill(origin);
  await page.getByLabel('Its files').fill(server.address);
  await page.getByRole('button', { name: 'Search' }).click();
  await openView(page, 'Orphans');
  await expectColumn(page, 'size').toEqual(['3.0 kB', '2 B', '1 B']);
  await page.getByRole('link', { name: 'old/ 2 files' }).click();
  await expectColumn(page, 'path').toEqual(['old/big.pdf', 'old/#1 at 100%41.pdf']);
});

test('the files selected in a report produce a keep list that matches exactly those files', async () => {
  const { directory, origin } = await startSiteWithOrphans();
  const outputDirectory = createTempDirectory();
  const runSearch = (...extraArgs) =>
    runProgram(['orphans', origin, '--files', directory, '--out', outputDirectory, ...extraArgs]);
  await runSearch();
  const page = await openPage(pathToFileURL(join(outputDirectory, 'report.html')).href);
  await page.getByLabel('Keep big.pdf').click();
  await page.getByLabel('Keep old/#1').click();
  await openView(page, 'Overview');
  await openView(page, 'Orphans');
  writeFileSync(
    join(outputDirectory, 'keep.txt'),
    await downloadText(page, page.getByRole('button', { name: 'Keep list (2)' })),
  );
  await runSearch('--keep-list', join(outputDirectory, 'keep.txt'));
  expect(readCsv(outputDirectory, 'orphans.csv').map(({ path }) => path)).toEqual(['old/big.pdf']);
});

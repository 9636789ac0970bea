import { readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { PASSWORD, USER } from '../support/file-server.js';
import { writeTree } from '../support/file-tree.js';
import { startFtpServer } from '../support/ftp-server.js';
import { html, redirect, startSite } from '../support/http-server.js';
import { LOGIN_VARIABLES, startLoginSite } from '../support/login-site.js';
import { createWorkbook } from '../support/workbooks.js';
import { downloadText, expectColumn, expectTexts, openView, pollExpect } from './browser.js';
import {
  chooseFile,
  clickButton,
  expectAccessible,
  fillSite,
  getField,
  readFieldError,
  useDashboard,
  waitForRun,
} from './dashboard-session.js';

const dashboard = useDashboard();

async function downloadResults(page): Promise<string> {
  await waitForRun(page, 1);
  await openView(page, 'Downloads');
  return downloadText(page, page.getByRole('link', { name: /^results.csv/ }));
}

/** Returns every file under the server's output root, and the API's descriptions of the job on `page`. */
async function readStoredText(page): Promise<string> {
  const { api } = dashboard;
  const files = readdirSync(api.outputRoot, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const jobPath = `/api/jobs/${new URLSearchParams(new URL(page.url()).hash.slice(1)).get('job')}`;
  const responses = await Promise.all([jobPath, `${jobPath}/request`].map((path) => api.get(path)));
  const contents = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8'));
  return [...contents, ...responses.map(({ text }) => text)].join();
}

test('a Windows-1252 CSV is previewed, and survives an error at another field', async () => {
  const { origin } = await startSite({ '/page': html('Page') });
  const page = await dashboard.openHome();
  await chooseFile(
    page,
    'Drop a spreadsheet',
    'cafés.csv',
    Buffer.from(`name;url\nCafé \x80;${origin}/page\n`, 'latin1'),
  );
  const cells = page.getByRole('region', { name: 'Preview' }).locator('td');
  await expectTexts(cells).toEqual(['Café €', `${origin}/page`]);
  await getField(page, 'Encoding').selectOption('windows-1251');
  await expectTexts(cells.first()).toEqual(['Cafй Ђ']);
  await getField(page, 'Encoding').selectOption('windows-1252');

  await page.getByText('Limits and exclusions').click();
  await getField(page, 'Timeout').fill('soon');
  await page.getByText('Limits and exclusions').click();
  await clickButton(page, 'Check');
  expect(await readFieldError(page, 'Timeout')).toBe('Enter a duration such as 10s, of up to 1h.');
  await expectAccessible(page, 'csv');
  await getField(page, 'Timeout').fill('5s');
  await page.getByRole('alert').waitFor({ state: 'detached' });
  await clickButton(page, 'Check');
  expect(await downloadResults(page)).toContain(`Café €,${origin}/page,ok`);
});

test("a workbook's sheets, URL columns and expected redirects are chosen in the preview", async () => {
  const { origin } = await startSite({ '/old': redirect('/new', 301), '/new': html('New') });
  const workbook = createWorkbook({
    Moves: [
      ['Team', 'Old link', 'New link'],
      ['Sales', `${origin}/old`, `${origin}/new`],
    ],
    Drafts: [['url'], [`${origin}/draft`]],
  });
  const page = await dashboard.openHome();
  await chooseFile(page, 'Drop a spreadsheet', 'moves.xlsx', workbook);
  await expectTexts(page.locator('th:has(:checked)')).toEqual(['Old link', 'New link', 'url']);
  await expectAccessible(page, 'workbook');
  await getField(page, 'Drafts').uncheck();
  await expectTexts(page.locator('th:has(:checked)')).toEqual(['Old link', 'New link']);
  await getField(page, 'New link').uncheck();
  await getField(page, 'Expected redirects').selectOption('New link');
  await clickButton(page, 'Check');
  const results = await downloadResults(page);
  expect(results.trim().split('\n')).toEqual([
    expect.stringContaining('redirect_check'),
    expect.stringContaining(`Moves,Sales,${origin}/old,${origin}/new,ok`),
  ]);
});

test('pasted text whose columns are ambiguous is previewed before it is checked', async () => {
  const { origin } = await startSite({ '/page': html('Page') });
  const page = await dashboard.openHome();
  await getField(page, 'URLs, one per line').fill(`${origin}/page,Sales`);
  await clickButton(page, 'Check');
  await expectTexts(page.locator('td.selected')).toEqual([`${origin}/page`]);
  await clickButton(page, 'Check');
  await expectColumn(page, 'verdict').toEqual(['OK']);
  await expectTexts(page.locator('h1')).toEqual([`Pasted: ${new URL(origin).host}/page`]);
});

test('a crawl logs in with a password, which is stored nowhere', async () => {
  const { origin } = await startLoginSite();
  const page = await dashboard.openHome();
  await fillSite(page, 'Crawl a site', 'no such site');
  await clickButton(page, 'Crawl');
  expect(await readFieldError(page, 'Site')).toContain('is not a site');
  await getField(page, 'Site').fill(origin);
  await page.getByText('Login', { exact: true }).click();
  await getField(page, 'Login page').fill(`${origin}/login`);
  await clickButton(page, 'Crawl');
  expect(await readFieldError(page, 'Login password')).toBe('“Login password” is needed with “Login page”.');
  await getField(page, 'Login user').fill(LOGIN_VARIABLES.LINKLEDGER_LOGIN_USER);
  await getField(page, 'Login password').fill('wrong');
  await clickButton(page, 'Crawl');
  expect(await readFieldError(page, 'Login page')).toMatch(/^Cannot log in(?!.*(--|LINKLEDGER))/);
  await page.getByText('More options').click();
  await expectAccessible(page, 'crawl');

  await getField(page, 'Login password').fill(LOGIN_VARIABLES.LINKLEDGER_LOGIN_PASSWORD);
  await clickButton(page, 'Crawl');
  expect(await downloadResults(page)).toContain(`${origin}/gone,broken`);
  expect(await readStoredText(page)).not.toMatch(/ss =word|ss\+%3Dword/);
});

test('a list is checked with a cookie file, which is stored nowhere', async () => {
  const { origin, createSession } = await startLoginSite();
  const sessionId = createSession();
  const page = await dashboard.openHome();
  await getField(page, 'URLs, one per line').fill(`${origin}/private/page-3`);
  await page.getByText('Login', { exact: true }).click();
  await chooseFile(page, 'Cookies', 'notes.txt', 'not a cookie');
  await clickButton(page, 'Check');
  expect(await readFieldError(page, 'Cookies')).toContain('Line 1 of “Cookies” file is not a cookie');
  await chooseFile(page, 'Cookies', 'cookies.txt', `127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t${sessionId}\r\n`);
  await clickButton(page, 'Check');
  expect(await downloadResults(page)).toContain(`${origin}/private/page-3,ok`);
  expect(await readStoredText(page)).not.toContain(sessionId);
});

test('an orphan search over FTP uses a keep list, a log and a dump, and so does its next run', async () => {
  const homePage = html('Home');
  const unlinkedPaths = ['orphan.pdf', 'kept.pdf', 'logged.pdf', 'stored.pdf'];
  const directory = writeTree({ 'index.html': homePage });
  function addOldFile(path: string): void {
    writeFileSync(join(directory, path), path);
    utimesSync(join(directory, path), 1e9, 1e9);
  }
  unlinkedPaths.forEach(addOldFile);
  const ftpServer = await startFtpServer(directory);
  onTestFinished(() => ftpServer.close());
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const { origin } = await startSite({ '/': homePage });

  const page = await dashboard.openHome();
  await fillSite(page, 'Find orphans', origin);
  await getField(page, 'Its files').fill(`ftp://127.0.0.1:${ftpServer.port}/`);
  await getField(page, 'User').fill(USER);
  await getField(page, 'Password').fill('wrong');
  await page.getByText('Keep list, logs and database').click();
  await chooseFile(page, 'Keep list', 'keep.txt', 'kept.pdf\n');
  const logLine = '127.0.0.1 - - [04/Jan/2027:09:30:00 +0000] "GET /logged.pdf HTTP/1.1" 200 10\n';
  await chooseFile(page, 'Access logs', 'access.log.gz', gzipSync(logLine));
  await chooseFile(page, 'Database dumps', 'notes.sql', 'no statement');
  await clickButton(page, 'Search');
  expect(await readFieldError(page, 'Database dumps')).toMatch(/^“Database dumps” notes.sql has no CREATE TABLE/);
  await clickButton(page, 'Remove notes.sql');
  await chooseFile(page, 'Database dumps', 'site.sql', 'INSERT INTO `posts` VALUES (1,\'<a href="/stored.pdf">\');\n');
  await clickButton(page, 'Search');
  expect(await readFieldError(page, 'Its files')).toContain('530');
  await expectAccessible(page, 'orphans');
  await getField(page, 'Password').fill(PASSWORD);
  await clickButton(page, 'Search');
  await waitForRun(page, 1);
  await openView(page, 'Orphans');
  const expectPaths = () => pollExpect(() => page.locator('td.path').allInnerTexts());
  await expectPaths().toEqual(['orphan.pdf']);
  expect(await readStoredText(page)).not.toContain(encodeURIComponent(PASSWORD));

  addOldFile('new.pdf');
  await clickButton(page, 'Run again');
  await waitForRun(page, 2);
  await openView(page, 'Changes');
  await page.getByRole('link', { name: 'New orphans 1' }).waitFor();
  await expectPaths().toEqual(['new.pdf']);
});

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { crawl } from '../../src/index.js';
import { startApi, startBlockingSite, TOKEN } from '../server/api-client.js';
import { html, redirect, startSite } from '../support/http-server.js';
import { createTempDirectory, runProgram } from '../support/program.js';
import {
  clickBrokenNode,
  downloadText,
  expectColumn,
  expectTexts,
  openView,
  pollExpect,
  useBrowser,
} from './browser.js';

const openPage = useBrowser();
const XSS_PAYLOAD = '</script><script>window.ran = true</script><img src=x onerror="window.ran = true"><!--';

const createRoutes = () => ({
  '/': html('Home', '/docs/a', '/docs/b', '/old', 'ms-settings:display'),
  '/docs/a': html(XSS_PAYLOAD, '/', '/gone'),
  '/docs/b': html('', '/gone'),
  '/old': redirect('/docs/a', 301),
});

async function crawlInDashboard(origin) {
  const page = await openPage((await startApi()).url);
  await page.getByLabel('Crawl a site').check();
  await page.getByLabel('Site', { exact: true }).fill(origin);
  await page.getByRole('button', { name: 'Crawl' }).click();
  await page.getByText('Finished').waitFor();
  return page;
}

async function crawlIntoReport(origin) {
  const outputDirectory = createTempDirectory();
  await crawl(origin, { out: outputDirectory }).finish();
  return openPage(pathToFileURL(join(outputDirectory, 'report.html')).href);
}

describe.each([
  ['the dashboard', crawlInDashboard],
  ['report.html', crawlIntoReport],
])('%s', (_, crawlAndOpen) => {
  async function openCrawlView(viewName) {
    const { origin } = await startSite(createRoutes());
    const page = await crawlAndOpen(origin);
    await openView(page, viewName);
    return { page, origin, panel: page.getByRole('complementary') };
  }

  test('navigates from a top problem to its referrers, and then to their rows', async () => {
    const { page, origin, panel } = await openCrawlView('Overview');
    await page.getByRole('link', { name: /gone.*2 pages.*404/ }).click();
    const referrers = panel.getByRole('region', { name: 'In links' }).locator('.url-text');
    await expectTexts(referrers).toEqual(['/docs/a', '/docs/b']);
    await referrers.last().click();
    await expectTexts(panel.locator('h2')).toEqual([`${origin}/docs/b`]);
    await expectTexts(panel.getByRole('region', { name: 'Out links' }).locator('.url-text')).toEqual(['/gone']);
    await page.goBack();
    await expectTexts(panel.locator('h2')).toEqual([`${origin}/gone`]);
  });

  test('filters, sorts and searches the results, and opens a redirect by keyboard', async () => {
    const { page, origin, panel } = await openCrawlView('Results');
    await page.getByRole('link', { name: 'Broken 1' }).click();
    await expectColumn(page, 'url').toEqual(['/gone']);
    await page.getByRole('link', { name: 'OK 4' }).click();
    await page.getByRole('button', { name: 'Out links' }).click();
    await expectColumn(page, 'url').toEqual(['/', '/docs/a', '/docs/b', '/old']);
    await page.getByRole('button', { name: 'Out links' }).click();
    await expectColumn(page, 'url').toEqual(['/old', '/docs/b', '/docs/a', '/']);
    await page.getByLabel('Search').fill('ONERROR');
    await expectColumn(page, 'url').toEqual(['/old', '/docs/a']);

    for (const key of ['End', 'ArrowUp', 'Enter']) await page.locator('tbody').press(key);
    await expectTexts(panel.locator('.redirect-chain li')).toEqual([`301 ${origin}/old`, `200 ${origin}/docs/a`]);
    await page.keyboard.press('Escape');
    await panel.waitFor({ state: 'detached' });

    await page.getByLabel('Search').fill('nowhere');
    await page.getByText('No row matches').waitFor();
  });

  test("escapes a site's text, and links only to HTTP URLs", async () => {
    const { page, panel } = await openCrawlView('Results');
    await page.locator('td.title', { hasText: XSS_PAYLOAD }).first().click();
    await expectTexts(panel.locator('dd').first()).toEqual([XSS_PAYLOAD]);
    await page.locator('td.url', { hasText: 'ms-settings:' }).click();
    await expectTexts(panel.locator('h2')).toEqual(['ms-settings:display']);
    expect(await page.locator('img, a[href^="ms-settings"]').count()).toBe(0);
    expect(await page.evaluate(() => window.ran)).toBeUndefined();
  });

  test('marks a broken page in the graph, and opens it on a click', async () => {
    const { page, origin, panel } = await openCrawlView('Graph');
    await clickBrokenNode(page);
    await expectTexts(panel.locator('h2')).toEqual([`${origin}/gone`]);
  });

  test('lists the issues by kind, and the sitemap', async () => {
    const { page, origin } = await openCrawlView('Issues');
    await page.getByRole('link', { name: 'Missing title 1' }).click();
    await expectColumn(page, 'url').toEqual([`${origin}/docs/b`]);
    await openView(page, 'Sitemap');
    await expectColumn(page, 'title').toEqual(['Home', XSS_PAYLOAD, '']);
  });
});

test('an uploaded list updates its rows live, is paused and resumed, and can be downloaded and deleted', async () => {
  const site = await startBlockingSite();
  const api = await startApi({ token: TOKEN });
  const page = await openPage(api.url);
  await page.goto(`${api.url}?token=${TOKEN}`);
  const buffer = Buffer.from(`name;link\nFirst;${site.origin}/quick\nSecond;${site.origin}/blocked\n`);
  await page.getByLabel('Drop a spreadsheet').setInputFiles({ name: 'links.csv', mimeType: 'text/csv', buffer });
  await page.getByRole('button', { name: 'Check' }).click();
  await expectColumn(page, 'verdict').toEqual(['OK', 'Pending']);

  await page.getByRole('button', { name: 'Pause' }).click();
  await page.getByRole('button', { name: 'Resume' }).click();
  site.unblock();
  await expectColumn(page, 'title').toEqual(['/quick', '/blocked']);

  await page.getByText('Finished').waitFor();
  await openView(page, 'Downloads');
  const results = await downloadText(page, page.getByRole('link', { name: 'results.csv' }));
  expect(results).toContain(`Second,${site.origin}/blocked,ok`);

  page.once('dialog', (dialog) => dialog.accept());
  await page.getByRole('button', { name: 'More actions' }).click();
  await page.getByRole('button', { name: 'Delete all runs' }).click();
  await page.getByText('No runs yet').waitFor();
});

test('pasted URLs are checked in a 360 px viewport, which no view overflows', async () => {
  const { origin } = await startSite({ '/': html('Home') });
  const page = await openPage((await startApi()).url, { viewport: { width: 360, height: 700 } });
  const getWidth = () => page.evaluate(() => document.documentElement.scrollWidth);
  await page.getByLabel('URLs, one per line').fill(`${origin}/\n\n  ${origin}/${'long'.repeat(100)}\n`);
  expect(await getWidth()).toBe(360);
  await page.getByRole('button', { name: 'Check' }).click();
  await expectColumn(page, 'verdict').toEqual(['Broken', 'OK']);
  expect(await getWidth()).toBe(360);
  await openView(page, 'Overview');
  await page.getByText('HTTP 404').waitFor();
  expect(await getWidth()).toBe(360);
});

test('an empty dropped file and an unknown job id show error messages', async () => {
  const { url } = await startApi();
  const page = await openPage(url);
  await page.getByText('No runs yet').waitFor();
  const dataTransfer = await page.evaluateHandle(() => {
    const dropped = new DataTransfer();
    dropped.items.add(new File([], 'empty.csv'));
    return dropped;
  });
  await page.dispatchEvent('body', 'drop', { dataTransfer });
  await pollExpect(() => page.getByRole('alert').textContent()).toMatch(/empty|no rows/);
  await page.goto(`${url}#job=nothing`);
  await page.getByText('There is no such job.').waitFor();
});

test('a second run shows what broke', async () => {
  const routes = createRoutes();
  const { origin } = await startSite(routes);
  const api = await startApi();
  const runCrawl = () => api.waitForJob(api.post('/api/jobs', { command: 'crawl', sites: [origin] }));
  await runCrawl();
  routes['/docs/b'] = 410;
  const { id } = await runCrawl();
  for (const url of [`${api.url}#job=${id}`, pathToFileURL(join(api.outputRoot, id, 'report.html')).href]) {
    const page = await openPage(url);
    await page.getByRole('link', { name: 'Broke 1' }).click();
    await expectTexts(page.locator('.row td')).toEqual([`${origin}/docs/b`, 'OK', 'Broken HTTP 410']);
  }
});

describe('a job with several runs', () => {
  async function crawlOnce() {
    const routes = createRoutes();
    const { origin } = await startSite(routes);
    const api = await startApi();
    const runCrawl = () => api.waitForJob(api.post('/api/jobs', { command: 'crawl', sites: [origin] }));
    const { id } = await runCrawl();
    return { routes, origin, api, id, runCrawl };
  }

  test('an open page stays on its run, offers the newer one, and reports that the job was deleted', async () => {
    const { routes, api, id, runCrawl } = await crawlOnce();
    const page = await openPage(`${api.url}#job=${id}&view=results&verdict=broken`);
    await expectColumn(page, 'url').toEqual(['/gone']);
    routes['/docs/b'] = 410;
    await runCrawl();
    await page.getByRole('link', { name: 'Open run 2' }).waitFor();
    await openView(page, 'Overview');
    await openView(page, 'Results');
    await expectColumn(page, 'url').toEqual(['/gone']);
    await page.getByRole('link', { name: /^Run 2.*2 problems/ }).click();
    await expectColumn(page, 'url').toEqual(['/docs/b', '/gone']);
    await fetch(`${api.url}api/jobs/${id}`, { method: 'DELETE' });
    await page.getByText('There is no such job.').waitFor();
  });

  test('after a failed crawl, the job opens at the last good run and downloads its sitemap', async () => {
    const { routes, origin, api, id, runCrawl } = await crawlOnce();
    routes['/'] = 404;
    await runCrawl();
    const page = await openPage(`${api.url}#job=${id}&view=downloads`);
    expect(await downloadText(page, page.getByRole('link', { name: /^sitemap.xml/ }))).toContain(`${origin}/docs/a`);
    expect(await (await fetch(`${api.url}api/jobs/${id}/files/sitemap.xml`)).text()).toContain(`${origin}/docs/a`);
    await page.getByRole('link', { name: 'Open run 2' }).click();
    await openView(page, 'Issues');
    await page.getByText('No page was read').waitFor();
    await openView(page, 'Downloads');
    await page.getByText('these are the files of run 1').waitFor();
    expect(await downloadText(page, page.getByRole('link', { name: /^sitemap.xml/ }))).toContain(`${origin}/docs/a`);
  });
});

test('pasted text is read as a list, and the home page counts its rows', async () => {
  const { origin } = await startSite({ '/page': html('Page') });
  const page = await openPage((await startApi()).url);
  await page
    .getByLabel('URLs, one per line')
    .fill(`${origin}/page,Team 1\n${origin}/gone,Team 2\n${origin}/gone,Team 3`);
  await page.getByRole('button', { name: 'Check' }).click();
  await expectColumn(page, 'verdict').toEqual(['Broken', 'Broken', 'OK']);
  await page.getByRole('link', { name: 'All runs' }).click();
  await page.getByText('2 broken of 3').waitFor();
});

test("a scan's report lists its missing files and anchors", async () => {
  const directory = createTempDirectory();
  writeFileSync(join(directory, 'README.md'), '# Title\n\n[Guide](guide.md) and [usage](#usage)\n');
  await runProgram(['scan', 'README.md', '--out', 'out'], { cwd: directory });
  const page = await openPage(pathToFileURL(join(directory, 'out', 'report.html')).href);
  await page.getByRole('link', { name: /guide\.md/ }).click();
  await pollExpect(() => page.getByRole('complementary').textContent()).toMatch(/No such file.*README\.md/);
  await openView(page, 'Issues');
  await pollExpect(() => page.locator('tbody').textContent()).toContain('usage');
});

import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startApi, startBlockingSite } from '../server/api-client.js';
import { html, reply, startSite } from '../support/http-server.js';
import { downloadText, expectColumn, expectTexts, openView, pollExpect } from './browser.js';
import { clickButton, expectAccessible, fillSite, getField, useDashboard, waitForRun } from './dashboard-session.js';

const dashboard = useDashboard();

async function checkPastedUrls(...urls: string[]) {
  const page = await dashboard.openHome();
  page.on('dialog', (dialog) => dialog.accept());
  await getField(page, 'URLs, one per line').fill(urls.join('\n'));
  await clickButton(page, 'Check');
  return page;
}

async function expectChanges(page, cells: string[]): Promise<void> {
  await openView(page, 'Changes');
  await pollExpect(async () => (await page.locator('.row td').allTextContents()).map((text) => text.trim())).toEqual(
    cells,
  );
}

test('a pasted link breaks and heals, and its runs are compared, renamed and deleted one by one', async () => {
  const routes = { '/stable': html('Stable'), '/page': html('Page') };
  const site = await startSite(routes);
  const url = `${site.origin}/page`;
  const page = await checkPastedUrls(`${site.origin}/stable`, url);
  await waitForRun(page, 1);
  expect(await page.getByRole('button', { name: 'Re-check problems' }).count()).toBe(0);

  routes['/page'] = 404;
  await clickButton(page, 'Run again');
  await waitForRun(page, 2);
  await expectChanges(page, [url, 'OK', 'Broken HTTP 404']);
  await expectAccessible(page, 'run');

  routes['/page'] = html('Page');
  routes['/stable'] = 404;
  await clickButton(page, 'Re-check problems');
  await waitForRun(page, 3);
  // The result of /stable was reused, so it is not among the changes.
  await expectChanges(page, [url, 'Broken', 'OK']);
  await clickButton(page, 'Run again');
  await waitForRun(page, 4);

  await clickButton(page, 'History');
  await page.getByRole('link', { name: 'Compare run 2 with run 4' }).waitFor();
  await expectAccessible(page, 'history');
  await page.getByRole('link', { name: 'Compare run 2 with run 4' }).click();
  await page.getByRole('link', { name: 'Healed 1' }).click();
  await expectTexts(page.locator('thead').getByText(/^In run/)).toEqual(['In run 2']);
  await expectColumn(page, 'url').toEqual([url]);

  await clickButton(page, 'History');
  await clickButton(page, 'Delete run 2');
  await expectTexts(page.locator('.run-list strong')).toEqual(['Run 4', 'Run 3', 'Run 1']);
  await clickButton(page, 'Delete run 4');
  await waitForRun(page, 3);
  await openView(page, 'Downloads');
  expect(await downloadText(page, page.getByRole('link', { name: /^results.csv/ }))).toContain('/stable,ok');

  await clickButton(page, 'More actions');
  await expectAccessible(page, 'menu');
  await clickButton(page, 'Rename');
  await getField(page, 'Name').fill('<b>Weekly</b> links');
  await page.keyboard.press('Enter');
  await expectTexts(page.locator('h1')).toEqual(['<b>Weekly</b> links']);
  await page.getByRole('link', { name: 'All runs' }).click();
  await page.getByRole('link', { name: /^<b>Weekly<\/b> links.*0 broken of 2/ }).waitFor();
  await expectAccessible(page, 'home');
});

test('a crawl that fails with a timeout of 1ms keeps the last good run, and its banner ends with it', async () => {
  const { origin } = await startSite({
    '/': (request, response) => setTimeout(50).then(() => reply(200, html('Home'))(request, response)),
  });
  const page = await dashboard.openHome();
  page.on('dialog', (dialog) => dialog.accept());
  await fillSite(page, 'Crawl a site', origin);
  await clickButton(page, 'Crawl');
  await waitForRun(page, 1);
  await clickButton(page, 'More actions');
  await page.getByRole('link', { name: 'Change options' }).click();
  await page.getByText('Limits and exclusions').click();
  await getField(page, 'Timeout').fill('1ms');
  await clickButton(page, 'Crawl');
  await waitForRun(page, 2, 'Failed');
  await page.getByRole('alert').getByText('The earlier outputs were kept').waitFor();
  await openView(page, 'Downloads');
  expect(await downloadText(page, page.getByRole('link', { name: /^sitemap.xml/ }))).toContain(`<loc>${origin}/</loc>`);

  await page.getByRole('link', { name: /^Run 1,/ }).click();
  await page.getByText('The latest failed').waitFor();
  // This repeats the options of run 1, and not the timeout of run 2.
  await clickButton(page, 'Run again');
  await waitForRun(page, 3);
  expect(await page.getByText(/were kept|earlier run/).count()).toBe(0);
});

test('six tabs follow a running job, report its pause truthfully, and notice its deletion', async () => {
  const site = await startBlockingSite();
  const page = await checkPastedUrls(`${site.origin}/quick`, `${site.origin}/blocked`, 'http://');
  await page.getByText('2 of 3 checked').waitFor();
  // Pages of one browser context share its six connections to the server.
  const tabs = [];
  while (tabs.length < 6) {
    const [tab] = await Promise.all([page.waitForEvent('popup'), page.evaluate(() => void window.open(location.href))]);
    await tab.getByText('Running').waitFor();
    tabs.push(tab);
  }
  await clickButton(page, 'Pause');
  for (const tab of tabs) await tab.getByText('Paused', { exact: true }).waitFor();
  await openView(page, 'Downloads');
  const problems = await downloadText(page, page.getByRole('link', { name: /^problems.csv/ }));
  expect(problems.trim().split('\n').slice(1)).toEqual([expect.stringContaining('invalid')]);

  await clickButton(page, 'Resume');
  await tabs[0].getByText('Running').waitFor();
  await clickButton(page, 'More actions');
  await clickButton(page, 'Delete all runs');
  for (const tab of tabs) await tab.getByText('This run cannot be shown').waitFor();
  expect(await tabs[0].getByText('There is no such job.').count()).toBe(1);
  expect(await tabs[0].getByText('Running').count()).toBe(0);
  site.unblock();
});

test('after a restart, Run again asks for the password that was not stored', async () => {
  const { origin } = await startSite((request, response) =>
    reply(request.headers.authorization === 'Bearer secret' ? 200 : 404, html('Page'))(request, response),
  );
  const options = { header: '127.0.0.1=Authorization: Bearer secret', timeout: '7s' };
  const { api } = dashboard;
  const { id } = await api.waitForJob(api.post('/api/jobs', { command: 'check', urls: [origin], options }));
  const page = await dashboard.openPage(`${(await startApi({ out: api.outputRoot })).url}#job=${id}`);
  await clickButton(page, 'Run again');
  await page.getByText('Enter those of “Request headers” again').waitFor();
  expect(await getField(page, 'Timeout').inputValue()).toBe('7s');
  await expectAccessible(page, 'repeat');
  await page.getByText('More options').click();
  await getField(page, 'Request headers').fill(options.header);
  await clickButton(page, 'Check');
  await waitForRun(page, 2);
  await expectColumn(page, 'verdict').toEqual(['OK']);
});

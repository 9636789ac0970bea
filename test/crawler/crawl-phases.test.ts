import { expect, onTestFinished, test, vi } from 'vitest';
import { runCrawl, startMockNetwork, urlset } from '../support/crawls.js';
import { html, redirect, reply } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

const TIMING_COLUMNS = { time_ms: '', checked_at: '' };

/** Returns wrappers for handlers: `hold` delays a response until a handler from `releaseOn` has been called. */
function createGate(isClosed: boolean) {
  let open = () => {};
  const opened = isClosed ? new Promise<void>((resolve) => (open = resolve)) : Promise.resolve();
  onTestFinished(open);
  return {
    open,
    hold: (handler) => (request, response) => opened.then(() => handler(request, response)),
    releaseOn: (handler) => (request, response) => {
      open();
      handler(request, response);
    },
  };
}

/** The start page of slow.test redirects to moved.test, which a.test links and redirects to. */
function createRoutesWithSlowStart({ hold, releaseOn }: ReturnType<typeof createGate>) {
  const links = ['http://moved.test/linked', 'http://moved.test/private', 'http://moved.test/', 'http://slow.test/'];
  return {
    'a.test': {
      '/': html('A', '/away', ...links, 'http://late.test/'),
      '/away': redirect('http://moved.test/target'),
      '/sitemap.xml': urlset('http://a.test/listed'),
      '/listed': html('Listed'),
    },
    'slow.test': { '/': hold(redirect('http://moved.test/')) },
    'late.test': { '/': hold(reply(200, html('Late', '/page'))), '/page': html('Page') },
    'moved.test': {
      '/robots.txt': 'User-agent: *\nDisallow: /private',
      '/target': releaseOn(reply(200, html('Target', '/'))),
      '*': html('Moved', '/page'),
    },
  };
}

const SITES_WITH_SLOW_START = ['http://a.test', 'http://slow.test', 'late.test'];

async function readStableRows(routes, sites: string[], options = {}) {
  const { table } = await runCrawl(sites, options, (await startMockNetwork(routes)).runEnvironment);
  return table.map((row) => ({ ...row, ...TIMING_COLUMNS }));
}

test('a site is crawled while the start page of another is pending, with the same results', async () => {
  const expectedRows = await readStableRows(createRoutesWithSlowStart(createGate(false)), SITES_WITH_SLOW_START);

  expect(expectedRows.find(({ url }) => url.endsWith('/private'))?.reason).toBe('robots');
  expect(await readStableRows(createRoutesWithSlowStart(createGate(true)), SITES_WITH_SLOW_START)).toEqual(
    expectedRows,
  );
});

test('a run that is aborted with deferred URLs resumes to the same results', async () => {
  const expectedRows = await readStableRows(createRoutesWithSlowStart(createGate(false)), SITES_WITH_SLOW_START);
  const controller = new AbortController();
  const gate = createGate(true);
  const routes = createRoutesWithSlowStart({ ...gate, releaseOn: (handler) => handler });
  const { runEnvironment, hosts } = await startMockNetwork(routes);
  const out = createTempDirectory();
  const abortedRun = runCrawl(SITES_WITH_SLOW_START, { out, signal: controller.signal }, runEnvironment);
  await vi.waitUntil(() => hosts['moved.test'].count('/target') > 0, { timeout: 10_000 });
  controller.abort(new Error('Stopped.'));
  await expect(abortedRun).rejects.toThrow('Stopped.');
  gate.open();

  expect(await readStableRows(routes, SITES_WITH_SLOW_START, { out })).toEqual(expectedRows);
});

test("a pending link or sitemap does not delay another site's sitemap entries, and links still come first", async () => {
  const createRoutes = ({ hold, releaseOn }: ReturnType<typeof createGate>) => ({
    'a.test': {
      '/': html('A'),
      '/sitemap.xml': urlset('http://a.test/listed'),
      '/listed': releaseOn(reply(200, html('Listed'))),
    },
    'slow-link.test': {
      '/': html('Home', '/slow'),
      '/slow': hold(reply(200, html('Slow', '/linked'))),
      '/sitemap.xml': urlset('http://slow-link.test/listed'),
      '*': html('Page'),
    },
    'slow-sitemap.test': {
      '/robots.txt': 'Sitemap: /first.xml\nSitemap: /second.xml',
      '/first.xml': urlset('http://slow-sitemap.test/first'),
      '/second.xml': hold(reply(200, urlset('http://slow-sitemap.test/second'))),
      '/first': html('First', '/linked'),
      '*': html('Page'),
    },
  });
  const sites = ['http://a.test', 'http://slow-link.test', 'http://slow-sitemap.test'];
  const rows = await readStableRows(createRoutes(createGate(true)), sites, { maxUrls: 3 });

  expect(rows.filter(({ reason }) => reason === 'limit').map(({ url }) => url)).toEqual([
    'http://slow-link.test/listed',
    'http://slow-sitemap.test/linked',
  ]);
  expect(rows).toEqual(await readStableRows(createRoutes(createGate(false)), sites, { maxUrls: 3 }));
});

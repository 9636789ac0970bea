import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { exportRun, getRunStatus } from '../../src/commands/export.js';
import { getSupportedFormats } from '../../src/exporters/exporters.js';
import { reply, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, startProgram } from '../support/program.js';
import { crawlSite, createLinksHtml, createPageHtml, redirectPermanently } from './crawl-fixture.js';

const SITE = {
  '/': createPageHtml(
    'Home',
    `<link rel="stylesheet" href="/site.css"><a href="/old#nowhere">Tom &amp; "Jerry"</a>
     <a href="/gone"></a><a href="/gone">=two\nlines</a><a href="mailto:a@example.test">Mail</a>
     <form method="post" action="/send"></form>`,
  ),
  '/old': redirectPermanently('/new'),
  '/new': reply(200, createPageHtml('New', '<img src="/lost.png" alt="A cat">'), {
    'last-modified': 'Fri, 02 Jan 2026 03:04:05 GMT',
  }),
  '/site.css': reply(200, 'p { background: url(/lost.png) }', { 'content-type': 'text/css' }),
};

const maskTimes = (text) =>
  text
    .replace(/\d*,\d{4}-[\d-]+T[\d:]+\.\d+Z/g, 'MS,TIME')
    .replace(/\d{4}-[\d-]+T[\d:]+\.\d+Z/g, 'TIME')
    .replace(/(_ms": ?| time=")[\d.]+/g, '$1MS');

test('every output of a crawl keeps its format', async () => {
  const { files, read } = await crawlSite(SITE, { format: getSupportedFormats('crawl') });
  const names = files.map((path) => basename(path)).filter((name) => !/\.(?:html|xlsx)$/.test(name));
  for (const name of names) expect(maskTimes(read(name))).toMatchSnapshot(name);
});

test('export and status reproduce the outputs and summary of the run', async () => {
  const { files, folder: directory, read, summary } = await crawlSite(SITE);
  const readContents = () => files.map((path) => read(basename(path)));
  const originalContents = readContents();
  expect(await exportRun(directory, {})).toEqual({ files, summary });
  expect(readContents()).toEqual(originalContents);
  expect((await getRunStatus(directory, {})).summary).toEqual(summary);
});

test('a broken URL is requested once, and reported for every page that links to it', async () => {
  const paths = ['/', ...Array.from({ length: 49 }, (_, number) => `/${number}`)];
  const routes = Object.fromEntries(
    paths.map((path) => [path, createPageHtml(path, createLinksHtml(...paths, '/gone', '/gone#end'))]),
  );
  const { rows, site, summary } = await crawlSite(routes);
  expect(site.count('/gone')).toBe(1);
  expect(rows('broken-links.csv').map((row) => row.page)).toEqual(paths.sort());
  expect(summary.crawl.brokenLinks).toBe(50);
});

test('a crawl that another process is running can be exported, with its audit so far', async () => {
  const { origin } = await startSite({
    '/': createPageHtml('Home', createLinksHtml('/gone', '/stuck', '#nowhere')),
    '/stuck': () => {},
  });
  const directory = createTempDirectory();
  startProgram(['crawl', origin, '--out', directory, '--timeout', '60s']);
  const getStatus = () => getRunStatus(directory, {});
  await expect.poll(getStatus, { timeout: 30_000 }).toMatchObject({ summary: { verdicts: { broken: 1 } } });

  const { summary } = await exportRun(directory, {});
  expect(summary).toMatchObject({ state: 'unfinished', verdicts: { pending: 1 }, crawl: { complete: false } });
  // `status` stores no audit, so it has the counts without the ranking.
  const { issues, brokenLinks, sites } = (await getStatus()).summary.crawl;
  expect(summary.crawl).toMatchObject({ issues, brokenLinks, sites });
  expect(readCsv(directory, 'broken-links.csv')).toMatchObject([{ url: `${origin}/gone` }]);
  expect(readCsv(directory, 'issues.csv').map(({ issue }) => issue)).toContain('missing_anchor');
});

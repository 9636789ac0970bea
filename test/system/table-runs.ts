import { once } from 'node:events';
import { rmSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect } from 'vitest';
import { check, crawl, findOrphans } from '../../dist/index.js';
import { startServer } from '../../dist/server/server.js';
import { writeTree } from '../support/file-tree.js';
import { html, redirect, reply } from '../support/http-server.js';
import { createWorkbook } from '../support/workbooks.js';

export const REFERRER_COUNT = 60;
export const LONG_NAME = `old/${'minutes-of-the-annual-general-meeting-'.repeat(4)}2009.pdf`;
/** A job id that a shell would expand. */
export const ORPHANS_JOB = "it's $(my) site";

const PAGE_PATHS = Array.from({ length: REFERRER_COUNT }, (_, index) => `/site/${String(index).padStart(2, '0')}`);

const createReferrer = (path: string) => `<title>${path}</title><h1>Page</h1><a href="/site/gone">Prices ${path}</a>
  <a href="/site/gone">Offer</a><iframe src="/site/gone"></iframe>`;

const PAGES = new Map([
  ['/', html('Home', '/used.pdf')],
  ['/used.pdf', 'x'],
  ['/shop', '<title>Ärger im Straßenbau</title><h1>Προσφορές</h1>'],
  ['/site/', html('Site', ...PAGE_PATHS, '/site/00#first', '/site/00#second')],
  ...PAGE_PATHS.map((path): [string, string] => [path, createReferrer(path)]),
]);

const FILES = { 'used.pdf': 1, 'old/big.pdf': 3000, 'old/#1 at 100%41.pdf': 20, [LONG_NAME]: 100, 'big.pdf': 1000 };

/** Makes the runs `list`, `book`, `crawl` and `ORPHANS_JOB` for one test file, and starts a dashboard on them. */
export function useTableRuns() {
  const site = createServer((request, response) => {
    const page = PAGES.get(request.url.replace(/\?.*/, ''));
    (request.url === '/moved' ? redirect('/shop', 301) : reply(page ? 200 : 404, page ?? ''))(request, response);
  });
  const loggedErrors: string[] = [];
  let directory: string;
  let dashboard: Awaited<ReturnType<typeof startServer>>;
  const getOrigin = () => `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
  const getOutputDirectory = (job: string) => join(directory, 'output', job);

  /** Writes a file into the document root, dated before any crawl. */
  function writeSiteFile(path: string, content: string): void {
    writeFileSync(join(directory, 'www', path), content);
    utimesSync(join(directory, 'www', path), 1e9, 1e9);
  }

  const searchOrphans = (job: string, options = {}) =>
    findOrphans(getOrigin(), { out: getOutputDirectory(job), files: join(directory, 'www'), ...options }).finish();

  beforeAll(async () => {
    await once(site.listen(0, '127.0.0.1'), 'listening');
    const origin = getOrigin();
    directory = writeTree({
      'links.csv': [
        'owner,stock,url,target',
        `Émilie,10,${origin}/moved,${origin}/shop`,
        `=1+1,9,${origin}/gone,${origin}/shop`,
        `Ольга,007,${origin}/?utm_source=mail,`,
      ].join('\n'),
      'access.log':
        '192.0.2.1 - - [10/Oct/2026:13:55:36 +0000] "GET /big.pdf HTTP/1.1" 200 1000 "-" "Googlebot/2.1"\n'.repeat(3),
      'www/index.html': PAGES.get('/'),
      'www/old/big.pdf': '',
    });
    for (const [path, size] of Object.entries(FILES)) writeSiteFile(path, 'x'.repeat(size));
    const header = ['Product', 'Page', 'Manual'];
    const sheets = {
      Chairs: [header, ['Stool', `${origin}/shop`, `${origin}/gone`]],
      Desks: [header, ['Bureau', `${origin}/`, '']],
    };
    writeFileSync(join(directory, 'book.xlsx'), createWorkbook(sheets));
    const listOptions = { urlColumn: ['url'], expectColumn: 'target', extract: ['heading=h1'] };
    await Promise.all([
      check(join(directory, 'links.csv'), { out: getOutputDirectory('list'), ...listOptions }).finish(),
      check(join(directory, 'book.xlsx'), { out: getOutputDirectory('book'), urlColumn: ['all'] }).finish(),
      crawl(`${origin}/site/`, { out: getOutputDirectory('crawl') }).finish(),
      searchOrphans(ORPHANS_JOB),
    ]);
    dashboard = await startServer({ port: 0, out: join(directory, 'output') }, (error) => loggedErrors.push(error));
  });

  afterAll(async () => {
    await dashboard.close();
    site.close().closeAllConnections();
    rmSync(directory, { recursive: true });
    expect(loggedErrors).toEqual([]);
  });

  return {
    getOrigin,
    getOutputDirectory,
    getPath: (name: string) => join(directory, name),
    writeSiteFile,
    searchOrphans,
    getDashboardUrl: (job: string, view: string) => `${dashboard.url}#${new URLSearchParams({ job, view })}`,
    getReportUrl: (job: string, view: string) =>
      `${pathToFileURL(join(getOutputDirectory(job), 'report.html')).href}#view=${view}`,
  };
}

import { once } from 'node:events';
import { copyFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect } from 'vitest';
import { check, crawl, findOrphans, listFiles, scan } from '../../dist/index.js';
import { startServer } from '../../dist/server/server.js';
import { writeTree } from '../support/file-tree.js';
import { html, reply } from '../support/http-server.js';

export const LONG_PATH = '/catalogue/products/garden/furniture/summer-collection/folding-chair-with-cushion';
export const FORMULA = '=HYPERLINK("http://127.0.0.1/", "a, b")';

const createList = (origin: string) =>
  [
    'name,url',
    `"${FORMULA.replaceAll('"', '""')}",${origin}/`,
    `Green,${origin}${LONG_PATH}-green/index.html`,
    `Red,${origin}${LONG_PATH}-red/index.html`,
    `Guide,${origin}/docs/0`,
    `Private,${origin}/private`,
    'Mail,mailto:ann@example.test',
    'Typo,not a url',
  ].join('\n');

/**
 * Makes a run of each command for one test file, and starts a dashboard on them. `check` and `crawl` have two runs,
 * between which /docs/0 breaks. Each report.html is copied away from its outputs, as if it had been sent.
 */
export function useSampleRuns() {
  const docPaths = Array.from({ length: 200 }, (_, index) => `/docs/${index}`);
  const pages = new Map([
    ['/', html('Home', ...docPaths, `${LONG_PATH}-green/index.html`, '/private', '/#nowhere', 'mailto:a@example.test')],
    ...docPaths.map((path): [string, string] => [path, html(`Page ${path}`, '/')]),
    ['/small/', html('Small', '/small/a', '/small/b')],
    ['/small/a', html('A')],
    ['/small/b', html('B')],
  ]);
  const site = createServer((request, response) => {
    const page = pages.get(request.url);
    reply(page ? 200 : request.url === '/private' ? 401 : 404, page ?? '')(request, response);
  });
  const loggedErrors: string[] = [];
  let directory: string;
  let dashboard: Awaited<ReturnType<typeof startServer>>;
  const getOrigin = () => `http://127.0.0.1:${(site.address() as AddressInfo).port}`;

  beforeAll(async () => {
    await once(site.listen(0, '127.0.0.1'), 'listening');
    const origin = getOrigin();
    directory = writeTree({
      'links.csv': createList(origin),
      'source/README.md': '# Title\n\n[Guide](guide.md), [usage](#usage) and [itself](README.md)\n',
      'www/small/index.html': pages.get('/small/'),
      'www/small/old/an-unused-file-with-a-name-that-is-much-longer-than-a-phone-is-wide.pdf': 'x'.repeat(3000),
      'www/small/unused.png': 'x',
    });
    const getOptions = (job: string) => ({ out: join(directory, 'output', job) });
    const runTwice = () =>
      Promise.all([
        check(join(directory, 'links.csv'), getOptions('check')).finish(),
        crawl(origin, getOptions('crawl')).finish(),
      ]);
    await runTwice();
    pages.delete('/docs/0');
    await Promise.all([
      runTwice(),
      crawl(`${origin}/small/`, { ...getOptions('limited'), maxUrls: 2 }).finish(),
      scan(join(directory, 'source'), getOptions('scan')).finish(),
      findOrphans(`${origin}/small/`, { ...getOptions('orphans'), files: join(directory, 'www/small') }).finish(),
      listFiles(join(directory, 'www'), getOptions('files')).finish(),
      expect(crawl(`${origin}/gone`, getOptions('failed')).finish()).rejects.toThrow('cannot be crawled'),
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
    getOutputDirectory: (job: string) => join(directory, 'output', job),
    getHomeUrl: () => dashboard.url,
    getDashboardUrl: (job: string) => `${dashboard.url}#job=${job}`,
    getReportUrl(job: string): string {
      const path = join(directory, `${job}.html`);
      copyFileSync(join(directory, 'output', job, 'report.html'), path);
      return pathToFileURL(path).href;
    },
  };
}

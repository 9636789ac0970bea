import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import type { DownloaderSettings, ParseTask } from '../../../src/downloader/downloader.js';
import { MainThreadDownloader } from '../../../src/downloader/threads/main-thread-downloader.js';
import { WorkerThreadDownloader } from '../../../src/downloader/threads/worker-thread-downloader.js';
import type { DownloadRequest } from '../../../src/model/http.js';
import { afterTest } from '../../support/concurrent-test.js';
import { html, reply, startSite } from '../../support/http-server.js';

const SETTINGS: DownloaderSettings = {
  timeoutMs: 10_000,
  headers: [],
  caCertificates: [],
  insecureHosts: [],
  idleConnections: 10,
  agent: 'linkledger',
  collectPathReferences: true,
  keepBodies: true,
  extract: [{ name: 'first', selector: 'a' }],
  pageTypes: [],
};
const LONG_PAGE = html('Long', ...Array.from({ length: 5000 }, (_, index) => `/café/${index}#part`));
const ROUTES = {
  '/short': reply(200, html('Short', '/a'), { 'x-robots-tag': 'nofollow' }),
  '/long': LONG_PAGE,
  '/gzip': reply(200, gzipSync(LONG_PAGE), { 'content-encoding': 'gzip' }),
  '/style.css': reply(200, 'a { background: url(a.png) }', { 'content-type': 'text/css' }),
  '/busy': reply(429, html('Slow down')),
  '/corrupt': reply(200, 'not gzip data', { 'content-encoding': 'gzip' }),
  '/empty': '',
  '/truncated': (_, response) =>
    response.writeHead(200, { 'content-type': 'text/html' }).write(html('Truncated', '/a'), () => response.destroy()),
};

/** Returns a function that downloads a path, and reports whether its slot was released before parsing. */
function createFetcher(workers, { origin }) {
  const downloader = new MainThreadDownloader(SETTINGS, () => workers);
  afterTest(() => Promise.all([downloader, ...workers].map((thread) => thread.close())));
  return async (path) => {
    const request: DownloadRequest = {
      url: origin + path,
      method: 'GET',
      headers: [],
      bodyMode: 'page',
      addresses: ['127.0.0.1'],
      slot: 0,
    };
    const onDownloaded = vi.fn();
    const { timeMs, headers, body, ...response } = await downloader.download(request, onDownloaded);
    return {
      response: { ...response, body: body && Buffer.from(body).toString() },
      wasReleasedEarly: onDownloaded.mock.calls.length > 0,
    };
  };
}

test('parsing on a worker gives the same response, and releases the slot early only for a complete body', async () => {
  const site = await startSite(ROUTES);
  const worker = new WorkerThreadDownloader(SETTINGS);
  const [fetchWithoutWorker, fetchWithWorker] = [createFetcher([], site), createFetcher([worker], site)];
  await vi.waitUntil(() => worker.isReady, { timeout: 20_000 });

  const earlyReleasePaths = [];
  for (const path of Object.keys(ROUTES)) {
    const { response, wasReleasedEarly } = await fetchWithWorker(path);
    expect(response).toEqual((await fetchWithoutWorker(path)).response);
    if (wasReleasedEarly) earlyReleasePaths.push(path);
  }
  expect(earlyReleasePaths).toEqual(['/short', '/long', '/gzip', '/style.css', '/corrupt', '/empty']);
});

test('a request does not wait for all queued parse tasks of its thread', async () => {
  const site = await startSite({ '/missing': reply(404, '', { 'content-type': 'text/plain' }) });
  const downloader = new MainThreadDownloader(SETTINGS, () => []);
  afterTest(() => downloader.close());
  const page: ParseTask = {
    url: `${site.origin}/`,
    contentType: 'text/html',
    robotsHeader: '',
    extractsLinks: false,
    contentEncoding: undefined,
    isPrefix: false,
    compressedBody: Buffer.from(LONG_PAGE),
  };
  await downloader.parsePage(page);

  let pendingCount = 40;
  const parseTasks = Array.from({ length: pendingCount }, () => downloader.parsePage(page).then(() => pendingCount--));
  expect((await createFetcher([], site)('/missing')).response.status).toBe(404);
  expect(pendingCount).toBeGreaterThan(0);
  await Promise.all(parseTasks);
});

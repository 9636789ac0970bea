import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { runCrawl } from '../support/crawls.js';
import { html, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram, startProgram } from '../support/program.js';
import { createShell, replyJson, showHtml } from '../support/scripted-pages.js';

vi.setConfig({ testTimeout: 180_000 });

const POLL_OPTIONS = { timeout: 60_000, interval: 100 };

/** Starts a crawl, and resolves when its browser waits for the data of the page `/held`. */
async function startHeldCrawl() {
  let isHeld = true;
  const site = await startSite({
    '/': createShell(showHtml('<h1>Home</h1><a href="/held">Held</a><a href="/gate">Gate</a>')),
    '/held': createShell(`await fetch('/data'); ${showHtml('<h1>Held</h1>')}`),
    '/data': (request, response) => isHeld || replyJson({})(request, response),
    '/gate': async (_, response) => {
      await vi.waitUntil(() => !isHeld, POLL_OPTIONS);
      response.writeHead(200, { 'content-type': 'text/html' }).end(html('Gate', '/later'));
    },
    '/later': createShell(showHtml('<h1>Later</h1><a href="/absent">Absent</a>')),
  });
  const [out, temporaryDirectory] = [createTempDirectory(), createTempDirectory()];
  const args = ['crawl', site.origin, '--out', out, '--timeout', '60s'];
  const program = startProgram(args, { env: { TMPDIR: temporaryDirectory } });
  await expect.poll(() => site.count('/data'), POLL_OPTIONS).toBe(1);

  /** The browser's profile is in TMPDIR, so only the processes of this crawl have that path in their arguments. */
  function listBrowserPids(pattern = /^/): number[] {
    const lines = execFileSync('ps', ['-eww', '-o', 'pid=,args='], { encoding: 'utf8' }).split('\n');
    return lines
      .filter((line) => line.includes(temporaryDirectory) && pattern.test(line))
      .map((line) => Number.parseInt(line, 10));
  }
  function releaseResponses(): void {
    isHeld = false;
  }
  function readOutcomes() {
    const rows = readCsv(out, 'results.csv');
    return Object.fromEntries(rows.map(({ url, verdict, reason }) => [new URL(url).pathname, reason || verdict]));
  }
  return { ...program, args, temporaryDirectory, listBrowserPids, releaseResponses, readOutcomes };
}

const OTHER_OUTCOMES = { '/': 'ok', '/gate': 'ok', '/later': 'ok', '/absent': 'http_error' };
const ALL_OUTCOMES = { ...OTHER_OUTCOMES, '/held': 'ok', '/data': 'ok' };

test('a page that hangs costs only that page', async () => {
  const site = await startSite({
    '/': html('Home', '/hang', '/works'),
    '/hang': createShell('for (;;);'),
    '/works': createShell(`alert('Hello'); ${showHtml('<h1>Works</h1><a href="/end">End</a>')}`),
    '/end': html('End'),
  });
  const { outcomes, gaps } = await runCrawl(site.origin, { timeout: '5s' });

  expect(outcomes).toEqual({ '/': 'ok', '/hang': 'needs_browser', '/works': 'ok', '/end': 'ok' });
  expect(gaps).toEqual({ '/hang': 'unrendered' });
});

test('a page that is slow to parse is read to its end', async () => {
  const slowScripts = '<script>for (const end = Date.now() + 100; Date.now() < end; );</script><p>Text</p>'.repeat(35);
  const lastScript = `<script>document.write('<a href="/la' + 'st">Last</a>')</script>`;
  const site = await startSite({
    '/': `${html('Home')}<h1>Home</h1>${slowScripts}${lastScript}`,
    '/last': html('Last'),
  });
  const { outcomes } = await runCrawl(site.origin, { render: 'always' });

  expect(outcomes).toEqual({ '/': 'ok', '/last': 'ok' });
});

test('a crashed tab costs only its page', async () => {
  const crawl = await startHeldCrawl();
  for (const pid of crawl.listBrowserPids(/--type=renderer/)) process.kill(pid, 'SIGKILL');
  crawl.releaseResponses();
  await crawl.ended;

  expect(crawl.readOutcomes()).toEqual({ ...OTHER_OUTCOMES, '/held': 'needs_browser' });
});

test('a crashed browser is started again, and a finished run leaves no process or file', async () => {
  const crawl = await startHeldCrawl();
  const pids = crawl.listBrowserPids(/^\s*\d+ (?!\/bin\/sh|.*--type=).*--remote-debugging-pipe/);
  expect(pids).toHaveLength(1);
  process.kill(pids[0], 'SIGKILL');
  crawl.releaseResponses();
  await crawl.ended;

  expect(crawl.readOutcomes()).toEqual(ALL_OUTCOMES);
  expect(crawl.listBrowserPids()).toEqual([]);
  expect(readdirSync(crawl.temporaryDirectory).filter((name) => name.startsWith('linkledger-'))).toEqual([]);
});

test('a killed run leaves no browser process or profile, and resumes', async () => {
  const crawl = await startHeldCrawl();
  expect(crawl.listBrowserPids()).not.toEqual([]);
  crawl.child.kill('SIGKILL');
  await crawl.ended;
  await expect.poll(() => crawl.listBrowserPids(), POLL_OPTIONS).toEqual([]);
  expect(readdirSync(crawl.temporaryDirectory)).toEqual([]);

  crawl.releaseResponses();
  await runProgram(crawl.args);
  expect(crawl.readOutcomes()).toEqual(ALL_OUTCOMES);
});

test('a run that is killed while it samples renders the same pages when it is resumed', async () => {
  let isHeld = true;
  const paths = ['/a/1', '/a/2', '/b/1', '/b/2'];
  const script = `<script>if (document.querySelector('.widget')) document.write('<script src="/widget.js"><\\/script>')</script>`;
  const site = await startSite({
    '/': html('Home', ...paths),
    ...Object.fromEntries(paths.map((path) => [path, html(path, '/') + script])),
    '/b/2': `${html('Widget', '/')}<p class="widget">A longer page</p>${script}`,
    '/widget.js': (_, response) => isHeld || response.writeHead(200, { 'content-type': 'text/javascript' }).end(),
  });
  const out = createTempDirectory();
  const { child, ended } = startProgram(['crawl', site.origin, '--out', out]);
  await expect.poll(() => site.count('/widget.js'), POLL_OPTIONS).toBe(1);
  child.kill('SIGKILL');
  await ended;
  isHeld = false;

  for (const options of [{ out }, {}]) {
    const { rows } = await runCrawl(site.origin, options);
    expect(paths.filter((path) => rows[path].rendered === 'true')).toEqual(['/a/1', '/b/2']);
  }
});

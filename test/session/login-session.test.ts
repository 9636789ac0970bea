import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { startOrphanSearch } from '../../src/commands/orphans.js';
import { check, RunError, UsageError } from '../../src/index.js';
import { runCrawl, startMockNetwork } from '../support/crawls.js';
import { html, redirect, reply } from '../support/http-server.js';
import { LOGIN_VARIABLES, PRIVATE_PATHS, startLoginSite } from '../support/login-site.js';
import { createTempDirectory, readCsv } from '../support/program.js';

const EXPECTED_OUTCOMES = {
  '/': 'ok',
  ...Object.fromEntries(PRIVATE_PATHS.map((path) => [path, 'ok'])),
  '/logout': 'action',
  '/orders/7/cancel': 'action',
  '/gone': 'http_error',
};
const DENIALS = [
  ['a login page', redirect('/login?next=1')],
  ['404', reply(404)],
  ['the home page', redirect('/')],
] as const;

beforeEach(() => {
  for (const [name, value] of Object.entries(LOGIN_VARIABLES)) vi.stubEnv(name, value);
});
afterEach(() => vi.unstubAllEnvs());

function writeCookies(...cookies: [domain: string, value: string][]): string {
  const path = join(createTempDirectory(), 'cookies.txt');
  writeFileSync(path, cookies.map(([domain, value]) => `${domain}\tFALSE\t/\tFALSE\t0\tsid\t${value}\n`).join(''));
  return path;
}

it('submits the form with its CSRF token, skips actions, and writes no secret', async () => {
  const site = await startLoginSite();
  const out = createTempDirectory();
  const { outcomes } = await runCrawl(`${site.origin}/`, {
    out,
    loginUrl: `${site.origin}/login`,
    log: join(out, 'log'),
  });
  expect(outcomes).toEqual(EXPECTED_OUTCOMES);
  expect(site.count('/session')).toBe(1);
  const sessionId = /sid=([\w-]+)/.exec(site.requests.map(({ headers }) => headers.cookie).join())?.[1];
  const files = readdirSync(out, { withFileTypes: true }).filter((entry) => entry.isFile());
  const content = files.map(({ name }) => readFileSync(join(out, name), 'utf8')).join();
  for (const secret of [sessionId, 'ss =word', 'ss+%3Dword']) expect(content).not.toContain(secret);
});

it.each(DENIALS)('logs in again when an ended session gives %s', async (_, deny) => {
  const site = await startLoginSite({ deny, requestsPerSession: 9 });
  const { outcomes, notices } = await runCrawl(`${site.origin}/`, { loginUrl: `${site.origin}/login` });
  expect(outcomes).toEqual(EXPECTED_OUTCOMES);
  expect(notices.join()).toContain('Logging in again.');
});

it.each(DENIALS)('stops when ended cookies give %s, and resumes only with new ones', async (_, deny) => {
  const site = await startLoginSite({ deny });
  const out = createTempDirectory();
  const crawlWith = (sessionId: string) =>
    runCrawl(`${site.origin}/`, { out, cookies: writeCookies(['127.0.0.1', sessionId]) });
  const shortSessionId = site.createSession(10);
  await expect(crawlWith(shortSessionId)).rejects.toThrow(/session with .* has ended/);
  await expect(crawlWith(shortSessionId)).rejects.toThrow(RunError);
  expect((await crawlWith(site.createSession())).outcomes).toEqual(EXPECTED_OUTCOMES);
});

it('stops when new logins do not restore access', async () => {
  // The redirect after the login, and the request that makes that page a candidate for the probe.
  let remainingCount = 2;
  const site = await startLoginSite({
    routes: {
      '/private/page-0': (request, response) => {
        const isAllowed = request.headers.cookie?.includes('sid=') && remainingCount-- > 0;
        return reply(isAllowed ? 200 : 404)(request, response);
      },
    },
  });
  const crawl = runCrawl(`${site.origin}/`, { loginUrl: `${site.origin}/login` });
  await expect(crawl).rejects.toThrow('3 new logins did not restore access');
  expect(site.count('/session')).toBe(4);
});

it.each([...DENIALS, ['a "not found" page', reply(200, html('Page not found'))] as const])(
  'calls no page gone when cookies that had ended before the run give %s',
  async (_, deny) => {
    const site = await startLoginSite({ deny });
    const cookies = writeCookies(['127.0.0.1', 'stale']);
    const { table, gaps, notices } = await runCrawl(`${site.origin}/`, { cookies });
    expect(table.filter(({ verdict }) => verdict === 'broken' || verdict === 'suspect')).toEqual([]);
    expect(gaps['/']).toBe('unread');
    expect(notices).toEqual([expect.stringContaining('No page showed that --cookies is logged in')]);
  },
);

it('calls no file a sure orphan when ended cookies hide every link to the private pages', async () => {
  const site = await startLoginSite({ routes: { '/': html('Home', '/about'), '/about': html('About', '/') } });
  const [files, out] = [createTempDirectory(), createTempDirectory()];
  writeFileSync(join(files, 'index.html'), html('Home', '/about'));
  writeFileSync(join(files, 'members.pdf'), '');
  await startOrphanSearch(site.origin, { files, out, cookies: writeCookies(['127.0.0.1', 'stale']) }).finish();
  expect(readCsv(out, 'orphans.csv')).toMatchObject([{ path: 'members.pdf', certainty: 'unsure' }]);
});

it('logs in before a crawl whose cookies had ended', async () => {
  const site = await startLoginSite({ deny: reply(404) });
  const options = { cookies: writeCookies(['127.0.0.1', 'stale']), loginUrl: `${site.origin}/login` };
  expect((await runCrawl(`${site.origin}/`, options)).outcomes).toEqual(EXPECTED_OUTCOMES);
});

it.each([
  ['active cookies', { isActive: true }, ['broken', 'ok']],
  ['ended cookies', {}, ['unverified', 'unverified']],
  ['ended cookies and --login-url', { canLogIn: true }, ['broken', 'ok']],
])('with %s, judges a 404 that precedes every private page of a list', async (_, { isActive, canLogIn }, expected) => {
  const site = await startLoginSite({ deny: reply(404) });
  const verdicts = [];
  const rows = check([`${site.origin}/gone`, `${site.origin}/private/page-1`], {
    cookies: writeCookies(['127.0.0.1', isActive ? site.createSession() : 'stale']),
    loginUrl: canLogIn && `${site.origin}/login`,
    perHost: 1,
  });
  for await (const { url, verdict } of rows) verdicts[url.endsWith('/gone') ? 0 : 1] = verdict;
  expect(verdicts).toEqual(expected);
});

it('confirms the login for a host that shares the cookie of its domain', async () => {
  const { runEnvironment } = await startMockNetwork({
    'site.test': {
      '/': (request, response) =>
        reply(request.headers.cookie ? 200 : 404, html('Home', 'http://files.site.test/gone'))(request, response),
    },
    'files.site.test': {},
  });
  const cookies = writeCookies(['.site.test', 'a']);
  const { outcomes, gaps } = await runCrawl('http://site.test/', { cookies }, runEnvironment);
  expect([outcomes['http://files.site.test/gone'], gaps]).toEqual(['http_error', {}]);
});

it('reports a rejected password after one attempt, and begins no run', async () => {
  vi.stubEnv('LINKLEDGER_LOGIN_PASSWORD', 'wrong');
  const site = await startLoginSite();
  const out = createTempDirectory();
  const crawl = runCrawl(`${site.origin}/`, { out, loginUrl: `${site.origin}/login` });
  await expect(crawl).rejects.toThrow(UsageError);
  await expect(crawl).rejects.toThrow('showed the login form again');
  expect([site.count('/session'), site.count('/')]).toEqual([1, 0]);
  expect((await runCrawl(`${site.origin}/`, { out })).summary.run).toBe(1);
});

it('sends no password to another site', async () => {
  const form = '<form method="post" action="http://other.test/"><input type="password" name="p"></form>';
  const { hosts, runEnvironment } = await startMockNetwork({ 'site.test': { '/login': form }, 'other.test': {} });
  const crawl = runCrawl('http://site.test/', { loginUrl: 'http://site.test/login' }, runEnvironment);
  await expect(crawl).rejects.toThrow('would send the password to http://other.test');
  expect(hosts['other.test'].requests).toEqual([]);
});

it("sends a file's cookies only to the crawled site", async () => {
  const { hosts, runEnvironment } = await startMockNetwork({
    'site.test': { '/': html('Home', 'http://other.test/', '/away'), '/away': redirect('http://other.test/b') },
    'other.test': { '*': html('Other') },
  });
  await runCrawl(
    'http://site.test/',
    { cookies: writeCookies(['site.test', 'a'], ['other.test', 'b']) },
    runEnvironment,
  );
  const listCookies = (host: string) => [...new Set(hosts[host].requests.map(({ headers }) => headers.cookie))];
  expect(listCookies('site.test')).toContain('sid=a');
  expect(listCookies('other.test')).toEqual([undefined]);
});

it('checks a list with cookies, and skips its actions', async () => {
  const site = await startLoginSite();
  const urls = ['/private/page-1', '/logout'].map((path) => site.origin + path);
  const verdicts = {};
  for await (const row of check(urls, { cookies: writeCookies(['127.0.0.1', site.createSession()]) })) {
    verdicts[row.url] = row.verdict;
  }
  expect(urls.map((url) => verdicts[url])).toEqual(['ok', 'skipped']);
});

it('refuses a cookie file that has nothing for the site', async () => {
  const crawl = runCrawl('http://127.0.0.1:9/', { cookies: writeCookies(['other.test', 'a']) });
  await expect(crawl).rejects.toThrow('has no cookie for 127.0.0.1');
});

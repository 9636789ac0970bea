import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { runCrawl } from '../support/crawls.js';
import { html, reply, startSite } from '../support/http-server.js';
import { LOGIN_VARIABLES, startLoginSite } from '../support/login-site.js';
import { createTempDirectory, readCsv, runProgram, startProgram } from '../support/program.js';
import { createShell, replyJson } from '../support/scripted-pages.js';

const CHROMIUM = process.env.CHROMIUM ?? '/usr/bin/chromium';

/** A form that a script creates and submits, with no `form` element and no field names. */
function renderScriptedForm(csrfToken: string): string {
  return `<body><script>
    document.body.innerHTML = '<input id="email"><input id="pass" type="password"><button>Sign in</button>';
    document.querySelector('button').onclick = async () => {
      const body = new URLSearchParams({ csrf: '${csrfToken}', email: email.value, pass: pass.value });
      const response = await fetch('/session', { method: 'POST', body });
      if (response.redirected) location = response.url;
    };
  </script>`;
}

async function crawlPrivatePage(origin: string, args: string[], env = {}) {
  const out = createTempDirectory();
  const crawlArgs = ['crawl', `${origin}/private/page-1`, '--depth', '0', '--out', out, '--browser', CHROMIUM];
  const { code, stderr } = await runProgram([...crawlArgs, ...args], { env });
  return { code, stderr, title: code === 0 ? readCsv(out, 'results.csv')[0]?.title : undefined };
}

it('logs in through a scripted form', async () => {
  const { origin } = await startLoginSite({ renderForm: renderScriptedForm });
  const result = await crawlPrivatePage(origin, ['--login-url', `${origin}/login`], LOGIN_VARIABLES);
  expect(result).toMatchObject({ code: 0, title: '/private/page-1' });
});

it('reports a password that a scripted form rejects, without showing it', async () => {
  const { origin } = await startLoginSite({ renderForm: renderScriptedForm });
  const env = { ...LOGIN_VARIABLES, LINKLEDGER_LOGIN_PASSWORD: 'hunter2' };
  const { code, stderr } = await crawlPrivatePage(origin, ['--login-url', `${origin}/login`, '--timeout', '5s'], env);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('still shown') });
  expect(stderr).not.toContain('hunter2');
});

/** Starts a display server, and returns its value for DISPLAY. */
async function startDisplay(): Promise<string> {
  const child = spawn('Xvfb', ['-displayfd', '1', '-nolisten', 'tcp'], { stdio: ['ignore', 'pipe', 'ignore'] });
  onTestFinished(() => void child.kill());
  const [displayNumber] = await once(child.stdout, 'data');
  return `:${Number(displayNumber)}`;
}

it.each(['Enter', 'closing the window'])('saves the login of a browser window after %s', async (ending) => {
  const closeWindow = ending === 'Enter' ? '' : 'setTimeout(() => window.close(), 2000);';
  const site = await startLoginSite({
    routes: {
      '/sso': (request, response) => {
        const headers = { 'set-cookie': `sid=${site.createSession()}; HttpOnly` };
        const script = `<script>localStorage.token = 'a'; fetch('/loaded'); ${closeWindow}</script>`;
        return reply(200, html('Welcome') + script, headers)(request, response);
      },
    },
  });
  const directory = createTempDirectory();
  const [browserPath, cookiePath] = [join(directory, 'browser'), join(directory, 'login.json')];
  const flags = [
    '--no-proxy-server',
    "'--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'",
    '--blink-settings=allowScriptsToCloseWindows=true',
  ];
  writeFileSync(browserPath, `#!/bin/sh\nexec ${CHROMIUM} "$@" ${flags.join(' ')}\n`, { mode: 0o755 });

  const args = ['login', `${site.origin}/sso`, '--save', cookiePath, '--browser', browserPath];
  const { child, ended } = startProgram(args, { keepsInputOpen: true, env: { DISPLAY: await startDisplay() } });
  await expect.poll(() => site.count('/loaded'), { timeout: 30_000 }).toBe(1);
  if (ending === 'Enter') child.stdin.write('\n');
  expect(await ended).toMatchObject({ code: 0, stderr: expect.stringContaining('Saved 1 cookie and 1 item') });
  expect(statSync(cookiePath).mode & 0o777).toBe(0o600);
  expect(JSON.parse(readFileSync(cookiePath, 'utf8'))).toMatchObject({
    cookies: [{ name: 'sid', httpOnly: true }],
    origins: [{ origin: site.origin, localStorage: [{ name: 'token', value: 'a' }] }],
  });
  expect((await crawlPrivatePage(site.origin, ['--cookies', cookiePath])).title).toBe('/private/page-1');
});

const TOKEN = 'a-token-of-sufficient-length';

/** Crawls an application whose API answers 404 unless it gets `TOKEN`, which is valid for `requestCount` requests. */
async function crawlTokenSite(requestCount: number) {
  let remainingCount = requestCount;
  const shell = createShell(`
    const { token } = localStorage;
    await fetch('/api/visit?key=' + token);
    const response = await fetch('/api' + location.pathname, { headers: { authorization: 'Bearer ' + token } });
    app.innerHTML = response.ok ? await response.json() : '<h1>Page not found</h1>';`);
  const replyView = (markup: string) => (request, response) => {
    const isAllowed = request.headers.authorization === `Bearer ${TOKEN}` && remainingCount-- > 0;
    return (isAllowed ? replyJson(markup) : reply(404))(request, response);
  };
  const site = await startSite({
    ...Object.fromEntries(['/', '/report', '/gone'].map((path) => [path, shell])),
    [`/api/visit?key=${TOKEN}`]: replyJson({}),
    '/api/': replyView('<h1>Home</h1><a href="/report">Report</a>'),
    '/api/report': replyView('<h1>Report</h1><a href="/gone">Gone</a>'),
  });
  const cookies = join(createTempDirectory(), 'login.json');
  const origins = [
    { origin: site.origin, localStorage: [{ name: 'token', value: TOKEN }] },
    { origin: 'http://127.0.0.1:1', localStorage: [{ name: 'token', value: 'of another origin' }] },
  ];
  writeFileSync(cookies, JSON.stringify({ cookies: [], origins }));
  const out = createTempDirectory();
  return runCrawl(site.origin, { cookies, out, log: join(out, 'log') });
}

it('crawls with a login from local storage, and writes its token nowhere', async () => {
  const { outcomes, gaps, out } = await crawlTokenSite(1000);
  expect([outcomes, gaps]).toEqual([{ '/': 'ok', '/report': 'ok', '/gone': 'soft_404' }, {}]);
  const files = readdirSync(out, { withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.filter(({ name }) => readFileSync(join(out, name)).includes(TOKEN))).toEqual([]);
});

it('leaves a gap if the token had expired, and stops when it expires', async () => {
  expect((await crawlTokenSite(0)).gaps).toEqual({ '/': 'unread' });
  await expect(crawlTokenSite(1)).rejects.toThrow(/session with .* has ended/);
});

import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { html, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram, startProgram } from '../support/program.js';
import { MAIL_PASSWORD, startMailServer } from '../support/smtp-server.js';

vi.setConfig({ testTimeout: 120_000 });

const HOUR_MS = 3_600_000;
const FAKE_CLOCK = new URL('../support/fake-clock.js', import.meta.url).href;

const waitUntil = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 20 });

/** Creates a working directory, and starts a site, a mail server and a webhook. The program runs on a fake clock. */
async function startFixture(routes) {
  const [site, mail, cwd] = [await startSite(routes), await startMailServer(), createTempDirectory()];
  const webhookBodies = [];
  const webhookState = { status: 200 };
  const webhookServer = await startSite(async (request, response) => {
    const body = await json(request);
    if (webhookState.status === 200) webhookBodies.push(body);
    response.writeHead(webhookState.status).end();
  });
  const clock = join(cwd, 'clock');
  const setClockHours = (hours) => {
    writeFileSync(`${clock}.new`, String(hours * HOUR_MS));
    renameSync(`${clock}.new`, clock);
  };
  setClockHours(0);
  const env = { LINKLEDGER_SMTP_URL: mail.url, NODE_OPTIONS: `--import=${FAKE_CLOCK}`, FAKE_CLOCK: clock };
  const writeList = (...paths) =>
    writeFileSync(join(cwd, 'links.csv'), `url\n${paths.map((path) => site.origin + path).join('\n')}`);
  const start = (...args) => {
    const program = startProgram(args, { cwd, env });
    const waitForIdleCount = (count) =>
      waitUntil(() => program.output.stderr.split('The next run begins').length > count);
    return { ...program, waitForIdleCount };
  };
  const out = join(cwd, 'output', 'links');
  const getSubjects = () => mail.mails.map(({ subject }) => subject.replace('linkledger: links.csv: ', ''));
  return {
    site,
    mail,
    cwd,
    env,
    out,
    webhookBodies,
    webhookState,
    webhook: `${webhookServer.origin}/T0KEN`,
    setClockHours,
    writeList,
    start,
    getSubjects,
  };
}

const DAILY_CHECK_ARGS = ['check', 'links.csv', '--every', '24h', '--mail-to', 'team@example.test'];

test('a watch runs each day, reads the list again, and mails what changed', async () => {
  const routes = { '/a': 'A', '/b': 404, '/c': 'C' };
  const { site, mail, setClockHours, writeList, start, getSubjects } = await startFixture(routes);
  writeList('/a', '/b');
  const watch = start(...DAILY_CHECK_ARGS);
  await watch.waitForIdleCount(1);
  Object.assign(routes, { '/a': 404, '/b': 'B' });
  setClockHours(24);
  await watch.waitForIdleCount(2);
  writeList('/a', '/b', '/c');
  setClockHours(48);
  await watch.waitForIdleCount(3);

  expect(getSubjects()).toEqual(['1 ok, 1 broken', '1 broke, 1 healed; 1 broken in all', '1 new; 1 broken in all']);
  expect(mail.logins.every(({ secure }) => secure)).toBe(true);
  const { text, html: page, attachments } = mail.mails[1];
  for (const body of [text, page]) {
    expect(body).toMatch(/Run 2, the check of .*links\.csv/);
    expect(body).toContain(`broke   ${site.origin}/a  (404)`);
    expect(body).toContain(`healed  ${site.origin}/b`);
    expect(body).toMatch(/2 rows in [\d.]+ s/);
  }
  expect(attachments.map(({ filename }) => filename)).toEqual(['problems.csv']);
  expect(String(attachments[0].content)).toContain(`${site.origin}/a,broken`);
  watch.child.kill('SIGTERM');
  expect((await watch.ended).code).toBe(130);
});

test('after a kill, a watch resumes the interrupted run, and after a restart it keeps its schedule', async () => {
  const routes = { '/a': 'A', '/slow': 'Slow' };
  const { site, out, setClockHours, writeList, start, getSubjects } = await startFixture(routes);
  const kill = ({ child, ended }) => child.kill('SIGKILL') && ended;
  writeList('/a', '/slow');
  const first = start(...DAILY_CHECK_ARGS);
  await first.waitForIdleCount(1);
  routes['/slow'] = () => {};
  setClockHours(24);
  await waitUntil(async () => /Run 2.*1 ok, 1 pending/s.test((await runProgram(['status', out])).stdout));
  await kill(first);

  routes['/slow'] = 404;
  const second = start(...DAILY_CHECK_ARGS);
  await second.waitForIdleCount(1);
  expect(second.output.stderr).toContain('Resuming run 2.');
  await kill(second);

  setClockHours(30);
  const third = start(...DAILY_CHECK_ARGS);
  await third.waitForIdleCount(1);
  expect(site.count('/a')).toBe(2);
  setClockHours(48.1);
  await third.waitForIdleCount(2);
  expect(site.count('/a')).toBe(3);
  expect(getSubjects()).toEqual(['2 ok', '1 broke; 1 broken in all', 'no changes; 1 broken in all']);
});

test('a rejected email loses no result, is reported, and is sent while the watch waits', async () => {
  const { mail, out, setClockHours, writeList, start, getSubjects } = await startFixture({ '/a': 'A' });
  writeList('/a');
  mail.state.refusal = 554;
  const watch = start(...DAILY_CHECK_ARGS);
  await watch.waitForIdleCount(1);
  expect(watch.output.stderr).toMatch(/was not sent\. The mail server refused .*554 Not today.* tried again/);
  expect(readCsv(out, 'results.csv')).toHaveLength(1);
  mail.state.refusal = 0;
  setClockHours(1);
  await waitUntil(() => !existsSync(join(out, 'outbox')));
  expect(getSubjects()).toEqual(['1 ok']);
});

test('a failed run sends one notification, does not end the watch, and its recovery sends another', async () => {
  const { cwd, setClockHours, writeList, start, getSubjects } = await startFixture({ '/a': 'A' });
  writeList('/a');
  const watch = start(...DAILY_CHECK_ARGS, '--notify', 'changes');
  await watch.waitForIdleCount(1);
  const steps = [() => rmSync(join(cwd, 'links.csv')), () => {}, () => writeList('/a'), () => {}];
  for (const [index, step] of steps.entries()) {
    step();
    setClockHours(25 * (index + 1));
    await watch.waitForIdleCount(index + 2);
  }
  expect(getSubjects()).toEqual(['the run failed', 'no changes']);
});

test('orphans repeats, and a new orphan is a change', async () => {
  const { site, mail, setClockHours, start } = await startFixture({ '/': html('Home') });
  const files = createTempDirectory();
  writeFileSync(join(files, 'index.html'), html('Home'));
  const watch = start('orphans', site.origin, '--files', files, ...DAILY_CHECK_ARGS.slice(2), '--notify', 'changes');
  await watch.waitForIdleCount(1);
  writeFileSync(join(files, 'old.pdf'), 'Old');
  for (const day of [1, 2]) {
    setClockHours(24 * day);
    await watch.waitForIdleCount(day + 1);
  }
  expect(mail.mails).toMatchObject([
    { subject: expect.stringMatching(/: 1 new orphan$/), text: expect.stringContaining('1 orphan could free') },
  ]);
});

test('a cron expression waits for its time', async () => {
  const { site, setClockHours, writeList, start } = await startFixture({ '/a': 'A' });
  writeList('/a');
  const watch = start('check', 'links.csv', '--every', `0 ${(new Date().getHours() + 12) % 24} * * *`);
  await watch.waitForIdleCount(1);
  expect(site.requests).toEqual([]);
  setClockHours(14);
  await watch.waitForIdleCount(2);
  expect(site.count('/a')).toBe(1);
});

test('a webhook gets the summary, a later process resends what it rejected, and no file holds a secret', async () => {
  const routes = { '/': html('Home', '/a'), '/a': 'A' };
  const { site, cwd, webhookBodies, webhookState, webhook, start } = await startFixture(routes);
  const args = ['crawl', site.origin, '--out', 'o', '--webhook', webhook, '--mail-to', 'a@example.test'];
  const run = () => start(...args, '--log', 'o/log').ended;
  webhookState.status = 403;
  const firstExit = await run();
  expect(firstExit).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('The webhook responded with status 403.'),
  });
  const files = readdirSync(join(cwd, 'o'), { recursive: true, withFileTypes: true }).filter((file) => file.isFile());
  for (const text of [
    firstExit.stderr,
    ...files.map((file) => readFileSync(join(file.parentPath, file.name), 'latin1')),
  ]) {
    for (const secret of ['T0KEN', MAIL_PASSWORD, encodeURIComponent(MAIL_PASSWORD)])
      expect(text).not.toContain(secret);
  }

  webhookState.status = 200;
  routes['/'] = 404;
  expect((await run()).code).toBe(3);
  expect(webhookBodies).toMatchObject([
    {
      text: expect.stringContaining('2 pages in 2 layers hold 1 link'),
      summary: { run: 1, crawl: { broken_links: 0 } },
    },
    { text: expect.stringContaining('Run 2, the crawl of'), error: expect.stringContaining('cannot be crawled') },
  ]);
});

test('invalid mail settings stop a run before it begins, and an outage of the mail server does not', async () => {
  const { site, mail, env, writeList, start } = await startFixture({ '/a': 'A' });
  const run = () => start('check', 'links.csv', '--mail-to', 'a@example.test').ended;
  const closed = await startMailServer();
  closed.close();
  writeList('/a');
  for (const [url, message] of [
    [`smtp://watcher:wr0ng@127.0.0.1:${mail.port}`, 'refused the login (535)'],
    [closed.url, 'cannot be reached'],
    ['smtp://watcher:wr0ng#1@host', 'LINKLEDGER_SMTP_URL needs the form'],
    ['', '--mail-to needs a mail server'],
  ]) {
    env.LINKLEDGER_SMTP_URL = url;
    const { code, stderr } = await run();
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(stderr).not.toContain('wr0ng');
  }
  expect(site.requests).toEqual([]);

  env.LINKLEDGER_SMTP_URL = mail.url;
  await run();
  env.LINKLEDGER_SMTP_URL = closed.url;
  expect(await run()).toMatchObject({ code: 0, stderr: expect.stringContaining('Mail will wait') });
  expect(site.count('/a')).toBe(2);
});

test.each([
  [['-', '--every', '1h'], 'needs a file, not a pipe'],
  [['links.csv', '--every', '24'], 'needs a duration'],
  [['links.csv', '--every', '0 25 * * *'], 'needs a cron expression'],
  [['links.csv', '--every', '0 0 31 2 *'], 'matches no date'],
  [['links.csv', '--every', '1h'], 'there is no such file'],
  [['links.csv', '--notify', 'changes'], 'needs --mail-to or --webhook'],
])('check %j is rejected', async (args, message) => {
  const { code, stderr } = await runProgram(['check', ...args], { cwd: createTempDirectory() });
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

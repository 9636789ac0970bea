import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { html, startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';
import { startApi, startBlockingSite, startServeCommand, waitUntil } from './api-client.js';

const BASIC_AUTH = `Basic ${btoa('me:hunter2')}`;

const waitForOkCount = (api, id, expectedCount) =>
  waitUntil(async () => expect((await api.get(`/api/jobs/${id}`)).json.summary.verdicts.ok).toBe(expectedCount));

const readAllFiles = (directory) =>
  readdirSync(directory)
    .map((name) => readFileSync(join(directory, name), 'latin1'))
    .join();

async function killServer(server) {
  server.child.kill('SIGKILL');
  await server.exited;
}

test('a paused job keeps its results and its passwords, and its event stream spans the pause', async () => {
  const site = await startBlockingSite();
  const api = await startApi();
  await api.uploadCsv(
    `url\n${site.origin}/a\n${site.origin.replace('//', '//me:hunter2@')}/blocked\n`,
    '?name=list.csv&restart=true',
  );
  const eventsPromise = api.readEvents('list');
  await waitForOkCount(api, 'list', 1);
  expect((await api.post('/api/jobs/list/pause')).json).toMatchObject({
    state: 'paused',
    message: '',
    progress: { done: 1, total: 2 },
  });
  await waitUntil(() => expect(site.load.now).toBe(0));
  expect((await api.get('/api/jobs/list/files/results.csv')).text).toMatch(/,ok,.*\r?\n.*,pending,/);

  expect((await api.post('/api/jobs/list/resume')).json).toMatchObject({ state: 'running', run: 1 });
  const resumedEventsPromise = api.readEvents('list');
  await waitUntil(() => expect(site.count('/blocked')).toBe(2));
  site.unblock();
  const events = await eventsPromise;
  expect(events.slice(0, 2).map(({ event }) => event)).toEqual(['progress', 'state']);
  expect(events.at(-1)).toMatchObject({
    event: 'state',
    data: { state: 'finished', progress: { verdicts: { ok: 2 } } },
  });
  expect(await resumedEventsPromise).toContainEqual({ event: 'notice', data: { message: 'Resuming run 1.' } });
  expect(site.count('/a')).toBe(1);
  expect(site.requests.findLast(({ path }) => path === '/blocked').headers.authorization).toBe(BASIC_AUTH);
  expect(readAllFiles(join(api.outputRoot, 'list'))).not.toContain('hunter2');
  expect((await api.post('/api/jobs/list/resume')).status).toBe(409);
});

test('a check and a crawl are resumed by the next server after SIGKILL, with their options', async () => {
  const site = await startBlockingSite();
  const crawledSite = await startSite({ '/': html('Home', `${site.origin}/blocked2`, '/skip') });
  const outputRoot = createTempDirectory();
  const firstServer = await startServeCommand(['--out', outputRoot]);
  await firstServer.uploadCsv(
    `id,url\n1,${site.origin}/a\n2,${site.origin}/blocked\n`,
    '?name=list.csv&user_agent=Tester',
  );
  const { json: crawlJob } = await firstServer.post('/api/jobs', {
    command: 'crawl',
    sites: [crawledSite.origin],
    options: { exclude: '/skip' },
  });
  await waitForOkCount(firstServer, 'list', 1);
  await waitForOkCount(firstServer, crawlJob.id, 1);
  await killServer(firstServer);
  site.unblock();

  const secondServer = await startServeCommand(['--out', outputRoot]);
  expect((await secondServer.get('/api/jobs')).json.map(({ state }) => state)).toEqual(['paused', 'paused']);
  for (const id of ['list', crawlJob.id]) {
    expect(await secondServer.waitForJob(secondServer.post(`/api/jobs/${id}/resume`))).toMatchObject({
      state: 'finished',
      run: 1,
      progress: { verdicts: { ok: 2 } },
    });
  }
  expect([site.count('/a'), crawledSite.count('/'), crawledSite.count('/skip')]).toEqual([1, 1, 0]);
  expect(site.requests.findLast(({ path }) => path === '/blocked').headers['user-agent']).toBe('Tester');
  expect((await secondServer.get('/api/jobs/list/files/results.csv')).text).toMatch(/^.?id,url,.*\r?\n1,.*\r?\n2,/);
});

test.each([
  ['a list', (origin) => ({ command: 'check', name: 'a', urls: [`${origin.replace('//', '//me:hunter2@')}/blocked`] })],
  ['a site', (origin) => ({ command: 'crawl', sites: [`${origin.replace('//', '//me:hunter2@')}/blocked`] })],
  [
    'a header',
    (origin) => ({
      command: 'crawl',
      sites: [`${origin}/blocked`],
      options: { header: `Authorization: ${BASIC_AUTH}` },
    }),
  ],
])('a secret in %s is not stored, so the next server resumes only when it is sent again', async (_, createRequest) => {
  const site = await startBlockingSite();
  const outputRoot = createTempDirectory();
  const firstServer = await startServeCommand(['--out', outputRoot]);
  const { id } = (await firstServer.post('/api/jobs', createRequest(site.origin))).json;
  await waitUntil(() => expect(site.count('/blocked')).toBe(1));
  await killServer(firstServer);
  site.unblock();
  expect(readAllFiles(join(outputRoot, id))).not.toMatch(new RegExp(`hunter2|${BASIC_AUTH}`));

  const secondServer = await startApi({ out: outputRoot });
  expect(await secondServer.post(`/api/jobs/${id}/resume`)).toMatchObject({
    status: 409,
    json: { message: expect.stringMatching(/Send it again/) },
  });
  expect(await secondServer.waitForJob(secondServer.post('/api/jobs', createRequest(site.origin)))).toMatchObject({
    id,
    run: 1,
    state: 'finished',
  });
  expect(site.requests.findLast(({ path }) => path === '/blocked').headers.authorization).toBe(BASIC_AUTH);
});

test('a different list under the name of a paused job is rejected, and the job keeps its rows', async () => {
  const site = await startBlockingSite();
  const api = await startApi();
  const csv = `url\n${site.origin}/a\n${site.origin}/blocked\n`;
  await api.uploadCsv(csv, '?name=list.csv');
  await waitForOkCount(api, 'list', 1);
  await api.post('/api/jobs/list/pause');
  site.unblock();

  expect(await api.uploadCsv(`url\n${site.origin}/other\n`, '?name=list.csv')).toMatchObject({
    status: 409,
    json: { message: expect.stringContaining('a different list') },
  });
  expect((await api.get('/api/jobs/list/files/results.csv')).text).toMatch(/\/a,ok,.*\r?\n.*\/blocked,pending,/);
  expect(await api.waitForJob(api.uploadCsv(csv, '?name=list.csv'))).toMatchObject({ run: 1, state: 'finished' });
  expect([site.count('/a'), site.count('/other')]).toEqual([1, 0]);
});

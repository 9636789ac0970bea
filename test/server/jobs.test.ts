import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { VIEWS } from '../../src/exporters/views/views.js';
import { html, startSite } from '../support/http-server.js';
import { createTempDirectory, runProgram, startProgram } from '../support/program.js';
import { startApi, startBlockingSite, waitUntil } from './api-client.js';

const errorResponse = (status, message) => ({ status, json: { message: expect.stringMatching(message) } });

describe('starting a job', () => {
  test('a check accepts URLs, rows or a CSV file', async () => {
    const { origin } = await startSite({ '/': html('Home') });
    const api = await startApi();
    const urls = [`${origin}/`, `${origin}/gone`];
    const responses = [
      await api.post('/api/jobs', { command: 'check', urls }),
      await api.post('/api/jobs', { command: 'check', rows: urls.map((url, id) => ({ id, url })) }),
      await api.uploadCsv(`Seite;Ziel\nx;${urls.join('\ny;')}\n`, '?name=My%20links.csv&url_column=Ziel&bom=false'),
    ];
    expect(responses[2]).toMatchObject({
      status: 201,
      headers: { location: '/api/jobs/My%20links' },
      json: { target: 'My links.csv' },
    });
    for (const response of responses) {
      expect(await api.waitForJob(response)).toMatchObject({
        command: 'check',
        state: 'finished',
        progress: { done: 2, total: 2, verdicts: { ok: 1, broken: 1 } },
      });
    }
    expect((await api.get('/api/jobs')).json.map(({ id }) => id)).toEqual(
      responses.map(({ json }) => json.id).reverse(),
    );
    const { summary } = (await api.get('/api/jobs/My%20links')).json;
    expect(summary).toEqual(JSON.parse(readFileSync(join(api.outputRoot, 'My links', 'summary.json'), 'utf8')));
  });

  test('a crawl accepts options, and every view of it can be read', async () => {
    const { origin } = await startSite({ '/': html('Home', '/a', '/gone', '/skip'), '/a': html('A') });
    const api = await startApi();
    const { id } = await api.waitForJob(
      api.post('/api/jobs', { command: 'crawl', sites: [origin], options: { exclude: ['/skip'], max_urls: 9 } }),
    );
    const page = await api.get(`/api/jobs/${id}/results?verdict=ok,broken&sort=url&order=desc&limit=2`);
    expect(page.json).toMatchObject({ total: 3, rows: [{ url: `${origin}/gone` }, { url: `${origin}/a` }] });
    for (const view of Object.keys(VIEWS)) {
      expect([view, (await api.get(`/api/jobs/${id}/${view}?id=${page.json.rows[0].id}`)).status]).toEqual([view, 200]);
    }
    expect(await api.get(`/api/jobs/${id}/results?sort=nothing`)).toMatchObject(errorResponse(400, /at sort/));
  });

  test('a repeated request creates a new run of the same job, and the earlier run can still be read', async () => {
    const routes = { '/': html('Home') };
    const { origin } = await startSite(routes);
    const api = await startApi();
    const jobRequest = { command: 'check', name: 'nightly', urls: [origin] };
    await api.waitForJob(api.post('/api/jobs', jobRequest));
    routes['/'] = 404;
    expect(await api.waitForJob(api.post('/api/jobs', jobRequest))).toMatchObject({
      id: 'nightly',
      run: 2,
      progress: { verdicts: { broken: 1 } },
    });
    expect((await api.get('/api/jobs/nightly/results?run=1')).json.rows).toMatchObject([{ verdict: 'ok' }]);
    expect((await api.get('/api/jobs/nightly/files/results.csv?run=1')).text).toContain(',ok,');
    expect((await api.get('/api/jobs/nightly/files/changes.csv')).text).toContain('broke');
  });

  test('a crawl with no reachable start page fails with the reason', async () => {
    const { origin } = await startSite({});
    const api = await startApi();
    const job = await api.waitForJob(api.post('/api/jobs', { command: 'crawl', sites: [origin] }));
    expect(job).toMatchObject({ state: 'failed', message: expect.stringMatching(/cannot be crawled/) });
  });

  test.each([
    [{}, /at command/],
    [{ command: 'files', files: '/' }, /at command/],
    [{ command: 'check' }, /"urls" or "rows"/],
    [{ command: 'check', urls: [] }, /at least one/],
    [{ command: 'check', urls: 'links.csv' }, /at urls/],
    [{ command: 'check', urls: ['x'], name: '../up' }, /with no directory/],
    [{ command: 'check', urls: ['x'], options: { timeout: 'soon' } }, /options\.timeout.*duration/],
    [{ command: 'check', urls: ['x'], options: { format: 'dot' } }, /^"format" needs one of/],
    [{ command: 'crawl', sites: ['/etc'] }, /is not a site/],
    [{ command: 'crawl', sites: ['file:///etc/'] }, /is not a site/],
  ])('%j is rejected, and creates no directory', async (jobRequest, message) => {
    const api = await startApi();
    expect(await api.post('/api/jobs', jobRequest)).toMatchObject(errorResponse(400, message));
    expect(readdirSync(api.outputRoot)).toEqual([]);
  });

  test('no option that names a file, a proxy or a shared limit is accepted', async () => {
    const api = await startApi();
    const optionNames =
      'out log ca_file caFile proxy proxy_list dns_server allow_private per_host concurrency delay save_pages queue config';
    for (const name of optionNames.split(' ')) {
      const response = await api.post('/api/jobs', {
        command: 'crawl',
        sites: ['site.test'],
        options: { [name]: '1' },
      });
      expect(response).toMatchObject(errorResponse(400, new RegExp(`key: "${name}"`)));
      expect(await api.uploadCsv('site.test\n', `?${name}=1`)).toMatchObject(
        errorResponse(400, new RegExp(`key: "${name}"`)),
      );
    }
  });

  test('an upload that is not a valid list is rejected with the cause, and creates no directory', async () => {
    const api = await startApi();
    expect(await api.uploadCsv('')).toMatchObject(errorResponse(400, /empty|no rows/));
    expect(await api.uploadCsv(Buffer.from('url\nhttp://a.test/caf\xe9\n', 'latin1'))).toMatchObject(
      errorResponse(400, /"encoding"/),
    );
    expect(await api.uploadCsv(gzipSync('a.test\n'))).toMatchObject(errorResponse(415, /compressed/));
    expect(await api.post('/api/jobs', 'a.test', { 'content-type': 'text/plain' })).toMatchObject(
      errorResponse(415, /text\/csv/),
    );
    const csvWithLateError = Buffer.from(`url\n${'http://a.test/\n'.repeat(30_000)}\xe9\n`, 'latin1');
    expect(await api.uploadCsv(csvWithLateError)).toMatchObject(errorResponse(400, /not valid UTF-8/));
    expect(readdirSync(api.outputRoot)).toEqual([]);
  });

  test('an aborted upload starts no job, and does not count against maxJobs', async () => {
    const api = await startApi({ maxJobs: 1 });
    const upload = request(`${api.url}api/jobs?name=a`, { method: 'POST', headers: { 'content-type': 'text/csv' } });
    upload.on('error', () => {}).write(`url\n${'mailto:a@a.test\n'.repeat(5000)}`);
    await waitUntil(() => expect(readdirSync(api.outputRoot)).toEqual(['a']));
    upload.destroy();
    await waitUntil(() => expect(readdirSync(api.outputRoot)).toEqual([]));
    expect((await api.uploadCsv('url\nnot a URL\n')).status).toBe(201);
  });

  test('a running job is not started twice, and a job above maxJobs gets 429', async () => {
    const site = await startBlockingSite();
    const api = await startApi({ maxJobs: 2 });
    const startJob = (name) => api.post('/api/jobs', { command: 'check', name, urls: [`${site.origin}/blocked`] });
    await startJob('a');
    expect(await startJob('a')).toMatchObject(errorResponse(409, /running already/));
    await startJob('b');
    expect(await startJob('c')).toMatchObject(errorResponse(429, /up to 2 jobs/));
    await api.post('/api/jobs/a/pause');
    expect((await startJob('c')).status).toBe(201);
  });
});

describe('runs from the command line', () => {
  test('are listed and report their progress, but not stopped', async () => {
    const site = await startBlockingSite();
    const api = await startApi();
    const program = startProgram(['check', '-', '--out', join(api.outputRoot, 'cli-run')], {
      input: `${site.origin}/a\n${site.origin}/blocked\n`,
    });
    await waitUntil(async () =>
      expect((await api.get('/api/jobs')).json).toMatchObject([
        { id: 'cli-run', state: 'running', progress: { done: 1, total: 2 } },
      ]),
    );
    expect(await api.post('/api/jobs/cli-run/pause')).toMatchObject(errorResponse(409, /Another process/));
    expect(await api.sendRequest('DELETE', '/api/jobs/cli-run')).toMatchObject(errorResponse(409, /Another process/));
    program.child.kill('SIGKILL');
    await program.ended;
    expect((await api.get('/api/jobs/cli-run')).json.state).toBe('paused');
    expect(await api.post('/api/jobs/cli-run/resume')).toMatchObject(errorResponse(409, /same command again/));
  });

  test('are deleted without the other files in their directory', async () => {
    const api = await startApi();
    await runProgram(['check', '-', '--out', join(api.outputRoot, 'cli-run')], { input: 'url\nnot a URL\n' });
    writeFileSync(join(api.outputRoot, 'cli-run', 'notes.txt'), '');
    expect((await api.sendRequest('DELETE', '/api/jobs/cli-run')).status).toBe(204);
    expect(readdirSync(join(api.outputRoot, 'cli-run'))).toEqual(['notes.txt']);
  });
});

test('deleting a running job stops it and removes its directory', async () => {
  const site = await startBlockingSite();
  const api = await startApi();
  await api.post('/api/jobs', { command: 'check', name: 'a', urls: [`${site.origin}/blocked`] });
  await waitUntil(() => expect(site.load.now).toBe(1));
  const eventsPromise = api.readEvents('a');
  expect((await api.sendRequest('DELETE', '/api/jobs/a')).status).toBe(204);
  await eventsPromise;
  await waitUntil(() => expect(site.load.now).toBe(0));
  expect(existsSync(join(api.outputRoot, 'a'))).toBe(false);
  expect(await api.get('/api/jobs/a')).toMatchObject(errorResponse(404, /no such job/));
});

test('no job id or file name resolves to anything but the outputs of a job', async () => {
  const parentDirectory = createTempDirectory();
  const outputRoot = join(parentDirectory, 'jobs');
  await runProgram(['check', '-', '--out', join(parentDirectory, 'sibling')], { input: 'url\nnot a URL\n' });
  const api = await startApi({ out: outputRoot });
  await api.waitForJob(api.post('/api/jobs', { command: 'check', name: 'a', urls: ['not a URL'] }));
  writeFileSync(join(outputRoot, 'a', 'notes.txt'), 'private');
  symlinkSync(join(outputRoot, 'a', 'notes.txt'), join(outputRoot, 'a', 'results.jsonl'));
  symlinkSync(join(parentDirectory, 'sibling'), join(outputRoot, 'link'));
  mkdirSync(join(outputRoot, 'damaged'));
  writeFileSync(
    join(outputRoot, 'damaged', 'ledger.sqlite'),
    'This is no database, though it is long enough to be taken for one.',
  );

  expect((await api.get('/api/jobs')).json.map(({ id }) => id)).toEqual(['a']);
  for (const path of [
    '..%2Fsibling',
    'link',
    '..%2Fsibling/results',
    'a%00',
    'a/files/notes.txt',
    'a/files/job.json',
    'a/files/..%2F..%2Fsibling%2Fresults.csv',
  ]) {
    expect([path, (await api.get(`/api/jobs/${path}`)).status]).toEqual([path, 404]);
  }
  expect((await api.get('/api/jobs/a/files')).text).not.toContain('notes');
  expect((await api.get('/api/jobs/a/files/results.jsonl')).text).toContain('not a URL');
  expect(await api.get('/api/jobs/damaged')).toMatchObject(errorResponse(400, /^damaged.ledger\.sqlite is damaged/));
});

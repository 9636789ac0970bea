import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { html, reply, startSite } from '../support/http-server.js';
import { createWorkbook } from '../support/workbooks.js';
import { startBlockingSite, startSharedApi } from './api-client.js';

let api: Awaited<ReturnType<typeof startSharedApi>>;
beforeAll(async () => {
  api = await startSharedApi();
});
afterAll(() => api.close());

async function uploadFile(name: string, content: string | Buffer): Promise<string> {
  const headers = { 'content-type': 'application/octet-stream' };
  return (await api.post(`/api/uploads?name=${encodeURIComponent(name)}`, content, headers)).json.id;
}

const readOutput = (jobId: string, name: string) => readFileSync(join(api.outputRoot, jobId, name), 'utf8');
const listUploads = () => readdirSync(join(api.outputRoot, '.uploads'));

test('a repeated workbook has the same rows, credentials and expected redirects, and its upload is deleted', async () => {
  const { origin } = await startSite((request, response) =>
    reply(request.headers.authorization ? 200 : 404, html('Page'))(request, response),
  );
  const rows = [
    ['url', 'target'],
    [`http://ann:secret@${new URL(origin).host}/`, origin],
    ['not a URL'],
    [`${origin}/gone`],
  ];
  const upload = await uploadFile('book.xlsx', createWorkbook({ Links: rows }));
  const request = { command: 'check', upload, options: { expect_column: 'target', suggest: false } };
  const { id, progress } = await api.waitForJob(api.post('/api/jobs', request));
  expect(listUploads()).not.toContain(upload);
  expect(progress.verdicts).toMatchObject({ ok: 1, invalid: 1, broken: 1 });
  const readRows = () => readOutput(id, 'results.csv').replace(/,\d+,\d{4}-[\dT:.-]+Z/g, '');
  const firstRows = readRows();

  expect(await api.waitForJob(api.post(`/api/jobs/${id}/runs`))).toMatchObject({ run: 2, state: 'finished', progress });
  expect(readRows()).toBe(firstRows);
  expect(existsSync(join(api.outputRoot, id, 'results.xlsx'))).toBe(true);
  expect((await api.get(`/api/jobs/${id}/request`)).json.omitted).toEqual(['list']);
});

test("deleting a crawl's latest run restores the outputs of the one before, and the only run is kept", async () => {
  const routes = { '/': html('Home', '/a'), '/a': html('A'), '/b': html('B') };
  const { origin } = await startSite(routes);
  const { id } = await api.waitForJob(api.post('/api/jobs', { command: 'crawl', sites: [origin] }));
  routes['/'] = html('Home', '/b');
  await api.waitForJob(api.post(`/api/jobs/${id}/runs`));
  expect((await api.get(`/api/jobs/${id}/comparison?since=2`)).status).toBe(400);
  const deleteRun = async (runId) => (await api.sendRequest('DELETE', `/api/jobs/${id}/runs/${runId}`)).status;
  expect([await deleteRun(2), await deleteRun(2), await deleteRun(1)]).toEqual([204, 404, 400]);
  expect(readOutput(id, 'sitemap.xml')).toContain(`${origin}/a`);
  expect(existsSync(join(api.outputRoot, id, 'changes.csv'))).toBe(false);

  await api.waitForJob(api.post(`/api/jobs/${id}/runs`));
  const { json } = await api.get(`/api/jobs/${id}/comparison?since=1&kind=gone`);
  expect(json).toMatchObject({ changes: { new: 1, gone: 1 }, rows: [{ url: `${origin}/a` }], total: 1 });
});

test('an option names an upload and never a path, and the upload is deleted with its job', async () => {
  const { origin } = await startSite({ '/': html('Home') });
  const startSearch = (keepList) =>
    api.post('/api/jobs', { command: 'orphans', site: origin, options: { keep_list: keepList } });
  const upload = await uploadFile('../keep.txt', 'a.pdf\n');
  for (const path of [join(api.outputRoot, '.uploads', upload), `../.uploads/${upload}`]) {
    expect(await startSearch(path)).toMatchObject({ status: 400, json: { field: 'options.keep_list' } });
  }
  const { id } = await api.waitForJob(startSearch(upload));
  expect(listUploads()).toContain(upload);
  await api.sendRequest('DELETE', `/api/jobs/${id}`);
  expect(listUploads()).not.toContain(upload);
});

test('a preview finds a byte that is not UTF-8 far into the file, masks passwords and names no path', async () => {
  const getPreview = async (name, content) =>
    (await api.get(`/api/uploads/${await uploadFile(name, content)}/preview`)).json;
  const csv = `name,url\n${'a,http://ann:secret@127.0.0.1/\n'.repeat(20_000)}é,http://127.0.0.1/\n`;
  const preview = await getPreview('links.csv', Buffer.from(csv, 'latin1'));
  expect(preview.options).toEqual({ encoding: 'windows-1252' });
  expect(preview.tables[0].rows).toHaveLength(5);
  expect(JSON.stringify(preview)).not.toContain('secret');
  expect((await getPreview('empty.csv', '')).error).toBe('There are no rows to check in empty.csv.');
});

test("a job cannot log in with the server's own variables", async () => {
  vi.stubEnv('LINKLEDGER_LOGIN_PASSWORD', 'secret');
  onTestFinished(() => void vi.unstubAllEnvs());
  const { origin } = await startSite({});
  const response = await api.post('/api/jobs', { command: 'crawl', sites: [origin], options: { login_url: origin } });
  expect(response).toMatchObject({ status: 400, json: { message: '"login_password" is needed with "login_url".' } });
});

test('a notice is the message of a running job only until the job has moved on', async () => {
  const [firstSite, secondSite] = [await startBlockingSite(), await startBlockingSite()];
  const urls = [firstSite, secondSite].map(({ origin }) => `${origin}/blocked`);
  const jobPath = `/api/jobs/${(await api.post('/api/jobs', { command: 'check', urls })).json.id}`;
  await api.post(`${jobPath}/pause`);
  await api.post(`${jobPath}/resume`);
  const pollJob = () => expect.poll(async () => (await api.get(`${jobPath}?summary=false`)).json, { timeout: 20_000 });
  await pollJob().toMatchObject({ message: 'Resuming run 1.' });
  firstSite.unblock();
  await pollJob().toMatchObject({ state: 'running', message: '' });
  secondSite.unblock();
});

test("a request may take far longer than Node's default of 300 s", async () => {
  let requestTimeoutMs = 0;
  function onRequest({ server, request }): void {
    if (request.url === '/ping') requestTimeoutMs = server.requestTimeout;
  }
  subscribe('http.server.request.start', onRequest);
  await api.get('/ping');
  unsubscribe('http.server.request.start', onRequest);
  expect(requestTimeoutMs).toBeGreaterThan(3_600_000);
});

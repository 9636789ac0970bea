import { existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { getSupportedFormats } from '../../src/exporters/exporters.js';
import { html, startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';
import { startApi, waitUntil } from './api-client.js';

const TARGET_BY_COMMAND = { check: (origin) => ({ urls: [origin] }), crawl: (origin) => ({ sites: [origin] }) };

test.each(Object.keys(TARGET_BY_COMMAND))(
  'a %s lists every file that any format writes, and deletes them all',
  async (command) => {
    const { origin } = await startSite({ '/': html('Home', '/gone') });
    const api = await startApi();
    const runJob = (options) =>
      api.waitForJob(api.post('/api/jobs', { command, ...TARGET_BY_COMMAND[command](origin), options }));
    const defaultJob = await runJob({});
    const listedFiles = (await api.get(`/api/jobs/${defaultJob.id}/files`)).json;
    for (const { name, size } of listedFiles) {
      const { status, headers } = await api.get(`/api/jobs/${defaultJob.id}/files/${name}`);
      expect([status, headers['content-disposition']]).toEqual([200, `attachment; filename="${name}"`]);
      if (size !== null) expect(Number(headers['content-length'])).toBe(size);
    }
    expect(listedFiles).toContainEqual({ name: 'results.csv', size: expect.any(Number) });
    await api.sendRequest('DELETE', `/api/jobs/${defaultJob.id}`);

    const allFormatsJob = await runJob({ format: getSupportedFormats(command) });
    const writtenNames = readdirSync(join(api.outputRoot, allFormatsJob.id)).filter(
      (name) => !/^job\.json$|^\.linkledger-outputs$|^ledger\.(lock|sqlite-)/.test(name),
    );
    expect(listedFiles.map(({ name }) => name).sort()).toEqual(writtenNames.sort());
    await api.sendRequest('DELETE', `/api/jobs/${allFormatsJob.id}`);
    expect(readdirSync(api.outputRoot)).toEqual([]);
  },
);

test('a file generated on request uses the output options of its run, and leaves the directory unchanged', async () => {
  const api = await startApi();
  await api.waitForJob(api.uploadCsv('url\nnot a URL\n', '?name=a&out_delimiter=;&bom=false'));
  const originalSummary = readFileSync(join(api.outputRoot, 'a', 'summary.json'), 'utf8');
  expect((await api.get('/api/jobs/a/files/errors.csv')).text).toMatch(/^Id;Original URL;Error/);
  expect(readdirSync(join(api.outputRoot, 'a'))).not.toContain('errors.csv');
  expect((await api.get('/api/jobs/a/files/summary.json')).text).toBe(originalSummary);
  expect((await api.get('/api/jobs/a/files/links.dot')).status).toBe(404);
});

test('the ledger is downloaded as one self-contained database', async () => {
  const api = await startApi();
  await api.waitForJob(api.uploadCsv('url\nnot a URL\n', '?name=a'));
  const copyPath = join(createTempDirectory(), 'copy.sqlite');
  writeFileSync(copyPath, Buffer.from(await (await fetch(`${api.url}api/jobs/a/files/ledger.sqlite`)).arrayBuffer()));
  const db = new Database(copyPath);
  expect(db.prepare('SELECT verdict FROM results').pluck().all()).toEqual(['invalid']);
  db.close();
});

test('a repeated query parameter is rejected, unless its option is a list', async () => {
  const api = await startApi();
  expect((await api.uploadCsv('a,b\nx,y\n', '?encoding=utf-8&encoding=latin1')).json.message).toContain('encoding');
  const job = await api.waitForJob(
    api.uploadCsv('url\nhttp://127.0.0.1/a\nhttp://127.0.0.1/b\n', '?exclude=/a&exclude=/b'),
  );
  expect(job.progress.verdicts.skipped).toBe(2);
});

test.runIf(existsSync('/proc/self/fd'))('an aborted download closes its file', async () => {
  const api = await startApi();
  await api.waitForJob(api.uploadCsv(`url\n${'not a URL\n'.repeat(5000)}`, '?name=a'));
  const onWarning = vi.fn();
  process.on('warning', onWarning);
  onTestFinished(() => void process.off('warning', onWarning));
  function isDownloadDescriptor(descriptor) {
    try {
      return readlinkSync(`/proc/self/fd/${descriptor}`).endsWith('results.csv');
    } catch {
      return false;
    }
  }
  const path = '/api/jobs/a/files/results.csv';
  for (let count = 0; count < 10; count++) {
    const socket = connect(Number(new URL(api.url).port), '127.0.0.1');
    await new Promise((resolve) => socket.write(`GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`, resolve));
    socket.destroy();
  }
  expect((await api.get(path)).status).toBe(200);
  await waitUntil(() => expect(readdirSync('/proc/self/fd').filter(isDownloadDescriptor)).toEqual([]));
  // Node warns when the garbage collector closes a descriptor.
  expect(onWarning).not.toHaveBeenCalled();
});

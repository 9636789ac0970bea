import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PASSWORD, USER } from '../support/file-server.js';
import { writeTree } from '../support/file-tree.js';
import { startFtpServer } from '../support/ftp-server.js';
import { html, startSite } from '../support/http-server.js';
import { newSshKey, startSftpServer } from '../support/sftp-server.js';
import { startApi, startServeCommand, TOKEN } from './api-client.js';

function createTree(files) {
  const directory = writeTree(files);
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

async function startSiteAndSource(startFileServer) {
  const directory = createTree({ 'index.html': html('Home', '/used.pdf'), 'used.pdf': 'x', 'unused.pdf': 'x' });
  const server = await startFileServer(directory);
  onTestFinished(() => server.close());
  const { origin } = await startSite({ '/': html('Home', '/used.pdf'), '/used.pdf': 200 });
  return { directory, server, jobRequest: { command: 'orphans', site: origin, files: server.address } };
}

test('an orphan search reads an FTP source, and stores no password', async () => {
  const { jobRequest } = await startSiteAndSource(startFtpServer);
  const api = await startApi();
  const { id, state } = await api.waitForJob(api.post('/api/jobs', { ...jobRequest, options: { format: 'json' } }));
  expect(state).toBe('finished');
  expect((await api.get(`/api/jobs/${id}/files/orphans.csv`)).text).toMatch(/\nunused\.pdf,[^\n]*\n$/);
  for (const { name } of (await api.get(`/api/jobs/${id}/files`)).json) {
    expect([name, (await api.get(`/api/jobs/${id}/files/${name}`)).status]).toEqual([name, 200]);
  }
  const fileContents = readdirSync(join(api.outputRoot, id)).map((name) =>
    readFileSync(join(api.outputRoot, id, name), 'utf8'),
  );
  for (const secret of [PASSWORD, encodeURIComponent(PASSWORD)]) expect(fileContents.join()).not.toContain(secret);
  await api.sendRequest('DELETE', `/api/jobs/${id}`);
  expect(readdirSync(api.outputRoot)).toEqual([]);
});

test('a directory on the server is rejected as a source', async () => {
  const { directory, jobRequest } = await startSiteAndSource(startFtpServer);
  const api = await startApi();
  for (const files of [directory, `file://${directory}`, '.']) {
    expect(await api.post('/api/jobs', { ...jobRequest, files })).toMatchObject({
      status: 400,
      json: { message: expect.stringMatching(/local directory/) },
    });
  }
});

test('a public server does not connect to a private source', async () => {
  const { server, jobRequest } = await startSiteAndSource(startFtpServer);
  const resolver = { resolve: async () => ['127.0.0.1'], hasResponded: true, close() {} };
  const api = await startApi({ publicName: 'links.test', token: TOKEN }, { resolver });
  const response = await api.post('/api/jobs', {
    ...jobRequest,
    files: jobRequest.files.replace('127.0.0.1', 'ftp.test'),
  });
  expect(response).toMatchObject({ status: 400, json: { message: expect.stringMatching(/private/) } });
  expect(server.commands).toEqual([]);
});

test("a source receives neither the server's own password nor its SSH keys", async () => {
  const ftp = await startSiteAndSource(startFtpServer);
  const sftp = await startSiteAndSource(startSftpServer);
  const homeDirectory = createTree({
    '.ssh/id_ecdsa': newSshKey().privateText,
    '.ssh/known_hosts': readFileSync(sftp.server.options.knownHostsFile, 'utf8'),
  });
  const env = { HOME: homeDirectory, USERPROFILE: homeDirectory, LINKLEDGER_FILES_PASSWORD: PASSWORD };
  const api = await startServeCommand(['--out', join(homeDirectory, 'output')], { env });

  for (const { jobRequest } of [ftp, sftp]) {
    const response = await api.post('/api/jobs', {
      ...jobRequest,
      files: jobRequest.files.replace(/\/\/.*@/, `//${USER}@`),
    });
    expect(response).toMatchObject({ status: 400, json: { message: expect.stringMatching(/put it in the URL/) } });
  }
  expect([ftp.server.commands, sftp.server.logins]).toEqual([[], ['none']]);
  expect(await api.waitForJob(api.post('/api/jobs', sftp.jobRequest))).toMatchObject({ state: 'finished' });
});

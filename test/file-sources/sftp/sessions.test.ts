import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { RunError, UsageError } from '../../../src/util/errors.js';
import { PASSWORD } from '../../support/file-server.js';
import { newSshKey, startSftpServer } from '../../support/sftp-server.js';
import { closeAfterTest, createTempTree, openTestSource } from '../helpers.js';

const startServer = (settings) => closeAfterTest(startSftpServer(createTempTree({ 'a/': '' }), settings));
const writeTempFile = (content) => `${createTempTree({ file: content })}/file`;
const readKnownHostsLine = (server) => readFileSync(server.options.knownHostsFile, 'utf8').trim();

test.each([
  ['unknown', () => '', /is not in .*accept it once/],
  ['known only for another port', (line) => line.replace(/^\S+/, '[127.0.0.1]:1'), /is not in/],
  ['excluded by a pattern', (line) => `*,!127.0.0.1,!${line}`, /is not in/],
  ['only in a comment', (line) => `# ${line}`, /is not in/],
  ['changed', (line) => line.replace(/ .*/, ` ${newSshKey().publicText}`), /has changed/],
  ['revoked', (line) => `${line}\n@revoked ${line}`, /revoked/],
])('does not authenticate when the host key is %s', async (_, editLine, message) => {
  const server = await startServer();
  const pendingSource = openTestSource(server, { knownHostsFile: writeTempFile(editLine(readKnownHostsLine(server))) });
  await expect(pendingSource).rejects.toThrow(UsageError);
  await expect(pendingSource).rejects.toThrow(message);
  expect(server.logins).toEqual([]);
});

test('matches a host pattern in a UTF-16 file with CRLF line endings', async () => {
  const server = await startServer();
  const text = `\ufeff# hosts\r\n\r\nother,${readKnownHostsLine(server).replace('0.0.1]', '*.?]')} a comment\r\n`;
  const source = await openTestSource(server, { knownHostsFile: writeTempFile(Buffer.from(text, 'utf16le')) });
  expect((await source.list('')).subdirectories).toEqual(['a']);
});

test('sends the password through keyboard-interactive authentication', async () => {
  const accepts = (attempt) =>
    attempt.method === 'keyboard-interactive' &&
    new Promise((resolve) => attempt.prompt('Password:', ([response]) => resolve(response === PASSWORD)));
  expect((await (await openTestSource(await startServer({ accepts }))).list('')).subdirectories).toEqual(['a']);
});

test('does not send the password, which may be a passphrase, after the key file is rejected', async () => {
  const server = await startServer();
  await expect(openTestSource(server, { keyFile: writeTempFile(newSshKey().privateText) })).rejects.toThrow(
    /with the key file/,
  );
  expect(server.logins).toEqual(['none', 'publickey']);
});

test('reports a key file that is missing or contains a public key', async () => {
  const server = await startServer();
  await expect(openTestSource(server, { keyFile: `${createTempTree()}/missing` })).rejects.toThrow(/no such file/);
  await expect(openTestSource(server, { keyFile: writeTempFile(newSshKey().publicText) })).rejects.toThrow(
    /not hold a private key/,
  );
});

test('reports a login script that prints into the SFTP stream', async () => {
  const server = await startServer({ serve: (stream) => stream.write('Welcome to the server\n') });
  await expect(openTestSource(server)).rejects.toThrow(/login script/);
});

test('times out when the server sends no SFTP response', async () => {
  await expect(openTestSource(await startServer({ serve() {} }), { timeoutMs: 300 })).rejects.toThrow(RunError);
});

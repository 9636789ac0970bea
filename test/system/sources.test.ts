import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { pathFromUrl } from '../../src/file-sources/file-path.js';
import { defineServerTests } from '../file-sources/contract.js';
import {
  closeAfterTest,
  createTempTree,
  openTestSource,
  replacePassword,
  walkSource,
} from '../file-sources/helpers.js';
import { startOpenSsh, startPyftpdlib, startVsftpd } from './file-servers.js';

const serveTree = (startServer, settings) => closeAfterTest(startServer(createTempTree({ 'a.txt': 'a' }), settings));
const listPaths = async (server, options) => (await walkSource(await openTestSource(server, options))).paths;
afterEach(() => vi.unstubAllEnvs());

describe.each([
  ['passive', {}],
  ['active', { active: true }],
  ['explicit TLS', { tls: 'explicit' }],
  ['implicit TLS', { tls: 'implicit' }],
  ['active with TLS', { tls: 'explicit', active: true }],
])('vsftpd, %s', (_, settings) => defineServerTests((directory) => startVsftpd(directory, settings)));

describe('pyftpdlib', () => {
  defineServerTests(startPyftpdlib, { onlyUtf8: true });

  test('reports a name that the server cannot encode instead of listing a file that does not exist', async () => {
    const directory = createTempTree({ [pathFromUrl('men%FC.pdf')]: '', 'why?.txt': '' });
    const { paths, errors } = await walkSource(await openTestSource(await closeAfterTest(startPyftpdlib(directory))));
    expect(paths).toEqual(['why?.txt']);
    expect(errors).toEqual({ '': expect.stringContaining('men?.pdf') });
  });
});

describe('OpenSSH', () => defineServerTests(startOpenSsh));

describe('FTPS', () => {
  test.each(['explicit', 'implicit'])(
    'rejects an untrusted certificate over %s TLS unless the host is in insecureHosts',
    async (tls) => {
      const server = { ...(await serveTree(startVsftpd, { tls })), options: {} };
      await expect(openTestSource(server)).rejects.toThrow(/certificate .* is not trusted/);
      expect(await listPaths(server, { insecureHosts: ['127.0.0.1'] })).toEqual(['a.txt']);
    },
  );

  test('rejects a trusted certificate for another host name', async () => {
    const server = await serveTree(startVsftpd, { tls: 'explicit' });
    const address = server.address.replace('127.0.0.1', 'localhost');
    await expect(openTestSource({ ...server, address })).rejects.toThrow(/not trusted.*does not match/);
  });

  test('is used for ftp:// when a server requires it, and suggested if ftpTls is false', async () => {
    const address = (await serveTree(startVsftpd, { tls: 'explicit' })).address.replace('ftps:', 'ftp:');
    expect(await listPaths({ address }, {})).toEqual(['a.txt']);
    await expect(openTestSource({ address }, { ftpTls: false })).rejects.toThrow('Use ftps://.');
  });
});

describe('OpenSSH without a password', () => {
  const serveWithoutPassword = async () => {
    vi.stubEnv('HOME', createTempTree());
    vi.stubEnv('SSH_AUTH_SOCK', undefined);
    const server = await serveTree(startOpenSsh);
    return { ...server, address: replacePassword(server.address, undefined) };
  };

  test('logs in with keyFile', async () => {
    const server = await serveWithoutPassword();
    expect(await listPaths(server, { keyFile: server.keyFile })).toEqual(['a.txt']);
  });

  test('decrypts a key with its passphrase, and reports a wrong passphrase', async () => {
    const server = await serveTree(startOpenSsh);
    const options = { keyFile: server.lockedKeyFile };
    expect(await listPaths(server, options)).toEqual(['a.txt']);
    const address = replacePassword(server.address, 'wrong');
    await expect(openTestSource({ ...server, address }, options)).rejects.toThrow(/passphrase does not unlock/);
  });

  test('finds the key and known_hosts in ~/.ssh, when the agent socket is missing', async () => {
    const { address, keyFile, options } = await serveWithoutPassword();
    const home = createTempTree({
      '.ssh/id_ed25519': readFileSync(keyFile),
      '.ssh/known_hosts': readFileSync(options.knownHostsFile),
    });
    vi.stubEnv('HOME', home);
    vi.stubEnv('SSH_AUTH_SOCK', `${home}/gone`);
    expect(await listPaths({ address })).toEqual(['a.txt']);
  });

  test('logs in through the agent', async () => {
    const server = await serveWithoutPassword();
    const socket = `${createTempTree()}/agent`;
    const agent = spawn('ssh-agent', ['-D', '-a', socket]);
    onTestFinished(() => agent.kill());
    await once(agent.stdout, 'data');
    vi.stubEnv('SSH_AUTH_SOCK', socket);
    execFileSync('ssh-add', ['-q', server.keyFile]);
    expect(await listPaths(server)).toEqual(['a.txt']);
  });
});

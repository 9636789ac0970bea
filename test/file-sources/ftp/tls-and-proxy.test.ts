import { describe, expect, test, vi } from 'vitest';
import { createCertificate } from '../../support/certificates.js';
import { startFtpServer } from '../../support/ftp-server.js';
import { startProxy } from '../../support/proxies.js';
import { closeAfterTest, createTempTree, openTestSource, walkSource } from '../helpers.js';

const listPaths = async (server, options) => (await walkSource(await openTestSource(server, options))).paths;
const startServer = (settings = {}) => closeAfterTest(startFtpServer(createTempTree({ 'a/b.txt': 'x' }), settings));
const startTlsServer = async (settings = {}) => {
  const tls = await createCertificate({ names: ['127.0.0.1'] });
  return { ...(await startServer({ tls, ...settings })), certificate: tls.cert };
};

describe('ftp://', () => {
  test('sends only AUTH TLS unencrypted, and reports an untrusted certificate once', async () => {
    const [server, onNotice] = [await startTlsServer(), vi.fn()];
    expect(await listPaths(server, { onNotice })).toEqual(['a/b.txt']);
    expect(new Set(server.unencryptedCommands)).toEqual(new Set(['AUTH TLS']));
    expect(onNotice.mock.calls).toEqual([[expect.stringContaining('certificate is not trusted')]]);
  });

  test('keeps the password encrypted when the server refuses PROT P', async () => {
    const server = await startTlsServer({ script: (line, session) => line === 'PROT P' && session.reply('536 No.') });
    expect(await listPaths(server, {})).toEqual(['a/b.txt']);
    expect(new Set(server.unencryptedCommands)).toEqual(new Set(['AUTH TLS']));
  });

  test('continues unencrypted, with a notice, when the server has no TLS', async () => {
    const [server, onNotice] = [await startServer(), vi.fn()];
    expect(await listPaths(server, { onNotice })).toEqual(['a/b.txt']);
    expect(server.commands[0]).toBe('AUTH TLS');
    expect(onNotice.mock.calls).toEqual([[expect.stringContaining('password is sent unencrypted')]]);
  });

  test('does not downgrade a later connection', async () => {
    let isTlsRefused = false;
    const script = (line, session) => isTlsRefused && line === 'AUTH TLS' && session.reply('502 No.');
    const server = await startTlsServer({ script });
    const source = await openTestSource(server);
    isTlsRefused = true;
    server.dropConnections();
    await expect(source.list('a')).rejects.toThrow('the password was not sent');
    expect(new Set(server.unencryptedCommands)).toEqual(new Set(['AUTH TLS']));
  });

  test('logs an anonymous user in unencrypted when the server requires that', async () => {
    const script = (line, session) =>
      line === 'USER anonymous' && session.reply(session.socket.encrypted ? '530 No encryption.' : '230 Welcome.');
    const { port } = await startTlsServer({ script });
    expect(await listPaths({ address: `ftp://127.0.0.1:${port}` }, {})).toEqual(['a/b.txt']);
  });

  test('sends no AUTH TLS when ftpTls is false', async () => {
    const server = await startTlsServer();
    expect(await listPaths(server, { ftpTls: false })).toEqual(['a/b.txt']);
    expect(server.commands).not.toContain('AUTH TLS');
  });
});

test.each(['http', 'socks5'] as const)('an unencrypted session works through a %s proxy', async (kind) => {
  const [server, proxy] = [await startServer(), await startProxy(kind)];
  expect(await listPaths(server, { selectProxy: () => proxy.url })).toEqual(['a/b.txt']);
  expect(proxy.targets.length).toBeGreaterThan(1);
});

describe('ftps:// with a proxy', () => {
  test.each(['http', 'socks5'] as const)('tunnels the control and data connections through %s', async (kind) => {
    const [server, proxy] = [await startTlsServer(), await startProxy(kind, { login: 'me:secret' })];
    const options = { caCertificates: [server.certificate], selectProxy: () => proxy.url };
    expect(await listPaths({ address: server.address.replace('ftp:', 'ftps:') }, options)).toEqual(['a/b.txt']);
    const dataTargets = proxy.targets.filter((target) => target !== `127.0.0.1:${server.port}`);
    expect(proxy.targets[0]).toBe(`127.0.0.1:${server.port}`);
    expect(dataTargets).toHaveLength(server.commands.filter((line) => line === 'EPSV').length);
  });

  test('connects directly, with a notice, when the proxy refuses the tunnel', async () => {
    const [server, onNotice] = [await startTlsServer(), vi.fn()];
    const proxy = await startProxy('http', { ports: { [`127.0.0.1:${server.port}`]: 0 } });
    const options = { caCertificates: [server.certificate], selectProxy: () => proxy.url, onNotice };
    expect(await listPaths({ address: server.address.replace('ftp:', 'ftps:') }, options)).toEqual(['a/b.txt']);
    expect(onNotice.mock.calls).toEqual([[expect.stringContaining('refuses FTP tunnels')]]);
  });
});

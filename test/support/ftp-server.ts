import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { posix } from 'node:path';
import { createInterface } from 'node:readline';
import { TLSSocket } from 'node:tls';
import { assertReadable, listen, PASSWORD, sourceAddress, USER } from './file-server.js';

// Every string here has one character for each byte, so that names of any encoding pass through.
const toBytes = (text) => Buffer.from(text, 'latin1');
const toLatin1 = (text) => Buffer.from(text).toString('latin1');

/**
 * Serves a directory over FTP. Open it with `openSource(server.address, server.options)`.
 *
 * `script(line, session)` sees each command first, and returns something truthy if it has replied through
 * `session.reply(text)` or `session.send(data, closingReply)`, or to send no reply. `commands` records every line.
 * With `tls` (a key and a certificate) the server offers AUTH TLS.
 */
export async function startFtpServer(directory, { mlsd = false, maxConnections = Infinity, script, tls } = {}) {
  const root = toLatin1(realpathSync(directory));
  const commands = [];
  const unencryptedCommands = [];
  const server = await listen(async (socket, connectionCount) => {
    if (connectionCount > maxConnections) return socket.end('421 Too many connections.\r\n');
    const session = createSession(socket);
    const handlers = createCommandHandlers(root, session, mlsd);
    if (tls)
      Object.assign(
        handlers,
        createTlsHandlers(session, tls, () => readCommands()),
      );
    session.reply('220 Ready.');
    const handleCommand = async (line) => {
      commands.push(line);
      if (!session.socket.encrypted) unencryptedCommands.push(line);
      if (await script?.(line, session)) return;
      const [, verb, argument] = /^(\S*) ?(.*)$/s.exec(line);
      await (handlers[verb] ?? (() => session.reply('502 Not implemented.')))(argument);
    };
    const readCommands = () =>
      createInterface(session.socket.setEncoding('latin1'))
        .on('error', () => {})
        .on('line', (line) =>
          handleCommand(line).catch(() => session.reply('550 No such file, or permission denied.')),
        );
    readCommands();
  });
  return { ...server, commands, unencryptedCommands, address: sourceAddress('ftp', server.port), options: {} };
}

function createTlsHandlers(session, { key, cert }, readCommands) {
  const wrapSocket = (socket) => new TLSSocket(socket, { isServer: true, key, cert }).on('error', () => {});
  return {
    AUTH() {
      session.reply('234 Proceed.');
      session.socket = wrapSocket(session.socket.removeAllListeners('data'));
      readCommands();
    },
    PBSZ: () => session.reply('200 Accepted.'),
    PROT() {
      session.wrapDataSocket = wrapSocket;
      session.reply('200 Accepted.');
    },
  };
}

function createSession(socket) {
  let passive = { close() {} };
  socket.on('close', () => passive.close());
  const session = {
    socket,
    directory: '/',
    /** A promise of the next transfer's socket. */
    data: undefined,
    wrapDataSocket: (dataSocket) => dataSocket,
    reply: (text) => session.socket.write(toBytes(`${text}\r\n`)) || true,
    async listenForData() {
      const { promise, resolve } = createDeferred();
      passive.close();
      passive = await listen(resolve);
      session.data = promise;
      return passive.port;
    },
    async send(content, closingReply = '226 Done.') {
      session.reply('150 Here it comes.');
      session.wrapDataSocket(await session.data).end(typeof content === 'string' ? toBytes(content) : content);
      return session.reply(closingReply);
    },
  };
  return session;
}

function createDeferred() {
  const result = {};
  result.promise = new Promise((resolve) => Object.assign(result, { resolve }));
  return result;
}

function createCommandHandlers(root, session, mlsd) {
  const { reply, send } = session;
  const toDiskPath = (path) => toBytes(root + posix.resolve(session.directory, path));
  const sendListing = (describe, withDotfiles) => {
    assertReadable(statSync(toDiskPath('.')));
    const names = readdirSync(toDiskPath('.'), 'latin1').filter((name) => withDotfiles || !name.startsWith('.'));
    return send(names.map((name) => `${describe(name, toDiskPath(name))}\r\n`).join(''));
  };
  let user = '';
  return {
    USER(name) {
      user = name;
      reply('331 Password, please.');
    },
    PASS: (password) =>
      reply(user === USER && password === toLatin1(PASSWORD) ? '230 Welcome.' : '530 Login incorrect.'),
    TYPE: () => reply('200 Fine.'),
    FEAT: () => reply(`211-Features:\r\n${mlsd ? ' MLST type*;size*;modify*;\r\n' : ''}211 End`),
    PWD: () => reply(`257 "${session.directory.replaceAll('"', '""')}" is current.`),
    CWD(path) {
      if (!statSync(toDiskPath(path)).isDirectory()) return reply('550 Not a folder.');
      session.directory = realpathSync.native(toDiskPath(path), 'latin1').slice(root.length) || '/';
      reply('250 Changed.');
    },
    EPSV: async () => reply(`229 Entering Extended Passive Mode (|||${await session.listenForData()}|)`),
    async PASV() {
      const port = await session.listenForData();
      reply(`227 Entering Passive Mode (127,0,0,1,${port >> 8},${port & 255})`);
    },
    PORT(hostAndPort) {
      const [high, low] = hostAndPort.split(',').slice(4).map(Number);
      session.data = connect(high * 256 + low, '127.0.0.1').on('error', () => {});
      reply('200 Fine.');
    },
    LIST: (flags) => sendListing(formatUnixLine, flags === '-a'),
    MLSD: mlsd ? () => sendListing(formatMlsdLine, true) : undefined,
    MDTM: (path) => reply(`213 ${formatTimeValue(statSync(toDiskPath(path)).mtime)}`),
    SIZE: (path) => reply(`213 ${readFileSync(toDiskPath(path)).length}`),
    RETR(path) {
      assertReadable(statSync(toDiskPath(path)));
      return send(readFileSync(toDiskPath(path)));
    },
  };
}

function formatUnixLine(name, path) {
  const stats = lstatSync(path);
  const [, day, month, year] = stats.mtime.toUTCString().split(' ');
  const [type, arrow] = stats.isSymbolicLink()
    ? ['l', ` -> ${readlinkSync(path, 'latin1')}`]
    : [stats.isDirectory() ? 'd' : '-', ''];
  return `${type}rw-r--r-- 1 web web ${stats.size} ${month} ${day}  ${year} ${name}${arrow}`;
}

function formatMlsdLine(name, path) {
  const stats = lstatSync(path);
  const type = stats.isSymbolicLink() ? 'OS.unix=symlink' : stats.isDirectory() ? 'dir' : 'file';
  return `type=${type};size=${stats.size};modify=${formatTimeValue(stats.mtime)}; ${name}`;
}

export function formatTimeValue(date) {
  return date.toISOString().replace(/\D/g, '').slice(0, 14);
}

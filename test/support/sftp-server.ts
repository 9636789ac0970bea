import { generateKeyPairSync } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import ssh2 from 'ssh2';
import { createPacketParser, encodePacket } from '../../src/file-sources/sftp/protocol.js';
import { assertReadable, listen, PASSWORD, sourceAddress, USER } from './file-server.js';

const RESPONSE = { version: 2, status: 101, handle: 102, data: 103, name: 104, attributes: 105 };
const STATUS = { ok: 0, end: 1, failure: 4 };
const NAMES_PER_RESPONSE = 3;

/** Creates a key, as the text of its private file and as the `type base64` of known_hosts. */
export function newSshKey() {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const privateText = privateKey.export({ type: 'sec1', format: 'pem' });
  const parsed = ssh2.utils.parseKey(privateText);
  return { privateText, publicText: `${parsed.type} ${parsed.getPublicSSH().toString('base64')}` };
}

/**
 * Serves a directory over SFTP. Open it with `openSource(server.address, server.options)`.
 *
 * `accepts(attempt)` decides on a login, `serve(stream)` may replace the SFTP subsystem, and `logins` records each method tried.
 */
export async function startSftpServer(directory, { accepts = acceptsPassword, serve = serveFiles } = {}) {
  const hostKey = newSshKey();
  const logins = [];
  const ssh = new ssh2.Server({ hostKeys: [hostKey.privateText] }, (client) => {
    client.on('error', () => {});
    client.on('authentication', async (attempt) => {
      logins.push(attempt.method);
      if (await accepts(attempt)) attempt.accept();
      else attempt.reject();
    });
    client.on('session', (accept) => accept().on('subsystem', (acceptStream) => serve(acceptStream())));
  });
  const server = await listen((socket) => ssh.injectSocket(socket));
  const tempDirectory = fs.mkdtempSync(join(tmpdir(), 'linkledger-'));
  const knownHostsFile = join(tempDirectory, 'known_hosts');
  fs.writeFileSync(knownHostsFile, `[127.0.0.1]:${server.port} ${hostKey.publicText}\n`);
  return {
    ...server,
    logins,
    address: sourceAddress('sftp', server.port, directory),
    options: { knownHostsFile },
    close() {
      server.close();
      fs.rmSync(tempDirectory, { recursive: true, force: true });
    },
  };
}

function acceptsPassword({ method, username, password }) {
  return method === 'password' && username === USER && password === PASSWORD;
}

/** ssh2's own SFTP server is not used because it can send only names that are UTF-8. */
function serveFiles(stream) {
  const handlers = createRequestHandlers();
  const createResponse = (packet) => {
    const id = packet.readUint32();
    if (packet.type === 1) return encodePacket(RESPONSE.version, [3]);
    try {
      const [type, ...fields] = handlers[packet.type](packet.readBytes(), packet);
      return encodePacket(type, [id, ...fields]);
    } catch (error) {
      return encodePacket(RESPONSE.status, [id, STATUS.failure, Buffer.from(error.code ?? error.message)]);
    }
  };
  stream.on(
    'data',
    createPacketParser((packet) => stream.write(createResponse(packet))),
  );
}

function createRequestHandlers() {
  const opened = [];
  const open = (path, read) => {
    assertReadable(fs.statSync(path));
    return [RESPONSE.handle, Buffer.from(String(opened.push(read()) - 1))];
  };
  const encodeAttributes = ({ size, mode, mtimeMs }) => [0b1101, BigInt(size), mode, 0, Math.floor(mtimeMs / 1000)];
  const createNameResponse = (name) => [RESPONSE.name, 1, name, name, 0];
  const listEntries = (path) =>
    fs
      .readdirSync(path, 'buffer')
      .map((name) => [name, name, ...encodeAttributes(fs.lstatSync(Buffer.concat([path, Buffer.from('/'), name])))]);
  return {
    3: (path) => open(path, () => fs.readFileSync(path)),
    4: () => [RESPONSE.status, STATUS.ok],
    5(handle, packet) {
      const chunk = opened[handle].subarray(packet.readUint64()).subarray(0, packet.readUint32());
      return chunk.length > 0 ? [RESPONSE.data, chunk] : [RESPONSE.status, STATUS.end];
    },
    11: (path) => open(path, () => listEntries(path)),
    12(handle) {
      const entries = opened[handle].splice(0, NAMES_PER_RESPONSE);
      return entries.length > 0 ? [RESPONSE.name, entries.length, ...entries.flat()] : [RESPONSE.status, STATUS.end];
    },
    16: (path) => createNameResponse(fs.realpathSync.native(path, 'buffer')),
    17: (path) => [RESPONSE.attributes, ...encodeAttributes(fs.statSync(path))],
    19: (path) => createNameResponse(fs.readlinkSync(path, 'buffer')),
  };
}

import { formatPath, pathFromBytes, pathToBytes } from '../file-path.js';
import { type DirectoryEntry, FileAccessError, type FileStats, type FileSystem } from '../file-system.js';
import type { SftpChannel } from './channel.js';
import type { Field, Packet } from './protocol.js';

const REQUEST_TYPE = {
  open: 3,
  close: 4,
  read: 5,
  lstat: 7,
  opendir: 11,
  readdir: 12,
  mkdir: 14,
  realpath: 16,
  stat: 17,
  rename: 18,
  readlink: 19,
};
const STATUS_CODE = { ok: 0, eof: 1, noConnection: 6, connectionLost: 7 };
const ATTRIBUTE_FLAG = { size: 1, owner: 2, mode: 4, times: 8, extensions: 0x8000_0000 };
const NO_ATTRIBUTES = 0;
const SSH_FXP_STATUS = 101;
const SSH_FXF_READ = 1;
const READ_CHUNK_BYTES = 32_768;
const MAX_DIRECTORY_ENTRIES = 2_000_000;

/** Implements `FileSystem` over SFTP version 3. ssh2's client decodes names as UTF-8, which corrupts other names. */
export function createSftpFileSystem(channel: SftpChannel, close: () => void): FileSystem {
  /** Resolves to undefined for the status OK or EOF, and rejects for any other status. */
  const sendRequest = async (type: number, ...fields: Field[]) => {
    const response = await channel.sendRequest(type, fields);
    if (response.type !== SSH_FXP_STATUS) return response;
    const code = response.readUint32();
    if (code === STATUS_CODE.ok || code === STATUS_CODE.eof) return undefined;
    const message = formatPath(pathFromBytes(response.readBytes())) || `SFTP status ${code}`;
    const isConnectionError = code === STATUS_CODE.noConnection || code === STATUS_CODE.connectionLost;
    throw isConnectionError ? new Error(message) : new FileAccessError(message);
  };

  const sendPathRequest = async (type: number, path: string, ...fields: Field[]) => {
    const response = await sendRequest(type, pathToBytes(path), ...fields);
    if (!response) throw new FileAccessError('The server returned no data');
    return response;
  };

  const requestName = async (type: number, path: string) => {
    const response = await sendPathRequest(type, path);
    const [_nameCount, name] = [response.readUint32(), response.readBytes()];
    return pathFromBytes(name);
  };

  const withHandle = async <T>(openResponse: Packet, operation: (handle: Buffer) => Promise<T>) => {
    const handle = openResponse.readBytes();
    // Nothing was written, so the result of closing is not awaited.
    return operation(handle).finally(() => void sendRequest(REQUEST_TYPE.close, handle).catch(() => {}));
  };

  const readEntries = async (handle: Buffer) => {
    const entries: DirectoryEntry[] = [];
    while (entries.length <= MAX_DIRECTORY_ENTRIES) {
      const response = await sendRequest(REQUEST_TYPE.readdir, handle);
      const entryCount = response?.readUint32();
      if (!response || !entryCount) return entries;
      for (let index = 0; index < entryCount; index++) entries.push(parseEntry(response));
    }
    throw new FileAccessError(`It has more than ${MAX_DIRECTORY_ENTRIES} entries`);
  };

  const readContent = async (handle: Buffer, byteCount: number) => {
    const chunks: Buffer[] = [];
    for (let offset = 0; offset < byteCount; ) {
      const length = Math.min(READ_CHUNK_BYTES, byteCount - offset);
      const chunk = (await sendRequest(REQUEST_TYPE.read, handle, BigInt(offset), length))?.readBytes();
      if (!chunk?.length) break;
      chunks.push(chunk);
      offset += chunk.length;
    }
    return Buffer.concat(chunks);
  };

  return {
    readDirectory: async (path) => withHandle(await sendPathRequest(REQUEST_TYPE.opendir, path), readEntries),
    readHead: async (path, byteCount) =>
      withHandle(await sendPathRequest(REQUEST_TYPE.open, path, SSH_FXF_READ, 0), (handle) =>
        readContent(handle, byteCount),
      ),
    readLink: (path) => requestName(REQUEST_TYPE.readlink, path),
    realPath: (path) => requestName(REQUEST_TYPE.realpath, path),
    stat: async (path) => parseAttributes(await sendPathRequest(REQUEST_TYPE.stat, path)),
    lstat: async (path) => parseAttributes(await sendPathRequest(REQUEST_TYPE.lstat, path)),
    createDirectory: (path) => sendRequest(REQUEST_TYPE.mkdir, pathToBytes(path), NO_ATTRIBUTES),
    rename: (path, newPath) => sendRequest(REQUEST_TYPE.rename, pathToBytes(path), pathToBytes(newPath)),
    isOpen: () => channel.isOpen,
    close,
  };
}

function parseEntry(packet: Packet): DirectoryEntry {
  const [name, _longName] = [packet.readBytes(), packet.readBytes()];
  return { name: pathFromBytes(name), ...parseAttributes(packet) };
}

function parseAttributes(packet: Packet): FileStats {
  const flags = packet.readUint32();
  const size = flags & ATTRIBUTE_FLAG.size ? packet.readUint64() : undefined;
  if (flags & ATTRIBUTE_FLAG.owner) packet.readUint64();
  const mode = flags & ATTRIBUTE_FLAG.mode ? packet.readUint32() : 0;
  const [, modifiedSeconds] = flags & ATTRIBUTE_FLAG.times ? [packet.readUint32(), packet.readUint32()] : [];
  const extensionFieldCount = flags & ATTRIBUTE_FLAG.extensions ? packet.readUint32() * 2 : 0;
  for (let index = 0; index < extensionFieldCount; index++) packet.readBytes();
  return { mode, size, modifiedMs: modifiedSeconds === undefined ? undefined : modifiedSeconds * 1000 };
}

import { constants, type Stats } from 'node:fs';
import { lstat, mkdir, open, readdir, readlink, realpath, rename, stat } from 'node:fs/promises';
import { sep } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { getErrorCode, UsageError } from '../util/errors.js';
import { joinPath, pathFromBytes, pathFromLatin1, pathToBytes } from './file-path.js';
import type { SourceConnector } from './file-source.js';
import {
  createFileSystemConnection,
  type DirectoryEntry,
  FileAccessError,
  type FileStats,
  type FileSystem,
  resolveDirectory,
} from './file-system.js';

/** Each pending `lstat` call holds kilobytes of memory, so their number is bounded. */
const STAT_BATCH_SIZE = 256;

/** The error codes that concern one path, as opposed to the machine. */
const ACCESS_ERROR_MESSAGES = new Map([
  ['EACCES', 'Permission denied'],
  ['EPERM', 'Permission denied'],
  ['ENOENT', 'No such file or directory'],
  ['ENOTDIR', 'Not a directory'],
  ['EISDIR', 'Not a file'],
  ['EINVAL', 'Not a link'],
  ['ELOOP', 'Too many symbolic links'],
  ['ENAMETOOLONG', 'The path is too long'],
  ['EEXIST', 'The path already exists'],
  ['EROFS', 'The file system is read-only'],
  ['EXDEV', 'The new path is on another file system'],
  ['EBUSY', 'The file is locked or is a mount point'],
]);

const localFileSystem: FileSystem = {
  readDirectory: (path) => readDirectory(path).catch(rethrowAsAccessError),
  readHead: (path, byteCount) => readHead(path, byteCount).catch(rethrowAsAccessError),
  readLink: (path) => readlink(pathToBytes(path), 'buffer').then(toPosixPath, rethrowAsAccessError),
  realPath: (path) => realpath(pathToBytes(path), 'buffer').then(toPosixPath, rethrowAsAccessError),
  stat: (path) => stat(pathToBytes(path)).then(toFileStats, rethrowAsAccessError),
  lstat: (path) => lstat(pathToBytes(path)).then(toFileStats, rethrowAsAccessError),
  createDirectory: (path) => mkdir(pathToBytes(path)).catch(rethrowAsAccessError),
  rename: (path, newPath) => rename(pathToBytes(path), pathToBytes(newPath)).catch(rethrowAsAccessError),
  isOpen: () => true,
  close() {},
};

/** Returns a connector for `directory` on this machine. The connector throws UsageError if it cannot be read. */
export function createLocalConnector(directory: string): SourceConnector {
  return async () => {
    const root = await resolveDirectory(localFileSystem, directory);
    if (root === undefined) throw new UsageError(`The source ${directory} is not a directory that can be read.`);
    return createFileSystemConnection(localFileSystem, root);
  };
}

async function readDirectory(directory: string): Promise<DirectoryEntry[]> {
  const statEntry = async (name: string) => {
    try {
      return [{ name, ...toFileStats(await lstat(pathToBytes(joinPath(directory, name)))) }];
    } catch (error) {
      // A live site deletes cache entries and temporary files while it is listed.
      if (getErrorCode(error) === 'ENOENT') return [];
      throw error;
    }
  };
  const names = await readdir(pathToBytes(directory), 'latin1');
  const entries: DirectoryEntry[] = [];
  for (let start = 0; start < names.length; start += STAT_BATCH_SIZE) {
    const batch = names.slice(start, start + STAT_BATCH_SIZE).map(pathFromLatin1);
    entries.push(...(await Promise.all(batch.map(statEntry))).flat());
  }
  return entries;
}

async function readHead(path: string, byteCount: number): Promise<Buffer> {
  // Without O_NONBLOCK, opening a named pipe waits for a writer.
  const file = await open(pathToBytes(path), constants.O_RDONLY | constants.O_NONBLOCK);
  return buffer(file.createReadStream({ end: byteCount - 1 }));
}

function toFileStats({ mode, size, mtimeMs }: Stats): FileStats {
  return { mode, size, modifiedMs: Math.floor(mtimeMs) };
}

function toPosixPath(bytes: Buffer): string {
  return pathFromBytes(bytes).replaceAll(sep, '/');
}

function rethrowAsAccessError(error: unknown): never {
  const message = ACCESS_ERROR_MESSAGES.get(getErrorCode(error));
  throw message ? new FileAccessError(message) : error;
}

import { execFileSync } from 'node:child_process';
import fs, { chmodSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { getErrorCode } from '../util/errors.js';

/** What SQLite appends to a database's path for its other files. It creates them with the database's mode. */
export const SIDECAR_SUFFIXES = ['-wal', '-shm', '-journal'];

/** Creates an empty file at `path` that only its owner can read, unless one exists. */
export function createPrivateFile(path: string): void {
  try {
    writeFileSync(path, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if (getErrorCode(error) !== 'EEXIST') throw error;
  }
}

/** Removes group and other permissions from the database at `path` and its sidecar files. */
export function restrictToOwner(path: string): void {
  for (const suffix of ['', ...SIDECAR_SUFFIXES]) {
    try {
      const { mode } = statSync(path + suffix);
      if (mode & 0o077) chmodSync(path + suffix, mode & 0o700);
    } catch {
      // The file is absent, belongs to another user, or is on a file system without modes.
    }
  }
}

/** Linux's `statfs` magic numbers of the file systems that another kernel may also have mounted. */
const SHARED_FILE_SYSTEM_TYPES = new Set([
  0x6969, // NFS
  0x517b, // SMB
  0xff534d42, // CIFS
  0xfe534d42, // SMB2
  0x01021997, // 9P, as in WSL's /mnt/c
  0x00c36400, // Ceph
  0x5346414f, // OpenAFS
  0x6b414653, // kAFS
  0x73757245, // Coda
  0x0bd00bd0, // Lustre
  0x47504653, // GPFS
  0x01161970, // GFS2
  0x7461636f, // OCFS2
  0x786f4256, // VirtualBox shared directory
  0x65735546, // FUSE: sshfs, GlusterFS, virtiofs, mounted object stores
]);

/** A line of `mount` on macOS and the BSDs, where `statfs` type numbers are not fixed. */
const MACOS_SHARED_MOUNT = / on (.+) \((?:nfs|smbfs|afpfs|webdav|\w*fuse\w*)[,)]/g;

/** Whether `directory` is on a network file system, where SQLite's WAL index is not shared between machines. */
export function isOnNetworkFileSystem(directory: string): boolean {
  try {
    if (process.platform === 'linux') return SHARED_FILE_SYSTEM_TYPES.has(fs.statfsSync(directory).type >>> 0);
    // This resolves a mapped drive to its UNC path.
    const realPath = fs.realpathSync.native(directory);
    if (process.platform === 'win32') return realPath.startsWith('\\\\');
    if (fs.statSync(realPath).dev === fs.statSync(tmpdir()).dev) return false;
    const mounts = execFileSync('/sbin/mount', { encoding: 'utf8' }).matchAll(MACOS_SHARED_MOUNT);
    return [...mounts].some(([, mountPoint]) => `${realPath}/`.startsWith(`${mountPoint}/`));
  } catch {
    return false;
  }
}

/** Returns the device and inode of `path`, or undefined if it does not exist. */
export function getFileId(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}`;
}

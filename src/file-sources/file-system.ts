import { getErrorMessage } from '../util/errors.js';
import { isChildName, joinPath } from './file-path.js';
import {
  createEmptyListing,
  createUnreadableContent,
  createUnreadableListing,
  createWriteError,
  type DirectoryListing,
  type LinkEntry,
  type SourceConnection,
  truncateContent,
} from './file-source.js';
import { createLinkEntry } from './symlinks.js';

/** The operations that a local disk and SFTP have in common. Paths are absolute. */
export interface FileSystem {
  /** Does not follow symlinks, like `lstat`. */
  readDirectory(path: string): Promise<DirectoryEntry[]>;
  /** Reads at most the first `byteCount` bytes. */
  readHead(path: string, byteCount: number): Promise<Buffer>;
  readLink(path: string): Promise<string>;
  realPath(path: string): Promise<string>;
  stat(path: string): Promise<FileStats>;
  /** As `stat`, but does not follow a symlink. */
  lstat(path: string): Promise<FileStats>;
  createDirectory(path: string): Promise<unknown>;
  /** May replace an existing `newPath`. */
  rename(path: string, newPath: string): Promise<unknown>;
  isOpen(): boolean;
  close(): void;
}

export interface FileStats {
  /** The Unix mode, which includes the file type. */
  readonly mode: number;
  readonly size: number | undefined;
  readonly modifiedMs: number | undefined;
}

export type DirectoryEntry = FileStats & { readonly name: string };

/** An error that concerns one path, as opposed to a failure of the connection or of this machine. */
export class FileAccessError extends Error {}

/** Values of the type bits of a Unix mode. */
const FILE_TYPE = { missing: 0, directory: 0o04, file: 0o10, symlink: 0o12 };
const FILE_TYPE_SHIFT = 12;

/** Adapts `fileSystem` to a connection whose paths are relative to `root`, and which returns each FileAccessError as a value. */
export function createFileSystemConnection(fileSystem: FileSystem, root: string): SourceConnection {
  return {
    root,
    list: (directory) => listDirectory(fileSystem, root, directory).catch(handleAccessError(createUnreadableListing)),
    read: (path, maxBytes) =>
      fileSystem
        .readHead(joinPath(root, path), maxBytes + 1)
        .then((bytes) => truncateContent(bytes, maxBytes), handleAccessError(createUnreadableContent)),
    resolveDirectory: (directory) => resolveDirectory(fileSystem, joinPath(root, directory)),
    createDirectory: (directory) =>
      fileSystem.createDirectory(joinPath(root, directory)).then(() => ({}), handleAccessError(createWriteError)),
    rename: (path, newPath) =>
      renameWithoutReplacing(fileSystem, joinPath(root, path), joinPath(root, newPath)).then(
        () => ({}),
        handleAccessError(createWriteError),
      ),
    isOpen: () => fileSystem.isOpen(),
    close: () => fileSystem.close(),
  };
}

/** Returns the real path of `path`, or undefined if it is not an accessible directory. */
export async function resolveDirectory(fileSystem: FileSystem, path: string): Promise<string | undefined> {
  const isDirectory = (await readTargetKind(fileSystem, path)) === 'folder';
  return isDirectory ? ignoreAccessError(fileSystem.realPath(path)) : undefined;
}

async function renameWithoutReplacing(fileSystem: FileSystem, path: string, newPath: string): Promise<void> {
  if (await ignoreAccessError(fileSystem.lstat(newPath))) throw new FileAccessError('The new path already exists');
  await fileSystem.rename(path, newPath);
}

async function listDirectory(fileSystem: FileSystem, root: string, directory: string): Promise<DirectoryListing> {
  const listing = createEmptyListing();
  let untypedCount = 0;
  for (const { name, mode, size, modifiedMs } of await fileSystem.readDirectory(joinPath(root, directory))) {
    if (!isChildName(name)) continue;
    const path = joinPath(directory, name);
    const type = mode >> FILE_TYPE_SHIFT;
    if (type === FILE_TYPE.file) listing.files.push({ path, size, modifiedMs });
    else if (type === FILE_TYPE.directory) listing.subdirectories.push(path);
    else if (type === FILE_TYPE.symlink) listing.links.push(await inspectLink(fileSystem, root, path));
    else if (type === FILE_TYPE.missing) untypedCount++;
  }
  if (untypedCount === 0) return listing;
  return { ...listing, errorMessage: `The server gave no file type for ${untypedCount} of the directory's entries.` };
}

async function inspectLink(fileSystem: FileSystem, root: string, path: string): Promise<LinkEntry> {
  const absolutePath = joinPath(root, path);
  const [kind, text, realPath] = await Promise.all([
    readTargetKind(fileSystem, absolutePath),
    ignoreAccessError(fileSystem.readLink(absolutePath)),
    ignoreAccessError(fileSystem.realPath(absolutePath)),
  ]);
  return createLinkEntry(root, path, { kind, text, realPath });
}

async function readTargetKind(fileSystem: FileSystem, path: string): Promise<LinkEntry['kind']> {
  const type = ((await ignoreAccessError(fileSystem.stat(path)))?.mode ?? 0) >> FILE_TYPE_SHIFT;
  if (type === FILE_TYPE.file) return 'file';
  return type === FILE_TYPE.directory ? 'folder' : 'unknown';
}

function ignoreAccessError<T>(promise: Promise<T>): Promise<T | undefined> {
  return promise.catch(handleAccessError(() => undefined));
}

function handleAccessError<T>(createErrorResult: (reason: string) => T): (error: unknown) => T {
  return (error) => {
    if (error instanceof FileAccessError) return createErrorResult(`${getErrorMessage(error)}.`);
    throw error;
  };
}

import { posix } from 'node:path';
import type { FTPContext } from 'basic-ftp';
import { formatPath, joinPath, pathFromLatin1, pathToLatin1 } from '../file-path.js';
import {
  createEmptyListing,
  createUnreadableContent,
  createUnreadableListing,
  createWriteError,
  type DirectoryListing,
  type FileContent,
  type LinkEntry,
  type SourceConnection,
  truncateContent,
  type WriteResult,
} from '../file-source.js';
import { createLinkEntry } from '../symlinks.js';
import type { DataChannel } from './data-channel.js';
import type { DirectoryReader } from './directory-reader.js';
import { parseTimeValue } from './listing-parser.js';
import { ignoreRejectedCommand, isCommandRejection, quoteReply } from './replies.js';

/** In an argument, these characters would end the command and inject the remainder as a new one. */
export const COMMAND_TERMINATOR = /[\r\n\0]/;
/** What servers substitute for a character that they cannot encode. No link would match such a name, used or not. */
const REPLACEMENT_CHARACTER = /[?\ufffd]/;

/** One logged-in FTP control connection. */
export class FtpConnection implements SourceConnection {
  readonly root: string;
  readonly #ftp: FTPContext;
  readonly #channel: DataChannel;
  readonly #reader: DirectoryReader;

  constructor(ftp: FTPContext, channel: DataChannel, reader: DirectoryReader, root: string) {
    this.root = root;
    this.#ftp = ftp;
    this.#channel = channel;
    this.#reader = reader;
  }

  list(directory: string): Promise<DirectoryListing> {
    return this.#runOperation(directory, createUnreadableListing, async (absolutePath) => {
      const realPath = await changeDirectory(this.#ftp, absolutePath);
      if (await this.#isHiddenLink(absolutePath, realPath)) {
        const link = createLinkEntry(this.root, directory, { kind: 'folder', text: undefined, realPath });
        return { ...createEmptyListing(), links: [link] };
      }
      const { entries, errorMessage } = await this.#reader.readWorkingDirectory(this.#ftp);
      const listing = createEmptyListing();
      let encodingError: string | undefined;
      for (const { name, type, size, modifiedMs, identity, linkText } of entries) {
        const path = joinPath(directory, name);
        if (type === 'directory') listing.subdirectories.push(path);
        else if (type === 'link') listing.links.push(await this.#inspectLink(path, linkText));
        else if (REPLACEMENT_CHARACTER.test(name) && !(await this.#isFile(path))) {
          encodingError = `The server cannot encode some of the directory's names, such as ${formatPath(name)}.`;
        } else listing.files.push({ path, size, modifiedMs, identity });
      }
      return { ...listing, errorMessage: errorMessage ?? encodingError };
    });
  }

  read(path: string, maxBytes: number): Promise<FileContent> {
    return this.#runOperation(path, createUnreadableContent, async (absolutePath) => {
      const { bytes } = await this.#channel.download(this.#ftp, `RETR ${pathToLatin1(absolutePath)}`, maxBytes);
      return truncateContent(bytes, maxBytes);
    });
  }

  resolveDirectory(directory: string): Promise<string | undefined> {
    return resolveDirectory(this.#ftp, this.#toAbsolutePath(directory));
  }

  createDirectory(directory: string): Promise<WriteResult> {
    return this.#runOperation(directory, createWriteError, async (absolutePath) => {
      await this.#ftp.request(`MKD ${pathToLatin1(absolutePath)}`);
      return {};
    });
  }

  async rename(path: string, newPath: string): Promise<WriteResult> {
    if (COMMAND_TERMINATOR.test(newPath) || /\s$/.test(path) || /\s$/.test(newPath)) {
      // A server that trims a command would rename another file.
      return createWriteError('FTP cannot rename a path that has a line break or ends in a space.');
    }
    // RNTO replaces an existing file.
    if (await this.#isFile(newPath)) return createWriteError('The new path already exists.');
    return this.#runOperation(path, createWriteError, async (absolutePath) => {
      await this.#ftp.request(`RNFR ${pathToLatin1(absolutePath)}`);
      await this.#ftp.request(`RNTO ${pathToLatin1(this.#toAbsolutePath(newPath))}`);
      return {};
    });
  }

  hasLocalTimes(): boolean {
    return this.#reader.hasLocalTimes;
  }

  readModifiedTime(path: string): Promise<number | undefined> {
    return this.#runOperation(
      path,
      () => undefined,
      async (absolutePath) => {
        const { message } = await this.#ftp.request(`MDTM ${pathToLatin1(absolutePath)}`);
        return parseTimeValue(/\d{14}/.exec(message)?.[0]);
      },
    );
  }

  isOpen(): boolean {
    return !this.#ftp.closed;
  }

  close(): void {
    this.#ftp.close();
  }

  /** Resolves the `..` of a path outside the root, so that the result equals what PWD reports. */
  #toAbsolutePath(path: string): string {
    return path.startsWith('..') ? posix.join(this.root, path) : joinPath(this.root, path);
  }

  /** Runs `operation`, and converts an error that concerns only `path` to a result. */
  async #runOperation<T>(
    path: string,
    createErrorResult: (reason: string) => T,
    operation: (absolutePath: string) => Promise<T>,
  ): Promise<T> {
    if (COMMAND_TERMINATOR.test(path))
      return createErrorResult('FTP cannot request a path that contains a line break.');
    try {
      return await operation(this.#toAbsolutePath(path));
    } catch (error) {
      if (isCommandRejection(error)) return createErrorResult(`the server replied ${quoteReply(error.message)}.`);
      throw error;
    }
  }

  /** If PWD differs from the path of CWD, that path is a symlink, unless the server only misencoded the name. */
  async #isHiddenLink(requestedPath: string, realPath: string): Promise<boolean> {
    if (requestedPath.toLowerCase() === realPath.toLowerCase()) return false;
    return (await resolveDirectory(this.#ftp, realPath)) !== undefined;
  }

  async #inspectLink(path: string, text: string | undefined): Promise<LinkEntry> {
    const absolutePath = this.#toAbsolutePath(path);
    const realPath = await resolveDirectory(this.#ftp, absolutePath);
    const kind = realPath ? 'folder' : (await this.#isFile(path)) ? 'file' : 'unknown';
    return createLinkEntry(this.root, path, { kind, text, realPath: realPath === absolutePath ? undefined : realPath });
  }

  async #isFile(path: string): Promise<boolean> {
    if (COMMAND_TERMINATOR.test(path)) return false;
    const command = `SIZE ${pathToLatin1(this.#toAbsolutePath(path))}`;
    return (await ignoreRejectedCommand(this.#ftp.request(command))) !== undefined;
  }
}

/** Changes to the directory `path` and returns the path that PWD reports, or undefined if CWD is rejected. */
export async function resolveDirectory(ftp: FTPContext, path: string): Promise<string | undefined> {
  return COMMAND_TERMINATOR.test(path) ? undefined : ignoreRejectedCommand(changeDirectory(ftp, path));
}

/** Returns the path that PWD reports, or undefined if the server gives none. */
export async function getWorkingDirectory(ftp: FTPContext): Promise<string | undefined> {
  const reply = await ignoreRejectedCommand(ftp.request('PWD'));
  const quotedPath = /"((?:[^"]|"")+)"/.exec(reply?.message ?? '')?.[1];
  return quotedPath && pathFromLatin1(quotedPath.replaceAll('""', '"')).replace(/(?<=.)\/$/, '');
}

async function changeDirectory(ftp: FTPContext, path: string): Promise<string> {
  // Some servers trim a command, and would change to "a" instead of "a ".
  await ftp.request(`CWD ${pathToLatin1(path)}${/\s$/.test(path) ? '/' : ''}`);
  return (await getWorkingDirectory(ftp)) ?? path;
}

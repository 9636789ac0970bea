import { type Dirent, readdirSync, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { ClosestNameFinder } from '../util/closest-name.js';
import { getErrorCode } from '../util/errors.js';

/** `unreadable` means that a directory on the path cannot be listed, so the answer is unknown. */
export type EntryType = 'file' | 'directory' | 'missing' | 'unreadable';

const MISSING_CODE = /^(?:ENOENT|ENOTDIR|ELOOP|ENAMETOOLONG)$/;

/**
 * Looks up paths with exact letter case, as Linux and GitHub do, on any file system. Paths are normalized, relative to
 * the working directory, and have forward slashes.
 */
export class FileTree {
  /** The value is undefined for a directory that cannot be listed. */
  readonly #entriesByDirectory = new Map<string, Map<string, Dirent> | undefined>();
  readonly #nameFinder = new ClosestNameFinder();

  getEntryType(path: string): EntryType {
    const { directory, name } = splitPath(path);
    // The working directory, its ancestors and a Windows drive have no entry whose name could differ.
    if (name === '.' || name === '..' || (isAbsolute(`${path}/`) && directory === '.')) return 'directory';
    const directoryType = this.#entriesByDirectory.has(directory) ? 'directory' : this.getEntryType(directory);
    if (directoryType !== 'directory') return directoryType === 'file' ? 'missing' : directoryType;
    const entries = this.#readDirectory(directory);
    if (!entries) return 'unreadable';
    const entry = entries.get(normalizeName(name));
    if (!entry) return 'missing';
    try {
      return (entry.isSymbolicLink() ? statSync(path) : entry).isDirectory() ? 'directory' : 'file';
    } catch (error) {
      return MISSING_CODE.test(getErrorCode(error)) ? 'missing' : 'unreadable';
    }
  }

  /** Returns an existing path in which each missing segment of `path` is replaced with the nearest name. */
  findClosestPath(path: string): string | undefined {
    if (this.getEntryType(path) !== 'missing') return path;
    const { directory, name } = splitPath(path);
    const closestDirectory = this.findClosestPath(directory);
    if (closestDirectory === undefined || this.getEntryType(closestDirectory) !== 'directory') return undefined;
    const closestName = this.#nameFinder.findClosest(name, this.#readDirectory(closestDirectory)?.keys() ?? []);
    const closestPath = closestName && (closestDirectory === '.' ? closestName : `${closestDirectory}/${closestName}`);
    return closestPath && this.getEntryType(closestPath) !== 'missing' ? closestPath : undefined;
  }

  #readDirectory(directory: string): Map<string, Dirent> | undefined {
    if (!this.#entriesByDirectory.has(directory)) this.#entriesByDirectory.set(directory, listDirectory(directory));
    return this.#entriesByDirectory.get(directory);
  }
}

function listDirectory(directory: string): Map<string, Dirent> | undefined {
  try {
    const entries = readdirSync(`${directory}/`, { withFileTypes: true });
    return new Map(entries.map((entry) => [normalizeName(entry.name), entry]));
  } catch {
    return undefined;
  }
}

function splitPath(path: string): { directory: string; name: string } {
  const index = path.lastIndexOf('/');
  return { directory: index < 0 ? '.' : path.slice(0, index), name: path.slice(index + 1) };
}

/** macOS may list a name in decomposed form although Git stores it composed. */
function normalizeName(name: string): string {
  return process.platform === 'darwin' ? name.normalize() : name;
}

import { getBasename, getDirname, normalizeForComparison } from '../file-sources/file-path.js';
import type { ListedFile } from '../storage/files.js';
import { getExtension } from '../util/url.js';
import { isBackupOrOsFile, isIndexPage } from './file-roles.js';
import { HashedPathIndex, PathMultimap, SuffixIndex } from './path-indexes.js';
import { getLastTwoSegments, stripAllExtensions, stripExtension } from './path-segments.js';

/** Lookup tables over a listing. `files` is keyed by the exact path; every other key is from `normalizeForComparison`. */
export class FileIndex {
  readonly files = new Map<string, ListedFile>();
  /** The keys of `files`. */
  readonly paths: readonly string[];
  readonly byPath: HashedPathIndex;
  /** By the path without any of its extensions. */
  readonly byPathStem: HashedPathIndex;
  /** By `basename` and by `parent/basename`, each with and without the extension. */
  readonly byName: HashedPathIndex;
  readonly byExtension = new PathMultimap();
  readonly byDirectory = new PathMultimap();
  readonly indexPagesByDirectory = new PathMultimap();
  readonly directoriesByName = new PathMultimap();
  readonly bySuffix = new SuffixIndex((name) => this.byName.get(name), normalizeForComparison);
  /** By a suffix of the path without its extension. */
  readonly byStemSuffix = new SuffixIndex(
    (name) => this.byName.get(name),
    (path) => stripExtension(normalizeForComparison(path)),
  );
  readonly directoriesBySuffix = new SuffixIndex(
    (name) => this.directoriesByName.get(name),
    (path) => path,
  );
  readonly #subdirectories = new PathMultimap();

  constructor(files: Iterable<ListedFile>) {
    const directories = new Set(['']);
    for (const file of files) {
      const { path } = file;
      const normalizedPath = normalizeForComparison(path);
      const parent = getDirname(normalizedPath);
      this.files.set(path, file);
      this.byExtension.add(getExtension(normalizedPath), path);
      this.byDirectory.add(parent, path);
      if (isIndexPage(path)) this.indexPagesByDirectory.add(parent, path);
      for (let directory = parent; !directories.has(directory); directory = getDirname(directory)) {
        directories.add(directory);
        this.directoriesByName.add(getBasename(directory), directory);
        this.#subdirectories.add(getDirname(directory), directory);
      }
    }
    this.paths = [...this.files.keys()];
    this.byPath = new HashedPathIndex(this.paths, (path) => [normalizeForComparison(path)]);
    this.byPathStem = new HashedPathIndex(this.paths, getPathStemKeys);
    this.byName = new HashedPathIndex(this.paths, getNameKeys);
  }

  hasDirectory(normalizedPath: string): boolean {
    return this.byDirectory.get(normalizedPath).length > 0 || this.#subdirectories.get(normalizedPath).length > 0;
  }

  /** Yields the files below `directory`, at any depth. */
  *listFilesBelow(directory: string): Generator<string> {
    const normalizedPath = normalizeForComparison(directory);
    yield* this.byDirectory.get(normalizedPath);
    for (const subdirectory of this.#subdirectories.get(normalizedPath)) yield* this.listFilesBelow(subdirectory);
  }
}

// No request for `a.html` is served from `a.html.bak`, so a backup is not found by a stem.

function getPathStemKeys(path: string): string[] {
  return isBackupOrOsFile(path) ? [] : [stripAllExtensions(normalizeForComparison(path))];
}

function getNameKeys(path: string): string[] {
  const normalizedPath = normalizeForComparison(path);
  const names = [getBasename(normalizedPath), getLastTwoSegments(normalizedPath)];
  return isBackupOrOsFile(path) ? names : [...names, ...names.map(stripExtension)];
}

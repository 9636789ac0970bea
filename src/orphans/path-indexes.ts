import { crc32 } from 'node:zlib';
import { normalizeForComparison } from '../file-sources/file-path.js';
import { hasPathSuffix } from './path-segments.js';

interface SuffixNode {
  readonly paths: readonly string[];
  /** Keyed by the segment that precedes the node's suffix. */
  children?: Map<string, { paths: string[] }>;
}

/** A group up to this size is filtered; a larger one is split by the next path segment. */
const MAX_UNSPLIT_GROUP_SIZE = 16;
/** An entry of a `HashedPathIndex` is `hash * MAX_PATH_COUNT + pathIndex`, which a double holds exactly. */
const MAX_PATH_COUNT = 2 ** 24;
const NGRAM_LENGTH = 4;
/** Most sites have few patterns, for which a linear scan is faster than building the n-gram index. */
const MIN_QUERIES_FOR_NGRAM_INDEX = 100;

/** Maps a key to paths, in insertion order. */
export class PathMultimap {
  readonly #pathsByKey = new Map<string, string[]>();

  add(key: string, path: string): void {
    const paths = this.#pathsByKey.get(key);
    if (paths) paths.push(path);
    else this.#pathsByKey.set(key, [path]);
  }

  get(key: string): readonly string[] {
    return this.#pathsByKey.get(key) ?? [];
  }

  /** Returns the paths of each key. */
  values(): Iterable<readonly string[]> {
    return this.#pathsByKey.values();
  }

  /** Removes `key` and returns its paths. */
  remove(key: string): readonly string[] {
    const paths = this.get(key);
    this.#pathsByKey.delete(key);
    return paths;
  }
}

/**
 * Maps a key to paths, in their order, for keys that nearly every file has one of. It stores 8 bytes for each key, where a
 * `PathMultimap` takes over 100: only hashes are kept, and a query computes the keys of its candidates again.
 */
export class HashedPathIndex {
  readonly #paths: readonly string[];
  readonly #getKeys: (path: string) => readonly string[];
  /** Sorted. The first query builds it. */
  #entries: Float64Array | undefined;
  /** Cached, so that the time of a repeated query does not grow with the size of its group. */
  readonly #largeGroups = new Map<string, readonly string[]>();

  constructor(paths: readonly string[], getKeys: (path: string) => readonly string[]) {
    this.#paths = paths;
    this.#getKeys = getKeys;
  }

  get(key: string): readonly string[] {
    const cachedPaths = this.#largeGroups.get(key);
    if (cachedPaths) return cachedPaths;
    this.#entries ??= this.#createEntries();
    const firstEntry = getFirstEntry(key);
    const paths: string[] = [];
    for (let index = findLowerBound(this.#entries, firstEntry); ; index++) {
      const pathIndex = (this.#entries[index] ?? Infinity) - firstEntry;
      if (pathIndex >= MAX_PATH_COUNT) break;
      const path = this.#paths[pathIndex] ?? '';
      if (path !== paths.at(-1) && this.#getKeys(path).includes(key)) paths.push(path);
    }
    if (paths.length > MAX_UNSPLIT_GROUP_SIZE) this.#largeGroups.set(key, paths);
    return paths;
  }

  #createEntries(): Float64Array {
    const entries: number[] = [];
    this.#paths.forEach((path, pathIndex) => {
      for (const key of this.#getKeys(path)) entries.push(getFirstEntry(key) + pathIndex);
    });
    return new Float64Array(entries).sort();
  }
}

/** Returns the lowest entry that `key` can have in a `HashedPathIndex`: its 29-bit hash, with a path index of 0. */
function getFirstEntry(key: string): number {
  return (crc32(key) >>> 3) * MAX_PATH_COUNT;
}

/** Returns the index of the first of `sortedValues` that is not less than `value`. */
function findLowerBound(sortedValues: Float64Array, value: number): number {
  let low = 0;
  for (let high = sortedValues.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if ((sortedValues[middle] ?? value) < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Finds paths by their trailing segments, in a time that does not grow with the number of paths that share a basename.
 * It is a trie over reversed segments whose nodes are built by the first query that needs them.
 */
export class SuffixIndex {
  readonly #getGroup: (basename: string) => readonly string[];
  readonly #getKey: (path: string) => string;
  readonly #roots = new Map<string, SuffixNode>();

  /** `getKey` returns the text that suffixes are compared with. `getGroup` must include each path whose key ends in `basename`. */
  constructor(getGroup: (basename: string) => readonly string[], getKey: (path: string) => string) {
    this.#getGroup = getGroup;
    this.#getKey = getKey;
  }

  /** Returns the paths whose key equals `suffix` or ends with `/${suffix}`. */
  findPaths(suffix: string): string[] {
    const segments = suffix.split('/').reverse();
    let node: SuffixNode | undefined = this.#getRoot(segments[0] ?? '');
    for (let depth = 1; node && depth < segments.length && node.paths.length > MAX_UNSPLIT_GROUP_SIZE; depth++) {
      node.children ??= this.#splitGroup(node.paths, depth);
      node = node.children.get(segments[depth] ?? '');
    }
    return node?.paths.filter((path) => hasPathSuffix(this.#getKey(path), suffix)) ?? [];
  }

  #getRoot(basename: string): SuffixNode {
    const root = this.#roots.get(basename) ?? { paths: this.#getGroup(basename) };
    if (root.paths.length > MAX_UNSPLIT_GROUP_SIZE) this.#roots.set(basename, root);
    return root;
  }

  #splitGroup(paths: readonly string[], depth: number): Map<string, { paths: string[] }> {
    const children = new Map<string, { paths: string[] }>();
    for (const path of paths) {
      const segment = this.#getKey(path)
        .split('/')
        .at(-1 - depth);
      if (segment === undefined) continue;
      const child = children.get(segment);
      if (child) child.paths.push(path);
      else children.set(segment, { paths: [path] });
    }
    return children;
  }
}

/** Narrows the paths that can match a wildcard pattern, since a shop may have one pattern for each product image. */
export class NgramIndex {
  readonly #files: ReadonlyMap<string, unknown>;
  readonly #pathsByNgram = new PathMultimap();
  #queryCount = 0;

  constructor(files: ReadonlyMap<string, unknown>) {
    this.#files = files;
  }

  /**
   * Returns a superset of the paths that contain all `substrings` when normalized and prefixed with a slash. Returns
   * undefined if the index is not built yet, or if every substring is shorter than an n-gram.
   */
  findCandidates(substrings: readonly string[]): readonly string[] | undefined {
    if (++this.#queryCount < MIN_QUERIES_FOR_NGRAM_INDEX) return undefined;
    if (this.#queryCount === MIN_QUERIES_FOR_NGRAM_INDEX) {
      for (const path of this.#files.keys()) {
        for (const ngram of getNgrams(`/${normalizeForComparison(path)}`)) this.#pathsByNgram.add(ngram, path);
      }
    }
    const groups = substrings.flatMap(getNgrams).map((ngram) => this.#pathsByNgram.get(ngram));
    return groups.sort((left, right) => left.length - right.length)[0];
  }
}

function getNgrams(text: string): string[] {
  return Array.from({ length: text.length - NGRAM_LENGTH + 1 }, (_, start) => text.slice(start, start + NGRAM_LENGTH));
}

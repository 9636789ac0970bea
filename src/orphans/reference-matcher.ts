import { formatPath, getBasename, getDirname, normalizeForComparison, pathFromUrl } from '../file-sources/file-path.js';
import { getCandidatePaths, getRelativePath, type Mount } from '../file-sources/mounts.js';
import { getExtension } from '../util/url.js';
import { matchesWildcardParts } from '../util/wildcard.js';
import type { FileIndex } from './file-index.js';
import type { NameFragments } from './name-fragments.js';
import { NgramIndex } from './path-indexes.js';
import { getPathSuffixes, stripExtension } from './path-segments.js';
import type { UrlMatcher } from './url-matcher.js';

export interface ReferenceMatcherOptions {
  mounts: readonly Mount[];
  isOwnHost(host: string): boolean;
  /** Returns true if the crawl received a page for the URL of `directory`. */
  hasCrawledIndexPage(directory: string): boolean;
  /** Receives the references that match no file alone: single words and extensions. */
  nameFragments: NameFragments;
}

/**
 * Finds the files that a path reference may refer to. Its base is rarely known, so it matches every file whose path
 * ends with it. Callers mark what they receive, so a repeated query may return nothing.
 */
export class ReferenceMatcher {
  readonly #index: FileIndex;
  readonly #urlMatcher: UrlMatcher;
  readonly #options: ReferenceMatcherOptions;
  /** The basenames of symlinks and mount prefixes, which give a directory a name that differs from its listed one. */
  readonly #directoryAliases: Set<string>;
  readonly #ngramIndex: NgramIndex;
  readonly #linkTargetsByName = new Map<string, string[]>();
  readonly #seenQueries = new Set<string>();

  constructor(index: FileIndex, urlMatcher: UrlMatcher, options: ReferenceMatcherOptions) {
    this.#index = index;
    this.#urlMatcher = urlMatcher;
    this.#options = options;
    this.#ngramIndex = new NgramIndex(index.files);
    const symlinks = [...index.files.values()].filter(({ linkKind }) => linkKind && linkKind !== 'file');
    const aliases = [...symlinks.map(({ path }) => path), ...options.mounts.map(({ prefix }) => prefix)];
    this.#directoryAliases = new Set(aliases.filter(Boolean).map((path) => getBasename(normalizeForComparison(path))));
  }

  /** Returns the files that `reference`, an item from `findPathReferences`, may refer to. */
  matchReference(reference: string, referrer: string): Iterable<string> {
    if (!this.#isFirstQuery(reference)) return [];
    const [, host, rawPath = reference] = /^\/\/([^/]*)(.*)$/.exec(reference) ?? [];
    const isExternal = host !== undefined && !host.includes('*') && !this.#options.isOwnHost(host);
    const path = normalizeForComparison(pathFromUrl(rawPath))
      .replace(/^(?:.*\/)?(?:\.\.?|~|@)\//, '')
      .split('/')
      .filter(Boolean)
      .join('/');
    if (path === '') return [];
    if (path.includes('*')) return this.#matchPattern(path, referrer, isExternal);
    if (isExternal) return this.matchExternalPath(path);
    if (!/[./]/.test(reference)) {
      this.#options.nameFragments.addWord(path);
      return [];
    }
    // References that differ only in their prefix or letter case match the same files.
    if (!this.#isFirstQuery(`\0=${rawPath.startsWith('/')}${rawPath.endsWith('/')}${path}`)) return [];
    const { files, symlinks } = this.#urlMatcher.match(path);
    const isDirectoryLike = rawPath.endsWith('/') || getExtension(path) === '';
    const matches = isDirectoryLike ? this.#matchDirectory(path, /^\/.*\/$/.test(rawPath)) : this.#matchFile(path);
    return [...files, ...symlinks, ...matches];
  }

  /** Returns the files that `path` on another host, such as a CDN or the site's public name, may be served from. */
  matchExternalPath(path: string): string[] {
    const { files } = this.#urlMatcher.match(path);
    const suffixes = getPathSuffixes(path);
    const hasExtension = getExtension(path) !== '';
    // The URL of a IIIF image service names the directory of its descriptor.
    const descriptors = hasExtension ? [] : suffixes.filter(Boolean).map((suffix) => `${suffix}/info.json`);
    const mountedFiles = [...suffixes, ...descriptors]
      .flatMap((suffix) => getCandidatePaths(this.#options.mounts, suffix))
      .flatMap((candidate) => this.#index.byPath.get(normalizeForComparison(candidate)));
    // A subdomain is often served from a subdirectory of the main site.
    const isNewFilePath = hasExtension && this.#isFirstQuery(`\0//${path}`);
    const nestedFiles = isNewFilePath ? this.#index.bySuffix.findPaths(normalizeForComparison(path)) : [];
    return [...files, ...mountedFiles, ...nestedFiles];
  }

  /** Returns the files that `relativePath` may resolve to from an unknown base directory. */
  matchRelativePath(relativePath: string): readonly string[] {
    const path = normalizeForComparison(relativePath);
    if (path === '' || !this.#isFirstQuery(`\0./${path}`)) return [];
    const suffixMatches = this.#matchSuffix(path);
    return suffixMatches.length > 0 ? suffixMatches : this.matchBasename(getBasename(path));
  }

  /** Returns the files named `basename` in any directory. */
  matchBasename(basename: string): readonly string[] {
    return this.#isFirstQuery(`\0${basename}`) ? this.#index.byName.get(basename) : [];
  }

  #isFirstQuery(key: string): boolean {
    return this.#seenQueries.size < this.#seenQueries.add(key).size;
  }

  #matchSuffix(path: string): string[] {
    return [...this.#index.bySuffix.findPaths(path), ...this.#index.byStemSuffix.findPaths(path)];
  }

  #matchFile(path: string): string[] {
    const suffixMatches = this.#matchSuffix(path);
    const mayBeInAnyDirectory =
      suffixMatches.length === 0 || path.split('/').some((name) => this.#directoryAliases.has(name));
    return mayBeInAnyDirectory ? [...suffixMatches, ...this.matchBasename(getBasename(path))] : suffixMatches;
  }

  /** `path` may be a directory, or a file without its extension. */
  #matchDirectory(path: string, isAbsolute: boolean): string[] {
    const stemMatches = this.#index.byStemSuffix.findPaths(path);
    // The URL of an index page refers to that page, and not to every file below it.
    const directories = this.#findDirectories(path, isAbsolute).filter(
      (directory) => !this.#options.hasCrawledIndexPage(directory) && this.#isFirstQuery(`\0${directory}/`),
    );
    return [...stemMatches, ...directories.flatMap((directory) => [...this.#index.listFilesBelow(directory)])];
  }

  #matchPattern(pattern: string, referrer: string, isExternal: boolean): string[] {
    const extension = getExtension(pattern);
    if (/^[*/._-]*$/.test(stripExtension(pattern))) {
      if (extension) this.#options.nameFragments.addExtension(extension, referrer);
      return [];
    }
    const trimmedPattern = pattern.replace(/^(?:\*\/)+/, '');
    const literalDirectory = getDirname(trimmedPattern.split('*', 1)[0] ?? '');
    const parts = `/${getRelativePath(literalDirectory, trimmedPattern)}`.split('*');
    if (literalDirectory === '') {
      const candidates =
        extension === '*'
          ? this.#index.byName.get(getBasename(stripExtension(trimmedPattern)))
          : (this.#ngramIndex.findCandidates(parts) ?? this.#index.byExtension.get(extension));
      return filterByPattern(candidates, ['', ...parts]);
    }
    return this.#findDirectories(literalDirectory, !isExternal).flatMap((directory) => {
      const anchoredParts = [`/${normalizeForComparison(directory)}`.replace(/\/$/, '') + parts[0], ...parts.slice(1)];
      const candidates = this.#ngramIndex.findCandidates(anchoredParts) ?? [...this.#index.listFilesBelow(directory)];
      return filterByPattern(candidates, anchoredParts);
    });
  }

  /** An absolute `path` may start with directories above the document root, so its suffixes are tried too. */
  #findDirectories(path: string, isAbsolute: boolean): string[] {
    const suffixes = isAbsolute ? getPathSuffixes(path).filter((suffix) => this.#index.hasDirectory(suffix)) : [];
    const mounted = getCandidatePaths(this.#options.mounts, path).map((candidate) => this.#resolvePath(candidate));
    const suffixMatches = this.#index.directoriesBySuffix.findPaths(path);
    return [...new Set([...suffixMatches, ...suffixes, ...mounted, ...this.#getLinkTargets(getBasename(path))])];
  }

  /** Returns the distinct targets of the symbolic links named `name`. */
  #getLinkTargets(name: string): string[] {
    if (!this.#directoryAliases.has(name)) return [];
    const targets = this.#linkTargetsByName.get(name) ?? [
      ...new Set(this.#index.byName.get(name).map((link) => this.#resolvePath(link))),
    ];
    this.#linkTargetsByName.set(name, targets);
    return targets;
  }

  #resolvePath(path: string): string {
    return this.#urlMatcher.followSymlinks(path).at(-1) ?? '';
  }
}

/**
 * Returns a function that gives the `why` of a file that `reference` matched. It states only the part of the file's path
 * that `referrer` contains, and never quotes the reference, which may be adjacent to a secret.
 */
export function createReferenceReason(reference: string, referrer: string): (path: string) => string {
  return (path) => {
    const location = formatPath(referrer);
    if (reference.includes('*')) return `Its name may be built by ${location}`;
    const segments = normalizeForComparison(pathFromUrl(reference)).split('/').filter(Boolean);
    const basename = getBasename(normalizeForComparison(path));
    if (segments.includes(basename)) return `Its name is in ${location}`;
    const directoryName = path
      .split('/')
      .slice(0, -1)
      .findLast((name) => normalizeForComparison(name) === segments.at(-1));
    if (directoryName) return `The name of its directory ${formatPath(directoryName)}/ is in ${location}`;
    if (segments.at(-1) === stripExtension(basename)) return `Its name, without the extension, is in ${location}`;
    return `It may be served for a path in ${location}`;
  };
}

function filterByPattern(files: readonly string[], parts: readonly string[]): string[] {
  return files.filter((file) => matchesWildcardParts(`/${normalizeForComparison(file)}`, parts));
}

import { getDirname, normalizeForComparison } from '../file-sources/file-path.js';
import { getCandidatePaths, type Mount } from '../file-sources/mounts.js';
import { followSymlinks } from '../file-sources/symlinks.js';
import type { FileIndex } from './file-index.js';
import { compareByLikelihood, isNegotiableSuffix, isPage } from './file-roles.js';
import { stripAllExtensions } from './path-segments.js';

export interface UrlMatch {
  /** The files that may serve the URL, the most likely first. */
  files: string[];
  /** The symlinks that are traversed to reach them. */
  symlinks: string[];
  /** True if the first file has the URL's name or is its index page, in the same letter case. */
  isExact: boolean;
  /** True if the first file is a script or a symlink that matches a prefix of the URL path and handles the remainder. */
  isPartial: boolean;
}

/** Maps a URL path to the files that a web server would serve it from. */
export class UrlMatcher {
  readonly #index: FileIndex;
  readonly #mounts: readonly Mount[];

  constructor(index: FileIndex, mounts: readonly Mount[]) {
    this.#index = index;
    this.#mounts = mounts;
  }

  /** @param urlPath A path in the form that `getSitePath` returns. */
  match(urlPath: string): UrlMatch {
    const match: UrlMatch = { files: [], symlinks: [], isExact: false, isPartial: false };
    // Java servers put a session id in a path parameter.
    const variants = new Set([urlPath, urlPath.replace(/;[^/]*/g, '')]);
    for (const path of [...variants].flatMap((variant) => getCandidatePaths(this.#mounts, variant))) {
      const symlinks = this.followSymlinks(path);
      const resolvedPath = symlinks.pop() ?? '';
      const fullMatches = this.#findFiles(resolvedPath);
      const files = fullMatches.length > 0 ? fullMatches : this.#findPrefixHandlers(resolvedPath);
      if (match.files.length === 0 && files[0] !== undefined) {
        match.isPartial = fullMatches.length === 0;
        match.isExact = match.isPartial || files[0].startsWith(resolvedPath);
      }
      match.files.push(...files);
      match.symlinks.push(...symlinks);
    }
    return match;
  }

  /** Returns each listed symlink that resolving `path` traverses, followed by the resolved path. */
  followSymlinks(path: string): string[] {
    return followSymlinks(path, (linkPath) => this.#index.files.get(linkPath)?.linkTarget ?? undefined);
  }

  #findFiles(path: string): string[] {
    const { files, byPath, byPathStem, indexPagesByDirectory } = this.#index;
    if (files.has(path)) return [path];
    const normalizedPath = normalizeForComparison(path);
    const isVariant = (file: string) =>
      file.startsWith(`${normalizedPath}.`) && isNegotiableSuffix(file.slice(normalizedPath.length));
    const variants = byPathStem
      .get(stripAllExtensions(normalizedPath))
      .filter((file) => isVariant(normalizeForComparison(file)));
    const negotiatedFiles = [indexPagesByDirectory.get(normalizedPath), variants].flatMap((group) =>
      group.toSorted(compareByLikelihood),
    );
    const candidates = [...byPath.get(normalizedPath), ...negotiatedFiles];
    const sameCaseFiles = candidates.filter((file) => file.startsWith(path));
    return sameCaseFiles.length > 0 ? sameCaseFiles : candidates;
  }

  /** Returns the script in `index.php/2012/post`, or a symlink whose target is outside the listing. */
  #findPrefixHandlers(path: string): string[] {
    for (let prefix = getDirname(path); prefix !== ''; prefix = getDirname(prefix)) {
      const candidates = this.#index.byPath.get(normalizeForComparison(prefix));
      const handlers = candidates.filter((file) => isPage(file) || this.#index.files.get(file)?.linkKind);
      if (handlers.length > 0) return handlers;
    }
    return [];
  }
}

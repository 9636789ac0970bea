import { formatPath, getBasename, getDirname, normalizeForComparison } from '../file-sources/file-path.js';
import type { ListedDirectory } from '../storage/files.js';
import type { FileIndex } from './file-index.js';
import { ImpliedFiles } from './implied-files.js';
import type { OriginalFinder } from './original-finder.js';
import { HashedPathIndex } from './path-indexes.js';
import { stripExtension } from './path-segments.js';
import type { UrlMatcher } from './url-matcher.js';

const PRECOMPRESSED_SUFFIXES = ['.gz', '.br', '.zst'];
const RASTER_IMAGE = /\.(?:png|jpe?g|gif)$/;
const ALTERNATIVE_IMAGE_SUFFIXES = ['.webp', '.avif', '.jxl'];
const PIXEL_DENSITY_SUFFIXES = ['@2x', '@3x'];

/** Files that are used if any of them is, with the strongest mark that has been applied to all. */
interface FileGroup {
  readonly paths: readonly string[];
  mark?: 'used' | 'possibly_used';
}

/** Records which files are used and which are possibly used. Marking a file also marks its related files. */
export class FileUsage {
  readonly #index: FileIndex;
  readonly #urlMatcher: UrlMatcher;
  readonly #originals: OriginalFinder;
  readonly #impliedFiles: ImpliedFiles;
  readonly #usedPaths = new Set<string>();
  readonly #reasonByPath = new Map<string, string>();
  readonly #reachablePaths: string[] = [];
  readonly #uncertaintyReasons: string[] = [];
  /** The target names of unresolved symlinks whose candidates are already marked. */
  readonly #searchedLinkNames = new Set<string>();
  readonly #notesByPath = new Map<string, string[]>();
  /** The groups of `addGroup` that each file is in. */
  readonly #groupsByPath = new Map<string, FileGroup[]>();
  readonly #fingerprintByDirectory: Map<string, string | null>;
  /** Paths that may be one file, on an FTP server that hides symlinks. */
  readonly #pathsByIdentityKey: HashedPathIndex;
  /** The identity keys that several paths share, whose paths are already marked. */
  readonly #searchedIdentityKeys = new Set<string>();

  constructor(
    index: FileIndex,
    urlMatcher: UrlMatcher,
    originals: OriginalFinder,
    directories: readonly ListedDirectory[],
  ) {
    this.#index = index;
    this.#urlMatcher = urlMatcher;
    this.#originals = originals;
    this.#impliedFiles = new ImpliedFiles(index);
    this.#fingerprintByDirectory = new Map(directories.map(({ path, fingerprint }) => [path, fingerprint]));
    this.#pathsByIdentityKey = new HashedPathIndex(index.paths, (path) => this.#getIdentityKeys(path));
  }

  /** Every marked file, in the order of marking. The array is live, so it can serve as a worklist. */
  get reachablePaths(): readonly string[] {
    return this.#reachablePaths;
  }

  /** The reasons that no file is a certain orphan. */
  get uncertaintyReasons(): readonly string[] {
    return this.#uncertaintyReasons;
  }

  isUsed(path: string): boolean {
    return this.#usedPaths.has(path);
  }

  /** Returns the first reason for which `path` was marked as possibly used. */
  getReason(path: string): string | undefined {
    return this.#reasonByPath.get(path);
  }

  /** Marks `path` as used, which removes it from the results. A path that is not listed is ignored. */
  markUsed(path: string): void {
    if (this.#usedPaths.has(path) || !this.#index.files.has(path)) return;
    if (!this.#isMarked(path)) this.#reachablePaths.push(path);
    this.#usedPaths.add(path);
    for (const dependency of this.#getDependencies(path)) this.markUsed(dependency);
    this.#markRelatedFiles(path);
  }

  /** Removes `path` from the results. Unlike `markUsed`, it marks no other file and does not cause `path` to be read. */
  exclude(path: string): void {
    this.#usedPaths.add(path);
  }

  /** Makes `paths` one unit, such as an image and its sizes: a mark on one, past or future, applies to all. */
  addGroup(paths: readonly string[]): void {
    const group: FileGroup = { paths };
    for (const path of paths) this.#groupsByPath.set(path, [...(this.#groupsByPath.get(path) ?? []), group]);
    for (const path of paths) if (this.#isMarked(path)) this.#markGroups(path);
  }

  /** Appends the sentence `note` to the `why` of `path`, whatever its certainty. */
  addNote(path: string, note: string): void {
    this.#notesByPath.set(path, [...this.getNotes(path), note]);
  }

  getNotes(path: string): readonly string[] {
    return this.#notesByPath.get(path) ?? [];
  }

  /** Makes `paths` `unsure`, with `reason` as their `why`. Paths that are already marked or not listed are ignored. */
  markPossiblyUsed(paths: Iterable<string>, reason: string | ((path: string) => string)): void {
    for (const path of paths) {
      if (this.#isMarked(path) || !this.#index.files.has(path)) continue;
      this.#setReason(path, typeof reason === 'string' ? reason : reason(path));
      this.#propagatePossibleUse(path);
    }
  }

  /** Makes every unmarked file `unsure`. */
  addUncertaintyReason(reason: string): void {
    this.#uncertaintyReasons.push(reason);
  }

  #isMarked(path: string): boolean {
    return this.#usedPaths.has(path) || this.#reasonByPath.has(path);
  }

  /** Returns the targets of a symlink, and the precompressed copies that a server sends instead of the file. */
  #getDependencies(path: string): string[] {
    const linkTarget = this.#index.files.get(path)?.linkTarget;
    const targets = linkTarget ? this.#urlMatcher.followSymlinks(linkTarget) : [];
    return [...targets, ...PRECOMPRESSED_SUFFIXES.map((suffix) => path + suffix)];
  }

  #markGroups(path: string): void {
    const mark = this.isUsed(path) ? 'used' : 'possibly_used';
    for (const group of this.#groupsByPath.get(path) ?? []) {
      if (group.mark === mark || group.mark === 'used') continue;
      group.mark = mark;
      if (mark === 'used') for (const member of group.paths) this.markUsed(member);
      else this.#markMembers(group, this.#reasonByPath.get(path) ?? '');
    }
  }

  /** Every member gets `reason` before any related file is marked, since the members are related to each other too. */
  #markMembers({ paths }: FileGroup, reason: string): void {
    const unmarkedPaths = paths.filter((path) => !this.#isMarked(path));
    for (const path of unmarkedPaths) this.#setReason(path, reason);
    for (const path of unmarkedPaths) this.#propagatePossibleUse(path);
  }

  #setReason(path: string, reason: string): void {
    this.#reachablePaths.push(path);
    this.#reasonByPath.set(path, reason);
  }

  #propagatePossibleUse(path: string): void {
    this.markPossiblyUsed(this.#getDependencies(path), `It is served for ${formatPath(path)}, which may be in use.`);
    this.#markRelatedFiles(path);
  }

  #markRelatedFiles(path: string): void {
    this.#markGroups(path);
    const displayPath = formatPath(path);
    this.markPossiblyUsed([`${path}.map`], `It is the source map of ${displayPath}.`);
    if (RASTER_IMAGE.test(path.toLowerCase())) {
      this.markPossiblyUsed(getImageVariants(path), `Some browsers may receive it instead of ${displayPath}.`);
    }
    this.markPossiblyUsed(this.#originals.findFileOriginals(path), `It may be the original of ${displayPath}.`);
    this.markPossiblyUsed(
      this.#impliedFiles.findImpliedFiles(path),
      `A client that loads ${displayPath} may load it too.`,
    );
    for (const key of this.#getIdentityKeys(path)) {
      const aliases = this.#searchedIdentityKeys.has(key) ? [] : this.#pathsByIdentityKey.get(key);
      if (aliases.length < 2) continue;
      this.#searchedIdentityKeys.add(key);
      this.markPossiblyUsed(aliases, `It may be ${displayPath} under another name: FTP servers can hide links.`);
    }
    this.#markUnresolvedLinkTargets(path);
  }

  /** A chrooted server shows absolute symlink targets that match no listed path, so they are matched by basename. */
  #markUnresolvedLinkTargets(path: string): void {
    const { linkKind, linkText, linkTarget } = this.#index.files.get(path) ?? {};
    if (!linkKind || linkTarget !== null || linkKind === 'folder') return;
    const name = normalizeForComparison(getBasename((linkText ?? path).replace(/\/$/, '')));
    if (this.#searchedLinkNames.has(name)) return;
    this.#searchedLinkNames.add(name);
    const directories = this.#index.directoriesByName.get(name);
    const descendants = directories.flatMap((directory) => [...this.#index.listFilesBelow(directory)]);
    const reason = `It may be the target of the symbolic link ${formatPath(path)}.`;
    this.markPossiblyUsed([...this.#index.byName.get(name), ...descendants], reason);
  }

  /** Returns keys that two paths of one file share: the MLSD `unique` fact, and the directory's fingerprint with the basename. */
  #getIdentityKeys(path: string): string[] {
    const identity = this.#index.files.get(path)?.identity;
    const fingerprint = this.#fingerprintByDirectory.get(getDirname(path));
    return [identity, fingerprint && `${fingerprint}/${getBasename(path)}`].filter((key) => typeof key === 'string');
  }
}

/** Returns the paths that an image would have in newer formats and at higher pixel densities. */
function getImageVariants(path: string): string[] {
  const stem = stripExtension(path);
  return [
    ...ALTERNATIVE_IMAGE_SUFFIXES.flatMap((suffix) => [stem + suffix, path + suffix]),
    ...PIXEL_DENSITY_SUFFIXES.map((suffix) => stem + suffix + path.slice(stem.length)),
  ];
}

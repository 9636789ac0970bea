import { getBasename, getDirname, joinPath, normalizeForComparison } from '../file-sources/file-path.js';
import { getCandidatePaths, type Mount } from '../file-sources/mounts.js';
import { getExtension } from '../util/url.js';
import {
  decodePagespeedName,
  getEmbeddedPaths,
  getOriginalStems,
  getPartialStems,
  IMAGE_EXTENSIONS,
  isImagePath,
  isInDerivativeDirectory,
} from './derived-urls.js';
import type { FileIndex } from './file-index.js';
import { getPathSuffixes, stripExtension } from './path-segments.js';

/** WordPress generates image sizes from these copies of an upload. */
const SOURCE_COPY_SUFFIXES = ['', '-scaled', '-rotated'];

/** Finds the original files from which a server derives a file or a URL. */
export class OriginalFinder {
  readonly #index: FileIndex;
  readonly #mounts: readonly Mount[];
  /** The basenames and stems that were searched in every directory. A repeated search returns nothing. */
  readonly #searchedNames = new Set<string>();

  constructor(index: FileIndex, mounts: readonly Mount[]) {
    this.#index = index;
    this.#mounts = mounts;
  }

  /** Returns the possible originals of the listed file at `path`. */
  findFileOriginals(path: string): string[] {
    if (!isImagePath(path)) return [];
    const normalizedPath = normalizeForComparison(path);
    return this.#findImageOriginals(normalizedPath, [getDirname(normalizedPath)]);
  }

  /** Returns the possible originals of a URL on the site that has no file. `isServed` is true if it responded with content. */
  findUrlOriginals(urlPath: string, isServed: boolean): string[] {
    const pagespeedPaths = decodePagespeedName(getBasename(urlPath));
    const embeddedPaths = pagespeedPaths.length > 0 ? pagespeedPaths : getEmbeddedPaths(urlPath);
    const originals = embeddedPaths.flatMap((path) => this.#findByName(getBasename(normalizeForComparison(path))));
    if (pagespeedPaths.length > 0 || !isImagePath(urlPath)) return originals;
    const normalizedPath = normalizeForComparison(urlPath);
    const directories = getCandidatePaths(this.#mounts, getDirname(urlPath)).map(normalizeForComparison);
    if (!isServed) return [...originals, ...this.#findImageOriginals(normalizedPath, directories)];
    const stems = [stripExtension(getBasename(normalizedPath)), ...getOriginalStems(normalizedPath)];
    const inAnyDirectory = this.#findImagesByStem([...stems, ...getPartialStems(normalizedPath)]);
    return [...originals, ...this.#findImageOriginals(normalizedPath, directories), ...inAnyDirectory];
  }

  /** Returns the possible originals of a URL on another host, which may put any prefix before the site's paths. */
  findCdnOriginals(urlPath: string): string[] {
    const directory = getDirname(urlPath);
    const pagespeedPaths = decodePagespeedName(getBasename(urlPath)).map((path) => joinPath(directory, path));
    const embeddedPaths = pagespeedPaths.length > 0 ? pagespeedPaths : getEmbeddedPaths(urlPath);
    const bundledPaths = embeddedPaths.slice(1).map((path) => joinPath(getDirname(embeddedPaths[0] ?? ''), path));
    const originals = [...embeddedPaths, ...bundledPaths]
      .flatMap((path) => this.#getMountedSuffixes(path))
      .flatMap((path) => this.#index.byPath.get(path));
    if (!isImagePath(urlPath)) return originals;
    return [
      ...originals,
      ...this.#findImageOriginals(normalizeForComparison(urlPath), this.#getMountedSuffixes(directory)),
    ];
  }

  /** Returns the normalized source path of each suffix of `urlPath`, including the empty one. */
  #getMountedSuffixes(urlPath: string): string[] {
    return [...getPathSuffixes(urlPath), '']
      .flatMap((suffix) => getCandidatePaths(this.#mounts, suffix))
      .map(normalizeForComparison);
  }

  #findImageOriginals(normalizedPath: string, directories: readonly string[]): string[] {
    const stems = getOriginalStems(normalizedPath);
    const extensions = normalizedPath.includes('pdf') ? [...IMAGE_EXTENSIONS, 'pdf'] : IMAGE_EXTENSIONS;
    const basenames = stems
      .flatMap((stem) => SOURCE_COPY_SUFFIXES.map((suffix) => stem + suffix))
      .filter((stem) => this.#index.byName.get(stem).length > 0)
      .flatMap((stem) => extensions.map((extension) => `${stem}.${extension}`));
    const siblings = directories.flatMap((directory) =>
      basenames.flatMap((basename) => this.#index.byPath.get(joinPath(directory, basename))),
    );
    if (!isInDerivativeDirectory(normalizedPath)) return siblings;
    return [...siblings, ...this.#findImagesByStem([stripExtension(getBasename(normalizedPath)), ...stems])];
  }

  #findImagesByStem(stems: readonly string[]): string[] {
    const isRenderable = (path: string) => isImagePath(path) || /^(?:pdf|psd)$/.test(getExtension(path));
    return stems.flatMap((stem) => this.#findByName(stem, 'image').filter(isRenderable));
  }

  #findByName(name: string, searchKind = 'any'): readonly string[] {
    const paths = this.#index.byName.get(name);
    const key = `${searchKind}/${name}`;
    if (paths.length === 0 || this.#searchedNames.has(key)) return [];
    this.#searchedNames.add(key);
    return paths;
  }
}

import { joinPath } from '../file-sources/file-path.js';
import { getUrlPaths, type Mount } from '../file-sources/mounts.js';
import type { FileIndex } from './file-index.js';
import type { UrlMatcher } from './url-matcher.js';

/** A listed path, and one of the paths at which the server finds that file. */
export type PathAlias = [path: string, alias: string];

/** Yields each file with each of its aliases: its listed path, its paths through directory symlinks, and its URL paths. */
export function* listPathAliases(
  index: FileIndex,
  urlMatcher: UrlMatcher,
  mounts: readonly Mount[],
): Generator<PathAlias> {
  function* addUrlPaths(path: string, sourcePath: string): Generator<PathAlias> {
    for (const alias of new Set([sourcePath, ...getUrlPaths(mounts, sourcePath)])) yield [path, alias];
  }
  for (const { path, linkKind } of index.files.values()) {
    yield* addUrlPaths(path, path);
    const targetDirectory = linkKind === 'folder' ? urlMatcher.followSymlinks(path).at(-1) : undefined;
    if (!targetDirectory) continue;
    const depth = targetDirectory.split('/').length;
    for (const file of index.listFilesBelow(targetDirectory)) {
      yield* addUrlPaths(file, joinPath(path, file.split('/').slice(depth).join('/')));
    }
  }
}

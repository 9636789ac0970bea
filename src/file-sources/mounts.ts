import { existsSync, realpathSync } from 'node:fs';
import { posix, relative, resolve, sep } from 'node:path';
import { UsageError } from '../util/errors.js';
import { joinPath, pathFromUrl, pathToUrl } from './file-path.js';
import { type FileSource, isUnreadable } from './file-source.js';

/** Maps a URL path prefix to the directory that serves it. Neither has a leading or trailing slash. */
export interface Mount {
  prefix: string;
  /** Relative to the source's root. A sibling of the root is `../name`, so that every file has exactly one path. */
  directory: string;
}

/**
 * Returns a mount for each `--map` value in `mappings`, followed by one for the source's root.
 *
 * @throws UsageError if a mapped directory is ambiguous, contains the root or cannot be listed.
 */
export async function resolveMounts(source: FileSource, mappings: readonly Mount[]): Promise<Mount[]> {
  const mounts: Mount[] = [];
  for (const mapping of mappings) {
    mounts.push({
      prefix: pathFromUrl(mapping.prefix),
      directory: await resolveMappedDirectory(source, mapping.directory),
    });
  }
  return [...mounts, { prefix: '', directory: '' }];
}

/** Returns the mounted directories that no other one contains, from which a walk starts. */
export function getRootDirectories(mounts: readonly Mount[]): string[] {
  const directories = [...new Set(mounts.map((mount) => mount.directory))];
  return directories.filter(
    (directory) => !directories.some((other) => other !== directory && getRelativePath(other, directory) !== undefined),
  );
}

/** Returns the file path of the decoded `urlPath` under each matching mount, since a server may fall back between them. */
export function getCandidatePaths(mounts: readonly Mount[], urlPath: string): string[] {
  return mounts.flatMap((mount) => rebasePath(urlPath, mount.prefix, mount.directory) ?? []);
}

/** Returns the decoded URL path of the file at `path` under each mount that contains it. */
export function getUrlPaths(mounts: readonly Mount[], path: string): string[] {
  return mounts.flatMap((mount) => rebasePath(path, mount.directory, mount.prefix) ?? []);
}

/** Returns the URL of the file at `path`, or `''` if `baseUrl` is empty. */
export function getFileUrl(baseUrl: string, mounts: readonly Mount[], path: string): string {
  return baseUrl && `${baseUrl.replace(/\/?([?#].*)?$/, '')}/${pathToUrl(getUrlPaths(mounts, path)[0] ?? path)}`;
}

/** Converts `path`, which is absolute on the source's machine or relative to `root`, to the listing's form. */
export function toRootRelativePath({ root }: Pick<FileSource, 'root'>, path: string): string {
  return posix.relative(root, posix.resolve(root, path));
}

/** Returns `path` relative to `directory`, or undefined if it is outside. */
export function getRelativePath(directory: string, path: string): string | undefined {
  if (directory === '') return /^\.\.(?:\/|$)/.test(path) ? undefined : path;
  return path === directory || path.startsWith(`${directory}/`) ? path.slice(directory.length + 1) : undefined;
}

function rebasePath(path: string, oldBase: string, newBase: string): string | undefined {
  const relativePath = getRelativePath(oldBase, path);
  return relativePath === undefined ? undefined : joinPath(newBase, relativePath);
}

async function resolveMappedDirectory(source: FileSource, input: string): Promise<string> {
  // The value is stored and printed, so a source URL with its password must not pass as a directory.
  if (/:\/\/|:[^/\\]*@/.test(input)) throw new UsageError("--map needs a path on the source's machine, not a URL.");
  const { kind, display } = source.location;
  const directory = kind === 'local' ? resolveLocalDirectory(source.root, input) : toRootRelativePath(source, input);
  if (/^(?:\.\.\/?)+$/.test(directory)) {
    throw new UsageError(
      `--map names ${input}, which holds the source. Make that the source, and map its directories.`,
    );
  }
  const listing = await source.list(directory);
  if (isUnreadable(listing)) {
    throw new UsageError(`--map names ${input}, which is not a directory of ${display}. ${listing.errorMessage}`);
  }
  return directory;
}

/** `input` may be relative to `root` or to the working directory. `.` is always `root`. */
function resolveLocalDirectory(root: string, input: string): string {
  const candidates = input === '.' ? [root] : [resolve(root, input), resolve(input)];
  const realPaths = new Set(candidates.filter(existsSync).map((path) => realpathSync(path)));
  const [path = resolve(root, input), otherPath] = realPaths;
  if (otherPath) {
    throw new UsageError(`--map names ${input}, which may be ${path} or ${otherPath}. Give an absolute path.`);
  }
  return relative(root, path).replaceAll(sep, '/');
}

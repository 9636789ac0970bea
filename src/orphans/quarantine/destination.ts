import { posix, resolve, sep } from 'node:path';
import { formatPath, normalizeForComparison, pathToUrl } from '../../file-sources/file-path.js';
import type { FileSource } from '../../file-sources/file-source.js';
import { type Mount, toRootRelativePath } from '../../file-sources/mounts.js';
import type { ListedFile } from '../../storage/files.js';
import { UsageError } from '../../util/errors.js';

/** The usual names of a document root. On shared hosting, one site's root is often inside another's. */
const DOCUMENT_ROOT_NAME = /\/(public_html|htdocs|httpdocs|httpsdocs|wwwroot)(?:\/|$)/i;
/** Replaces `..` in the path of a file from a `--map` directory outside the source's root. */
const PARENT_SEGMENT = '_parent_';

/**
 * Returns the real, absolute path of `--to`, which need not exist.
 *
 * @param input - Absolute on the source's machine, or relative to the source's root.
 * @throws {UsageError} If the site serves that directory: directly, through `--map` or through a symlink.
 */
export async function resolveDestination(
  source: FileSource,
  input: string,
  mounts: readonly Mount[],
  files: readonly ListedFile[],
): Promise<string> {
  // The value is stored and printed, so a source URL with its password must not pass as a directory.
  if (/:\/\/|:[^/\\]*@|^~/.test(input)) {
    throw new UsageError("--to needs a path on the source's machine, such as ../quarantine, without a scheme or ~.");
  }
  const isLocal = source.location.kind === 'local';
  const absolutePath = isLocal ? resolve(source.root, input).replaceAll(sep, '/') : posix.resolve(source.root, input);
  const destination = await resolveRealPath(source, absolutePath);
  const linkPaths = files.filter(({ linkKind }) => linkKind === 'folder' || linkKind === 'unknown');
  for (const directory of [...mounts.map((mount) => mount.directory), ...linkPaths.map(({ path }) => path)]) {
    const servedDirectory = await source.resolveDirectory(directory);
    if (servedDirectory !== undefined && isWithin(destination, servedDirectory)) {
      throw createServedError(destination, `it is in ${formatPath(servedDirectory)}, which the site serves`);
    }
  }
  const rootName = DOCUMENT_ROOT_NAME.exec(destination)?.[1];
  if (rootName) throw createServedError(destination, `it is in ${rootName}, which is usually a document root`);
  return destination;
}

/** Creates the error for a `destination` whose files would be public, because of `reason`. */
export function createServedError(destination: string, reason: string): UsageError {
  return new UsageError(`--to cannot be ${formatPath(destination)}: ${reason}. Name a directory that no site serves.`);
}

/** Returns the absolute path in `batchDirectory` for the file at `path`. */
export function getQuarantinePath(batchDirectory: string, path: string): string {
  const segments = path.split('/').map((segment) => (segment === '..' ? PARENT_SEGMENT : segment));
  return [batchDirectory, ...segments].join('/');
}

/** Returns the URLs that the quarantined file at `path` would have if `batchDirectory`'s parent or an ancestor were served. */
export function listExposureUrls(origin: string, batchDirectory: string, path: string): string[] {
  const segments = batchDirectory.split('/').filter(Boolean);
  return segments.map((_, index) => `${origin}/${pathToUrl(getQuarantinePath(segments.slice(index).join('/'), path))}`);
}

/** Resolves the symlinks in the part of `absolutePath` that exists. */
async function resolveRealPath(source: FileSource, absolutePath: string): Promise<string> {
  const realPath = await source.resolveDirectory(toRootRelativePath(source, absolutePath));
  const parent = posix.dirname(absolutePath);
  if (realPath !== undefined || parent === absolutePath) return realPath ?? absolutePath;
  return posix.join(await resolveRealPath(source, parent), posix.basename(absolutePath));
}

/** Ignores letter case, because the file system may. */
function isWithin(path: string, directory: string): boolean {
  return normalizeForComparison(`${path}/`).startsWith(normalizeForComparison(directory.replace(/\/?$/, '/')));
}

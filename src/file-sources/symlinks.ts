import { posix } from 'node:path';
import { joinPath } from './file-path.js';
import type { LinkEntry } from './file-source.js';

/** What a source reports about a symlink. */
interface LinkMetadata extends Pick<LinkEntry, 'kind' | 'text'> {
  /** The absolute path at the end of the whole chain. */
  readonly realPath: string | undefined;
}

/** Linux's MAXSYMLINKS. */
const MAX_HOP_COUNT = 40;

/**
 * Returns each symlink that resolving `path` traverses, followed by the resolved path. For a loop, it returns only the
 * symlinks.
 *
 * @param getTarget Returns a symlink's `target`, or undefined for any other path.
 */
export function followSymlinks(path: string, getTarget: (path: string) => string | undefined): string[] {
  const symlinks = new Set<string>();
  let resolvedPath = '';
  let segments = path.split('/');
  for (let hopCount = 0, segment = segments.shift(); segment !== undefined; segment = segments.shift()) {
    resolvedPath = joinPath(resolvedPath, segment);
    const target = getTarget(resolvedPath);
    if (target === undefined) continue;
    symlinks.add(resolvedPath);
    if (++hopCount > MAX_HOP_COUNT) return [...symlinks];
    segments = [...target.split('/'), ...segments];
    resolvedPath = '';
  }
  return [...symlinks, resolvedPath];
}

/**
 * Returns the entry for the symlink at `path`. Its `target` comes from `text` if possible, because the intermediate links
 * of a chain are in use too. `realPath` applies if `text` is inconclusive, as when `root` is reached through a symlink.
 */
export function createLinkEntry(root: string, path: string, { kind, text, realPath }: LinkMetadata): LinkEntry {
  const literalPath = text && (text.startsWith('/') ? text : `${posix.dirname(joinPath(root, path))}/${text}`);
  // In `name/..`, `name` may be a symlink, so lexical normalization is unreliable.
  const hasInnerDotDot = /(^|\/)(?!\.\.?\/)[^/]+\/\.\.(\/|$)/.test(text ?? '');
  const [preferredPath, fallbackPath] = hasInnerDotDot ? [realPath, literalPath] : [literalPath, realPath];
  return { path, kind, text, target: stripRoot(root, preferredPath) ?? stripRoot(root, fallbackPath) };
}

function stripRoot(root: string, absolutePath: string | undefined): string | undefined {
  if (!absolutePath) return undefined;
  const [prefix, path] = [posix.normalize(`${root}/`), posix.normalize(`${absolutePath}/`)];
  return path.startsWith(prefix) ? path.slice(prefix.length, -1) : undefined;
}

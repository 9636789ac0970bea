import { getBasename, getDirname, normalizeForComparison, pathFromUrl } from '../file-sources/file-path.js';
import { readLines } from '../util/text-file.js';
import { matchesWildcardParts } from '../util/wildcard.js';
import { isPage } from './file-roles.js';
import { stripExtension } from './path-segments.js';

/**
 * Returns true if `--keep-list` matches a file or one of its ancestor directories.
 *
 * @param path The file's path in the source, or its URL path.
 * @param sourceRoot The absolute path of the source, for entries that are absolute paths on the server.
 */
export type KeepListMatcher = (path: string, sourceRoot?: string) => boolean;

/**
 * Reads the keep list in `file`. Each line, or its first CSV cell, is a path, a URL, a directory, a basename or a
 * pattern with `*`. If `file` is undefined, nothing matches.
 *
 * @throws UsageError if `file` cannot be read.
 */
export async function readKeepList(file: string | undefined): Promise<KeepListMatcher> {
  const lines = file === undefined ? [] : await readLines(file, '--keep-list');
  const entries = new Set(lines.flatMap(({ text }) => parseKeepListLine(text)));
  const patterns = [...entries].filter((entry) => entry.includes('*')).map((entry) => entry.split('*'));
  const matchesEntry = (text: string) =>
    entries.has(text) || patterns.some((parts) => matchesWildcardParts(text, parts));
  return (path, sourceRoot = '') => {
    if (entries.size === 0) return false;
    const rootPrefix = normalizeForComparison(sourceRoot).replace(/^\/?/, '/').replace(/\/$/, '');
    if (isPage(path) && entries.has(`/${stripExtension(normalizeForComparison(path))}`)) return true;
    for (let ancestor = normalizeForComparison(path); ancestor !== ''; ancestor = getDirname(ancestor)) {
      if (matchesEntry(`/${ancestor}`) || matchesEntry(getBasename(ancestor))) return true;
      if (entries.has(`${rootPrefix}/${ancestor}`)) return true;
    }
    return false;
  };
}

/** Returns an entry for every interpretation of `line`, because keeping an extra file is harmless. */
function parseKeepListLine(line: string): string[] {
  const firstCell = /^"((?:[^"]|"")*)"/.exec(line)?.[1]?.replaceAll('""', '"') ?? line.split(/[,;\t]| #/, 1)[0] ?? '';
  const unquotedCell = firstCell.trim().replace(/^'|'$/g, '');
  // Logs and analytics give a URL with its query, and often without its scheme.
  const loggedPath = unquotedCell
    .replace(/^(?:\/\/)?[\w-]+(?:\.[\w-]+)+(?::\d+)?(?=\/[^*]+$)/, '')
    .replace(/(?<=[^/])\?.*/, '');
  return [line, firstCell.trim(), unquotedCell, loggedPath].flatMap((text) => {
    const path = (/^https?:\/\//i.test(text) ? URL.parse(text)?.pathname : undefined) ?? text;
    const percentEncodedPath = path.replace(/\\x([\da-f]{2})/g, '%$1');
    return [path, pathFromUrl(percentEncodedPath)].map(normalizeEntry);
  });
}

/** Returns a basename as it is, and a path with one leading slash. */
function normalizeEntry(entry: string): string {
  const path = normalizeForComparison(entry).replaceAll('\\', '/').replace(/^\.\//, '/').replace(/\/+$/, '');
  return path.includes('/') ? `/${path.replace(/^\/+|^\*\*\//, (prefix) => (prefix === '**/' ? '*' : ''))}` : path;
}

import { lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { writeFileAtomically } from '../util/atomic-write.js';
import { toSafeFileName } from '../util/file-name.js';

/** Every file name has this extension and no directory name does, so a file and a directory never collide. */
const HTML_EXTENSION = /\.html?$/i;
const MAX_DIRECTORY_PATH_BYTES = 800;

/**
 * Writes `body` under `pages/`, and returns its path relative to `outputDirectory`.
 *
 * @param claimPath Reserves `path` for the URL. Returns false if another URL has it, or if `isOccupied` returns true.
 */
export function savePage(
  outputDirectory: string,
  urlId: number,
  url: URL,
  body: Uint8Array,
  claimPath: (path: string, isOccupied: () => boolean) => boolean,
): string {
  const defaultPath = getDefaultPath(url);
  let path = defaultPath;
  const isOccupied = () => hasOtherContent(join(outputDirectory, path), body);
  for (let collisionCount = 1; !claimPath(path, isOccupied); collisionCount++) {
    path = defaultPath.replace(HTML_EXTENSION, `${'~'.repeat(collisionCount)}${urlId}$&`);
  }
  writeFileAtomically(join(outputDirectory, path), body);
  return path;
}

/** A file equal to `body` does not count: a run that was killed before it committed the claim leaves one. */
function hasOtherContent(filePath: string, body: Uint8Array): boolean {
  const stats = lstatSync(filePath, { throwIfNoEntry: false });
  return stats !== undefined && !(stats.isFile() && stats.size === body.length && readFileSync(filePath).equals(body));
}

function getDefaultPath({ host, pathname, search }: URL): string {
  const segments = pathname
    .slice(1)
    .split('/')
    .map((segment) => percentDecode(segment));
  const baseName = toSafeFileName(`${segments.pop() || 'index'}${search && `@${percentDecode(search.slice(1))}`}`);
  const fileName = HTML_EXTENSION.test(baseName) ? baseName : `${baseName}.html`;
  const directories = [host, ...segments].map((name) => (toSafeFileName(name) || '_').replace(HTML_EXTENSION, '$&_'));
  while (Buffer.byteLength(directories.join('/')) > MAX_DIRECTORY_PATH_BYTES) directories.pop();
  return ['pages', ...directories, fileName].join('/');
}

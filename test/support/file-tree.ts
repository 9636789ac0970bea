import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { joinPath, pathFromLatin1, pathToBytes } from '../../src/file-sources/file-path.js';

/** Writes `{ 'a/b.txt': 'text', 'empty/': '', shortcut: { link: 'a' } }` into a new temporary directory, and returns it. */
export function writeTree(tree) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'linkledger-')));
  chmodSync(root, 0o755);
  for (const [path, content] of Object.entries(tree)) {
    const absolutePath = `${root}/${path}`;
    mkdirSync(pathToBytes(path.endsWith('/') ? absolutePath : posix.dirname(absolutePath)), { recursive: true });
    if (Object.hasOwn(content, 'link')) symlinkSync(pathToBytes(content.link), pathToBytes(absolutePath));
    else if (!path.endsWith('/')) writeFileSync(pathToBytes(absolutePath), content);
  }
  return root;
}

/** Returns the text of each regular file below `root`, by path in ascending order. */
export function readTree(root, directory = '') {
  const tree = {};
  for (const name of readdirSync(pathToBytes(joinPath(root, directory)), 'latin1').sort()) {
    const path = joinPath(directory, pathFromLatin1(name));
    const absolutePath = pathToBytes(joinPath(root, path));
    const stats = lstatSync(absolutePath);
    if (stats.isDirectory()) Object.assign(tree, readTree(root, path));
    else if (stats.isFile()) tree[path] = readFileSync(absolutePath, 'utf8');
  }
  return tree;
}

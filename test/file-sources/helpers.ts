import { rmSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { type WalkedDirectory, walkDirectories } from '../../src/file-sources/directory-walker.js';
import type { FileSource } from '../../src/file-sources/file-source.js';
import { openSource } from '../../src/file-sources/open-source.js';
import { writeTree } from '../support/file-tree.js';

/** Awaits a server or source, and closes it when the test ends. */
export async function closeAfterTest(pendingResource) {
  const resource = await pendingResource;
  onTestFinished(() => resource.close());
  return resource;
}

/** Writes `tree` to a directory that is deleted when the test ends, and returns its path. */
export function createTempTree(tree = {}) {
  const root = writeTree(tree);
  onTestFinished(() => rmSync(root, { recursive: true }));
  return root;
}

/** Opens the source of a test server, with short reconnection delays. It is closed when the test ends. */
export function openTestSource({ address, options }, overrides = {}): Promise<FileSource> {
  return closeAfterTest(openSource(address, { reconnectDelaysMs: [10, 50], ...options, ...overrides }));
}

/** Walks all of `source`, and awaits `onDirectory` after each directory. `links` and `errors` are keyed by path. */
export async function walkSource(source, { onDirectory, ...options } = {}) {
  const directories: WalkedDirectory[] = [];
  for await (const directory of walkDirectories(source, options)) {
    directories.push(directory);
    await onDirectory?.(directory);
  }
  return {
    directories,
    paths: directories.flatMap(({ files }) => files.map(({ path }) => path)).sort(),
    links: Object.fromEntries(directories.flatMap(({ links }) => links.map((link) => [link.path, link]))),
    errors: Object.fromEntries(
      directories.flatMap((listing) => (listing.errorMessage ? [[listing.path, listing.errorMessage]] : [])),
    ),
  };
}

/** Replaces the password in `url`, or removes it if `password` is undefined. */
export function replacePassword(url, password) {
  return url.replace(/(\/\/[^:]+):[^@]+@/, password === undefined ? '$1@' : `$1:${password}@`);
}

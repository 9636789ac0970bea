import fc from 'fast-check';
import { expect, test } from 'vitest';
import { walkDirectories } from '../../src/file-sources/directory-walker.js';
import { joinPath } from '../../src/file-sources/file-path.js';
import { createEmptyListing } from '../../src/file-sources/file-source.js';
import { createTempTree, openTestSource, walkSource } from './helpers.js';

const createFakeSource = (getSubdirectories) => ({
  location: { kind: 'local' },
  list: async (path) => ({ ...createEmptyListing(), subdirectories: await getSubdirectories(path) }),
});

test('lists each directory exactly once, wherever the walk is stopped and resumed', async () => {
  const source = createFakeSource((path) =>
    path.length < 5 ? ['a', 'b', 'c'].map((name) => joinPath(path, name)) : [],
  );
  const property = fc.asyncProperty(fc.infiniteStream(fc.boolean()), fc.nat(5), async (stopFlags, extraCount) => {
    const pending = new Set(['']);
    const listedPaths = [];
    while (pending.size > 0) {
      for await (const listing of walkDirectories(source, { pending, concurrency: 1 + extraCount })) {
        listedPaths.push(listing.path);
        pending.delete(listing.path);
        for (const directory of listing.subdirectories) pending.add(directory);
        if (stopFlags.next().value) break;
      }
    }
    expect([listedPaths.length, new Set(listedPaths).size]).toEqual([40, 40]);
  });
  await fc.assert(property, { seed: 1 });
});

test('ignoreDirs matches a basename at any depth, and a path only from the root', async () => {
  const tree = { 'cache/a': '', 'x/cache/a': '', 'old/a': '', 'x/old/a': '', 'x/y/a': '' };
  const source = await openTestSource({ address: createTempTree(tree) });
  const { paths, directories } = await walkSource(source, { ignoreDirs: ['cache/', '/old', 'x/y'] });
  expect(paths).toEqual(['x/old/a']);
  expect(directories.map(({ path }) => path)).not.toContain('cache');
});

test('reports an error at the depth limit of an infinite tree', async () => {
  const { errors } = await walkSource(createFakeSource((path) => [joinPath(path, 'a')]));
  expect(Object.values(errors)).toEqual(['The directory is more than 64 levels deep.']);
});

test('rejects on abort while a listing is pending', async () => {
  const controller = new AbortController();
  const pendingWalk = walkSource(
    createFakeSource(() => new Promise(() => {})),
    { signal: controller.signal },
  );
  controller.abort(new Error('Interrupted.'));
  await expect(pendingWalk).rejects.toThrow('Interrupted.');
});

import { chmodSync, rmSync, utimesSync } from 'node:fs';
import { inspect } from 'node:util';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { pathFromUrl } from '../../src/file-sources/file-path.js';
import { RunError, UsageError } from '../../src/util/errors.js';
import { PASSWORD } from '../support/file-server.js';
import { writeTree } from '../support/file-tree.js';
import { closeAfterTest, createTempTree, openTestSource, replacePassword, walkSource } from './helpers.js';

const LARGE_CONTENT = Buffer.from(Array.from({ length: 300_000 }, (_, index) => index % 251));
const MODIFIED_AT = new Date('2020-03-04T00:00:00Z');
const NAMES = [
  'index.html',
  '.htaccess',
  '.well-known/security.txt',
  'img [old]/a b.png',
  'img [old]/{x}*?.png',
  '-la/-R',
  'say "hi"/100%25 #1; a+b.txt',
  'spaces / leading and trailing ',
  'arrow -> name.txt',
  'café/日本語.txt',
  'a/b/c/deep.txt',
];
const LATIN1_NAMES = ['men%FC.pdf', 'B%FCcher/%E9t%E9.txt'].map(pathFromUrl);
const OTHER_ENTRIES = {
  'long.bin': LARGE_CONTENT,
  'blank.txt': '',
  'private.txt': 'hidden',
  'empty/': '',
  'locked/inside.txt': 'hidden',
  'home.html': { link: 'index.html' },
  'start.html': { link: 'home.html' },
  current: { link: 'a/b' },
  'a/b/up': { link: '../..' },
  dangling: { link: 'nowhere' },
  circle: { link: 'circle' },
};

/**
 * Defines the tests that every source must pass. `startServer(directory)` returns `address`, `options` and `close`.
 * `onlyUtf8` is for a server that cannot send names in other encodings.
 */
export function defineSourceTests(startServer, { onlyUtf8 = false } = {}) {
  const names = onlyUtf8 ? NAMES : [...NAMES, ...LATIN1_NAMES];
  const tree = { ...OTHER_ENTRIES, ...Object.fromEntries(names.map((name) => [name, encodeURI(name)])) };
  const fixture = {};
  beforeAll(async () => {
    fixture.root = writeTree(tree);
    utimesSync(`${fixture.root}/long.bin`, MODIFIED_AT, MODIFIED_AT);
    chmodSync(`${fixture.root}/locked`, 0o311);
    chmodSync(`${fixture.root}/private.txt`, 0o200);
    fixture.server = await startServer(fixture.root);
  });
  afterAll(async () => {
    await fixture.server?.close();
    chmodSync(`${fixture.root}/locked`, 0o755);
    rmSync(fixture.root, { recursive: true });
  });

  test('lists every file once, with any name', async () => {
    expect((await walkSource(await openTestSource(fixture.server))).paths).toEqual(
      [...names, 'long.bin', 'blank.txt', 'private.txt'].sort(),
    );
  });

  test('lists sizes and modification times', async () => {
    const { files } = await (await openTestSource(fixture.server)).list('');
    expect(files.find(({ path }) => path === 'long.bin')).toMatchObject({
      size: LARGE_CONTENT.length,
      modifiedMs: +MODIFIED_AT,
    });
  });

  test('distinguishes an unreadable or missing directory from an empty one', async () => {
    const source = await openTestSource(fixture.server);
    expect(Object.keys((await walkSource(source)).errors)).toEqual(['locked']);
    expect((await source.list('missing')).errorMessage).toMatch(/could not be read/);
    expect(await source.list('empty')).toEqual({ files: [], subdirectories: [], links: [] });
  });

  test('lists symbolic links without following them', async () => {
    expect((await walkSource(await openTestSource(fixture.server))).links).toMatchObject({
      'home.html': { kind: 'file', target: 'index.html' },
      'start.html': { kind: 'file', target: 'home.html' },
      current: { kind: 'folder', target: 'a/b' },
      'a/b/up': { kind: 'folder', target: '' },
      dangling: { kind: 'unknown' },
      circle: { kind: 'unknown' },
    });
  });

  test('reads every file that it lists, byte for byte', async () => {
    const source = await openTestSource(fixture.server);
    for (const path of [...names, 'long.bin', 'blank.txt']) {
      const { bytes, ...rest } = await source.read(path, LARGE_CONTENT.length);
      expect({ path, isEqual: bytes?.equals(Buffer.from(tree[path])), ...rest }).toEqual({
        path,
        isEqual: true,
        truncated: false,
      });
    }
  });

  test('truncates concurrent reads at maxBytes and remains usable', async () => {
    const source = await openTestSource(fixture.server);
    const contents = await Promise.all(Array.from({ length: 12 }, () => source.read('long.bin', 10)));
    expect(contents).toEqual(Array(12).fill({ bytes: LARGE_CONTENT.subarray(0, 10), truncated: true }));
    expect((await source.list('a')).subdirectories).toEqual(['a/b']);
  });

  test.each(['missing.txt', 'private.txt', 'empty'])('reports that %s cannot be read', async (path) => {
    expect((await (await openTestSource(fixture.server)).read(path, 100)).errorMessage).toMatch(/could not be read/);
  });

  test('accepts a subdirectory as its root', async () => {
    const source = await openTestSource({ ...fixture.server, address: `${fixture.server.address}/a/` });
    const { paths, links } = await walkSource(source);
    expect(paths).toEqual(['b/c/deep.txt']);
    expect(links['b/up']).toMatchObject({ kind: 'folder', target: undefined });
  });

  test('throws UsageError for a root that does not exist or cannot be read', async () => {
    for (const root of ['missing', 'locked']) {
      await expect(openTestSource({ ...fixture.server, address: `${fixture.server.address}/${root}` })).rejects.toThrow(
        UsageError,
      );
    }
  });

  test('throws RunError after close()', async () => {
    const source = await openTestSource(fixture.server);
    source.close();
    await expect(source.list('')).rejects.toThrow(RunError);
  });
}

/** Defines the source tests, and those for a server with a password. The server must also have `dropConnections`. */
export function defineServerTests(startServer, contractOptions) {
  defineSourceTests(startServer, contractOptions);
  const tree = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`d${index}/sub/f.txt`, 'x']));
  const serveTree = () => closeAfterTest(startServer(createTempTree(tree)));
  afterEach(() => vi.unstubAllEnvs());

  test('lists every file when its connections drop during a walk', async () => {
    const server = await serveTree();
    const onDirectory = ({ path }) => ['', 'd3', 'd7'].includes(path) && server.dropConnections();
    const source = await openTestSource(server, { reconnectDelaysMs: undefined });
    expect(await walkSource(source, { onDirectory })).toEqual(
      expect.objectContaining({ paths: Object.keys(tree).sort(), errors: {} }),
    );
  });

  test('throws RunError, and not a listing error, when the server remains unreachable', async () => {
    const server = await serveTree();
    const source = await openTestSource(server);
    await server.close();
    await expect(source.list('d1')).rejects.toThrow(RunError);
  });

  test('reports a wrong password without including it', async () => {
    const server = await serveTree();
    const error = await openTestSource({ ...server, address: replacePassword(server.address, 'hunter2') }).catch(
      (error) => error,
    );
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(/refused the login.*Check the user and password/);
    expect(inspect(error, { showHidden: true })).not.toContain('hunter2');
  });

  test('reads the password from one prompt or from the environment, and hides it from inspect()', async () => {
    vi.stubEnv('HOME', createTempTree());
    vi.stubEnv('SSH_AUTH_SOCK', undefined);
    const server = await serveTree();
    const withoutPassword = { ...server, address: replacePassword(server.address, undefined) };
    await expect(openTestSource(withoutPassword)).rejects.toThrow(/needs a password; set LINKLEDGER_FILES_PASSWORD/);

    const askPassword = vi.fn(async () => PASSWORD);
    await walkSource(await openTestSource(withoutPassword, { askPassword }));
    vi.stubEnv('LINKLEDGER_FILES_PASSWORD', PASSWORD);
    const source = await openTestSource(withoutPassword, { askPassword });
    expect(askPassword).toHaveBeenCalledOnce();
    expect(inspect([source, await openTestSource(server)], { depth: null, showHidden: true })).not.toMatch(/cret/);
  });
}

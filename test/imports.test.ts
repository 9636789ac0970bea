import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** One row a layer, from the bottom up. A directory imports only from those before it, so there is no cycle. */
const IMPORT_ORDER = [
  ['util', 'model'],
  ['scheduler', 'parsers', 'file-sources', 'input', 'config'],
  ['downloader'],
  ['checker', 'renderer', 'storage'],
  ['session', 'history', 'audit', 'orphans', 'crawler', 'scanner', 'cluster'],
  ['exporters', 'notifications', 'engine'],
  ['commands'],
  ['dashboard', 'server', 'cli', 'index.ts'],
].flat();

function listModules(directory) {
  return readdirSync(join(ROOT, directory), { recursive: true, encoding: 'utf8' })
    .filter((path) => /\.tsx?$/.test(path))
    .map((path) => path.replaceAll(sep, '/'));
}

const getTopDirectory = (path) => path.split('/')[0];

/** Every import of src/, type imports and dynamic imports included. */
const imports = listModules('src').flatMap((file) => {
  const specifiers = readFileSync(join(ROOT, 'src', file), 'utf8').matchAll(/(?<=(?:from |import |import\()')[^']+/g);
  return [...specifiers].map(([specifier]) => ({ file, specifier }));
});

test('every directory of src has a position in the import order', () => {
  expect(readdirSync(join(ROOT, 'src')).sort()).toEqual(IMPORT_ORDER.toSorted());
});

test('imports point downwards only', () => {
  const getRank = (path) => IMPORT_ORDER.indexOf(getTopDirectory(path));
  const relativeImports = imports.filter(({ specifier }) => specifier.startsWith('.'));

  expect(relativeImports).toContainEqual({ file: 'index.ts', specifier: './commands/check.js' });
  expect(
    relativeImports.filter(({ file, specifier }) => getRank(posix.join(file, '..', specifier)) > getRank(file)),
  ).toEqual([]);
});

test('only storage imports better-sqlite3', () => {
  const importers = imports.filter(({ specifier }) => specifier === 'better-sqlite3');
  expect(new Set(importers.map(({ file }) => getTopDirectory(file)))).toEqual(new Set(['storage']));
});

test('the directories of test mirror those of src', () => {
  const directories = new Set(listModules('test').map((path) => posix.dirname(path)));
  const sourceDirectories = new Set(listModules('src').map((path) => posix.dirname(path)));

  expect(
    [...directories].filter((path) => !sourceDirectories.has(path) && !/^(support|system|samples)(\/|$)/.test(path)),
  ).toEqual([]);
});

import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { requireWithCodeCache, writeCodeCache } from '../../src/util/code-cache.js';
import { writeTree } from '../support/file-tree.js';

function writeModules(otherFiles = {}) {
  const directory = writeTree({
    'main.cjs': "exports.getValue = () => 'cached ' + require('./other.cjs');",
    'other.cjs': "module.exports = 'value';",
    ...otherFiles,
  });
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const listCaches = () => readdirSync(directory).filter((name) => name.endsWith('.cache'));
  return { directory, path: join(directory, 'main.cjs'), listCaches };
}

test('a module runs from its cache', () => {
  const { path } = writeModules();
  writeCodeCache(path);
  // V8 accepts the cache for any source of the same length, which shows that the source was not compiled.
  writeFileSync(path, "exports.getValue = () => 'edited ' + require('./other.cjs');");

  expect(requireWithCodeCache(path).getValue()).toBe('cached value');
});

test('a module runs without a cache, and with a corrupt one', () => {
  const { directory, path, listCaches } = writeModules();
  expect(requireWithCodeCache(path).getValue()).toBe('cached value');

  writeCodeCache(path);
  writeFileSync(join(directory, listCaches()[0]), 'not bytecode');
  expect(requireWithCodeCache(path).getValue()).toBe('cached value');
});

test('writing a cache removes those of other Node versions', () => {
  const { path, listCaches } = writeModules({ 'main.cjs.v1.0.0-linux-x64.cache': 'outdated' });
  writeCodeCache(path);

  expect(listCaches()).toEqual([expect.stringContaining(process.version)]);
});

import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { computeFileChecksum, MANIFEST_FILE } from '../../src/exporters/output-manifest.js';
import { StagingDirectory } from '../../src/exporters/staging-directory.js';
import { RunError } from '../../src/util/errors.js';
import { createTempDirectory } from '../support/program.js';
import { createListLedger } from './ledger-fixtures.js';

afterEach(() => vi.restoreAllMocks());

/** Creates a check whose results.csv is truncated in the middle of a row. */
function createTruncatedExport(rowCount = 2, result = {}) {
  const rows = Array.from({ length: rowCount }, (_, id) => [[`${id}`, `https://example.test/${id}`], result]);
  const ledger = createListLedger(['id', 'url'], rows);
  fs.writeFileSync(join(ledger.directory, 'results.csv'), '7,https://exa');
  const isOutput = (name) => !name.startsWith('ledger.') && name !== MANIFEST_FILE;
  return { ...ledger, listOutputs: () => fs.readdirSync(ledger.directory).filter(isOutput) };
}

function failOnce(method, failure) {
  const original = fs[method];
  const spy = vi.spyOn(fs, method).mockImplementation((from, dest, ...rest) => {
    if (String(from).endsWith(MANIFEST_FILE)) return original(from, dest, ...rest);
    spy.mockRestore();
    throw Object.assign(new Error(failure.code), method === 'renameSync' && { dest }, failure);
  });
}

test('a partially written file is replaced by a complete one', async () => {
  const { write, rows } = createTruncatedExport();
  await write();
  expect(rows('results.csv').map(({ id }) => id)).toEqual(['0', '1']);
});

test.each([
  ['a full disk', 'writeFileSync', { code: 'ENOSPC', syscall: 'write' }, /the disk is full/],
  ['a file open in Excel', 'renameSync', { code: 'EBUSY', syscall: 'rename' }, /results\.csv: .*Excel\. Close it/],
  ['a read-only directory', 'mkdirSync', { code: 'EROFS', syscall: 'mkdir' }, /Cannot write the outputs in .*EROFS/],
])('%s is reported, changes no file, and does not prevent a retry', async (_title, method, failure, message) => {
  const { write, read, rows, listOutputs } = createTruncatedExport();
  failOnce(method, failure);
  const error = await write().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(RunError);
  expect(error.message).toMatch(message);
  expect([listOutputs(), read('results.csv')]).toEqual([['results.csv'], '7,https://exa']);
  await write();
  expect(rows('results.csv')).toHaveLength(2);
});

test('an aborted export leaves the output directory unchanged', async () => {
  const { write, read, listOutputs } = createTruncatedExport();
  const controller = new AbortController();
  const writePromise = write({ signal: controller.signal });
  controller.abort(new Error('Stop.'));
  await expect(writePromise).rejects.toThrow('Stop.');
  expect([listOutputs(), read('results.csv')]).toEqual([['results.csv'], '7,https://exa']);
});

test('the staging directory of a killed process is removed, and that of a running one is kept', async () => {
  const { write, directory, listOutputs } = createTruncatedExport();
  const exitedPid = spawnSync(process.execPath, ['--version']).pid;
  const [killed, running] = [exitedPid, process.ppid].map((id) => `.writing-${id}-${crypto.randomUUID()}`);
  for (const name of [killed, running]) fs.mkdirSync(join(directory, name));
  await write();
  expect(listOutputs()).toContain(running);
  expect(listOutputs()).not.toContain(killed);
});

test('two concurrent exports both write complete files', async () => {
  const { write, rows } = createTruncatedExport(3000);
  await Promise.all([write(), write()]);
  expect(rows('results.csv')).toHaveLength(3000);
});

test('results that are committed during an export are in none of its files', async () => {
  // With this many rows, the first write happens long before the last row is read.
  const { write, rows, addResult } = createTruncatedExport(20_000, null);
  const writeFile = fs.writeFileSync;
  vi.spyOn(fs, 'writeFileSync').mockImplementationOnce((...args) => {
    addResult(20_000, 'https://example.test/19999', {});
    writeFile(...args);
  });
  expect((await write()).summary.verdicts.pending).toBe(20_000);
  expect(rows('problems.csv')).toHaveLength(20_000);
  expect((await write()).summary.verdicts.pending).toBe(19_999);
});

test('a file contains every chunk in order, for any chunk size, character and type', async () => {
  const directory = createTempDirectory();
  const chunk = fc.tuple(fc.constantFrom('a', 'é', '語', '😀'), fc.oneof(fc.nat(20), fc.nat(120_000)));
  await fc.assert(
    fc.asyncProperty(fc.array(chunk, { minLength: 1, maxLength: 12 }), async (chunks) => {
      const texts = chunks.map(([character, count]) => character.repeat(count));
      const staging = new StagingDirectory(directory);
      staging.open();
      for (const [index, text] of texts.entries()) staging.append('file', index % 3 === 2 ? Buffer.from(text) : text);
      const [{ checksum }] = await staging.finishFiles();
      const path = join(staging.path, 'file');
      expect(fs.readFileSync(path).equals(Buffer.from(texts.join('')))).toBe(true);
      expect(checksum).toBe(computeFileChecksum(path));
      staging.close();
    }),
    { seed: 1, numRuns: 40 },
  );
});

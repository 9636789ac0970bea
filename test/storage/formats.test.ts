import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openLedger } from '../../src/storage/ledger.js';
import { migrateLedger } from '../../src/storage/schema/migrations.js';
import { html, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram } from '../support/program.js';

// Ledgers of the sample site in each format. They are never regenerated: every later version must open them.
const FIXTURES = new URL('fixtures/', import.meta.url);

function extractFixture(fixture) {
  const directory = createTempDirectory();
  writeFileSync(join(directory, 'ledger.sqlite'), gunzipSync(readFileSync(new URL(fixture, FIXTURES))));
  return directory;
}

test.for(readdirSync(FIXTURES))('%s gives the outputs that it always gave', async (fixture) => {
  const directory = extractFixture(fixture);
  expect(await runProgram(['export', directory])).toMatchObject({ code: 0 });

  const csvNames = readdirSync(directory).filter((name) => name.endsWith('.csv'));
  expect(csvNames).toContain('results.csv');
  for (const name of csvNames)
    expect(readFileSync(join(directory, name), 'utf8').slice(1).replaceAll('\r', '')).toMatchSnapshot(name);
});

test('a new run in a ledger of format 1 is compared with the runs that it holds', async () => {
  const site = await startSite({ '/': html('Home') });
  const directory = extractFixture('format-1-check.sqlite.gz');
  expect(await runProgram(['check', '-', '--out', directory], { input: site.origin })).toMatchObject({ code: 0 });

  expect(JSON.parse(readFileSync(join(directory, 'summary.json'), 'utf8'))).toMatchObject({ run: 3 });
  expect(new Set(readCsv(directory, 'changes.csv').map(({ change }) => change))).toEqual(new Set(['new', 'gone']));
});

test('a reader that loses the race to migrate a ledger does not write to it', () => {
  const directory = extractFixture('format-1-check.sqlite.gz');
  const reader = new Database(join(directory, 'ledger.sqlite'));
  onTestFinished(() => void reader.close());
  let writer: Database.Database;
  let dataVersion: unknown;
  // The run migrates the ledger after the reader has seen the old format, and before the reader has the write lock.
  vi.spyOn(reader, 'transaction').mockImplementation((action) => {
    writer = openLedger(directory);
    onTestFinished(() => void writer.close());
    dataVersion = writer.pragma('data_version', { simple: true });
    return Database.prototype.transaction.call(reader, action);
  });

  migrateLedger(reader);

  expect(writer.pragma('data_version', { simple: true })).toBe(dataVersion);
});

import fs from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { exportRun, getRunStatus } from '../../src/commands/export.js';
import { check } from '../../src/index.js';
import { openLedger, readLedger } from '../../src/storage/ledger.js';
import { queryLedger } from '../support/crawls.js';
import { reply, startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

const NFS_TYPE = 0x6969;
const LEDGER_FILES = ['ledger.sqlite', 'ledger.sqlite-wal', 'ledger.sqlite-shm'];

afterEach(() => vi.restoreAllMocks());

test.skipIf(process.platform === 'win32')('only the owner can read a new or an existing ledger', () => {
  const directory = createTempDirectory();
  const paths = LEDGER_FILES.map((name) => join(directory, name));
  const getModes = () => paths.map((path) => fs.statSync(path).mode & 0o777);
  const db = openLedger(directory);
  expect(getModes()).toEqual([0o600, 0o600, 0o600]);
  for (const path of paths) fs.chmodSync(path, 0o644);
  openLedger(directory).close();
  expect(getModes()).toEqual([0o600, 0o600, 0o600]);
  db.close();
});

test.runIf(process.platform === 'linux')('a ledger on a network file system has no WAL', async () => {
  const out = createTempDirectory();
  await check(['not a url'], { out }).finish();
  vi.spyOn(fs, 'statfsSync').mockReturnValue({ type: NFS_TYPE });
  await check(['not a url'], { out }).finish();
  expect(queryLedger(out, 'PRAGMA journal_mode')).toEqual([{ journal_mode: 'delete' }]);
  expect((await exportRun(out, {})).summary).toMatchObject({ run: 2, state: 'finished' });
});

test.runIf(process.platform === 'linux')('the rollback journal of a killed run does not prevent reading', () => {
  const [directory, copyDirectory] = [createTempDirectory(), createTempDirectory()];
  vi.spyOn(fs, 'statfsSync').mockReturnValue({ type: NFS_TYPE });
  const db = openLedger(directory);
  // The blob exceeds the page cache, so uncommitted pages reach the file.
  db.exec("PRAGMA cache_size = 1; BEGIN; INSERT INTO subject VALUES ('check', zeroblob(1000000), '')");
  fs.cpSync(directory, copyDirectory, { recursive: true });
  db.close();
  const copy = readLedger(copyDirectory);
  expect(copy.prepare('SELECT count(*) FROM subject').pluck().get()).toBe(0);
  copy.close();
});

test('a damaged lock file is repaired beside a ledger, and refused elsewhere', async () => {
  const [out, userDirectory] = [createTempDirectory(), createTempDirectory()];
  await check(['not a url'], { out }).finish();
  for (const directory of [out, userDirectory]) fs.writeFileSync(join(directory, 'ledger.lock'), 'x'.repeat(4096));
  expect((await check(['not a url'], { out }).finish()).summary.run).toBe(2);
  await expect(check([], { out: userDirectory }).finish()).rejects.toThrow("ledger.lock is not linkledger's lock file");
  expect(fs.statSync(join(userDirectory, 'ledger.lock')).size).toBe(4096);
});

test.skipIf(process.platform === 'win32').each(['.', 'ledger.sqlite'])(
  'the ledger is written again when %j is deleted from the output directory during a run',
  async (name) => {
    const out = createTempDirectory();
    await check(['not a url'], { out }).finish();
    const site = await startSite({
      '/a': (request, response) => {
        fs.rmSync(join(out, name), { recursive: true, force: true });
        reply(200, 'A')(request, response);
      },
    });
    const notices = [];
    await check([`${site.origin}/a`], { out, onNotice: (notice) => notices.push(notice) }).finish();

    expect(notices).toEqual([expect.stringContaining('was deleted during the run')]);
    expect((await getRunStatus(out, {})).summary).toMatchObject({ run: 2, state: 'finished', verdicts: { ok: 1 } });
    expect(queryLedger(out, 'SELECT count(*) AS runCount FROM run_history')).toEqual([{ runCount: 2 }]);
    expect(queryLedger(out, 'PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }]);
  },
);

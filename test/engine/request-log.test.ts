import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../../src/index.js';
import { startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

test('--log appends to its own log, with tokens masked', async () => {
  const site = await startSite({ '*': 'Page' });
  const log = join(createTempDirectory(), 'requests.log');
  for (const id of [1, 2]) await check([`${site.origin}/?id=${id}&token=s3cr3tv4lu3`], { log }).finish();
  const urls = readFileSync(log, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).url);
  expect(urls.filter((url) => url.includes('id='))).toEqual([1, 2].map((id) => `${site.origin}/?id=${id}&token=***`));
});

test.each(['url\nhttp://127.0.0.1/\n', '{"at":"noon","message":"Lunch"}\n'])(
  '--log rejects a file with %j',
  async (text) => {
    const log = join(createTempDirectory(), 'notes');
    writeFileSync(log, text);
    await expect(check([], { log }).finish()).rejects.toThrow('is not a linkledger log');
    expect(readFileSync(log, 'utf8')).toBe(text);
  },
);

test.each(['results.csv', 'ledger.sqlite', 'ledger.lock'])('--log rejects %s in the output directory', async (name) => {
  const out = createTempDirectory();
  await expect(check([], { out, log: join(out, name) }).finish()).rejects.toThrow("one of the run's outputs");
});

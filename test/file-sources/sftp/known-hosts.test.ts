import { createHmac } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { getHostKeyError, readKnownHosts } from '../../../src/file-sources/sftp/known-hosts.js';
import { UsageError } from '../../../src/util/errors.js';
import { createTempDirectory } from '../../support/program.js';

const SERVER = { host: 'files.test', port: 2222 };
const HOST_NAME = '[files.test]:2222';
const KEY = Buffer.from('the key of the server');
const SALT = Buffer.from('salt');
const hashHostName = (name) =>
  `|1|${SALT.toString('base64')}|${createHmac('sha1', SALT).update(name).digest('base64')}`;
const MATCHING_PATTERNS = [
  HOST_NAME,
  HOST_NAME.toUpperCase(),
  hashHostName(HOST_NAME),
  `a.test,${HOST_NAME}`,
  '*',
  '[f?les.*]:2222',
  '*,!a.test',
];
const OTHER_PATTERNS = [
  'other.test',
  '[files.test]:222',
  '[filesXtest]:2222',
  hashHostName('a'),
  `*,!${HOST_NAME},!files.test`,
  '!a',
  `#${HOST_NAME}`,
];

async function isKeyTrusted(file, content) {
  writeFileSync(file, content);
  return getHostKeyError(KEY, await readKnownHosts(file, SERVER), SERVER) === undefined;
}

test('a key is trusted if and only if an entry for the server has it and none revokes it', async () => {
  const file = join(createTempDirectory(), 'known_hosts');
  const entry = fc.record({
    marker: fc.constantFrom('', '', '@revoked', '@cert-authority'),
    hosts: fc.constantFrom(...MATCHING_PATTERNS, ...OTHER_PATTERNS),
    key: fc.constantFrom(KEY, Buffer.from('another key')),
    separator: fc.constantFrom(' ', '\t', '  '),
    lineEnding: fc.constantFrom('\n', '\r\n', ' a comment\n\n'),
  });
  const property = fc.asyncProperty(fc.array(entry, { maxLength: 5 }), async (entries) => {
    const lines = entries.map(
      ({ marker, hosts, key, separator, lineEnding }) =>
        [marker, hosts, 'ssh-ed25519', key.toString('base64')].join(separator) + lineEnding,
    );
    const markers = entries
      .filter(({ hosts, key }) => MATCHING_PATTERNS.includes(hosts) && key === KEY)
      .map((entry) => entry.marker);
    expect(await isKeyTrusted(file, lines.join(''))).toBe(markers.includes('') && !markers.includes('@revoked'));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('an entry without the port applies unless an entry has the port', async () => {
  const file = join(createTempDirectory(), 'known_hosts');
  const portlessEntry = `files.test ssh-ed25519 ${KEY.toString('base64')}\n`;
  expect(await isKeyTrusted(file, portlessEntry)).toBe(true);
  expect(await isKeyTrusted(file, `${portlessEntry}${HOST_NAME} ssh-ed25519 ${btoa('another key')}`)).toBe(false);
});

test('a file with arbitrary content trusts no key, or causes a UsageError', async () => {
  const file = join(createTempDirectory(), 'known_hosts');
  const fragment = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.constantFrom(...'*?!,|[]\\(@ \n', '|1|', '@revoked ', ' a b\n'),
  );
  const property = fc.asyncProperty(fc.array(fragment, { maxLength: 30 }), async (fragments) => {
    expect(await isKeyTrusted(file, fragments.join('')).catch((error) => !(error instanceof UsageError))).toBe(false);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

import { rmSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { closeAfterTest, openTestSource, walkSource } from '../file-sources/helpers.js';
import { writeTree } from '../support/file-tree.js';
import { startOpenSsh, startPyftpdlib, startVsftpd } from './file-servers.js';

const PATHS = Array.from(
  { length: 100_000 },
  (_, index) => `part${index % 40}/directory${index % 2000}/${index}.html`,
).sort();
const fixture = {};
beforeAll(() => {
  fixture.root = writeTree(Object.fromEntries(PATHS.map((path) => [path, ''])));
});
afterAll(() => rmSync(fixture.root, { recursive: true }));

test.each([
  ['vsftpd', startVsftpd],
  ['vsftpd with TLS', (directory) => startVsftpd(directory, { tls: 'explicit' })],
  ['pyftpdlib', startPyftpdlib],
  ['OpenSSH', startOpenSsh],
  ['a local directory', (address) => ({ address, close() {} })],
])('lists 100,000 files in 2,000 directories from %s', async (_, startServer) => {
  const { paths, errors } = await walkSource(await openTestSource(await closeAfterTest(startServer(fixture.root))));
  expect(errors).toEqual({});
  expect(paths).toEqual(PATHS);
});

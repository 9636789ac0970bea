import { execFileSync } from 'node:child_process';
import { readdirSync, watch, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { closeAfterTest } from '../file-sources/helpers.js';
import { PASSWORD } from '../support/file-server.js';
import { readTree } from '../support/file-tree.js';
import { html } from '../support/http-server.js';
import { createTempDirectory, runProgram, startProgram } from '../support/program.js';
import { findSiteOrphans, publish } from '../support/published-site.js';
import { startOpenSsh, startVsftpd } from './file-servers.js';

const ORPHAN_COUNT = 120;
const TREE = {
  'www/index.html': html('Home', 'used.zip', 'media/used.zip'),
  'www/used.zip': 'used',
  'www/changed.zip': 'before',
  'www/a [b]/ü *.zip': 'unusual name',
  'www/latin-\ueffc.zip': 'not UTF-8',
  'media/used.zip': 'mapped and used',
  'media/unused.zip': 'mapped',
  ...Object.fromEntries(Array.from({ length: ORPHAN_COUNT }, (_, index) => [`www/old/${index}.zip`, `file ${index}`])),
};
const env = { LINKLEDGER_FILES_PASSWORD: PASSWORD };

/** Runs the program, and kills it after `renameCount` renames in `directory`. */
async function killAfterRenames(args: string[], directory: string, renameCount: number): Promise<void> {
  const { child, ended } = startProgram(args, { env });
  let remainingCount = renameCount;
  const watcher = watch(directory, () => --remainingCount === 0 && child.kill('SIGKILL'));
  const { code, stderr } = await ended.finally(() => watcher.close());
  expect(code, stderr).toBeNull();
}

test.each([
  ['vsftpd', (root) => startVsftpd(root, { isWritable: true })],
  ['vsftpd with TLS', (root) => startVsftpd(root, { isWritable: true, tls: 'explicit' })],
  ['OpenSSH', (root) => startOpenSsh(root, { isWritable: true })],
])('quarantine and restore resume after kills on %s', async (_, startServer) => {
  const site = await publish(TREE, { '/media/used.zip': 200 }, 'www');
  execFileSync('chown', ['-R', '65534:65534', site.root]);
  const server = await closeAfterTest(startServer(site.root));
  const [out, oldDirectory] = [createTempDirectory(), `${site.root}/www/old`];
  const options = { map: '/media=../media', insecure: '127.0.0.1', knownHosts: server.options.knownHostsFile };
  const { sure } = await findSiteOrphans(site, { files: `${server.address}/~/www`, out, ...options });
  expect(sure).toHaveLength(ORPHAN_COUNT + 4);
  writeFileSync(`${site.root}/www/changed.zip`, 'after the listing');
  const originalTree = readTree(site.root);
  const expectPartialMove = () => {
    expect(readdirSync(oldDirectory).length).toBeGreaterThan(0);
    expect(readdirSync(oldDirectory).length).toBeLessThan(ORPHAN_COUNT);
  };

  const quarantineArgs = ['quarantine', out, '--to', '../quarantine/site', '--yes'];
  await killAfterRenames(quarantineArgs, oldDirectory, 10);
  expectPartialMove();
  const resumed = await runProgram(quarantineArgs, { env });
  expect(resumed, resumed.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining('skipped\tchanged.zip') });
  const movedTree = readTree(site.root);
  expect(Object.values(movedTree).sort()).toEqual(Object.values(originalTree).sort());
  expect(Object.keys(movedTree).filter((path) => !path.startsWith('quarantine/'))).toEqual([
    'media/used.zip',
    'www/changed.zip',
    'www/index.html',
    'www/used.zip',
  ]);

  await killAfterRenames(['restore', out], oldDirectory, 10);
  expectPartialMove();
  expect(await runProgram(['restore', out], { env })).toMatchObject({ code: 0 });
  expect(readTree(site.root)).toEqual(originalTree);
});

test('quarantine reports each file as failed on a read-only server, and leaves nothing to restore', async () => {
  const site = await publish({ 'www/index.html': html('Home'), 'www/old.zip': 'x', 'quarantine/': '' }, {}, 'www');
  const server = await closeAfterTest(startVsftpd(site.root));
  const out = createTempDirectory();
  await findSiteOrphans(site, { files: `${server.address}/www`, out });
  expect(await runProgram(['quarantine', out, '--to', '/quarantine', '--yes'], { env })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^failed\told.zip\t.*550/),
  });
  expect(await runProgram(['restore', out], { env })).toMatchObject({ code: 0, stdout: '' });
});

import { execFile, execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { closeAfterTest, createTempTree, openTestSource } from '../file-sources/helpers.js';
import { USER } from '../support/file-server.js';
import { startOpenSsh } from './file-servers.js';

const generateKey = (...args) => execFileSync('ssh-keygen', ['-q', ...args], { stdio: 'pipe' });

/** Starts sshd with a host certificate unless `signOptions` is empty, and returns whether OpenSSH's client and linkledger accept `template`. */
async function compareWithOpenSsh(template, { authorityType = 'ed25519', signOptions = ['-h', '-n', '127.0.0.1'] }) {
  const directory = createTempTree();
  generateKey('-t', authorityType, '-N', '', '-f', `${directory}/authority`);
  generateKey('-t', 'ed25519', '-N', '', '-f', `${directory}/other`);
  const signHostKey = (path) => generateKey('-s', `${directory}/authority`, '-I', 'test', ...signOptions, path);
  const server = await closeAfterTest(
    startOpenSsh(createTempTree({ 'a.txt': 'a' }), signOptions.length > 0 ? { signHostKey } : {}),
  );
  const readKey = (path) => readFileSync(path, 'latin1').trim();
  const values = {
    PORT: server.port,
    HOST_KEY: readKey(server.hostKeyFile),
    AUTHORITY: readKey(`${directory}/authority.pub`),
    OTHER: readKey(`${directory}/other.pub`),
  };
  const knownHostsFile = `${directory}/known_hosts`;
  writeFileSync(knownHostsFile, `${template.replace(/\{(\w+)\}/g, (_, name) => values[name])}\n`, 'latin1');
  const settings = [
    `UserKnownHostsFile=${knownHostsFile}`,
    'StrictHostKeyChecking=yes',
    'BatchMode=yes',
    'UpdateHostKeys=no',
  ];
  const args = ['-F', '/dev/null', ...settings.flatMap((setting) => ['-o', setting]), '-i', server.keyFile];
  const isFulfilled = (promise) =>
    promise.then(
      () => true,
      () => false,
    );
  return {
    openSsh: await isFulfilled(
      promisify(execFile)('ssh', [...args, '-p', `${server.port}`, `${USER}@127.0.0.1`, 'true']),
    ),
    linkledger: await isFulfilled(openTestSource(server, { knownHostsFile })),
  };
}

const AUTHORITY_ENTRY = '@cert-authority [127.0.0.1]:{PORT} {AUTHORITY}';

test.each([
  ['an entry without the port', '127.0.0.1 {HOST_KEY}', {}, true],
  [
    'an entry without the port, after another key for the port',
    '[127.0.0.1]:{PORT} {OTHER}\n127.0.0.1 {HOST_KEY}',
    { signOptions: [] },
    false,
  ],
  ['a Latin-1 comment and an indented entry', '# M\xfcller\n  [127.0.0.1]:{PORT} {HOST_KEY}', {}, true],
  ['a pattern that excludes only the name with the port', '*,![127.0.0.1]:{PORT} {HOST_KEY}', {}, true],
  ['an Ed25519 authority', AUTHORITY_ENTRY, {}, true],
  ['an ECDSA authority', AUTHORITY_ENTRY, { authorityType: 'ecdsa' }, true],
  ['an RSA authority without the port', '@cert-authority 127.0.0.* {AUTHORITY}', { authorityType: 'rsa' }, true],
  ['another authority', '@cert-authority * {OTHER}', {}, false],
  ['a revoked authority', `${AUTHORITY_ENTRY}\n@revoked * {AUTHORITY}`, {}, false],
  ['a certificate for another host', AUTHORITY_ENTRY, { signOptions: ['-h', '-n', 'other.test'] }, false],
  ['an expired certificate', AUTHORITY_ENTRY, { signOptions: ['-h', '-n', '127.0.0.1', '-V', '-2d:-1d'] }, false],
  ['a user certificate', AUTHORITY_ENTRY, { signOptions: ['-n', '127.0.0.1'] }, false],
])('agrees with OpenSSH on %s', async (_, template, settings, isAccepted) => {
  expect(await compareWithOpenSsh(template, settings)).toEqual({ openSsh: isAccepted, linkledger: isAccepted });
});

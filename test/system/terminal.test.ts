import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { createProject, waitUntil } from '../cli/project.js';
import { closeAfterTest, createTempTree, replacePassword } from '../file-sources/helpers.js';
import { afterTest } from '../support/concurrent-test.js';
import { PASSWORD } from '../support/file-server.js';
import { startFtpServer } from '../support/ftp-server.js';
import { reply, startSite } from '../support/http-server.js';
import { createNumberedUrls } from '../support/mock-network.js';
import { createTempDirectory, PROGRAM } from '../support/program.js';

function startInTerminal(args, cwd) {
  const command = `stty cols 70; exec "${process.execPath}" "${PROGRAM}" ${args}`;
  const terminal = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], { cwd });
  afterTest(() => terminal.kill('SIGKILL'));
  let output = '';
  terminal.stdout.setEncoding('utf8').on('data', (text) => {
    output += text;
  });
  return { terminal, getOutput: () => output };
}

test('on a terminal, a progress bar is drawn, and Ctrl-C clears it and prints how to resume', async () => {
  const site = await startSite({
    '/0': () => {},
    '/1': 404,
    '*': (request, response) => setTimeout(reply(200), 50, request, response),
  });
  const { cwd } = createProject(createNumberedUrls(`${site.origin}/`, 40));
  const { terminal, getOutput } = startInTerminal('check list.csv --timeout 1h', cwd);

  await waitUntil(() => getOutput().includes('39 of 40'));
  terminal.stdin.write('\x03');
  expect(await once(terminal, 'close')).toEqual([130, null]);
  const frames = getOutput().replaceAll('\x1b[K', '').split('\r');
  expect(frames).toContainEqual(expect.stringMatching(/^█+░+ \d+ of 40 +\d+\/s +.+ left +\d+ ok, 1 broken$/));
  expect(getOutput()).toContain('\r\x1b[KStopped. Run the same command again to resume.\r\n');
});

test.each([
  ['reads the password without echo', `${PASSWORD}\r`, 0, '1 file'],
  ['stops at Ctrl-C', `${PASSWORD}\x03`, 130, 'Stopped.'],
  ['fails at Ctrl-D', '\x04', 2, 'No password was given.'],
])("the prompt for a source's password %s", async (_, keys, code, message) => {
  const server = await closeAfterTest(startFtpServer(createTempTree({ 'a.txt': 'x' })));
  const { terminal, getOutput } = startInTerminal(
    `files ${replacePassword(server.address, undefined)}`,
    createTempDirectory(),
  );
  await waitUntil(() => getOutput().includes('Password for the source: '));
  terminal.stdin.write(keys);
  expect(await once(terminal, 'close')).toEqual([code, null]);
  expect(getOutput()).toContain(message);
  expect(getOutput()).not.toContain(PASSWORD);
});

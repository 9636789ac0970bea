import { getEventListeners } from 'node:events';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { check } from '../../src/index.js';
import { startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

const hookError = new Error('From the hook.');
const throwError = () => {
  throw hookError;
};

test('an AbortSignal.timeout() that nothing else references stops the run', async () => {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  const site = await startSite(() => collectGarbage());
  const outcome = check([site.origin], { timeout: '1h', signal: AbortSignal.timeout(1500) }).finish();
  await expect(outcome).rejects.toMatchObject({ name: 'TimeoutError' });
});

test('a finished run leaves no listener on its signal', async () => {
  const { signal } = new AbortController();
  await check(['not a url'], { signal }).finish();
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

test.each([
  ['throws', throwError],
  ['rejects', async () => throwError()],
])('an onProgress that %s stops the run with its error', async (_title, onProgress) => {
  const site = await startSite(() => {});
  await expect(check([site.origin], { timeout: '1h', onProgress }).finish()).rejects.toBe(hookError);
});

test('a run that a hook stopped in its last call can be resumed', async () => {
  const out = createTempDirectory();
  await expect(check(['not a url'], { out, onProgress: throwError }).finish()).rejects.toBe(hookError);
  await expect(check(['not a url'], { out, onNotice: throwError }).finish()).rejects.toBe(hookError);
  expect((await check(['not a url'], { out }).finish()).summary).toMatchObject({ run: 1, state: 'finished' });
});

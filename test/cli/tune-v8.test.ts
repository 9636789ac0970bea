import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

const TUNE_V8 = new URL('../../dist/cli/tune-v8.js', import.meta.url);
const PROGRAM = `
import { tuneV8 } from '${TUNE_V8}';
const pattern = /(a+)b|c$/;
pattern.exec('aab');
tuneV8();
const texts = Array.from({ length: 1000 }, (_, index) => (index % 2 ? '€' : 'x').repeat(20_000 + index) + 'aab');
process.stdout.write(String(texts.filter((text) => pattern.exec(text)).length));`;

test('a regular expression that was used before V8 was tuned still works afterwards', () => {
  const { signal, stdout } = spawnSync(process.execPath, ['--input-type=module', '--eval', PROGRAM]);
  expect({ signal, matches: String(stdout) }).toEqual({ signal: null, matches: '1000' });
});

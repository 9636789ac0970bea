import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { MAX_ROBOTS_BYTES, parseRobots } from '../../../src/parsers/robots-txt/robots-txt.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

function measureMemoryBytes() {
  collectGarbage();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

test.each(['Disallow: /*a*N', 'Allow:/N', 'Disallow: /größe/of/some/length/N$'])(
  'a full file of rules such as "%s" uses no more memory than it reports to the cache',
  (rule) => {
    const lines = Array.from({ length: 50_000 }, (_, index) => rule.replace('N', `${index}`));
    const bytes = Buffer.from(`User-agent: *\n${lines.join('\n')}`).subarray(0, MAX_ROBOTS_BYTES);
    const bytesBefore = measureMemoryBytes();
    const files = Array.from({ length: 5 }, () => parseRobots(bytes.toString(), 'linkledger'));
    const bytesPerFile = (measureMemoryBytes() - bytesBefore) / files.length;

    expect(bytesPerFile).toBeLessThan(files[0].bytes * 1.25);
    expect(files[0].bytes).toBeLessThan(9 * MAX_ROBOTS_BYTES);
  },
);

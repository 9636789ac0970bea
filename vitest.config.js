import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const timeouts = { testTimeout: 60_000, hookTimeout: 60_000, maxConcurrency: 20 };
// Hides any installed browser from the unit tests and from the programs that they start.
const env = { CHROME_PATH: '/nonexistent' };
/** These need only Node, but take long: they use large inputs, or kill and restart the program many times. */
const SLOW_TESTS = [
  'test/cli/{resume,watch}.test.ts',
  'test/crawler/scale.test.ts',
  'test/engine/{fault-injection,resource-limits}.test.ts',
  'test/server/{jobs,resume,validate}.test.ts',
];
const NON_UNIT_TESTS = ['test/system/**', ...SLOW_TESTS];

export default defineConfig({
  test: {
    // Every run writes report.html from the built dashboard.
    globalSetup: 'test/support/build-dashboard.ts',
    // Many tests mostly wait for real retry delays, so even two cores can run a few files at once.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    projects: [
      { test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: NON_UNIT_TESTS, env, ...timeouts } },
      { test: { name: 'slow', include: SLOW_TESTS, env, ...timeouts } },
      // These need programs that .ci/run installs: real servers and a browser.
      { test: { name: 'system', include: ['test/system/**/*.test.ts'], fileParallelism: false, ...timeouts } },
    ],
  },
});

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { testConcurrently } from '../support/concurrent-test.js';
import { FaultInjector } from '../support/fault-injector.js';
import { createTempDirectory, readCsv, runProgram, startProgram } from '../support/program.js';
import { startRandomSite } from '../support/random-site.js';
import { createSeededRandom } from '../support/seeded-random.js';

// FAULT_SEEDS=1-20 runs those seeds, on larger sites and with more kills.
const seedRange = process.env.FAULT_SEEDS?.split('-').map(Number);
const [firstSeed, lastSeed = firstSeed] = seedRange ?? [1];
const seeds = Array.from({ length: lastSeed - firstSeed + 1 }, (_, index) => firstSeed + index);
const [PAGE_COUNT, KILL_COUNT] = seedRange ? [36, 5] : [18, 3];

const CRAWL_FILES = ['results.csv', 'broken-links.csv', 'issues.csv'];
const COMMANDS = {
  check: { getArguments: () => ['list.csv'], files: ['results.csv'] },
  crawl: { getArguments: ({ origin }) => [origin], files: CRAWL_FILES },
  orphans: {
    getArguments: ({ origin, source }) => [origin, '--files', source],
    files: [...CRAWL_FILES, 'orphans.csv', 'files.csv'],
  },
};

describe.each(seeds)('with seed %i', { timeout: 600_000 }, (seed) => {
  for (const [command, { getArguments, files }] of Object.entries(COMMANDS)) {
    testConcurrently(
      `${command}, killed at random while faults are injected, has the results of a fault-free run`,
      async () => {
        const faultInjector = new FaultInjector(seed);
        const site = await startRandomSite(seed, PAGE_COUNT, faultInjector);
        const cwd = createTempDirectory();
        writeFileSync(join(cwd, 'list.csv'), ['url', ...site.list].join('\n'));
        const createArgs = (out) => [command, ...getArguments(site), '--timeout', '4s', '--out', out];

        let requestCount = 0;
        faultInjector.onRequest = () => requestCount++;
        expect(await runProgram(createArgs('baseline'), { cwd })).toMatchObject({ code: 0 });
        faultInjector.isEnabled = true;
        const { below, pick } = createSeededRandom(`kills ${seed} ${command}`);
        let exitResult: Awaited<ReturnType<typeof runProgram>>;
        let attemptCount = 0;
        do {
          const { child, ended } = startProgram(createArgs('faulty'), { cwd });
          // The kill is timed by request count, so it falls within the run on any machine.
          let requestsUntilKill =
            attemptCount++ < KILL_COUNT
              ? 1 + below(Math.ceil((requestCount * (attemptCount < KILL_COUNT ? 1 : 2)) / KILL_COUNT))
              : -1;
          const [signal, delayMs] = [pick(['SIGKILL', 'SIGKILL', 'SIGINT'] as const), pick([0, below(300)])];
          faultInjector.onRequest = () => --requestsUntilKill === 0 && setTimeout(() => child.kill(signal), delayMs);
          exitResult = await ended;
          expect([0, 130, null], exitResult.stderr).toContain(exitResult.code);
        } while (exitResult.code !== 0);

        expect(attemptCount).toBeGreaterThan(1);
        const faultLog = `Faults:\n${faultInjector.log.toSorted().join('\n')}\n`;
        for (const file of files) {
          const [expectedRows, actualRows] = [
            readComparableRows(cwd, 'baseline', file),
            readComparableRows(cwd, 'faulty', file),
          ];
          expect(expectedRows.length, file).toBeGreaterThan(0);
          expect(actualRows, `${file} differs. ${faultLog}`).toEqual(expectedRows);
        }
      },
    );
  }
});

function readComparableRows(...path: string[]) {
  // The `size` of a URL other than a page is its Content-Length, which an injected fault may add.
  return readCsv(...path).map(({ time_ms, checked_at, ...row }) =>
    Object.values('word_count' in row && row.word_count === '' ? { ...row, size: '' } : row).join(' | '),
  );
}

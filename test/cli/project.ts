import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import { createTempDirectory, readCsv, runProgram, startProgram } from '../support/program.js';

type LaunchOptions = Parameters<typeof startProgram>[1];

/** Creates a working directory with `urls` in `list.csv`, and returns functions that run the program there. */
export function createProject(urls: string[]) {
  const cwd = createTempDirectory();
  const out = join(cwd, 'output', 'list');
  const writeList = (list: string[], name = 'list.csv') =>
    writeFileSync(join(cwd, name), `id,url\n${list.map((url, index) => `${index + 1},${url}\n`).join('')}`);
  writeList(urls);
  return {
    cwd,
    out,
    writeList,
    start: (args: string[] = [], options?: LaunchOptions) =>
      startProgram(['check', 'list.csv', ...args], { cwd, ...options }),
    check: (args: string[] = [], options?: LaunchOptions) =>
      runProgram(['check', 'list.csv', ...args], { cwd, ...options }),
    run: (args: string[], options?: LaunchOptions) => runProgram(args, { cwd, ...options }),
    readResults: () => readCsv(out, 'results.csv'),
  };
}

/** Polls until `condition` returns a truthy value. */
export function waitUntil(condition: () => unknown): Promise<unknown> {
  return vi.waitUntil(condition, { timeout: 50_000, interval: 10 });
}

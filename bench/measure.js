// Runs the command line and measures it. LINKLEDGER_PROGRAM names another build's bin/linkledger.js, to compare with.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const PROGRAM =
  process.env.LINKLEDGER_PROGRAM ?? fileURLToPath(new URL('../bin/linkledger.js', import.meta.url));

const PRINT_USAGE = `data:text/javascript,import { isMainThread } from 'node:worker_threads';
  if (isMainThread) process.on('exit', () => console.log(JSON.stringify(process.resourceUsage())));`;

/** Runs linkledger with `args` in the directory `cwd`. Returns its stderr, and its time and peak memory as text. */
export async function measureCommand(args, cwd) {
  const startedAt = performance.now();
  const child = spawn(process.execPath, ['--import', PRINT_USAGE, PROGRAM, ...args], { cwd });
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  if (code !== 0) throw new Error(`linkledger exited with ${code}: ${stderr}`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stdout.trim().split('\n').at(-1));
  const figures = [
    `${((performance.now() - startedAt) / 1000).toFixed(1)} s`,
    `${((userCPUTime + systemCPUTime) / 1e6).toFixed(1)} s of CPU`,
    `${Math.round(maxRSS / 1024)} MB of memory`,
  ];
  return { figures: figures.join(', '), stderr };
}

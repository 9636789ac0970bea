import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'csv-parse/sync';
import { afterTest } from './concurrent-test.js';

export const PROGRAM = fileURLToPath(new URL('../../bin/linkledger.js', import.meta.url));

interface LaunchOptions {
  cwd?: string;
  env?: Record<string, string>;
  input?: string;
  /** Standard input does not end after `input`. */
  keepsInputOpen?: boolean;
  /** Arguments for the shell's `ulimit`. */
  limit?: string;
  /** The script to run instead of bin/linkledger.js. */
  program?: string;
}

/** Starts the built command line, which is killed if it outlives the test. */
export function startProgram(
  args: string[],
  { cwd, env, input = '', keepsInputOpen, limit, program }: LaunchOptions = {},
) {
  const inherited = Object.entries(process.env).filter(([name]) => !/_proxy$|^LINKLEDGER_/i.test(name));
  const shell = limit ? ['sh', '-c', `ulimit ${limit} && exec "$0" "$@"`] : [];
  const [command, ...commandArgs] = [...shell, process.execPath, program ?? PROGRAM, ...args];
  const child = spawn(command, commandArgs, { cwd, env: { ...Object.fromEntries(inherited), ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  child.stdin.on('error', () => {}).write(input);
  if (!keepsInputOpen) child.stdin.end();
  afterTest(() => void child.kill('SIGKILL'));
  return { child, output, ended: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

export function runProgram(args: string[], launch?: LaunchOptions) {
  return startProgram(args, launch).ended;
}

export function createTempDirectory(): string {
  const directory = mkdtempSync(join(tmpdir(), 'linkledger-'));
  afterTest(() => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
  return directory;
}

export function readCsv(...path: string[]): Record<string, string>[] {
  return parse(readFileSync(join(...path)), { bom: true, columns: true });
}

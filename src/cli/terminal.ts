import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { UsageError } from '../util/errors.js';

/** All output of the CLI: messages and one status line on standard error, and results on standard output. */
export class Terminal {
  readonly isTty = process.stderr.isTTY === true;
  #hasStatusLine = false;

  constructor() {
    // A closed pipe, as after `| head`, must not stop a run.
    for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  }

  get width(): number {
    return process.stderr.columns || 80;
  }

  writeStderr(message: string): void {
    this.setStatusLine('');
    process.stderr.write(`${replaceControlCharacters(message)}\n`);
  }

  writeStdout(text: string): void {
    process.stdout.write(`${replaceControlCharacters(text)}\n`);
  }

  /** Replaces the status line. An empty `line` clears it. */
  setStatusLine(line: string): void {
    if (this.#hasStatusLine || line) process.stderr.write(`\r${line.slice(0, this.width - 1)}\x1b[K`);
    this.#hasStatusLine = line !== '';
  }

  /** Flushes both streams and exits, without waiting for pending DNS lookups. */
  async exit(code: number): Promise<never> {
    this.setStatusLine('');
    const flushed = [process.stdout, process.stderr].map(
      (stream) => new Promise((resolve) => stream.write('', resolve)),
    );
    await Promise.all(flushed);
    process.exit(code);
  }
}

/** Prevents text from a site from injecting terminal escape sequences. */
function replaceControlCharacters(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}

/** Returns a function that prompts for a password without echo, or undefined if there is no interactive terminal. */
export function createPasswordPrompt(terminal: Terminal, signal: AbortSignal): (() => Promise<string>) | undefined {
  if (!process.stdin.isTTY || !terminal.isTty) return undefined;
  // With --every, one prompt serves all runs.
  let cachedPassword: string | undefined;
  return async () => {
    if (cachedPassword !== undefined) return cachedPassword;
    // Without an output stream, readline edits the line and echoes nothing.
    const readline = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
    readline.on('SIGINT', () => process.emit('SIGINT'));
    terminal.setStatusLine('Password for the source: ');
    try {
      const [password] = await Promise.race([once(readline, 'line', { signal }), once(readline, 'close')]);
      if (password === undefined) throw new UsageError('No password was given.');
      cachedPassword = password;
      return password;
    } finally {
      readline.close();
      terminal.setStatusLine('');
    }
  };
}

import { statSync } from 'node:fs';
import { runOnSchedule } from '../commands/watch.js';
import type { WatchSettings } from '../config/cli-options.js';
import { parseSettings } from '../config/settings.js';
import type { LifecycleHooks } from '../engine/run-dependencies.js';
import { UsageError } from '../util/errors.js';
import { maskPasswords } from '../util/redaction.js';
import type { CommandInvocation } from './commands.js';

/**
 * Executes a command that has `--every`, `--mail-to` or `--webhook`.
 *
 * @param run - Executes one run with `options`, and returns its exit code.
 */
export function runWatchCommand(
  { command, operands, options, terminal, signal }: CommandInvocation,
  settings: WatchSettings,
  run: (options: CommandInvocation['options'], lifecycleHooks: LifecycleHooks) => Promise<number>,
): Promise<number> {
  // Validated here, so that an invalid option is reported on the terminal and sends no notification.
  const { caFile, proxy } = parseSettings(command.name, options);
  if (settings.every !== undefined && operands.some(isPipe)) {
    throw new UsageError('--every reads the list again for each run, so it needs a file, not a pipe.');
  }
  let hasStarted = false;
  return runOnSchedule({
    ...settings,
    command: command.name,
    target: maskPasswords(operands.join(' ')),
    caFile,
    proxy,
    signal,
    onNotice: (message) => terminal.writeStderr(message),
    run(lifecycleHooks) {
      const onRunStarted: LifecycleHooks['onRunStarted'] = (...args) => {
        hasStarted = true;
        lifecycleHooks.onRunStarted?.(...args);
      };
      // --restart applies to the first run only. Later iterations resume a run that failed.
      return run(hasStarted ? { ...options, restart: false } : options, { ...lifecycleHooks, onRunStarted });
    },
  });
}

function isPipe(operand: string): boolean {
  return operand === '-' || (!operand.includes(':') && statSync(operand, { throwIfNoEntry: false })?.isFIFO() === true);
}

import type { FileAction } from '../orphans/quarantine/action-log.js';
import { formatNumber } from '../util/format.js';
import type { CommandInvocation } from './commands.js';
import { createPasswordPrompt, type Terminal } from './terminal.js';

const LABEL_BY_STATUS: Record<FileAction['status'], string> = {
  planned: 'would move',
  moved: 'moved',
  restored: 'restored',
  skipped: 'skipped',
  failed: 'failed',
};

/** Returns the hooks of `quarantine` and `restore` for the terminal. */
export function createTerminalHooks({ terminal, signal }: Pick<CommandInvocation, 'terminal' | 'signal'>) {
  const onNotice = (message: string) => terminal.writeStderr(message);
  return { signal, onNotice, askPassword: createPasswordPrompt(terminal, signal) };
}

/** Prints a tab-separated line for each of `actions` on standard output, and their totals on standard error. */
export function printFileActions(terminal: Terminal, actions: readonly FileAction[]): void {
  for (const { status, path, detail } of actions) {
    terminal.writeStdout([LABEL_BY_STATUS[status], path, detail].filter(Boolean).join('\t'));
  }
  const totals = Object.entries(LABEL_BY_STATUS).flatMap(([status, label]) => {
    const count = actions.filter((action) => action.status === status).length;
    return count > 0 ? `${label} ${formatNumber(count)}` : [];
  });
  terminal.writeStderr(totals.length > 0 ? `Files: ${totals.join(', ')}.` : 'There is no file to move.');
}

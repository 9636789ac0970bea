import { restoreFiles } from '../../commands/quarantine/restore.js';
import { type CommandInvocation, EXIT_CODE } from '../commands.js';
import { createTerminalHooks, printFileActions } from '../file-actions.js';

export async function run(invocation: CommandInvocation): Promise<number> {
  const [directory = '', ...paths] = invocation.operands;
  const actions = await restoreFiles(directory, { ...invocation.options, ...createTerminalHooks(invocation), paths });
  printFileActions(invocation.terminal, actions);
  return actions.some(({ status }) => status === 'failed') ? EXIT_CODE.failedOn : EXIT_CODE.success;
}

import { quarantineOrphans } from '../../commands/quarantine/quarantine.js';
import { type CommandInvocation, EXIT_CODE } from '../commands.js';
import { createTerminalHooks, printFileActions } from '../file-actions.js';

export async function run(invocation: CommandInvocation): Promise<number> {
  const { operands, options, terminal } = invocation;
  const [directory = ''] = operands;
  const { files, destination } = await quarantineOrphans(directory, { ...options, ...createTerminalHooks(invocation) });
  const statuses = new Set(files.map(({ status }) => status));
  printFileActions(terminal, files);
  if (statuses.has('planned')) terminal.writeStderr(`This was a dry run. Add --yes to move them to ${destination}`);
  if (statuses.has('moved')) {
    terminal.writeStderr(`The moved files are in ${destination}\nTo undo: linkledger restore ${directory}`);
  }
  return statuses.has('failed') || statuses.has('restored') ? EXIT_CODE.failedOn : EXIT_CODE.success;
}

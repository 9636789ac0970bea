import { startFileListing } from '../../commands/files.js';
import type { CommandInvocation } from '../commands.js';
import { runCommand } from '../run-command.js';
import { createPasswordPrompt } from '../terminal.js';

export function run(invocation: CommandInvocation): Promise<number> {
  const [source = ''] = invocation.operands;
  const askPassword = createPasswordPrompt(invocation.terminal, invocation.signal);
  return runCommand(invocation, (options, environment) =>
    startFileListing(source, { ...options, askPassword }, environment).finish(),
  );
}

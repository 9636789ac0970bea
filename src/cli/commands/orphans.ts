import { startOrphanSearch } from '../../commands/orphans.js';
import type { CommandInvocation } from '../commands.js';
import { runCommand } from '../run-command.js';
import { createPasswordPrompt } from '../terminal.js';

export function run(invocation: CommandInvocation): Promise<number> {
  const [site = ''] = invocation.operands;
  const askPassword = createPasswordPrompt(invocation.terminal, invocation.signal);
  return runCommand(invocation, (options, environment) =>
    startOrphanSearch(site, { ...options, askPassword }, environment).finish(),
  );
}

import { startScan } from '../../commands/scan.js';
import type { CommandInvocation } from '../commands.js';
import { runCommand } from '../run-command.js';

export function run(invocation: CommandInvocation): Promise<number> {
  return runCommand(invocation, (options, environment) =>
    startScan(invocation.operands, options, environment).finish(),
  );
}

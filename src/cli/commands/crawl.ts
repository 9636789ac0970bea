import { startCrawl } from '../../commands/crawl.js';
import type { CommandInvocation } from '../commands.js';
import { runCommand } from '../run-command.js';

export function run(invocation: CommandInvocation): Promise<number> {
  return runCommand(invocation, (options, environment) =>
    startCrawl(invocation.operands, options, environment).finish(),
  );
}

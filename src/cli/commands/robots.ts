import { explainRobots } from '../../commands/robots.js';
import { type CommandInvocation, EXIT_CODE } from '../commands.js';

export async function run({ operands, options, terminal, signal }: CommandInvocation): Promise<number> {
  const decisions = await explainRobots(operands, {
    ...options,
    signal,
    onNotice: (message) => terminal.writeStderr(message),
  });
  for (const { url, allowed, explanation } of decisions) {
    terminal.writeStdout(`${allowed ? 'allowed' : 'disallowed'} ${url}\n  ${explanation}`);
  }
  return EXIT_CODE.success;
}

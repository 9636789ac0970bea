import { once } from 'node:events';
import { startServer } from '../../server/server.js';
import { type CommandInvocation, EXIT_CODE } from '../commands.js';

export async function run({ options, terminal, signal }: CommandInvocation): Promise<number> {
  const server = await startServer(options, (message) => terminal.writeStderr(message));
  terminal.writeStderr(`Listening on ${server.url}`);
  if (!signal.aborted) await once(signal, 'abort');
  await server.close();
  return EXIT_CODE.interrupted;
}

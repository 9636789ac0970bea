import { runWorker } from '../../cluster/worker/worker.js';
import { parseSettings } from '../../config/settings.js';
import { DnsResolver } from '../../downloader/transport/dns-resolver.js';
import { UsageError } from '../../util/errors.js';
import { type CommandInvocation, EXIT_CODE } from '../commands.js';

export async function run({ options, terminal, signal }: CommandInvocation): Promise<number> {
  const { queue, concurrency, allowPrivate, timeout } = parseSettings('worker', options);
  if (!queue) throw new UsageError('worker needs --queue, such as --queue redis://127.0.0.1:6379.');
  const notice = (message: string) => terminal.writeStderr(message);
  await runWorker({ queue, concurrency, allowPrivate, signal, notice, resolver: new DnsResolver([], timeout) });
  return EXIT_CODE.interrupted;
}

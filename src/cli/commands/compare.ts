import { compareCrawls } from '../../commands/compare.js';
import { formatCount, formatNumber } from '../../util/format.js';
import { type CommandInvocation, EXIT_CODE } from '../commands.js';
import { printWrittenFiles } from '../run-command.js';

export async function run({ operands, options, terminal, signal }: CommandInvocation): Promise<number> {
  const [beforeDirectory = '', afterDirectory = ''] = operands;
  const onNotice = (message: string) => terminal.writeStderr(message);
  const comparison = await compareCrawls(beforeDirectory, afterDirectory, { ...options, signal, onNotice });
  const { addedCount, removedCount, changeCounts, file } = comparison;
  const changes = Object.entries(changeCounts).map(([field, count]) => `${formatNumber(count)} ${field}`);
  terminal.writeStderr(
    `${formatCount(addedCount, 'page')} added, ${formatNumber(removedCount)} removed. Changes: ${changes.join(', ') || 'none'}.`,
  );
  printWrittenFiles(terminal, [file]);
  return EXIT_CODE.success;
}

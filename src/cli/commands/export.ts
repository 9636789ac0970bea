import { exportRun } from '../../commands/export.js';
import { formatCount } from '../../util/format.js';
import { type CommandInvocation, EXIT_CODE } from '../commands.js';
import { printGithubCommands } from '../print-problems.js';
import { hasGithubFormat, printWrittenFiles } from '../run-command.js';

export async function run({
  operands: [directory = ''],
  options,
  terminal,
  signal,
}: CommandInvocation): Promise<number> {
  const onNotice = (message: string) => terminal.writeStderr(message);
  const { files, summary } = await exportRun(directory, { ...options, signal, onNotice });
  const pendingRows = formatCount(summary.verdicts.pending, 'row is', 'rows are');
  if (summary.state !== 'finished') terminal.writeStderr(`Run ${summary.run} is not finished: ${pendingRows} pending.`);
  if (hasGithubFormat(options)) printGithubCommands(terminal, directory, summary.run);
  printWrittenFiles(terminal, files);
  return EXIT_CODE.success;
}

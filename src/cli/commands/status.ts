import { getRunStatus } from '../../commands/export.js';
import { formatSummaryLines } from '../../exporters/summary-text.js';
import { type CommandInvocation, EXIT_CODE } from '../commands.js';

const STATE_DESCRIPTIONS = {
  finished: 'is finished',
  abandoned: 'was abandoned',
  unfinished: 'was stopped; the same command resumes it',
};

export async function run({ operands: [directory = ''], options, terminal }: CommandInvocation): Promise<number> {
  const { summary, isRunning } = await getRunStatus(directory, options);
  const state = isRunning ? 'is running' : STATE_DESCRIPTIONS[summary.state];
  terminal.writeStdout(`Run ${summary.run}, the ${summary.command} of ${summary.target}, ${state}.`);
  terminal.writeStdout(formatSummaryLines(summary).join('\n'));
  return EXIT_CODE.success;
}

import { basename, dirname } from 'node:path';
import { splitWatchOptions } from '../config/cli-options.js';
import { OUTPUT_OPTIONS } from '../config/options/run.js';
import { parseOptionValues } from '../config/settings.js';
import type { Outcome } from '../engine/execute-run.js';
import type { LifecycleHooks, RunEnvironment } from '../engine/run-dependencies.js';
import { formatSummaryLines } from '../exporters/summary-text.js';
import type { Hooks } from '../model/run.js';
import type { Summary } from '../model/summary.js';
import { type CommandInvocation, EXIT_CODE } from './commands.js';
import { createProgressReporter } from './progress.js';
import type { Terminal } from './terminal.js';

/** Calls one of the `start…` functions, and waits for its run to finish. */
type StartRun = (options: Hooks, environment: RunEnvironment) => Promise<Outcome>;

const OUTPUT_ROOT = 'output';

/** Executes a command that creates a run, with its schedule, notifications, progress and summary. Returns the exit code. */
export async function runCommand(invocation: CommandInvocation, startRun: StartRun): Promise<number> {
  const [watchSettings, options] = splitWatchOptions(invocation.options);
  const { every, mailTo, webhook } = watchSettings;
  if (every === undefined && mailTo.length === 0 && !webhook) return runOnce({ ...invocation, options }, startRun, {});
  const { runWatchCommand } = await import('./watch-command.js');
  return runWatchCommand({ ...invocation, options }, watchSettings, (runOptions, lifecycleHooks) =>
    runOnce({ ...invocation, options: runOptions }, startRun, lifecycleHooks),
  );
}

/** Prints the directory and the names of `files`, which are all in one directory. */
export function printWrittenFiles(terminal: Terminal, files: readonly string[]): void {
  terminal.writeStderr(`Wrote to ${dirname(files[0] ?? '')}: ${files.map((file) => basename(file)).join(', ')}`);
}

/** Returns true if the unparsed `options` include `--format github`. */
export function hasGithubFormat(options: CommandInvocation['options']): boolean {
  return parseOptionValues(OUTPUT_OPTIONS, options).format.includes('github');
}

function hasProblems({ verdicts: { broken, suspect, unverified, invalid }, crawl, orphans }: Summary): boolean {
  return broken + suspect + unverified + invalid > 0 || Boolean(crawl?.issueKinds.length) || orphans !== undefined;
}

async function runOnce(
  { options, terminal, signal }: CommandInvocation,
  startRun: StartRun,
  lifecycleHooks: LifecycleHooks,
): Promise<number> {
  const hooks: Hooks = {
    signal,
    onProgress: createProgressReporter(terminal),
    onNotice: (message) => terminal.writeStderr(message),
  };
  const environment = { ...lifecycleHooks, outputRoot: OUTPUT_ROOT };
  const { summary, folder: outputDirectory, files, failedOn } = await startRun({ ...options, ...hooks }, environment);
  if (outputDirectory !== undefined && hasProblems(summary)) {
    const { printProblems, printGithubCommands } = await import('./print-problems.js');
    printProblems(terminal, outputDirectory, summary);
    if (hasGithubFormat(options)) printGithubCommands(terminal, outputDirectory, summary.run);
  }
  terminal.writeStderr(formatSummaryLines(summary).join('\n'));
  printWrittenFiles(terminal, files);
  if (failedOn.length === 0) return EXIT_CODE.success;
  terminal.writeStderr(`--fail-on was met: ${failedOn.join(', ')}.`);
  return EXIT_CODE.failedOn;
}

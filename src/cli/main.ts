import { getErrorMessage, RunError, UsageError } from '../util/errors.js';
import { maskPasswords } from '../util/redaction.js';
import { parseArguments } from './arguments.js';
import { type Command, type CommandInvocation, EXIT_CODE } from './commands.js';
import { Terminal } from './terminal.js';
import { tuneV8 } from './tune-v8.js';

/** The time that an aborted run has to commit and close. The ledger stays consistent even if it takes longer. */
const SHUTDOWN_TIMEOUT_MS = 800;
const RESUME_HINT = 'Run the same command again to resume.';

/** Runs one command line, and ends the process with its exit code. */
export async function main(args: string[]): Promise<never> {
  const terminal = new Terminal();
  const abortController = new AbortController();
  let stopMessage = 'Stopped.';
  const exitInterrupted = () => {
    terminal.writeStderr(stopMessage);
    return terminal.exit(EXIT_CODE.interrupted);
  };
  for (const signalName of ['SIGINT', 'SIGTERM']) {
    process.on(signalName, () => {
      abortController.abort();
      setTimeout(exitInterrupted, SHUTDOWN_TIMEOUT_MS);
    });
  }

  try {
    const invocation = await parseArguments(args, terminal);
    if (!invocation) return await terminal.exit(EXIT_CODE.success);
    if (invocation.command.isResumable) stopMessage += ` ${RESUME_HINT}`;
    const { run } = await importCommand(invocation.command);
    // After the import: once a V8 flag has changed, Node recompiles its built-in modules instead of using its code cache.
    tuneV8();
    return await terminal.exit(await run({ ...invocation, terminal, signal: abortController.signal }));
  } catch (error) {
    if (abortController.signal.aborted) return exitInterrupted();
    terminal.writeStderr(maskPasswords(formatError(error)));
    return terminal.exit(error instanceof UsageError ? EXIT_CODE.usage : EXIT_CODE.unfinished);
  }
}

function importCommand({ name }: Command): Promise<{ run(invocation: CommandInvocation): Promise<number> }> {
  return import(`./commands/${name}.js`);
}

function formatError(error: unknown): string {
  if (error instanceof UsageError) return error.message;
  if (error instanceof RunError) return error.isFinal ? error.message : `${error.message} ${RESUME_HINT}`;
  const cause = process.env.LINKLEDGER_DEBUG && error instanceof Error ? error.stack : getErrorMessage(error);
  return `linkledger failed unexpectedly: ${cause}\nLINKLEDGER_DEBUG=1 prints the stack trace.`;
}

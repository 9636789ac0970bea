import type { Argv } from 'yargs';
import yargs from 'yargs';
import { FLAG_GROUPS } from '../config/cli-options.js';
import { toFlagName } from '../config/option.js';
import { COMMANDS, type Command } from './commands.js';

const MAX_WIDTH = 110;
const YARGS_TYPES = { flag: 'boolean', number: 'number', list: 'array', text: 'string', duration: 'string' } as const;

/** Returns the `--help` text of `command`, or of the program if `command` is undefined. */
export function formatHelp(command: Command | undefined): Promise<string> {
  const help = yargs([])
    .scriptName('linkledger')
    .locale('en')
    .version(false)
    .help(false)
    .updateStrings({ array: 'repeatable' })
    .wrap(Math.min(MAX_WIDTH, process.stdout.columns || MAX_WIDTH));
  return (command ? describeCommand(help, command) : describeProgram(help)).getHelp();
}

function describeProgram(help: Argv): Argv {
  help.usage('$0 <command> [options]\n\nChecks links, crawls sites and finds the files that no page uses.');
  for (const { name, operands, describe, examples } of COMMANDS) {
    help.command(`${name} ${operands}`.trim(), describe);
    addExamples(help, name, examples.slice(0, 1));
  }
  return help.epilogue("linkledger <command> --help lists a command's options, and linkledger --version the version.");
}

function describeCommand(help: Argv, { name, operands, describe, examples }: Command): Argv {
  help.usage(`$0 ${`${name} ${operands}`.trim()} [options]\n\n${describe}.`);
  for (const [group, options] of Object.entries(FLAG_GROUPS)) {
    for (const [key, { commands, parser, describe, default: defaultValue }] of Object.entries(options)) {
      if (!commands.includes(name)) continue;
      const defaultNote =
        defaultValue === undefined || parser.valueType === 'flag' ? '' : ` (default: ${defaultValue})`;
      help.option(toFlagName(key), {
        group: `${group}:`,
        describe: describe + defaultNote,
        type: YARGS_TYPES[parser.valueType],
      });
    }
  }
  addExamples(help, name, examples);
  return help;
}

/** Each example gets its own line: in yargs's two columns, a long command would wrap and could not be copied. */
function addExamples(help: Argv, name: string, examples: Command['examples']): void {
  for (const [args, purpose] of examples) help.example(`# ${purpose}`, '').example(`$0 ${name} ${args}`, '');
}

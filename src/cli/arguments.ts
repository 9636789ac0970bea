import parseFlags from 'yargs-parser';
import { FLAGS } from '../config/cli-options.js';
import { mergeOptionSources } from '../config/merge-sources.js';
import { toFlagName } from '../config/option.js';
import { findClosestName } from '../config/option-names.js';
import type { AnyOption } from '../config/settings.js';
import { UsageError } from '../util/errors.js';
import { VERSION } from '../util/package.js';
import { COMMANDS, type Command, type CommandInvocation } from './commands.js';
import type { Terminal } from './terminal.js';

type ParsedArguments = Pick<CommandInvocation, 'command' | 'operands' | 'options'>;

/**
 * Parses a command line and merges its options with those of the environment and of files. If `args` asks for help or
 * the version, prints it and returns undefined.
 *
 * @throws {UsageError} If the command, a flag or the number of positional arguments is invalid.
 */
export async function parseArguments(args: string[], terminal: Terminal): Promise<ParsedArguments | undefined> {
  const [firstArg = '--help', ...rest] = args;
  const isHelp = ['help', '--help', '-h'].includes(firstArg);
  const command = COMMANDS.find(({ name }) => name === (isHelp ? rest[0] : firstArg));
  if (firstArg === '--version' || firstArg === '-v') return void terminal.writeStdout(VERSION);
  if (isHelp || rest.includes('--help') || rest.includes('-h')) {
    const help = await (await import('./help.js')).formatHelp(command);
    if (args.length > 0) return void terminal.writeStdout(help);
    terminal.writeStderr(`${help}\n`);
    throw new UsageError('linkledger needs a command.');
  }
  if (command) {
    const { operands, options } = parseCommandArguments(command, rest);
    return { command, operands, options: await mergeOptionSources(command.name, options, process.env) };
  }
  const commandNames = COMMANDS.map(({ name }) => name);
  const [commandText = ''] = firstArg.split('=');
  const closestName = findClosestName(commandText, commandNames);
  const hint = closestName ? ` Did you mean ${closestName}?` : '';
  throw new UsageError(`linkledger needs a command first (${commandNames.join(', ')}), not "${commandText}".${hint}`);
}

function parseCommandArguments(command: Command, args: string[]): Omit<ParsedArguments, 'command'> {
  const entries = Object.entries(FLAGS).filter(([, { commands }]) => commands.includes(command.name));
  const knownFlags = new Map(entries.map(([name, option]) => [toFlagName(name), { name, option }]));
  const selectFlags = (isBoolean: boolean) =>
    [...knownFlags]
      .filter(([, { option }]) => (option.parser.valueType === 'flag') === isBoolean)
      .map(([flag]) => flag);
  // conn-checker takes its list as `-file`, so that spelling is accepted too.
  const { _: positionals, ...flagValues } = parseFlags(
    repeatVariadicFlags(args, knownFlags).map((arg) => arg.replace(/^-file(?==|$)/, '--file')),
    {
      boolean: selectFlags(true),
      string: [...selectFlags(false), 'file'],
      configuration: { 'camel-case-expansion': false, 'dot-notation': false, 'parse-positional-numbers': false },
    },
  );

  const operands = positionals.map(String);
  const options: Record<string, unknown> = {};
  for (const [flag, value] of Object.entries(flagValues)) {
    const entry = knownFlags.get(flag);
    if (entry) options[entry.name] = getSingleValueOrList(flag, entry.option, value);
    else if (flag === 'file' && command.name === 'check') operands.push(...[value].flat());
    else throw createUnknownFlagError(command, flag, [...knownFlags.keys()]);
  }
  validateOperandCount(command, operands);
  return { operands, options };
}

/** Rewrites `--flag a b` as `--flag a --flag b`. The values end at the next flag or URL. */
function repeatVariadicFlags(args: string[], knownFlags: ReadonlyMap<string, { option: AnyOption }>): string[] {
  let variadicFlag: string | undefined;
  return args.flatMap((arg, index) => {
    if (arg.startsWith('-') || /^https?:\/\//i.test(arg)) {
      const [flag = ''] = arg.split('=', 1);
      variadicFlag = knownFlags.get(flag.slice(2))?.option.isVariadic && flag;
      return [arg];
    }
    return variadicFlag && args[index - 1] !== variadicFlag ? [variadicFlag, arg] : [arg];
  });
}

function createUnknownFlagError({ name }: Command, flag: string, knownFlags: string[]): UsageError {
  const helpHint = `linkledger ${name} --help lists them.`;
  if (flag.length === 1) return new UsageError(`${name} has no option -${flag}: options begin with --. ${helpHint}`);
  const supportingCommands = Object.entries(FLAGS).find(([key]) => toFlagName(key) === flag)?.[1].commands;
  const closestName = findClosestName(flag, knownFlags);
  const hint = supportingCommands
    ? `It is for ${supportingCommands.join(', ')}.`
    : closestName
      ? `Did you mean --${closestName}?`
      : helpHint;
  return new UsageError(`${name} has no option --${flag}. ${hint}`);
}

/** Throws UsageError if a single-valued option was given different values. The message omits them: they may be secret. */
function getSingleValueOrList(flag: string, { parser }: AnyOption, value: unknown): unknown {
  if (parser.valueType === 'list' || !Array.isArray(value)) return value;
  if (new Set(value).size === 1) return value[0];
  throw new UsageError(`--${flag} takes one value, and was given ${value.length}. Give it once.`);
}

function validateOperandCount({ name, operands: syntax }: Command, { length }: string[]): void {
  const minCount = syntax.match(/<[^>]+>/g)?.length ?? 0;
  if (length === minCount || (length > minCount && syntax.endsWith('...'))) return;
  const problem = length < minCount ? 'is missing an argument' : `was given ${length} arguments`;
  throw new UsageError(`${name} ${problem}. Write: linkledger ${name} ${syntax} [options]`);
}

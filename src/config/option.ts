import type { Command } from '../model/run.js';
import { formatNumber } from '../util/format.js';

/** Every command of the CLI. */
export type CommandName =
  Command | 'robots' | 'login' | 'compare' | 'export' | 'status' | 'serve' | 'worker' | 'quarantine' | 'restore';

/** The definition of an option, shared by the command line, the library, the HTTP API and the ledger. */
export interface Option<Input, Value> {
  parser: OptionParser<Input, Value>;
  commands: readonly CommandName[];
  /** The help text. It refers to another option only by its flag, which the HTTP API replaces with a field name. */
  describe: string;
  /** In input form, such as `'15s'`. A list option defaults to an empty list. */
  default?: Input;
  /** An unfinished run cannot be resumed with a different value. */
  changesResults?: true;
  /** One flag of this list option takes several file names, as a shell pattern gives them. */
  isVariadic?: true;
  /** Marks an option that may contain a secret, and returns the part to store. No message shows such an option's value. */
  redact?(value: Value): unknown;
}

/** Defines an option and preserves its literal type, from which `Options` and `Settings` are derived. */
export function defineOption<Input, Value, const Entry extends Omit<Option<Input, Value>, 'parser'>>(
  parser: OptionParser<Input, Value>,
  entry: Entry & Omit<Option<Input, Value>, 'parser'>,
): Entry & { parser: OptionParser<Input, Value> } {
  return { ...entry, parser };
}

/** The `separator` of a comma-separated list. */
export const COMMA_SEPARATOR = /\s*,\s*/;

export const CRAWL_COMMANDS = ['crawl', 'orphans'] as const;
/** The commands that check links. */
export const LINK_COMMANDS = ['check', ...CRAWL_COMMANDS, 'scan'] as const;
/** The commands that create a run. */
export const RUN_COMMANDS = [...LINK_COMMANDS, 'files'] as const;

/** The commands that move the files of a run's source. */
export const QUARANTINE_COMMANDS = ['quarantine', 'restore'] as const;

/** Converts an option name to its flag without the leading dashes: `perHost` to `per-host`. */
export function toFlagName(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

/** Parses an option's value, which is a string on the command line and may be typed in the library. */
export interface OptionParser<Input, Value> {
  /** The value's type on the command line and in JSON. The flag of a `list` may be repeated. */
  valueType: 'text' | 'number' | 'duration' | 'flag' | 'list';
  /** Completes "--option needs …". */
  expects: string;
  /** The accepted values, if they form a closed set. */
  choices?: readonly string[];
  /** Returns undefined if `input` is invalid. */
  parse(input: Input): Value | undefined;
  /** Returns the first invalid item of a list, for the error message. */
  findInvalidItem?(input: Input): unknown;
}

const MS_PER_UNIT: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export const booleanParser: OptionParser<boolean, boolean> = {
  valueType: 'flag',
  expects: 'true or false',
  parse: (input) => (typeof input === 'boolean' ? input : undefined),
};

/** Accepts any non-empty string. */
export function textParser(expects: string): OptionParser<string, string> {
  return customParser(expects, (input) => input || undefined);
}

/** Accepts a string or number for which `parse` does not return undefined. */
export function customParser<Value>(
  expects: string,
  parse: (text: string) => Value | undefined,
): OptionParser<string, Value> {
  const isText = (input: unknown) => typeof input === 'string' || typeof input === 'number';
  return { valueType: 'text', expects, parse: (input) => (isText(input) ? parse(String(input)) : undefined) };
}

/** Accepts one of `choices`, ignoring case. */
export function choiceParser<const Choice extends string>(choices: readonly Choice[]): OptionParser<Choice, Choice> {
  const findChoice = (input: string) => choices.find((choice) => choice === input.trim().toLowerCase());
  return { ...customParser(`one of ${choices.join(', ')}`, findChoice), choices };
}

/** Accepts an integer from `min` to `max` inclusive. */
export function integerParser(min: number, max: number): OptionParser<number, number> {
  const range = `from ${min} to ${formatNumber(max)}`;
  return numberParser(`an integer ${range}`, (value) => Number.isInteger(value) && value >= min && value <= max);
}

/** Accepts a number, or a numeric string, that satisfies `isValid`. */
export function numberParser(expects: string, isValid: (value: number) => boolean): OptionParser<number, number> {
  const parse = (input: number) => (String(input).trim() !== '' && isValid(Number(input)) ? Number(input) : undefined);
  return { valueType: 'number', expects, parse };
}

/** Parses a duration to milliseconds. A string needs a unit, because users would expect `10` to mean seconds. */
export function durationParser(expects: string, minMs: number, maxMs: number): OptionParser<string | number, number> {
  const parse = (input: string | number) => {
    const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?(ms|[smhd])$/.exec(String(input).trim().toLowerCase()) ?? [];
    const ms = typeof input === 'number' || input === '0' ? Number(input) : Number(amount) * (MS_PER_UNIT[unit] ?? 0);
    return ms >= minMs && ms <= maxMs ? ms : undefined;
  };
  return { valueType: 'duration', expects, parse };
}

/** Accepts one value or an array. With `separator`, each string is also split into items. */
export function listParser<Input, Value>(
  itemParser: OptionParser<Input, Value>,
  separator?: RegExp,
): OptionParser<Input | readonly Input[], Value[]> {
  const splitItems = (input: unknown) =>
    [input]
      .flat()
      .flatMap((item) => (separator && typeof item === 'string' ? item.split(separator).filter(Boolean) : [item]));
  const findInvalidItem = (input: unknown) =>
    splitItems(input).find((item) => itemParser.parse(item as Input) === undefined);
  const parse = (input: unknown) => {
    const values = splitItems(input).map((item) => itemParser.parse(item as Input));
    return values.every((value) => value !== undefined) ? values : undefined;
  };
  return { valueType: 'list', expects: itemParser.expects, parse, findInvalidItem };
}

import { UsageError } from '../util/errors.js';
import { type CommandName, type Option, type OptionParser, toFlagName } from './option.js';
import { CRAWL_OPTIONS } from './options/crawl.js';
import { FILE_OPTIONS } from './options/files.js';
import { HOST_OPTIONS } from './options/hosts.js';
import { LIST_OPTIONS } from './options/list.js';
import { NETWORK_OPTIONS, REQUEST_OPTIONS } from './options/requests.js';
import { OUTPUT_OPTIONS, RUN_OPTIONS } from './options/run.js';
import { SERVER_OPTIONS } from './options/server.js';
import { SESSION_OPTIONS } from './options/session.js';

export type AnyOption = Option<unknown, unknown>;

type OptionTable = typeof RUN_OPTIONS &
  typeof SERVER_OPTIONS &
  typeof FILE_OPTIONS &
  typeof LIST_OPTIONS &
  typeof CRAWL_OPTIONS &
  typeof REQUEST_OPTIONS &
  typeof HOST_OPTIONS &
  typeof SESSION_OPTIONS &
  typeof NETWORK_OPTIONS &
  typeof OUTPUT_OPTIONS;

type OptionInput<Entry> = Entry extends { parser: OptionParser<infer Input, infer _> } ? Input : never;

/** Includes undefined unless the option has a default or is a list. */
type OptionValue<Entry> = Entry extends { parser: OptionParser<infer _, infer Value> }
  ? Value | (Entry extends { default: unknown } ? never : Value extends unknown[] ? never : undefined)
  : never;

/** The unvalidated options of a command, keyed by flag name in camel case. docs/options.md describes each. */
export type Options<Name extends CommandName> = {
  [Key in keyof OptionTable as Name extends OptionTable[Key]['commands'][number] ? Key : never]?:
    | OptionInput<OptionTable[Key]>
    | undefined;
};

/** The parsed values of a table of options. */
export type OptionValues<Entries> = { readonly [Key in keyof Entries]: OptionValue<Entries[Key]> };

export type ServerSettings = OptionValues<typeof SERVER_OPTIONS>;
export type RunSettings = OptionValues<typeof RUN_OPTIONS>;
export type FileSettings = OptionValues<typeof FILE_OPTIONS>;
export type ListSettings = OptionValues<typeof LIST_OPTIONS>;
export type CrawlSettings = OptionValues<typeof CRAWL_OPTIONS>;
export type RequestSettings = OptionValues<typeof REQUEST_OPTIONS & typeof HOST_OPTIONS>;
export type SessionSettings = OptionValues<typeof SESSION_OPTIONS>;
export type NetworkSettings = OptionValues<typeof NETWORK_OPTIONS>;
export type OutputSettings = OptionValues<typeof OUTPUT_OPTIONS>;

/**
 * Every option, validated and with defaults applied. Durations are in milliseconds. A function that needs only some
 * takes one of the groups, or a `Pick`.
 */
export type Settings = ServerSettings &
  RunSettings &
  FileSettings &
  ListSettings &
  CrawlSettings &
  RequestSettings &
  SessionSettings &
  NetworkSettings &
  OutputSettings;

/** The library's options, keyed by their heading in `--help`. */
export const OPTION_GROUPS: Record<string, Record<string, AnyOption>> = {
  Server: SERVER_OPTIONS,
  Run: RUN_OPTIONS,
  Files: FILE_OPTIONS,
  List: LIST_OPTIONS,
  Crawl: CRAWL_OPTIONS,
  Requests: { ...REQUEST_OPTIONS, ...HOST_OPTIONS },
  Login: SESSION_OPTIONS,
  Network: NETWORK_OPTIONS,
  Outputs: OUTPUT_OPTIONS,
};

/** The library's options, keyed by name. */
export const OPTIONS: Record<string, AnyOption> = Object.assign({}, ...Object.values(OPTION_GROUPS));

/**
 * Validates `options` for `command` and applies defaults. The headers and exclusions of `hosts` join the general ones.
 *
 * @throws {UsageError} If an option is unknown or invalid.
 */
export function parseSettings(command: CommandName, options: object): Settings {
  for (const [name, value] of Object.entries(options)) {
    const isKnown = value === undefined || OPTIONS[name]?.commands?.includes(command);
    if (!isKnown) throw new UsageError(`${command} has no option "${name}".`);
  }
  const settings = parseOptionValues(OPTIONS, options) as Settings;
  const { hosts = [], header, exclude } = settings;
  return {
    ...settings,
    header: [...header, ...hosts.flatMap((rule) => rule.header)],
    exclude: [...exclude, ...hosts.flatMap((rule) => rule.exclude)],
  };
}

/** Parses the value in `options`, or the default, of every option in `table`. Ignores other keys of `options`. */
export function parseOptionValues<Entries extends Record<string, AnyOption>>(
  table: Entries,
  options: object,
): OptionValues<Entries> {
  const inputs = new Map(Object.entries(options));
  const entries = Object.entries(table).map(([name, option]) => {
    const input = inputs.get(name) ?? option.default ?? (option.parser.valueType === 'list' ? [] : undefined);
    return [name, input === undefined ? undefined : parseOptionValue(`--${toFlagName(name)}`, option, input)];
  });
  return Object.fromEntries(entries);
}

/**
 * Parses the value of one option.
 *
 * @param sourceLocation - The flag, variable or file line that supplied `input`, for the error message.
 * @throws {UsageError} If `input` is invalid.
 */
export function parseOptionValue(sourceLocation: string, { parser, redact }: AnyOption, input: unknown): unknown {
  const value = parser.parse(input);
  if (value !== undefined) return value;
  const actual = redact ? '' : `, not ${JSON.stringify(parser.findInvalidItem?.(input) ?? input)}`;
  throw new UsageError(`${sourceLocation} needs ${parser.expects}${actual}.`);
}

/** Returns the settings that apply to `command`, with secrets redacted, as the ledger stores them. */
export function toStoredSettings(command: CommandName, settings: Settings): Record<string, unknown> {
  const entries = Object.entries(settings).flatMap(([name, value]) => {
    const option = OPTIONS[name];
    if (value === undefined || !option?.commands.includes(command)) return [];
    return [[name, option.redact ? option.redact(value) : value]];
  });
  return Object.fromEntries(entries);
}

/** Returns the flags of the `changesResults` options that differ between two sets of stored settings. */
export function findChangedFlags(previous: Record<string, unknown>, current: Record<string, unknown>): string[] {
  // The default User-Agent contains the version, and an upgrade must not prevent resuming a run.
  const serializeValue = (value: unknown) => JSON.stringify(value)?.replace(/linkledger\/[\w.-]+/, '');
  // A run that an earlier version started has no entry for an option that was added later.
  const defaults = parseOptionValues(OPTIONS, {});
  const isChanged = (name: string) =>
    serializeValue(previous[name] ?? defaults[name]) !== serializeValue(current[name] ?? defaults[name]);
  return Object.entries(OPTIONS)
    .filter(([name, { changesResults }]) => changesResults && isChanged(name))
    .map(([name]) => `--${toFlagName(name)}`);
}

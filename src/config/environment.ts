import { FLAGS } from './cli-options.js';
import { type CommandName, toFlagName } from './option.js';
import { type AnyOption, parseOptionValue } from './settings.js';

export const VARIABLE_PREFIX = 'LINKLEDGER_';

const BOOLEAN_LITERALS = new Map([
  ...['true', 'yes', 'on', '1'].map((literal) => [literal, true] as const),
  ...['false', 'no', 'off', '0'].map((literal) => [literal, false] as const),
]);

/** Returns the options of `command` that variables such as `LINKLEDGER_PER_HOST` set. Ignores an empty variable. */
export function readEnvironmentOptions(command: CommandName, environment: NodeJS.ProcessEnv): Record<string, unknown> {
  const options: Record<string, unknown> = {};
  for (const [name, option] of Object.entries(FLAGS)) {
    if (!option.commands.includes(command)) continue;
    const variableName = toVariableName(name);
    const text = environment[variableName]?.trim();
    // Kubernetes sets LINKLEDGER_PORT to a tcp:// URL if a service is named linkledger.
    if (!text || (name === 'port' && text.startsWith('tcp://'))) continue;
    const input = option.parser.valueType === 'list' ? text.split(/\s*\n\s*/) : text;
    options[name] = parseOptionText(option, input, variableName);
  }
  return options;
}

/** Converts an option name to its environment variable: `perHost` to `LINKLEDGER_PER_HOST`. */
export function toVariableName(name: string): string {
  return VARIABLE_PREFIX + toFlagName(name).replaceAll('-', '_').toUpperCase();
}

/**
 * Converts text from a variable or a file to the input that the option's flag would produce.
 *
 * @throws {UsageError} Naming `sourceLocation`, if the value is invalid.
 */
export function parseOptionText(option: AnyOption, text: unknown, sourceLocation: string): unknown {
  const isBoolean = option.parser.valueType === 'flag' && typeof text === 'string';
  const input = isBoolean ? (BOOLEAN_LITERALS.get(text.toLowerCase()) ?? text) : text;
  parseOptionValue(sourceLocation, option, input);
  return input;
}

import { UsageError } from '../util/errors.js';
import { readLines } from '../util/text-file.js';
import { FLAGS } from './cli-options.js';
import { parseOptionText, toVariableName, VARIABLE_PREFIX } from './environment.js';
import { findClosestName, findOptionName } from './option-names.js';

/** Secrets that have no flag, so that they never appear on a command line. */
const NON_OPTION_VARIABLES = [
  'LINKLEDGER_FILES_PASSWORD',
  'LINKLEDGER_LOGIN_USER',
  'LINKLEDGER_LOGIN_PASSWORD',
  'LINKLEDGER_QUEUE_PASSWORD',
  'LINKLEDGER_QUEUE_KEY',
];
const PROXY_VARIABLE_PATTERN = /^(?:https?|ftp|smtp|all|no)_proxy$/i;

const ASSIGNMENT_PATTERN = /^(?:export\s+)?([a-z_][\w-]*)\s*=\s*(.*)$/is;
const QUOTED_VALUE_PATTERN = /^(["'])(.*?)\1(?:\s+#.*)?$/s;

/**
 * Returns the options, and the variables that are not options, in a file of `NAME=value` lines.
 *
 * @throws {UsageError} If the file is invalid. The message never quotes a line.
 */
export async function readSecrets(path: string) {
  const options: Record<string, unknown> = {};
  const variables = new Map<string, string>();
  for (const { line, text } of await readLines(path, '--secrets')) {
    const sourceLocation = `line ${line} of ${path}`;
    const [, rawName = '', rawValue = ''] = ASSIGNMENT_PATTERN.exec(text) ?? [];
    if (!rawName)
      throw new UsageError(`--secrets needs NAME=value on each line, but ${sourceLocation} has another form.`);
    const variable = resolveVariableName(rawName, sourceLocation);
    const value = variable && unquoteValue(rawValue, sourceLocation);
    if (!variable || !value) continue;

    const name = findOptionName(variable.replace(VARIABLE_PREFIX, '')) ?? '';
    const option = FLAGS[name];
    const input = option && parseOptionText(option, value, `${variable} on ${sourceLocation}`);
    const isList = option?.parser.valueType === 'list';
    if (!isList && (variables.get(variable) ?? value) !== value) {
      throw new UsageError(`${variable} is set to a different value on ${sourceLocation}. Keep one.`);
    }
    variables.set(variable, value);
    if (option) options[name] = isList ? [options[name] ?? [], input].flat() : input;
  }
  return {
    options,
    variables: [...variables].filter(
      ([name]) => NON_OPTION_VARIABLES.includes(name) || PROXY_VARIABLE_PATTERN.test(name),
    ),
  };
}

/** Returns the canonical name, or undefined for another program's variable, because the file may be shared. */
function resolveVariableName(rawName: string, sourceLocation: string): string | undefined {
  if (PROXY_VARIABLE_PATTERN.test(rawName)) return rawName;
  const names = [...Object.keys(FLAGS).map(toVariableName), ...NON_OPTION_VARIABLES];
  const variable = rawName.toUpperCase().replaceAll('-', '_');
  if (names.includes(variable)) return variable;
  const closestName = findClosestName(variable, names);
  if (!closestName && !variable.startsWith(VARIABLE_PREFIX)) return undefined;
  throw new UsageError(
    `${rawName} on ${sourceLocation} is not a linkledger setting.${closestName ? ` Did you mean ${closestName}?` : ''}`,
  );
}

/** As in a shell, `#` begins a comment only after a space, so a password may contain one. */
function unquoteValue(rawValue: string, sourceLocation: string): string {
  if (!/^["']/.test(rawValue)) return rawValue.replace(/(?:^|\s)#(?:\s.*)?$|\s#.*/s, '').trim();
  const quoted = QUOTED_VALUE_PATTERN.exec(rawValue)?.[2];
  if (quoted === undefined) throw new UsageError(`The value on ${sourceLocation} has an unterminated quote.`);
  return quoted;
}

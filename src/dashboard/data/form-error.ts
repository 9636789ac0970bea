import { FIELD_REFERENCE_PATTERN, MAIN_FIELD_LABELS, replaceNamesWithLabels } from '../option-labels.js';
import type { ApiError, OptionDescription } from './api.js';

/** An error message in the form's words. */
export interface FormError {
  message: string;
  /** The name of the field at which it is shown. Undefined shows it above the submit button. */
  field: string | undefined;
}

const LIST_FIELDS = ['upload', 'source', 'name', 'encoding', 'sheet', 'url_column', 'expect_column'];
const SITE_MESSAGE_PATTERN = /is not a site|a site's URL/;
const SOURCE_MESSAGE_PATTERN = /\bsource\b|\bs?ftp(?:e?s)?\b|known_hosts/i;
const LIST_MESSAGE_PATTERN = /\b(?:[Ll]ine \d+|rows|list|workbook)\b/;

/** Attributes an error of the API to a field of the form for `command`, and replaces API names with labels. */
export function createFormError(error: ApiError, command: string, options: readonly OptionDescription[]): FormError {
  const invalidName = error.field?.replace(/^options\.|\.\d+$/g, '');
  const invalidOption = options.find(({ name }) => name === invalidName);
  if (invalidOption && error.message.startsWith('The body is invalid')) {
    return { message: `Enter ${invalidOption.expects}.`, field: invalidOption.name };
  }
  const name = invalidName ?? findNamedField(error.message, options) ?? findMainField(error.message, command);
  const field = name === 'sites' ? 'site' : LIST_FIELDS.includes(name ?? '') ? 'list' : name;
  return { message: replaceNamesWithLabels(error.message), field };
}

/** Returns the first field that `message` names, unless `restart` would resolve the error. */
function findNamedField(message: string, options: readonly OptionDescription[]): string | undefined {
  const names = [...message.matchAll(FIELD_REFERENCE_PATTERN)].map(([, name = '']) => name);
  if (names.includes('restart')) return 'restart';
  return names.find((name) => Object.hasOwn(MAIN_FIELD_LABELS, name) || options.some((option) => option.name === name));
}

function findMainField(message: string, command: string): string | undefined {
  if (command === 'check') return LIST_MESSAGE_PATTERN.test(message) ? 'list' : undefined;
  if (SITE_MESSAGE_PATTERN.test(message)) return 'site';
  return command === 'orphans' && SOURCE_MESSAGE_PATTERN.test(message) ? 'files' : undefined;
}

import type { OptionDescription, RunRequest } from './api.js';

/** A file that the user has chosen, or the id of an upload that an earlier run used. */
export type FileValue = File | string;

/** The content of the start form, by field name. A checkbox is `'true'` or `'false'`, and '' is the default. */
export type FormValues = Record<string, string | FileValue[] | undefined>;

/** Returns the text of the field `name`, without surrounding whitespace unless it is a password. */
export function getFieldText(values: FormValues, name: string): string {
  const value = values[name];
  if (typeof value !== 'string') return '';
  return isPasswordField(name) ? value : value.trim();
}

/** Returns true if the text of the field `name` must be hidden. */
export function isPasswordField(name: string): boolean {
  return name.endsWith('_password');
}

/** Returns true if the form takes the value of `option` from a file. */
export function isFileOption({ name, upload }: OptionDescription): boolean {
  return upload || name === 'cookies';
}

/** Returns the values that repeat `request`. */
export function toFormValues({ command, target, files, options }: RunRequest, all: OptionDescription[]): FormValues {
  const entries = all.flatMap((option) => {
    const items = [options[option.name] ?? []].flat().map(String);
    return items.length > 0 ? [[option.name, option.upload ? items : items.join('\n')]] : [];
  });
  return { ...Object.fromEntries(entries), site: command === 'check' ? '' : target, files };
}

/** Converts the text of a field to the API value of an option of `type`. */
export function parseOptionValue(text: string, type: OptionDescription['type']): unknown {
  if (type === 'number') return Number(text.replace(/[, ](?=\d{3})/g, ''));
  if (type === 'list') return text.split(/\s*\n\s*/);
  return type === 'flag' ? text === 'true' : text;
}

/** Returns the URL of the file source with the user and password of their own fields, or undefined if it is empty. */
export function getSourceUrl(values: FormValues): string | undefined {
  const url = getFieldText(values, 'files');
  const user = encodeURIComponent(getFieldText(values, 'files_user'));
  const password = encodeURIComponent(getFieldText(values, 'files_password'));
  if (!user && !password) return url || undefined;
  return url.replace(
    /^(\w+:\/\/)(?:([^/:]*)[^/]*@)?/,
    (_, scheme, urlUser = '') => `${scheme}${user || urlUser}${password && `:${password}`}@`,
  );
}

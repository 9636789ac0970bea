import { z } from 'zod';
import { type CommandName, LINK_COMMANDS, textParser, toFlagName } from '../../config/option.js';
import { SESSION_OPTIONS } from '../../config/options/session.js';
import { type AnyOption, OPTIONS, type Settings } from '../../config/settings.js';
import type { LoginSecrets } from '../../engine/run-dependencies.js';
import { UsageError } from '../../util/errors.js';

type OptionFields = Record<string, unknown>;

/**
 * The options that a client may set. The others are reserved for the operator: they name a local file, proxy or DNS server,
 * allow private IP addresses, or change limits that all clients share.
 */
const CLIENT_OPTION_NAMES: readonly (keyof Settings)[] = [
  'restart',
  'recheck',
  'maxAge',
  'refetch',
  'encoding',
  'sheet',
  'urlColumn',
  'expectColumn',
  'rewrite',
  'trackContent',
  'suggest',
  'archive',
  'archiveApi',
  'map',
  'ftpTls',
  'keepList',
  'accessLog',
  'dbDump',
  'timeout',
  'method',
  'accept',
  'header',
  'userAgent',
  'obeyRobots',
  'extract',
  'render',
  'insecure',
  'scope',
  'depth',
  'maxUrls',
  'maxVariants',
  'include',
  'exclude',
  'ignoreDirs',
  'ignoreTypes',
  'pageTypes',
  'excludeImages',
  'excludeHashUrls',
  'external',
  'format',
  'outDelimiter',
  'bom',
  'escapeFormulas',
  'changefreq',
  'priority',
];

/** The API fields whose values are ids of uploads, where the command line takes paths. */
const UPLOAD_FIELDS = ['keep_list', 'access_log', 'db_dump'];

/** The options that the command line takes from variables or a file. They are not accepted in a query string. */
const LOGIN_OPTIONS: Record<string, AnyOption> = {
  loginUrl: {
    ...SESSION_OPTIONS.loginUrl,
    describe: "Submit this page's login form with --login-user and --login-password",
  },
  loginUser: { parser: textParser('a user name'), commands: LINK_COMMANDS, describe: 'The user for --login-url' },
  loginPassword: {
    parser: textParser('a password'),
    commands: LINK_COMMANDS,
    describe: 'The password for --login-url',
  },
  cookies: {
    parser: textParser('the content of a cookie file'),
    commands: LINK_COMMANDS,
    describe: 'The content of a Netscape cookies.txt, or of a Playwright storage state',
  },
};

const CLIENT_OPTIONS: Record<string, AnyOption> = {
  ...Object.fromEntries(CLIENT_OPTION_NAMES.map((name) => [name, OPTIONS[name] as AnyOption])),
  ...LOGIN_OPTIONS,
};

/** Maps each flag that has an API field to that field's JSON notation. `run` and `files` are outside `options`. */
const FIELD_BY_FLAG = new Map<string, string>(
  [...Object.keys(CLIENT_OPTIONS), 'run', 'files'].flatMap((name) => [
    [`--${toFlagName(name)}`, `"${toFieldName(name)}"`],
    [`--no-${toFlagName(name)}`, `"${toFieldName(name)}": false`],
  ]),
);

const TEXT_SCHEMA = z.union([z.string().max(4096), z.number()]);

/** The schema for each `OptionParser.valueType`. */
const JSON_SCHEMAS = {
  text: TEXT_SCHEMA,
  duration: TEXT_SCHEMA,
  number: z.number(),
  flag: z.boolean(),
  list: z.union([TEXT_SCHEMA, z.array(TEXT_SCHEMA).max(200)]),
};

/** In a query string, every value is a string. */
const QUERY_SCHEMAS = { ...JSON_SCHEMAS, number: z.coerce.number(), flag: z.stringbool() };

/** Returns the schemas of the client options of `command` by API field name, for a JSON body or a query string. */
export function createOptionSchemas(command: CommandName, encoding: 'json' | 'query'): Record<string, z.ZodOptional> {
  const schemas: Record<keyof typeof JSON_SCHEMAS, z.ZodType> = encoding === 'json' ? JSON_SCHEMAS : QUERY_SCHEMAS;
  const createSchema = (name: string, { parser, describe }: AnyOption) =>
    (name === 'cookies' ? z.string() : schemas[parser.valueType])
      .refine((input) => parser.parse(input) !== undefined, `It needs ${parser.expects}`)
      .optional()
      .describe(describeOption(name, describe));
  return Object.fromEntries(
    Object.entries(CLIENT_OPTIONS)
      .filter(([name, { commands }]) => commands.includes(command) && (encoding === 'json' || !LOGIN_OPTIONS[name]))
      .map(([name, option]) => [toFieldName(name), createSchema(name, option)]),
  );
}

/** An option as `GET /api/options` returns it. The keys are public. */
export const OPTION_DESCRIPTION = z.object({
  name: z.string(),
  commands: z.array(z.string()),
  type: z.enum(['text', 'duration', 'number', 'flag', 'list']),
  description: z.string(),
  expects: z.string().describe('The values that it accepts'),
  choices: z.array(z.string()).optional(),
  default: z.unknown().optional(),
  upload: z.boolean().describe('Its value is the id of an upload'),
});

/** Describes every option that a client may set. */
export function describeClientOptions(): z.output<typeof OPTION_DESCRIPTION>[] {
  return Object.entries(CLIENT_OPTIONS).map(([name, option]) => {
    const { valueType: type, expects, choices } = option.parser;
    const description = describeOption(name, option.describe);
    return {
      name: toFieldName(name),
      commands: [...option.commands],
      type,
      description,
      expects,
      choices: choices && [...choices],
      default: option.default,
      upload: UPLOAD_FIELDS.includes(toFieldName(name)),
    };
  });
}

/** Converts API fields (`max_urls`) to library options (`maxUrls`), omitting all but the client options. */
export function toLibraryOptions(fields: OptionFields): Record<string, unknown> {
  const entries = [
    ...CLIENT_OPTION_NAMES.map((name) => [name, fields[toFieldName(name)]]),
    ['loginUrl', fields.login_url],
    // The content is in `LoginSecrets`, and this is only the file's name in messages.
    ['cookies', fields.cookies && 'file'],
  ];
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/**
 * Returns the login of `fields`. It is never undefined, so that no job can use the server's own login variables.
 * @throws {UsageError} If only one of `login_url` and `login_password` is set.
 */
export function getLoginSecrets(fields: OptionFields): LoginSecrets {
  const { login_url: loginUrl, login_user: user = '', login_password: password = '', cookies = '' } = fields;
  if (loginUrl && password === '') throw new UsageError('--login-password is needed with --login-url.');
  if (!loginUrl && `${user}${password}`) throw new UsageError('--login-url is needed with a user and password.');
  const cookieText = String(cookies).replace(/^\uFEFF/, '');
  return { credentials: { user: String(user), password: String(password) }, cookieText };
}

/** Returns the ids of the uploads that `fields` names. */
export function getUploadIds(fields: OptionFields): string[] {
  return UPLOAD_FIELDS.flatMap((field) => fields[field] ?? []).map(String);
}

/** Returns `fields` with the id of each upload replaced by its path. */
export function resolveUploads(fields: OptionFields, getPath: (id: string, field: string) => string): OptionFields {
  const resolveValue = (field: string, value: unknown): unknown =>
    Array.isArray(value) ? value.map((id) => resolveValue(field, id)) : getPath(String(value), `options.${field}`);
  const uploadFields = UPLOAD_FIELDS.filter((field) => fields[field] !== undefined);
  return { ...fields, ...Object.fromEntries(uploadFields.map((field) => [field, resolveValue(field, fields[field])])) };
}

/**
 * Replaces `--max-urls` with `"max_urls"`, and `--no-bom` with `"bom": false`. Error messages and option descriptions
 * refer to an option only by its flag, so the rest of `text` is never interpreted. Operator-only flags are kept.
 * The login variables are replaced too.
 */
export function replaceFlagsWithFieldNames(text: string): string {
  return text
    .replace(/LINKLEDGER_LOGIN_(USER|PASSWORD)/g, (_, name) => `--login-${name.toLowerCase()}`)
    .replace(/--[a-z-]+/g, (flag) => FIELD_BY_FLAG.get(flag) ?? flag);
}

function describeOption(optionName: string, helpText: string): string {
  const suffix = UPLOAD_FIELDS.includes(toFieldName(optionName)) ? ', as the id of an upload' : '';
  return replaceFlagsWithFieldNames(helpText) + suffix;
}

function toFieldName(optionName: string): string {
  return toFlagName(optionName).replaceAll('-', '_');
}

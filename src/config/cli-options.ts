import { UsageError } from '../util/errors.js';
import {
  choiceParser,
  customParser,
  defineOption,
  durationParser,
  LINK_COMMANDS,
  listParser,
  QUARANTINE_COMMANDS,
  RUN_COMMANDS,
  textParser,
} from './option.js';
import { type AnyOption, OPTION_GROUPS, type OptionValues, parseOptionValues } from './settings.js';

const intervalParser = durationParser('', 1000, 366 * 86_400_000);
const CRON_PATTERN = /^(?:@[a-z]+|\S+(?:\s+\S+){4,5})$/i;
const EMAIL_ADDRESS_PATTERN = /^(?:[^<>@\p{Cc}]*<[^\s<>@]+@[^\s<>@]+>|[^\s<>@,;]+@[^\s<>@,;]+)$/u;

const emailAddressParser = customParser('an email address', (input) =>
  EMAIL_ADDRESS_PATTERN.test(input.trim()) ? input.trim() : undefined,
);
const SECRET_OPTION = { commands: LINK_COMMANDS, redact: () => undefined } as const;

/** Scheduling and notification options. Only the CLI has them, because a library user has other means for both. */
export const WATCH_OPTIONS = {
  every: defineOption(
    customParser(
      'a duration from 1s to 366d, such as 24h, or a cron expression in quotes, such as "0 3 * * *"',
      parseSchedule,
    ),
    {
      commands: LINK_COMMANDS,
      describe: "Keep running, and repeat at this interval or cron expression: 24h, '0 3 * * *'",
    },
  ),
  // A comma or semicolon inside a quoted display name is not a separator.
  mailTo: defineOption(listParser(emailAddressParser, /[,;](?=(?:[^"]*"[^"]*")*[^"]*$)\s*/), {
    commands: LINK_COMMANDS,
    describe: 'Email the summary to these recipients',
  }),
  mailFrom: defineOption(emailAddressParser, {
    commands: LINK_COMMANDS,
    describe: 'The sender (default: the SMTP user if that is an email address, or else the first recipient)',
  }),
  smtpUrl: defineOption(
    customParser(
      'the form smtp://user:password@host:587 or smtps://…, with any # / ? in the password %-escaped',
      parseSmtpUrl,
    ),
    { ...SECRET_OPTION, describe: 'The SMTP server; prefer the variable LINKLEDGER_SMTP_URL' },
  ),
  webhook: defineOption(customParser('an http or https URL', parseWebhookUrl), {
    ...SECRET_OPTION,
    describe: 'POST the summary to this URL as JSON; prefer the variable LINKLEDGER_WEBHOOK',
  }),
  notify: defineOption(choiceParser(['always', 'changes']), {
    commands: LINK_COMMANDS,
    default: 'always',
    describe: 'Send notifications always, or only on changes',
  }),
};

const ALL_COMMANDS = [
  ...RUN_COMMANDS,
  ...QUARANTINE_COMMANDS,
  'robots',
  'login',
  'compare',
  'export',
  'status',
  'serve',
  'worker',
] as const;

/** Options that name a file of further options. */
export const SOURCE_OPTIONS = {
  config: defineOption(textParser('a file name'), {
    commands: ALL_COMMANDS,
    describe: 'A YAML or JSON file of options',
  }),
  secrets: defineOption(textParser('a file name'), {
    commands: ALL_COMMANDS,
    describe: 'A file of NAME=value credentials',
  }),
};

/** Returns an interval in milliseconds, or a cron expression, which `createSchedule` validates fully. */
function parseSchedule(input: string): number | string | undefined {
  return intervalParser.parse(input) ?? (CRON_PATTERN.test(input.trim()) ? input.trim() : undefined);
}

function parseSmtpUrl(input: string): URL | undefined {
  const url = URL.parse(input);
  const isOriginOnly = url?.hostname && !url.search && !url.hash && url.pathname.length <= 1;
  return isOriginOnly && /^smtps?:$/.test(url.protocol) ? url : undefined;
}

function parseWebhookUrl(input: string): URL | undefined {
  const url = URL.parse(input);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

/** The library's options and the CLI-only options, keyed by their heading in `--help`. */
export const FLAG_GROUPS: Record<string, Record<string, AnyOption>> = {
  ...OPTION_GROUPS,
  Watch: WATCH_OPTIONS,
  Settings: SOURCE_OPTIONS,
};

/** Every option of the CLI, keyed by name. */
export const FLAGS: Record<string, AnyOption> = Object.assign({}, ...Object.values(FLAG_GROUPS));

export type WatchSettings = OptionValues<typeof WATCH_OPTIONS>;

/** Returns the validated `WATCH_OPTIONS` of `input`, and its other options unchanged. Throws UsageError if invalid. */
export function splitWatchOptions(input: Record<string, unknown>): [WatchSettings, Record<string, unknown>] {
  const watchSettings = parseOptionValues(WATCH_OPTIONS, input);
  if (watchSettings.mailTo.length > 0 && !watchSettings.smtpUrl) {
    throw new UsageError('--mail-to needs a mail server. Set LINKLEDGER_SMTP_URL=smtp://user:password@host:587.');
  }
  if (input.notify !== undefined && watchSettings.mailTo.length === 0 && !watchSettings.webhook) {
    throw new UsageError('--notify needs --mail-to or --webhook.');
  }
  return [watchSettings, Object.fromEntries(Object.entries(input).filter(([name]) => !(name in WATCH_OPTIONS)))];
}

import type { HostRule } from '../../model/host-rules.js';
import { UsageError } from '../../util/errors.js';
import { defineOption, LINK_COMMANDS, type OptionParser, toFlagName } from '../option.js';
import { parseHost } from '../value-parsers.js';
import { CRAWL_OPTIONS } from './crawl.js';
import { REQUEST_OPTIONS } from './requests.js';

/** The options of one host, in the forms that the options of the same names take. `exclude: true` skips the host. */
export interface HostOptions {
  perHost?: number;
  delay?: string | number;
  timeout?: string | number;
  accept?: string | number | readonly (string | number)[];
  header?: string | readonly string[];
  exclude?: boolean | string | readonly string[];
}

const KEY_NAMES = ['per-host', 'delay', 'timeout', 'accept', 'header', 'exclude'];

const hostsParser: OptionParser<string | Record<string, HostOptions>, HostRule[]> = {
  valueType: 'text',
  expects: `a map from each host name or *.suffix to its ${KEY_NAMES.join(', ')}`,
  parse(input) {
    const map = typeof input === 'string' ? parseJson(input) : input;
    return isRecord(map) ? Object.entries(map).map(([host, options]) => parseHostRule(host, options)) : undefined;
  },
};

export const HOST_OPTIONS = {
  hosts: defineOption(hostsParser, {
    commands: [...LINK_COMMANDS, 'quarantine'],
    changesResults: true,
    // The headers and exclusions are stored with --header and --exclude, and the other limits change no result.
    redact: (rules) => {
      const acceptRules = rules.flatMap(({ pattern, accept }) => (accept ? [{ pattern, accept }] : []));
      return acceptRules.length > 0 ? acceptRules : undefined;
    },
    describe: `For each host name or *.suffix: ${KEY_NAMES.join(', ')}; a map in a config file, or JSON`,
  }),
};

/** @throws {UsageError} Naming the host and the key, but no value, since a header may be a secret. */
function parseHostRule(hostText: string, options: unknown): HostRule {
  const isWildcard = hostText.startsWith('*.');
  const host = parseHost(isWildcard ? hostText.slice(2) : hostText);
  if (!host || (isWildcard && host.includes(':'))) {
    throw new UsageError(
      'Each key of --hosts needs a host name such as example.com, or a suffix such as "*.example.com".',
    );
  }
  const pattern = isWildcard ? `*.${host}` : host;
  if (!isRecord(options)) throw new UsageError(`${pattern} in --hosts needs a map of ${KEY_NAMES.join(', ')}.`);
  const inputs = new Map(Object.entries(options).map(([key, value]) => [toFlagName(key).replaceAll('_', '-'), value]));
  const unknownKey = [...inputs.keys()].find((key) => !KEY_NAMES.includes(key));
  if (unknownKey !== undefined) {
    throw new UsageError(
      `${pattern} in --hosts has no option "${unknownKey.slice(0, 20)}". It takes ${KEY_NAMES.join(', ')}.`,
    );
  }

  function parseKey<Input, Value>(key: string, { parser }: { parser: OptionParser<Input, Value> }): Value | undefined {
    const input = inputs.get(key);
    const value = input === undefined ? undefined : parser.parse(input as Input);
    if (input === undefined || value !== undefined) return value;
    throw new UsageError(`"${key}" of ${pattern} in --hosts needs ${parser.expects}.`);
  }

  const excludeText = String(inputs.get('exclude')).toLowerCase();
  if (/^(?:true|yes|false|no)$/.test(excludeText)) inputs.set('exclude', /^[ty]/.test(excludeText) ? '.' : []);
  return {
    pattern,
    perHost: parseKey('per-host', REQUEST_OPTIONS.perHost),
    delay: parseKey('delay', REQUEST_OPTIONS.delay),
    timeout: parseKey('timeout', REQUEST_OPTIONS.timeout),
    accept: parseKey('accept', REQUEST_OPTIONS.accept)?.flat(),
    header: (parseKey('header', REQUEST_OPTIONS.header) ?? []).map((rule) => ({ ...rule, host: pattern })),
    exclude: (parseKey('exclude', CRAWL_OPTIONS.exclude) ?? []).map((source) => restrictToHost(source, pattern)),
  };
}

/** Returns a regular expression for the URLs on the hosts of `hostPattern` whose text or path matches `source`. */
function restrictToHost(source: string, hostPattern: string): string {
  const hostSource = hostPattern.replace(/[.[\]]/g, '\\$&').replace('*', '[^/]+');
  const origin = `https?://(?:[^/]*@)?${hostSource}(?::\\d+)?`;
  // `^` also matches at the start of the path, as it does in --exclude.
  const anchoredSource = source.replace(/(?<=^|[^\\][|(]|\(\?:)\^/g, `(?:^|(?<=^${origin})(?=/))`);
  return `^(?=${origin}/).*?(?:${anchoredSource})`;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

import { VERSION } from '../../util/package.js';
import { parseProxy } from '../../util/proxies.js';
import {
  booleanParser,
  COMMA_SEPARATOR,
  choiceParser,
  customParser,
  defineOption,
  durationParser,
  integerParser,
  LINK_COMMANDS,
  listParser,
  QUARANTINE_COMMANDS,
  textParser,
} from '../option.js';
import {
  parseDnsServer,
  parseExtractRule,
  parseHeader,
  parseHeaderValue,
  parseHost,
  parseRedisUrl,
  parseStatuses,
} from '../value-parsers.js';

const HTTP_COMMANDS = [...LINK_COMMANDS, 'robots'] as const;
const HOUR_MS = 3_600_000;

export const REQUEST_OPTIONS = {
  timeout: defineOption(durationParser('a duration such as 10s, of up to 1h', 1, HOUR_MS), {
    commands: [...HTTP_COMMANDS, 'files', 'serve', ...QUARANTINE_COMMANDS],
    default: '15s',
    describe: 'Timeout for one request',
  }),
  perHost: defineOption(integerParser(1, 64), {
    commands: [...LINK_COMMANDS, 'serve'],
    default: 6,
    describe: 'Maximum concurrent requests to one host',
  }),
  concurrency: defineOption(integerParser(1, 10_000), {
    commands: [...LINK_COMMANDS, 'serve', 'worker'],
    default: 800,
    describe: 'Maximum concurrent requests from this machine',
  }),
  delay: defineOption(durationParser('a duration such as 500ms, of up to 1h', 0, HOUR_MS), {
    commands: [...LINK_COMMANDS, 'serve'],
    default: '0s',
    describe: 'Minimum interval between requests to one host',
  }),
  method: defineOption(choiceParser(['get', 'head']), {
    commands: LINK_COMMANDS,
    default: 'get',
    changesResults: true,
    describe: 'get, or head, which reads no titles and falls back to GET on any failure',
  }),
  accept: defineOption(
    listParser(customParser('a status such as 403, or a range such as 500-599', parseStatuses), COMMA_SEPARATOR),
    {
      commands: LINK_COMMANDS,
      changesResults: true,
      describe: 'Additional status codes that count as ok, such as 403 or 500-599',
    },
  ),
  header: defineOption(listParser(customParser("the form 'HOST=Name: value' or 'Name: value'", parseHeader)), {
    commands: [...HTTP_COMMANDS, 'quarantine'],
    changesResults: true,
    redact: (rules) => rules.map(({ host, name }) => (host ? `${host}=${name}` : name)),
    describe: "A header for one host, as 'HOST=Name: value'",
  }),
  userAgent: defineOption(
    customParser('one line of text', (text) => parseHeaderValue(text.trim()) || undefined),
    {
      commands: [...HTTP_COMMANDS, 'serve'],
      default: `Mozilla/5.0 (compatible; linkledger/${VERSION})`,
      changesResults: true,
      describe: 'The User-Agent header; robots.txt is matched on its product token',
    },
  ),
  obeyRobots: defineOption(booleanParser, {
    commands: LINK_COMMANDS,
    changesResults: true,
    describe: 'Skip what robots.txt disallows (default: on for crawl, and for orphans without --files)',
  }),
  extract: defineOption(
    listParser(customParser('the form name=selector or name=selector@attribute', parseExtractRule)),
    {
      commands: LINK_COMMANDS,
      changesResults: true,
      describe: 'Add a column from each page, as name=selector or name=selector@attribute',
    },
  ),
  render: defineOption(choiceParser(['auto', 'always', 'never']), {
    commands: [...LINK_COMMANDS, 'serve'],
    default: 'auto',
    changesResults: true,
    describe: 'Run pages in a browser: auto (those that need their scripts), always, or never',
  }),
  browser: defineOption(textParser('the path of an executable'), {
    commands: [...LINK_COMMANDS, 'serve', 'login'],
    describe: 'The browser to run (default: the variable CHROME_PATH, or an installed Chrome, Edge or Chromium)',
  }),
};

export const NETWORK_OPTIONS = {
  allowPrivate: defineOption(booleanParser, {
    commands: [...HTTP_COMMANDS, 'serve', 'worker'],
    default: false,
    changesResults: true,
    describe:
      'Allow public URLs to redirect or link to private IP addresses, and a public server or a worker to request them',
  }),
  dnsServer: defineOption(
    listParser(customParser('an IP address, with a port if it is not 53', parseDnsServer), COMMA_SEPARATOR),
    {
      commands: [...HTTP_COMMANDS, 'serve'],
      changesResults: true,
      describe: "Use this DNS server instead of the system's",
    },
  ),
  proxy: defineOption(listParser(customParser('an http, https or socks5 URL, or host:port', parseProxy)), {
    commands: [...HTTP_COMMANDS, 'files', ...QUARANTINE_COMMANDS],
    redact: (proxies) => proxies.map((proxy) => new URL(proxy).host),
    describe: 'An HTTP or SOCKS5 proxy (default: the variables https_proxy, http_proxy and no_proxy)',
  }),
  proxyList: defineOption(textParser('a file name'), {
    commands: [...HTTP_COMMANDS, 'files', ...QUARANTINE_COMMANDS],
    describe: 'A file of proxies, one per line; each request uses one at random',
  }),
  queue: defineOption(
    customParser('a URL such as redis://host:6379, with any password percent-encoded', parseRedisUrl),
    {
      commands: ['check', 'crawl', 'worker'],
      redact: (redisUrl) => new URL(redisUrl).host,
      describe: 'The Redis server that distributes requests to workers; LINKLEDGER_QUEUE_KEY encrypts the messages',
    },
  ),
  caFile: defineOption(textParser('a file name'), {
    commands: [...HTTP_COMMANDS, 'files', 'serve', ...QUARANTINE_COMMANDS],
    changesResults: true,
    describe: 'A PEM file of additional certificate authorities to trust',
  }),
  insecure: defineOption(listParser(customParser('a host name', parseHost), COMMA_SEPARATOR), {
    commands: [...HTTP_COMMANDS, 'files', ...QUARANTINE_COMMANDS],
    changesResults: true,
    describe: "Do not verify this host's certificate",
  }),
};

import { COMMA_SEPARATOR, customParser, defineOption, integerParser, listParser, textParser } from '../option.js';
import { parseHost } from '../value-parsers.js';

const commands = ['serve'] as const;

export const SERVER_OPTIONS = {
  host: defineOption(textParser('an IP address or host name of this machine'), {
    commands,
    default: '127.0.0.1',
    describe: 'The IP address or host name to listen on; any but loopback requires a token',
  }),
  port: defineOption(integerParser(0, 65_535), {
    commands,
    default: 8080,
    describe: 'The port to listen on; 0 selects a free port',
  }),
  token: defineOption(
    customParser('letters, digits and punctuation, with no spaces', (text) =>
      /^[!-~]+$/.test(text) ? text : undefined,
    ),
    {
      commands,
      redact: () => undefined,
      describe: 'The secret that clients must send (default: the variable LINKLEDGER_TOKEN)',
    },
  ),
  publicName: defineOption(listParser(customParser('a host name', parseHost), COMMA_SEPARATOR), {
    commands,
    describe: 'A host name under which a reverse proxy forwards requests; requires a token',
  }),
  maxJobs: defineOption(integerParser(1, 64), { commands, default: 4, describe: 'Maximum number of concurrent jobs' }),
};

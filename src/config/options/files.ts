import { parseSource } from '../../file-sources/source-url.js';
import { booleanParser, customParser, defineOption, listParser, QUARANTINE_COMMANDS, textParser } from '../option.js';
import { parseMapping } from '../value-parsers.js';

const LISTING_COMMANDS = ['files', 'orphans'] as const;

export const FILE_OPTIONS = {
  files: defineOption(textParser('ftp://, ftps://, sftp:// or a local directory'), {
    commands: ['orphans', ...QUARANTINE_COMMANDS],
    changesResults: true,
    redact: (source) => parseSource(source).display,
    describe: 'The file source that holds the document root: ftp://, ftps://, sftp:// or a local directory',
  }),
  map: defineOption(
    listParser(customParser("the form /prefix=directory, with a path on the source's machine", parseMapping)),
    {
      commands: LISTING_COMMANDS,
      changesResults: true,
      // A mistyped value may be a complete source URL that contains a password.
      redact: (mappings) => mappings.map(({ prefix, directory }) => `/${prefix}=${directory}`),
      describe: 'Map a URL path prefix to the directory that serves it, as /prefix=directory',
    },
  ),
  keepList: defineOption(textParser('a file name'), {
    commands: ['orphans', 'quarantine'],
    describe: 'A file of paths, directories or patterns, one per line, that are never listed as orphans',
  }),
  accessLog: defineOption(listParser(textParser('a file name')), {
    commands: ['orphans'],
    changesResults: true,
    isVariadic: true,
    describe: 'Access logs, plain or gzipped: a file with a successful request is in use, and logged pages are crawled',
  }),
  dbDump: defineOption(listParser(textParser('a file name')), {
    commands: ['orphans'],
    isVariadic: true,
    describe: "A MySQL, MariaDB or PostgreSQL text dump of the site's database, plain or gzipped",
  }),
  to: defineOption(textParser("a directory on the source's machine"), {
    commands: ['quarantine'],
    describe: 'The directory to move orphans to, which no site may serve: absolute, or relative to the source',
  }),
  yes: defineOption(booleanParser, {
    commands: ['quarantine'],
    default: false,
    describe: 'Move the files, instead of only printing them',
  }),
  ftpActive: defineOption(booleanParser, {
    commands: [...LISTING_COMMANDS, ...QUARANTINE_COMMANDS],
    default: false,
    describe: 'Use FTP active mode, in which the server opens the data connections',
  }),
  ftpTls: defineOption(booleanParser, {
    commands: [...LISTING_COMMANDS, ...QUARANTINE_COMMANDS],
    default: true,
    describe: 'Use TLS for an ftp:// source if the server offers it',
  }),
  knownHosts: defineOption(textParser('a file name'), {
    commands: [...LISTING_COMMANDS, ...QUARANTINE_COMMANDS],
    describe: "The file that holds the SFTP server's host key (default: ~/.ssh/known_hosts)",
  }),
  keyFile: defineOption(textParser('a file name'), {
    commands: [...LISTING_COMMANDS, ...QUARANTINE_COMMANDS],
    describe: 'A private key for SFTP (default: the agent and the keys in ~/.ssh)',
  }),
};

import {
  booleanParser,
  COMMA_SEPARATOR,
  CRAWL_COMMANDS,
  choiceParser,
  customParser,
  defineOption,
  integerParser,
  LINK_COMMANDS,
  listParser,
  textParser,
} from '../option.js';
import { parseExtension, parsePattern, parseWebUrl } from '../value-parsers.js';

const patternListParser = listParser(customParser('a regular expression', parsePattern));
const extensionListParser = listParser(customParser('extensions such as pdf,zip', parseExtension), COMMA_SEPARATOR);
const CRAWL_FILTER = { commands: CRAWL_COMMANDS, changesResults: true } as const;

export const CRAWL_OPTIONS = {
  scope: defineOption(choiceParser(['folder', 'host', 'domain', 'any']), {
    commands: ['crawl'],
    changesResults: true,
    default: 'folder',
    describe: "What to crawl: folder (the start URL's path prefix), host, domain, or any",
  }),
  depth: defineOption(integerParser(0, 5000), {
    ...CRAWL_FILTER,
    describe: 'Maximum link depth from the start URL',
  }),
  maxUrls: defineOption(integerParser(1, 1_000_000_000), {
    ...CRAWL_FILTER,
    describe: 'Maximum number of URLs to check for each site',
  }),
  maxVariants: defineOption(integerParser(1, 1_000_000_000), {
    ...CRAWL_FILTER,
    default: 1000,
    describe: 'Maximum number of query or date variants of one page; more are a crawler trap',
  }),
  include: defineOption(patternListParser, {
    ...CRAWL_FILTER,
    commands: LINK_COMMANDS,
    describe: "Request only the list's or site's URLs that match; a pattern that names an action lets it be fetched",
  }),
  exclude: defineOption(patternListParser, {
    ...CRAWL_FILTER,
    commands: LINK_COMMANDS,
    describe: 'Skip URLs that match',
  }),
  ignoreDirs: defineOption(listParser(textParser('directory names'), COMMA_SEPARATOR), {
    ...CRAWL_FILTER,
    commands: [...CRAWL_COMMANDS, 'files'],
    describe: 'Skip these directories: a name at any depth, or a path from the root',
  }),
  ignoreTypes: defineOption(extensionListParser, {
    ...CRAWL_FILTER,
    commands: [...CRAWL_COMMANDS, 'files'],
    describe: 'Skip files with these extensions',
  }),
  pageTypes: defineOption(extensionListParser, {
    ...CRAWL_FILTER,
    describe: 'Parse files with these extensions as HTML, regardless of Content-Type',
  }),
  excludeImages: defineOption(booleanParser, { ...CRAWL_FILTER, default: false, describe: 'Skip images' }),
  excludeHashUrls: defineOption(booleanParser, {
    ...CRAWL_FILTER,
    default: false,
    describe: 'Do not follow links that have a #fragment',
  }),
  external: defineOption(booleanParser, {
    ...CRAWL_FILTER,
    commands: [...CRAWL_COMMANDS, 'scan'],
    default: true,
    describe: 'Check links to other sites; --no-external only lists them',
  }),
  savePages: defineOption(booleanParser, {
    ...CRAWL_FILTER,
    default: false,
    describe: "Save each page's HTML under pages/",
  }),
  refetch: defineOption(booleanParser, {
    commands: CRAWL_COMMANDS,
    default: false,
    describe: 'Download every page, instead of sending conditional requests for those of the last run',
  }),
  root: defineOption(textParser('a directory'), {
    commands: ['scan'],
    describe: 'The directory against which links that begin with / are resolved',
  }),
  baseUrl: defineOption(customParser('an http or https URL', parseWebUrl), {
    commands: ['crawl', 'files'],
    changesResults: true,
    describe: 'The URL at which the directory is published',
  }),
};

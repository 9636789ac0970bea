import { ISSUES } from '../../model/issue.js';
import { FORMATS } from '../../model/output-format.js';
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
  numberParser,
  RUN_COMMANDS,
  textParser,
} from '../option.js';
import { parseDelimiter } from '../value-parsers.js';

const OUTPUT_COMMANDS = [...RUN_COMMANDS, 'export'] as const;
const CSV_COMMANDS = [...OUTPUT_COMMANDS, 'compare'] as const;
const FAIL_ON_CONDITIONS = [
  'broken',
  'suspect',
  'unverified',
  'invalid',
  'incomplete',
  'orphans',
  'new',
  'redirect_mismatch',
  'error',
  'warning',
  ...ISSUES,
] as const;

export const RUN_OPTIONS = {
  out: defineOption(textParser('a directory'), {
    commands: [...OUTPUT_COMMANDS, 'compare', 'serve'],
    describe:
      'Directory for the ledger and the outputs (default: output/<name>); for compare, the second directory by default; for serve, the parent of the job directories',
  }),
  restart: defineOption(booleanParser, {
    commands: RUN_COMMANDS,
    default: false,
    describe: 'Abandon an unfinished run instead of resuming it',
  }),
  failOn: defineOption(listParser(choiceParser(FAIL_ON_CONDITIONS), COMMA_SEPARATOR), {
    commands: LINK_COMMANDS,
    describe:
      'Exit with 1 if there are any: broken, suspect, unverified, invalid, new, redirect_mismatch, incomplete, orphans, error, warning (errors too), or an issue code',
  }),
  baseline: defineOption(textParser('a file name'), {
    commands: LINK_COMMANDS,
    describe: 'A file of known problems, which are reported but do not count for --fail-on',
  }),
  updateBaseline: defineOption(booleanParser, {
    commands: LINK_COMMANDS,
    default: false,
    describe: "Write this run's problems to the --baseline file",
  }),
  recheck: defineOption(choiceParser(['all', 'problems']), {
    commands: LINK_COMMANDS,
    changesResults: true,
    describe: 'all (the default), or problems: check again only the URLs that were not ok in the last run',
  }),
  maxAge: defineOption(durationParser('a duration such as 7d', 1, 3650 * 86_400_000), {
    commands: LINK_COMMANDS,
    changesResults: true,
    describe: 'Check again only the URLs that were not ok, or whose result is older than this, such as 7d',
  }),
  keep: defineOption(integerParser(1, 1_000_000), {
    commands: RUN_COMMANDS,
    default: 10,
    describe: 'Number of runs that the ledger keeps',
  }),
  log: defineOption(textParser('a file name'), {
    commands: LINK_COMMANDS,
    describe: 'Append every request and error to this file, as JSON lines',
  }),
  encoding: defineOption(textParser('the name of an encoding'), {
    commands: ['check', 'crawl'],
    describe: "The list's encoding, such as windows-1252 (default: UTF-8, or UTF-16 with a byte-order mark)",
  }),
  sheet: defineOption(listParser(textParser("a sheet's name")), {
    commands: ['check', 'crawl'],
    describe: 'A sheet of the workbook to read (default: every sheet that has a URL column)',
  }),
  urlColumn: defineOption(listParser(textParser("a column's name or number")), {
    commands: ['check', 'crawl'],
    describe: 'The name or number of a column that holds URLs, or all for every such column',
  }),
  run: defineOption(integerParser(1, 1_000_000_000), {
    commands: ['status', 'export'],
    describe: 'The number of an earlier run (default: the latest)',
  }),
};

export const OUTPUT_OPTIONS = {
  format: defineOption(listParser(choiceParser(FORMATS), COMMA_SEPARATOR), {
    commands: OUTPUT_COMMANDS,
    describe: `Additional output formats: ${FORMATS.join(', ')}`,
  }),
  outDelimiter: defineOption(customParser('a comma, a semicolon, a bar or "tab"', parseDelimiter), {
    commands: CSV_COMMANDS,
    default: ',',
    describe: 'Field delimiter of the CSV files',
  }),
  bom: defineOption(booleanParser, {
    commands: CSV_COMMANDS,
    default: true,
    describe: 'Begin CSV files with the byte-order mark that Excel needs; --no-bom omits it',
  }),
  escapeFormulas: defineOption(booleanParser, {
    commands: CSV_COMMANDS,
    default: true,
    describe: "Put ' before cells that a spreadsheet would evaluate; --no-escape-formulas is for re-import",
  }),
  changefreq: defineOption(choiceParser(['always', 'hourly', 'daily', 'weekly', 'monthly', 'yearly', 'never']), {
    commands: ['crawl', 'export'],
    describe: 'The changefreq of every page in sitemap.xml',
  }),
  priority: defineOption(
    numberParser('a number from 0 to 1', (value) => value >= 0 && value <= 1),
    { commands: ['crawl', 'export'], describe: 'The priority of every page in sitemap.xml' },
  ),
};

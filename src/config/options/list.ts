import type { RewriteRule } from '../../model/url-rewrite.js';
import { booleanParser, customParser, defineOption, listParser, textParser } from '../option.js';
import { parseWebUrl } from '../value-parsers.js';

export const LIST_OPTIONS = {
  expectColumn: defineOption(textParser("a column's name or number"), {
    commands: ['check'],
    describe: 'The column that holds the URL to which each row must redirect; adds redirect_check',
  }),
  rewrite: defineOption(listParser(customParser("two http or https URLs, as 'FROM TO'", parseRewriteRule)), {
    commands: ['check', 'scan'],
    changesResults: true,
    // A rejected value may contain a password. An accepted one cannot.
    redact: (rules) => rules,
    describe: "Replace a URL prefix before each request, as 'FROM TO'; outputs show the URL as given",
  }),
  trackContent: defineOption(booleanParser, {
    commands: ['check'],
    default: false,
    changesResults: true,
    describe: 'Add content_hash, and report a replaced page or file as changed in changes.csv',
  }),
  suggest: defineOption(booleanParser, {
    commands: ['check'],
    default: true,
    describe: 'Request corrected typos and parent pages of failed URLs, for suggestion; --no-suggest omits them',
  }),
  archive: defineOption(booleanParser, {
    commands: ['check'],
    default: false,
    describe: 'Add archive_url for broken and suspect rows; this sends their URLs to the Internet Archive',
  }),
  archiveApi: defineOption(customParser('an http or https URL without a password', parseWebUrl), {
    commands: ['check'],
    redact: (apiUrl) => new URL(apiUrl).host,
    describe: "A Wayback availability API to use instead of the Internet Archive's; implies --archive",
  }),
};

/** Parses `FROM TO`. If one prefix ends with a slash, as a bare origin does, the other gets one too. */
function parseRewriteRule(text: string): RewriteRule | undefined {
  const [from, to, ...rest] = text.trim().split(/\s+/).map(parseWebUrl);
  if (!from || !to || rest.length > 0) return undefined;
  const isDirectory = from.endsWith('/') || to.endsWith('/');
  return isDirectory ? { from: from.replace(/\/?$/, '/'), to: to.replace(/\/?$/, '/') } : { from, to };
}

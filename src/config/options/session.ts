import { customParser, defineOption, LINK_COMMANDS, textParser } from '../option.js';

export const SESSION_OPTIONS = {
  cookies: defineOption(textParser('a file name'), {
    commands: [...LINK_COMMANDS, 'quarantine'],
    changesResults: true,
    // A run may be resumed with a newer file.
    redact: () => true,
    describe: 'Send the cookies of this file: a Netscape cookies.txt, or what linkledger login or Playwright saved',
  }),
  loginUrl: defineOption(customParser('an http or https URL without a user or password', parseLoginUrl), {
    commands: [...LINK_COMMANDS, 'quarantine'],
    changesResults: true,
    redact: (url) => url.replace(/[?#].*/s, ''),
    describe: "Submit this page's login form with LINKLEDGER_LOGIN_USER and LINKLEDGER_LOGIN_PASSWORD",
  }),
  save: defineOption(textParser('a file name'), {
    commands: ['login'],
    describe: 'The file to write, for --cookies',
  }),
};

function parseLoginUrl(text: string): string | undefined {
  const url = URL.parse(text.trim());
  return url && /^https?:$/.test(url.protocol) && !url.username && !url.password ? url.href : undefined;
}

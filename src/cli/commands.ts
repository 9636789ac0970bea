import type { CommandName } from '../config/option.js';
import type { Terminal } from './terminal.js';

/** The exit codes of the program. */
export const EXIT_CODE = { success: 0, failedOn: 1, usage: 2, unfinished: 3, interrupted: 130 } as const;

/** The metadata of a command. Its handler is the function `run` in `cli/commands/<name>.ts`. */
export interface Command {
  name: CommandName;
  /** The syntax of its positional arguments. One that ends in `...` may be repeated. */
  operands: string;
  describe: string;
  examples: [args: string, purpose: string][];
  /** Running the same command again resumes an interrupted run. */
  isResumable?: true;
}

/** The argument of a command's `run` function, which returns the exit code. */
export interface CommandInvocation {
  command: Command;
  operands: string[];
  /** Keyed by library name, and not yet validated. */
  options: Record<string, unknown>;
  terminal: Terminal;
  signal: AbortSignal;
}

/** Every command, in the order of `--help`. */
export const COMMANDS: readonly Command[] = [
  {
    name: 'check',
    operands: '<list.csv>',
    describe: 'Check every URL of a list (- reads standard input)',
    examples: [
      ['links.csv', 'Write output/links/results.csv'],
      ['links.csv --fail-on broken', 'Exit with 1 if any link is broken'],
      ["links.csv --header 'wiki.example.com=Cookie: id=1'", 'Log in to one host'],
    ],
    isResumable: true,
  },
  {
    name: 'crawl',
    operands: '<site>...',
    describe: "Crawl sites, a CSV of sites or a built site's directory: broken links, audit, sitemap",
    examples: [
      ['https://example.com/docs/', 'Crawl every page under /docs/'],
      ['dist --base-url https://example.com/ --fail-on broken', 'Check a site before it is published'],
      ["example.com --extract 'heading=h1'", "Add each page's heading as a column"],
    ],
    isResumable: true,
  },
  {
    name: 'scan',
    operands: '<path>...',
    describe: 'Check the links in Markdown, HTML, text, PDF and Office files: files, directories or globs',
    examples: [
      ['. --fail-on broken,missing_anchor', "Check a repository's links in CI"],
      ["'docs/**/*.md' --no-external --root docs", 'Check only relative links and anchors, offline'],
    ],
    isResumable: true,
  },
  {
    name: 'files',
    operands: '<source>',
    describe: "List a server's files: ftp://, ftps://, sftp:// or a local directory",
    examples: [['sftp://deploy@example.com/var/www --base-url https://example.com/', 'List files with their URLs']],
    isResumable: true,
  },
  {
    name: 'orphans',
    operands: '<site>',
    describe: "Find files that no page uses, or with no --files, the sitemap's pages that no link reaches",
    examples: [
      ['https://example.com/ --files ftps://web@example.com/public_html', "Compare the site with its server's files"],
      ['https://example.com/docs/ --files build --map /docs=.', 'The files are published under /docs/'],
    ],
    isResumable: true,
  },
  {
    name: 'compare',
    operands: '<before-directory> <after-directory>',
    describe: 'List the pages that differ between two crawls',
    examples: [['output/example.com output/staging.example.com', 'Write differences.csv into the second directory']],
  },
  {
    name: 'quarantine',
    operands: '<directory>',
    describe: "Move a run's sure orphans out of the document root; a dry run without --yes",
    examples: [
      ['output/example.com --to ../quarantine', 'Print the files that would be moved'],
      ['output/example.com --to ../quarantine --yes', 'Move them, and restore any that the site needs'],
    ],
    isResumable: true,
  },
  {
    name: 'restore',
    operands: '<directory> [path]...',
    describe: 'Move quarantined files back',
    examples: [
      ['output/example.com', 'Restore every file'],
      ['output/example.com img/logo.png downloads', 'Restore one file and one directory'],
    ],
    isResumable: true,
  },
  {
    name: 'login',
    operands: '<url>',
    describe: 'Log in to a site in a browser window, and save its cookies for --cookies',
    examples: [['https://example.com/ --save login.json', 'Write a file that only you can read']],
  },
  {
    name: 'robots',
    operands: '<url>...',
    describe: 'Show whether robots.txt allows a URL, and by which line',
    examples: [['https://example.com/search --user-agent Googlebot', 'Test the rules for another user agent']],
  },
  {
    name: 'serve',
    operands: '',
    describe: 'Serve the HTTP API and the live dashboard',
    examples: [
      ['--port 3000', 'Open the dashboard at http://127.0.0.1:3000/'],
      ['--host 0.0.0.0', 'Serve other machines, with the token in LINKLEDGER_TOKEN'],
    ],
  },
  {
    name: 'worker',
    operands: '',
    describe: 'Make requests for the runs that use the same --queue',
    examples: [['--queue redis://redis.example.com', 'Serve every check and crawl on that Redis server']],
  },
  {
    name: 'status',
    operands: '<directory>',
    describe: 'Show the progress of a run',
    examples: [['output/links', 'Inspect a run from another terminal']],
  },
  {
    name: 'export',
    operands: '<directory>',
    describe: 'Write the outputs of a finished, running or killed run',
    examples: [['output/links --format jsonl', 'Add results.jsonl']],
  },
];

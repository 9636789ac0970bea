import { existsSync, statSync } from 'node:fs';
import { startCheck } from '../../commands/check.js';
import { parseInputUrl } from '../../input/url-parser.js';
import { UsageError } from '../../util/errors.js';
import type { CommandInvocation } from '../commands.js';
import { runCommand } from '../run-command.js';

export function run(invocation: CommandInvocation): Promise<number> {
  const [list = ''] = invocation.operands;
  assertIsNotSourceFile(list);
  assertIsNotSite(list);
  return runCommand(invocation, (options, environment) => startCheck(list, options, environment).finish());
}

/** Throws UsageError, suggesting `crawl`, if `list` is a directory or a URL. */
function assertIsNotSite(list: string): void {
  const hint = `check takes a list of URLs. For a site's links, write: linkledger crawl ${list}`;
  if (existsSync(list)) {
    if (statSync(list).isDirectory()) throw new UsageError(`${list} is a directory, and ${hint}`);
  } else if (parseInputUrl(list).kind === 'web') throw new UsageError(`There is no such file as ${list}, and ${hint}`);
}

/** Throws UsageError, suggesting `scan`, if `list` has the extension of Markdown, whose words would be taken for hosts. */
function assertIsNotSourceFile(list: string): void {
  if (!/\.(?:mdx?|markdown)$/i.test(list) || list.includes('://')) return;
  throw new UsageError(`check takes a list of URLs. For the links in Markdown, write: linkledger scan ${list}`);
}

import { UsageError } from '../util/errors.js';
import { percentDecode } from '../util/url.js';
import { ISSUES } from './issue.js';
import { isProblemVerdict, type Problem } from './problem.js';

/** What a baseline records of a problem. It has no line number, so it still matches when lines move. */
export type BaselineKey = Pick<Problem, 'page' | 'subject'> & { condition: string };

const HEADER = '# Known problems, one per line: kind, page, subject. linkledger --update-baseline rewrites this file.';
const NO_PAGE = '-';

/** Formats the line of a baseline file: three fields separated by spaces, of which only the last may contain any. */
export function formatBaselineEntry({ condition, page, subject }: BaselineKey): string {
  return collapseWhitespace(`${condition} ${page.replace(/\s/g, encodeURIComponent) || NO_PAGE} ${subject}`);
}

/** Splits a line of a baseline file. `page` is percent-decoded if it is a path. */
export function parseBaselineEntry(entry: string): BaselineKey {
  const [condition = '', page = NO_PAGE, ...words] = entry.split(' ');
  const decodedPage = page.includes('://') ? page : percentDecode(page);
  return { condition, page: page === NO_PAGE ? '' : decodedPage, subject: words.join(' ') };
}

/** Returns the entries that make a problem known. A link that is known as broken stays known under any verdict. */
export function listMatchingEntries(key: BaselineKey): string[] {
  const entry = formatBaselineEntry(key);
  return isProblemVerdict(key.condition) ? [entry, formatBaselineEntry({ ...key, condition: 'broken' })] : [entry];
}

/**
 * Returns the entries in the `lines` of the baseline file at `path`.
 *
 * @throws {UsageError} If a line is not an entry, so that another kind of file is never overwritten.
 */
export function parseBaseline(lines: readonly { line: number; text: string }[], path: string): string[] {
  return lines.map(({ line, text }) => {
    const entry = collapseWhitespace(text);
    const { condition } = parseBaselineEntry(entry);
    const isCondition = isProblemVerdict(condition) || [...ISSUES, 'orphans'].includes(condition);
    if (isCondition && entry.includes(' ')) return entry;
    throw new UsageError(`Line ${line} of --baseline ${path} is not a baseline entry, such as "broken a.md b.md".`);
  });
}

/** Formats a baseline file. The order does not depend on the locale. */
export function formatBaseline(entries: Iterable<string>): string {
  return `${[HEADER, ...[...new Set(entries)].sort()].join('\n')}\n`;
}

function collapseWhitespace(text: string): string {
  return text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
}

import { createRequire } from 'node:module';
import { matchesWildcardParts } from '../../util/wildcard.js';
import type { Rule } from './robots-txt.js';

interface ParsedRobots {
  isDisallowed(url: string): boolean | undefined;
}

// The package's types declare an ES default export, which its CommonJS code does not have.
const robotsParser: (url: string, text: string) => ParsedRobots = createRequire(import.meta.url)('robots-parser');

const ORIGIN = 'http://robots.invalid';
/** Prepended to the path and the pattern, since robots-parser would drop a `?` at the end of a path. */
const QUERY_PREFIX = '/?';
/** robots-parser needs up to `pattern.length * path.length` steps for a rule with wildcards. */
const MAX_PARSER_STEPS = 1_000_000;
/** The array entries and string headers of one rule, excluding its characters. */
const BYTES_PER_RULE = 64;

/** Stores a group's rules in parallel arrays: a file may have 50,000, and objects need several times the memory. */
export class RuleMatcher {
  /** Approximate memory use. */
  readonly bytes: number;
  readonly #patterns: string[];
  /** For each pattern, a substring of every matching path. It cheaply excludes nearly all patterns. */
  readonly #requiredSubstrings: string[];
  readonly #allows: Uint8Array;
  readonly #lines: Uint32Array;
  readonly #starts: Uint32Array;

  constructor(rules: readonly Rule[]) {
    const sorted = rules.toSorted((a, b) => b.pattern.length - a.pattern.length || Number(b.allow) - Number(a.allow));
    this.#patterns = sorted.map(({ pattern }) => pattern);
    this.#requiredSubstrings = this.#patterns.map(findLongestLiteral);
    this.#allows = new Uint8Array(sorted.map(({ allow }) => Number(allow)));
    this.#lines = new Uint32Array(sorted.map(({ line }) => line));
    this.#starts = new Uint32Array(sorted.map(({ start }) => start));
    this.bytes = rules.reduce((sum, { pattern }) => sum + BYTES_PER_RULE + pattern.length, 0);
  }

  /** Returns the longest rule that matches the normalized `path`. Allow wins a tie. */
  findDecidingRule(path: string): Omit<Rule, 'pattern'> | undefined {
    if (path === '/robots.txt') return undefined;
    const index = this.#requiredSubstrings.findIndex(
      (substring, ruleIndex) => path.includes(substring) && matchesRule(path, this.#patterns[ruleIndex] ?? ''),
    );
    if (index < 0) return undefined;
    return { allow: this.#allows[index] === 1, line: this.#lines[index] ?? 0, start: this.#starts[index] ?? 0 };
  }
}

function findLongestLiteral(pattern: string): string {
  return pattern.split(/[*$]/).reduce((longest, literal) => (literal.length > longest.length ? literal : longest));
}

/** Matches in one pass over `path`. A pattern without a final `$` has an implicit trailing wildcard. */
function matchesPattern(path: string, pattern: string): boolean {
  return matchesWildcardParts(path, (pattern.endsWith('$') ? pattern.slice(0, -1) : `${pattern}*`).split('*'));
}

/**
 * robots-parser contributes exactly one step: it confirms each rule that `matchesPattern` accepts, so a rule applies
 * only if both implementations agree. It does not parse the file, select the group or rank the rules, because it
 * ignores the misspelt directives that `parseRobots` accepts, does not normalize escapes as `normalizePath` does, and
 * needs quadratic time for a pattern with wildcards.
 */
function matchesRule(path: string, pattern: string): boolean {
  if (!matchesPattern(path, pattern)) return false;
  // Above `MAX_PARSER_STEPS`, the result of `matchesPattern` is used unconfirmed.
  if (pattern.includes('*') && pattern.length * path.length > MAX_PARSER_STEPS) return true;
  const parsed = robotsParser(ORIGIN, `User-agent: *\nDisallow: ${QUERY_PREFIX}${pattern}`);
  return parsed.isDisallowed(ORIGIN + QUERY_PREFIX + path) === true;
}

/**
 * Returns the lowercase product token of `agent`. A browser-style header has it in a comment, as in `Mozilla/5.0
 * (compatible; ExampleBot/1.0)`.
 */
export function getProductToken(agent: string): string {
  const match = /^mozilla\//i.test(agent)
    ? (/compatible; *(?!MSIE)([\w-]+)/i.exec(agent) ??
      /(?<![\w/.-])([\w-]*(?:bot|crawler|spider|linkledger)[\w-]*)/i.exec(agent))
    : null;
  return (match?.[1] ?? /^[\w-]*/.exec(agent.trim())?.[0] ?? '').toLowerCase();
}

/**
 * Normalizes `path` for comparison as in RFC 9309: unreserved characters are unescaped, and characters that may be
 * written either way are escaped. `*` and `$` are escaped too, which is how a rule matches them literally.
 */
export function normalizePath(path: string): string {
  return path.replace(/%[\dA-Fa-f]{2}|[^\w.~/?=&:@!()+,;-]/gu, (text) => {
    if (text.length < 3) return Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
    const character = String.fromCharCode(Number.parseInt(text.slice(1), 16));
    return /[\w.~-]/.test(character) ? character : text.toUpperCase();
  });
}

/** Like `normalizePath`, but keeps the wildcards `*` and a final `$`. */
export function normalizePattern(pattern: string): string {
  const anchor = pattern.endsWith('$') ? '$' : '';
  const literals = pattern.slice(0, pattern.length - anchor.length).split(/\*+/);
  return literals.map(normalizePath).join('*') + anchor;
}

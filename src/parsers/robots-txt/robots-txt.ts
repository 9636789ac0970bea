import { maskText } from '../text.js';
import { getProductToken, normalizePath, normalizePattern, RuleMatcher } from './rule-matcher.js';

export { getProductToken };

/** The rules of one robots.txt for one user agent. */
export interface RobotsRules {
  /** `url` must be absolute. Its origin is ignored. */
  allows(url: string): boolean;
  /** `line` is null, and `rule` empty, when no rule applies. */
  explain(url: string): { allowed: boolean; line: number | null; rule: string };
  /** 0 if there is no Crawl-delay. */
  crawlDelayMs: number;
  sitemaps: string[];
  /** Approximate memory use. */
  bytes: number;
}

export interface Rule {
  allow: boolean;
  /** The result of `normalizePattern`. */
  pattern: string;
  line: number;
  /** The offset of the rule's line in the file. */
  start: number;
}

/** The merged directives for one user agent. */
interface Group {
  rules: Rule[];
  crawlDelayMs: number;
}

/** RFC 9309 requires crawlers to parse at least this many bytes. */
export const MAX_ROBOTS_BYTES = 500 * 1024;

/** A URL that parsing and normalization would not change. */
const NORMALIZED_URL = /^https?:\/\/[\w.:-]+(\/[\w.~/?=&:@!()+,;-]*)$/;

/** Also accepts the typing errors that major crawlers accept: a missing colon, `user agent`, `disalow`. */
const DIRECTIVE = /^(user[ -]?agent|allow|dis{1,2}al{1,2}ow|crawl-?delay|site-?map)(?:\s*:|\s+(?=\S+$))(.*)$/is;
/** Also matches a mark that was decoded to replacement characters. */
const BYTE_ORDER_MARK = /^[\uFEFF\uFFFD]*/;
/** White space in RFC 9309 is the space and the tab alone. */
const BEFORE_COMMENT = /^[ \t]*([^#\r\n]*)/;

/**
 * Parses a robots.txt.
 *
 * @param agent A product token or a complete User-Agent header.
 */
export function parseRobots(robotsText: string, agent: string): RobotsRules {
  const text = truncateToLimit(robotsText);
  const { rules, crawlDelayMs, sitemaps } = parseGroup(text, getProductToken(agent));
  const matcher = new RuleMatcher(rules);
  const hasDisallowRule = rules.some((rule) => !rule.allow);
  return {
    allows: (url) => !hasDisallowRule || (matcher.findDecidingRule(getRequestPath(url))?.allow ?? true),
    explain(url) {
      const rule = matcher.findDecidingRule(getRequestPath(url));
      return { allowed: rule?.allow ?? true, line: rule?.line ?? null, rule: rule ? readLine(text, rule.start) : '' };
    },
    crawlDelayMs,
    sitemaps,
    bytes: matcher.bytes + 2 * text.length,
  };
}

/** Returns true if `robotsText` allows `agent` to fetch `url`. */
export function robotsAllows(robotsText: string, url: string, agent: string): boolean {
  return parseRobots(robotsText, agent).allows(url);
}

/** A line that crosses `MAX_ROBOTS_BYTES` is dropped, since a partial path would disallow more than intended. */
function truncateToLimit(text: string): string {
  if (Buffer.byteLength(text) <= MAX_ROBOTS_BYTES) return text;
  const prefix = Buffer.from(text.slice(0, MAX_ROBOTS_BYTES + 1)).toString('utf8', 0, MAX_ROBOTS_BYTES + 1);
  return prefix.slice(0, Math.max(prefix.lastIndexOf('\n'), prefix.lastIndexOf('\r'), 0));
}

function getRequestPath(url: string): string {
  const path = NORMALIZED_URL.exec(url)?.[1];
  if (path !== undefined && !path.includes('/.')) return path;
  const parsed = URL.parse(url, 'http://robots.invalid');
  if (!parsed) return '/';
  parsed.hash = '';
  // `search` is empty for a bare `?`, which rules such as `/*?` are written to catch.
  return normalizePath(parsed.pathname + (parsed.href.endsWith('?') ? parsed.search || '?' : parsed.search));
}

/** Merges the groups that match the product `token` or, if there are none, the groups for `*`. */
function parseGroup(text: string, token: string): Group & { sitemaps: string[] } {
  const agentGroup: Group = { rules: [], crawlDelayMs: 0 };
  const wildcardGroup: Group = { rules: [], crawlDelayMs: 0 };
  const sitemaps: string[] = [];
  // Only a rule ends a sequence of User-agent lines (RFC 9309, 2.2.4), but a Crawl-delay applies to the agents directly
  // above it.
  const ruleGroups = new Set<Group>();
  const delayGroups = new Set<Group>();
  let hasAgentGroup = false;
  let isAfterRule = false;
  let isAfterDelay = false;

  for (const { key, value, line, start } of parseDirectives(text)) {
    if (key.startsWith('user')) {
      if (isAfterRule) ruleGroups.clear();
      if (isAfterRule || isAfterDelay) delayGroups.clear();
      isAfterRule = isAfterDelay = false;
      const group = /^\*(?:\s|$)/.test(value)
        ? wildcardGroup
        : matchesProductToken(value, token)
          ? agentGroup
          : undefined;
      if (!group) continue;
      ruleGroups.add(group);
      delayGroups.add(group);
      hasAgentGroup ||= group === agentGroup;
    } else if (key.startsWith('site')) {
      if (value !== '') sitemaps.push(maskText(value));
    } else if (key.startsWith('crawl')) {
      isAfterDelay = true;
      if (!/^(?:\d{1,12}(?:\.\d*)?|\.\d+)$/.test(value)) continue;
      for (const group of delayGroups) group.crawlDelayMs = Math.round(Number(value) * 1000);
    } else {
      isAfterRule = true;
      if (value === '' || ruleGroups.size === 0) continue;
      const rule = { allow: key === 'allow', pattern: normalizePattern(value), line, start };
      for (const group of ruleGroups) group.rules.push(rule);
    }
  }
  return { ...(hasAgentGroup ? agentGroup : wildcardGroup), sitemaps };
}

/** Returns the line at offset `start`, without its comment. */
function readLine(text: string, start: number): string {
  return BEFORE_COMMENT.exec(text.slice(start))?.[1]?.trimEnd() ?? '';
}

function* parseDirectives(text: string): Generator<{ key: string; value: string; line: number; start: number }> {
  let start = BYTE_ORDER_MARK.exec(text)?.[0].length ?? 0;
  let line = 1;
  for (const lineEnd of text.matchAll(/\r\n|\r|\n|$/g)) {
    const [, key, value = ''] = DIRECTIVE.exec(readLine(text, start)) ?? [];
    if (key !== undefined) yield { key: key.toLowerCase(), value: value.trim(), line, start };
    start = lineEnd.index + lineEnd[0].length;
    line++;
  }
}

/** RFC 9309 ends a token before a digit, but real crawlers have names such as MJ12bot, so both forms match. */
function matchesProductToken(value: string, token: string): boolean {
  const name = getProductToken(value);
  return token !== '' && (name === token || name.split(/\d/, 1)[0] === token);
}

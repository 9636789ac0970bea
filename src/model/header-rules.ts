import { UsageError } from '../util/errors.js';
import { listHostPatterns } from './host-rules.js';

/** One `--header` value. Without `host`, it applies to every host. */
export interface HeaderRule {
  /** A hostname, with a port if the rule applies only to that port; or, from `hosts`, `*.` and a suffix. */
  host?: string | undefined;
  /** In lower case. */
  name: string;
  value: string;
  /** Whether a credential may be sent over http. Default: `FetchOptions.allowCleartext` of the request. */
  allowCleartext?: boolean | undefined;
}

type RulesByHost = Map<string | undefined, (HeaderRule & { order: number })[]>;

/** A crawl has rules for each of its sites, so scanning all rules for each request would be quadratic. */
const indexCache = new WeakMap<readonly HeaderRule[], RulesByHost>();

/** Returns true if the header looks like a credential. False positives are preferred to false negatives. */
export function isCredentialHeader({ name, value }: HeaderRule): boolean {
  return (
    /auth|cookie|token|key|secret|session|passw|credential|signature|jwt|bypass|access|csrf|login/.test(name) ||
    /^(basic|bearer|digest|token) /i.test(value)
  );
}

/**
 * Validates the rules of a run that contacts many hosts.
 *
 * @throws UsageError if a credential header has no `host`.
 */
export function assertCredentialsHaveHost(rules: readonly HeaderRule[]): void {
  const name = rules.find((rule) => !rule.host && isCredentialHeader(rule))?.name;
  if (!name) return;
  throw new UsageError(
    `--header ${name} looks like a credential, and would go to every host. Write 'HOST=${name}: …'.`,
  );
}

/** Returns the headers, as alternating names and values, that `rules` add to a request for `url`. */
export function getRuleHeaders(rules: readonly HeaderRule[], url: URL, allowCleartext: boolean): string[] {
  if (rules.length === 0) return [];
  const hosts = new Set([
    undefined,
    ...listHostPatterns(url.host),
    `${url.host}:${url.protocol === 'https:' ? 443 : 80}`,
  ]);
  const index = indexCache.get(rules) ?? indexRulesByHost(rules);
  const allowsCredentials = (rule: HeaderRule) => url.protocol === 'https:' || (rule.allowCleartext ?? allowCleartext);
  return [...hosts]
    .flatMap((host) => index.get(host) ?? [])
    .sort((left, right) => left.order - right.order)
    .filter((rule) => allowsCredentials(rule) || !isCredentialHeader(rule))
    .flatMap(({ name, value }) => [name, value]);
}

function indexRulesByHost(rules: readonly HeaderRule[]): RulesByHost {
  const index: RulesByHost = new Map();
  for (const [order, rule] of rules.entries())
    index.set(rule.host, [...(index.get(rule.host) ?? []), { ...rule, order }]);
  indexCache.set(rules, index);
  return index;
}

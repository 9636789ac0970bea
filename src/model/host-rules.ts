import type { HeaderRule } from './header-rules.js';

/** The limits that an entry of `hosts` overrides. They are serializable. Durations are in milliseconds. */
export interface HostLimits {
  /** A host name, optionally with a port, or `*.` and a suffix. */
  pattern: string;
  perHost?: number | undefined;
  delay?: number | undefined;
  timeout?: number | undefined;
  accept?: number[] | undefined;
}

/** One entry of `hosts`. */
export interface HostRule extends HostLimits {
  header: HeaderRule[];
  /** Regular expression sources. */
  exclude: string[];
}

/** Returns the patterns that match `host`, which may have a port, from the most specific to the least. */
export function listHostPatterns(host: string): string[] {
  const hostname = host.replace(/:\d+$/, '');
  const wildcards = [...hostname.matchAll(/\./g)].map(({ index }) => `*${hostname.slice(index)}`);
  return [host, hostname, ...wildcards];
}

/** Returns the value of `key` in the most specific of `rules` that matches `host` and sets that key. */
export function findHostLimit<Key extends keyof HostLimits>(
  rules: readonly HostLimits[] | undefined,
  host: string,
  key: Key,
): HostLimits[Key] | undefined {
  if (!rules?.length) return undefined;
  return listHostPatterns(host)
    .map((pattern) => rules.find((rule) => rule.pattern === pattern)?.[key])
    .find((value) => value !== undefined);
}

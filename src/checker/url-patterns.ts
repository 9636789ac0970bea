import { unescape as percentDecode } from 'node:querystring';
import { getRuleHeaders, type HeaderRule, isCredentialHeader } from '../model/header-rules.js';
import type { Classification } from '../model/result.js';
import {
  hasActionKeyword,
  hasAuthenticatedActionKeyword,
  hasOneTimeLinkKeyword,
  isAuthenticatedAction,
  isOneTimeLink,
} from './action-urls.js';

interface PatternSettings {
  include: readonly string[];
  exclude: readonly string[];
}

/** The classification of a URL that matches `isAuthenticatedAction`. */
export const AUTHENTICATED_ACTION: Classification = {
  verdict: 'skipped',
  reason: 'action',
  detail: 'A request with credentials might change data, such as delete or cancel. --include can name it.',
};
const ONE_TIME_LINK: Classification = {
  verdict: 'skipped',
  reason: 'action',
  detail: 'A request might use this one-time link, such as unsubscribe or confirm. --include can name it.',
};
const MATCH_ALL_PATTERN = /^\^?\.[*+]?\$?$/;

/** The compiled `--include` and `--exclude` patterns. */
export class UrlPatterns {
  readonly #excludePatterns: RegExp[];
  readonly #includePatterns: RegExp[];
  readonly #actionPatterns: RegExp[];

  /** An `include` pattern for which `isActionPattern` returns true allows actions and does not narrow the run. */
  constructor({ include, exclude }: PatternSettings, isActionPattern: (pattern: string) => boolean) {
    const compilePatterns = (patterns: readonly string[]) => patterns.map((pattern) => new RegExp(pattern));
    this.#excludePatterns = compilePatterns(exclude);
    this.#includePatterns = compilePatterns(include.filter((pattern) => !isActionPattern(pattern)));
    this.#actionPatterns = compilePatterns(include.filter(isActionPattern));
  }

  isExcluded(url: URL): boolean {
    return matchesAny(this.#excludePatterns, url);
  }

  isIncluded(url: URL): boolean {
    return this.#includePatterns.length === 0 || matchesAny(this.#includePatterns, url) || this.allowsAction(url);
  }

  allowsAction(url: URL): boolean {
    return matchesAny(this.#actionPatterns, url);
  }
}

/** The part of a login session that the action rule needs. */
export interface SessionScope {
  hasCredentials(url: URL): boolean;
}

/** Returns a predicate for whether `headerRules` or `session` add a credential to a request for a URL. */
export function createCredentialMatcher(
  headerRules: readonly HeaderRule[],
  session?: SessionScope,
): (url: URL) => boolean {
  const credentialRules = headerRules.filter(isCredentialHeader);
  return (url) => session?.hasCredentials(url) || getRuleHeaders(credentialRules, url, true).length > 0;
}

/**
 * Returns the filter for the URLs of a list and their redirect targets. The filter returns a `skipped` classification
 * for a URL that must not be requested. `hasUserinfo` is true if the row has credentials of its own.
 */
export function createListFilter(
  settings: PatternSettings,
  headerRules: readonly HeaderRule[],
  session?: SessionScope,
): (url: URL, hasUserinfo?: boolean, isRedirect?: boolean) => Classification | undefined {
  const hasCredentials = createCredentialMatcher(headerRules, session);
  const isAuthenticated = session !== undefined || headerRules.some(isCredentialHeader);
  const patterns = new UrlPatterns(
    settings,
    (pattern) =>
      MATCH_ALL_PATTERN.test(pattern) ||
      hasActionKeyword(pattern) ||
      hasOneTimeLinkKeyword(pattern) ||
      (isAuthenticated && hasAuthenticatedActionKeyword(pattern)),
  );
  return (url, hasUserinfo = false, isRedirect = false) => {
    if (patterns.isExcluded(url)) return createExclusion('--exclude');
    if (!isRedirect && !patterns.isIncluded(url)) return createExclusion('--include');
    if (patterns.allowsAction(url)) return undefined;
    if (isOneTimeLink(url)) return ONE_TIME_LINK;
    return (hasUserinfo || hasCredentials(url)) && isAuthenticatedAction(url) ? AUTHENTICATED_ACTION : undefined;
  };
}

function createExclusion(option: string): Classification {
  return { verdict: 'skipped', reason: 'excluded', detail: `Excluded by ${option}.` };
}

/** Users write a pattern for the whole URL or for its path, with or without percent-encoding, so all four are tested. */
function matchesAny(patterns: readonly RegExp[], { href, origin }: URL): boolean {
  if (patterns.length === 0) return false;
  const variants = [href, href.slice(origin.length)].flatMap((text) => [text, percentDecode(text)]);
  return patterns.some((pattern) => variants.some((text) => pattern.test(text)));
}

import { unescape as percentDecode } from 'node:querystring';
import {
  hasActionKeyword,
  hasAuthenticatedActionKeyword,
  isActionUrl,
  isAuthenticatedAction,
  isSessionAction,
} from '../checker/action-urls.js';
import {
  AUTHENTICATED_ACTION,
  createCredentialMatcher,
  type SessionScope,
  UrlPatterns,
} from '../checker/url-patterns.js';
import { createDirectoryMatcher } from '../file-sources/file-path.js';
import { type HeaderRule, isCredentialHeader } from '../model/header-rules.js';
import type { Classification, REASONS } from '../model/result.js';
import type { GapKind } from '../model/summary.js';
import { isImageUrl } from '../parsers/file-types.js';
import { getExtension } from '../util/url.js';
import type { CrawlSettings } from './crawl-context.js';
import type { Scope } from './scope.js';

type FilterSettings = Pick<
  CrawlSettings,
  'include' | 'exclude' | 'excludeHashUrls' | 'excludeImages' | 'external' | 'ignoreDirs' | 'ignoreTypes'
>;

/** Why a URL is not requested. */
export interface SkipReason {
  classification: Classification;
  /** The coverage gap to record if the URL is one of the site's pages. */
  gapKind?: GapKind | undefined;
}

/** Creates a skip reason with the verdict `skipped`. */
export function createSkipReason(
  reason: (typeof REASONS.skipped)[number],
  detail: string,
  gapKind?: GapKind,
): SkipReason {
  return { classification: { verdict: 'skipped', reason, detail }, gapKind };
}

const INVALID_URL: SkipReason = {
  classification: { verdict: 'invalid', reason: 'not_a_url', detail: 'This is not a valid URL.' },
};

const ACTION_DETAIL = 'A request might have a side effect, such as logging out or deleting. Use --include to check it.';

/** The filters that depend only on the URL, not on how it was discovered. */
export class UrlFilter {
  readonly #settings: FilterSettings;
  readonly #patterns: UrlPatterns;
  readonly #hasCredentials: (url: URL) => boolean;
  readonly #isIgnoredDirectory: (path: string) => boolean;

  constructor(settings: FilterSettings, headerRules: readonly HeaderRule[], session?: SessionScope) {
    const isAuthenticated = session !== undefined || headerRules.some(isCredentialHeader);
    this.#settings = settings;
    this.#patterns = new UrlPatterns(
      settings,
      (pattern) => hasActionKeyword(pattern) || (isAuthenticated && hasAuthenticatedActionKeyword(pattern)),
    );
    this.#hasCredentials = createCredentialMatcher(headerRules, session);
    this.#isIgnoredDirectory = createDirectoryMatcher(settings.ignoreDirs);
  }

  /** Returns why `url` is skipped, or undefined if it passes every filter. `url` is null if it could not be parsed. */
  getSkipReason(url: URL | null, scope: Scope): SkipReason | undefined {
    if (!url) return INVALID_URL;
    if (!/^https?:$/.test(url.protocol))
      return createSkipReason('unsupported_scheme', 'Only http: and https: URLs are checked.');
    const isOwnHost = scope.isOwnHost(url);
    const flag = this.#findExcludingFlag(url, isOwnHost);
    if (flag) return createSkipReason('excluded', `Excluded by ${flag}.`, 'excluded');
    if (!isOwnHost && !this.#settings.external) {
      const missingBasePath = scope.directory?.classifyMissingBasePath(url);
      return missingBasePath
        ? { classification: missingBasePath }
        : createSkipReason('external', 'It is on another site.', 'excluded');
    }
    return isOwnHost && scope.isLocalDirectory ? undefined : this.#checkAction(url);
  }

  /**
   * Returns why a page in a browser may not request `url`. The options that select pages, such as --include, do not
   * apply, since a selected page needs its scripts and data.
   */
  getResourceSkipReason(url: URL, scope: Scope, isPageOrigin: boolean): SkipReason | undefined {
    if (this.#patterns.isExcluded(url)) return createSkipReason('excluded', 'Excluded by --exclude.');
    const isOwnHost = scope.isOwnHost(url);
    if (!isOwnHost && !isPageOrigin && !this.#settings.external)
      return createSkipReason('external', 'Excluded by --no-external.');
    return isOwnHost && scope.isLocalDirectory ? undefined : this.#checkAction(url);
  }

  #checkAction(url: URL): SkipReason | undefined {
    const isSkipped = isActionUrl(url) && !this.#patterns.allowsAction(url);
    const classification = isSkipped
      ? createSkipReason('action', ACTION_DETAIL).classification
      : this.checkAuthenticatedAction(url);
    // The URL may be an ordinary page that only looks like an action.
    return classification && { classification, gapKind: isSessionAction(url) ? undefined : 'unread' };
  }

  /** Returns a `skipped` classification if a request for `url` would carry credentials and may change data. */
  checkAuthenticatedAction(url: URL, hasUserinfo = false): Classification | undefined {
    const isUnsafe = (hasUserinfo || this.#hasCredentials(url)) && isAuthenticatedAction(url);
    return isUnsafe && !this.#patterns.allowsAction(url) ? AUTHENTICATED_ACTION : undefined;
  }

  #findExcludingFlag(url: URL, isOwnHost: boolean): string | undefined {
    const { ignoreTypes, ignoreDirs, excludeHashUrls, excludeImages } = this.#settings;
    if (this.#patterns.isExcluded(url)) return '--exclude';
    if (ignoreTypes.includes(getExtension(url.pathname))) return '--ignore-types';
    // Only the URL of a hash route has a fragment.
    if (excludeHashUrls && url.hash) return '--exclude-hash-urls';
    if (excludeImages && isImageUrl(url)) return '--exclude-images';
    if (isOwnHost && ignoreDirs.length > 0 && listDirectoryPaths(url).some(this.#isIgnoredDirectory))
      return '--ignore-dirs';
    return isOwnHost && !this.#patterns.isIncluded(url) ? '--include' : undefined;
  }
}

/** Returns `a`, `a/b` and `a/b/c` for `/a/b/c`, whose last segment may be a directory too. */
function listDirectoryPaths({ pathname }: URL): string[] {
  const segments = percentDecode(pathname).split('/').filter(Boolean);
  return segments.map((_, index) => segments.slice(0, index + 1).join('/'));
}

import { LRUCache } from 'lru-cache';
import type { QueryContext } from '../../storage/query.js';
import { type SitePage, SitePages } from '../../storage/site-pages.js';
import type { PageChecker, PageRule } from '../audit-rule.js';

/** A language of ISO 639-1, optionally with a script of ISO 15924 and a region of ISO 3166-1. */
const LANGUAGE_TAG = /^([a-z]{2})(?:-([a-z]{4}))?(?:-([a-z]{2}))?$/i;
/** `Intl` has names for these codes, but ISO 3166-1 only reserves them. */
const RESERVED_REGION = /^(?:EU|EZ|QO|UK|UN|XA|XB|ZZ)$/i;
const MAX_CACHED_ENTRIES = 2000;

export const hreflangInvalid: PageRule = {
  code: 'hreflang_invalid',
  severity: 'error',
  description:
    'An `hreflang` is not `x-default` or a two-letter language with an optional script and country, or its URL is relative.',
  why: 'Search engines ignore the annotation, and may show visitors the wrong language.',
  fix: 'Use a code such as en or en-GB, and an absolute URL.',
  subject: 'page',
  createPageChecker() {
    const validityByTag = new LRUCache<string, boolean>({ max: MAX_CACHED_ENTRIES, memoMethod: isValidHreflang });
    return {
      check({ metadata: { content, noindex } }) {
        if (noindex || !content) return [];
        const details = content.alternates.flatMap(([tag, , isAbsolute]) => {
          if (!validityByTag.memo(tag))
            return `The hreflang "${tag}" is not a language code that search engines accept.`;
          return isAbsolute ? [] : `The URL for the hreflang "${tag}" is not absolute.`;
        });
        return [...new Set(details)];
      },
    };
  },
};

export const hreflangNoReturn: PageRule = {
  code: 'hreflang_no_return',
  severity: 'warning',
  description: 'A crawled page that this one names with `hreflang` has no `hreflang` link back to it.',
  why: 'Search engines ignore language versions that do not name each other.',
  fix: 'List every language version on each of them.',
  subject: 'page',
  createPageChecker: createReturnLinkChecker,
};

/** Returns true if search engines accept `tag` as the value of `hreflang`. */
export function isValidHreflang(tag: string): boolean {
  if (tag.toLowerCase() === 'x-default') return true;
  const [, language, script, region] = LANGUAGE_TAG.exec(tag) ?? [];
  return (
    language !== undefined &&
    isKnownCode('language', language) &&
    (!script || isKnownCode('script', script.charAt(0).toUpperCase() + script.slice(1).toLowerCase())) &&
    (!region || (!RESERVED_REGION.test(region) && isKnownCode('region', region.toUpperCase())))
  );
}

function isKnownCode(type: 'language' | 'script' | 'region', code: string): boolean {
  return new Intl.DisplayNames('en', { type, fallback: 'none' }).of(code) !== undefined;
}

function createReturnLinkChecker({ getReader }: QueryContext): PageChecker {
  const pages = getReader(SitePages);
  const pagesByUrl = new LRUCache<string, SitePage | false>({
    max: MAX_CACHED_ENTRIES,
    memoMethod: (url) => pages.findPage(url) ?? false,
  });

  function lacksReturnLink(page: SitePage, alternateUrl: string): boolean {
    const alternate = alternateUrl !== page.url && pagesByUrl.memo(alternateUrl);
    if (!alternate || alternate.id === page.id || !alternate.isComplete || !alternate.metadata.content) return false;
    const returnUrls = alternate.metadata.content.alternates.map(([, url]) => url);
    if (returnUrls.includes(page.url) || returnUrls.includes(page.metadata.canonical)) return false;
    return !returnUrls.some((url) => pages.getFinalResult(url)?.finalUrl === page.url);
  }

  return {
    check(page) {
      if (!page.isIndexable) return [];
      const alternateUrls = new Set(page.metadata.content?.alternates.map(([, url]) => url));
      return [...alternateUrls]
        .filter((url) => lacksReturnLink(page, url))
        .map((url) => `It names ${url} with hreflang, but that page does not name it.`);
    },
  };
}

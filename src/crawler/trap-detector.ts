import type { CrawlStore } from './crawl-store.js';

/** No real site is this many links deep. */
const MAX_DEPTH = 5000;
const MAX_SEGMENTS = 40;
/** Matches segments repeated 3 times, as by a relative link on a catch-all route, or a short one repeated 5 times. */
const REPEATED_SEGMENTS = /((?:\/[^/]+){2,4}|\/[^/]{4,})\1\1(?:\/|$)|(\/[^/]*)\2{4}(?:\/|$)/;
const DATES = /(?<!\d)\d{4}[-/_]\d\d?(?:[-/_]\d\d?)?(?!\d)/g;
const CALENDAR_PATH = /(?<![a-z])(?:cal|[ck]alend[a-z]+|agenda)(?![a-z])/i;
/** Matches a query parameter that identifies a record, as a path segment does, rather than a view of it. */
const RECORD_PARAMETER =
  /^(?:(?!.*sess)(?:\w+[-_]|[a-z]{3,}|[cnpt])?id|p|title|slug|name|article|post|topic|product|item|node|path|file|doc)=|^t=\d{1,8}$|^page=\D/i;
const SESSION_PARAMETER = /[?&;](?:sid|\w*sess(?:ion)?_?id|oscsid|zenid|cfid|cftoken)=[^&;?]*/gi;
const MAX_SESSION_IDS = 5;
/** Matches `?` at any level of percent-encoding. A page that passes on a return URL adds one with every link. */
const QUERY_MARKS = /\?|%(?:25)*3f/gi;
const MAX_NESTED_QUERIES = 3;
/** The stored key under which URLs below duplicated pages are counted. */
const DUPLICATE_PAGE_PATTERN = 'echo';

/** The page that links to a URL. */
export interface Referrer {
  readonly urlId: number;
  readonly url: URL;
}

/** Lazily computed properties of one referrer. */
interface ReferrerAnalysis {
  referrer: Referrer;
  urlPattern?: string;
  duplicatesAncestor?: boolean;
}

type TrapStore = Pick<CrawlStore, 'sites' | 'pages'>;

/** Distinguishes crawler traps, which generate unbounded series of URLs, from large sites. */
export class TrapDetector {
  readonly #store: TrapStore;
  readonly #maxVariants: number;
  /** The links of a page arrive consecutively, so a cache of one entry is enough. */
  #lastAnalysis: ReferrerAnalysis | undefined;

  constructor(store: TrapStore, maxVariants: number) {
    this.#store = store;
    this.#maxVariants = maxVariants;
  }

  /** Returns why `url` appears to be in a trap, or undefined. Each call increments the stored variant counts. */
  detectTrap(siteId: number, url: URL, depth: number | null, referrer: Referrer | undefined): string | undefined {
    const { href, pathname, search } = url;
    if (pathname.split('/').length > MAX_SEGMENTS || REPEATED_SEGMENTS.test(pathname)) return 'Its path keeps growing.';
    if ((search.match(QUERY_MARKS)?.length ?? 0) > MAX_NESTED_QUERIES) return 'Its query keeps growing.';
    if (depth !== null && depth > MAX_DEPTH) return `It is more than ${MAX_DEPTH} links from the start.`;
    if (!referrer) return undefined;

    const countVariants = (pattern: string, increment: number) =>
      this.#store.sites.addVariants(siteId, pattern, increment);
    const urlWithoutSession = href.replace(SESSION_PARAMETER, '');
    if (urlWithoutSession !== href && countVariants(urlWithoutSession, 1) > MAX_SESSION_IDS) {
      return 'Its session id keeps changing.';
    }

    if (this.#lastAnalysis?.referrer !== referrer) this.#lastAnalysis = { referrer };
    const analysis = this.#lastAnalysis;
    const limitText = `over ${this.#maxVariants} variants of itself (--max-variants)`;
    if (this.#isBelowDuplicatePage(analysis, url) && countVariants(DUPLICATE_PAGE_PATTERN, 1) > this.#maxVariants) {
      return `Its path keeps growing: a page with relative links leads to ${limitText}.`;
    }
    const urlPattern = getUrlPattern(url);
    analysis.urlPattern ??= getUrlPattern(referrer.url);
    const isVariant = urlPattern === analysis.urlPattern;
    // A month that exceeds the limit must not be accepted later through the day pages that link to it.
    const mayBeUnbounded = isVariant || (containsDate(url) && containsDate(referrer.url));
    const exceedsLimit = mayBeUnbounded && countVariants(urlPattern, Number(isVariant)) > this.#maxVariants;
    return exceedsLimit ? `${pathname} leads to ${limitText}.` : undefined;
  }

  /** A catch-all route serves the same page in every directory, and its relative links create deeper directories. */
  #isBelowDuplicatePage(analysis: ReferrerAnalysis, { pathname }: URL): boolean {
    const { urlId, url } = analysis.referrer;
    const directory = url.pathname.slice(0, url.pathname.lastIndexOf('/') + 1);
    if (!pathname.startsWith(directory) || !pathname.includes('/', directory.length)) return false;
    analysis.duplicatesAncestor ??= this.#store.pages.hasSameLinksAsAny(urlId, listAncestorUrls(url));
    return analysis.duplicatesAncestor;
  }
}

/**
 * Returns a key that is equal for URLs that differ only in dates or view parameters. A page that repeatedly links to
 * its own pattern is a calendar, a search or a filter.
 */
function getUrlPattern({ host, pathname, search }: URL): string {
  const path = pathname.replace(/;[^/]*/g, '').replace(CALENDAR_PATH.test(pathname) ? /\d+/g : DATES, '0');
  const recordParameters = search.split(/[?&;]/).filter((parameter) => RECORD_PARAMETER.test(parameter));
  return `${host}${path}?${recordParameters.join('&')}`;
}

function containsDate({ pathname, search }: URL): boolean {
  return CALENDAR_PATH.test(pathname) || (pathname + search).search(DATES) >= 0 || /[?&](?:y|year)=/i.test(search);
}

/** Returns `/`, `/c`, `/a/` and `/a/c` for `/a/b/c`. */
function listAncestorUrls({ origin, pathname }: URL): string[] {
  const segments = pathname.split('/');
  const lastSegment = segments.pop();
  const directories = segments.slice(1).map((_, index) => `${origin}${segments.slice(0, index + 1).join('/')}/`);
  return directories.flatMap((directory) => [directory, directory + lastSegment]);
}

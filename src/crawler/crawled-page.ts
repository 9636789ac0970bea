import type { CheerioAPI } from 'cheerio';
import type { CheckResult } from '../checker/link-checker.js';
import { getResponseBody } from '../model/http.js';
import type { Link } from '../model/page.js';
import type { Result } from '../model/result.js';
import { decodePage } from '../parsers/encoding.js';
import { loadPage } from '../parsers/html/selectors.js';
import { toDisplayUrl } from '../util/schemeless-url.js';
import type { Site } from './sites.js';

/** A link on a crawled page. */
export interface CrawledLink {
  /** Absolute, without its fragment. */
  url: string;
  element: string;
  text: string;
  fragment: string | undefined;
}

/** A URL that a crawl has checked. Only the site's own HTML pages have a body. */
export interface CrawledPage extends Result {
  /** The URL as it was linked. `finalUrl` is the URL after redirects. */
  url: string;
  internal: boolean;
  /** A browser ran the page, so `title`, `body`, `links` and `$` come from its DOM. */
  rendered: boolean;
  /** Names are in lower case, and repeated headers are joined by a line feed. */
  headers: Record<string, string | undefined>;
  /** The HTML as text. */
  readonly body: string;
  readonly links: CrawledLink[];
  /** The page in cheerio, parsed on first access. */
  readonly $: CheerioAPI;
}

/** Creates the object that `crawl()` yields for `url`. `sites` are those that accepted the URL. */
export function createCrawledPage(
  url: string,
  { result, fetchResult }: CheckResult,
  sites: readonly Site[],
): CrawledPage {
  const response = fetchResult.finalResult.kind === 'response' ? fetchResult.finalResult : undefined;
  const bytes = response ? getResponseBody(response) : Buffer.alloc(0);
  const contentType = response?.headers['content-type'] ?? '';
  let $: CheerioAPI | undefined;
  return {
    ...result,
    url: toDisplayUrl(url),
    internal: sites.some(({ scope }) => scope.isInternal(fetchResult.url)),
    rendered: response?.rendering?.isRendered === true,
    headers: response?.headers ?? {},
    get body() {
      return decodePage(bytes, contentType);
    },
    get links() {
      const links: Link[] = JSON.parse(response?.page?.links ?? '[]');
      const targets = response?.page?.targets ?? [];
      return links.map(([targetIndex, element, text, fragment]) => ({
        url: targets[targetIndex] ?? '',
        element,
        text,
        fragment: fragment ?? undefined,
      }));
    },
    get $() {
      $ ??= loadPage(bytes, contentType);
      return $;
    },
  };
}

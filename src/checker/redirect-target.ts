import type { FetchResult } from '../downloader/middleware/redirect.js';
import { percentDecode, stripWwwPrefix } from '../util/url.js';

/** The path of a site's front page, with an optional language prefix and an optional index file name. */
export const FRONT_PAGE_PATH =
  /^(?:\/[a-z]{2}(?:[-_][a-z]{2})?)?\/?(?:(?:index|default|home|main|start)(?:\.\w+|\/)?)?$/i;

/** Returns the first URL of a redirect chain. */
export function getRequestedUrl({ hops, url }: Pick<FetchResult, 'hops' | 'url'>): URL {
  return hops[0]?.url ?? url;
}

/** Whether `url` is the page `requestedUrl` under another scheme, host name, letter case or trailing slash. */
export function hasSamePath(requestedUrl: URL, url: URL): boolean {
  return requestedUrl.pathname === url.pathname || normalizePath(requestedUrl.pathname) === normalizePath(url.pathname);
}

/** Whether `url` may be another page than `requestedUrl`, as opposed to its https, `www.` or trailing-slash form. */
export function isDifferentPage(requestedUrl: URL, url: URL): boolean {
  if (requestedUrl === url) return false;
  const isSameHost = stripWwwPrefix(requestedUrl.hostname) === stripWwwPrefix(url.hostname);
  return !isSameHost || !hasSamePath(requestedUrl, url) || requestedUrl.search !== url.search;
}

/** Whether a query value of `url` is a URL or path of `requestedUrl`, whatever the parameter's name. */
export function hasReturnParameter(requestedUrl: URL, url: URL): boolean {
  if (url.search === requestedUrl.search) return false;
  return [...url.searchParams.values()].some((value) =>
    [value, percentDecode(value), Buffer.from(value, 'base64').toString()].some((text) => {
      const target = /^(?:\/|https?:\/\/)/.test(text) ? URL.parse(text, requestedUrl.href) : null;
      return (
        target !== null &&
        stripWwwPrefix(target.hostname) === stripWwwPrefix(requestedUrl.hostname) &&
        hasSamePath(requestedUrl, target)
      );
    }),
  );
}

/** Returns the last path segment of `url`, decoded and in lower case, without its extension or path parameters. */
export function getPageName({ pathname }: URL): string {
  const path = pathname.replace(/;[^/]*/g, '').replace(/(?:\/(?:index|default))?\.\w{1,6}$/i, '');
  return percentDecode(path.split('/').findLast((segment) => segment !== '') ?? '').toLowerCase();
}

/** Returns the letters and digits of `text` without diacritics, in which a label and its URL slug are equal. */
export function toSlugKey(text: string): string {
  return text
    .normalize('NFD')
    .toLowerCase()
    .replace(/[^\p{L}\d]/gu, '');
}

function normalizePath(path: string): string {
  return percentDecode(path).toLowerCase().replace(/\/$/, '');
}

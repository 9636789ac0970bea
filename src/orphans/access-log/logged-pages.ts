import { lookup } from 'mime-types';
import { isActionUrl, isOneTimeLink } from '../../checker/action-urls.js';
import { getExtension } from '../../util/url.js';
import { isPage } from '../file-roles.js';

/** The query parameters that select a page. Any other may be a visitor's token or search, and is never sent or stored. */
const ROUTING_PARAMETER =
  /^(?:p|page|paged|pagename|cat|category|tag|title|option|view|article|node|product|post_type|lang|(?:page|post|attachment|article|cat|category|product|item|news|cur)?_?id)$/i;
/** Endpoints for administrators and programs. A request for one may run a job, and it shows no public page. */
const NON_PUBLIC_PATH =
  /(?:^|\/)(?:wp-(?:admin|json|login|cron)|admin(?:istrator)?|log-?in|sign-?in|api|ajax|graphql|xmlrpc|cron|webhooks?|install|setup|upgrade|oauth2?|callback|\.well-known)(?:$|\/|\.\w+(?:$|\/))/i;

/** Returns true if a response for the decoded `urlPath` may be a page. `hasFile` is true if a listed file matches it. */
export function isPagePath(urlPath: string, hasFile: boolean): boolean {
  const extension = getExtension(urlPath);
  return isPage(urlPath) || extension === '' || (!hasFile && lookup(extension) === false);
}

/** Returns false if requesting `loggedUrl` again may have a side effect. */
export function isSafeToCrawl(loggedUrl: string): boolean {
  const url = URL.parse(loggedUrl);
  return url !== null && !NON_PUBLIC_PATH.test(url.pathname) && !isActionUrl(url) && !isOneTimeLink(url);
}

/** Returns `query`, which is empty or starts with `?`, with only the parameters that select a page. */
export function selectRoutingQuery(query: string): string {
  const isRouting = (parameter: string) => ROUTING_PARAMETER.test(parameter.split('=', 1)[0] ?? '');
  const parameters = query === '' ? [] : query.slice(1).split('&').filter(isRouting);
  return parameters.length > 0 ? `?${parameters.join('&')}` : '';
}

/** Normalizes `loggedUrl`, and removes its fragment and any session id in its path. */
export function toPageUrl(loggedUrl: string): string {
  return new URL(loggedUrl.replace(/(?:;|%3B)\w*sess\w*=[^/?]*|#.*/gi, '')).href;
}

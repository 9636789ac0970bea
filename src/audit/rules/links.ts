import type { Link } from '../../model/page.js';
import { readPermanentRedirects } from '../../storage/audit-targets.js';
import { LinkGraph, type LinkSource } from '../../storage/links.js';
import { SitePages } from '../../storage/site-pages.js';
import type { LinkRule, PageRule } from '../audit-rule.js';
import { isAuditedAsIndexable } from '../indexability.js';
import { findLinkIssues } from '../link-issues.js';

/** English only. Single words that may be a name or a term, such as "start" and "this", are left out. */
const GENERIC_TEXT =
  /^(?:(?:click |right |see )?here|click this|this (?:link|page)|(?:learn|read|see) more|more info(?:rmation)?)[ .…!>»›→]*$/i;
const MAX_GENERIC_TEXT_LENGTH = 20;

export const linkToRedirect: LinkRule = {
  code: 'link_to_redirect',
  severity: 'notice',
  description: 'A link that visitors can click leads to a URL of the site that redirects permanently (301 or 308).',
  why: 'Each click takes an extra request, and the link breaks if the redirect is removed.',
  fix: 'Link to the final URL.',
  subject: 'links',
  createLinkCheck({ db, run }) {
    const redirectsByUrlId = readPermanentRedirects(db, run.id);
    return (source) =>
      findLinkIssues(
        source,
        redirectsByUrlId,
        ([url, finalUrl]) => `It links to ${url}, which redirects to ${finalUrl}`,
      );
  },
};

export const internalNofollow: PageRule = {
  code: 'internal_nofollow',
  severity: 'notice',
  description: 'A link with `rel="nofollow"` leads to an indexable page of the site, and has no query.',
  why: 'Search engines may not discover or credit the page through this link.',
  fix: 'Remove nofollow, or mark the target noindex if it should be unlisted.',
  subject: 'page',
  createPageChecker({ getReader }) {
    const pages = getReader(SitePages);
    function isIndexableTarget(url: string, siteId: number): boolean {
      // nofollow is the usual way to keep crawlers out of filters, sort orders and actions, which have a query.
      const target = url.includes('?') ? undefined : pages.findPage(url);
      return target?.siteId === siteId && isAuditedAsIndexable(target, pages);
    }
    return {
      check: ({ url, siteId, isIndexable, metadata }) =>
        (isIndexable ? (metadata.content?.nofollowUrls ?? []) : [])
          .filter((targetUrl) => targetUrl !== url && isIndexableTarget(targetUrl, siteId))
          .map((targetUrl) => `It links with rel="nofollow" to ${targetUrl}`),
    };
  },
};

export const genericLinkText: LinkRule = {
  code: 'generic_link_text',
  severity: 'notice',
  description: 'The whole text of a link to another page is a phrase such as "click here" or "read more".',
  why: "Screen readers and search engines rely on a link's text to tell where it leads.",
  fix: 'Name the target in the text of the link.',
  subject: 'links',
  createLinkCheck({ getReader }) {
    const linkGraph = getReader(LinkGraph);
    const pages = getReader(SitePages);
    return (source) => {
      const genericLinks = source.links.filter((link) => hasGenericText(link, source));
      const page = genericLinks.length > 0 && pages.findPage(source.url);
      if (!page || !isAuditedAsIndexable(page, pages)) return [];
      const linksByDetail = new Map<string, Link>();
      for (const link of genericLinks) {
        const [targetIndex, , text] = link;
        const { url } = linkGraph.getTarget(source.targetIds[targetIndex]);
        const detail = `The text "${text}" does not describe its link to ${url}`;
        if (url.startsWith('http') && !linksByDetail.has(detail)) linksByDetail.set(detail, link);
      }
      return Array.from(linksByDetail, ([detail, link]) => ({ detail, link }));
    };
  },
};

function hasGenericText({ 0: targetIndex, 1: element, 2: text }: Link, { targetIds, urlId }: LinkSource): boolean {
  return (
    text.length <= MAX_GENERIC_TEXT_LENGTH &&
    GENERIC_TEXT.test(text) &&
    element === 'a' &&
    targetIds[targetIndex] !== urlId
  );
}

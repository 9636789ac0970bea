import { FAILING_VERDICTS } from '../../model/change.js';
import type { UrlRule } from '../audit-rule.js';

// An entry gets at most one of these issues: the first that applies.

export const sitemapBroken: UrlRule = {
  code: 'sitemap_broken',
  severity: 'error',
  description: "The site's sitemap lists a URL that is `broken`, `suspect` or `invalid`.",
  why: 'Search engines are sent to a URL that they cannot index.',
  fix: 'Restore the page, or remove it from the sitemap.',
  subject: 'url',
  check: ({ inSitemap, verdict, reason }) =>
    inSitemap && FAILING_VERDICTS.includes(verdict) ? [`A sitemap lists it, but it is ${verdict} (${reason}).`] : [],
};

export const sitemapRedirect: UrlRule = {
  code: 'sitemap_redirect',
  severity: 'warning',
  description: "The site's sitemap lists a URL that redirects.",
  why: 'The sitemap suggests a canonical URL that the redirect contradicts.',
  fix: 'List the final URL instead.',
  subject: 'url',
  check: ({ inSitemap, verdict, redirects, finalUrl }) =>
    inSitemap && !FAILING_VERDICTS.includes(verdict) && redirects.length > 0
      ? [`A sitemap lists it, but it redirects to ${finalUrl}.`]
      : [],
};

export const sitemapNoindex: UrlRule = {
  code: 'sitemap_noindex',
  severity: 'warning',
  description: "The site's sitemap lists a page that is `noindex`.",
  why: 'The sitemap asks search engines to index a page that forbids it.',
  fix: 'Remove the page from the sitemap, or remove its noindex directive.',
  subject: 'url',
  check: ({ inSitemap, verdict, redirects, noindex }) =>
    inSitemap && !FAILING_VERDICTS.includes(verdict) && redirects.length === 0 && noindex
      ? ['A sitemap lists it, but it is marked noindex.']
      : [],
};

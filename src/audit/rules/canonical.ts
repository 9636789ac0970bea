import { FAILING_VERDICTS } from '../../model/change.js';
import type { QueryContext } from '../../storage/query.js';
import { type FinalResult, SitePages } from '../../storage/site-pages.js';
import type { PageChecker, PageRule } from '../audit-rule.js';
import { createRecordedIssueChecker } from './markup.js';

export const canonicalBroken: PageRule = {
  code: 'canonical_broken',
  severity: 'error',
  description: 'The canonical URL is `broken`, `suspect` or `invalid`, or is not an http or https URL.',
  why: 'Search engines are told to list a URL that does not work instead of this page.',
  fix: 'Set the canonical URL to the working, preferred URL of the page.',
  subject: 'page',
  createPageChecker: (context) =>
    createCanonicalChecker(context, (canonical, result) => {
      // The detail omits the URL, so that a template that uses the wrong scheme counts as one fault.
      if (!/^https?:/.test(canonical)) return 'The canonical URL is not an http or https URL.';
      if (!result || !FAILING_VERDICTS.includes(result.verdict)) return undefined;
      return `The canonical URL ${canonical} is ${result.verdict} (${result.reason}).`;
    }),
};

export const canonicalRedirect: PageRule = {
  code: 'canonical_redirect',
  severity: 'warning',
  description: 'The canonical URL redirects.',
  why: 'The canonical URL and the redirect contradict each other, so search engines may ignore either.',
  fix: 'Set the canonical URL to the final URL.',
  subject: 'page',
  createPageChecker: (context) =>
    createCanonicalChecker(context, (canonical, result) =>
      result?.verdict === 'ok' && result.finalUrl !== canonical
        ? `The canonical URL ${canonical} redirects to ${result.finalUrl}.`
        : undefined,
    ),
};

export const canonicalExternal: PageRule = {
  code: 'canonical_external',
  severity: 'warning',
  description: 'The canonical URL is on another host. Pages on `localhost` are exempt.',
  why: 'Search engines list the other host instead of this one, which is often left over from a staging site.',
  fix: "Use this site's host, unless the page is a deliberate copy.",
  subject: 'page',
  createPageChecker: () => ({
    check({ url, metadata: { canonical, noindex } }) {
      if (noindex || canonical === url || !/^https?:/.test(canonical)) return [];
      const canonicalHost = URL.parse(canonical)?.hostname;
      const { hostname } = new URL(url);
      const isExternal = canonicalHost && canonicalHost !== hostname && hostname !== 'localhost';
      return isExternal ? [`The canonical URL is on ${canonicalHost}.`] : [];
    },
  }),
};

export const multipleCanonicals: PageRule = {
  code: 'multiple_canonicals',
  severity: 'error',
  description: 'The page declares two or more different canonical URLs.',
  why: 'Search engines ignore canonical URLs that conflict.',
  fix: 'Keep one canonical link, and remove the others from the template or plugin that adds them.',
  subject: 'page',
  createPageChecker: () =>
    createRecordedIssueChecker('multiple_canonicals', (urls) => `The page has the canonical URLs ${urls}`),
};

/** Creates a checker that calls `describeIssue` for each page whose canonical URL is not its own. */
function createCanonicalChecker(
  { getReader }: QueryContext,
  describeIssue: (canonical: string, result: FinalResult | undefined) => string | undefined,
): PageChecker {
  const pages = getReader(SitePages);
  return {
    check({ url, metadata: { canonical, noindex } }) {
      if (noindex || canonical === '' || canonical === url) return [];
      const detail = describeIssue(canonical, pages.getFinalResult(canonical));
      return detail ? [detail] : [];
    },
  };
}

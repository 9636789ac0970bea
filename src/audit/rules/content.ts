import type { PageContent } from '../../model/page.js';
import { formatCount } from '../../util/format.js';
import type { AuditedPage, PageChecker, PageRule, SiteRule } from '../audit-rule.js';
import { createDuplicateChecker } from '../duplicate-checker.js';

/** Search engines publish no minimum. This is about three sentences, so that a short, complete page passes. */
const MIN_WORDS = 50;

export const missingH1: PageRule = {
  code: 'missing_h1',
  severity: 'warning',
  description: 'The page has text and no `h1`.',
  why: 'Screen readers and search engines use the main heading to tell what the page is about.',
  fix: "Mark up the page's heading as an h1.",
  subject: 'page',
  createPageChecker: () =>
    createContentChecker(({ h1Count, wordCount }) => h1Count === 0 && wordCount > 0 && 'The page has no h1.'),
};

export const multipleH1: PageRule = {
  code: 'multiple_h1',
  severity: 'notice',
  description: 'The page has more than one `h1`.',
  why: 'It is unclear which heading is the subject of the page.',
  fix: 'Keep one h1, and use h2 for sections.',
  subject: 'page',
  createPageChecker: () => createContentChecker(({ h1Count }) => h1Count > 1 && 'The page has more than one h1.'),
};

export const multipleTitles: PageRule = {
  code: 'multiple_titles',
  severity: 'warning',
  description: 'The page has more than one `title` outside SVG images.',
  why: 'Browsers show only the first title, and search engines may select any of them.',
  fix: 'Keep one title, and remove the others from the template or plugin that adds them.',
  subject: 'page',
  createPageChecker: () =>
    createContentChecker(({ titleCount }) => titleCount > 1 && 'The page has more than one title.'),
};

export const thinContent: PageRule = {
  code: 'thin_content',
  severity: 'notice',
  description: `The [main text](#main-text) has fewer than ${MIN_WORDS} words, and is not a gallery, a player or a form.`,
  why: 'Search engines may treat a nearly empty page as an error page, and leave it out.',
  fix: 'Complete the page, merge it into another, or mark it noindex.',
  subject: 'page',
  createPageChecker: () =>
    createContentChecker(
      ({ wordCount, hasMedia }) =>
        wordCount < MIN_WORDS && !hasMedia && `The main text has fewer than ${MIN_WORDS} words.`,
    ),
};

export const duplicateContent: SiteRule = {
  code: 'duplicate_content',
  severity: 'warning',
  description: `Another page of the site has the same [main text](#main-text), of ${MIN_WORDS} words or more.`,
  why: 'Search engines list only one of the pages, and select it themselves.',
  fix: 'Redirect the copies to one page, or declare that page canonical.',
  subject: 'site',
  createSiteChecker: (context) =>
    createDuplicateChecker(context, {
      getValue(page) {
        const content = getAuditableContent(page);
        return content && content.wordCount >= MIN_WORDS ? content.hash : '';
      },
      describeGroup: ({ url }, pageCount) => `${formatCount(pageCount, 'page')} have the main text of ${url}`,
    }),
};

export const noindex: PageRule = {
  code: 'noindex',
  severity: 'notice',
  description: 'A robots `meta` element or an `X-Robots-Tag` header says `noindex`.',
  why: 'The page does not appear in search results.',
  fix: 'Remove the directive, unless the page is meant to be unlisted.',
  subject: 'page',
  createPageChecker: () => ({ check: ({ metadata }) => (metadata.noindex ? ['The page is marked noindex.'] : []) }),
};

/** Returns the content of an indexable page, unless truncation or scripts may have hidden part of it. */
function getAuditableContent({ isIndexable, isComplete, metadata: { content } }: AuditedPage): PageContent | undefined {
  return isIndexable && isComplete && !content?.isScripted ? content : undefined;
}

function createContentChecker(describeIssue: (content: PageContent) => string | false): PageChecker {
  return {
    check(page) {
      const content = getAuditableContent(page);
      const detail = content && describeIssue(content);
      return detail ? [detail] : [];
    },
  };
}

import type { Severity } from '../../model/issue.js';
import type { SitePage } from '../../storage/site-pages.js';
import type { PageRule, SiteRule } from '../audit-rule.js';
import { createDuplicateChecker } from '../duplicate-checker.js';

interface MetadataField {
  name: 'title' | 'description';
  /** The length at which search results truncate the text. */
  maxCharacters: number;
  missingSeverity: Severity;
  duplicateSeverity: Severity;
  /** Why a page needs the field. */
  purpose: string;
  getText(page: SitePage): string;
}

const TITLE: MetadataField = {
  name: 'title',
  maxCharacters: 60,
  missingSeverity: 'error',
  duplicateSeverity: 'warning',
  purpose: 'Search results, browser tabs and bookmarks identify a page by its title.',
  getText: (page) => page.title,
};
const DESCRIPTION: MetadataField = {
  name: 'description',
  maxCharacters: 160,
  missingSeverity: 'notice',
  duplicateSeverity: 'notice',
  purpose: 'Without a description, search results show an excerpt that the search engine selects.',
  getText: (page) => page.metadata.description,
};

export const missingTitle = createMissingRule(TITLE);
export const duplicateTitle = createDuplicateRule(TITLE);
export const longTitle = createLengthRule(TITLE);
export const missingDescription = createMissingRule(DESCRIPTION);
export const duplicateDescription = createDuplicateRule(DESCRIPTION);
export const longDescription = createLengthRule(DESCRIPTION);

function createMissingRule({ name, missingSeverity, purpose, getText }: MetadataField): PageRule {
  return {
    code: `missing_${name}`,
    severity: missingSeverity,
    description: `The page has no ${name}, or an empty one.`,
    why: purpose,
    fix: `Add a ${name} that is specific to the page.`,
    subject: 'page',
    createPageChecker: () => ({
      check: (page) => (!getText(page) && page.isComplete && page.isIndexable ? [`The page has no ${name}.`] : []),
    }),
  };
}

function createDuplicateRule(field: MetadataField): SiteRule {
  return {
    code: `duplicate_${field.name}`,
    severity: field.duplicateSeverity,
    description: `Another page of the site has the same ${field.name}.`,
    why: 'The pages look alike in search results.',
    fix: `Give each page its own ${field.name}, or declare one of them canonical.`,
    subject: 'site',
    createSiteChecker: (context) =>
      createDuplicateChecker(context, {
        getValue: field.getText,
        describeGroup: (page, pageCount) => `${pageCount} pages have the ${field.name} "${field.getText(page)}".`,
      }),
  };
}

function createLengthRule({ name, maxCharacters, getText }: MetadataField): PageRule {
  return {
    code: `long_${name}`,
    severity: 'notice',
    description: `The ${name} has more than ${maxCharacters} characters.`,
    why: `Search results truncate a long ${name}.`,
    fix: 'Shorten it, or put the important words first.',
    subject: 'page',
    createPageChecker: () => ({
      check(page) {
        const text = getText(page);
        // Code points are counted only if the UTF-16 length exceeds the limit.
        const { length } = text.length > maxCharacters ? [...text] : text;
        if (length <= maxCharacters || !page.isIndexable) return [];
        return [`The ${name} has ${length} characters; search results show about ${maxCharacters}.`];
      },
    }),
  };
}

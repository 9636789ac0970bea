import type { IssueKind } from '../../model/issue.js';
import type { PageChecker, PageRule } from '../audit-rule.js';

// The ledger does not store markup, so the HTML parser detects these issues and records them in the page's metadata.

export const missingAlt: PageRule = {
  code: 'missing_alt',
  severity: 'warning',
  description:
    'An image has no `alt`, and is neither labelled in another way nor marked as decoration. `alt=""` is fine.',
  why: 'Screen readers and search engines cannot tell what the image shows.',
  fix: 'Describe the image in its alt attribute, or leave that empty for decoration.',
  subject: 'page',
  createPageChecker: () =>
    createRecordedIssueChecker('missing_alt', (imageUrl) => `An image has no alt text: ${imageUrl}`),
};

export const uselessAlt: PageRule = {
  code: 'useless_alt',
  severity: 'warning',
  description: 'The alt text is a file name, or a word such as "image".',
  why: 'Screen readers announce text that says nothing about the image.',
  fix: 'Describe what the image shows, or where it links to.',
  subject: 'page',
  createPageChecker: () =>
    createRecordedIssueChecker('useless_alt', (alt) => `The alt text "${alt}" does not describe its image.`),
};

export const mixedContent: PageRule = {
  code: 'mixed_content',
  severity: 'error',
  description: 'An https page loads a resource over http.',
  why: 'Browsers block the resource, or request it from an https URL that may not exist.',
  fix: 'Load the resource over https.',
  subject: 'page',
  createPageChecker: () =>
    createRecordedIssueChecker('mixed_content', (url) => `The page is on https, but loads ${url}`),
};

export const invalidJsonLd: PageRule = {
  code: 'invalid_json_ld',
  severity: 'error',
  description: 'A `script` of type `application/ld+json` is not valid JSON.',
  why: 'Search engines ignore the whole block, so the page loses its rich results.',
  fix: 'Correct the syntax, and generate the block with a JSON serializer.',
  subject: 'page',
  createPageChecker: () =>
    createRecordedIssueChecker('invalid_json_ld', (message) => `The JSON-LD is invalid: ${message}`),
};

export const scriptError: PageRule = {
  code: 'script_error',
  severity: 'error',
  description: 'A script threw an uncaught exception while a browser rendered the page.',
  why: 'The rest of the script does not run, so part of the page may not work.',
  fix: "Open the page with the browser's console, and fix the script that it names.",
  subject: 'page',
  createPageChecker: () => createRecordedIssueChecker('script_error', (message) => `A script failed: ${message}`),
};

/** Creates a checker that reports each URL or text that was recorded with `code` when the page was read. */
export function createRecordedIssueChecker(code: IssueKind, describeIssue: (value: string) => string): PageChecker {
  return {
    check: ({ metadata }) =>
      metadata.issues.filter(([recordedCode]) => recordedCode === code).map(([, value]) => describeIssue(value)),
  };
}

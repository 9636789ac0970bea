import { LinkifyIt } from 'linkify-it';
import type { Reference } from './reference.js';

/** Matches URLs that have a scheme. Without the fuzzy modes, `README.md` is not taken for a host. */
export const bareUrlMatcher = new LinkifyIt({ fuzzyLink: false, fuzzyEmail: false, urlAuth: true }).add('//', null);

const wwwMatcher = new LinkifyIt({ fuzzyLink: true, fuzzyEmail: false });

/** Returns the URLs with a scheme in plain `text`. */
export function findBareUrls(text: string): Reference[] {
  return (bareUrlMatcher.match(text) ?? []).map(({ url, index }) => createReference(url, index));
}

/** Returns the URLs in plain `text` that begin with `www.`, which GitHub links as http. */
export function findWwwUrls(text: string): Reference[] {
  const matches = text.includes('www.') ? (wwwMatcher.match(text) ?? []) : [];
  return matches.filter(({ raw }) => raw.startsWith('www.')).map(({ url, index }) => createReference(url, index));
}

function createReference(rawUrl: string, offset: number): Reference {
  return { rawUrl, element: 'a', text: '', kind: 'navigation', offset };
}

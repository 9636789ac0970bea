/** How far before the first difference the distinct part may start, so that it begins with a whole word. */
const MAX_CONTEXT_LENGTH = 14;
/** Matches from the last path or query delimiter, or else from the last word boundary. */
const WORD_STARTS = [/[/?&#][^/?&#]*$/, /[-_.=][^-_.=]*$/];

/**
 * Returns the index at which the part of `url` starts that distinguishes it from the most similar of `siblings`.
 * With no other URL to compare, that part is the last path segment.
 */
export function findDistinctIndex(url: string, siblings: readonly { url: string }[]): number {
  const prefixLengths = siblings.flatMap((other) => (other.url === url ? [] : getCommonPrefixLength(url, other.url)));
  if (prefixLengths.length === 0) return Math.max(0, url.lastIndexOf('/', url.length - 2));
  // If `url` is a prefix of another, it differs only in where it ends.
  const differenceIndex = Math.min(Math.max(...prefixLengths), url.length - 1);
  const contextIndex = Math.max(0, differenceIndex - MAX_CONTEXT_LENGTH);
  const context = url.slice(contextIndex, differenceIndex);
  const wordIndex = WORD_STARTS.map((pattern) => context.search(pattern)).find((index) => index >= 0) ?? 0;
  const index = contextIndex + wordIndex;
  return /[\uDC00-\uDFFF]/.test(url.charAt(index)) ? index - 1 : index;
}

function getCommonPrefixLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

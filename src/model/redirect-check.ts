import { isSchemeless } from '../util/schemeless-url.js';
import { splitFragment } from './fragment.js';
import { isPermanentRedirect, type Result } from './result.js';
import { type RewriteRule, UrlRewriter } from './url-rewrite.js';

/** The values of `redirect_check` that `--fail-on redirect_mismatch` counts, in order of precedence. */
export const REDIRECT_MISMATCHES = ['no_redirect', 'wrong_target', 'target_broken', 'temporary', 'chain'] as const;

/** `unchecked` means that the responses do not decide. The column `redirect_check` is then empty. */
export const REDIRECT_CHECKS = ['ok', ...REDIRECT_MISMATCHES, 'unchecked'] as const;

export type RedirectCheck = (typeof REDIRECT_CHECKS)[number];

/** The number of rows with each outcome. A row that expects nothing is not counted. */
export type RedirectCheckCounts = Record<RedirectCheck, number>;

/**
 * Compares the redirect chain of `result` with the target that a redirect map expects.
 *
 * @param expectedUrl An absolute URL, or a stored one without a scheme, which then matches https and http.
 * @param rewriteRules The run's `--rewrite` rules. URLs that are rewritten to the same URL are equal.
 */
export function checkRedirect(
  { verdict, finalUrl, redirects }: Pick<Result, 'verdict' | 'finalUrl' | 'redirects'>,
  expectedUrl: string,
  rewriteRules: readonly RewriteRule[] = [],
): RedirectCheck {
  const isExpected = (url: string) => isSameTarget(url, expectedUrl, new UrlRewriter(rewriteRules));
  const isFailing = verdict === 'broken' || verdict === 'suspect';
  const isConclusive = isFailing || verdict === 'ok';
  if (redirects.length === 0) {
    if (!isConclusive) return 'unchecked';
    // A map lists a page that keeps its URL with itself as the target.
    return !isExpected(finalUrl) ? 'no_redirect' : isFailing ? 'target_broken' : 'ok';
  }
  // The right target may itself redirect to a login or consent page.
  const hopCount =
    isExpected(finalUrl) || isConclusive
      ? redirects.length
      : redirects.findIndex(({ url }, index) => index > 0 && isExpected(url));
  if (hopCount < 0 || (isConclusive && !isExpected(finalUrl))) return 'wrong_target';
  if (isFailing) return 'target_broken';
  if (!redirects.slice(0, hopCount).every(isPermanentRedirect)) return 'temporary';
  if (hopCount > 1) return 'chain';
  return isConclusive ? 'ok' : 'unchecked';
}

/** Sums the counts of `REDIRECT_MISMATCHES`. */
export function countRedirectMismatches(counts: RedirectCheckCounts | undefined): number {
  return REDIRECT_MISMATCHES.reduce((sum, mismatch) => sum + (counts?.[mismatch] ?? 0), 0);
}

/** Returns true for the outcomes in `REDIRECT_MISMATCHES`. */
export function isRedirectMismatch(value: unknown): boolean {
  return REDIRECT_MISMATCHES.some((mismatch) => mismatch === value);
}

/** Fragments count only if both URLs have one, since a map may list the fragment that a visitor's browser keeps. */
function isSameTarget(actualUrl: string, expectedUrl: string, rewriter: UrlRewriter): boolean {
  const [actual, actualFragment] = splitFragment(actualUrl);
  const [expected, expectedFragment] = splitFragment(expectedUrl);
  if (actualFragment && expectedFragment && normalizeEscapes(actualFragment) !== normalizeEscapes(expectedFragment)) {
    return false;
  }
  const expectedVariants = isSchemeless(expected) ? [`https:${expected}`, `http:${expected}`] : [expected];
  const normalizeUrl = (url: string) => normalizeEscapes(rewriter.rewriteUrl(url));
  return expectedVariants.map(normalizeUrl).includes(normalizeUrl(actual));
}

/** Decodes the escapes of characters that are not delimiters, and puts the others in upper case. */
function normalizeEscapes(url: string): string {
  return url.replace(/%[\da-f]{2}/gi, (sequence) => {
    const character = String.fromCharCode(Number.parseInt(sequence.slice(1), 16));
    return /[\w.~!'()*,:@-]/.test(character) ? character : sequence.toUpperCase();
  });
}

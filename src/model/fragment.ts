import type { Result } from './result.js';

/** Splits `url` before its first `#`. The fragment keeps the `#`, and is empty if `url` has none. */
export function splitFragment(url: string): [resource: string, fragment: string] {
  const index = url.indexOf('#');
  return index < 0 ? [url, ''] : [url.slice(0, index), url.slice(index)];
}

/**
 * Returns `finalUrl` for a list row whose cell is `inputUrl`. HTTP redirects inherit the row's fragment unless a
 * Location has its own; a refresh does not. Rows that differ only in their fragments share one stored result.
 */
export function inheritFragment(
  { finalUrl, redirects }: Pick<Result, 'finalUrl' | 'redirects'>,
  inputUrl = '',
): string {
  if (redirects.length === 0 || finalUrl.includes('#') || redirects.some(({ status }) => status < 300)) return finalUrl;
  const [, fragment] = splitFragment(inputUrl.trim());
  return (fragment && URL.parse(fragment, finalUrl)?.href) || finalUrl;
}

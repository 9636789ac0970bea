// A URL that the user typed without a scheme is stored with a leading `//`, as in `//example.com/a`. The link checker
// tries it over https, then http. `displayUrlSql` in storage/query.ts is the SQL form of `toDisplayUrl`.

export function isSchemeless(url: string): boolean {
  return url.startsWith('//');
}

/** Parses a stored URL. `scheme` applies only if `url` has none. */
export function withScheme(url: string, scheme: 'https' | 'http' = 'https'): URL {
  return new URL(isSchemeless(url) ? `${scheme}:${url}` : url);
}

/** Returns a stored URL as the user typed it, without the leading `//`. */
export function toDisplayUrl(url: string): string {
  return isSchemeless(url) ? url.slice('//'.length) : url;
}

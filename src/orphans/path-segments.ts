/** Returns `b/c` for `a/b/c`. */
export function getLastTwoSegments(path: string): string {
  return path.split('/').slice(-2).join('/');
}

/** Returns `a/b/c`, `b/c` and `c` for `a/b/c`. */
export function getPathSuffixes(path: string): string[] {
  const segments = path.split('/');
  return segments.map((_, start) => segments.slice(start).join('/'));
}

/** Returns true if `suffix` is all of `path` or its trailing segments. */
export function hasPathSuffix(path: string, suffix: string): boolean {
  return path === suffix || path.endsWith(`/${suffix}`);
}

/** Returns `a/b.html` for `a/b.html.en`. The leading dot of a basename starts no extension. */
export function stripExtension(path: string): string {
  return path.replace(/(?<=[^/])\.[^./]*$/, '');
}

/** Returns `a/b` for `a/b.html.en`. The leading dot of a basename starts no extension. */
export function stripAllExtensions(path: string): string {
  const dotIndex = path.indexOf('.', path.lastIndexOf('/') + 2);
  return dotIndex < 0 ? path : path.slice(0, dotIndex);
}

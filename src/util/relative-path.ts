import { isAbsolute, relative, sep } from 'node:path';

/** Returns `path` relative to the working directory, with forward slashes on every platform. */
export function toRelativePath(path: string): string {
  return relative('', path).replaceAll(sep, '/') || '.';
}

/** Returns true if `path` is the working directory or lies below it. Symbolic links are not resolved. */
export function isInWorkingDirectory(path: string): boolean {
  const relativePath = toRelativePath(path);
  return !isAbsolute(relativePath) && !/^\.\.(?:\/|$)/.test(relativePath);
}

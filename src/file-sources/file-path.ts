import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';

// A file name is bytes, and older servers have names that are not UTF-8. A path here is those bytes decoded as UTF-8,
// with each invalid byte escaped as the private-use character U+EF00 + byte. So valid paths are unchanged, equal bytes
// give equal strings, and SQLite and JSON preserve them (they would not preserve lone surrogates).
const BYTE_ESCAPE_BASE = 0xef00;
const ESCAPED_BYTE = /([\uef80-\uefff])/;
const SEQUENCE_OR_BYTE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

/** Decodes `bytes` losslessly; the inverse of `pathToBytes`. */
export function pathFromBytes(bytes: Buffer): string {
  return pathFromLatin1(bytes.toString('latin1'));
}

/** Returns the bytes that `path` has on its file system. */
export function pathToBytes(path: string): Buffer {
  const parts = path.split(ESCAPED_BYTE);
  return Buffer.concat(parts.map((part, index) => (index % 2 ? Buffer.of(getLowByte(part)) : Buffer.from(part))));
}

/** Decodes a string that has one character for each byte. */
export function pathFromLatin1(latin1: string): string {
  return latin1.replace(SEQUENCE_OR_BYTE, (sequence) => {
    const bytes = Buffer.from(sequence, 'latin1');
    const text = bytes.toString();
    if (isUtf8(bytes) && !ESCAPED_BYTE.test(text)) return text;
    return String.fromCharCode(...Array.from(bytes, (byte) => BYTE_ESCAPE_BASE + byte));
  });
}

/** Encodes `path` as a string that has one character for each byte. */
export function pathToLatin1(path: string): string {
  return pathToBytes(path).toString('latin1');
}

/** Percent-decodes `urlPath` once, for comparison with a file's path by `===`. Slashes and `+` are unchanged. */
export function pathFromUrl(urlPath: string): string {
  const latin1 = Buffer.from(urlPath).toString('latin1');
  return pathFromLatin1(latin1.replace(/%([\da-f]{2})/gi, (_, digits) => String.fromCharCode(parseInt(digits, 16))));
}

/** Percent-encodes `path` as the URL path that requests exactly its bytes. */
export function pathToUrl(path: string): string {
  return pathToLatin1(path).replace(
    /[^\w\-.~!$&'()*+,=:@/]/g,
    (byte) => `%${formatHex(byte.charCodeAt(0)).toUpperCase()}`,
  );
}

/** Formats `path` for display, with invalid bytes and control characters as `\xfc`. */
export function formatPath(path: string): string {
  return path.replace(/[\p{Cc}\uef80-\uefff]/gu, (character) => `\\x${formatHex(getLowByte(character))}`);
}

/** Returns a key that ignores letter case, the Unicode normalization form, and whether `path` is Latin-1 or UTF-8. */
export function normalizeForComparison(path: string): string {
  const text = path.replace(/[\uef80-\uefff]/g, (character) => String.fromCharCode(getLowByte(character)));
  return text.normalize().toLowerCase();
}

/** Returns the parent directory of `path`, which is `''` at the root. */
export function getDirname(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

/** Returns the text after the last slash of `path`. */
export function getBasename(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** Joins with one slash and no normalization. Either argument may be `''`. */
export function joinPath(directory: string, name: string): string {
  if (directory === '' || name === '') return directory + name;
  return directory.endsWith('/') ? directory + name : `${directory}/${name}`;
}

/** Returns true if `name` is one ordinary path segment. Any other name would make a walk loop or leave its root. */
export function isChildName(name: string): boolean {
  return name !== '' && name !== '.' && name !== '..' && !name.includes('/');
}

/** Compiles `--ignore-dirs`: a basename matches a directory at any depth, and a pattern with a slash is a path from the root. */
export function createDirectoryMatcher(patterns: readonly string[]): (path: string) => boolean {
  const trimmedPatterns = patterns.map((pattern) => pattern.replace(/^\.\//, '/').replace(/\/$/, ''));
  const entries = new Set(
    trimmedPatterns.map((pattern) => (pattern.includes('/') ? posix.join('/', pattern) : pattern)),
  );
  return (path) => entries.has(`/${path}`) || entries.has(posix.basename(path));
}

function getLowByte(character: string): number {
  return character.charCodeAt(0) & 0xff;
}

function formatHex(byte: number): string {
  return byte.toString(16).padStart(2, '0');
}

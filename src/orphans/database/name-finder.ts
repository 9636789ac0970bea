import { decodeHTML } from 'entities/decode';
import { getBasename, getDirname, normalizeForComparison, pathFromUrl } from '../../file-sources/file-path.js';
import { decodeEmbeddedTexts } from '../../parsers/embedded-text.js';
import { getOriginalStems, isImagePath } from '../derived-urls.js';
import type { FileIndex } from '../file-index.js';
import { PathMultimap } from '../path-indexes.js';
import { stripExtension } from '../path-segments.js';

/**
 * - `path`: the text has the file's basename after the name of its directory.
 * - `name`: it has the basename alone, or that of an image derived from the file.
 * - `fragment`: one of its values is the basename without the extension, or the name of the file's directory.
 */
export type NameMatchKind = 'path' | 'name' | 'fragment';

/** Receives the listed files that a text names. It may receive a file more than once. */
export type NameListener = (paths: readonly string[], kind: NameMatchKind) => void;

const MAX_NAME_LENGTH = 255;
const MAX_DECODING_DEPTH = 3;
const EXTENSION = /\.([a-z\d]{1,12})/g;
/** JSON inside JSON or inside a PHP string has several backslashes for each escape. */
const CODE_ESCAPE = /\\+(?:u([\da-fA-F]{4})|([nrt])|([/"']))?/g;
const PERCENT_ESCAPES = /(?:%[\da-f]{2})+/gi;
/** UTF-8 that was read as Latin-1 and encoded again, as in a dump with the wrong character set. */
const DOUBLE_ENCODED_TEXT = /(?:[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2})+/g;
const MIN_BASE64_LENGTH = 24;
const IS_BASE64_CODE = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/[a-z\d+/]/i.test(String.fromCharCode(code))),
);
const VALUE_DELIMITER = /["'{}=<>[\]|,;*\n]/;

/** Finds the names of listed files in the values of a database, through the escaping of JSON, PHP, HTML and URLs. */
export class NameFinder {
  readonly #index: FileIndex;
  readonly #onMatch: NameListener;
  readonly #pathsByFragment = new PathMultimap();
  #hasFragments = false;

  constructor(index: FileIndex, onMatch: NameListener) {
    this.#index = index;
    this.#onMatch = onMatch;
  }

  /** Also searches for the stem of `path`, and for the name of each of its directories below `baseDirectory`. */
  addFragments(path: string, baseDirectory: string): void {
    const normalizedPath = normalizeForComparison(path);
    const depth = baseDirectory.split('/').filter(Boolean).length;
    for (const fragment of stripExtension(normalizedPath).split('/').slice(depth)) {
      this.#pathsByFragment.add(fragment, path);
    }
    this.#hasFragments = true;
  }

  /** Searches one decoding of a value, as `listDecodings` returns them. */
  search(text: string): void {
    const normalizedText = text.normalize().toLowerCase();
    for (const { 0: suffix, 1: extension = '', index } of normalizedText.matchAll(EXTENSION)) {
      if (this.#index.byExtension.get(extension).length === 0) continue;
      const end = index + suffix.length;
      this.#searchName(normalizedText.slice(Math.max(0, end - 2 * MAX_NAME_LENGTH), end));
    }
    if (!this.#hasFragments) return;
    for (const value of normalizedText.split(VALUE_DELIMITER)) {
      if (value.length > 2 * MAX_NAME_LENGTH) continue;
      const paths = this.#pathsByFragment.remove(getBasename(value.trim().replace(/\/$/, '')));
      if (paths.length > 0) this.#onMatch(paths, 'fragment');
    }
  }

  /** `text` ends with a listed extension. A name may contain spaces and punctuation, so any of them may precede it. */
  #searchName(text: string): void {
    const { byName } = this.#index;
    const lastSegment = getBasename(text);
    const directoryName = /[^/"'=(>]*$/.exec(getDirname(text).slice(-MAX_NAME_LENGTH / 4))?.[0];
    const pathMatches = directoryName ? byName.get(`${directoryName}/${lastSegment}`) : [];
    if (pathMatches.length > 0) {
      this.#onMatch(pathMatches, 'path');
      return;
    }
    let isListed = false;
    for (let start = lastSegment.length - 2; start >= 0; start--) {
      if (start > 0 && isNameCharacter(lastSegment.charCodeAt(start - 1))) continue;
      const name = lastSegment.slice(start);
      const paths = name.includes('+')
        ? [name, name.replaceAll('+', ' ')].flatMap((key) => byName.get(key))
        : byName.get(name);
      if (paths.length > 0) this.#onMatch(paths, 'name');
      isListed ||= paths.length > 0;
    }
    if (isListed || !isImagePath(lastSegment)) return;
    for (const stem of getOriginalStems(lastSegment.split(VALUE_DELIMITER).at(-1) ?? '')) {
      this.#onMatch(byName.get(stem), 'name');
    }
  }
}

/** Returns `value` and each different text that results from removing a layer of escaping. */
export function listDecodings(value: string): string[] {
  const decodings = [value];
  for (let text = value; decodings.length <= MAX_DECODING_DEPTH; ) {
    const decoded = removeEscapes(text);
    if (decoded === text) break;
    decodings.push(decoded);
    text = decoded;
  }
  // Page builders store raw HTML, and plugins store settings, as Base64.
  const encodedRuns = findBase64Runs(value);
  if (encodedRuns.length === 0) return decodings;
  return [...decodings, ...decodeEmbeddedTexts(encodedRuns.join('\n')).flatMap(listDecodings)];
}

/** It samples one character in `MIN_BASE64_LENGTH`, which is much faster than a regular expression. */
function findBase64Runs(text: string): string[] {
  const runs: string[] = [];
  for (let end = MIN_BASE64_LENGTH - 1; end < text.length; end += MIN_BASE64_LENGTH) {
    let start = end;
    while (end < text.length && IS_BASE64_CODE[text.charCodeAt(end)]) end++;
    while (start > 0 && IS_BASE64_CODE[text.charCodeAt(start - 1)]) start--;
    if (end - start >= MIN_BASE64_LENGTH) runs.push(text.slice(start, end));
  }
  return runs;
}

function removeEscapes(text: string): string {
  let decoded = text.includes('\\') ? text.replace(CODE_ESCAPE, unescapeCode) : text;
  if (decoded.includes('&')) decoded = decodeHTML(decoded);
  if (decoded.includes('%'))
    decoded = decoded.replace(PERCENT_ESCAPES, (run) => normalizeForComparison(pathFromUrl(run)));
  return decoded.replace(DOUBLE_ENCODED_TEXT, (run) => Buffer.from(run, 'latin1').toString());
}

function unescapeCode(_: string, codeUnit?: string, control?: string, literal?: string): string {
  if (codeUnit) return String.fromCharCode(Number.parseInt(codeUnit, 16));
  return control ? '\n' : (literal ?? '/');
}

function isNameCharacter(code: number): boolean {
  return (code >= 0x61 && code <= 0x7a) || (code >= 0x30 && code <= 0x39) || code === 0x2d || code === 0x5f;
}

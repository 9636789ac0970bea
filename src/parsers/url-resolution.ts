import { percentEncodeAfterEncoding } from '@exodus/bytes/whatwg.js';
import type { Destination, Link, Page } from '../model/page.js';
import { maskUrlPasswords } from '../util/redaction.js';
import { mayBeProtectedEmailLink, restoreEmailLink } from './cloudflare-email.js';
import { NON_ASCII } from './encoding.js';
import type { Reference } from './reference.js';
import { cleanText, copyString, MAX_LINK_TEXT_LENGTH, maskText } from './text.js';

interface ResolutionContext {
  url: string;
  base: string;
  queryEncoding: string;
  /** True if the document declares no encoding, so that a browser may decode non-ASCII URLs differently. */
  isEncodingGuessed: boolean;
}

interface ResolvedReferences extends Pick<Page, 'targets' | 'links' | 'unfetched'> {
  /** Set if `MAX_TOTAL_LENGTH` was exceeded. */
  errorMessage: string | undefined;
  /** The `http:` resources of an `https:` page. */
  insecureTargets: string[];
  destinations: [target: number, destination: Destination][];
}

/** Servers reject longer URLs, so such a URL is listed, truncated to this length, and not fetched. */
export const MAX_URL_LENGTH = 8192;

/** With a long base URL, a small page can resolve to gigabytes of URLs. This allows half a million typical ones. */
export const MAX_TOTAL_LENGTH = 64_000_000;
export const TOTAL_LENGTH_MESSAGE = 'Its URLs exceed 64 million characters in total, so the rest were not parsed.';

/** The target index of a URL with nothing to fetch. */
const NO_TARGET = -1;

/** A path that the URL parser would not change, apart from its leading `/` or `../`. */
const SIMPLE_PATH = /^\/?(?:\.\.\/)*(?:[\w-][\w.-]*(?:\/|$))+$/;
const MAX_JOINED_LENGTH = MAX_URL_LENGTH / 4;

/**
 * A URL that needs neither trimming nor masking: it has no whitespace, control character, at sign or escape (`%`, `\`,
 * `&`).
 */
const CLEAN_URL = /^[!-$'-?A-[\]-\uffff]*$/;

/** Matches a URL that contains another URL, as in a query, whose password was masked. */
const MASKED_PASSWORD_IN_PATH = /^https?:\/\/[^/]*\/.*\*\*\*[@%]/;

/** Browsers treat loopback origins as secure, even over `http:`. */
const INSECURE_URL = /^http:\/\/(?!(?:(?:[^/]*\.)?localhost|127(?:\.\d+){3}|\[::1\])[:/])/;

/** Parses `rawUrl` as a browser does in a document with this `encoding`. Returns null if it is invalid. */
export function parseDocumentUrl(rawUrl: string, base: string, encoding: string): URL | null {
  const isLegacy = !encoding.startsWith('UTF') && encoding !== 'replacement';
  const url = URL.parse(isLegacy ? encodeQuery(rawUrl, encoding) : rawUrl, base);
  if (url && /[|^]/.test(rawUrl) && /^https?:$/.test(url.protocol)) url.pathname = escapePath(url.pathname);
  return url;
}

/** Escapes the two characters that Chromium escapes in a path and `URL` may not. Servers such as Tomcat reject them. */
export function escapePath(pathname: string): string {
  return pathname.replace(/[|^]/g, encodeURIComponent);
}

/** Returns true if `url` contains its own content or code, so that there is nothing to fetch. */
export function isSelfContained(url: URL): boolean {
  return /^(?:data|blob|about|javascript|vbscript):$/.test(url.protocol);
}

/** Returns the part of `url` before the first `#`. */
export function stripFragment(url: string): string {
  const hashIndex = url.indexOf('#');
  return hashIndex < 0 ? url : url.slice(0, hashIndex);
}

/** Removes what browsers ignore: spaces and control characters at the ends, and tabs and line breaks anywhere. */
export function trimUrl(rawUrl: string): string {
  if (!/[^!-\uffff]/.test(rawUrl)) return rawUrl;
  let start = 0;
  let end = rawUrl.length;
  while (start < end && rawUrl.charCodeAt(start) <= 0x20) start++;
  while (end > start && rawUrl.charCodeAt(end - 1) <= 0x20) end--;
  return rawUrl.slice(start, end).replace(/[\t\n\r]/g, '');
}

/** `URL` supports only UTF-8, whereas browsers encode the query of an HTTP or FTP URL in the document's encoding. */
function encodeQuery(rawUrl: string, encoding: string): string {
  const [, path = '', query = '', fragment = ''] = /^([^?#]*)([^#]*)(.*)$/s.exec(rawUrl) ?? [];
  if (!/[^ -~]/.test(query) || /^(?!https?:|ftp:)[a-z][a-z\d+.-]*:/i.test(path)) return rawUrl;
  return path + percentEncodeAfterEncoding(encoding, query.toWellFormed(), ' "#\'<>') + fragment;
}

/** Resolves `references` to distinct absolute target URLs, and the links to them. */
export function resolveReferences(
  references: Reference[],
  { url, base, queryEncoding, isEncodingGuessed }: ResolutionContext,
): ResolvedReferences {
  const resolvePath = createResolver(base, queryEncoding);
  const links: Link[] = [];
  const indexByTarget = new Map<string, number>();
  const indexByPath = new Map<string, number>();
  const isFetched: boolean[] = [];
  const isResource: boolean[] = [];
  /** `link` if any reference accepts a page there. */
  const destinationByIndex: (Destination | 'link' | undefined)[] = [];
  const isBaseGuessed = isEncodingGuessed && base !== url && /%[89A-F]/.test(base);
  let totalLength = 0;

  function getTargetIndex(target: string | undefined): number {
    if (target === undefined) return NO_TARGET;
    const index = indexByTarget.get(target) ?? indexByTarget.size;
    if (index < indexByTarget.size) return index;
    indexByTarget.set(target, index);
    isFetched.push(false);
    isResource.push(false);
    destinationByIndex.push(target.includes('*') && MASKED_PASSWORD_IN_PATH.test(target) ? 'uncertain' : undefined);
    totalLength += target.length;
    return index;
  }

  for (const reference of references) {
    if (totalLength > MAX_TOTAL_LENGTH) break;
    const isClean = CLEAN_URL.test(reference.rawUrl) && !mayBeProtectedEmailLink(reference.rawUrl);
    const rawUrl = isClean ? reference.rawUrl : normalizeReference(reference.rawUrl, base);
    if (rawUrl === undefined) continue;
    const path = stripFragment(rawUrl);
    // An empty source loads nothing, and `#shape` is a part of the page itself.
    if (path === '' && reference.kind === 'resource') continue;
    let index = reference.base
      ? getTargetIndex(resolveTarget(path, reference.base, queryEncoding))
      : indexByPath.get(path);
    if (index === undefined) {
      index = getTargetIndex(resolvePath(path));
      indexByPath.set(path, index);
    }
    if (index === NO_TARGET) continue;
    const text = cleanText(reference.text, MAX_LINK_TEXT_LENGTH);
    const { element, position } = reference;
    const rawFragment = path.length === rawUrl.length ? null : rawUrl.slice(path.length + 1);
    const fragment =
      rawFragment && (isClean ? rawFragment : maskUrlPasswords(rawFragment)).slice(0, MAX_URL_LENGTH - 1);
    if (position) links.push([index, element, text, fragment, position.line, position.column]);
    else links.push(fragment === null ? [index, element, text] : [index, element, text, fragment]);
    if (reference.kind !== 'submission') isFetched[index] = true;
    if (reference.kind === 'resource') isResource[index] = true;
    const isGuessed = isBaseGuessed || (isEncodingGuessed && NON_ASCII.test(path));
    if (isGuessed) destinationByIndex[index] ??= 'uncertain';
    // Neither a POST nor metadata such as `og:image` shows what a GET should return.
    else if (reference.destination && reference.kind !== 'submission')
      destinationByIndex[index] ??= reference.destination;
    else if (
      reference.kind !== 'submission' &&
      !isMetadataElement(element) &&
      destinationByIndex[index] !== 'uncertain'
    ) {
      destinationByIndex[index] = 'link';
    }
  }

  const targets = [...indexByTarget.keys()];
  const isSecure = url.startsWith('https:');
  const unfetched: number[] = [];
  const insecureTargets: string[] = [];
  const destinations: ResolvedReferences['destinations'] = [];
  targets.forEach((target, index) => {
    const isTruncated = target.length === MAX_URL_LENGTH;
    if (!isFetched[index] || isTruncated) unfetched.push(index);
    if (isSecure && isResource[index] && INSECURE_URL.test(target)) insecureTargets.push(target);
    const destination = destinationByIndex[index];
    if (destination && destination !== 'link') destinations.push([index, destination]);
  });
  const errorMessage = totalLength > MAX_TOTAL_LENGTH ? TOTAL_LENGTH_MESSAGE : undefined;
  return { targets, links, unfetched, destinations, insecureTargets, errorMessage };
}

function isMetadataElement(element: string): boolean {
  return element === 'meta' || element === 'json-ld' || element === 'feed';
}

/** Returns the URL that a browser acts on, or undefined if there is none. */
function normalizeReference(rawUrl: string, base: string): string | undefined {
  const url = restoreEmailLink(trimUrl(rawUrl));
  // A `#` in a password makes the URL invalid, and would split the password between target and fragment.
  return url?.includes('@') && !URL.canParse(url, base) ? maskText(url) : url;
}

/**
 * Resolves `path`, a URL without fragment, to the form of `Page.targets`. Returns undefined if it is self-contained.
 */
export function resolveTarget(path: string, base: string, encoding: string): string | undefined {
  const url = parseDocumentUrl(path, base, encoding);
  if (!url) return copyString(maskText(path).slice(0, MAX_URL_LENGTH));
  if (isSelfContained(url)) return undefined;
  if (url.password) url.password = '***';
  // On the web, a username without a password is a token.
  else if (url.username && url.protocol.startsWith('http')) url.username = '***';
  return maskUrlPasswords(url.href).slice(0, MAX_URL_LENGTH);
}

/** Most links are a simple path after some `../`. Appending that to a directory URL is much cheaper than parsing it. */
function createResolver(base: string, encoding: string): (path: string) => string | undefined {
  const canJoin = /^https?:/.test(base) && base.length <= MAX_JOINED_LENGTH;
  const directories = canJoin ? listAncestorDirectories(resolveTarget('./', base, encoding) ?? '') : [];
  return (path) => {
    if (!canJoin || path.length > MAX_JOINED_LENGTH || !SIMPLE_PATH.test(path))
      return resolveTarget(path, base, encoding);
    const isRooted = path.startsWith('/');
    let start = Number(isRooted);
    while (path.startsWith('../', start)) start += 3;
    return ((isRooted ? undefined : directories[start / 3]) ?? directories.at(-1)) + path.slice(start);
  };
}

/** Returns the URL `directory`, followed by the URL of each ancestor up to the root. */
function listAncestorDirectories(directory: string): string[] {
  const rootIndex = directory.indexOf('/', 'https://'.length);
  const directories = [directory];
  for (let end = directory.length - 1; end > rootIndex; ) {
    end = directory.lastIndexOf('/', end - 1);
    directories.push(directory.slice(0, end + 1));
  }
  return directories;
}

import { distance } from 'fastest-levenshtein';
import { splitFragment } from '../model/fragment.js';
import type { Classification } from '../model/result.js';
import { maskPasswords } from '../util/redaction.js';
import { type Credentials, getUrlCredentials, isFtpUrl } from '../util/url.js';
import { correctUrlTypos } from '../util/url-typos.js';

/** An HTTP, HTTPS or FTP URL that can be checked. */
export interface WebUrl {
  kind: 'web';
  /**
   * Normalized, without fragment or credentials, so that equal URLs are equal strings. A URL without a scheme starts
   * with `//` (see util/schemeless-url.ts), and keeps any explicit port.
   */
  url: string;
  /** The host name, without the port. */
  host: string;
  credentials?: Credentials;
  /** Describes a correction of the input that the user should know about. */
  note?: string;
}

/** Input that is classified without a request: it is empty, is not a URL, or has an unsupported scheme. */
export interface RejectedUrl {
  kind: 'other';
  /** The input, with any password masked. */
  text: string;
  classification: Classification;
  /** The valid URL that results if the input's typos are corrected. A request can show whether it was meant. */
  correction?: WebUrl;
}

export type ParsedUrl = WebUrl | RejectedUrl;

/** The prefix of the URL at which a DOI is checked. */
const DOI_RESOLVER = 'https://doi.org/';
/** A registrant code has at least four digits, which distinguishes a DOI from `10.0.0.1/admin` and `10.5/20`. */
const DOI = /^(?:(?:urn:|info:)?doi(?:[:/] ?| ))?(10\.\d{4,9}(?:\.\d+)*\/\S+)$/i;

/** The common case: a URL with a scheme, which needs no cleanup. */
const CLEAN_URL = /^https?:\/\/[!-~]+$/;
const INVISIBLE = /[\s\p{Cc}\p{Cf}]/u;
const BULLET = /^(?:[-*•]|\d+[.)]) +(?=\S+$)/;
/** Brackets and quotes, a Markdown link, and a spreadsheet's link formula. */
const WRAPPED_URL = /^(?:<(.*)>|"(.*)"|'(.*)'|“(.*)”|\[[^\]]*\]\((\S+)\)|=HYPERLINK\("([^"]*)"(?:[,;].*)?\))$/is;
/** After a `?`, a second URL is a parameter of the first. */
const SECOND_URL = /^[^?#]*[,;|]https?:\/\/|\s(?:https?:\/\/|www\.)/i;
/** A space may be part of a path, as in `/annual report.pdf`, but is unlikely to be at these positions. */
const TRAILING_TEXT = /^[^\s?#]*(?:\/|\.(?:html?|php|aspx?|pdf))[,;]?\s|\s#|^https?:\/\/[\w-]+\.[\w.-]+[,;]?\s/i;

/** Schemes that could be taken for the `host` of `host:port` or the `user` of `user:password@host`. */
const LOOKALIKE_SCHEME = /^(?:mailto|tel|sms|fax|callto|sips?|xmpp|skype|facetime|geo|urn|data|javascript|magnet):/i;
const SCHEME = /^([a-z][a-z\d+-]+):(?:\/\/|(?!\d+(?:[/?#]|$))[^\s@]+$)/i;
/** `http://htps://example.com` and `www.http://example.com` would parse as a host with an empty port. */
const SCHEME_AS_HOST = /^(?:https?:\/\/[^/?#]*|[^/?#:]*\.[^/?#:]*):\/\//i;

/** Common file extensions that are not top-level domains. */
const FILE_EXTENSION =
  /\.(?:s?html?|php|aspx?|jsp|pdf|docx?|xlsx?|pptx?|csv|txt|xml|json|css|js|jpe?g|png|gif|svg|webp)$/;

const MISSPELT_HTTP = /^(?:h+t+p+s*|t+ps?|h[htps]{1,6})$/;
/** Registered schemes whose names are within `MAX_EDIT_DISTANCE` of http or https. */
const SIMILAR_SCHEME = /^(?:[st]?ftps?|[sl]mtps?|[ns]?ntps?|s?rt[ms]?ps?|[mz]?mtp|stp|itms|ipps|dtls|shttp)$/;
const MAX_EDIT_DISTANCE = 2;
/** Schemes whose path is another URL. Before a URL, any other word is a label, as in `Website:https://example.com`. */
const WRAPPING_SCHEME = /^(?:view-source|blob|jar|feed|filesystem|intent|microsoft-edge|read|pcast|ms-\w+)$/;

/** Parses a URL as users type or paste it. Returns a `RejectedUrl` if `text` cannot be checked. */
export function parseInputUrl(text: string): ParsedUrl {
  const parsedUrl = parseAsWritten(text);
  if (parsedUrl.kind === 'web' || parsedUrl.classification.reason !== 'not_a_url') return parsedUrl;
  const correctedText = correctUrlTypos(parsedUrl.text)?.url;
  const correction = correctedText === undefined ? undefined : parseAsWritten(correctedText);
  if (correction?.kind === 'web' && !correction.credentials) parsedUrl.correction = correction;
  return parsedUrl;
}

/** Returns true unless `parsedUrl` is rejected or an FTP URL, which only a list may have. */
export function isHttpUrl(parsedUrl: ParsedUrl): parsedUrl is WebUrl & { url: `${'http' | '//'}${string}` } {
  return parsedUrl.kind === 'web' && !isFtpUrl(parsedUrl.url);
}

/** Returns the sentence that says why `isHttpUrl` is false. */
export function describeNonHttpUrl(parsedUrl: ParsedUrl): string {
  const isOtherScheme = parsedUrl.kind === 'web' || parsedUrl.classification.reason === 'unsupported_scheme';
  return isOtherScheme ? 'It must be an http: or https: URL.' : parsedUrl.classification.detail;
}

/** Returns the percent-encoded fragment of the URL in `text`, with its `#`, or an empty string if it has none. */
export function getInputFragment(text: string): string {
  if (!text.includes('#')) return '';
  const cleanedText = unwrapUrl(trimInvisible(text));
  return DOI.test(cleanedText) ? '' : new URL(splitFragment(cleanedText)[1], DOI_RESOLVER).hash;
}

function parseAsWritten(text: string): ParsedUrl {
  if (CLEAN_URL.test(text) && !SECOND_URL.test(text)) return parseWithScheme(text, text);

  const trimmedText = trimInvisible(text);
  const cleanedText = unwrapUrl(trimmedText);
  if (cleanedText === '')
    return createRejectedUrl(text, { verdict: 'invalid', reason: 'empty', detail: 'The URL is empty.' });

  const parsedUrl = parseCleanedText(cleanedText, text);
  if (
    parsedUrl.kind === 'web' &&
    trimmedText !== text &&
    trimmedText !== text.replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, '')
  ) {
    parsedUrl.note = 'Invisible characters were removed from the ends of the URL.';
  }
  return parsedUrl;
}

/** Removes the bullet, brackets or link syntax around a URL. */
function unwrapUrl(trimmedText: string): string {
  const listItem = trimmedText.replace(BULLET, '');
  return trimInvisible(WRAPPED_URL.exec(listItem)?.slice(1).join('') ?? listItem);
}

function parseCleanedText(cleanedText: string, text: string): ParsedUrl {
  const doi = DOI.exec(cleanedText)?.[1];
  // These characters are part of a DOI, but delimiters in a URL. An existing escape is kept.
  if (doi) return parseWithScheme(DOI_RESOLVER + doi.replace(/[?#\\]|%(?![\da-f]{2})/gi, encodeURIComponent), text);
  if (/^doi:/i.test(cleanedText)) return createInvalidUrl(text, 'A DOI has the form 10.1000/name.');
  // The URL parser would join the parts into an unintended URL.
  if (/[\t\r\n]/.test(cleanedText) || SECOND_URL.test(cleanedText)) {
    return createInvalidUrl(text, 'This contains a line break, a tab or more than one URL.');
  }
  if (TRAILING_TEXT.test(cleanedText))
    return createInvalidUrl(text, 'Text follows the URL. Encode a space that is part of the URL as %20.');
  if (/^(?:https?:|ftp:\/\/)/i.test(cleanedText)) return parseWithScheme(cleanedText, text);

  const scheme = LOOKALIKE_SCHEME.exec(cleanedText)?.[0].slice(0, -1) ?? SCHEME.exec(cleanedText)?.[1];
  const prefix = scheme ?? /^[a-z]+(?=:\S*@)/i.exec(cleanedText)?.[0];
  const intendedScheme = prefix && findIntendedScheme(prefix, cleanedText);
  if (intendedScheme) return createInvalidUrl(text, `"${prefix}:" looks like a misspelt ${intendedScheme}.`);
  if (scheme === undefined) return parseWithoutScheme(cleanedText, text);
  const detail = 'Only http:, https: and ftp: URLs are checked.';
  return createRejectedUrl(text, { verdict: 'skipped', reason: 'unsupported_scheme', detail });
}

function parseWithScheme(cleanedText: string, text: string): ParsedUrl {
  const url = URL.parse(cleanedText);
  const isValid = url && isHostName(url.hostname) && !SCHEME_AS_HOST.test(cleanedText);
  if (!isValid) return createInvalidUrl(text, 'The host name or port is not valid.');
  return createWebUrl(url, stripFragmentAndCredentials(url));
}

function parseWithoutScheme(cleanedText: string, text: string): ParsedUrl {
  const hasLeadingSlashes = cleanedText.startsWith('//');
  const rest = hasLeadingSlashes ? cleanedText.slice(2) : cleanedText;
  const authority = rest.slice(0, rest.search(/[/?#\\]|$/));
  if (authority === '' || authority[0] === '.') return createInvalidUrl(text, 'This is a path with no host before it.');
  if (!hasLeadingSlashes && /^(?:[^:]*|e-?mail:.*)@/i.test(authority))
    return createInvalidUrl(text, 'This is an email address.');

  const url = /\s/.test(authority) || SCHEME_AS_HOST.test(rest) ? null : URL.parse(`https://${rest}`);
  if (!url || !isHostName(url.hostname)) return createInvalidUrl(text);

  const hasPort = /:\d+$/.test(authority);
  const hostError = getHostError(url.hostname, authority, hasLeadingSlashes || hasPort || url.password !== '');
  if (hostError !== undefined) return createInvalidUrl(text, hostError);

  const schemelessUrl = stripFragmentAndCredentials(url).slice('https:'.length);
  // Parsing as HTTPS removed port 443, which is not the default port of the HTTP fallback.
  return createWebUrl(url, hasPort && url.port === '' ? schemelessUrl.replace(url.hostname, '$&:443') : schemelessUrl);
}

/**
 * Returns an error message unless `host` shows that input without a scheme is a URL. A wrong guess would be reported as
 * a broken link.
 */
function getHostError(host: string, authority: string, isExplicitHost: boolean): string | undefined {
  if (host === 'localhost' || host[0] === '[') return undefined;
  // The URL standard reads 42, 3.14 and 12:30 as IPv4 addresses.
  if (/^[\d.]+$/.test(host)) return authority.includes(host) ? undefined : 'This is a number, not a URL.';
  if (isExplicitHost || (/\.(?:[a-z]{2,}|xn--[a-z\d-]+)\.?$/.test(host) && !FILE_EXTENSION.test(host)))
    return undefined;
  return 'This is not a valid URL; if it begins with the name of a local host, put http:// before it.';
}

/** The URL standard allows commas and brackets in a host, and parses `https://https://…` as a host named https. */
function isHostName(host: string): boolean {
  return /^(?:\[.*|(?!\.|https?$|.*\.\.)[\w.-]+)$/.test(host);
}

function stripFragmentAndCredentials(url: URL): string {
  const { href } = url;
  const hashIndex = href.indexOf('#');
  const stripped = hashIndex < 0 ? href : href.slice(0, hashIndex);
  return url.username || url.password ? `${url.protocol}//${stripped.slice(stripped.indexOf('@') + 1)}` : stripped;
}

function createWebUrl(parsed: URL, url: string): WebUrl {
  const parsedUrl: WebUrl = { kind: 'web', url, host: parsed.hostname };
  const credentials = getUrlCredentials(parsed);
  if (credentials) parsedUrl.credentials = credentials;
  return parsedUrl;
}

function trimInvisible(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && INVISIBLE.test(text.charAt(start))) start++;
  while (end > start && INVISIBLE.test(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

function createInvalidUrl(text: string, detail = 'This is not a valid URL.'): RejectedUrl {
  return createRejectedUrl(text, { verdict: 'invalid', reason: 'not_a_url', detail });
}

function createRejectedUrl(text: string, classification: RejectedUrl['classification']): RejectedUrl {
  return { kind: 'other', text: maskPasswords(text), classification };
}

/** Returns the scheme that `url` was meant to have, if `scheme`, the text before its first colon, is a typing error. */
function findIntendedScheme(scheme: string, url: string): string | undefined {
  const name = scheme.toLowerCase();
  const rest = url.slice(scheme.length + 1);
  if (/^[^/].*@/.test(rest) && !rest.includes('://')) {
    // Otherwise this is user:password@host, so only a single edit or a transposition counts.
    const isTransposition = [...name].sort().join('') === 'ailmot';
    return name !== 'mailto' && (isTransposition || distance(name, 'mailto') === 1) ? 'mailto:' : undefined;
  }
  if (SIMILAR_SCHEME.test(name) || WRAPPING_SCHEME.test(name) || name.includes('+')) return undefined;
  const isHttpTypo =
    MISSPELT_HTTP.test(name) ||
    /https?$/.test(name) ||
    /^https?:\/\//i.test(rest) ||
    Math.min(distance(name, 'http'), distance(name, 'https')) <= MAX_EDIT_DISTANCE;
  return isHttpTypo ? 'http: or https:' : undefined;
}

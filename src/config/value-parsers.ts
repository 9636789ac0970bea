import { isIP } from 'node:net';
import type { HeaderRule } from '../model/header-rules.js';
import type { ExtractRule } from '../model/page.js';

// Parsers for the values of individual options. Each returns undefined if `text` is invalid.

/** These headers control message framing, so only the transport sets them. */
const RESERVED_HEADER = /^(connection|content-length|transfer-encoding|upgrade|expect|keep-alive|te)$/;

/** Parses `Name: value` or `HOST=Name: value`. */
export function parseHeader(text: string): HeaderRule | undefined {
  const [, rawHost, name, value = ''] =
    /^\s*(?:((?:https?:\/\/)?(?:\[[^\]]+\]|[^\s=:/]+)(?::\d+)?)\/?=)?([\w!#$%&'*+.^`|~-]+)\s*:(.*)$/.exec(text) ?? [];
  // The explicit port keeps a rule for an https:// host from matching plain HTTP.
  const host = rawHost && parseHost(/^https:(?!.*:\d+$)/.test(rawHost) ? `${rawHost}:443` : rawHost);
  if (!name || (rawHost && !host) || RESERVED_HEADER.test(name.toLowerCase())) return undefined;
  const bytes = parseHeaderValue(value.trim());
  return bytes === undefined ? undefined : { host, name: name.toLowerCase(), value: bytes };
}

/** Returns the UTF-8 bytes of `text` as a Latin-1 string, the form in which headers are sent. */
export function parseHeaderValue(text: string): string | undefined {
  return /[^\t\P{Cc}]/u.test(text) ? undefined : Buffer.from(text).toString('latin1');
}

/** Returns the normalized host name, with the port if `text` has one. */
export function parseHost(text: string): string | undefined {
  const authority = text.trim().replace(/^https?:\/\/|\/$/gi, '');
  const url = URL.parse(`http://${authority}`);
  if (!url || url.href !== `${url.origin}/` || url.hostname.includes('*')) return undefined;
  return url.hostname + (/:\d+$/.exec(authority)?.[0] ?? '');
}

/** Parses a status such as `403`, or a range such as `500-599`. */
export function parseStatuses(text: string): number[] | undefined {
  const [, first, last = first] = /^([1-9]\d\d)(?:-([1-9]\d\d))?$/.exec(text) ?? [];
  const count = Number(last) - Number(first) + 1;
  return count > 0 ? Array.from({ length: count }, (_, index) => Number(first) + index) : undefined;
}

/** Parses an IP address with an optional port. */
export function parseDnsServer(text: string): string | undefined {
  const [, ipAddress = '', port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  return isIP(text) || (isIP(ipAddress) && Number(port) > 0 && Number(port) < 65_536) ? text : undefined;
}

/** Parses `name=selector` or `name=selector@attribute`. */
export function parseExtractRule(text: string): ExtractRule | undefined {
  const [, name, selector, attribute] = /^\s*([^=[\]]+?)\s*=\s*(.+?)(?:@([\w:.-]+))?\s*$/s.exec(text) ?? [];
  return name && selector ? { name, selector, ...(attribute && { attribute }) } : undefined;
}

/**
 * Returns the source of a regular expression. A `*` that could only repeat one literal character becomes `.*`, which is
 * what `*.pdf` and `/blog/*` are intended to mean.
 */
export function parsePattern(text: string): string | undefined {
  const source = text.replace(/(\\[a-z]|(?<!\\)[.)\]])\*|(\\.)(\*?)|\*+/gi, (match, repeatable, escaped, star) =>
    repeatable ? match : escaped ? `${escaped}${star && '.*'}` : '.*',
  );
  try {
    return text ? new RegExp(source).source : undefined;
  } catch {
    return undefined;
  }
}

/** Normalizes `pdf`, `.PDF` and `*.pdf` to `pdf`. */
export function parseExtension(text: string): string | undefined {
  return /^\*?\.?([^\s./*]+)$/.exec(text.toLowerCase())?.[1];
}

/** Parses an http or https URL without credentials. */
export function parseWebUrl(text: string): string | undefined {
  const url = URL.parse(text);
  return url && /^https?:$/.test(url.protocol) && !url.username && !url.password ? url.href : undefined;
}

/** Parses `/prefix=directory`. The returned prefix has no leading or trailing slash. */
export function parseMapping(text: string): { prefix: string; directory: string } | undefined {
  const [, prefix, directory] = /^([^=:]+)=(.+)$/.exec(text.trim()) ?? [];
  if (!prefix || !directory || /^\w{2,}:\//.test(directory)) return undefined;
  return { prefix: prefix.split('/').filter(Boolean).join('/'), directory };
}

/** Parses a CSV delimiter. A tab may be written as `tab` or `\t`. */
export function parseDelimiter(text: string): string | undefined {
  return /^(tab|\\t)$/i.test(text) ? '\t' : /^[,;|\t]$/.test(text) ? text : undefined;
}

/** Parses a redis:// or rediss:// URL, whose optional path is a database number. */
export function parseRedisUrl(text: string): string | undefined {
  const url = URL.parse(text.trim());
  return url?.hostname && /^rediss?:(\/\d*)?$/.test(url.protocol + url.pathname + url.search + url.hash)
    ? url.href
    : undefined;
}

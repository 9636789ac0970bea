import { isUtf8 } from 'node:buffer';
import { getLinkDestination, isResourceRelation } from './html/attributes.js';
import { parseRefresh } from './html/head.js';
import type { ExtractedReferences } from './reference.js';

/** Response headers that can hold a URL, by lowercase name. Repeated headers are joined by a line feed. */
export type ReferenceHeaders = Record<string, string>;

const HEADER_NAMES = [
  'link',
  'refresh',
  'speculation-rules',
  'sourcemap',
  'x-sourcemap',
  'content-location',
  'content-security-policy',
  'content-security-policy-report-only',
  'reporting-endpoints',
  'report-to',
  'x-pingback',
];

/** One value of a Link header (RFC 8288): the URL, then its parameters, which may have commas within quotes. */
const LINK_VALUE = /<([^<>]*)>((?:"[^"\n]*"|[^",<\n])*)/g;
const LINK_PARAMETER = /;\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^;]*))/g;

/** Returns the subset of `headers` that `parseReferenceHeaders` reads, or undefined if it is empty. */
export function pickReferenceHeaders(headers: Record<string, string | undefined>): ReferenceHeaders | undefined {
  let picked: ReferenceHeaders | undefined;
  for (const name of HEADER_NAMES) {
    const value = headers[name];
    if (value) picked = { ...picked, [name]: value };
  }
  return picked;
}

/**
 * Returns a reference for each URL that a browser requests, and a text fragment for any other.
 *
 * @param base The URL of the response.
 */
export function parseReferenceHeaders(headers: ReferenceHeaders, base: string): ExtractedReferences {
  const extracted: ExtractedReferences = { references: [], textFragments: [] };
  const commonFields = { element: 'header', text: '', base };
  for (const [name, rawValue] of Object.entries(headers)) {
    const value = decodeHeaderValue(rawValue);
    if (name === 'link') {
      for (const [, rawUrl = '', parameterText = ''] of value.matchAll(LINK_VALUE)) {
        const { rel = '', as = '', imagesrcset } = parseLinkParameters(parameterText);
        const relation = rel.toLowerCase();
        if (imagesrcset) extracted.textFragments.push(imagesrcset);
        if (isResourceRelation(relation)) {
          const destination = getLinkDestination(relation, as.toLowerCase());
          extracted.references.push({ ...commonFields, rawUrl, kind: 'resource', destination });
        } else extracted.textFragments.push(rawUrl);
      }
    } else if (name === 'refresh') {
      const refresh = parseRefresh(value.split('\n', 1)[0]?.trim() ?? '');
      if (refresh) extracted.references.push({ ...commonFields, rawUrl: refresh.rawUrl, kind: 'navigation' });
    } else if (name === 'speculation-rules') {
      for (const [, rawUrl = ''] of value.matchAll(/"([^"]*)"/g)) {
        extracted.references.push({ ...commonFields, rawUrl, kind: 'resource' });
      }
    } else if (name.startsWith('content-security-policy')) {
      // The other directives permit URLs and load none.
      extracted.textFragments.push(...(value.match(/(?<=\breport-uri\s)[^;,\n]+/gi) ?? []));
    } else extracted.textFragments.push(value);
  }
  return extracted;
}

/** Of two parameters with one name, the first applies. */
function parseLinkParameters(text: string): Record<string, string | undefined> {
  const matches = [...text.matchAll(LINK_PARAMETER)].reverse();
  return Object.fromEntries(
    matches.map(([, name = '', quoted, unquoted]) => [name.toLowerCase(), quoted ?? unquoted?.trim()]),
  );
}

/** The HTTP client decodes header values as Latin-1, whereas servers send URLs in UTF-8. */
function decodeHeaderValue(value: string): string {
  const bytes = Buffer.from(value, 'latin1');
  return isUtf8(bytes) && bytes.toString('latin1') === value ? bytes.toString() : value;
}

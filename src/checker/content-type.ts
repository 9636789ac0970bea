import type { HttpResponse } from '../model/http.js';
import type { Destination } from '../model/page.js';
import type { Classification } from '../model/result.js';
import { getDocumentKind } from '../parsers/link-extractors.js';
import { getMediaType } from '../parsers/media-type.js';
import { createBroken, createUnverified } from './classifications.js';

const SUBRESOURCE_NAMES: Partial<Record<Destination, string>> = {
  image: 'an image',
  script: 'a script',
  style: 'a style sheet',
  font: 'a font',
};
/** The JavaScript MIME types of the MIME Sniffing standard. */
const JAVASCRIPT_TYPE = /^(?:text|application)\/(?:x-)?(?:(?:java|ecma|j|live)script)(?:1\.[0-5])?$/;

/** Whether `destination` is an image, a script, a style sheet or a font. */
export function isSubresource(destination: Destination | undefined): boolean {
  return destination !== undefined && destination in SUBRESOURCE_NAMES;
}

/**
 * Classifies a 2xx response that a browser cannot use for `destination`, or returns undefined if it can. Browsers sniff
 * images and fonts and run classic scripts regardless of Content-Type, so a wrong header alone is not enough.
 */
export function classifyContentType(
  destination: Destination | undefined,
  { headers, head }: HttpResponse,
): Classification | undefined {
  const name = destination && SUBRESOURCE_NAMES[destination];
  if (!name) return undefined;
  const type = getMediaType(headers['content-type'] ?? '');
  const isCode = destination === 'script' || destination === 'style';
  const isHtmlType = type !== '' && getDocumentKind('', type) === 'html';
  if (isHtmlType && head && !head.isEmpty && (!head.bodyFormat || (head.bodyFormat === 'text' && !isCode))) {
    return createBroken('wrong_type', `It is used as ${name}, but the response is an HTML page.`);
  }
  if (!isCode || type === '' || (destination === 'style' ? type === 'text/css' : JAVASCRIPT_TYPE.test(type))) {
    return undefined;
  }
  const mismatchClause = `It is used as ${name}, but its Content-Type is ${type}`;
  if (/^\s*nosniff\s*(?:[,\n]|$)/i.test(headers['x-content-type-options'] ?? '')) {
    return createBroken('wrong_type', `${mismatchClause} with nosniff, so browsers refuse it.`);
  }
  if (destination === 'script') return undefined;
  return createUnverified('needs_browser', `${mismatchClause}, which browsers accept only in quirks mode.`);
}

import { decodeDocument } from '../encoding.js';
import { HtmlCollector } from '../html/html-collector.js';
import type { PageSource, ParseResult } from '../link-extractors.js';
import { isXmlType } from '../media-type.js';
import { locateReferences } from '../reference-positions.js';

/** Extracts the links, anchors and metadata of an HTML or XHTML page. */
export function extractFromHtml(bytes: Buffer, source: PageSource): ParseResult {
  return extractFromMarkup(bytes, source, isXmlType(source.contentType));
}

/** Extracts the links and anchors of an SVG image. */
export function extractFromSvg(bytes: Buffer, source: PageSource): ParseResult {
  return extractFromMarkup(bytes, source, true);
}

function extractFromMarkup(bytes: Buffer, source: PageSource, isXml: boolean): ParseResult {
  const { text, encoding, isEncodingGuessed, alternatePathReferences } = decodeDocument(bytes, source, 'markup');
  const collector = new HtmlCollector(source, encoding);
  collector.scan(text, isXml);
  const result = collector.getResult();
  if (source.locatesLinks) locateReferences(result.references, text);
  if (result.metadata) result.metadata.size = bytes.length;
  // PHP sends scripts, style sheets and JSON as text/html by default, and browsers use them.
  if (source.pathReferences && looksLikeCode(text)) result.textFragments.push(text);
  return Object.assign(result, { isEncodingGuessed, alternatePathReferences });
}

/** Returns true if a quote or a bracket precedes the first tag, and `text` does not end with `</html>`. */
function looksLikeCode(text: string): boolean {
  return /^[^<]*?["'`({[]/.test(text) && !/<\/html>/i.test(text.slice(-64));
}

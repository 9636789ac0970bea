import { decodeAs } from '../encoding.js';
import type { ExtractedReferences, Reference } from '../reference.js';
import { stripFragment } from '../url-resolution.js';

/**
 * The schema.org properties whose value is a URL that is meant to be fetched. Others that look like URLs are
 * identifiers (`@id`), terms of a vocabulary (`availability`) or templates (`urlTemplate`).
 */
const URL_PROPERTIES = new Set(
  `acquireLicensePage audio codeRepository contentUrl discussionUrl downloadUrl embedUrl hasMap hasMenu image installUrl
  item license logo menu photo relatedLink sameAs screenshot significantLink thumbnail thumbnailUrl url video`.split(
    /\s+/,
  ),
);
/** Several of those properties also accept text. A relative URL is recognized by its leading slash or extension. */
const URL_VALUE = /^(?:https?:\/\/|\.{0,2}\/)[^{}<>]*$|^(?!www\.)[\w/.-]+\.(?:png|jpe?g|gif|svg|webp|avif|pdf|html?)$/i;

/** Extracts the links of a JSON-LD file. */
export function extractFromJsonLd(bytes: Buffer): ExtractedReferences {
  const text = decodeAs(bytes, 'UTF-8');
  return { references: parseJsonLd(text), textFragments: [text] };
}

/** Returns the links in a JSON-LD block, each with its property as text. Invalid `json` has none. */
export function parseJsonLd(json: string): Reference[] {
  const references: Reference[] = [];
  const worklist: [property: string, value: unknown][] = [];
  try {
    worklist.push(['', JSON.parse(json)]);
  } catch {
    return references;
  }
  // The array grows during the iteration.
  for (const [property, value] of worklist) {
    if (Array.isArray(value)) for (const item of value) worklist.push([property, item]);
    else if (typeof value === 'object' && value !== null) {
      for (const [key, member] of Object.entries(value)) {
        // The `@id` of a breadcrumb's item is its URL.
        if (key !== '@context') worklist.push([key === '@id' && property === 'item' ? property : key, member]);
      }
    } else if (typeof value === 'string' && URL_PROPERTIES.has(property) && URL_VALUE.test(value.trim())) {
      // A fragment here names a node of the graph, and not an anchor of the page.
      references.push({ rawUrl: stripFragment(value), element: 'json-ld', text: property, kind: 'navigation' });
    }
  }
  return references;
}

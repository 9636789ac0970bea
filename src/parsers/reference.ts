import type { Destination } from '../model/page.js';
import type { TextPosition } from '../util/text-position.js';

/**
 * What a browser does with a URL: navigates to it on a click, loads it with the page, or submits to it with a method
 * other than GET.
 */
export type LinkKind = 'navigation' | 'resource' | 'submission';

/** An unresolved URL in a document. Its strings may be slices that retain the whole document. */
export interface Reference {
  rawUrl: string;
  element: string;
  text: string;
  kind: LinkKind;
  destination?: Destination | undefined;
  /** The base URL of `rawUrl`, if it differs from the document's final base URL. */
  base?: string;
  /** The offset of the link in the document's text, if the extractor knows it. */
  offset?: number | undefined;
  /** Set by `locateReferences`. */
  position?: TextPosition;
}

export interface ExtractedReferences {
  references: Reference[];
  /** Code and other text that may name a file without linking to it; the input of `findPathReferences`. */
  textFragments: string[];
}

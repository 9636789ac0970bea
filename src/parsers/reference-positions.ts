import { findLineOffsets, getTextPosition } from '../util/text-position.js';
import type { Reference } from './reference.js';

/** A failed search reads the rest of the text, so without a limit the total time would be quadratic. */
const MAX_FAILED_SEARCHES = 20;

/**
 * Sets the `position` in `text` of each of `references`. One without an `offset`, such as a URL in CSS, is searched for
 * after the previous reference, and gets that one's position if it is spelled with escapes.
 */
export function locateReferences(references: readonly Reference[], text: string): void {
  if (references.length === 0) return;
  const lineOffsets = findLineOffsets(text);
  let offset = 0;
  let failedSearchCount = 0;
  for (const reference of references) {
    if (reference.offset !== undefined) offset = reference.offset;
    else if (failedSearchCount < MAX_FAILED_SEARCHES) {
      const index = text.indexOf(reference.rawUrl, offset + 1);
      if (index < 0) failedSearchCount++;
      else offset = index;
    }
    reference.position = getTextPosition(lineOffsets, offset);
  }
}

import { type Link, serializePage } from '../model/page.js';
import { createEmptyMetadata } from '../parsers/link-extractors.js';
import type { FetchedPage } from '../storage/pages.js';

/**
 * Creates the stored form of a scanned file, or of a link target of which only the anchors are needed.
 *
 * @param anchors Undefined if they are unknown, so that no fragment is reported as missing.
 */
export function createScanPage(anchors: string[] | undefined, targets: string[] = [], links: Link[] = []): FetchedPage {
  const metadata = createEmptyMetadata();
  const page = serializePage({
    targets,
    links,
    unfetched: [],
    anchors: [],
    metadata,
    pathReferences: [],
    errorMessage: undefined,
  });
  return {
    page: { ...page, anchors: JSON.stringify(anchors ?? null) },
    headers: {},
    isPrivate: false,
    isTruncated: false,
  };
}

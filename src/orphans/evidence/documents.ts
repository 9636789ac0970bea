import { formatPath } from '../../file-sources/file-path.js';
import { getFileUrl } from '../../file-sources/mounts.js';
import {
  createDocumentError,
  DOCUMENT_EXTENSION,
  type DocumentContent,
  detectDocumentFormat,
  MAX_DOCUMENT_BYTES,
  mayHideLinks,
} from '../../parsers/documents/document.js';
import { readDocument } from '../../parsers/documents/read-document.js';
import { isAssetUrl, isImageUrl } from '../../parsers/file-types.js';
import { resolveDocument } from '../../parsers/link-extractors.js';
import { getFileRole, isBackupOrOsFile } from '../file-roles.js';
import type { EvidenceContext } from './evidence-source.js';

/** Of a document that is too large to parse, this much is read to see whether it is a document at all. */
export const DOCUMENT_HEADER_BYTES = 4096;

/** Returns true if the extension of `path` is that of a PDF, Office or OpenDocument file. */
export function hasDocumentExtension(path: string): boolean {
  return DOCUMENT_EXTENSION.test(path.toLowerCase());
}

/**
 * Marks the files that the document at `path` links to or names.
 *
 * @param bytes The file, or its first `DOCUMENT_HEADER_BYTES` if it exceeds `MAX_DOCUMENT_BYTES`.
 */
export async function scanDocument(context: EvidenceContext, path: string, bytes: Buffer): Promise<void> {
  const { site, mounts, index, references, signal } = context;
  const file = index.files.get(path);
  const isTooLarge = (file?.size ?? 0) > MAX_DOCUMENT_BYTES && detectDocumentFormat(bytes) !== undefined;
  const content: DocumentContent = isTooLarge
    ? createDocumentError('too_large')
    : await readDocument(bytes, { signal });
  signal.throwIfAborted();
  const source = { url: getFileUrl(site.origin, mounts, path), contentType: '' };
  const parsed = resolveDocument(content, { ...source, robotsHeader: '', agent: '', pathReferences: true });
  references.addParsedDocument(parsed, source, path, path);
  if (content.error && mayHideLinks(content.error.code) && !file?.isIgnored) {
    markPlausibleTargets(context, path, content.error.message);
  }
}

/** Marks every file that the unreadable document `referrer` could link to, which is any that a reader would open. */
export function markPlausibleTargets(
  { index, usage }: Pick<EvidenceContext, 'index' | 'usage'>,
  referrer: string,
  errorMessage: string,
): void {
  const isUnmarked = (path: string) => !usage.isUsed(path) && usage.getReason(path) === undefined;
  const targets = [...index.files.keys()].filter((path) => isUnmarked(path) && isPlausibleTarget(path));
  usage.markPossiblyUsed(targets, `${formatPath(referrer)} may link to it. ${errorMessage}`);
}

function isPlausibleTarget(path: string): boolean {
  const url = { pathname: path };
  const isPageAsset = isAssetUrl(url) && !isImageUrl(url);
  return !isPageAsset && !isBackupOrOsFile(path) && getFileRole(path) === undefined;
}

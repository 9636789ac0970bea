import { toBuffer } from '../model/http.js';
import { serializePage } from '../model/page.js';
import {
  createDocumentError,
  type DocumentErrorCode,
  detectDocumentFormat,
  MAX_DOCUMENT_BYTES,
} from '../parsers/documents/document.js';
import { parseAnyPage, resolveDocument } from '../parsers/link-extractors.js';
import { decompressBody } from '../util/decompress.js';
import type { DownloaderSettings, PageParseResult, ParseTask } from './downloader.js';

/** Parses a downloaded PDF, Office or OpenDocument file. A response that is none of these yields no page. */
export async function runDocumentTask(
  task: ParseTask,
  { agent, collectPathReferences }: Pick<DownloaderSettings, 'agent' | 'collectPathReferences'>,
  signal: AbortSignal | undefined,
): Promise<PageParseResult> {
  const { url, contentType, robotsHeader, referenceHeaders, contentEncoding, isPrefix } = task;
  const { bytes, error, protocolError } = decompressBody(
    toBuffer(task.compressedBody),
    contentEncoding,
    isPrefix,
    MAX_DOCUMENT_BYTES,
  );
  if (protocolError) return { isTruncated: true, protocolError };
  if (bytes && !detectDocumentFormat(bytes)) return {};

  const source = { url, contentType, robotsHeader, referenceHeaders, agent, pathReferences: collectPathReferences };
  const errorCode = isPrefix || error === 'too large' ? 'too_large' : getTransferErrorCode(task);
  const parsed =
    errorCode || !bytes
      ? resolveDocument(createDocumentError(errorCode ?? 'corrupt'), source)
      : await parseAnyPage(bytes, source, { signal });
  if (!parsed) return {};
  const { page } = parsed;
  const result: PageParseResult = { page: serializePage(page), documentError: page.metadata.documentError };
  if (result.documentError || page.errorMessage) result.isTruncated = true;
  // Only a failed connection is retried. A document that is too slow to download would time out again.
  if (result.isTruncated && task.bodyState !== 'truncated') result.isOverLimit = true;
  return result;
}

/** The index of a PDF or a zip archive is at its end, so a part of one is not parsed. */
function getTransferErrorCode({ bodyState }: ParseTask): DocumentErrorCode | undefined {
  if (bodyState === 'timed_out') return 'timeout';
  return bodyState === 'truncated' ? 'corrupt' : undefined;
}

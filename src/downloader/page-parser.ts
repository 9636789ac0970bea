import { toBuffer } from '../model/http.js';
import { serializePage } from '../model/page.js';
import { parseHead } from '../parsers/html/head.js';
import { classifyStructure } from '../parsers/html/page-structure.js';
import { getDocumentKind, parsePage } from '../parsers/link-extractors.js';
import { decompressBody } from '../util/decompress.js';
import { runDocumentTask } from './document-task.js';
import type { DownloaderSettings, PageParseResult, ParseTask } from './downloader.js';

/** Decompresses a page and returns what the run needs: its head, links, `--extract` values and body. */
export type PageParser = (task: ParseTask) => PageParseResult | Promise<PageParseResult>;

type PageParserSettings = Pick<DownloaderSettings, 'agent' | 'collectPathReferences' | 'keepBodies' | 'extract'>;
type SelectorsModule = typeof import('../parsers/html/selectors.js');

const MAX_SCRIPT_TAG_BYTES = 128;

/**
 * Creates a `PageParser`. The CSS selector engine is loaded only if `settings.extract` has rules.
 *
 * @param signal Stops the parsing of documents, which runs on other threads.
 */
export async function loadPageParser(settings: PageParserSettings, signal?: AbortSignal): Promise<PageParser> {
  const selectors = settings.extract.length > 0 ? await import('../parsers/html/selectors.js') : undefined;
  return (task) =>
    getDocumentKind(task.url, task.contentType) === 'document'
      ? runDocumentTask(task, settings, signal)
      : runParseTask(task, settings, selectors);
}

function runParseTask(
  task: ParseTask,
  { agent, collectPathReferences, keepBodies, extract }: PageParserSettings,
  selectors: SelectorsModule | undefined,
): PageParseResult {
  const { url, contentType, robotsHeader, referenceHeaders } = task;
  const decompressed = decompressBody(toBuffer(task.compressedBody), task.contentEncoding, task.isPrefix);
  const { bytes = Buffer.alloc(0), protocolError } = decompressed;
  if (protocolError) return { isTruncated: true, protocolError };

  const result: PageParseResult = decompressed.error ? { isTruncated: true } : {};
  if (decompressed.error === 'too large') result.isOverLimit = true;
  let hasContentLink: boolean | undefined;
  if (task.extractsLinks) {
    const parsed = parsePage(bytes, {
      url,
      contentType,
      robotsHeader,
      referenceHeaders,
      agent,
      pathReferences: collectPathReferences,
      locatesLinks: task.locatesLinks,
    });
    hasContentLink = parsed?.hasContentLink;
    result.head = parsed?.head;
    result.page = parsed && serializePage(parsed.page);
    if (parsed?.page.errorMessage) result.isTruncated = result.isOverLimit = true;
  } else {
    result.head = parseHead(bytes, { url, contentType }, true);
  }

  if (getDocumentKind(url, contentType) !== 'html') return result;
  if (result.head)
    Object.assign(result.head, classifyStructure(bytes, { url, contentType, hasContentLink }, result.head, true));
  if (result.head && task.extractsLinks && hasScript(bytes)) result.head.hasScript = true;
  // A browser may run a script shell next.
  if (keepBodies || result.head?.isScriptShell) result.body = bytes;
  if (selectors) result.extracted = selectors.extractValues(bytes, contentType, [...extract]);
  return result;
}

/** Ignores JSON data blocks. A false positive only makes the page a candidate for rendering. */
function hasScript(bytes: Buffer): boolean {
  for (let index = bytes.indexOf('<script'); index >= 0; index = bytes.indexOf('<script', index + 1)) {
    if (!/^[^>]*json["'\s>]/.test(bytes.toString('latin1', index, index + MAX_SCRIPT_TAG_BYTES))) return true;
  }
  return false;
}

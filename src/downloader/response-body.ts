import { lookup } from 'mime-types';
import pLimit from 'p-limit';
import { type DownloadRequest, type HttpHeaders, isSuccessStatus, type ResponseReceiver } from '../model/http.js';
import type { PageHead } from '../model/page.js';
import { DOCUMENT_EXTENSION, MAX_DOCUMENT_BYTES } from '../parsers/documents/document.js';
import { FEED_SNIFF_BYTES, startsFeed } from '../parsers/extractors/feed.js';
import { parseHead } from '../parsers/html/head.js';
import { classifyStructure, sniffFormat } from '../parsers/html/page-structure.js';
import { type DocumentKind, getDocumentKind } from '../parsers/link-extractors.js';
import { hasInterstitialTitle } from '../parsers/page-signatures.js';
import { decompressBody, isCompressed, MAX_PAGE_BYTES } from '../util/decompress.js';
import type { ProtocolError } from '../util/errors.js';
import { getExtension } from '../util/url.js';
import type { DownloaderSettings } from './downloader.js';
import { getRedirectLocation } from './transport/response-headers.js';

type ResponseBodySettings = Pick<DownloaderSettings, 'pageTypes' | 'extract' | 'collectPathReferences'>;

/** The limit on the search for a title, in both compressed and decompressed bytes. */
const MAX_HEAD_SEARCH_BYTES = 2 * 1024 * 1024;
/** A longer file is identified by this prefix and its Content-Length. */
const MAX_FINGERPRINTED_BYTES = 8 * 1024 * 1024;
/** A shorter page is downloaded completely, so that its verdict never depends on packet boundaries. */
const FIRST_PARSE_BYTES = { plain: 8192, compressed: 1024 };
/** A body that shows no content within this many decompressed bytes is left unclassified. */
const MAX_STRUCTURE_SEARCH_BYTES = 256 * 1024;
/** Each chunk has about 100 bytes of overhead, even if it holds one byte, so this many are merged into one. */
const MAX_UNMERGED_CHUNKS = 1024;
/** Only the bytes beyond this size, which few pages reach, count against the `BodyMemoryBudget`. */
const LARGE_BODY_BYTES = 1024 * 1024;
const SHARED_BUDGET_BYTES = 96 * 1024 * 1024;
const RESERVED_PERMIT_COUNT = 3;

/** Buffers as much of a response as the request's `bodyMode` needs, and stops the download there. */
export class ResponseBody implements ResponseReceiver {
  status = 0;
  headers: HttpHeaders = {};
  /** What is being buffered: nothing, the head of a page, a whole page, or unparsed bytes. */
  target: 'nothing' | 'head' | 'page' | 'bytes' = 'nothing';
  /** Why less than `target` was buffered, if the cause is not that the transfer ended. */
  errorCode: 'too large' | 'corrupt' | 'over budget' | undefined;
  protocolError: ProtocolError | undefined;
  readonly #request: DownloadRequest;
  readonly #settings: ResponseBodySettings;
  readonly #budget: BodyMemoryBudget | undefined;
  #allocatedBytes = 0;
  #chunks: Buffer[] = [];
  #mergedChunkCount = 0;
  #isUndecodable = false;
  #length = 0;
  #maxBytes = 0;
  #nextParseLength = 0;
  #head: PageHead | undefined;
  /** The kind of a body that is buffered whole, until its first bytes have confirmed that it is needed. */
  #unconfirmedKind: DocumentKind | undefined;

  /** Without `budget`, only the size limit of the body applies. */
  constructor(request: DownloadRequest, settings: ResponseBodySettings, budget?: BodyMemoryBudget) {
    this.#budget = budget;
    this.#request = request;
    this.#settings = settings;
  }

  /** The URL, and the Content-Type after `pageTypes` and the file name of a download are applied. */
  get source(): { url: string; contentType: string } {
    const { url } = this.#request;
    const { pageTypes } = this.#settings;
    const contentType = getAttachmentType(this.headers) ?? this.headers['content-type'] ?? '';
    const hasPageExtension = pageTypes.length > 0 && pageTypes.includes(getExtension(new URL(url).pathname));
    return { url, contentType: hasPageExtension ? contentType.replace(/^[^;]*/, 'text/html') : contentType };
  }

  onHeaders(status: number, headers: HttpHeaders): boolean {
    const { bodyMode } = this.#request;
    this.status = status;
    this.headers = headers;
    this.#unconfirmedKind = undefined;
    this.target = this.#selectTarget();
    this.#chunks = [];
    this.#length = this.#mergedChunkCount = 0;
    const isWholeBody = this.target === 'page' || bodyMode === 'resource';
    this.#maxBytes = typeof bodyMode === 'number' ? bodyMode : isWholeBody ? MAX_PAGE_BYTES : MAX_HEAD_SEARCH_BYTES;
    if (this.#unconfirmedKind === 'document') this.#maxBytes = MAX_DOCUMENT_BYTES;
    if (bodyMode === 'content' && this.target === 'bytes') this.#maxBytes = MAX_FINGERPRINTED_BYTES;
    this.#nextParseLength = FIRST_PARSE_BYTES[isCompressed(headers['content-encoding']) ? 'compressed' : 'plain'];
    return this.target !== 'nothing';
  }

  onData(chunk: Buffer): boolean {
    this.#appendChunk(chunk);
    // Parsing here only decides whether to wait for more data, so it is skipped for a complete body.
    const isComplete = this.#length === Number(this.headers['content-length']) && this.#length <= LARGE_BODY_BYTES;
    if (this.target === 'head' && !isComplete && !this.#searchForHead()) return false;
    if (this.#unconfirmedKind && this.#length >= FEED_SNIFF_BYTES && !this.#confirmKind()) return false;
    if (this.#length > this.#maxBytes) return this.#stopDownload('too large');
    if (this.#length <= LARGE_BODY_BYTES || !this.#budget) return true;
    this.#allocatedBytes += chunk.length;
    return this.#budget.allocate(chunk.length) || this.#stopDownload('over budget');
  }

  /** Parses the head of the page from the bytes that have arrived. */
  getHead(): PageHead | undefined {
    if (!this.#head && !this.errorCode) this.#searchForHead();
    const bytes = this.#head ? undefined : this.getBytes();
    return bytes ? this.#readHeadAndStructure(bytes.subarray(0, this.#maxBytes), true) : this.#head;
  }

  hasCompleteTitle(): boolean {
    return /<\/title/i.test(this.getBytes()?.toString('latin1', 0, this.#maxBytes) ?? '');
  }

  /** Returns the decompressed body, or undefined if it cannot be decompressed within the size limit. */
  getBytes(): Buffer | undefined {
    return this.#isUndecodable ? undefined : this.#decompress(this.getCompressedBytes(), this.errorCode !== undefined);
  }

  /** Returns up to `maxBytes` of the body as it was sent. */
  getCompressedBytes(maxBytes = this.#maxBytes): Buffer {
    const [firstChunk] = this.#chunks;
    const compressed = firstChunk && this.#chunks.length === 1 ? firstChunk : Buffer.concat(this.#chunks);
    if (compressed !== firstChunk) [this.#chunks, this.#mergedChunkCount] = [[compressed], 0];
    return compressed.subarray(0, maxBytes);
  }

  /** Frees the buffered chunks and their share of the budget. */
  release(): void {
    this.#budget?.release(this.#allocatedBytes);
    this.#allocatedBytes = 0;
    this.#chunks = [];
  }

  /** Returns false for a document that is announced as too large, and for XML that is not a feed. */
  #confirmKind(): boolean {
    const kind = this.#unconfirmedKind;
    this.#unconfirmedKind = undefined;
    if (kind === 'document') {
      return !(Number(this.headers['content-length']) > this.#maxBytes) || this.#stopDownload('too large');
    }
    const prefix = this.#decompress(this.getCompressedBytes(FEED_SNIFF_BYTES), true);
    // A decompressor may need more input before it gives any output.
    if (!prefix?.length || startsFeed(prefix, this.source.contentType)) return true;
    this.target = 'nothing';
    return false;
  }

  /** Parses prefixes of doubling length. Returns true if more of the page is needed. */
  #searchForHead(): boolean {
    for (; this.#length > this.#nextParseLength; this.#nextParseLength *= 2) {
      const prefix = this.#decompress(this.getCompressedBytes(this.#nextParseLength), true);
      if (!prefix) return false;
      this.#head = this.#readHeadAndStructure(prefix.subarray(0, this.#maxBytes), false);
      if (this.#head) return false;
      if (prefix.length > this.#maxBytes) return this.#stopDownload('too large');
    }
    return true;
  }

  /** Returns undefined if more than the prefix `bytes` is needed. An ordinary 2xx page needs only its head. */
  #readHeadAndStructure(bytes: Buffer, isComplete: boolean): PageHead | undefined {
    const { source } = this;
    const head = parseHead(bytes, source, isComplete);
    if (!head) return undefined;
    const needsBody =
      !isSuccessStatus(this.status) || this.#request.bodyMode === 'document' || hasInterstitialTitle(head);
    const readsStructure =
      bytes.length <= (needsBody ? MAX_STRUCTURE_SEARCH_BYTES : FIRST_PARSE_BYTES.plain) && (needsBody || isComplete);
    const structure = readsStructure ? classifyStructure(bytes, source, head, isComplete) : sniffFormat(bytes);
    return structure && Object.assign(head, structure);
  }

  #appendChunk(chunk: Buffer): void {
    this.#length += chunk.length;
    if (this.#chunks.push(chunk) - this.#mergedChunkCount < MAX_UNMERGED_CHUNKS) return;
    this.#mergedChunkCount = this.#chunks.push(Buffer.concat(this.#chunks.splice(this.#mergedChunkCount)));
  }

  #stopDownload(errorCode: ResponseBody['errorCode']): false {
    this.errorCode = errorCode;
    return false;
  }

  #decompress(compressed: Buffer, isPrefix: boolean): Buffer | undefined {
    const maxBytes = Math.max(this.#maxBytes, MAX_PAGE_BYTES);
    const decompressed = decompressBody(compressed, this.headers['content-encoding'], isPrefix, maxBytes);
    this.errorCode ??= decompressed.error;
    this.protocolError ??= decompressed.protocolError;
    this.#isUndecodable = !decompressed.bytes;
    return decompressed.bytes;
  }

  #selectTarget(): ResponseBody['target'] {
    const { bodyMode, method } = this.#request;
    const isRedirect = this.status === 304 || getRedirectLocation(this.status, this.headers) !== undefined;
    if (bodyMode === 'none' || method === 'HEAD' || isRedirect) return 'nothing';
    if (bodyMode === 'error-page' || bodyMode === 'resource') return 'bytes';
    if (typeof bodyMode === 'number') return isSuccessStatus(this.status) ? 'bytes' : 'nothing';
    const { url, contentType } = this.source;
    const kind = getDocumentKind(url, contentType);
    if (!isSuccessStatus(this.status)) return kind === 'html' ? 'head' : 'nothing';
    if (bodyMode === 'content') return kind === 'html' ? 'page' : 'bytes';
    if (kind === 'html') return bodyMode === 'page' || this.#settings.extract.length > 0 ? 'page' : 'head';
    const mayBeFeed = kind === 'xml' && !this.#settings.collectPathReferences;
    if (bodyMode === 'page' && (kind === 'document' || mayBeFeed)) this.#unconfirmedKind = kind;
    const hasOnlyPathReferences = kind === 'script' || kind === 'data';
    return kind && bodyMode === 'page' && (!hasOnlyPathReferences || this.#settings.collectPathReferences)
      ? 'page'
      : 'nothing';
  }
}

/** Returns the media type of a document that a download script sends with a generic type and a file name. */
function getAttachmentType({
  'content-disposition': disposition,
  'content-type': contentType,
}: HttpHeaders): string | undefined {
  if (!disposition || !/octet-stream|download/i.test(contentType ?? '')) return undefined;
  const fileName = /\bfilename\*?=\s*"?([^";]+)/i.exec(disposition)?.[1]?.trim().toLowerCase() ?? '';
  return (DOCUMENT_EXTENSION.test(fileName) && lookup(fileName)) || undefined;
}

/**
 * Bounds the total memory of large bodies. A body that exceeds the shared budget is discarded and downloaded again under
 * one of a few reserved permits, so that a result never depends on which other downloads were in flight.
 */
export class BodyMemoryBudget {
  readonly #reservedPermits = pLimit(RESERVED_PERMIT_COUNT);
  #allocatedBytes = 0;

  /** Returns false if the budget is now exceeded. Either way, `byteCount` is counted until it is released. */
  allocate(byteCount: number): boolean {
    this.#allocatedBytes += byteCount;
    return this.#allocatedBytes <= SHARED_BUDGET_BYTES;
  }

  release(byteCount: number): void {
    this.#allocatedBytes -= byteCount;
  }

  /** Runs `download` once a reserved permit is free. */
  runWithReservedPermit<Result>(download: () => Promise<Result>): Promise<Result> {
    return this.#reservedPermits(download);
  }
}

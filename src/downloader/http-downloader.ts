import { setImmediate } from 'node:timers/promises';
import type { ContentFingerprint } from '../model/content-fingerprint.js';
import {
  createNetworkError,
  type DownloadRequest,
  type HttpHeaders,
  type HttpResponse,
  type HttpResult,
} from '../model/http.js';
import { fingerprintFile, fingerprintPage } from '../parsers/content-fingerprint.js';
import { pickReferenceHeaders } from '../parsers/header-links.js';
import { isFtpUrl } from '../util/url.js';
import type { Downloader, DownloaderSettings, PageParseResult, ParseTask } from './downloader.js';
import { loadPageParser, type PageParser } from './page-parser.js';
import { BodyMemoryBudget, ResponseBody } from './response-body.js';
import type { Connector } from './transport/connection-attempt.js';
import { type LocalResponse, transferLocalResponse } from './transport/local-transfer.js';
import type { TransferResult } from './transport/transfer.js';
import { Transport } from './transport/transport.js';

/** The response headers that the engine reads. Dropping the rest makes a result cheaper to send between threads. */
const USED_HEADERS = [
  'content-type',
  'content-length',
  'location',
  'refresh',
  'set-cookie',
  'strict-transport-security',
  'retry-after',
  'etag',
  'last-modified',
  'x-robots-tag',
  'x-content-type-options',
  'cf-mitigated',
  'x-amzn-waf-action',
  'x-vercel-mitigated',
  'sg-captcha',
];
const MAX_PARSING_MS_BETWEEN_YIELDS = 20;

/** Downloads and parses on the current thread. Every other `Downloader` delegates to one of these. */
export class HttpDownloader implements Downloader {
  readonly #settings: DownloaderSettings;
  readonly #transport: Transport;
  readonly #memoryBudget = new BodyMemoryBudget();
  readonly #closeController = new AbortController();
  #isClosed = false;
  #nextYieldAt = 0;
  #pendingYield: Promise<void> | undefined;
  #pageParser: Promise<PageParser> | undefined;

  constructor(settings: DownloaderSettings, connector?: Connector) {
    this.#settings = settings;
    this.#transport = new Transport(settings, connector);
  }

  get inFlightCount(): number {
    return this.#transport.inFlightCount;
  }

  download(request: DownloadRequest, onDownloaded?: () => void, localResponse?: LocalResponse): Promise<HttpResult> {
    if (isFtpUrl(request.url)) return this.#transport.probeFtpUrl(request);
    return this.#download(request, localResponse, this.#memoryBudget, onDownloaded);
  }

  /** Parses a downloaded page. A subclass that passes `task` to another thread may call `onDownloaded` first. */
  async parsePage(task: ParseTask, _onDownloaded?: () => void): Promise<PageParseResult> {
    this.#pageParser ??= loadPageParser(this.#settings, this.#closeController.signal);
    const runParseTask = await this.#pageParser;
    // Parsing hundreds of pages without yielding would starve the sockets until their requests time out.
    while (performance.now() >= this.#nextYieldAt) await this.#yieldToEventLoop();
    return runParseTask(task);
  }

  closeIdleConnections(host: string): void {
    this.#transport.closeIdleConnections(host);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#closeController.abort();
    this.#transport.close();
  }

  async #download(
    request: DownloadRequest,
    localResponse: LocalResponse | undefined,
    budget?: BodyMemoryBudget,
    onDownloaded?: () => void,
  ): Promise<HttpResult> {
    // A local response waits for no I/O, so a long series of them would block timers and signal handlers.
    if (localResponse) await this.#yieldToEventLoop();
    if (this.#isClosed) return { ...createNetworkError('response', 'ECANCELED'), timeMs: 0 };
    const startedAt = performance.now();
    const body = new ResponseBody(request, this.#settings, budget);
    try {
      const transfer = localResponse
        ? transferLocalResponse(localResponse, body)
        : await this.#transport.send(request, body);
      const timeMs = Math.round(performance.now() - startedAt);
      if (transfer.kind === 'error') return { ...transfer, timeMs };
      if (body.errorCode === 'over budget')
        return this.#memoryBudget.runWithReservedPermit(() => this.#download(request, localResponse));

      const response = this.#createResponse(body, transfer, timeMs);
      if (request.bodyMode === 'resource') response.headers = body.headers;
      if (transfer.certificateExpiresAt) response.certificateExpiresAt = transfer.certificateExpiresAt;
      if (request.bodyMode === 'content') response.fingerprint = fingerprintBody(body, transfer);
      if (body.target === 'head') {
        await this.#yieldToEventLoop();
        response.head = body.getHead();
      } else if (body.target === 'bytes' && request.bodyMode !== 'content') {
        response.body = body.getBytes();
      } else if (body.target === 'page') {
        const isComplete = transfer.bodyState === 'complete';
        const task = createParseTask(body, request, transfer, localResponse !== undefined);
        Object.assign(response, await this.parsePage(task, isComplete ? onDownloaded : undefined));
        if (this.#isClosed && response.documentError) return { ...createNetworkError('response', 'ECANCELED'), timeMs };
      }

      // A page that sends its title and then stalls has provided what is needed, and a retry would stall too.
      const hasTitleBeforeTimeout =
        transfer.bodyState === 'timed_out' && body.target === 'head' && body.hasCompleteTitle();
      const isIncomplete =
        body.errorCode !== undefined || transfer.bodyState === 'truncated' || transfer.bodyState === 'timed_out';
      if (body.errorCode === 'too large') response.isOverLimit = true;
      if (isIncomplete && !hasTitleBeforeTimeout) response.isTruncated = true;
      const protocolError = transfer.protocolError ?? body.protocolError;
      if (protocolError) response.protocolError = protocolError;
      return response;
    } finally {
      body.release();
    }
  }

  /** Callers share one yield, so pages that arrive together are parsed consecutively, with the parser in the CPU cache. */
  #yieldToEventLoop(): Promise<void> {
    this.#pendingYield ??= setImmediate().then(() => {
      this.#pendingYield = undefined;
      this.#nextYieldAt = performance.now() + MAX_PARSING_MS_BETWEEN_YIELDS;
    });
    return this.#pendingYield;
  }

  #createResponse(body: ResponseBody, { hasMalformedHeaders }: TransferResult, timeMs: number): HttpResponse {
    const headers = this.#settings.keepBodies ? body.headers : pickUsedHeaders(body.headers);
    return { kind: 'response', status: body.status, headers, timeMs, hasMalformedHeaders, isTruncated: false };
  }
}

/** Returns undefined unless the body was read to its end or to its size limit, so that an outage is not a change. */
function fingerprintBody(body: ResponseBody, { bodyState }: TransferResult): ContentFingerprint | undefined {
  const isOverLimit = body.errorCode === 'too large';
  const isRead = (body.target === 'page' || body.target === 'bytes') && (isOverLimit || bodyState === 'complete');
  const bytes = isRead ? body.getBytes() : undefined;
  if (!bytes) return undefined;
  if (body.target === 'page') return fingerprintPage(bytes, body.source.contentType);
  return fingerprintFile(bytes, isOverLimit ? (body.headers['content-length'] ?? '') : '');
}

function createParseTask(
  body: ResponseBody,
  { bodyMode }: DownloadRequest,
  { bodyState }: TransferResult,
  locatesLinks: boolean,
): ParseTask {
  const { url, contentType } = body.source;
  return {
    url,
    contentType,
    robotsHeader: body.headers['x-robots-tag'] ?? '',
    referenceHeaders: pickReferenceHeaders(body.headers),
    extractsLinks: bodyMode === 'page',
    locatesLinks,
    contentEncoding: body.headers['content-encoding'],
    compressedBody: body.getCompressedBytes(),
    isPrefix: body.errorCode !== undefined,
    bodyState,
  };
}

function pickUsedHeaders(headers: HttpHeaders): HttpHeaders {
  const usedHeaders: HttpHeaders = {};
  for (const name of USED_HEADERS) if (headers[name] !== undefined) usedHeaders[name] = headers[name];
  if (usedHeaders['retry-after']) usedHeaders.date = headers.date;
  return usedHeaders;
}

import type { DownloadRequest, HttpResponse, HttpResult, TransportSettings } from '../model/http.js';
import type { ExtractRule } from '../model/page.js';
import type { LocalResponse } from './transport/local-transfer.js';
import type { TransferResult } from './transport/transfer.js';

/**
 * Executes routed requests, with no redirects, retries or other policy. Requests and results are serializable, so an
 * implementation may run on this thread, on a worker thread or on another machine.
 */
export interface Downloader {
  /**
   * @param onDownloaded May be called before the promise settles, once the body is complete and only parsing remains.
   * @param localResponse Is read on the calling thread, and nothing is sent. A run with `--queue` never has one.
   */
  download(request: DownloadRequest, onDownloaded?: () => void, localResponse?: LocalResponse): Promise<HttpResult>;
  /** True if more concurrent requests would only wait for a CPU. */
  readonly isBusy?: boolean;
  /** Announces that about `requestCount` requests will follow, so that threads can be started early. */
  prepareFor?(requestCount: number): void;
  /** Call it when no more requests to `host` are expected. */
  closeIdleConnections?(host: string): void;
  /** Cancels the requests in flight. */
  close(): Promise<void>;
}

/** The settings that apply to every request of a run. They are serializable. */
export interface DownloaderSettings extends TransportSettings {
  /** The product token, for robots meta tags that name one agent. */
  agent: string;
  /** Also download scripts and data files, and collect the file paths in them. */
  collectPathReferences: boolean;
  /** Return the body and every header of each page. */
  keepBodies: boolean;
  extract: readonly ExtractRule[];
  /** File extensions, without the dot, to parse as HTML whatever their Content-Type. */
  pageTypes: readonly string[];
}

/** A downloaded page that is waiting to be parsed, on this thread or another. */
export interface ParseTask {
  url: string;
  contentType: string;
  /** The value of X-Robots-Tag. */
  robotsHeader: string;
  /** The response headers that can hold URLs, by name. */
  referenceHeaders?: Record<string, string> | undefined;
  extractsLinks: boolean;
  /** The page is a local file, so its links get a line and column. */
  locatesLinks?: boolean;
  contentEncoding: string | undefined;
  /** The body as it was sent. Decompressed, the queued pages could take a thousand times the memory. */
  compressedBody: Uint8Array;
  /** The body exceeded its size limit, and only a prefix was kept. */
  isPrefix: boolean;
  /** How the transfer of the body ended. */
  bodyState?: TransferResult['bodyState'];
}

/** The fields that parsing adds to an `HttpResponse`. */
export interface PageParseResult
  extends Pick<
    HttpResponse,
    'head' | 'page' | 'body' | 'extracted' | 'isOverLimit' | 'protocolError' | 'documentError'
  > {
  isTruncated?: true;
}

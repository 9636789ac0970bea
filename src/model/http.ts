import type { ProtocolError } from '../util/errors.js';
import type { ContentFingerprint } from './content-fingerprint.js';
import type { HostLimits } from './host-rules.js';
import type { PageHead, SerializedPage } from './page.js';
import type { Rendering } from './rendering.js';

/** Names are in lower case, values are bytes decoded as Latin-1, and repeated headers are joined by a line feed. */
export type HttpHeaders = Record<string, string | undefined>;

/**
 * How much of the response body to download.
 *
 * - `none`: no body.
 * - `head`: the `<head>` of an HTML page.
 * - `document`: `head`, continued into the body until the page's structure is known.
 * - `page`: the whole page, parsed for links.
 * - `content`: a whole page or the start of a file, of which only the head and a fingerprint are returned.
 * - `error-page`: the unparsed body, whatever the status.
 * - `resource`: like `error-page`, with every header and the size limit of a page, for a browser.
 * - A number: at most that many unparsed bytes of a 2xx response.
 */
export type BodyMode = 'none' | 'head' | 'document' | 'page' | 'content' | 'error-page' | 'resource' | number;

/** The request that passes through the middleware. It has no route or slot yet. */
export interface HttpRequest {
  url: URL;
  /** Only a login sends another method than GET or HEAD. */
  method: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'OPTIONS';
  body?: Uint8Array | undefined;
  /** Alternating lower-case names and values. */
  headers: readonly string[];
  bodyMode: BodyMode;
  /** Whether the request may connect to an IP address outside the public internet. */
  allowPrivateIp: boolean;
  /** Whether the cookies of a login may be sent over http. */
  allowCleartext?: boolean;
  /** Goes to the front of its host's queue, because a task that has already started waits for it. */
  isHighPriority: boolean;
  /** No other request to the host may be in flight at the same time. */
  isExclusive?: boolean;
  /** The query holds a token of a login, and must not be logged. */
  hasSecretQuery?: boolean;
  /** An earlier attempt has failed. */
  isRetry?: boolean;
  /** Certificates (PEM) that may complete the server's chain. They are never trust anchors. */
  issuers?: readonly string[] | undefined;
}

/** The serializable form of an `HttpRequest`, with its route and slot. It can be sent to another thread or machine. */
export interface DownloadRequest extends Pick<HttpRequest, 'method' | 'body' | 'headers' | 'bodyMode' | 'issuers'> {
  /** Absolute, without credentials or fragment. */
  url: string;
  /** The only IP addresses that may be connected to. With `proxy` they are the proxy's, and the list may be empty. */
  addresses: readonly string[];
  /** Index of the host slot that the request holds. Each slot keeps one connection on each thread that it uses. */
  slot: number;
  proxy?: string | undefined;
}

/** A response of any status. It is serializable. */
export interface HttpResponse {
  kind: 'response';
  status: number;
  /** The headers that the engine uses, or all of them with `keepBodies`. */
  headers: HttpHeaders;
  timeMs: number;
  /** The headers violate HTTP in a way that browsers tolerate. */
  hasMalformedHeaders: boolean;
  /** The body that `bodyMode` requested is incomplete, could not be decompressed, or exceeded its size limit. */
  isTruncated: boolean;
  /** The body was truncated at its size limit, so a retry would not help. */
  isOverLimit?: true;
  /** Why the links of a PDF, Office or OpenDocument file could not be read. `isTruncated` is then set too. */
  documentError?: string | undefined;
  /** Why a browser rejects the response, or why its body cannot be decoded. */
  protocolError?: ProtocolError | undefined;
  head?: PageHead | undefined;
  page?: SerializedPage | undefined;
  /** Set for a 2xx response whose `bodyMode` is `content`. */
  fingerprint?: ContentFingerprint | undefined;
  /** For an ftp: URL, the server's quoted reply. `status` is then its HTTP equivalent. */
  ftpReply?: string | undefined;
  /** Decompressed. */
  body?: Uint8Array | undefined;
  /** The `--extract` values, by column name. */
  extracted?: Record<string, string> | undefined;
  /** The peer is outside the public internet. Set by the request dispatcher. */
  isPrivate?: boolean;
  /** A 5xx response to a forwarded request, which the proxy may have generated. Set by the proxy middleware. */
  isForwardedServerError?: true;
  /** An error status from a proxy that has never relayed a response from a site. It must not be classified `broken`. */
  isFromUnprovenProxy?: true;
  /** When the server's certificate expires, as a Unix time in milliseconds. Set only for `bodyMode` `page`. */
  certificateExpiresAt?: number;
  /** The server omitted an intermediate certificate. Set by the AIA middleware. */
  hadIncompleteChain?: boolean;
  /** Set by the render middleware on a page that needed a browser, or that one ran. */
  rendering?: Rendering;
  /** The server sent 304, and the other fields come from an earlier run. Set by the HTTP cache. */
  reused?: { cacheEntry: string | undefined; savedPath: string | undefined };
}

/** The stages of a request, in order. An error in `local` or `proxy` is never attributed to the URL. */
export const REQUEST_STAGES = ['local', 'proxy', 'dns', 'connect', 'tls', 'response'] as const;
export type RequestStage = (typeof REQUEST_STAGES)[number];

/** A request that got no response. It is a serializable value, and is never thrown. */
export interface NetworkError {
  kind: 'error';
  stage: RequestStage;
  /** A system or OpenSSL error code, or one of ours such as `TIMEOUT`, `NOT_HTTP` or `NO_SUCH_HOST`. */
  code: string;
  /** Identifies the rejected certificate: the leaf for a hostname mismatch, or else the root of the server's chain. */
  certificateId?: string | undefined;
  /** The server's certificates (PEM), leaf first. Set only if another certification path remains to be tried. */
  certificateChain?: string[] | undefined;
  /** The limit that was exceeded. Set when `code` is `TIMEOUT`. */
  timeoutMs?: number;
  /** Absent if the request did not reach a downloader. */
  timeMs?: number;
  /** The peer is outside the public internet. Set by the request dispatcher. */
  isPrivate?: boolean;
  /** The origin responded earlier in this run, so it may have blocked this client. */
  hadResponded?: boolean;
}

export type HttpResult = HttpResponse | NetworkError;

/** Sends one request. A middleware takes the next `RequestHandler` and returns another. */
export type RequestHandler = (request: HttpRequest) => Promise<HttpResult>;

/** The transport settings that apply to every request of a run. */
export interface TransportSettings {
  timeoutMs: number;
  /** The hosts whose `timeout` replaces `timeoutMs`. */
  hostTimeouts?: readonly HostLimits[] | undefined;
  /** Default headers, as alternating names and values. A request's header of the same name replaces one. */
  headers: readonly string[];
  /** Additional trusted roots (PEM). */
  caCertificates: readonly string[];
  /** Hosts whose certificates are not verified. */
  insecureHosts: readonly string[];
  /** How many idle connections may stay open when a new one is made. */
  idleConnections: number;
}

/** Consumes a response as it arrives. Each method returns false to stop the download. `onHeaders` resets the receiver. */
export interface ResponseReceiver {
  onHeaders(status: number, headers: HttpHeaders): boolean;
  onData(chunk: Buffer): boolean;
}

/** The events that an HTTP parser emits for one response. The last is `onEnd` or `onError`. */
export interface ResponseListener {
  onHeaders(status: number, headers: HttpHeaders, hasMalformedHeaders?: boolean): void;
  onData(chunk: Buffer): void;
  onEnd(): void;
  onError(error: Error): void;
}

/** Chrome's limit on the size of the response headers. */
export const MAX_HEADER_BYTES = 256 * 1024;

/** Creates the result of a request that failed in `stage` with `code`. */
export function createNetworkError(stage: RequestStage, code: string): NetworkError {
  return { kind: 'error', stage, code };
}

/** Creates the smallest request that shows whether `origin` responds: a GET of /robots.txt whose body is not read. */
export function createHealthCheckRequest(origin: string, allowPrivateIp: boolean): HttpRequest {
  const url = new URL('/robots.txt', origin);
  return { url, method: 'GET', headers: [], bodyMode: 'none', allowPrivateIp, isHighPriority: true };
}

/** Adds a value to `headers`, after any earlier value of `name`, which must be in lower case. */
export function addHeader(headers: HttpHeaders, name: string, value: string): void {
  const previousValue = headers[name];
  headers[name] = typeof previousValue === 'string' ? `${previousValue}\n${value}` : value;
}

/** Splits a normalized URL at a fraction of the cost of parsing it again. `path` keeps a trailing `?`. */
export function splitUrl(url: DownloadRequest['url']): { scheme: string; host: string; path: string } {
  const hostIndex = url.indexOf('/') + 2;
  const pathIndex = url.indexOf('/', hostIndex);
  return { scheme: url.slice(0, hostIndex - 3), host: url.slice(hostIndex, pathIndex), path: url.slice(pathIndex) };
}

/** Returns true for a 2xx `status`. */
export function isSuccessStatus(status: number): boolean {
  return status >= 200 && status < 300;
}

/** Returns the body of a response, or an empty buffer if none was kept. */
export function getResponseBody({ body }: HttpResponse): Buffer {
  return body ? toBuffer(body) : Buffer.alloc(0);
}

/** Returns a Buffer over the same memory. A Buffer that is sent to another thread arrives as a plain Uint8Array. */
export function toBuffer({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

/** Returns the Content-Length of a response with status 200, or undefined if it has none. */
export function getContentLength({ status, headers }: HttpResponse): number | undefined {
  const length = status === 200 ? Number.parseInt(headers['content-length'] ?? '', 10) : Number.NaN;
  return Number.isSafeInteger(length) && length >= 0 ? length : undefined;
}

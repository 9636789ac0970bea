import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import {
  createNetworkError,
  type DownloadRequest,
  type HttpHeaders,
  type NetworkError,
  type ResponseListener,
  type ResponseReceiver,
} from '../../model/http.js';
import { findCodingError } from '../../util/decompress.js';
import { getErrorCode, type ProtocolError } from '../../util/errors.js';
import { getCertificateExpiry, registerTlsSocket } from './certificate-expiry.js';
import { type Connection, Http2Connection, StrictConnection } from './connection.js';
import { ConnectionAttempt, type ConnectionSettings } from './connection-attempt.js';
import { LenientConnection } from './lenient-connection.js';
import type { RequestMessage } from './request-message.js';
import { extractContentType, findHeaderError } from './response-headers.js';

/** The result of a transfer that received a response head. The status, headers and body went to its receiver. */
export interface TransferResult {
  kind: 'received';
  /** `sufficient` means that the receiver needed no more of it; `truncated`, that the connection failed first. */
  bodyState: 'complete' | 'sufficient' | 'truncated' | 'timed_out';
  /** The head violates HTTP in a way that browsers tolerate. */
  hasMalformedHeaders: boolean;
  protocolError?: ProtocolError | undefined;
  /** See `HttpResponse.certificateExpiresAt`. */
  certificateExpiresAt?: number | undefined;
}

export interface TransferOptions {
  request: DownloadRequest;
  message: RequestMessage;
  receiver: ResponseReceiver;
  connectionSettings: ConnectionSettings;
  /** With `fallback`, the transfer fails with `HTTP2_REQUIRED` if the server seems to refuse HTTP/1.1. */
  http2Mode: 'never' | 'fallback' | 'offer';
  /** Called once, with the connection if it can be reused. */
  onFinish(result: TransferResult | NetworkError, reusableConnection: Connection | undefined): void;
}

/** The error code after which `Transport` repeats the request with HTTP/2 offered. */
export const HTTP2_REQUIRED = 'HTTP2_REQUIRED';

/** Up to these limits, discarding the rest of a body costs client and server less than a new connection. */
const MAX_DRAIN_BYTES = 64 * 1024;
const MAX_DRAIN_MS = 250;

/**
 * One request and its response, under one timeout. It reconnects if a pooled connection was stale, or to repeat the
 * request with the lenient parser.
 */
export class Transfer implements ResponseListener {
  readonly #options: TransferOptions;
  #timer: NodeJS.Timeout;
  #connection: Connection | undefined;
  #connectionAttempt: ConnectionAttempt | undefined;
  #usesLenientParser = false;
  #hasMalformedHeaders = false;
  #state: 'waiting' | 'reading' | 'draining' | 'done' = 'waiting';
  #remainingBytes = Number.NaN;
  #drainedBytes = 0;
  #protocolError: ProtocolError | undefined;
  #certificateExpiresAt: number | undefined;
  /** The Content-Encoding of a body that the receiver does not read, until its first chunk has been checked. */
  #uncheckedCoding: string | undefined;
  /** The protocol that ALPN selected on the latest new connection; false if the server selected none. */
  #alpnProtocol: TLSSocket['alpnProtocol'] | undefined;

  constructor(options: TransferOptions) {
    this.#options = options;
    this.#timer = setTimeout(() => this.abort('TIMEOUT'), options.connectionSettings.timeoutMs);
  }

  get hasNegotiatedHttp2(): boolean {
    return this.#alpnProtocol === 'h2';
  }

  /** Sends the request over `idleConnection`, or over a new connection. */
  start(idleConnection: Connection | undefined): void {
    this.#state = 'waiting';
    this.#connection = idleConnection;
    if (idleConnection) idleConnection.send(this.#options.message, this);
    else void this.#connect();
  }

  /** Ends the transfer with the partial response, or with the error `code` if no head has arrived. */
  abort(code: string): void {
    if (this.#state === 'waiting') {
      const error = createNetworkError(this.#connectionAttempt?.stage ?? 'response', code);
      if (code === 'TIMEOUT') error.timeoutMs = this.#options.connectionSettings.timeoutMs;
      this.#finish(error);
    } else if (this.#state === 'reading') {
      this.#finish(this.#createResult(code === 'TIMEOUT' ? 'timed_out' : 'truncated'));
    } else {
      this.#stopDraining();
    }
  }

  onHeaders(status: number, headers: HttpHeaders, hasMalformedHeaders = false): void {
    if (this.#state === 'done') return;
    if ((status === 426 || status === 505) && this.#options.http2Mode === 'fallback') {
      this.#finish(createNetworkError('response', HTTP2_REQUIRED));
      return;
    }
    this.#hasMalformedHeaders = hasMalformedHeaders;
    this.#state = 'reading';
    if (this.#options.request.bodyMode === 'page' && this.#connection) {
      this.#certificateExpiresAt = getCertificateExpiry(this.#connection);
    }
    this.#remainingBytes = this.#options.message.method === 'HEAD' ? 0 : Number(headers['content-length']);
    this.#protocolError = findHeaderError(headers, hasMalformedHeaders);
    if (headers['content-type']) headers['content-type'] = extractContentType(headers['content-type']);
    if (this.#options.receiver.onHeaders(status, headers)) return;
    if (status < 300) this.#uncheckedCoding = headers['content-encoding'];
    this.#drain();
  }

  onData(chunk: Buffer): void {
    this.#remainingBytes -= chunk.length;
    if (this.#state === 'reading') {
      if (!this.#options.receiver.onData(chunk)) this.#drain();
    } else if (this.#state === 'draining') {
      this.#drainedBytes += chunk.length;
      if (this.#uncheckedCoding) this.#protocolError ??= findCodingError(chunk, this.#uncheckedCoding);
      this.#uncheckedCoding = undefined;
      if (this.#drainedBytes > MAX_DRAIN_BYTES || this.#remainingBytes > MAX_DRAIN_BYTES) this.#stopDraining();
    }
  }

  onEnd(): void {
    this.#finish(this.#createResult(this.#state === 'reading' ? 'complete' : 'sufficient'), this.#connection?.isOpen);
  }

  onError(error: Error): void {
    if (this.#state === 'done') return;
    const shouldRetryLeniently = !this.#usesLenientParser && this.#state !== 'draining' && isParseError(error);
    // A server may close a keep-alive connection just as it is reused (RFC 9112, section 9.3.1).
    const isStaleConnection = this.#state === 'waiting' && !this.#connectionAttempt;
    if (isStaleConnection || shouldRetryLeniently) {
      this.#connection?.close();
      this.#usesLenientParser = !isStaleConnection;
      this.start(undefined);
    } else if (this.#state === 'waiting' && this.#alpnProtocol === false && this.#options.http2Mode === 'fallback') {
      this.abort(HTTP2_REQUIRED);
    } else {
      if (this.#state !== 'waiting' && getErrorCode(error) === 'NOT_HTTP') {
        this.#protocolError ??= 'INVALID_CHUNKED_ENCODING';
      }
      this.abort(getErrorCode(error) || 'ECONNRESET');
    }
  }

  async #connect(): Promise<void> {
    const { request, message, connectionSettings, http2Mode } = this.#options;
    const url = new URL(request.url);
    const attempt = new ConnectionAttempt(request, url, connectionSettings, http2Mode === 'offer');
    this.#connectionAttempt = attempt;
    try {
      const socket = await attempt.open();
      if (this.#state === 'done') return void socket.destroy();
      this.#alpnProtocol = (socket as Partial<TLSSocket>).alpnProtocol;
      this.#connection = this.#createConnection(socket, url);
      if (url.protocol === 'https:') registerTlsSocket(this.#connection, socket);
      this.#connection.send(message, this);
    } catch (error) {
      const isAlpnRefused =
        http2Mode === 'fallback' && attempt.stage === 'tls' && /NO_APPLICATION_PROTOCOL/.test(getErrorCode(error));
      this.#finish(isAlpnRefused ? createNetworkError('tls', HTTP2_REQUIRED) : attempt.toNetworkError(error));
    }
  }

  #createConnection(socket: Socket, { host, origin }: URL): Connection {
    if (this.#alpnProtocol === 'h2') return new Http2Connection(socket, origin);
    return this.#usesLenientParser ? new LenientConnection(socket, host) : new StrictConnection(socket, origin);
  }

  /** Discards the rest of the body, so that the connection can be reused. */
  #drain(): void {
    this.#state = 'draining';
    if (this.#remainingBytes > MAX_DRAIN_BYTES && !this.#uncheckedCoding) this.#stopDraining();
    else if (this.#remainingBytes !== 0) {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#stopDraining(), MAX_DRAIN_MS);
    }
  }

  /** Finishes without reusing the connection. */
  #stopDraining(): void {
    this.#finish(this.#createResult('sufficient'));
  }

  #createResult(body: TransferResult['bodyState']): TransferResult {
    return {
      kind: 'received',
      bodyState: body,
      hasMalformedHeaders: this.#hasMalformedHeaders,
      protocolError: this.#protocolError,
      certificateExpiresAt: this.#certificateExpiresAt,
    };
  }

  #finish(result: TransferResult | NetworkError, isReusable = false): void {
    if (this.#state === 'done') return;
    this.#state = 'done';
    clearTimeout(this.#timer);
    this.#connectionAttempt?.close();
    if (!isReusable) this.#connection?.close();
    this.#options.onFinish(result, isReusable ? this.#connection : undefined);
  }
}

/** Whether undici rejected the response as malformed. Two of its errors are identified only by their message. */
function isParseError(error: Error): boolean {
  return (
    error.name === 'HTTPParserError' ||
    /^UND_ERR_(RES_CONTENT_LENGTH_MISMATCH|HEADERS_OVERFLOW)$/.test(getErrorCode(error)) ||
    /^bad (response|upgrade)$/.test(error.message)
  );
}

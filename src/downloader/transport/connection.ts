import type { ClientHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import { addHeader, type HttpHeaders, MAX_HEADER_BYTES, type ResponseListener } from '../../model/http.js';
import { createCodedError } from '../../util/errors.js';
import {
  type Client,
  createClient,
  createSingleSocketConnector,
  getHttp2Session,
  headerNameToString,
} from '../../util/undici-client.js';
import type { RequestMessage } from './request-message.js';

/** An established connection, which sends one request at a time. */
export interface Connection {
  /** Whether it can send another request. */
  readonly isOpen: boolean;
  send(message: RequestMessage, listener: ResponseListener): void;
  close(): void;
}

const MAX_INTERIM_RESPONSES = 100;

/** HTTP/2 forbids these headers (RFC 9113, section 8.2.2). */
const CONNECTION_HEADER = /^(?:connection|proxy-connection|keep-alive|transfer-encoding|upgrade|te|http2-settings)$/;

/** An HTTP/1.1 keep-alive connection over undici, whose parser is fast and rejects any malformed response. */
export class StrictConnection implements Connection {
  readonly #socket: Socket;
  readonly #client: Client;

  constructor(socket: Socket, origin: string) {
    // A TLS alert leaves the socket open, and undici would report the close that follows in its place.
    this.#socket = socket.on('error', () => socket.destroy());
    this.#client = createClient(origin, {
      connect: createSingleSocketConnector(socket),
      maxHeaderSize: MAX_HEADER_BYTES,
      // These are idle timeouts. `Transfer` enforces a total timeout instead.
      headersTimeout: 0,
      bodyTimeout: 0,
    });
  }

  get isOpen(): boolean {
    return !this.#socket.destroyed;
  }

  send({ method, path, headers, body }: RequestMessage, listener: ResponseListener): void {
    let interimCount = 0;
    let earlyHintLinks: string | undefined;
    // By default undici closes the connection after HEAD, in case a body follows. With `reset: false` such a body
    // corrupts the next response, and `Transfer` repeats that request.
    const options = { method, path, headers, body: body ?? null, reset: false };
    this.#client.dispatch(options, {
      onConnect() {},
      onHeaders(status, rawHeaders) {
        const responseHeaders = decodeHttp1Headers(rawHeaders);
        // A browser preloads what the Link header of a 103 Early Hints response names, as it does for the final one.
        if (earlyHintLinks) addHeader(responseHeaders, 'link', earlyHintLinks);
        if (status === 103) earlyHintLinks = responseHeaders.link;
        if (status >= 200) listener.onHeaders(status, responseHeaders);
        else if (interimCount++ === MAX_INTERIM_RESPONSES) listener.onError(createCodedError('HEAD_TOO_LARGE'));
        return true;
      },
      onData(chunk) {
        listener.onData(chunk);
        return true;
      },
      onComplete: () => listener.onEnd(),
      onError: (error) => listener.onError(error),
    });
  }

  close(): void {
    this.#socket.destroy();
  }
}

/** An HTTP/2 session with one stream at a time, so that a slot is one request, as it is over HTTP/1.1. */
export class Http2Connection implements Connection {
  readonly #socket: Socket;
  readonly #client: Client;
  #stream: ClientHttp2Stream | undefined;

  constructor(socket: Socket, origin: string) {
    this.#socket = socket;
    this.#client = createClient(origin, {
      connect: createSingleSocketConnector(socket),
      allowH2: true,
      pingInterval: 0,
      headersTimeout: 0,
      bodyTimeout: 0,
    });
  }

  get isOpen(): boolean {
    return !this.#socket.destroyed && !this.#client.destroyed;
  }

  send({ method, path, headers, body }: RequestMessage, listener: ResponseListener): void {
    const allowedHeaders = headers.filter((_, index) => !CONNECTION_HEADER.test(headers[index - (index % 2)] ?? ''));
    let missingBytes = 0;
    this.#client.dispatch(
      { method, path, headers: allowedHeaders, body: body ?? null },
      {
        onConnect: () => this.#trackStreams(),
        onHeaders(status, rawHeaders) {
          const responseHeaders = decodeHttp2Headers(rawHeaders);
          const hasBody = method !== 'HEAD' && status !== 204 && status !== 304;
          missingBytes = hasBody ? Number(responseHeaders['content-length']) : 0;
          listener.onHeaders(status, responseHeaders);
          return true;
        },
        onData(chunk) {
          missingBytes -= chunk.length;
          listener.onData(chunk);
          return true;
        },
        // undici also reports completion for a stream that ends because it was reset or its socket was closed.
        onComplete: () =>
          missingBytes > 0 || (missingBytes !== 0 && (this.#stream?.rstCode || this.#socket.destroyed))
            ? listener.onError(createCodedError('ECONNRESET'))
            : listener.onEnd(),
        onError: (error) => listener.onError(error),
      },
    );
  }

  /** Destroying only the socket would fail an assertion in undici while a stream is open. */
  close(): void {
    queueMicrotask(() => this.#client.destroy(() => this.#socket.destroy()));
  }

  /** undici does not expose its streams, and only `rstCode` distinguishes a cancelled stream from a complete one. */
  #trackStreams(): void {
    if (this.#stream) return;
    const session = getHttp2Session(this.#socket);
    const openStream = session.request.bind(session);
    session.request = (headers, options) => {
      this.#stream = openStream(headers, options);
      return this.#stream;
    };
  }
}

function decodeHttp1Headers(rawHeaders: Buffer[]): HttpHeaders {
  const headers: HttpHeaders = {};
  for (let index = 0; index < rawHeaders.length; index += 2) {
    addHeader(headers, headerNameToString(rawHeaders[index] ?? ''), rawHeaders[index + 1]?.toString('latin1') ?? '');
  }
  return headers;
}

/** Node reads each header byte as Latin-1, and undici encodes that string as UTF-8. */
function decodeHttp2Headers(rawHeaders: Buffer[]): HttpHeaders {
  const headers: HttpHeaders = {};
  for (let index = 0; index < rawHeaders.length; index += 2) {
    addHeader(headers, String(rawHeaders[index]), String(rawHeaders[index + 1]));
  }
  return headers;
}

import type { Socket } from 'node:net';
import { addHeader, type HttpHeaders, MAX_HEADER_BYTES, type ResponseListener } from '../../model/http.js';
import { createCodedError } from '../../util/errors.js';
import type { Connection } from './connection.js';
import { mergeHeaders, type RequestMessage } from './request-message.js';

/** Internet radio servers respond with `ICY`. */
const STATUS_LINE = /^.{0,4}?(?:HTTP|ICY)(?:\/[\d.]*)?[ \t]+(\d{3})/i;
const LINE_FEED = 10;
const VALID_LINE = {
  status: /^HTTP\/1\.[01] [2-9]\d\d(?: .*)?\r\n$/,
  fields: /^(?:[\w!#$%&'*+.^`|~-]+:[\t -~\x80-\xff]*)?\r\n$/,
};

/** A single-use connection to a server that sends malformed HTTP, whose framing is too unreliable for keep-alive. */
export class LenientConnection implements Connection {
  readonly isOpen = false;
  readonly #socket: Socket;
  readonly #host: string;

  constructor(socket: Socket, host: string) {
    this.#socket = socket;
    this.#host = host;
  }

  send({ method, path, headers, body }: RequestMessage, listener: ResponseListener): void {
    const parser = new LenientResponseParser(listener, method !== 'HEAD');
    this.#socket.on('data', (bytes: Buffer) => parser.write(bytes));
    this.#socket.on('error', () => {}).once('close', () => parser.end());
    const fields = mergeHeaders(['host', this.#host, 'connection', 'close'], headers);
    if (body) fields.push('content-length', String(body.length));
    const lines = fields.map((text, index) => `${text.replace(/[\r\n]/g, ' ')}${index % 2 === 0 ? ': ' : '\r\n'}`);
    this.#socket.write(`${method} ${path} HTTP/1.1\r\n${lines.join('')}\r\n`, 'latin1');
    if (body) this.#socket.write(body);
  }

  close(): void {
    this.#socket.destroy();
  }
}

/**
 * Parses one response as browsers do. It tolerates bare line feeds, folded headers, spaces before a colon, a repeated
 * or conflicting length, and unsolicited interim responses.
 */
export class LenientResponseParser {
  readonly #listener: ResponseListener;
  readonly #hasBody: boolean;
  #state: 'status' | 'fields' | 'body' | 'chunk-size' | 'chunk' | 'done' = 'status';
  #line = '';
  #headBytes = 0;
  #status = 0;
  #headerLines: string[] = [];
  #remainingBytes = 0;
  /** The error of the strict parser may have been transient, so this response is validated independently. */
  #hasMalformedHeaders = false;

  constructor(listener: ResponseListener, hasBody: boolean) {
    this.#listener = listener;
    this.#hasBody = hasBody;
  }

  write(bytes: Buffer): void {
    let remaining = bytes;
    while (remaining.length > 0 && this.#state !== 'done') {
      const isData = this.#state === 'body' || this.#state === 'chunk';
      remaining = remaining.subarray(isData ? this.#consumeData(remaining) : this.#consumeLine(remaining));
    }
  }

  /** Call this when the server has closed the connection. */
  end(): void {
    if (this.#state === 'status' && this.#line) this.#parseLine(this.#line);
    if (this.#state === 'fields') this.#endHead();
    if (this.#state === 'done') return;
    const isCloseDelimited = this.#state === 'body' && this.#remainingBytes === Number.POSITIVE_INFINITY;
    this.#finish(isCloseDelimited ? undefined : 'ECONNRESET');
  }

  /** Returns the number of bytes consumed, as does `#consumeLine`. */
  #consumeData(bytes: Buffer): number {
    const data = bytes.subarray(0, Math.min(bytes.length, this.#remainingBytes));
    this.#remainingBytes -= data.length;
    this.#listener.onData(data);
    if (this.#remainingBytes > 0) return data.length;
    if (this.#state === 'body') this.#finish();
    else this.#state = 'chunk-size';
    return data.length;
  }

  #consumeLine(bytes: Buffer): number {
    const lineFeedIndex = bytes.indexOf(LINE_FEED);
    const consumedBytes = lineFeedIndex < 0 ? bytes.length : lineFeedIndex + 1;
    this.#line += bytes.toString('latin1', 0, consumedBytes);
    this.#headBytes += consumedBytes;
    if (this.#headBytes > MAX_HEADER_BYTES) this.#finish('HEAD_TOO_LARGE');
    else if (lineFeedIndex >= 0) this.#parseLine(this.#line);
    if (lineFeedIndex >= 0) this.#line = '';
    return consumedBytes;
  }

  #parseLine(rawLine: string): void {
    const line = rawLine.trimEnd();
    if (this.#state === 'status' || this.#state === 'fields')
      this.#hasMalformedHeaders ||= !VALID_LINE[this.#state].test(rawLine);
    if (this.#state === 'fields') {
      if (line === '') this.#endHead();
      else this.#headerLines.push(/^[ \t]/.test(line) ? `${this.#headerLines.pop() ?? ''} ${line.trim()}` : line);
    } else if (line !== '') {
      if (this.#state === 'status') this.#startHead(line);
      else this.#startChunk(line);
    }
  }

  #startHead(line: string): void {
    this.#status = Number(STATUS_LINE.exec(line)?.[1]);
    this.#headerLines = [];
    if (this.#status) this.#state = 'fields';
    else this.#finish('NOT_HTTP');
  }

  #endHead(): void {
    this.#state = 'status';
    if (this.#status < 200) return;
    const headers: HttpHeaders = {};
    for (const field of this.#headerLines) {
      const colon = field.indexOf(':');
      if (colon > 0) addHeader(headers, field.slice(0, colon).trim().toLowerCase(), field.slice(colon + 1).trim());
    }
    const lengthHeader = headers['content-length'];
    const isLengthAmbiguous =
      lengthHeader !== undefined && (!/^\d+$/.test(lengthHeader) || 'transfer-encoding' in headers);
    this.#listener.onHeaders(this.#status, headers, this.#hasMalformedHeaders || isLengthAmbiguous);
    const length = Number.parseInt(headers['content-length'] ?? '', 10);
    this.#remainingBytes = length >= 0 ? length : Number.POSITIVE_INFINITY;
    this.#state = /chunked/i.test(headers['transfer-encoding'] ?? '') ? 'chunk-size' : 'body';
    const isEmpty = !this.#hasBody || this.#status === 204 || this.#status === 304;
    if (isEmpty || (this.#state === 'body' && length === 0)) this.#finish();
  }

  #startChunk(line: string): void {
    this.#headBytes = 0;
    this.#remainingBytes = Number.parseInt(line, 16);
    if (this.#remainingBytes > 0) this.#state = 'chunk';
    else this.#finish(this.#remainingBytes === 0 ? undefined : 'NOT_HTTP');
  }

  #finish(errorCode?: string): void {
    this.#state = 'done';
    if (errorCode) this.#listener.onError(createCodedError(errorCode));
    else this.#listener.onEnd();
  }
}

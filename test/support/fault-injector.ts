import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { reply } from './http-server.js';
import { createSeededRandom } from './seeded-random.js';

const createStatusFault = (code, headers?) => (response) =>
  reply(code, '<title>Try later</title>', headers)(null, response);
const concatResponse = (head, body) => Buffer.concat([Buffer.from(head), body]);
const formatHead = ({ status, headers }, more) =>
  `HTTP/1.1 ${status} X\r\n${Object.entries({ ...headers, ...more })
    .map(([name, value]) => `${name}: ${value}\r\n`)
    .join('')}\r\n`;
const formatResponse = (page, body = page.body, more = {}) =>
  concatResponse(formatHead(page, { 'content-length': body.length, ...more }), body);
const GZIP = { 'content-encoding': 'gzip' };
const CLOSE = { connection: 'close' };

/**
 * Grouped by kind, because a URL gets at most one fault of each kind: a repeated fault would be its real response.
 * `takePrefix` returns a random prefix of a buffer.
 */
const HTTP_FAULTS = {
  transient: [
    ({ socket }) => socket.resetAndDestroy(),
    ({ socket }) => socket.end(),
    createStatusFault(502),
    createStatusFault(503),
    createStatusFault(504),
  ],
  rateLimit: [
    createStatusFault(429),
    createStatusFault(429, { 'retry-after': '0.1' }),
    createStatusFault(503, { 'retry-after': '0.1' }),
  ],
  error: [
    createStatusFault(500),
    ({ socket }) => socket.end('\0\x01\x02 this is no HTTP\r\n\r\n'),
    ({ socket }, page, takePrefix) => socket.end(takePrefix(Buffer.from(formatHead(page, {}).trimEnd()))),
  ],
  truncated: [
    ({ socket }, page, takePrefix) =>
      socket.end(concatResponse(formatHead(page, { 'content-length': page.body.length }), takePrefix(page.body))),
    ({ socket }, page) =>
      socket.end(concatResponse(formatHead(page, { 'content-length': page.body.length + 99 }), page.body)),
    ({ socket }, page, takePrefix) =>
      socket.end(
        concatResponse(`${formatHead(page, { 'transfer-encoding': 'chunked' })}fffff\r\n`, takePrefix(page.body)),
      ),
    ({ socket }, page) => socket.end(formatResponse(page, Buffer.from('no gzip at all'), { ...GZIP, ...CLOSE })),
    ({ socket }, page, takePrefix) =>
      socket.end(concatResponse(formatHead(page, { ...GZIP, ...CLOSE }), takePrefix(gzipSync(page.body)))),
  ],
  slow: [
    () => {},
    ({ socket }, page, takePrefix) =>
      socket.write(concatResponse(formatHead(page, { 'content-length': page.body.length }), takePrefix(page.body))),
  ],
  harmless: [
    ({ socket }, page) => writeSlowly(socket, formatResponse(page, page.body, CLOSE)),
    ({ socket }, page) => socket.end(Buffer.concat([formatResponse(page), Buffer.from('more than was promised')])),
  ],
};

const FTP_FAULTS = [
  ({ socket }) => socket.resetAndDestroy(),
  ({ socket }) => socket.end('421 Service not available.\r\n'),
  ({ socket }) => socket.end('\0\x01\x02 this is no FTP\r\n'),
  ({ reply }) => reply('451 Local error in processing.'),
  () => {},
];
const FTP_TRANSFER_FAULTS = [
  (session) => session.send('-rw-r--r-- 1 web web 5 Jan 02  2020 half-a-na', '426 Transfer aborted.'),
  (session) => session.send('-rw-r-'),
  ({ reply }) => reply('425 Cannot open data connection.'),
  async (session) => {
    session.reply('150 Here it comes.');
    (await session.data).end('-rw-r--r-- 1 web web 5 Jan 02  2020 half-a-na');
    session.socket.end();
  },
];

/** Decides which requests fail, and how. It injects nothing until `isEnabled` is set. */
export class FaultInjector {
  isEnabled = false;
  /** Called for each request or command. */
  onRequest = () => {};
  /** The faults so far, to explain a failure. */
  readonly log: string[] = [];
  readonly #seed: number;
  readonly #plans = new Map();

  constructor(seed: number) {
    this.#seed = seed;
  }

  /** A handler that serves `getPage(path)`: a status, headers and a body. */
  http(name: string, getPage) {
    return (request, response) => {
      const page = getPage(request.url);
      const fault = this.#next(`${name}${request.url}`, planHttpFaults);
      if (fault) fault(response, page);
      else reply(page.status, page.body, page.headers)(request, response);
    };
  }

  /** A script for `startFtpServer`. */
  ftp = (line: string, session) => {
    if (!/^(CWD|LIST|MLSD|RETR|EPSV)/.test(line)) return false;
    const isTransfer = !/^(CWD|EPSV)/.test(line);
    // One fault offset most for each step of listing a directory, and for each file.
    const key = /^(CWD|RETR)/.test(line) ? line : `${isTransfer ? 'LIST' : line} in ${session.directory}`;
    const fault = this.#next(key, ({ below, pick }) => {
      const faults = [...FTP_FAULTS, ...(isTransfer ? FTP_TRANSFER_FAULTS : [])];
      const inject = pick(faults);
      return isTransfer === (below(2) === 0) && below(3) === 0 ? [{ name: faults.indexOf(inject), inject }] : [];
    });
    fault?.(session);
    return fault !== undefined;
  };

  #next(key: string, plan) {
    this.onRequest();
    if (!this.isEnabled) return undefined;
    if (!this.#plans.has(key)) this.#plans.set(key, plan(createSeededRandom(`${this.#seed} ${key}`)));
    const fault = this.#plans.get(key).shift();
    if (fault) this.log.push(`${key}: ${fault.name}`);
    return fault?.inject;
  }
}

function planHttpFaults({ below, pick }) {
  // Faults that make a run wait are injected less often.
  const kinds = Object.keys(HTTP_FAULTS).filter((kind) => below(/slow|rateLimit/.test(kind) ? 30 : 7) === 0);
  const takePrefix = (bytes) => bytes.subarray(0, 1 + below(Math.min(bytes.length, pick([40, bytes.length])) - 1 || 1));
  return (below(2) ? kinds : kinds.reverse()).map((kind) => {
    const faultIndex = below(HTTP_FAULTS[kind].length);
    return {
      name: `${kind} ${faultIndex}`,
      inject: (response, page) => HTTP_FAULTS[kind][faultIndex](response, page, takePrefix),
    };
  });
}

async function writeSlowly(socket, bytes) {
  const step = Math.ceil(bytes.length / 20);
  for (let offset = 0; offset < bytes.length; offset += step) {
    socket.write(bytes.subarray(offset, offset + step));
    await sleep(5);
  }
  socket.end();
}

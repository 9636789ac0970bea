import { once } from 'node:events';
import { type AddressInfo, createServer, isIPv6, type Socket } from 'node:net';
import { connect as connectTls, TLSSocket } from 'node:tls';
import type { Client, FTPContext, FTPResponse } from 'basic-ftp';
import { getErrorMessage } from '../../util/errors.js';
import { ignoreRejectedCommand, isCommandRejection, quoteReply } from './replies.js';
import type { SocketRoute } from './socket-route.js';

export interface Transfer {
  readonly bytes: Buffer;
  /** The server's final reply. Undefined if the transfer exceeded `maxBytes`, which closes the control connection. */
  readonly reply: FTPResponse | undefined;
}

export interface DataChannelOptions {
  readonly isActiveMode: boolean;
  /** True for `ftp://`, where the server may refuse encryption and `--no-ftp-tls` can disable it. */
  readonly isTlsOptional: boolean;
}

/** Wraps the promise, because in active mode the socket connects only after the transfer command is sent. */
interface PendingSocket {
  readonly socket: Promise<Socket>;
}

/** A shared abort reason, so that each transfer does not create a DOMException. */
const TRANSFER_ENDED = new Error('The transfer has ended.');

/** Downloads over data connections, and records for all connections of a source which mode of opening them works. */
export class DataChannel {
  readonly #route: SocketRoute;
  readonly #isTlsOptional: boolean;
  #mode: 'EPSV' | 'PASV' | 'active';
  #hasSucceeded = false;
  /** False if the server encrypts only the control connection. */
  #isEncrypted = true;

  constructor(route: SocketRoute, { isActiveMode, isTlsOptional }: DataChannelOptions) {
    this.#route = route;
    this.#isTlsOptional = isTlsOptional;
    this.#mode = isActiveMode ? 'active' : 'EPSV';
  }

  /** Requests encrypted data connections. Throws if the server refuses them, unless TLS is optional. */
  async negotiateEncryption(client: Client): Promise<void> {
    await client.sendIgnoringError('PBSZ 0');
    const reply = await (this.#isTlsOptional ? client.sendIgnoringError('PROT P') : client.send('PROT P'));
    this.#isEncrypted = reply.code < 400;
  }

  /** Sends `command` and receives its data, until the end or until more than `maxBytes` have arrived. */
  async download(ftp: FTPContext, command: string, maxBytes: number): Promise<Transfer> {
    const controller = new AbortController();
    const { signal } = controller;
    try {
      const { socket } = await (this.#mode === 'active' ? openActive(ftp, signal) : this.#openPassive(ftp, signal));
      const isEncrypted = ftp.hasTLS && this.#isEncrypted;
      const transfer = await receiveData(ftp, command, socket, { maxBytes, isEncrypted, signal });
      this.#hasSucceeded = true;
      return transfer;
    } catch (error) {
      if (this.#hasSucceeded || isCommandRejection(error)) throw error;
      // A firewall that recognizes only one of the two passive commands blocks the other's port.
      if (this.#mode !== 'active') this.#mode = this.#mode === 'EPSV' ? 'PASV' : 'EPSV';
      const modeHint = `try ${this.#mode === 'active' ? 'without' : 'with'} --ftp-active`;
      // A firewall that opens data ports by reading the control connection cannot read it through TLS.
      const tlsHint = this.#isTlsOptional && ftp.hasTLS ? ', or with --no-ftp-tls' : '';
      throw new Error(`no data connection works (${quoteReply(getErrorMessage(error))}); ${modeHint}${tlsHint}.`);
    } finally {
      controller.abort(TRANSFER_ENDED);
    }
  }

  async #openPassive(ftp: FTPContext, signal: AbortSignal): Promise<PendingSocket> {
    const epsvReply = this.#mode === 'EPSV' ? await ignoreRejectedCommand(ftp.request('EPSV')) : undefined;
    if (!epsvReply) this.#mode = 'PASV';
    const reply = epsvReply ?? (await ftp.request('PASV').catch(rethrowAsConnectionError));
    const [, epsvPort, highByte, lowByte] = /[|!]{3}(\d+)[|!]|(?:\d{1,3},){4}(\d+),(\d+)/.exec(reply.message) ?? [];
    const port = Number(epsvPort ?? Number(highByte) * 256 + Number(lowByte));
    // The IP address in a PASV reply is ignored: it is often a private one behind NAT, and could be a third party's.
    const socket = await this.#route.openDataSocket(normalizeIpAddress(ftp.socket.remoteAddress), port);
    return { socket: Promise.resolve(destroyOnAbort(socket, signal)) };
  }
}

async function openActive(ftp: FTPContext, signal: AbortSignal): Promise<PendingSocket> {
  const host = normalizeIpAddress(ftp.socket.localAddress);
  const server = createServer({ noDelay: true }).listen({ host, port: 0, signal });
  const socket = new Promise<Socket>((resolve) => {
    server.on('connection', (incoming) => {
      destroyOnAbort(incoming, signal);
      if (normalizeIpAddress(incoming.remoteAddress) === normalizeIpAddress(ftp.socket.remoteAddress))
        resolve(incoming);
    });
  });
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const command = isIPv6(host)
    ? `EPRT |2|${host}|${port}|`
    : `PORT ${host.replaceAll('.', ',')},${port >> 8},${port & 255}`;
  await ftp.request(command).catch(rethrowAsConnectionError);
  return { socket };
}

function receiveData(
  ftp: FTPContext,
  command: string,
  pendingSocket: Promise<Socket>,
  { maxBytes, isEncrypted, signal }: { maxBytes: number; isEncrypted: boolean; signal: AbortSignal },
): Promise<Transfer> {
  return new Promise((resolve, reject) => {
    const finalReply = ftp.handle(command, (response, task) => {
      if (response instanceof Error) task.reject(response);
      else if (response.code >= 200) task.resolve(response);
    });
    finalReply.catch(reject);
    // A transfer may take any time while data arrives, so an idle timeout replaces basic-ftp's control timeout.
    ftp._trackControlTimeout(false);
    const idleTimer = setTimeout(() => reject(new Error(`Timeout (no data within ${ftp.timeout} ms)`)), ftp.timeout);
    signal.addEventListener('abort', () => clearTimeout(idleTimer));

    const readSocket = (tcpSocket: Socket) => {
      if (tcpSocket.destroyed) throw tcpSocket.errored ?? new Error('The data connection closed early.');
      const socket = isEncrypted ? destroyOnAbort(upgradeToTls(ftp, tcpSocket), signal) : tcpSocket;
      const chunks: Buffer[] = [];
      let byteCount = 0;
      socket.on('error', reject).resume();
      socket.on('end', () => finalReply.then((reply) => resolve({ bytes: Buffer.concat(chunks), reply }), reject));
      socket.on('data', (chunk: Buffer) => {
        idleTimer.refresh();
        chunks.push(chunk);
        byteCount += chunk.length;
        if (byteCount <= maxBytes) return;
        resolve({ bytes: Buffer.concat(chunks), reply: undefined });
        // Servers differ in their replies to ABOR, so closing the control connection is more reliable.
        ftp.close();
      });
    };
    pendingSocket.then(readSocket).catch(reject);
  });
}

/** Servers authenticate a data connection by requiring it to resume the control connection's TLS session. */
function upgradeToTls(ftp: FTPContext, socket: Socket): TLSSocket {
  const session = ftp.tlsSessionStore ?? (ftp.socket instanceof TLSSocket ? ftp.socket.getSession() : undefined);
  return connectTls({ ...ftp.tlsOptions, socket, session }).on('session', (newSession) => {
    ftp.tlsSessionStore = newSession;
  });
}

function destroyOnAbort(socket: Socket, signal: AbortSignal): Socket {
  signal.addEventListener('abort', () => socket.destroy());
  // An error that occurs before reading starts is found later in `errored`.
  return socket.on('error', () => {});
}

/** A rejected PASV or PORT affects every path, so it must not satisfy `isCommandRejection`. */
function rethrowAsConnectionError(error: unknown): never {
  throw new Error(getErrorMessage(error));
}

/** Converts an IPv4-mapped address to IPv4. A closed socket has no address. */
function normalizeIpAddress(ipAddress: string | undefined): string {
  if (ipAddress === undefined) throw new Error('The connection closed.');
  return ipAddress.replace(/^::ffff:/, '');
}

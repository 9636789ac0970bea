import { connect, type Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { createNetworkError, type DownloadRequest, type NetworkError, type RequestStage } from '../../model/http.js';
import { createCodedError, getErrorCode } from '../../util/errors.js';
import { isForwardProxy, openTunnel } from '../../util/proxy-tunnel.js';
import type { SecureContextCache } from '../../util/trust-store.js';
import { getBareHostname, getPort } from '../../util/url.js';
import { connectHappyEyeballs } from './happy-eyeballs.js';
import {
  CERTIFICATION_PATH_ERROR,
  CertificateError,
  completeHandshake,
  startTls,
  type TlsPeer,
} from './tls-handshake.js';

/**
 * Starts a TCP connection. With `tlsPeer` it returns a TLS socket, which costs less than wrapping a TCP socket in one.
 * Tests inject their own.
 */
export type Connector = (ipAddress: string, port: number, tlsPeer?: TlsPeer) => Socket;

export interface ConnectionSettings {
  connector: Connector;
  secureContexts: SecureContextCache;
  /** The value of `--insecure`: hostnames, with or without a port, whose certificates are not verified. */
  insecureHosts: readonly string[];
  /** The timeout of a whole request. */
  timeoutMs: number;
}

/** These errors mean that this machine is out of resources. */
const LOCAL_ERROR_CODES = new Set(['EMFILE', 'ENFILE', 'ENOBUFS', 'ENOMEM', 'EADDRINUSE', 'EAGAIN']);

/** The default `Connector`. */
export const connectTcp: Connector = (host, port, tlsPeer) =>
  (tlsPeer ? startTls({ host, port }, tlsPeer) : connect({ host, port })).setNoDelay();

/** Establishes one connection: TCP, then any proxy tunnel, then TLS. */
export class ConnectionAttempt {
  readonly #request: DownloadRequest;
  readonly #url: URL;
  readonly #settings: ConnectionSettings;
  readonly #offersHttp2: boolean;
  readonly #sockets: Socket[] = [];
  #stage: RequestStage;
  #hedgeTimer: NodeJS.Timeout | undefined;
  #isClosed = false;

  /** @param url The parsed form of `request.url`. */
  constructor(request: DownloadRequest, url: URL, settings: ConnectionSettings, offersHttp2: boolean) {
    this.#request = request;
    this.#url = url;
    this.#settings = settings;
    this.#offersHttp2 = offersHttp2;
    this.#stage = request.proxy ? 'proxy' : 'connect';
  }

  /** The stage to which a failure is attributed. */
  get stage(): RequestStage {
    return this.#stage;
  }

  /**
   * Resolves to a socket that is ready for a request. After half of `timeoutMs` a second connection starts in parallel,
   * so a handshake that stalls has been tried twice when its request times out.
   */
  open(): Promise<Socket> {
    const { secureContexts, timeoutMs } = this.#settings;
    return new Promise<Socket>((resolve, reject) => {
      const startConnection = () => {
        const createdSockets: Socket[] = [];
        const hadSystemRoots = secureContexts.hasSystemRoots;
        this.#connect(createdSockets).then(
          (socket) => {
            this.close(createdSockets);
            resolve(socket);
          },
          (error) => {
            if (hadSystemRoots || !CERTIFICATION_PATH_ERROR.test(getErrorCode(error))) return reject(error);
            secureContexts.addSystemRoots();
            startConnection();
          },
        );
      };
      startConnection();
      this.#hedgeTimer = setTimeout(startConnection, timeoutMs / 2);
    });
  }

  /** Destroys every socket except `retainedSockets`. Only the first call has an effect. */
  close(retainedSockets: readonly Socket[] = []): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    clearTimeout(this.#hedgeTimer);
    for (const socket of this.#sockets) if (!retainedSockets.includes(socket)) socket.destroy();
  }

  /** Converts a rejection of `open()` to plain data. */
  toNetworkError(error: unknown): NetworkError {
    const code = getErrorCode(error) || 'ECONNRESET';
    if (LOCAL_ERROR_CODES.has(code)) return createNetworkError('local', code);
    if (code === 'PROXY_LOGIN') return createNetworkError('proxy', code);
    if (!(error instanceof CertificateError)) return createNetworkError(this.#stage, code);
    const hasUntriedPath = this.#stage === 'tls' && !this.#request.issuers && error.mayHaveAlternativePath;
    const certificateChain = hasUntriedPath ? error.chain.map(String) : undefined;
    return { ...createNetworkError(this.#stage, code), certificateId: error.certificateId, certificateChain };
  }

  /** Appends each socket that it creates to `createdSockets`. */
  async #connect(createdSockets: Socket[]): Promise<Socket> {
    const url = this.#url;
    const { addresses, issuers, proxy } = this.#request;
    const proxyUrl = proxy ? new URL(proxy) : undefined;
    const tlsPeer =
      url.protocol === 'https:' ? { ...this.#createTlsPeer(url, issuers), offersHttp2: this.#offersHttp2 } : undefined;
    const port = getPort(proxyUrl ?? url);
    let socket = await connectHappyEyeballs(
      proxyUrl && addresses.length === 0 ? [getBareHostname(proxyUrl)] : addresses,
      (ipAddress) => {
        const newSocket = this.#settings.connector(ipAddress, port, proxyUrl ? undefined : tlsPeer);
        createdSockets.push(newSocket);
        this.#sockets.push(newSocket);
        return this.#isClosed ? newSocket.destroy(createCodedError('ECANCELED')) : newSocket;
      },
    );
    if (proxyUrl?.protocol === 'https:') {
      const proxyPeer = this.#createTlsPeer(proxyUrl, undefined);
      socket = await completeHandshake(startTls({ socket }, proxyPeer), proxyPeer);
    }
    if (proxyUrl && !isForwardProxy(proxyUrl, url)) {
      this.#stage = 'connect';
      socket = await openTunnel(socket, proxyUrl, url, this.#settings.timeoutMs).catch((error) => {
        if (getErrorCode(error) !== 'PROXY_REFUSED_TARGET') this.#stage = 'proxy';
        throw error;
      });
    }
    if (tlsPeer) {
      this.#stage = 'tls';
      socket = await completeHandshake(proxyUrl ? startTls({ socket }, tlsPeer) : (socket as TLSSocket), tlsPeer);
    }
    this.#stage = 'response';
    return socket;
  }

  #createTlsPeer(url: URL, issuers: DownloadRequest['issuers']): TlsPeer {
    const { secureContexts, insecureHosts } = this.#settings;
    const isInsecure =
      insecureHosts.includes(url.hostname) || insecureHosts.includes(`${url.hostname}:${getPort(url)}`);
    return { host: getBareHostname(url), context: secureContexts.getContext(issuers), shouldVerify: !isInsecure };
  }
}

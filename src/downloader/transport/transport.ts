import { createRequire } from 'node:module';
import { LRUCache } from 'lru-cache';
import { findHostLimit } from '../../model/host-rules.js';
import {
  type DownloadRequest,
  type HttpResult,
  type NetworkError,
  type ResponseReceiver,
  splitUrl,
  type TransportSettings,
} from '../../model/http.js';
import { SlotMap } from '../../util/slot-map.js';
import { SecureContextCache } from '../../util/trust-store.js';
import { type ConnectionSettings, type Connector, connectTcp } from './connection-attempt.js';
import { IdleConnectionPool } from './idle-connection-pool.js';
import { createRequestMessage } from './request-message.js';
import { HTTP2_REQUIRED, Transfer, type TransferResult } from './transfer.js';

const MAX_HTTP2_HOSTS = 1000;

/** Loaded on first use, since few URLs have a port. */
let blockedPorts: ReadonlySet<string> | undefined;

/** Sends HTTP requests over pooled connections. Redirects and retries of a server's errors are left to middleware. */
export class Transport {
  readonly #defaultHeaders: readonly string[];
  readonly #connectionSettings: ConnectionSettings;
  readonly #hostTimeouts: TransportSettings['hostTimeouts'];
  readonly #idleConnections: IdleConnectionPool;
  readonly #transfers = new SlotMap<Transfer>();
  readonly #closeController = new AbortController();
  /** Hosts that refused HTTP/1.1 and accepted HTTP/2. */
  readonly #http2Hosts = new LRUCache<string, true>({ max: MAX_HTTP2_HOSTS });

  constructor(settings: TransportSettings, connector: Connector = connectTcp) {
    this.#defaultHeaders = settings.headers;
    this.#hostTimeouts = settings.hostTimeouts;
    this.#connectionSettings = {
      connector,
      secureContexts: new SecureContextCache(settings.caCertificates),
      insecureHosts: settings.insecureHosts,
      timeoutMs: settings.timeoutMs,
    };
    this.#idleConnections = new IdleConnectionPool(settings.idleConnections);
  }

  get inFlightCount(): number {
    return this.#transfers.size;
  }

  /** Sends `request` and streams the response to `receiver`. A network error is a result, not a rejection. */
  send(request: DownloadRequest, receiver: ResponseReceiver): Promise<TransferResult | NetworkError> {
    return this.#startTransfer(request, receiver, false);
  }

  /** Asks the server of an ftp: URL whether its path exists. The FTP client is loaded on first use. */
  async probeFtpUrl(request: DownloadRequest): Promise<HttpResult> {
    const { probeFtpUrl } = await import('./ftp-probe.js');
    return probeFtpUrl(request, this.#connectionSettings, AbortSignal.any([this.#closeController.signal]));
  }

  closeIdleConnections(host: string): void {
    this.#idleConnections.closeHost(host);
  }

  /** Cancels the requests in flight and closes all connections. */
  close(): void {
    this.#closeController.abort();
    for (const transfer of this.#transfers.getValues()) transfer.abort('ECANCELED');
    this.#idleConnections.closeAll();
  }

  #startTransfer(
    request: DownloadRequest,
    receiver: ResponseReceiver,
    isHttp2Retry: boolean,
  ): Promise<TransferResult | NetworkError> {
    const { scheme, host } = splitUrl(request.url);
    const timeoutMs = findHostLimit(this.#hostTimeouts, host, 'timeout');
    const http2Mode = scheme !== 'https' ? 'never' : isHttp2Retry || this.#http2Hosts.has(host) ? 'offer' : 'fallback';
    // The key includes the IP addresses, so that a request reuses only a connection that it was allowed to open.
    const poolKey = `${request.slot} ${scheme} ${request.proxy ?? request.addresses.join()}`;
    return new Promise((resolve) => {
      const transfer = new Transfer({
        request,
        receiver,
        message: createRequestMessage(request, this.#defaultHeaders),
        connectionSettings: timeoutMs ? { ...this.#connectionSettings, timeoutMs } : this.#connectionSettings,
        http2Mode,
        onFinish: (result, reusableConnection) => {
          this.#transfers.remove(transferIndex);
          if (reusableConnection) this.#idleConnections.addConnection(host, poolKey, reusableConnection);
          if (transfer.hasNegotiatedHttp2) this.#http2Hosts.set(host, true);
          const needsHttp2 = result.kind === 'error' && result.code === HTTP2_REQUIRED;
          resolve(needsHttp2 ? this.#startTransfer(request, receiver, true) : result);
        },
      });
      const transferIndex = this.#transfers.add(transfer);
      const idleConnection = this.#idleConnections.takeConnection(host, poolKey);
      if (!idleConnection) this.#idleConnections.evictExcess();
      transfer.start(idleConnection);
    });
  }
}

/** Returns true if the port of `url` is a "bad port" of the Fetch standard, to which browsers send no request. */
export function hasBlockedPort({ port }: URL): boolean {
  if (port === '') return false;
  blockedPorts ??= new Set(['0', ...createRequire(import.meta.url)('undici/lib/web/fetch/constants.js').badPorts]);
  return blockedPorts.has(port);
}

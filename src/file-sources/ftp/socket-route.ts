import { once } from 'node:events';
import { connect, isIPv6, type Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import { getErrorCode } from '../../util/errors.js';
import { connectThroughProxy } from '../../util/proxy-tunnel.js';
import type { ServerOptions } from '../file-source.js';
import type { ServerLocation } from '../source-url.js';

/**
 * Opens the TCP connections to one FTP server, directly or through the proxy that `options.selectProxy` returns. A
 * tunnelled socket is paused, so the caller must resume it.
 */
export class SocketRoute {
  readonly #location: ServerLocation;
  readonly #options: ServerOptions;
  readonly #getSecureContext: () => SecureContext;
  #proxy: URL | undefined;
  /** The kinds of port to which the proxy has opened a tunnel. */
  readonly #tunnelledKinds = new Set<'control' | 'data'>();

  constructor(location: ServerLocation, options: ServerOptions, getSecureContext: () => SecureContext) {
    this.#location = location;
    this.#options = options;
    this.#getSecureContext = getSecureContext;
    // In active mode the server connects to this machine. A proxy would resolve the host again after `ipAddress` was validated.
    const isDirect = options.ftpActive || options.ipAddress !== undefined;
    const proxy = isDirect ? undefined : options.selectProxy?.(this.#getTargetUrl(location.port));
    this.#proxy = proxy ? new URL(proxy) : undefined;
  }

  async openControlSocket(): Promise<Socket> {
    const { host, port } = this.#location;
    return (await this.#openTunnel(port, 'control')) ?? this.#openDirect(this.#options.ipAddress ?? host, port);
  }

  /** `peerIpAddress` is the remote IP address of the control connection. */
  async openDataSocket(peerIpAddress: string, port: number): Promise<Socket> {
    if (!this.#proxy) return this.#openDirect(peerIpAddress, port);
    const socket = await this.#openTunnel(port, 'data');
    if (socket) return socket;
    throw new Error('the proxy refused a tunnel to the data port');
  }

  /** Returns undefined if there is no proxy, or if it permits no tunnel to this kind of port. */
  async #openTunnel(port: number, kind: 'control' | 'data'): Promise<Socket | undefined> {
    const proxy = this.#proxy;
    if (!proxy) return undefined;
    const { timeoutMs, onNotice } = this.#options;
    try {
      const socket = await connectThroughProxy(proxy, this.#getTargetUrl(port), this.#getSecureContext(), timeoutMs);
      this.#tunnelledKinds.add(kind);
      return socket.setNoDelay(true);
    } catch (error) {
      if (getErrorCode(error) !== 'PROXY_REFUSED_TARGET' || this.#tunnelledKinds.has(kind)) {
        throw new Error(
          `the proxy ${proxy.host} opened no tunnel to port ${port} (${getErrorCode(error) || 'connection closed'})`,
        );
      }
      // Many HTTP proxies permit CONNECT to port 443 only.
      if (this.#proxy) onNotice?.(`The proxy ${proxy.host} refuses FTP tunnels, so the source is reached directly.`);
      this.#proxy = undefined;
      return undefined;
    }
  }

  async #openDirect(host: string, port: number): Promise<Socket> {
    // An error that occurs before the caller attaches its listeners is found later in `errored`.
    const socket = connect({ host, port, noDelay: true }).on('error', () => {});
    const { timeoutMs } = this.#options;
    const timer = setTimeout(() => socket.destroy(new Error(`Timeout (no connection in ${timeoutMs} ms)`)), timeoutMs);
    await once(socket, 'connect').finally(() => clearTimeout(timer));
    return socket;
  }

  /** The scheme is `ftps:` because URL omits the default port of `ftp:`. */
  #getTargetUrl(port: number): URL {
    const { host } = this.#location;
    return new URL(`ftps://${isIPv6(host) ? `[${host}]` : host}:${port}`);
  }
}

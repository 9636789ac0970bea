import { isIP, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls, type SecureContext, TLSSocket } from 'node:tls';
import { type Client, FTPError } from 'basic-ftp';
import { getErrorCode, getErrorMessage, UsageError } from '../../util/errors.js';
import type { SourceOptions } from '../file-source.js';
import type { ServerLocation } from '../source-url.js';
import { quoteReply } from './replies.js';
import type { SocketRoute } from './socket-route.js';

type ControlChannelOptions = Pick<SourceOptions, 'ftpTls' | 'insecureHosts' | 'onNotice'>;

const EXPLICIT_TLS_PORT = 21;
const SERVICE_UNAVAILABLE = 421;

/**
 * Opens the control connections of one source. `ftps://` requires TLS with a verified certificate. `ftp://` uses TLS
 * whenever the server offers it, with any certificate, since the alternative is no encryption (RFC 7435).
 */
export class ControlChannel {
  readonly #location: ServerLocation;
  readonly #options: ControlChannelOptions;
  readonly #route: SocketRoute;
  readonly #getSecureContext: () => SecureContext;
  #mayUseImplicitTls: boolean;
  /** `optional` becomes `required` after the first handshake, so that no later connection is downgraded. */
  #tlsMode: 'required' | 'optional' | 'disabled';

  constructor(
    location: ServerLocation,
    options: ControlChannelOptions,
    route: SocketRoute,
    getSecureContext: () => SecureContext,
  ) {
    this.#location = location;
    this.#options = options;
    this.#route = route;
    this.#getSecureContext = getSecureContext;
    this.#mayUseImplicitTls = location.kind === 'ftps' && location.port !== EXPLICIT_TLS_PORT;
    this.#tlsMode = location.kind === 'ftps' ? 'required' : options.ftpTls === false ? 'disabled' : 'optional';
  }

  /** Connects `client`, reads the greeting and negotiates TLS. */
  async connectClient(client: Client): Promise<void> {
    const { host, display } = this.#location;
    try {
      if (this.#mayUseImplicitTls && (await this.#tryImplicitTls(client))) return;
      await readGreeting(client, await this.#route.openControlSocket());
      if (this.#tlsMode !== 'disabled') await this.#negotiateTls(client);
    } catch (error) {
      if (!/CERT|UNABLE_TO_VERIFY/.test(getErrorCode(error))) throw error;
      throw new UsageError(
        `The certificate of ${display} is not trusted: ${getErrorMessage(error)}. ` +
          `Pass its CA certificate with --ca-file, or skip the check with --insecure ${host}.`,
      );
    }
  }

  /** Makes later connections unencrypted. It is only for an `ftp://` login that has no password to protect. */
  disableTls(): void {
    this.#tlsMode = 'disabled';
  }

  async #tryImplicitTls(client: Client): Promise<boolean> {
    const tlsOptions = this.#createTlsOptions();
    const socket = await this.#route.openControlSocket();
    try {
      await readGreeting(client, connectTls({ ...tlsOptions, socket }));
      client.ftp.tlsOptions = tlsOptions;
      return true;
    } catch (error) {
      socket.destroy();
      // A server with explicit TLS sends a plain-text greeting, which is not a TLS record.
      if (!/wrong version number|packet length too long/i.test(getErrorMessage(error))) throw error;
      this.#mayUseImplicitTls = false;
      return false;
    }
  }

  async #negotiateTls(client: Client): Promise<void> {
    const { display, host } = this.#location;
    try {
      await client.useTLS(this.#createTlsOptions());
    } catch (error) {
      const isRejected = error instanceof FTPError && error.code !== SERVICE_UNAVAILABLE;
      if (isRejected && this.#tlsMode === 'required') {
        throw new UsageError(
          `${display} does not offer TLS (${quoteReply(error.message)}), so the password was not sent.`,
        );
      }
      if (isRejected) return this.#continueUnencrypted('does not offer TLS');
      if (this.#tlsMode === 'required' || !/^(?:ERR_SSL_|EPROTO$)/.test(getErrorCode(error))) throw error;
      this.#continueUnencrypted(`has no usable TLS (${getErrorCode(error)})`);
      return readGreeting(client, await this.#route.openControlSocket());
    }
    const { socket } = client.ftp;
    const isUnverified = socket instanceof TLSSocket && !socket.authorized && !this.#isInsecureHost();
    if (this.#tlsMode === 'optional' && isUnverified) {
      this.#options.onNotice?.(
        `The connection to ${host} is encrypted, but its certificate is not trusted (${socket.authorizationError}). ` +
          'ftps:// requires a trusted one.',
      );
    }
    this.#tlsMode = 'required';
  }

  #continueUnencrypted(cause: string): void {
    const { user, host } = this.#location;
    this.#tlsMode = 'disabled';
    if (user !== '' && user !== 'anonymous')
      this.#options.onNotice?.(`${host} ${cause}, so the password is sent unencrypted.`);
  }

  #isInsecureHost(): boolean {
    const { host, port } = this.#location;
    return this.#options.insecureHosts?.some((entry) => entry === host || entry === `${host}:${port}`) ?? false;
  }

  #createTlsOptions(): ConnectionOptions {
    const { host, kind } = this.#location;
    return {
      host,
      servername: isIP(host) ? undefined : host,
      secureContext: this.#getSecureContext(),
      rejectUnauthorized: kind === 'ftps' && !this.#isInsecureHost(),
    };
  }
}

/** Makes `socket` the control connection, and waits for the server's greeting. Rejects with FTPError if it refuses. */
export async function readGreeting({ ftp }: Pick<Client, 'ftp'>, socket: Socket): Promise<void> {
  ftp.socket = socket.resume();
  await ftp.handle(undefined, (response, task) => {
    if (response instanceof Error) task.reject(response);
    else if (response.code >= 200 && response.code < 300) task.resolve(response);
    else task.reject(new FTPError(response));
  });
}

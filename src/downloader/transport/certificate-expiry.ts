import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import type { Connection } from './connection.js';

/** The socket of each HTTPS connection, replaced by its certificate's expiry when that is first read. */
const stateByConnection = new WeakMap<Connection, TLSSocket | number>();

/** Registers the `socket` of a connection to an HTTPS origin. Its certificate is read only on demand. */
export function registerTlsSocket(connection: Connection, socket: Socket): void {
  if (socket instanceof TLSSocket) stateByConnection.set(connection, socket);
}

/** Returns when the server's certificate expires, as a Unix time in milliseconds, or undefined if that is unknown. */
export function getCertificateExpiry(connection: Connection): number | undefined {
  const state = stateByConnection.get(connection);
  if (typeof state !== 'object') return state;
  const expiresAt = Date.parse(state.getPeerCertificate()?.valid_to);
  if (Number.isNaN(expiresAt)) return undefined;
  stateByConnection.set(connection, expiresAt);
  return expiresAt;
}

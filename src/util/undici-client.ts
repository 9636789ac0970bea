import type { ClientHttp2Session } from 'node:http2';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import type { buildConnector, Client as UndiciClient, util } from 'undici';
import { createCodedError } from './errors.js';

const require = createRequire(import.meta.url);

export type Client = UndiciClient;

let undiciParts: { Client: typeof UndiciClient; util: typeof util } | undefined;

/** Creates an undici client for one connection. */
export function createClient(origin: string, options: UndiciClient.Options): Client {
  return new (loadUndiciParts().Client)(origin, options);
}

/** Returns a header name in lower case, without allocating a string for a common name. */
export function headerNameToString(name: string | Buffer): string {
  return loadUndiciParts().util.headerNameToString(name);
}

/** A thread that only reads or parses files needs no client. undici's entry would add 50 ms for fetch and WebSocket. */
function loadUndiciParts(): NonNullable<typeof undiciParts> {
  undiciParts ??= { Client: require('undici/lib/dispatcher/client.js'), util: require('undici/lib/core/util.js') };
  return undiciParts;
}

/**
 * Binds a client to `socket`. By default undici would reconnect, bypassing the private IP check, and if given a closed
 * socket it would request another in an endless loop.
 */
export function createSingleSocketConnector(socket: Socket): buildConnector.connector {
  return (_, connected) =>
    queueMicrotask(() =>
      socket.destroyed ? connected(createCodedError('ECONNRESET'), null) : connected(null, socket),
    );
}

/** Returns the HTTP/2 session that undici has opened over `socket`. */
export function getHttp2Session(socket: Socket): ClientHttp2Session {
  return Reflect.get(socket, require('undici/lib/core/symbols.js').kHTTP2Session);
}

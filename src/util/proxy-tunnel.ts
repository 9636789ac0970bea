import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { connect as connectTls, type SecureContext } from 'node:tls';
import { createCodedError, getErrorMessage } from './errors.js';
import { createSingleSocketConnector } from './undici-client.js';
import { formatBasicAuthorization, getBareHostname, getPort, getUrlCredentials } from './url.js';

/** Asks a connected HTTP or SOCKS5 proxy for a tunnel to `target`. The proxy resolves the host name. */
export function openTunnel(socket: Socket, proxy: URL, target: URL, timeoutMs: number): Promise<Socket> {
  return isSocks(proxy) ? openSocksTunnel(socket, proxy, target, timeoutMs) : openHttpTunnel(socket, proxy, target);
}

/** Returns true if requests to `target` are forwarded, not tunnelled: many HTTP proxies tunnel to port 443 only. */
export function isForwardProxy(proxy: URL, target: URL): boolean {
  return !isSocks(proxy) && target.protocol === 'http:';
}

/** Returns the Proxy-Authorization header of `proxy` as a name and a value, or an empty array. */
export function getProxyHeaders(proxy: URL): string[] {
  const credentials = getUrlCredentials(proxy);
  return credentials ? ['proxy-authorization', formatBasicAuthorization(credentials)] : [];
}

function isSocks(proxy: URL): boolean {
  return proxy.protocol.startsWith('socks');
}

async function openHttpTunnel(socket: Socket, proxy: URL, target: URL): Promise<Socket> {
  const { Client } = await import('undici');
  const authority = `${target.hostname}:${getPort(target)}`;
  const client = new Client(proxy.origin, { connect: createSingleSocketConnector(socket) });
  try {
    const headers = ['host', authority, ...getProxyHeaders(proxy)];
    const { statusCode } = await client.connect({ path: authority, headers });
    if (statusCode >= 300) throw createCodedError(statusCode === 407 ? 'PROXY_LOGIN' : 'PROXY_REFUSED_TARGET');
    return socket;
  } finally {
    void client.destroy();
  }
}

async function openSocksTunnel(socket: Socket, proxy: URL, target: URL, timeoutMs: number): Promise<Socket> {
  const { SocksClient } = await import('socks');
  // The library would wait for a `close` event that was already emitted.
  if (socket.destroyed) throw createCodedError('ECONNRESET');
  const { user = '', password = '' } = getUrlCredentials(proxy) ?? {};
  try {
    await SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      // The request's own deadline comes first. The library never clears its timer, which keeps the socket in memory.
      timeout: timeoutMs,
      proxy: { type: 5, host: getBareHostname(proxy), port: getPort(proxy), userId: user, password },
      destination: { host: getBareHostname(target), port: getPort(target) },
    });
    return socket;
  } catch (error) {
    // The library's error holds the proxy's password, so only a code is thrown.
    const message = getErrorMessage(error);
    if (/rejected connection/i.test(message)) throw createCodedError('PROXY_REFUSED_TARGET');
    throw createCodedError(/authentication/i.test(message) ? 'PROXY_LOGIN' : 'ECONNRESET');
  }
}

/** Returns a socket that is tunnelled to `target` through an HTTP, HTTPS or SOCKS5 `proxy`. */
export async function connectThroughProxy(
  proxy: URL,
  target: URL,
  secureContext: SecureContext,
  timeoutMs: number,
): Promise<Socket> {
  const [host, port] = [getBareHostname(proxy), getPort(proxy)];
  const isTls = proxy.protocol === 'https:';
  const socket = isTls
    ? connectTls({ host, port, secureContext, ...(!isIP(host) && { servername: host }) })
    : connect({ host, port });
  // An error between the stages is reported by the next stage.
  socket.on('error', () => {});
  const timer = setTimeout(() => socket.destroy(createCodedError('ETIMEDOUT')), timeoutMs);
  try {
    await once(socket, isTls ? 'secureConnect' : 'connect');
    await openTunnel(socket, proxy, target, timeoutMs);
    await retainEarlyData(socket);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Leaves `socket` paused, with any bytes that followed the proxy's reply, such as an SMTP greeting, in its buffer.
 * The SOCKS library emits them in the next turn of the event loop, whether or not there is a listener.
 */
export async function retainEarlyData(socket: Socket): Promise<void> {
  const chunks: Buffer[] = [];
  const collectChunk = (chunk: Buffer) => chunks.push(chunk);
  socket.on('data', collectChunk);
  await setImmediate();
  socket.pause().off('data', collectChunk);
  if (chunks.length > 0) socket.unshift(Buffer.concat(chunks));
}

import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import { type AddressInfo, createServer as createTcpServer, type Server, type Socket } from 'node:net';
import { afterTest } from './concurrent-test.js';

export type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

/** By path with its query. Text is an HTML page, a number a bare status, and `*` matches every other path. */
export type Routes = Record<string, string | number | Handler>;

/** Starts a web server on loopback, for the duration of the test. With `tls` it speaks HTTPS. */
export async function startSite(routes: Routes | Handler, tls?: ServerOptions) {
  const requests: { method: string; path: string; headers: IncomingMessage['headers']; at: number }[] = [];
  const load = { now: 0, peak: 0 };
  const handle: Handler = (request, response) => {
    const { method = '', url: path = '', headers } = request;
    requests.push({ method, path, headers, at: performance.now() });
    load.peak = Math.max(load.peak, ++load.now);
    response.once('close', () => load.now--);
    const route = typeof routes === 'function' ? routes : (routes[path] ?? routes['*'] ?? 404);
    const handler = typeof route === 'string' ? reply(200, route) : typeof route === 'number' ? reply(route) : route;
    return handler(request, response);
  };
  const { port, close } = await listen(tls ? createTlsServer(tls, handle) : createServer(handle));
  const origin = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
  const count = (path: string) => requests.filter((request) => request.path === path).length;
  return { origin, port, close, requests, load, count };
}

/** Starts a server that writes its own bytes. `onRequest` gets the head of each request, and its number on that socket. */
export async function startRawServer(onRequest: (socket: Socket, head: string, requestNumber: number) => void) {
  const { port, close } = await listen(
    createTcpServer((socket) => {
      let requestNumber = 0;
      socket.on('data', (bytes) => onRequest(socket, bytes.toString('latin1'), ++requestNumber));
    }),
  );
  return { origin: `http://127.0.0.1:${port}`, port, close };
}

export async function listen(server: Server) {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('error', () => {}).once('close', () => sockets.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  afterTest(close);
  return { port: (server.address() as AddressInfo).port, close };
}

export function reply(
  status: number,
  body: string | Buffer = status === 200 ? '<p>OK</p>' : '',
  headers: Record<string, string> = {},
): Handler {
  return (_, response) => response.writeHead(status, { 'content-type': 'text/html', ...headers }).end(body);
}

export function redirect(location: string, status = 302, headers: Record<string, string> = {}): Handler {
  return reply(status, '', { location, ...headers });
}

/** Returns a page with `title` and a link to each URL of `links`. */
export function html(title: string, ...links: string[]): string {
  return `<!doctype html><title>${title}</title>${links.map((link) => `<a href="${link}">${link}</a>`).join('')}`;
}

import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { connect, createServer as createTcpServer, type Socket } from 'node:net';
import { listen } from './http-server.js';

interface ProxyOptions {
  /** `user:password`, which the proxy then requires. */
  login?: string;
  /** The loopback port of each `host:port` that it can reach. 127.0.0.1 needs no entry. */
  ports?: Record<string, number>;
}

/** Starts a proxy that reaches only loopback. `targets` records each requested `host:port`. */
export async function startProxy(kind: 'http' | 'socks5', { login, ports = {} }: ProxyOptions = {}) {
  const targets: string[] = [];
  const resolvePort = (target: string) => {
    targets.push(target);
    return ports[target] ?? Number(/^127\.0\.0\.1:(\d+)$/.exec(target)?.[1]);
  };
  const { port, close } = await listen((kind === 'http' ? createHttpProxy : createSocksProxy)(resolvePort, login));
  return { url: `${kind}://${login ? `${login}@` : ''}127.0.0.1:${port}`, port, close, targets };
}

function createHttpProxy(resolvePort, login) {
  const isAuthorized = ({ headers }) => !login || headers['proxy-authorization'] === `Basic ${btoa(login)}`;
  return createServer((request, response) => {
    if (!isAuthorized(request)) return response.writeHead(407).end();
    const url = new URL(request.url);
    const port = resolvePort(`${url.hostname}:${url.port || 80}`);
    if (!port) return response.writeHead(502).end();
    const { 'proxy-authorization': _, ...headers } = request.headers;
    forward({ host: '127.0.0.1', port, path: url.pathname + url.search, headers, agent: false })
      .on('response', (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)))
      .on('error', () => response.destroy())
      .end();
  }).on('connect', (request, socket) => {
    const port = isAuthorized(request) && resolvePort(request.url);
    if (port) splice(socket, port, 'HTTP/1.1 200 OK\r\n\r\n');
    else socket.end(`HTTP/1.1 ${isAuthorized(request) ? 502 : 407} No\r\nContent-Length: 0\r\n\r\n`);
  });
}

function createSocksProxy(resolvePort, login) {
  async function serve(socket: Socket) {
    const readChunk = async () => (await once(socket, 'data'))[0];
    await readChunk();
    socket.write(Buffer.of(5, login ? 2 : 0));
    if (login) {
      const bytes = await readChunk();
      const credentials = `${bytes.subarray(2, 2 + bytes[1])}:${bytes.subarray(3 + bytes[1])}`;
      socket.write(Buffer.of(1, credentials === login ? 0 : 1));
    }
    const bytes = await readChunk();
    const host = bytes[3] === 1 ? bytes.subarray(4, 8).join('.') : bytes.subarray(5, -2);
    const port = resolvePort(`${host}:${bytes.readUInt16BE(bytes.length - 2)}`);
    const reply = Buffer.of(5, port ? 0 : 4, 0, 1, 0, 0, 0, 0, 0, 0);
    if (port) splice(socket, port, reply);
    else socket.end(reply);
  }
  return createTcpServer((socket) => serve(socket).catch(() => socket.destroy()));
}

function splice(socket: Socket, port: number, greeting: string | Buffer): void {
  const upstream = connect(port, '127.0.0.1').on('error', () => socket.destroy());
  socket.write(greeting);
  socket.pipe(upstream).pipe(socket);
  socket.once('close', () => upstream.destroy());
}

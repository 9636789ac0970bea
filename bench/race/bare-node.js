// The least that Node can do with a list of https URLs: a DNS query, a TLS handshake, and hand-written requests.
// It parses and stores nothing and handles no error, so it approximates the runtime's lower bound.
// usage: node bare-node.js LIST

import { resolve4 } from 'node:dns/promises';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { connect, createSecureContext, TLSSocket } from 'node:tls';
import { isMainThread, Worker, workerData } from 'node:worker_threads';

const HOSTS_AT_ONCE = 300;
/** nginx closes a connection after a thousand. */
const REQUESTS_PER_CONNECTION = 999;
const THREADS = availableParallelism();

const { list, thread } = workerData ?? { list: process.argv[2], thread: 0 };
if (isMainThread) {
  for (let other = 1; other < THREADS; other++) {
    new Worker(new URL(import.meta.url), { workerData: { list, thread: other } });
  }
}

const secureContext = createSecureContext({ ecdhCurve: 'X25519' });
const pathsByHost = new Map();
for (const [, host, path] of readFileSync(list, 'latin1').matchAll(/\/\/([^/]+)(\S+)/g)) {
  if (!pathsByHost.get(host)?.push(path)) pathsByHost.set(host, ['/robots.txt', path]);
}
const hosts = [...pathsByHost].filter((_, index) => index % THREADS === thread).values();
await Promise.all(
  Array.from({ length: HOSTS_AT_ONCE }, async () => {
    for (const [host, paths] of hosts) {
      const [address] = await resolve4(host);
      while (paths.length > 0) await requestPaths(host, address, paths.splice(0, REQUESTS_PER_CONNECTION));
    }
  }),
);

async function requestPaths(host, address, paths) {
  const socket = connect({ host: address, port: 443, servername: host, secureContext });
  // As linkledger does, to avoid decoding the whole chain.
  socket.getPeerCertificate = () => TLSSocket.prototype.getPeerCertificate.call(socket, false);
  for (const path of paths) {
    socket.write(`GET ${path} HTTP/1.1\r\nHost: ${host}\r\nAccept-Encoding: gzip\r\n\r\n`);
    // The server sends each response in one TLS record.
    await once(socket, 'data');
  }
  socket.destroy();
}

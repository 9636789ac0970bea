// The benchmark's DNS server, and a port that accepts connections and never responds.

import { createHash } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { createServer } from 'node:net';
import packet from 'dns-packet';

const NO_SUCH_NAME = 3;

const resolver = createSocket({ type: 'udp4', recvBufferSize: 1 << 24 });
resolver.on('message', (bytes, { port, address }) => {
  const { id, questions } = packet.decode(bytes);
  const [{ name, type }] = questions;
  const exists = name.endsWith('.web.bench');
  // Each name has a loopback address of its own, as separate servers would.
  const [a, b, c] = createHash('md5').update(name).digest();
  const answers =
    exists && type === 'A' ? [{ name, type, ttl: 300, data: `127.${1 + (a >> 1)}.${b}.${1 + (c >> 1)}` }] : [];
  const flags = packet.RECURSION_DESIRED | packet.RECURSION_AVAILABLE | (exists ? 0 : NO_SUCH_NAME);
  const send = () => resolver.send(packet.encode({ type: 'response', id, flags, questions, answers }), port, address);
  const latencyMs = Number(/-(\d{3})\./.exec(name)?.[1] ?? 0);
  if (latencyMs > 0) setTimeout(send, latencyMs / 3);
  else send();
});

createServer((socket) => socket.on('error', () => {}).resume()).listen(8082, () =>
  resolver.bind(53, '127.0.0.1', () => process.send('ready')),
);

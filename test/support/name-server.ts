import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import packet from 'dns-packet';
import { afterTest } from './concurrent-test.js';

export const SERVFAIL = 2;
export const NXDOMAIN = 3;

/** `resolveQuestion` returns IP addresses, a response code, or undefined to send no reply. */
export async function startNameServer(resolveQuestion) {
  const server = createSocket('udp4').on('message', async (bytes, { port, address }) => {
    const { id, questions } = packet.decode(bytes);
    const [{ name, type }] = questions;
    const resolution = await resolveQuestion(name.toLowerCase(), type);
    if (resolution === undefined) return;
    const answers = Array.isArray(resolution) ? resolution.map((data) => ({ name, type, data })) : [];
    const flags = packet.RECURSION_AVAILABLE | (Array.isArray(resolution) ? 0 : resolution);
    server.send(packet.encode({ id, type: 'response', flags, questions, answers }), port, address);
  });
  await once(server.bind(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close());
  return `127.0.0.1:${server.address().port}`;
}

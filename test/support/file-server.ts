import { once } from 'node:events';
import { createServer } from 'node:net';

export const USER = 'webmaster';
export const PASSWORD = 'sécret p@ss#1';

export const sourceAddress = (scheme, port, directory = '') =>
  `${scheme}://${USER}:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}${directory}`;

/** Starts a loopback listener that can drop its connections, as a restart or a firewall would. */
export async function listen(onConnection, options = {}) {
  const sockets = new Set();
  const server = createServer({ noDelay: true, ...options }, (socket) => {
    sockets.add(socket);
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    onConnection(socket, sockets.size);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const dropConnections = () => {
    for (const socket of sockets) socket.destroySoon();
  };
  return {
    port: server.address().port,
    dropConnections,
    close() {
      server.close();
      dropConnections();
    },
  };
}

/** Tests may run as root, who can read everything, so the servers apply the permission bits for others. */
export function assertReadable(stats) {
  if (!(stats.mode & 0o004)) throw new Error('Permission denied');
}

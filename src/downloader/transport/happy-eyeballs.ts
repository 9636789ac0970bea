import { isIPv6, type Socket } from 'node:net';
import { getErrorCode } from '../../util/errors.js';

/** The "Connection Attempt Delay" of RFC 8305. */
const ATTEMPT_DELAY_MS = 250;
const MAX_IP_ADDRESSES = 6;
const NO_ROUTE_CODE = /^E(NETUNREACH|HOSTUNREACH|ADDRNOTAVAIL|AFNOSUPPORT)$/;

/**
 * Resolves to the first socket that connects to one of `ipAddresses` (RFC 8305), and destroys the others. Node's
 * `autoSelectFamily` aborts each attempt when it starts the next, and so loses an IP address that works but is slow.
 */
export function connectHappyEyeballs(
  ipAddresses: readonly string[],
  createSocket: (ipAddress: string) => Socket,
): Promise<Socket> {
  const remainingAddresses = interleaveFamilies(ipAddresses).slice(0, MAX_IP_ADDRESSES);
  const pendingSockets = new Set<Socket>();
  const errors: Error[] = [];
  let timer: NodeJS.Timeout | undefined;

  return new Promise((resolve, reject) => {
    const connectNext = () => {
      clearTimeout(timer);
      const ipAddress = remainingAddresses.shift();
      if (ipAddress === undefined) return;
      const socket = createSocket(ipAddress);
      pendingSockets.add(socket);
      socket.once('connect', () => {
        remainingAddresses.length = 0;
        clearTimeout(timer);
        for (const otherSocket of pendingSockets) if (otherSocket !== socket) otherSocket.destroy();
        resolve(socket);
      });
      socket.on('error', (error) => {
        errors.push(error);
        pendingSockets.delete(socket);
        connectNext();
        if (pendingSockets.size === 0) reject(selectRelevantError(errors));
      });
      if (remainingAddresses.length > 0) timer = setTimeout(connectNext, ATTEMPT_DELAY_MS);
    };
    connectNext();
  });
}

/** Alternates IPv4 and IPv6 addresses, starting with IPv4. */
function interleaveFamilies(ipAddresses: readonly string[]): string[] {
  const ipv6 = ipAddresses.filter(isIPv6);
  const ipv4 = ipAddresses.filter((ipAddress) => !isIPv6(ipAddress));
  return [...ipv4.flatMap((ipAddress) => [ipAddress, ...ipv6.splice(0, 1)]), ...ipv6];
}

/** A machine without IPv6 has no route to any IPv6 address, which is no evidence about the site. */
function selectRelevantError(errors: Error[]): Error | undefined {
  return errors.find((error) => !NO_ROUTE_CODE.test(getErrorCode(error))) ?? errors[0];
}

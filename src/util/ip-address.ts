import { isIP } from 'node:net';
import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';

/** Returns true if `ipAddress` is outside the public internet: loopback, LAN, link-local and the like. */
export function isPrivateIp(ipAddress: string): boolean {
  const parsed = ipaddr.process(ipAddress);
  const range = parsed.range();
  if (range !== 'rfc6052') return range !== 'unicast';
  // NAT64 carries an IPv4 address in its last four bytes.
  return ipaddr.fromByteArray(parsed.toByteArray().slice(12)).range() !== 'unicast';
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || (ipaddr.isValid(host) && ipaddr.process(host).range() === 'loopback');
}

/** Returns true if an interface has an IPv6 address other than loopback or link-local, or if that is unknown. */
export function hasIpv6(): boolean {
  try {
    const entries = Object.values(networkInterfaces()).flat();
    return entries.some(
      (entry) => entry?.family === 'IPv6' && entry.address !== '::1' && !/^fe[89ab]/.test(entry.address),
    );
  } catch {
    return true;
  }
}

/** Returns the IP addresses of a `hostname` that needs no DNS query: an IP literal, or under `localhost` (RFC 6761). */
export function resolveWithoutDns(hostname: string): string[] | undefined {
  if (isIP(hostname)) return [hostname];
  return /(^|\.)localhost\.?$/.test(hostname) ? ['127.0.0.1', '::1'] : undefined;
}

import { Resolver } from 'node:dns/promises';
import pLimit from 'p-limit';
import { createNetworkError, type NetworkError } from '../../model/http.js';
import { getErrorCode } from '../../util/errors.js';
import { hasIpv6, resolveWithoutDns } from '../../util/ip-address.js';
import { ResolverCheck, type ResolverState } from '../connectivity/resolver-check.js';
import { readHostsFile } from './hosts-file.js';
import { MAX_SYSTEM_LOOKUPS, SYSTEM_LOOKUP_ABORTED, SystemResolver } from './system-resolver.js';

/** The IP addresses of a hostname, or the error of its lookup. */
export type Resolution = string[] | NetworkError;

/** Resolves hostnames. `DnsResolver` implements it, and tests inject their own. */
export interface HostnameResolver {
  resolve(hostname: string): Promise<Resolution>;
  /** Whether a DNS server has ever responded, even with an error. */
  readonly hasResponded: boolean;
  /** Whether DNS has ever returned an IP address. */
  readonly hasResolvedName?: boolean;
  /** Tests the resolver itself, bypassing this process's caches, after the lookup of `failedName` failed. */
  checkResolver?(failedName: string): Promise<ResolverState>;
  close(): void;
}

/** The IP addresses that one A or AAAA query returned, or its error code. */
type DnsQueryResult = string[] | string;

/** More would overflow the UDP buffers, and lost responses are indistinguishable from dead name servers. */
const MAX_DNS_LOOKUPS = 128;
/** The resolution delay of RFC 8305: some name servers never respond for one of the two record types. */
const IPV6_WAIT_MS = 50;
/** IPv6 addresses are often unreachable, so the wait for IPv4 is long enough for a lost query to be retransmitted. */
const IPV4_WAIT_MS = 2500;
const QUERY_TIMEOUT_MS = 1000;
const QUERY_TRIES = 6;
const CHECK_QUERY_TRIES = 2;
const NO_SUCH_HOST_CODES = new Set(['ENOTFOUND', 'ENODATA', 'EBADNAME']);
const NO_RESPONSE_CODES = new Set(['TIMEOUT', 'ETIMEOUT', 'ECONNREFUSED', 'ECANCELLED']);

/**
 * Resolves hostnames as a browser on this machine would. It queries DNS directly, since `getaddrinfo` allows little
 * concurrency. It falls back to `getaddrinfo` for a hostname that DNS does not know, which covers search domains, VPNs
 * and mDNS.
 */
export class DnsResolver implements HostnameResolver {
  readonly #servers: readonly string[];
  readonly #timeoutMs: number;
  readonly #canUseIpv6: boolean;
  readonly #hostsFile = readHostsFile();
  /** The current resolver, and those that it replaced, which may have queries in flight. */
  readonly #allResolvers = new Set<Resolver>();
  readonly #resolverCheck = new ResolverCheck(() => this.#createResolver(CHECK_QUERY_TRIES));
  readonly #systemResolver = new SystemResolver();
  readonly #limitDnsLookups = pLimit(MAX_DNS_LOOKUPS);
  readonly #limitSystemLookups = pLimit(MAX_SYSTEM_LOOKUPS);
  #resolver: Resolver;
  #usesSystemFallback: boolean;
  #isCacheStale = false;
  #hasResponded = false;

  /**
   * @param servers The value of `--dns-server`. If it is empty, the system's name servers and fallback are used.
   * @param timeoutMs The limit for each lookup, excluding its time in the queue.
   */
  constructor(servers: readonly string[], timeoutMs: number, canUseIpv6 = hasIpv6()) {
    this.#servers = servers;
    this.#timeoutMs = timeoutMs;
    this.#canUseIpv6 = canUseIpv6;
    this.#usesSystemFallback = servers.length === 0;
    this.#resolver = this.#createResolver(QUERY_TRIES);
    this.#allResolvers.add(this.#resolver);
  }

  get hasResponded(): boolean {
    return this.#hasResponded;
  }

  get hasResolvedName(): boolean {
    return this.#resolverCheck.hasReferenceNames;
  }

  async resolve(hostname: string): Promise<Resolution> {
    const staticResult = resolveWithoutDns(hostname) ?? this.#hostsFile.get(hostname);
    if (staticResult) return staticResult;
    const dnsResult = await this.#limitDnsLookups(() => this.#applyTimeout(this.#queryDns(hostname)));
    if (Array.isArray(dnsResult) && !isBlockedName(hostname, dnsResult)) this.#resolverCheck.addReferenceName(hostname);
    if (Array.isArray(dnsResult) || !this.#usesSystemFallback) return dnsResult;
    const isIntranetName = !hostname.includes('.') || hostname.endsWith('.local');
    if (dnsResult.code !== 'NO_SUCH_HOST' && this.#hasResponded && !isIntranetName) return dnsResult;
    const systemResult = await this.#limitSystemLookups(() =>
      this.#applyTimeout(this.#systemResolver.resolve(hostname)),
    );
    // An error from `getaddrinfo` is ignored: some systems report "no such host" whenever they are offline.
    return Array.isArray(systemResult) || systemResult === SYSTEM_LOOKUP_ABORTED ? systemResult : dnsResult;
  }

  async checkResolver(failedName: string): Promise<ResolverState> {
    const state = await this.#resolverCheck.getState(failedName);
    if (state === 'working') {
      // The old resolver may hold negative responses from an outage, or the name servers of another network.
      const resolver = this.#createResolver(QUERY_TRIES);
      if (this.#isCacheStale || resolver.getServers().join() !== this.#resolver.getServers().join()) {
        this.#resolver = resolver;
        this.#allResolvers.add(resolver);
      }
    }
    this.#isCacheStale = state !== 'working';
    return state;
  }

  close(): void {
    this.#usesSystemFallback = false;
    this.#limitDnsLookups.clearQueue();
    this.#limitSystemLookups.clearQueue();
    for (const resolver of this.#allResolvers) resolver.cancel();
    this.#resolverCheck.close();
    this.#systemResolver.close();
  }

  #createResolver(tries: number): Resolver {
    const resolver = new Resolver({ timeout: QUERY_TIMEOUT_MS, tries });
    if (this.#servers.length > 0) resolver.setServers(this.#servers);
    return resolver;
  }

  async #queryDns(hostname: string): Promise<Resolution> {
    const ipv4Query = this.#settleQuery(this.#resolver.resolve4(hostname));
    if (!this.#canUseIpv6) {
      // Here an AAAA query serves only to distinguish an IPv6-only host from a nonexistent one, or to find ::1.
      const ipv4Result = await ipv4Query;
      if (Array.isArray(ipv4Result) && !ipv4Result.includes('127.0.0.1')) return ipv4Result;
    }
    const ipv6Query = this.#settleQuery(this.#resolver.resolve6(hostname));
    const firstResult = await Promise.race([ipv4Query, ipv6Query]);
    const results = await Promise.all(
      Array.isArray(firstResult)
        ? [
            raceTimeout(ipv4Query, Math.min(IPV4_WAIT_MS, this.#timeoutMs / 2), []),
            raceTimeout(ipv6Query, IPV6_WAIT_MS, []),
          ]
        : [ipv4Query, ipv6Query],
    );
    const ipAddresses = results.filter((result) => Array.isArray(result)).flat();
    if (ipAddresses.length > 0) return ipAddresses;
    const errorCode = results.find((result) => typeof result === 'string' && !NO_SUCH_HOST_CODES.has(result));
    return createNetworkError('dns', errorCode === 'ETIMEOUT' ? 'TIMEOUT' : String(errorCode ?? 'NO_SUCH_HOST'));
  }

  /** Converts a rejection of `query` to its error code, and records whether a server responded. */
  async #settleQuery(query: Promise<string[]>): Promise<DnsQueryResult> {
    const result = await query.catch(getErrorCode);
    if (Array.isArray(result) || !NO_RESPONSE_CODES.has(result)) this.#hasResponded = true;
    return result.length === 0 ? 'ENODATA' : result;
  }

  #applyTimeout(lookup: Promise<Resolution>): Promise<Resolution> {
    return raceTimeout(lookup, this.#timeoutMs, createNetworkError('dns', 'TIMEOUT'));
  }
}

/** Returns true if a DNS filter resolved `hostname` to 0.0.0.0 or ::, which would connect to this machine. */
export function isBlockedName(hostname: string, resolution: Resolution): boolean {
  return (
    Array.isArray(resolution) &&
    resolution.every((ipAddress) => ipAddress !== hostname && /^(0\.0\.0\.0|::)$/.test(ipAddress))
  );
}

/** Resolves to the value of `promise`, or to `fallback` after `timeoutMs`. */
function raceTimeout<T>(promise: Promise<T>, timeoutMs: number, fallback: T): Promise<T> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, timeoutMs, fallback).unref();
    void promise.then((value) => {
      clearTimeout(timer);
      resolve(value);
    });
  });
}

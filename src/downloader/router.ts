import { createNetworkError, type HttpRequest, type NetworkError } from '../model/http.js';
import { isPrivateIp, resolveWithoutDns } from '../util/ip-address.js';
import { PromiseCache } from '../util/promise-cache.js';
import type { ProxyPool } from '../util/proxies.js';
import { getBareHostname } from '../util/url.js';
import { type HostnameResolver, isBlockedName, type Resolution } from './transport/dns-resolver.js';
import type { LocalResponse } from './transport/local-transfer.js';

/** The peer of a request's connection: the origin's IP addresses, a proxy, or this process. */
export interface Route {
  kind: 'route';
  addresses: readonly string[];
  isPrivate: boolean;
  proxy?: string;
  localResponse?: LocalResponse;
}

/** Generates the responses of the site at `base`, in place of its server. */
export interface LocalOriginOverride {
  base: URL;
  getResponse(url: URL): LocalResponse;
}

/** The routes to one hostname, for requests with and without `allowPrivateIp`. */
interface HostRoutes {
  unrestricted: Route | NetworkError;
  publicOnly: Route | NetworkError;
}

const MAX_CACHED_HOSTNAMES = 5000;
const RESOLVED_TTL_MS = 5 * 60_000;
/** Long enough for requests that start together to share a failed lookup, and shorter than the first retry delay. */
const FAILED_TTL_MS = 200;
const LOOPBACK_HOSTNAME = /^(?:127(?:\.\d+){3}|\[::1\])$|(?:^|\.)localhost\.?$/;
const PRIVATE_ADDRESS_ERROR = createNetworkError('dns', 'PRIVATE_ADDRESS');

/** Selects each request's route. Only IP addresses that pass the private-address check here are ever connected to. */
export class Router {
  readonly #resolver: HostnameResolver;
  readonly #proxies: ProxyPool;
  readonly #localOrigins: readonly LocalOriginOverride[];
  readonly #routesByHostname = new PromiseCache<HostRoutes>({
    maxSize: MAX_CACHED_HOSTNAMES,
    getTtlMs: ({ unrestricted }) => (unrestricted.kind === 'route' ? RESOLVED_TTL_MS : FAILED_TTL_MS),
  });

  constructor(resolver: HostnameResolver, proxies: ProxyPool, localOrigins: readonly LocalOriginOverride[]) {
    this.#resolver = resolver;
    this.#proxies = proxies;
    this.#localOrigins = localOrigins;
  }

  /** Returns the route of a request. The result is a promise only if a DNS lookup is needed. */
  getRoute(
    { url, allowPrivateIp, isRetry = false }: HttpRequest,
    bypassesCache = false,
  ): Route | NetworkError | Promise<Route | NetworkError> {
    const override = this.#localOrigins.find(({ base }) => isOverridden(url, base));
    if (override)
      return { kind: 'route', addresses: ['127.0.0.1'], isPrivate: true, localResponse: override.getResponse(url) };

    const hostname = getBareHostname(url);
    const proxy = this.#proxies.choose(url, isRetry);
    if (proxy) {
      // The proxy resolves hostnames, so only an IP literal or localhost can be checked here.
      const isPrivate = resolveWithoutDns(hostname)?.some(isPrivateIp) ?? false;
      return isPrivate && !allowPrivateIp ? PRIVATE_ADDRESS_ERROR : { kind: 'route', addresses: [], isPrivate, proxy };
    }

    const policy = allowPrivateIp ? 'unrestricted' : 'publicOnly';
    const cachedRoutes = bypassesCache ? undefined : this.#routesByHostname.getLoaded(hostname);
    if (cachedRoutes) return cachedRoutes[policy];
    const resolveRoutes = () => this.#resolveRoutes(hostname);
    const lookup = bypassesCache ? resolveRoutes() : this.#routesByHostname.get(hostname, resolveRoutes);
    return lookup.then((routes) => routes[policy]);
  }

  /** Whether `url` is served on this machine, so that its response says nothing about the network. */
  isLocal(url: URL): boolean {
    return LOOPBACK_HOSTNAME.test(url.hostname) || this.#localOrigins.some(({ base }) => isOverridden(url, base));
  }

  /** Discards cached IP addresses, which a captive portal's resolver may have forged. */
  clearCache(): void {
    this.#routesByHostname.clear();
  }

  async #resolveRoutes(hostname: string): Promise<HostRoutes> {
    const resolution = await this.#resolver.resolve(hostname);
    return createRoutes(isBlockedName(hostname, resolution) ? createNetworkError('dns', 'NAME_BLOCKED') : resolution);
  }
}

function createRoutes(resolution: Resolution): HostRoutes {
  if (!Array.isArray(resolution)) return { unrestricted: resolution, publicOnly: resolution };
  // Name servers rotate their records, and the order is part of the connection pool's key.
  const ipAddresses = resolution.toSorted();
  const publicIpAddresses = ipAddresses.filter((ipAddress) => !isPrivateIp(ipAddress));
  const isPrivate = publicIpAddresses.length === 0;
  return {
    unrestricted: { kind: 'route', addresses: ipAddresses, isPrivate },
    publicOnly: isPrivate ? PRIVATE_ADDRESS_ERROR : { kind: 'route', addresses: publicIpAddresses, isPrivate },
  };
}

function isOverridden({ origin, pathname }: URL, base: URL): boolean {
  return origin === base.origin && (`${pathname}/`.startsWith(base.pathname) || pathname === '/robots.txt');
}

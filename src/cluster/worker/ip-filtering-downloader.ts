import { isIP } from 'node:net';
import type { Downloader } from '../../downloader/downloader.js';
import type { HostnameResolver } from '../../downloader/transport/dns-resolver.js';
import { createNetworkError, type DownloadRequest, type HttpResult, type NetworkError } from '../../model/http.js';
import { isLoopback, isPrivateIp, resolveWithoutDns } from '../../util/ip-address.js';
import { getBareHostname } from '../../util/url.js';

/** Downloads one run's requests on a worker. It applies the worker's own `--allow-private`, and reassigns slots. */
export class IpFilteringDownloader implements Downloader {
  readonly #downloader: Downloader;
  readonly #resolver: HostnameResolver;
  readonly #allowPrivate: boolean;
  readonly #usedSlots = new Set<string>();
  readonly #proxyAddresses = new Map<string, string[]>();
  #isClosed = false;

  constructor(downloader: Downloader, resolver: HostnameResolver, allowPrivate: boolean) {
    this.#downloader = downloader;
    this.#resolver = resolver;
    this.#allowPrivate = allowPrivate;
  }

  async download(request: DownloadRequest): Promise<HttpResult> {
    const url = new URL(request.url);
    const addresses = this.#allowPrivate ? request.addresses : await this.#getAllowedAddresses(request, url);
    if (this.#isClosed) return { ...createNetworkError('local', 'ECANCELED'), timeMs: 0 };
    if ('kind' in addresses) return { ...addresses, timeMs: 0 };

    // The coordinator's slots move between workers. The lowest free slot here is the likeliest to have a connection.
    let slot = 0;
    while (this.#usedSlots.has(`${slot} ${url.host}`)) slot++;
    this.#usedSlots.add(`${slot} ${url.host}`);
    try {
      return await this.#downloader.download({ ...request, addresses, slot });
    } finally {
      this.#usedSlots.delete(`${slot} ${url.host}`);
    }
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#downloader.close();
  }

  async #getAllowedAddresses(
    { addresses, proxy }: DownloadRequest,
    url: URL,
  ): Promise<readonly string[] | NetworkError> {
    if (!proxy) return filterAllowedAddresses(addresses, 'connect');
    if (resolveWithoutDns(getBareHostname(url))?.some(isBlocked))
      return createNetworkError('connect', 'PRIVATE_ADDRESS');
    const proxyHostname = getBareHostname(new URL(proxy));
    const resolution = this.#proxyAddresses.get(proxyHostname) ?? (await this.#resolver.resolve(proxyHostname));
    if (!Array.isArray(resolution)) return createNetworkError('proxy', resolution.code);
    this.#proxyAddresses.set(proxyHostname, resolution);
    return filterAllowedAddresses(resolution, 'proxy');
  }
}

function filterAllowedAddresses(addresses: readonly string[], stage: 'connect' | 'proxy'): string[] | NetworkError {
  const allowed = addresses.filter((ipAddress) => !isBlocked(ipAddress));
  return allowed.length > 0 ? allowed : createNetworkError(stage, 'PRIVATE_ADDRESS');
}

/** A hostname is blocked too, because it would be resolved at connect time without this check. */
function isBlocked(ipAddress: string): boolean {
  return !isIP(ipAddress) || (isPrivateIp(ipAddress) && !isLoopback(ipAddress));
}

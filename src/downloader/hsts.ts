import { isIP } from 'node:net';
import type { HttpHeaders } from '../model/http.js';
import { PromiseCache } from '../util/promise-cache.js';
import { getBareHostname } from '../util/url.js';
import type { FetchOptions, FetchWithRedirects } from './middleware/redirect.js';

export interface HstsPolicy {
  /** False for `max-age=0`, which deletes the host's policy. */
  isActive: boolean;
  includesSubdomains: boolean;
}

const MAX_CACHED_SITES = 10_000;
/** Top-level domains that browsers preload as a whole, so that no visitor reaches them over http. */
const PRELOADED_TLD =
  /\.(?:app|bank|boo|channel|dad|day|dev|esq|foo|gle|google|ing|insurance|meme|mov|new|nexus|page|phd|prof|rsvp|youtube|zip)\.?$/;

/** Parses the Strict-Transport-Security header of the response from `url` (RFC 6797, sections 6.1 and 8.1). */
export function parseHstsPolicy(url: URL, headers: HttpHeaders): HstsPolicy | undefined {
  const header = headers['strict-transport-security'];
  if (header === undefined || url.protocol !== 'https:' || isIP(getBareHostname(url))) return undefined;
  const [firstHeader = ''] = header.toLowerCase().split('\n', 1);
  const directives = firstHeader.split(';').map((directive) => directive.trim());
  const [maxAge = '', ...duplicates] = directives.filter((directive) => /^max-age\s*(?:=|$)/.test(directive));
  const seconds = /^max-age\s*=\s*("?)(\d+)\1$/.exec(maxAge)?.[2];
  if (seconds === undefined || duplicates.length > 0) return undefined;
  return { isActive: Number(seconds) > 0, includesSubdomains: directives.includes('includesubdomains') };
}

/** The HSTS policies of one redirect chain. A store for the whole run would make results depend on row order. */
export class HstsStore {
  readonly #policies = new Map<string, HstsPolicy>();

  /** Stores the policy, if any, that `headers` of the response from `url` declare. */
  recordPolicy(url: URL, headers: HttpHeaders): void {
    const policy = parseHstsPolicy(url, headers);
    if (policy) this.#policies.set(url.hostname, policy);
  }

  /** Returns `url` with the https scheme if it is http and a policy covers its host (RFC 6797, section 8.3). */
  upgradeUrl(url: URL): URL | undefined {
    if (url.protocol !== 'http:' || !this.#coversHost(url.hostname)) return undefined;
    return new URL(`https${url.href.slice('http'.length)}`);
  }

  #coversHost(hostname: string): boolean {
    for (const [policyHost, { isActive, includesSubdomains }] of this.#policies) {
      if (isActive && (hostname === policyHost || (includesSubdomains && hostname.endsWith(`.${policyHost}`)))) {
        return true;
      }
    }
    return PRELOADED_TLD.test(hostname);
  }
}

/** The HSTS policies of the sites in a crawl. Each comes from the site's root, so the order of requests has no effect. */
export class SiteHstsPolicies {
  readonly #fetchWithRedirects: FetchWithRedirects;
  readonly #headersByRoot = new PromiseCache<HttpHeaders | undefined>({ maxSize: MAX_CACHED_SITES });

  constructor(fetchWithRedirects: FetchWithRedirects) {
    this.#fetchWithRedirects = fetchWithRedirects;
  }

  /** Returns true if `url` is http and the policy of `siteRoot` could cover it. Only then is the root requested. */
  static mayCoverUrl(siteRoot: URL, { protocol, hostname }: URL): boolean {
    return protocol === 'http:' && siteRoot.protocol === 'https:' && `.${hostname}`.endsWith(`.${siteRoot.hostname}`);
  }

  /** Adds the policy of `siteRoot` to `store`. */
  async loadPolicy(store: HstsStore, siteRoot: URL, { allowPrivateIp, beforeRequest }: FetchOptions): Promise<void> {
    const key = `${allowPrivateIp} ${siteRoot.href}`;
    const fetchOptions: FetchOptions = {
      allowPrivateIp,
      allowCleartext: false,
      getBodyMode: () => 'none',
      isHighPriority: true,
      beforeRequest,
    };
    const headers = await this.#headersByRoot.get(key, () => this.#fetchHeaders(siteRoot, fetchOptions));
    if (headers) store.recordPolicy(siteRoot, headers);
    else this.#headersByRoot.delete(key);
  }

  async #fetchHeaders(siteRoot: URL, fetchOptions: FetchOptions): Promise<HttpHeaders | undefined> {
    const { hops, finalResult } = await this.#fetchWithRedirects(siteRoot, fetchOptions);
    const response = hops[0]?.response ?? finalResult;
    if (response.kind !== 'response') return undefined;
    return { 'strict-transport-security': response.headers['strict-transport-security'] };
  }
}

import ipaddr from 'ipaddr.js';
import { RunError, UsageError } from './errors.js';
import { resolveWithoutDns } from './ip-address.js';
import { getBareHostname, getPort, getUrlCredentials } from './url.js';

/** A proxy is dropped after three consecutive errors of its own, or nine that may have been the site's. */
const PENALTY = { proxyError: 3, ambiguousError: 1, limit: 9 };
/** The format of proxy vendors: `host:port:user:password`, with an optional scheme. */
const VENDOR_FORMAT = /^(\w+:\/\/)?((?:\[.*?\]|[^:/@]+):\d+):([^:]*):(.*)$/;

/** Normalizes a URL, `host:port` or `host:port:user:password` to a proxy URL. Returns undefined for other `text`. */
export function parseProxy(text: string): string | undefined {
  const [, scheme = 'http://', hostAndPort, user = '', password = ''] = VENDOR_FORMAT.exec(text) ?? [];
  const vendorUrl =
    hostAndPort && `${scheme}${encodeURIComponent(user)}:${encodeURIComponent(password)}@${hostAndPort}`;
  // With neither scheme nor port, any word would pass for a proxy, such as the heading of a list.
  const url = URL.parse(vendorUrl ?? (text.includes('://') ? text : /:\d+\/?$/.test(text) ? `http://${text}` : ''));
  const isProxy = url && /^(https?|socks5h?):$/.test(url.protocol) && /^(\[.*\]|[\w.-]+)$/.test(url.hostname);
  return isProxy ? url.href : undefined;
}

/**
 * Returns the URL of the proxy that `environment` selects for `url`, or undefined for a direct connection. `ftp:` and
 * `ftps:` use `ftp_proxy`, `smtp:` and `smtps:` use `smtp_proxy`, and all fall back to `all_proxy`. Throws UsageError
 * if the variable is not a proxy URL.
 */
export function resolveProxy(url: URL, environment: NodeJS.ProcessEnv = process.env): string | undefined {
  return new ProxyPool([], environment, () => {}).choose(url, false);
}

/** Chooses the proxy of each request: one of `configured` at random, or else the one that `environment` selects. */
export class ProxyPool {
  readonly #configured: readonly string[];
  readonly #proxyByProtocol: Record<string, string>;
  readonly #noProxyEntries: string[];
  readonly #penalties = new Map<string, number>();
  readonly #verified = new Set<string>();
  readonly #onDrop: (message: string) => void;

  constructor(configured: readonly string[], environment: NodeJS.ProcessEnv, onDrop: (message: string) => void) {
    const readVariable = (name: string) => (environment[name] || environment[name.toUpperCase()] || '').trim();
    const getProxyVariable = (scheme: string) => readVariable(`${scheme}_proxy`) || readVariable('all_proxy');
    const [ftp, smtp] = [getProxyVariable('ftp'), getProxyVariable('smtp')];
    this.#configured = [...new Set(configured)];
    this.#proxyByProtocol = {
      'http:': getProxyVariable('http'),
      'https:': getProxyVariable('https'),
      'ftp:': ftp,
      'ftps:': ftp,
      'smtp:': smtp,
      'smtps:': smtp,
    };
    this.#noProxyEntries = readVariable('no_proxy')
      .toLowerCase()
      .split(/[\s,]+/)
      .filter(Boolean);
    this.#onDrop = onDrop;
  }

  get hasCredentials(): boolean {
    const { 'http:': http = '', 'https:': https = '' } = this.#proxyByProtocol;
    const proxies = this.#configured.length > 0 ? this.#configured : [http, https].map(parseProxy);
    return proxies.some((proxy) => proxy && getUrlCredentials(new URL(proxy)));
  }

  get hasAlternatives(): boolean {
    return this.#configured.length > 1;
  }

  /** True if a configured proxy is known to work. */
  get hasAnyWorked(): boolean {
    return this.#configured.some((proxy) => this.#verified.has(proxy));
  }

  hasWorked(proxy: string): boolean {
    return this.#verified.has(proxy);
  }

  /** Throws RunError if every proxy is dropped, because a direct connection would reveal this machine's IP address. */
  choose(url: URL, preferVerified: boolean): string | undefined {
    const candidates = this.#getCandidates(url);
    if (candidates.length === 0) return undefined;
    const available = candidates.filter((proxy) => (this.#penalties.get(proxy) ?? 0) < PENALTY.limit);
    if (available.length === 0) throw new RunError('No proxy is working. Check its URL, user and password.');
    const verified = preferVerified ? available.filter((proxy) => this.#verified.has(proxy)) : [];
    const pool = verified.length > 0 ? verified : available;
    return pool[Math.floor(Math.random() * pool.length)];
  }

  recordSuccess(proxy: string): void {
    this.#verified.add(proxy);
    this.#penalties.delete(proxy);
  }

  recordProxyError(proxy: string, code: string): void {
    this.#addPenalty(proxy, PENALTY.proxyError, code);
  }

  recordAmbiguousError(proxy: string, code: string): void {
    this.#addPenalty(proxy, PENALTY.ambiguousError, code);
  }

  #addPenalty(proxy: string, penalty: number, code: string): void {
    const previous = this.#penalties.get(proxy) ?? 0;
    this.#penalties.set(proxy, previous + penalty);
    if (previous >= PENALTY.limit || previous + penalty < PENALTY.limit) return;
    this.#verified.delete(proxy);
    const cause = code === 'PROXY_LOGIN' ? 'it refused the login' : `it does not work (${code})`;
    this.#onDrop(`Dropped the proxy ${new URL(proxy).host}: ${cause}.`);
  }

  #getCandidates(url: URL): readonly string[] {
    if (this.#configured.length > 0) return this.#configured;
    const text = this.#proxyByProtocol[url.protocol];
    if (!text || this.#isBypassed(url)) return [];
    const proxy = parseProxy(text);
    if (proxy) return [proxy];
    const variable = `${url.protocol.replace(/(?<!http)s:$|:$/, '')}_proxy`;
    throw new UsageError(`${variable} or all_proxy needs an http, https or socks5 URL, or host:port.`);
  }

  /** Applies `no_proxy`. As in browsers, a loopback host also bypasses a proxy from the environment. */
  #isBypassed(url: URL): boolean {
    const host = getBareHostname(url);
    if (resolveWithoutDns(host)?.some((address) => /^(127\.|::1$)/.test(address))) return true;
    const names = [`.${host}`, `.${host}:${getPort(url)}`];
    return this.#noProxyEntries.some(
      (entry) =>
        entry === '*' ||
        isInRange(host, entry) ||
        names.some((name) => name.endsWith(`.${entry.replace(/^\*?\./, '')}`)),
    );
  }
}

function isInRange(host: string, range: string): boolean {
  if (!range.includes('/') || !ipaddr.isValid(host) || !ipaddr.isValidCIDR(range)) return false;
  const [address, network] = [ipaddr.parse(host), ipaddr.parseCIDR(range)];
  return address.kind() === network[0].kind() && address.match(network);
}

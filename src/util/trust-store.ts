import { constants, type X509Certificate } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import type { SecureContext } from 'node:tls';
import tls from 'node:tls';
import { LRUCache } from 'lru-cache';
import { parsePemBundle, selectIntermediates } from './certificates.js';

/** The ciphers that browsers offer. DHE is omitted: an old server would select it with a group that is too weak. */
const HANDSHAKE_OPTIONS = {
  ciphers: [
    'TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256',
    'ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:RSA+AESGCM:RSA+AES:!AESCCM:!PSK',
  ].join(':'),
  ecdhCurve: 'X25519:P-256:P-384:P-521',
  secureOptions: constants.SSL_OP_LEGACY_SERVER_CONNECT,
};

/** Root bundles of Linux distributions, for Node versions without `tls.getCACertificates`. */
const SYSTEM_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/cert.pem'];

/** The TLS contexts of a run. One serves nearly every connection, since each costs milliseconds to make. */
export class SecureContextCache {
  /** The system's roots take tens of milliseconds to load, so they are added only once a certificate is refused. */
  #hasSystemRoots = false;
  readonly #caCertificates: readonly string[];
  readonly #contexts = new LRUCache<string, SecureContext>({ max: 32 });
  readonly #selections = new LRUCache<string, string[]>({ max: 1000 });
  #parsedRoots: X509Certificate[] | undefined;

  constructor(caCertificates: readonly string[]) {
    this.#caCertificates = caCertificates;
  }

  get hasSystemRoots(): boolean {
    return this.#hasSystemRoots;
  }

  /** Makes later contexts trust the operating system's roots. */
  addSystemRoots(): void {
    this.#hasSystemRoots = true;
  }

  /** OpenSSL accepts only a chain that ends in a self-signed root, so intermediates in `issuers` add no trust. */
  getContext(issuers: readonly string[] | undefined): SecureContext {
    const isDefault = !issuers && !this.hasSystemRoots && this.#caCertificates.length === 0;
    const intermediates = issuers?.length ? this.#selectIssuers(issuers.join('')) : [];
    const key = isDefault ? '' : `+${intermediates.join('')}`;
    let context = this.#contexts.get(key);
    if (!context) {
      const ca = isDefault ? undefined : [...loadRootCertificates(), ...this.#caCertificates, ...intermediates];
      context = tls.createSecureContext({ ...HANDSHAKE_OPTIONS, ca });
      this.#contexts.set(key, context);
    }
    return context;
  }

  #selectIssuers(bundle: string): string[] {
    this.#parsedRoots ??= parsePemBundle([...loadRootCertificates(), ...this.#caCertificates].join('\n'));
    const selection =
      this.#selections.get(bundle) ?? selectIntermediates(parsePemBundle(bundle), this.#parsedRoots).map(String);
    this.#selections.set(bundle, selection);
    return selection;
  }
}

/**
 * Returns a TLS context with the roots that probes trust: Node's, the operating system's and `caCertificates`, which
 * holds the PEM text of --ca-file. It takes tens of milliseconds, so call it once for each client.
 */
export function createTrustedContext(caCertificates: readonly string[]): SecureContext {
  const trust = new SecureContextCache(caCertificates);
  trust.addSystemRoots();
  return trust.getContext(undefined);
}

/** Returns Node's roots and those of the operating system, where a company's private root is installed. */
function loadRootCertificates(): string[] {
  const { getCACertificates } = tls as { getCACertificates?: (store: string) => string[] };
  if (getCACertificates) return [...new Set([...getCACertificates('default'), ...getCACertificates('system')])];
  const { NODE_EXTRA_CA_CERTS = '', SSL_CERT_FILE = SYSTEM_BUNDLES.find(existsSync) ?? '' } = process.env;
  const bundles = [NODE_EXTRA_CA_CERTS, SSL_CERT_FILE].filter(existsSync).map((path) => readFileSync(path, 'utf8'));
  return [...tls.rootCertificates, ...bundles];
}

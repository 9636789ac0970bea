import { Socket } from 'node:net';
import { expect } from 'vitest';
import { startCheck } from '../../src/commands/check.js';
import { type Connector, connectTcp } from '../../src/downloader/transport/connection-attempt.js';
import type { RunEnvironment } from '../../src/engine/run-dependencies.js';
import type { CheckedRow, CheckOptions } from '../../src/index.js';
import { createCertificate, writePemFile } from './certificates.js';
import { startRawServer, startSite } from './http-server.js';

for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];

/** The loopback port to connect to, an error code to fail with, or a function that returns the socket. */
type PortBehavior = number | string | (() => Socket);

/** A port behind a firewall that drops packets. */
export const SILENT = () => new Socket();

/**
 * A simulated internet. Its host names and IP addresses exist only in the resolver and connector that it injects, and every
 * connection goes to a server on loopback.
 */
export class MockNetwork {
  /** The IP addresses of each host name, or an error code. */
  readonly names = new Map<string, string[] | string>();
  readonly connections: string[] = [];
  readonly notices: string[] = [];
  readonly #portBehaviors = new Map<string, PortBehavior>();
  readonly #sockets = new Set<Socket>();
  #root: ReturnType<typeof createCertificate> | undefined;
  #outage: string | undefined;

  /** The root certificate that `check` trusts. */
  get root() {
    this.#root ??= createCertificate();
    return this.#root;
  }

  /** An https site gets a valid certificate, unless `tls` overrides it. */
  async site(origin: string, routes: Parameters<typeof startSite>[0], tls?: Parameters<typeof startSite>[1]) {
    const { protocol, hostname } = new URL(origin);
    const certificate =
      protocol === 'https:' && (await createCertificate({ names: [hostname], issuer: await this.root }));
    const site = await startSite(routes, certificate ? { ...certificate, ...tls } : undefined);
    this.open(origin, site.port);
    return site;
  }

  async raw(origin: string, onRequest: Parameters<typeof startRawServer>[0]) {
    this.open(origin, (await startRawServer(onRequest)).port);
  }

  /** Opens the port of `origin`, and gives a new host name a public IP address. Ports that are not opened refuse connections. */
  open(origin: string, behavior: PortBehavior, address?: string): void {
    const { protocol, hostname, port } = new URL(origin);
    const index = this.names.size;
    if (!this.names.has(hostname)) this.names.set(hostname, [`11.0.${index >> 8}.${index & 255}`]);
    this.#portBehaviors.set(
      `${address ?? this.names.get(hostname)[0]} ${port || (protocol === 'https:' ? 443 : 80)}`,
      behavior,
    );
  }

  /** Destroys every connection, and makes new ones fail with `code`. Without `code`, it ends the outage. */
  setOutage(code?: string): void {
    this.#outage = code;
    if (code) for (const socket of this.#sockets) socket.destroy();
  }

  readonly connector: Connector = (address, port, peer) => {
    this.connections.push(`${address} ${port}`);
    const behavior = this.#outage ?? this.#portBehaviors.get(`${address} ${port}`) ?? 'ECONNREFUSED';
    if (typeof behavior === 'function') return behavior();
    if (typeof behavior === 'string')
      return new Socket().destroy(Object.assign(new Error(behavior), { code: behavior }));
    const socket = connectTcp('127.0.0.1', behavior, peer);
    this.#sockets.add(socket);
    return socket;
  };

  /** The resolver and connector that route one run through this network. */
  get runEnvironment(): RunEnvironment {
    const names = {
      hasResponded: false,
      close() {},
      resolve: async (name) => {
        names.hasResponded ||= !this.#outage;
        const resolution = this.#outage ? 'TIMEOUT' : (this.names.get(name) ?? 'NO_SUCH_HOST');
        return Array.isArray(resolution) ? resolution : { kind: 'error', stage: 'dns', code: resolution };
      },
    };
    return { resolver: names, connector: this.connector };
  }

  /** Checks `list`, and returns the rows in its order. */
  async check(
    list: string | string[],
    options: CheckOptions = {},
    runEnvironment: RunEnvironment = {},
  ): Promise<CheckedRow[]> {
    const caFile = this.#root && writePemFile(await this.#root);
    const allOptions = { caFile, onNotice: (message) => this.notices.push(message), ...options };
    const rows = [];
    for await (const row of startCheck(list, allOptions, { ...this.runEnvironment, ...runEnvironment })) {
      rows[row.position - 1] = row;
    }
    return rows;
  }

  /** Checks the URLs that are the keys of `expected`, whose values are the verdicts with their reasons. */
  async expectVerdicts(expected: Record<string, string>, options?: CheckOptions, runEnvironment?: RunEnvironment) {
    const urls = Object.keys(expected);
    const rows = await this.check(urls, options, runEnvironment);
    expect(Object.fromEntries(rows.map((row, index) => [urls[index], formatVerdict(row)]))).toEqual(expected);
    return rows;
  }
}

export function formatVerdict({ verdict, reason }: { verdict: string; reason: string }): string {
  return `${verdict} ${reason}`.trim();
}

/** Counts the rows of each verdict and reason. */
export function countVerdicts(rows: { verdict: string; reason: string }[]): Record<string, number> {
  const counts = {};
  for (const row of rows) counts[formatVerdict(row)] = (counts[formatVerdict(row)] ?? 0) + 1;
  return counts;
}

export function createNumberedUrls(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix}${index}`);
}

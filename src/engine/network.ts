import type { NetworkSettings, RequestSettings, SessionSettings, Settings } from '../config/settings.js';
import type { DownloaderSettings } from '../downloader/downloader.js';
import { getWorkerThreadCount, ThreadPoolDownloader } from '../downloader/threads/thread-pool-downloader.js';
import { DnsResolver } from '../downloader/transport/dns-resolver.js';
import type { ExtractRule } from '../model/page.js';
import { getProductToken } from '../parsers/robots-txt/robots-txt.js';
import { ConcurrencyLimit, getIdleConnectionLimit } from '../scheduler/concurrency-limit.js';
import { SlotPool } from '../scheduler/slot-pool.js';
import type { SessionProbeStore } from '../storage/session-probes.js';
import { readCaFile } from '../util/certificates.js';
import { trackSuspensions } from '../util/clock.js';
import { UsageError } from '../util/errors.js';
import { ProxyPool, parseProxy } from '../util/proxies.js';
import { readLines } from '../util/text-file.js';
import { createMiddlewareStack, type MiddlewareStack, type MiddlewareStackOptions } from './middleware-stack.js';
import { prepareRenderer } from './rendering.js';
import type { AccessPolicy, RunDependencies } from './run-dependencies.js';

/** The request configuration that a command determines, as opposed to the user's settings. */
export interface FetchRequirements extends Pick<MiddlewareStackOptions, 'headerRules' | 'localOrigins'> {
  collectPathReferences: boolean;
  keepBodies: boolean;
  /** The sites of a crawl, to which `--cookies` is restricted. */
  startUrls?: readonly { url: string }[];
}

/** The middleware stack, with the downloader, DNS resolver and slot pool beneath it. */
export interface Network extends MiddlewareStack {
  slotPool: SlotPool;
  fetchRequirements: FetchRequirements;
  /** Whether an input URL may resolve to a private IP address. */
  allowPrivateInput: boolean;
  /** Whether a browser is available, and `--render` allows its use. */
  canRender: boolean;
  /** Whether starting another task would increase throughput. */
  hasCapacity(): boolean;
  /** Tells the downloader the expected total number of requests, so that it can start threads early. */
  prepareForRequests(requestCount: number): void;
  closeIdleConnections(host: string): void;
  /** Throws UsageError, naming `credentialName`, if credentials would pass through `--queue` unencrypted. */
  assertCanSendCredentials(credentialName: string): void;
  close(): Promise<void>;
}

/** Creates a network for one attempt. The caller must close it. */
export type NetworkFactory = (
  options: Pick<
    MiddlewareStackOptions,
    'respondedOrigins' | 'signal' | 'logNotice' | 'logRequest' | 'estimateRemainingMs'
  > & { probeStore?: SessionProbeStore },
) => Network;

/** The injected dependencies and the policy that a network uses. */
export type NetworkEnvironment = Omit<RunDependencies, 'outputRoot'> & Pick<AccessPolicy, 'denyPrivateIp'>;

/** When the CPU is the bottleneck, more requests in flight than this only use memory. */
const CPU_BOUND_REQUEST_LIMIT = 64;
const KEEP_ALIVE_INTERVAL_MS = 60_000;

/**
 * Reads the files that `settings` names and connects to `--queue`, so that an error in either is reported before a run
 * begins.
 *
 * @throws {UsageError} If `--ca-file`, `--proxy-list`, `--browser` or `--extract` is invalid.
 */
export async function prepareNetwork(
  settings: RequestSettings & SessionSettings & NetworkSettings & Pick<Settings, 'pageTypes' | 'suggest'>,
  fetchRequirements: FetchRequirements,
  environment: NetworkEnvironment,
): Promise<NetworkFactory> {
  const caCertificates = settings.caFile ? [await readCaFile(settings.caFile)] : [];
  const proxyUrls = await readProxyUrls(settings);
  await validateExtractRules(settings.extract);
  const createRenderer = prepareRenderer(settings);
  const cluster = settings.queue
    ? await (await import('../cluster/coordinator/worker-cluster.js')).connectWorkerCluster(settings.queue, {
        ...fetchRequirements,
        settings,
        proxyUrls,
      })
    : undefined;
  const allowPrivateInput = settings.allowPrivate || !environment.denyPrivateIp;
  const hasSession = Boolean(settings.cookies ?? settings.loginUrl);
  if (hasSession) cluster?.assertCanSendCredentials('the cookies of a login');
  const createSession = hasSession
    ? await (await import('./session.js')).prepareSession(
        settings,
        fetchRequirements.startUrls,
        allowPrivateInput,
        environment.loginSecrets,
      )
    : undefined;
  const productToken = getProductToken(settings.userAgent);
  const slotPool =
    environment.slotPool ??
    new SlotPool(new ConcurrencyLimit(settings.concurrency), settings.perHost, settings.delay, settings.hosts);
  const downloaderSettings: DownloaderSettings = {
    timeoutMs: settings.timeout,
    hostTimeouts: settings.hosts?.flatMap(({ pattern, timeout }) => (timeout ? [{ pattern, timeout }] : [])),
    headers: createDefaultHeaders(settings.userAgent),
    caCertificates,
    insecureHosts: settings.insecure,
    idleConnections: getIdleConnectionLimit(slotPool.concurrencyLimit.max),
    agent: productToken,
    collectPathReferences: fetchRequirements.collectPathReferences,
    keepBodies: fetchRequirements.keepBodies,
    extract: settings.extract,
    pageTypes: settings.pageTypes,
  };

  return (options) => {
    const { connector } = environment;
    const downloader =
      environment.createDownloader?.(downloaderSettings) ??
      cluster?.createDownloader(downloaderSettings, slotPool, options.logNotice, connector) ??
      new ThreadPoolDownloader(downloaderSettings, getWorkerThreadCount(slotPool.concurrencyLimit.max), connector);
    // Workers may have IPv6 connectivity even if this machine has none.
    const resolver =
      environment.resolver ?? new DnsResolver(settings.dnsServer, settings.timeout, cluster ? true : undefined);
    const renderer = createRenderer?.(options.logNotice);
    const middlewareStack = createMiddlewareStack({
      ...options,
      ...fetchRequirements,
      resolver,
      sharedRobotsCache: environment.sharedRobotsCache,
      proxies: createProxyPool(proxyUrls, environment, options.logNotice),
      slotPool,
      downloader,
      createSession:
        createSession &&
        ((send) =>
          createSession({
            ...options,
            send,
            headerRules: fetchRequirements.headerRules,
            allowPrivate: settings.allowPrivate,
          })),
      agent: productToken,
      timeoutMs: settings.timeout,
      rendering: { mode: settings.render, renderer, parserSettings: downloaderSettings },
      allowPrivate: settings.allowPrivate,
      method: settings.extract.length > 0 || settings.render === 'always' ? 'get' : settings.method,
      accept: settings.accept.flat(),
      suggest: settings.suggest,
      hostLimits: settings.hosts,
    });
    // The middleware's timers are unreferenced, so they do not keep the process alive.
    const keepAliveTimer = setInterval(() => {}, KEEP_ALIVE_INTERVAL_MS);
    const stopTrackingSuspensions = trackSuspensions();
    return {
      ...middlewareStack,
      slotPool,
      fetchRequirements,
      allowPrivateInput,
      canRender: renderer !== undefined,
      hasCapacity: () =>
        slotPool.freeSlotCount > 0 && (slotPool.inFlightCount < CPU_BOUND_REQUEST_LIMIT || !downloader.isBusy),
      prepareForRequests: (requestCount) => downloader.prepareFor?.(requestCount),
      closeIdleConnections: (host) => downloader.closeIdleConnections?.(host),
      assertCanSendCredentials: (credentialName) => cluster?.assertCanSendCredentials(credentialName),
      async close() {
        clearInterval(keepAliveTimer);
        stopTrackingSuspensions();
        resolver.close();
        await Promise.all([downloader.close(), renderer?.close()]);
      },
    };
  };
}

/** Returns the requirements of a command that extracts no links from pages. */
export function createDefaultRequirements(headerRules: FetchRequirements['headerRules'] = []): FetchRequirements {
  return { headerRules, localOrigins: [], collectPathReferences: false, keepBodies: false };
}

/** Returns the proxies of `--proxy`, then those of `--proxy-list`. Throws UsageError if that file is invalid. */
export async function readProxyUrls({
  proxy,
  proxyList,
}: Pick<NetworkSettings, 'proxy' | 'proxyList'>): Promise<string[]> {
  return [...proxy, ...(proxyList ? await readProxyList(proxyList) : [])];
}

/**
 * With `denyPrivateIp`, the pool ignores the proxy environment variables: a proxy resolves host names itself, so a
 * private IP address could not be detected.
 */
export function createProxyPool(
  proxyUrls: string[],
  { denyPrivateIp }: Pick<AccessPolicy, 'denyPrivateIp'>,
  onNotice: (message: string) => void,
): ProxyPool {
  return new ProxyPool(proxyUrls, denyPrivateIp ? {} : process.env, onNotice);
}

async function readProxyList(path: string): Promise<string[]> {
  const lines = await readLines(path, '--proxy-list');
  if (lines.length === 0) throw new UsageError(`--proxy-list ${path} contains no proxy.`);
  return lines.map(({ line, text }) => {
    // A spreadsheet may have quoted the line or appended empty cells, but a password may also end in a comma.
    const proxyUrl = parseProxy(text.replace(/^"(.*)"[,;]*$|(?<=:\d+)[,;]+$/, '$1'));
    if (proxyUrl) return proxyUrl;
    throw new UsageError(`Line ${line} of ${path} is not a proxy. Write host:port, host:port:user:password or a URL.`);
  });
}

/** Some servers reject a client whose Accept headers differ from a browser's. */
function createDefaultHeaders(userAgent: string): string[] {
  return Object.entries({
    'user-agent': userAgent,
    accept: 'text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8',
    'accept-language': 'en,*;q=0.5',
    'accept-encoding': 'gzip, deflate, br',
  }).flat();
}

async function validateExtractRules(rules: readonly ExtractRule[]): Promise<void> {
  if (rules.length === 0) return;
  const { getSelectorError } = await import('../parsers/html/selectors.js');
  for (const [index, { name, selector }] of rules.entries()) {
    const errorMessage = getSelectorError(selector);
    if (errorMessage) {
      throw new UsageError(`--extract ${name} needs a CSS selector, not "${selector}" (${errorMessage}).`);
    }
    if (rules.findIndex((rule) => rule.name === name) < index) throw new UsageError(`--extract names "${name}" twice.`);
  }
}

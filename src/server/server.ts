import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, type Server as HttpServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { resolve } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { type Options, parseSettings } from '../config/settings.js';
import { createDefaultRequirements, prepareNetwork } from '../engine/network.js';
import type { RunEnvironment } from '../engine/run-dependencies.js';
import { ConcurrencyLimit } from '../scheduler/concurrency-limit.js';
import { SlotPool } from '../scheduler/slot-pool.js';
import { getErrorCode, UsageError } from '../util/errors.js';
import { isLoopback } from '../util/ip-address.js';
import { createAccessControl } from './access-control.js';
import { createApp } from './app.js';
import { readUsedUploadIds } from './jobs/job-directories.js';
import { JobManager } from './jobs/job-manager.js';
import { enableLinearRegExpEngine } from './jobs/regexp-safety.js';
import { REQUEST_TIMEOUT_MS } from './limits.js';
import { QueryPool } from './queries/query-pool.js';
import { createEventRoutes } from './routes/events.js';
import { createFileRoutes } from './routes/files.js';
import { createJobRoutes } from './routes/jobs.js';
import { createKeptFileRoutes } from './routes/kept-files.js';
import { createOptionRoutes } from './routes/options.js';
import { createRunRoutes } from './routes/runs.js';
import { createUploadRoutes } from './routes/uploads.js';
import { createValidateRoutes } from './routes/validate.js';
import { createViewRoutes } from './routes/views.js';
import type { ServerContext } from './server-context.js';
import { UploadStore } from './upload-store.js';

export interface Server {
  url: string;
  /** Closes every client connection and pauses the running jobs. */
  close(): Promise<void>;
}

const LISTEN_ERROR_MESSAGES: Record<string, string> = {
  EADDRINUSE: 'the port is in use. Choose another with --port',
  EACCES: 'this user has no permission to bind that port. Choose another with --port',
  EADDRNOTAVAIL: 'this machine has no such IP address. Check --host',
};

/**
 * Starts the HTTP API and the dashboard.
 * @param logError Receives the stack trace of each unexpected error.
 * @param networkOverrides Replaces the DNS resolver and the connector, for tests.
 * @throws {UsageError} If an option is invalid, a public server has no token, or the port cannot be bound.
 */
export async function startServer(
  options: Options<'serve'>,
  logError: (message: string) => void,
  networkOverrides: Pick<RunEnvironment, 'resolver' | 'connector'> = {},
): Promise<Server> {
  const settings = parseSettings('serve', options);
  const { token, publicName: publicNames } = settings;
  const ipAddress = await resolveListenHost(settings.host);
  const isLoopbackOnly = isLoopback(ipAddress);
  const isPublic = !isLoopbackOnly || publicNames.length > 0;
  if (isPublic && !token) {
    throw new UsageError('A server that other machines can reach needs a token. Set LINKLEDGER_TOKEN or --token.');
  }

  const runEnvironment = {
    ...networkOverrides,
    slotPool: new SlotPool(new ConcurrencyLimit(settings.concurrency), settings.perHost, settings.delay),
    denyFileSystem: true,
    denyPrivateIp: isPublic && !settings.allowPrivate,
  };
  // An invalid --ca-file must fail at startup, where the operator sees it, and not in the first request.
  await prepareNetwork(settings, createDefaultRequirements(), runEnvironment);
  const { timeout, userAgent, allowPrivate, dnsServer, caFile, render, browser } = options;
  const outputRoot = resolve(settings.out ?? 'output');
  const uploadStore = new UploadStore(outputRoot, () => readUsedUploadIds(outputRoot));
  const serverContext: ServerContext = {
    defaultOptions: { timeout, userAgent, allowPrivate, dnsServer, caFile, render, browser },
    runEnvironment,
    outputRoot,
    uploadStore,
    isPublic,
    logError,
  };
  enableLinearRegExpEngine();
  const queryPool = new QueryPool();
  const jobManager = new JobManager({ maxJobs: settings.maxJobs, serverContext, queryPool });
  const routes = [
    ...createValidateRoutes(serverContext),
    ...createJobRoutes(jobManager, queryPool, uploadStore),
    ...createRunRoutes(jobManager, queryPool),
    ...createUploadRoutes(serverContext),
    ...createOptionRoutes(),
    ...createEventRoutes(jobManager),
    ...createFileRoutes(jobManager, queryPool),
    ...createKeptFileRoutes(jobManager, queryPool),
    ...createViewRoutes(jobManager, queryPool),
  ];
  const allowedHosts = isLoopbackOnly || publicNames.length > 0 ? [settings.host, ...publicNames] : undefined;
  const app = createApp(routes, createAccessControl({ token, allowedHosts }), serverContext);

  // Node's default of 300 s for a whole request would abort a large upload on a slow connection.
  const httpServer = createServer(
    { requestTimeout: REQUEST_TIMEOUT_MS },
    getRequestListener(app.fetch, { overrideGlobalObjects: false }),
  );
  const port = await bindPort(httpServer, ipAddress, settings.port);
  return {
    url: `http://${isIPv6(ipAddress) ? `[${ipAddress}]` : ipAddress}:${port}/`,
    async close() {
      httpServer.close().closeAllConnections();
      await jobManager.close();
      await queryPool.close();
      uploadStore.close();
    },
  };
}

async function resolveListenHost(host: string): Promise<string> {
  const result = await lookup(host.replace(/^\[|\]$/g, '')).catch(() => undefined);
  if (!result) throw new UsageError(`--host needs an IP address or hostname of this machine, not "${host}".`);
  return result.address;
}

/** Starts listening and returns the bound port, which the system chooses if `port` is 0. */
async function bindPort(httpServer: HttpServer, ipAddress: string, port: number): Promise<number> {
  await once(httpServer.listen(port, ipAddress), 'listening').catch((error) => {
    const code = getErrorCode(error);
    throw new UsageError(`Cannot listen on ${ipAddress}, port ${port}: ${LISTEN_ERROR_MESSAGES[code] ?? code}.`);
  });
  return (httpServer.address() as AddressInfo).port;
}

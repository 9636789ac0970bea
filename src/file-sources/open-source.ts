import { setTimeout as sleep } from 'node:timers/promises';
import { getSuspensionCount } from '../util/clock.js';
import { getErrorMessage, RunError, UsageError } from '../util/errors.js';
import { ConnectionPool } from './connection-pool.js';
import { formatPath } from './file-path.js';
import {
  createUnreadableContent,
  createUnreadableListing,
  createWriteError,
  type FileSource,
  isUnreadable,
  type SourceConnection,
  type SourceConnector,
  type SourceOptions,
} from './file-source.js';
import { createLocalConnector } from './local-directory.js';
import { Password } from './password.js';
import { getSourcePassword, parseSource, type SourceLocation } from './source-url.js';

type Operation<T> = (connection: SourceConnection) => Promise<T>;

const DEFAULT_TIMEOUT_MS = 15_000;
const DEFAULT_RECONNECT_DELAYS_MS = [250, 1000, 2000, 4000, 8000, 15_000];
/** Low, because the URL may be wrong. */
const FIRST_CONNECTION_RETRY_COUNT = 2;
/** The delay before each retry of one directory or file. The first retry only replaces a closed connection. */
const RETRY_DELAYS_MS = [0, 250, 1000];

/**
 * Connects to the source URL or path `input`, logs in and lists the root, so that an error surfaces before other work
 * starts. The source accepts concurrent calls and reconnects automatically. The caller must close it.
 *
 * @throws UsageError if `input`, the credentials or the root are invalid.
 * @throws RunError if the server is unreachable.
 */
export async function openSource(input: string, options: SourceOptions = {}): Promise<FileSource> {
  const location = parseSource(input);
  const connect = await createConnector(location, new Password(getSourcePassword(input), options), options);
  const reconnectDelaysMs = options.reconnectDelaysMs ?? DEFAULT_RECONNECT_DELAYS_MS;
  const firstConnection = await connectWithRetries(connect, reconnectDelaysMs.slice(0, FIRST_CONNECTION_RETRY_COUNT));
  const pool = new ConnectionPool(firstConnection, connect, location.display, reconnectDelaysMs);

  const listRoot = () =>
    runWithRetries(pool, (connection) => connection.list('')).catch((error: unknown) => {
      if (error instanceof RunError) throw error;
      throw new RunError(`${location.display} cannot be listed: ${getErrorMessage(error)}`);
    });

  const runOperation = <T>(operation: Operation<T>, createErrorResult: (reason: string) => T) =>
    runWithRetries(pool, operation).catch(async (error: unknown) => {
      // The error is attributed to one path only if the root can still be listed.
      await listRoot();
      return createErrorResult(getErrorMessage(error));
    });

  try {
    const listing = await listRoot();
    if (isUnreadable(listing)) throw new UsageError(`${location.display}: ${listing.errorMessage}`);
  } catch (error) {
    pool.close();
    throw error;
  }
  return {
    location,
    root: firstConnection.root,
    list: (directory) => runOperation((connection) => connection.list(directory), createUnreadableListing),
    read: (path, maxBytes) => runOperation((connection) => connection.read(path, maxBytes), createUnreadableContent),
    resolveDirectory: (directory) =>
      runOperation(
        (connection) => connection.resolveDirectory(directory),
        (reason) => {
          throw new RunError(`${formatPath(directory)} cannot be resolved on ${location.display}: ${reason}`);
        },
      ),
    createDirectory: (directory) =>
      runOperation((connection) => connection.createDirectory(directory), createWriteError),
    rename: (path, newPath) => runOperation((connection) => connection.rename(path, newPath), createWriteError),
    hasLocalTimes: () => firstConnection.hasLocalTimes?.() ?? false,
    readModifiedTime: (path) =>
      runOperation(
        async (connection) => connection.readModifiedTime?.(path),
        () => undefined,
      ),
    close: () => pool.close(),
  };
}

async function createConnector(
  location: SourceLocation,
  password: Password,
  options: SourceOptions,
): Promise<SourceConnector> {
  if (location.kind === 'local') return createLocalConnector(location.root);
  const serverOptions = { ...options, timeoutMs: options.timeoutMs ?? DEFAULT_TIMEOUT_MS };
  if (location.kind === 'sftp') {
    return (await import('./sftp/connector.js')).createSftpConnector(location, password, serverOptions);
  }
  return (await import('./ftp/connector.js')).createFtpConnector(location, password, serverOptions);
}

async function connectWithRetries(
  connect: SourceConnector,
  [delayMs, ...laterDelaysMs]: readonly number[],
): Promise<SourceConnection> {
  try {
    return await connect();
  } catch (error) {
    if (delayMs === undefined || !(error instanceof RunError)) throw error;
    await sleep(delayMs);
    return connectWithRetries(connect, laterDelaysMs);
  }
}

async function runWithRetries<T>(pool: ConnectionPool, operation: Operation<T>): Promise<T> {
  for (let attempt = 0; ; ) {
    const suspensionCount = getSuspensionCount();
    try {
      return await pool.withConnection(operation);
    } catch (error) {
      const delayMs = RETRY_DELAYS_MS[attempt];
      if (delayMs === undefined || error instanceof RunError) throw error;
      await sleep(delayMs);
      // An attempt during which this machine was suspended does not count.
      if (getSuspensionCount() === suspensionCount) attempt++;
    }
  }
}

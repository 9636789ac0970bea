import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage, RunError, UsageError } from '../util/errors.js';
import type { SourceConnection, SourceConnector } from './file-source.js';

const MAX_CONNECTIONS = 8;
/** How long the pool stops growing after the server rejects an additional connection. */
const GROWTH_BACKOFF_MS = 60_000;

/** A pool of connections to one source. It grows with concurrent calls, as far as the server allows. */
export class ConnectionPool {
  readonly #connect: SourceConnector;
  readonly #sourceName: string;
  readonly #reconnectDelaysMs: readonly number[];
  readonly #connections = new Set<SourceConnection>();
  readonly #idleConnections: SourceConnection[] = [];
  readonly #waiters: (() => void)[] = [];
  readonly #closeController = new AbortController();
  #isConnecting = false;
  #nextGrowthAt = 0;

  constructor(
    firstConnection: SourceConnection,
    connect: SourceConnector,
    sourceName: string,
    reconnectDelaysMs: readonly number[],
  ) {
    this.#connect = connect;
    this.#sourceName = sourceName;
    this.#reconnectDelaysMs = reconnectDelaysMs;
    this.#addConnection(firstConnection);
  }

  /**
   * Runs `operation` on a connection of its own. If `operation` throws, that connection and the idle ones are closed.
   *
   * @throws RunError if no connection can be opened.
   */
  async withConnection<T>(operation: (connection: SourceConnection) => Promise<T>): Promise<T> {
    const connection = await this.#acquireConnection();
    try {
      const result = await operation(connection);
      this.#idleConnections.push(connection);
      return result;
    } catch (error) {
      // The cause, such as a restart or an idle timeout, has probably closed the idle connections too.
      for (const staleConnection of [connection, ...this.#idleConnections.splice(0)])
        this.#closeConnection(staleConnection);
      throw error;
    } finally {
      this.#notifyNextWaiter();
    }
  }

  /** Closes every connection. Waiting and later calls throw `reason`. */
  close(reason = new RunError(`${this.#sourceName} was closed.`)): void {
    this.#closeController.abort(reason);
    for (const connection of this.#connections) this.#closeConnection(connection);
    for (const notify of this.#waiters.splice(0)) notify();
  }

  async #acquireConnection(): Promise<SourceConnection> {
    for (;;) {
      this.#closeController.signal.throwIfAborted();
      for (let connection = this.#idleConnections.pop(); connection; connection = this.#idleConnections.pop()) {
        if (connection.isOpen()) return connection;
        this.#closeConnection(connection);
      }
      const mayGrow = this.#connections.size < MAX_CONNECTIONS && Date.now() >= this.#nextGrowthAt;
      if (!this.#isConnecting && (this.#connections.size === 0 || mayGrow)) await this.#openConnection();
      else await new Promise<void>((notify) => this.#waiters.push(notify));
    }
  }

  async #openConnection(): Promise<void> {
    this.#isConnecting = true;
    for (let attempt = 0; !this.#closeController.signal.aborted; attempt++) {
      try {
        this.#addConnection(await this.#connect());
        if (attempt > 0) this.#nextGrowthAt = 0;
        break;
      } catch (error) {
        if (this.#connections.size > 0) {
          this.#nextGrowthAt = Date.now() + GROWTH_BACKOFF_MS;
          break;
        }
        await this.#backOffOrClose(this.#reconnectDelaysMs[attempt], error);
      }
    }
    this.#isConnecting = false;
    this.#notifyNextWaiter();
  }

  async #backOffOrClose(delayMs: number | undefined, error: unknown): Promise<void> {
    // A rejected login or a changed host key is permanent, and more attempts could lock the account.
    const isPermanent = delayMs === undefined || error instanceof UsageError;
    if (isPermanent) this.close(new RunError(`The connection to the source was lost. ${getErrorMessage(error)}`));
    // `close` aborts the delay, and callers then receive its `reason`.
    else await sleep(delayMs, undefined, { signal: this.#closeController.signal }).catch(() => {});
  }

  #addConnection(connection: SourceConnection): void {
    this.#connections.add(connection);
    if (this.#closeController.signal.aborted) this.#closeConnection(connection);
    else this.#idleConnections.push(connection);
  }

  #closeConnection(connection: SourceConnection): void {
    if (this.#connections.delete(connection)) connection.close();
  }

  #notifyNextWaiter(): void {
    this.#waiters.shift()?.();
  }
}

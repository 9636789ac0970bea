import { type ChildProcess, fork } from 'node:child_process';
import { createNetworkError } from '../../model/http.js';
import { resolvePackageFile } from '../../util/package.js';
import { PendingCalls } from '../../util/pending-calls.js';
import type { Resolution } from './dns-resolver.js';

interface ResolverProcess {
  child: ChildProcess;
  pendingLookups: PendingCalls<Resolution>;
}

/** The caller queues further lookups, so that queue time does not count against a hostname's timeout. */
export const MAX_SYSTEM_LOOKUPS = 32;
/** The result of a lookup whose child process failed or was closed. It is no evidence about the hostname. */
export const SYSTEM_LOOKUP_ABORTED = createNetworkError('dns', 'SYSTEM_NOT_ASKED');
/** The child exits after this long without a lookup, and the next lookup starts another. */
const IDLE_TIMEOUT_MS = 5000;
/** Always the built file, since a child cannot run TypeScript. */
const ENTRY_POINT = resolvePackageFile('dist/downloader/transport/system-resolver-process.js');

/**
 * Calls `getaddrinfo` in a child process. That call cannot be cancelled, and one that waits for an unresponsive name
 * server would prevent this process from exiting, even on Ctrl-C.
 */
export class SystemResolver {
  #process: ResolverProcess | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  async resolve(hostname: string): Promise<Resolution> {
    clearTimeout(this.#idleTimer);
    this.#process ??= this.#startProcess();
    const { child, pendingLookups } = this.#process;
    return pendingLookups
      .call((id) => child.connected && child.send([id, hostname]))
      .catch(() => SYSTEM_LOOKUP_ABORTED);
  }

  /** Kills the child. Pending lookups resolve to `SYSTEM_LOOKUP_ABORTED`. */
  close(): void {
    clearTimeout(this.#idleTimer);
    this.#process?.child.kill('SIGKILL');
    this.#process?.pendingLookups.rejectAll(SYSTEM_LOOKUP_ABORTED);
    this.#process = undefined;
  }

  #startProcess(): ResolverProcess {
    // libuv gives lookups half of its thread pool.
    const env = { ...process.env, UV_THREADPOOL_SIZE: String(2 * MAX_SYSTEM_LOOKUPS) };
    const child = fork(ENTRY_POINT, { env, execArgv: [], stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
    const pendingLookups = new PendingCalls<Resolution>();
    const isCurrent = () => this.#process?.child === child;
    const onTermination = () => isCurrent() && this.close();
    child.on('error', onTermination).on('exit', onTermination);
    child.on('message', ([id, resolution]: [number, Resolution]) => {
      pendingLookups.resolve(id, resolution);
      if (!isCurrent() || pendingLookups.size > 0) return;
      this.#idleTimer = setTimeout(() => this.close(), IDLE_TIMEOUT_MS).unref();
    });
    return { child, pendingLookups };
  }
}

import { type MessagePort, Worker } from 'node:worker_threads';
import { resolvePackageFile } from './package.js';

/** The default is twice this on Node 20 and eight times on later versions, and is no faster. */
const LIMITS = { maxYoungGenerationSizeMb: 24 };

/** Starts a worker thread. `entryPath` is a built file of this package, because a thread cannot run TypeScript. */
export function startWorkerThread(entryPath: string, workerData: unknown, transferList: MessagePort[] = []): Worker {
  // The host program's flags, such as --eval or a loader, are not meant for this thread.
  return new Worker(resolvePackageFile(entryPath), { workerData, transferList, execArgv: [], resourceLimits: LIMITS });
}

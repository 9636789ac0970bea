import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { isMainThread, type Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { getErrorCode } from '../../util/errors.js';
import { startWorkerThread } from '../../util/threads.js';
import { createDocumentError, type DocumentContent, detectDocumentFormat, MAX_DOCUMENT_BYTES } from './document.js';
import type { DocumentTask } from './parse-document.js';

export interface ReadDocumentOptions {
  /** Whether to fill `textFragments`, which doubles the time that a PDF takes. Default: true. */
  includesText?: boolean;
  /** The limit on parsing, without the time spent waiting for a thread. */
  timeoutMs?: number;
  /** Stops the parser. The result then has an error, and must be discarded. */
  signal?: AbortSignal | undefined;
}

const DEFAULT_TIMEOUT_MS = 60_000;
/** A thread's resource limits do not cover buffers, which a compression bomb fills, so the process is measured. */
const MAX_RSS_GROWTH_BYTES = 2 ** 30;
const RSS_POLL_INTERVAL_MS = 50;
const IDLE_TIMEOUT_MS = 5000;
const MAX_THREADS = 4;

/** Each download thread has its own instance of this module, and those threads already occupy the cores. */
const limit = pLimit(isMainThread ? Math.max(1, Math.min(MAX_THREADS, availableParallelism() - 1)) : 1);
/** The idle threads, each with the timer that terminates it. */
const idleWorkers = new Map<Worker, NodeJS.Timeout>();

/**
 * Extracts the links of a PDF, Office or OpenDocument file, whose format is detected from `bytes`. The parser runs on a
 * worker thread, which is terminated at the limits on time and memory. Bad input sets `error`, and never rejects.
 */
export async function readDocument(bytes: Buffer, options: ReadDocumentOptions = {}): Promise<DocumentContent> {
  const { includesText = true, timeoutMs = DEFAULT_TIMEOUT_MS, signal } = options;
  const format = detectDocumentFormat(bytes);
  if (!format) return createDocumentError('wrong_format');
  if (bytes.length > MAX_DOCUMENT_BYTES) return createDocumentError('too_large');
  return limit(() => runTask({ format, bytes, includesText }, timeoutMs, signal));
}

async function runTask(task: DocumentTask, timeoutMs: number, signal?: AbortSignal): Promise<DocumentContent> {
  const timeoutMessage = `The document takes over ${timeoutMs / 1000} s to parse, so its links were not read.`;
  if (signal?.aborted) return createDocumentError('timeout', timeoutMessage);
  const worker = acquireWorker();
  const controller = new AbortController();
  const deadline = performance.now() + timeoutMs;
  const maxRssBytes = process.memoryUsage.rss() + MAX_RSS_GROWTH_BYTES;
  let isOverMemoryLimit = false;
  const watchdog = setInterval(() => {
    isOverMemoryLimit = process.memoryUsage.rss() > maxRssBytes;
    if (isOverMemoryLimit || performance.now() > deadline || signal?.aborted) controller.abort();
  }, RSS_POLL_INTERVAL_MS);
  try {
    const bytes = new Uint8Array(task.bytes);
    worker.postMessage({ ...task, bytes }, [bytes.buffer]);
    const [content] = await once(worker, 'message', { signal: controller.signal });
    releaseWorker(worker);
    return content;
  } catch (error) {
    await worker.terminate();
    if (isOverMemoryLimit || getErrorCode(error) === 'ERR_WORKER_OUT_OF_MEMORY') {
      return createDocumentError('too_large', 'The document needs too much memory, so its links were not read.');
    }
    if (controller.signal.aborted) return createDocumentError('timeout', timeoutMessage);
    throw error;
  } finally {
    clearInterval(watchdog);
  }
}

function acquireWorker(): Worker {
  for (const [worker, timer] of idleWorkers) {
    clearTimeout(timer);
    idleWorkers.delete(worker);
    return worker;
  }
  return startWorkerThread('dist/parsers/documents/document-thread.js', undefined);
}

/** An idle thread does not keep the process alive. During a task, the watchdog's timer does. */
function releaseWorker(worker: Worker): void {
  const timer = setTimeout(() => {
    idleWorkers.delete(worker);
    void worker.terminate();
  }, IDLE_TIMEOUT_MS);
  worker.unref();
  idleWorkers.set(worker, timer.unref());
}

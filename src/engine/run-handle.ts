import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import type { Hooks } from '../model/run.js';
import type { Outcome } from './execute-run.js';

/**
 * A handle to a run, which starts when the handle is iterated or `finish` is called. It can be iterated once. A slow
 * loop applies backpressure to the run, and leaving the loop early aborts it.
 */
export interface Running<Item> extends AsyncIterable<Item> {
  /** Starts the run if necessary, and resolves with its outcome when it ends. May be called after a loop. */
  finish(): Promise<Outcome>;
}

/** Passes an item to the consumer. If the buffer is full, returns a promise that resolves when it has drained. */
export type Emit<Item> = (item: Item) => Promise<void> | undefined;

/**
 * Creates the lazy handle of a run.
 *
 * @param start - Executes the run. Its `emit` is undefined if the handle is not iterated.
 */
export function createRunHandle<Item>(
  callerSignal: AbortSignal | undefined,
  start: (signal: AbortSignal, emit: Emit<Item> | undefined) => Promise<Outcome>,
): Running<Item> {
  const abortController = new AbortController();
  const { signal } = abortController;
  let outcome: Promise<Outcome> | undefined;

  // AbortSignal.any() holds its sources weakly, so an inline AbortSignal.timeout() would be collected before it fires.
  function startRun(emit: Emit<Item> | undefined): Promise<Outcome> {
    const forwardAbort = () => abortController.abort(callerSignal?.reason);
    if (callerSignal?.aborted) forwardAbort();
    callerSignal?.addEventListener('abort', forwardAbort);
    return start(signal, emit).finally(() => callerSignal?.removeEventListener('abort', forwardAbort));
  }

  return {
    finish() {
      outcome ??= startRun(undefined);
      return outcome;
    },
    async *[Symbol.asyncIterator]() {
      if (outcome) throw new Error('A run can be iterated only once, and not after finish().');
      const items = new PassThrough({ objectMode: true, highWaterMark: 4 });
      outcome = startRun(createStreamEmitter(items, signal));
      const streamEnded = outcome.catch(() => {}).then(() => items.end());
      try {
        for await (const item of items) {
          callerSignal?.throwIfAborted();
          yield item;
        }
        await outcome;
      } finally {
        abortController.abort();
        await streamEnded;
      }
    },
  };
}

function createStreamEmitter<Item>(items: PassThrough, signal: AbortSignal): Emit<Item> {
  // Leaving the loop destroys the stream with an error, which is expected.
  items.on('error', () => {});
  let drained: Promise<void> | undefined;
  const clearDrained = () => {
    drained = undefined;
  };
  return (item) => {
    if (signal.aborted || items.write(item)) return undefined;
    drained ??= once(items, 'drain', { signal }).then(clearDrained, clearDrained);
    return drained;
  };
}

/** Emits `items` in order, with backpressure. Throws if `signal` aborts. */
export async function emitAll<Item>(items: Iterable<Item>, emit: Emit<Item>, signal: AbortSignal): Promise<void> {
  for (const item of items) {
    signal.throwIfAborted();
    await emit(item);
  }
}

/**
 * Wraps the caller's callbacks so that an exception or a rejected promise aborts the returned `signal` with that error,
 * instead of reaching the timer or request that called them. After the first error, no callback is called again.
 */
export function guardHooks({ signal, onProgress, onNotice }: Hooks): Hooks {
  const controller = new AbortController();
  const reportError = (error: unknown) => controller.abort(error);

  function guardCallback<Value>(callback: ((value: Value) => unknown) | undefined): (value: Value) => void {
    return (value) => {
      if (controller.signal.aborted) return;
      try {
        const returned = callback?.(value);
        if (returned instanceof Promise) returned.catch(reportError);
      } catch (error) {
        reportError(error);
      }
    };
  }

  return {
    signal: AbortSignal.any([controller.signal, ...(signal ? [signal] : [])]),
    onProgress: guardCallback(onProgress),
    onNotice: guardCallback(onNotice),
  };
}

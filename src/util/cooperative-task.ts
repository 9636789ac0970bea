import { setImmediate } from 'node:timers/promises';

const YIELD_INTERVAL_MS = 20;

/**
 * Long synchronous work that yields between short steps. SQLite calls block, so a caller that must stay responsive
 * returns to the event loop between steps.
 */
export type CooperativeTask<Value> = Generator<undefined, Value>;

/** Runs `task` to its end without returning to the event loop. */
export function runSynchronously<Value>(task: CooperativeTask<Value>): Value {
  for (;;) {
    const step = task.next();
    if (step.done) return step.value;
  }
}

/** Runs `task`, and returns to the event loop every 20 ms. Rejects with the reason of `signal` if that aborts. */
export async function runCooperatively<Value>(
  task: CooperativeTask<Value>,
  signal: AbortSignal | undefined,
): Promise<Value> {
  for (;;) {
    signal?.throwIfAborted();
    const yieldAt = performance.now() + YIELD_INTERVAL_MS;
    do {
      const step = task.next();
      if (step.done) return step.value;
    } while (performance.now() < yieldAt);
    await setImmediate();
  }
}

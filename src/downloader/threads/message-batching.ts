/** One `postMessage` costs as much as several items, and a larger batch only keeps the receiver idle for longer. */
const MAX_BATCH_SIZE = 32;
/** The fraction of the tasks in flight that a batch may hold. Above it, the threads would alternate, not overlap. */
const MAX_BATCHED_FRACTION = 1 / 6;

/**
 * Returns a function that queues one item for `send`, which is called when the batch is full or at the end of the
 * event loop iteration. `inFlightCount` is the number of tasks in flight between the two threads.
 */
export function createMessageBatcher<T>(send: (batch: T[]) => void): (item: T, inFlightCount: number) => void {
  let batch: T[] = [];
  let isFlushScheduled = false;
  const flush = () => {
    if (batch.length > 0) send(batch);
    batch = [];
  };
  return (item, inFlightCount) => {
    if (batch.push(item) >= Math.min(MAX_BATCH_SIZE, inFlightCount * MAX_BATCHED_FRACTION)) flush();
    else if (!isFlushScheduled) {
      isFlushScheduled = true;
      setImmediate(() => {
        isFlushScheduled = false;
        flush();
      });
    }
  };
}

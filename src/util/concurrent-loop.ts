/**
 * Calls `processItem` for each of `items`, `concurrency` at a time. Unlike p-limit's `map`, it creates no promise for an
 * item until that starts.
 */
export async function forEachConcurrently<Item>(
  items: readonly Item[],
  concurrency: number,
  processItem: (item: Item) => Promise<void>,
): Promise<void> {
  const remainingItems = items.values();
  async function processRemainingItems(): Promise<void> {
    for (const item of remainingItems) await processItem(item);
  }
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, processRemainingItems));
}

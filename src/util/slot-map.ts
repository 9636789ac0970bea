/**
 * Stores short-lived values under reusable indexes. A Map or Set would work, but V8 keeps the tables that it has
 * outgrown, and every value that was in them, alive until a full garbage collection.
 */
export class SlotMap<T> {
  readonly #values: (T | undefined)[] = [];
  readonly #freeIndexes: number[] = [];

  get size(): number {
    return this.#values.length - this.#freeIndexes.length;
  }

  /** Stores `value` and returns its index. */
  add(value: T): number {
    const index = this.#freeIndexes.pop() ?? this.#values.length;
    this.#values[index] = value;
    return index;
  }

  remove(index: number): T | undefined {
    const value = this.#values[index];
    if (value === undefined) return undefined;
    this.#values[index] = undefined;
    this.#freeIndexes.push(index);
    return value;
  }

  getValues(): T[] {
    return this.#values.filter((value) => value !== undefined);
  }
}

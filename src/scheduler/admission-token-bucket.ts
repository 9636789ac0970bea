/** Rates are in tokens per tick. One token is the CPU cost of one row. */
const MIN_REFILL_RATE = 10;
const INITIAL_REFILL_RATE = 60;
/** With these factors, the rate is stable when the machine lacks capacity at two ticks in three. */
const INCREASE_FACTOR = 1.02;
const REDUCTION_FACTOR = 0.99;
const MAX_TOKEN_DEBT = 1000;

/**
 * Admits work at about the rate at which the machine completes it. A host's CPU load appears only after its DNS lookup
 * and first response. Any excess admitted during that lag would wait for a CPU, and delay the hosts in progress.
 */
export class AdmissionTokenBucket {
  #refillRate = INITIAL_REFILL_RATE;
  #tokenCount = INITIAL_REFILL_RATE;

  get isEmpty(): boolean {
    return this.#tokenCount <= 0;
  }

  /** Removes `count` tokens. The balance may become negative. */
  consumeTokens(count: number): void {
    this.#tokenCount -= Math.min(count, MAX_TOKEN_DEBT);
  }

  /** Call this at each tick. The rate adapts only while `hasQueuedWork` is true. */
  refillTokens(hasQueuedWork: boolean, hasCapacity: boolean): void {
    if (hasQueuedWork && !hasCapacity)
      this.#refillRate = Math.max(MIN_REFILL_RATE, this.#refillRate * REDUCTION_FACTOR);
    else if (hasQueuedWork && this.isEmpty) this.#refillRate *= INCREASE_FACTOR;
    this.#tokenCount = Math.min(Math.max(this.#tokenCount, -MAX_TOKEN_DEBT), 0) + this.#refillRate;
  }
}

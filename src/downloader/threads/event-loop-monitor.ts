import type { EventLoopUtilization } from 'node:perf_hooks';

const SHORT_SAMPLE_MS = 25;
const LONG_SAMPLE_MS = 500;
const BUSY_UTILIZATION = 0.8;
const UNDERUSED_UTILIZATION = 0.5;

/** Samples the event loop utilization of one thread. */
export class EventLoopMonitor {
  readonly #getShortTermUtilization: () => number;
  readonly #getLongTermUtilization: () => number;

  /** @param readTotals Returns the thread's cumulative idle and active time. */
  constructor(readTotals: () => EventLoopUtilization) {
    this.#getShortTermUtilization = createSampler(readTotals, SHORT_SAMPLE_MS, 0);
    this.#getLongTermUtilization = createSampler(readTotals, LONG_SAMPLE_MS, 1);
  }

  get isBusy(): boolean {
    return this.#getShortTermUtilization() > BUSY_UTILIZATION;
  }

  get isUnderused(): boolean {
    return this.#getLongTermUtilization() < UNDERUSED_UTILIZATION;
  }
}

/** Returns a getter for the utilization of the last complete sample, or `initialUtilization` until there is one. */
function createSampler(
  readTotals: () => EventLoopUtilization,
  sampleMs: number,
  initialUtilization: number,
): () => number {
  let previousTotals = { idle: 0, active: 0 };
  let utilization = initialUtilization;
  let nextSampleAt = 0;
  return () => {
    if (performance.now() < nextSampleAt) return utilization;
    const totals = readTotals();
    const idleMs = totals.idle - previousTotals.idle;
    const activeMs = totals.active - previousTotals.active;
    if (idleMs + activeMs < sampleMs) return utilization;
    previousTotals = totals;
    nextSampleAt = performance.now() + sampleMs;
    utilization = activeMs / (idleMs + activeMs);
    return utilization;
  };
}

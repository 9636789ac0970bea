import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/**
 * These are set in a running process, so none may change how V8 treats code that it has already compiled:
 * `--no-regexp-tier-up`, for one, crashes Node 20 in a pattern that was used before.
 */
const V8_FLAGS = [
  // A new thread starts with a young generation that is large enough.
  '--min-semi-space-size=8',
  // V8's background threads assume idle cores. Without any, parallel scavenger threads only wait for each other.
  '--no-parallel-scavenge',
  // Deep inlining takes longer to compile than it saves.
  '--max-inlined-bytecode-size-cumulative=200',
  // Optimising the HTTP parser takes longer than it saves, and delays the exit of a short run.
  '--no-wasm-dynamic-tiering',
  '--no-wasm-tier-up',
];
/**
 * Node 20 has only a slow optimising compiler. In a short run it costs more than it saves on all but the hottest code,
 * and in a long run warm code stays unoptimised too long. Later versions lack these flags.
 */
const NODE_20_FLAGS = {
  shortRun: ['--interrupt-budget=200000'],
  longRun: ['--ticks-before-optimization=1', '--interrupt-budget=30000'],
};
const LONG_RUN_MS = 2000;
/** By default V8 lets the heap grow to four times its live size. With too little headroom, it collects constantly. */
const OLD_SPACE_GROWTH = { bytes: 20 * 1024 * 1024, minPercent: 50, maxPercent: 200 };
/** Headroom is most of the memory that a large heap can save. */
const LARGE_OLD_SPACE = { minBytes: 100 * 1024 * 1024, growthPercent: 25 };
/** Node 20 limits the young generation to 32 MB. Node 24 would exceed 100 MB and be no faster. */
const MAX_NEW_SPACE_BYTES = 24 * 1024 * 1024;

/** Sets V8 flags for this workload. They affect the whole process, so only the CLI calls this, not the library. */
export function tuneV8(): void {
  setFlags(V8_FLAGS);
  if (process.version.startsWith('v20.')) {
    setFlags(NODE_20_FLAGS.shortRun);
    setTimeout(setFlags, LONG_RUN_MS, NODE_20_FLAGS.longRun).unref();
  }
  adjustHeapGrowth();
  new PerformanceObserver(adjustHeapGrowth).observe({ type: 'gc' });
}

function setFlags(flags: readonly string[]): void {
  for (const flag of flags) setFlagsFromString(flag);
}

/** A running thread's heap limits cannot be changed, but its growth factors can. */
function adjustHeapGrowth(): void {
  const spaces = getHeapSpaceStatistics();
  const getSpaceSize = (name: string) => spaces.find(({ space_name }) => space_name === name)?.space_size ?? 0;
  const { bytes, minPercent, maxPercent } = OLD_SPACE_GROWTH;
  const oldSpaceBytes = getSpaceSize('old_space');
  const percent =
    oldSpaceBytes >= LARGE_OLD_SPACE.minBytes
      ? LARGE_OLD_SPACE.growthPercent
      : Math.min(maxPercent, Math.max(minPercent, Math.round((100 * bytes) / oldSpaceBytes)));
  setFlagsFromString(`--semi-space-growth-factor=${getSpaceSize('new_space') < MAX_NEW_SPACE_BYTES ? 2 : 1}`);
  setFlagsFromString(`--heap-growing-percent=${percent}`);
}

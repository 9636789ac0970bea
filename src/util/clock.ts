import { setTimeout } from 'node:timers/promises';

const HEARTBEAT_INTERVAL_MS = 250;
/** A longer interval between two readings of the clock means that the process did not run. */
const MIN_SUSPENSION_MS = 2000;

let heartbeat: NodeJS.Timeout | undefined;
let subscriberCount = 0;
let lastMonotonicTime = 0;
let lastWallTime = 0;
let suspendedMs = 0;
let suspensionCount = 0;

/** Detects suspensions (system sleep, SIGSTOP, a paused VM) on this thread until the returned function is called. */
export function trackSuspensions(): () => void {
  if (subscriberCount++ === 0) {
    lastMonotonicTime = performance.now();
    lastWallTime = Date.now();
    heartbeat = setInterval(recordHeartbeat, HEARTBEAT_INTERVAL_MS).unref();
  }
  let isSubscribed = true;
  return () => {
    if (isSubscribed && --subscriberCount === 0) clearInterval(heartbeat);
    isSubscribed = false;
  };
}

/** Returns `performance.now()` minus the duration of all detected suspensions. Use it for every time budget. */
export function getActiveTime(): number {
  const now = performance.now();
  if (subscriberCount > 0) {
    if (now - lastMonotonicTime > MIN_SUSPENSION_MS) {
      suspendedMs += now - lastMonotonicTime - HEARTBEAT_INTERVAL_MS;
      suspensionCount++;
      lastWallTime = Date.now();
    }
    lastMonotonicTime = now;
  }
  return now - suspendedMs;
}

/** If this value changes during an operation, a timeout or reset of that operation says nothing about the peer. */
export function getSuspensionCount(): number {
  getActiveTime();
  return suspensionCount;
}

/** On Linux the monotonic clock stops during system sleep, so only the wall clock shows it. */
function recordHeartbeat(): void {
  getActiveTime();
  const wallTime = Date.now();
  if (wallTime - lastWallTime > MIN_SUSPENSION_MS + HEARTBEAT_INTERVAL_MS) suspensionCount++;
  lastWallTime = wallTime;
}

/** Waits without keeping the process alive, so that a stopped run need not cancel each of thousands of waits. */
export function sleepUnref(ms: number): Promise<void> {
  return setTimeout(ms, undefined, { ref: false });
}

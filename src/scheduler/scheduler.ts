import { getActiveTime } from '../util/clock.js';
import { AdmissionTokenBucket } from './admission-token-bucket.js';

/** The persistent queue of tasks, grouped by host. */
export interface TaskQueue<Task> {
  readonly queuedHostCount: number;
  /**
   * Removes the next host from the queue; a new task queues it again. `size` is its task count. Large hosts come first,
   * in descending size. The others follow in ascending size, which reaches most hosts early, so that an unresponsive
   * host times out while other work remains.
   */
  dequeueHost(): { host: string; size: number } | undefined;
  /** Removes up to `count` tasks of `host`. Returns an empty array if it has none. */
  dequeueTasks(host: string, count: number): Task[];
}

export interface SchedulerOptions<Task> {
  taskQueue: TaskQueue<Task>;
  /** Runs one task. A rejection stops the scheduler. */
  runTask(task: Task): Promise<void>;
  /** Called after each task. */
  onTaskDone(): void;
  /** Called when `host` has no running or queued task. It may get more later. */
  onHostDone?: ((host: string) => void) | undefined;
  /** Returns true if a request for one more host could start now. */
  hasCapacity(): boolean;
  /** Returns the global limit on requests in flight. */
  getConcurrency(): number;
  /** How many tasks of one host run concurrently: enough to keep its slots in use. */
  maxTasksPerHost: number;
  signal: AbortSignal;
}

interface ActiveHost<Task> {
  readonly name: string;
  /** Dequeued tasks that have not started, in reverse order. */
  bufferedTasks: Task[];
  totalTaskCount: number;
  runningTaskCount: number;
  /** Added to the per-host task limit. It grows with each task that mostly waited, as for a retry. */
  extraTaskCount: number;
  hasCompletedTask: boolean;
}

/** A host with more rows than this may take longer than a timeout, even with all its slots in use. */
export const LARGE_HOST_TASK_COUNT = 64;
/** A DNS lookup and a handshake cost as much CPU time as this many rows. */
export const CONNECTION_COST_IN_TASKS = 10;

/** These two bound memory when thousands of hosts are paused. They scale with a concurrency above the default. */
const MAX_RUNNING_TASKS = 8000;
const MAX_ACTIVE_HOSTS = 2000;
const DEFAULT_CONCURRENCY = 800;
const TICK_MS = 5;
/** This many hosts provide enough parallelism, so a second connection to a small host would only cost a handshake. */
const SINGLE_TASK_MIN_HOSTS = 128;
/** This many hosts may be active even if the token bucket is empty. */
const MIN_ACTIVE_HOSTS = 8;
const SLOW_TASK_MS = 2000;
const MAX_EXTRA_TASKS = 64;
const DEQUEUE_BATCH_SIZE = 64;

/**
 * Runs the tasks of `options.taskQueue`, a bounded number at a time, until the queue is empty.
 *
 * @throws The first error of a task, or the reason of `options.signal`.
 */
export function runScheduler<Task>(options: SchedulerOptions<Task>): Promise<void> {
  return new Promise((resolve, reject) => new Scheduler(options, resolve, reject).start());
}

/** Decides which hosts are active and how many tasks each runs. `SlotPool` limits the requests of those tasks. */
class Scheduler<Task> {
  readonly #options: SchedulerOptions<Task>;
  readonly #resolve: () => void;
  readonly #reject: (error: unknown) => void;
  readonly #activeHosts = new Map<string, ActiveHost<Task>>();
  /** The active hosts that are currently limited to one task. */
  readonly #singleTaskHosts = new Set<ActiveHost<Task>>();
  readonly #tokenBucket = new AdmissionTokenBucket();
  #tickTimer: NodeJS.Timeout | undefined;
  #runningTaskCount = 0;
  #isAdmissionScheduled = false;
  #isStopped = false;

  constructor(options: SchedulerOptions<Task>, resolve: () => void, reject: (error: unknown) => void) {
    this.#options = options;
    this.#resolve = resolve;
    this.#reject = reject;
  }

  start(): void {
    const { taskQueue, hasCapacity, signal } = this.#options;
    this.#tickTimer = setInterval(() => {
      this.#tokenBucket.refillTokens(taskQueue.queuedHostCount > 0, hasCapacity());
      this.#scheduleAdmission();
    }, TICK_MS);
    signal.addEventListener('abort', this.#onAbort);
    if (signal.aborted) this.#onAbort();
    this.#scheduleAdmission();
  }

  #scheduleAdmission(): void {
    if (this.#isAdmissionScheduled) return;
    this.#isAdmissionScheduled = true;
    setImmediate(() => {
      this.#isAdmissionScheduled = false;
      try {
        if (!this.#isStopped) this.#admitWork();
      } catch (error) {
        this.#onError(error);
      }
    });
  }

  /** Activates queued hosts while there is capacity. Once none is queued, lifts single-task limits instead. */
  #admitWork(): void {
    const { taskQueue, hasCapacity } = this.#options;
    const scale = Math.max(1, this.#options.getConcurrency() / DEFAULT_CONCURRENCY);
    const canAdmit = () =>
      (!this.#tokenBucket.isEmpty || this.#activeHosts.size < MIN_ACTIVE_HOSTS) &&
      this.#runningTaskCount < MAX_RUNNING_TASKS * scale &&
      hasCapacity();

    while (this.#activeHosts.size < MAX_ACTIVE_HOSTS * scale && canAdmit()) {
      const next = taskQueue.dequeueHost();
      if (!next) break;
      this.#activateHost(next.host, next.size);
    }
    if (taskQueue.queuedHostCount > 0) return;
    if (this.#runningTaskCount === 0) {
      this.#stop();
      this.#resolve();
    }
    while (this.#singleTaskHosts.size > 0 && canAdmit()) {
      // The last host is the largest. One with no completed task may be unresponsive, and more tasks would only add
      // timeouts at the end of the run.
      const host = [...this.#singleTaskHosts].findLast(({ hasCompletedTask }) => hasCompletedTask);
      if (!host) break;
      this.#raiseTaskLimit(host);
    }
  }

  #activateHost(name: string, taskCount: number): void {
    const host = this.#activeHosts.get(name) ?? {
      name,
      bufferedTasks: [],
      totalTaskCount: 0,
      runningTaskCount: 0,
      extraTaskCount: 0,
      hasCompletedTask: false,
    };
    const hostCount = this.#activeHosts.size + this.#options.taskQueue.queuedHostCount;
    if (host.totalTaskCount === 0 && hostCount >= SINGLE_TASK_MIN_HOSTS) this.#singleTaskHosts.add(host);
    host.totalTaskCount += taskCount;
    if (host.totalTaskCount > LARGE_HOST_TASK_COUNT) this.#singleTaskHosts.delete(host);
    this.#activeHosts.set(name, host);
    const taskCost = this.#singleTaskHosts.has(host) ? Math.min(taskCount, CONNECTION_COST_IN_TASKS) : taskCount;
    this.#tokenBucket.consumeTokens(CONNECTION_COST_IN_TASKS + taskCost);
    this.#startTasks(host);
  }

  #raiseTaskLimit(host: ActiveHost<Task>): void {
    this.#singleTaskHosts.delete(host);
    this.#tokenBucket.consumeTokens(
      CONNECTION_COST_IN_TASKS * Math.min(host.bufferedTasks.length, this.#options.maxTasksPerHost),
    );
    this.#startTasks(host);
  }

  /** Starts tasks up to the limit of `host`, and deactivates it if it has none. */
  #startTasks(host: ActiveHost<Task>): void {
    const options = this.#options;
    const taskLimit = this.#singleTaskHosts.has(host) ? 1 : options.maxTasksPerHost + host.extraTaskCount;
    while (host.runningTaskCount < taskLimit && !this.#isStopped) {
      if (host.bufferedTasks.length === 0) {
        host.bufferedTasks = options.taskQueue.dequeueTasks(host.name, DEQUEUE_BATCH_SIZE).reverse();
      }
      const task = host.bufferedTasks.pop();
      if (task === undefined) break;
      host.runningTaskCount++;
      this.#runningTaskCount++;
      const startedAt = getActiveTime();
      options
        .runTask(task)
        .then(() => this.#completeTask(host, getActiveTime() - startedAt))
        .catch(this.#onError);
    }
    if (host.runningTaskCount > 0) return;
    this.#activeHosts.delete(host.name);
    this.#singleTaskHosts.delete(host);
    options.onHostDone?.(host.name);
  }

  #completeTask(host: ActiveHost<Task>, durationMs: number): void {
    if (durationMs > SLOW_TASK_MS) {
      this.#singleTaskHosts.delete(host);
      host.extraTaskCount = Math.min(host.extraTaskCount + 1, MAX_EXTRA_TASKS);
    }
    this.#options.onTaskDone();
    host.hasCompletedTask = true;
    host.runningTaskCount--;
    this.#runningTaskCount--;
    this.#startTasks(host);
    if (host.runningTaskCount < this.#options.maxTasksPerHost) this.#scheduleAdmission();
  }

  readonly #onAbort = (): void => this.#onError(this.#options.signal.reason);

  readonly #onError = (error: unknown): void => {
    this.#stop();
    this.#reject(error);
  };

  #stop(): void {
    this.#isStopped = true;
    clearInterval(this.#tickTimer);
    this.#options.signal.removeEventListener('abort', this.#onAbort);
  }
}

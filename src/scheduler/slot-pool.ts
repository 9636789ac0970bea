import { LRUCache } from 'lru-cache';
import { findHostLimit, type HostLimits } from '../model/host-rules.js';
import { getActiveTime } from '../util/clock.js';
import type { ConcurrencyLimit } from './concurrency-limit.js';
import { HostThrottle } from './host-throttle.js';

/** The argument of `SlotPool.acquireSlot`. */
export interface SlotRequest {
  /** Includes the port, unless it is the scheme's default. */
  host: string;
  /** Empty if it is not known. */
  ipAddress: string;
  /** Goes to the front of the queue, because a task in progress depends on it. */
  isHighPriority: boolean;
  /** No other request to the host may be in flight at the same time. */
  isExclusive: boolean;
}

/** Permit for one request; call `release()` when it ends. */
export interface SlotPermit {
  /** The lowest index that no other request to the host holds. Connections are pooled by it. */
  readonly slot: number;
  readonly throttle: HostThrottle;
  readonly startedAt: number;
  /** Idempotent. `wasUsed` is false if no request was sent, in which case the host's delay does not apply. */
  release(wasUsed: boolean): void;
}

interface HostState {
  readonly name: string;
  readonly throttle: HostThrottle;
  readonly waitQueue: { request: SlotRequest; resolve(permit: SlotPermit): void }[];
  readonly usedSlots: Set<number>;
  hasExclusiveRequest: boolean;
  /** The host is blocked on a timer or a semaphore, which will resume it. */
  isWaiting: boolean;
}

/** A limit that several hosts share. Unlike p-limit, it queues hosts, so that a blocked request holds no permit. */
interface Semaphore {
  usedCount: number;
  readonly waitQueue: HostState[];
}

/** Hosts that share an IP address are probably one server. */
const MAX_REQUESTS_PER_IP_ADDRESS = 64;
/** `linkledger serve` shares one pool among its jobs, and one crawl's Crawl-delay must not slow a host permanently. */
const IDLE_THROTTLE_TTL_MS = 10 * 60_000;
const MAX_IDLE_THROTTLES = 10_000;

/**
 * Limits the requests in flight per host, per IP address and globally. A request acquires all three at once, so one
 * that waits for its host holds nothing that another host could use.
 */
export class SlotPool {
  readonly concurrencyLimit: ConcurrencyLimit;
  /** The highest limit of any host: `--per-host`, unless a rule of `hosts` exceeds it. */
  readonly perHost: number;
  readonly #defaultPerHost: number;
  readonly #hostLimits: readonly HostLimits[];
  readonly #delayMs: number;
  readonly #hosts = new Map<string, HostState>();
  /** The throttles of hosts with no request, unless they are in their initial state. */
  readonly #idleThrottles = new LRUCache<string, HostThrottle>({ max: MAX_IDLE_THROTTLES });
  readonly #globalSemaphore: Semaphore = { usedCount: 0, waitQueue: [] };
  readonly #ipSemaphores = new Map<string, Semaphore>();
  #pendingLookupCount = 0;

  constructor(
    concurrencyLimit: ConcurrencyLimit,
    perHost: number,
    delayMs: number,
    hostLimits: readonly HostLimits[] = [],
  ) {
    this.concurrencyLimit = concurrencyLimit;
    this.perHost = Math.max(perHost, ...hostLimits.map((limits) => limits.perHost ?? 0));
    this.#defaultPerHost = perHost;
    this.#hostLimits = hostLimits;
    this.#delayMs = delayMs;
  }

  get inFlightCount(): number {
    return this.#globalSemaphore.usedCount;
  }

  /** How many more requests could start now. */
  get freeSlotCount(): number {
    const { limit } = this.concurrencyLimit;
    const { usedCount, waitQueue } = this.#globalSemaphore;
    return limit - usedCount - waitQueue.length - Math.min(this.#pendingLookupCount, limit / 2);
  }

  /** Counts `lookup` against `freeSlotCount` until it settles, because its request will then acquire a slot. */
  trackPendingLookup<T>(lookup: Promise<T>): Promise<T> {
    this.#pendingLookupCount++;
    return lookup.finally(() => this.#pendingLookupCount--);
  }

  /** Resolves when `request` is within all three limits and the host's delay has elapsed. */
  acquireSlot(request: SlotRequest): Promise<SlotPermit> {
    const host = this.#getOrCreateHost(request.host);
    return new Promise((resolve) => {
      if (request.isHighPriority) host.waitQueue.unshift({ request, resolve });
      else host.waitQueue.push({ request, resolve });
      this.#grantPermits(host);
    });
  }

  /** Sets the global limit, and starts the waiting requests that it allows. */
  resize(maxRequests: number): void {
    this.concurrencyLimit.resize(maxRequests);
    this.#resumeWaitingHosts(this.#globalSemaphore, maxRequests);
  }

  setCrawlDelay(hostName: string, delayMs: number): void {
    const host = this.#getOrCreateHost(hostName);
    host.throttle.setCrawlDelay(delayMs, getActiveTime());
    this.#grantPermits(host);
  }

  #getOrCreateHost(name: string): HostState {
    let host = this.#hosts.get(name);
    if (!host) {
      const throttle = this.#idleThrottles.get(name) ?? this.#createThrottle(name);
      host = { name, throttle, waitQueue: [], usedSlots: new Set(), hasExclusiveRequest: false, isWaiting: false };
      this.#hosts.set(name, host);
    }
    return host;
  }

  #createThrottle(host: string): HostThrottle {
    return new HostThrottle(
      findHostLimit(this.#hostLimits, host, 'perHost') ?? this.#defaultPerHost,
      findHostLimit(this.#hostLimits, host, 'delay') ?? this.#delayMs,
    );
  }

  /** Grants permits in queue order until `host` reaches a limit. */
  #grantPermits(host: HostState): void {
    const { throttle, waitQueue } = host;
    while (!host.isWaiting) {
      const request = waitQueue[0]?.request;
      if (!request) {
        this.#removeHostIfIdle(host);
        return;
      }
      if (host.hasExclusiveRequest || host.usedSlots.size >= (request.isExclusive ? 1 : throttle.concurrency)) return;
      const now = getActiveTime();
      const waitMs = throttle.nextRequestAt - now;
      const fullSemaphore = this.#findFullSemaphore(request.ipAddress);
      host.isWaiting = waitMs > 0 || fullSemaphore !== undefined;
      if (waitMs > 0) setTimeout(() => this.#resumeHost(host), Math.ceil(waitMs)).unref();
      else if (fullSemaphore) fullSemaphore.waitQueue[request.isHighPriority ? 'unshift' : 'push'](host);
      else waitQueue.shift()?.resolve(this.#createPermit(host, request, now));
    }
  }

  #findFullSemaphore(ipAddress: string): Semaphore | undefined {
    const ipSemaphore = this.#ipSemaphores.get(ipAddress);
    if (ipAddress && ipSemaphore && ipSemaphore.usedCount >= MAX_REQUESTS_PER_IP_ADDRESS) return ipSemaphore;
    return this.#globalSemaphore.usedCount >= this.concurrencyLimit.limit ? this.#globalSemaphore : undefined;
  }

  #createPermit(host: HostState, { ipAddress, isExclusive }: SlotRequest, startedAt: number): SlotPermit {
    const ipSemaphore = this.#ipSemaphores.get(ipAddress) ?? { usedCount: 0, waitQueue: [] };
    if (ipSemaphore.usedCount++ === 0) this.#ipSemaphores.set(ipAddress, ipSemaphore);
    this.#globalSemaphore.usedCount++;
    let slot = 0;
    while (host.usedSlots.has(slot)) slot++;
    host.usedSlots.add(slot);
    host.hasExclusiveRequest = isExclusive;
    const { throttle } = host;
    const cancelInterval = throttle.recordStart(startedAt);

    let isReleased = false;
    const release = (wasUsed: boolean) => {
      if (isReleased) return;
      isReleased = true;
      if (wasUsed) throttle.recordEnd(getActiveTime());
      else cancelInterval?.();
      host.usedSlots.delete(slot);
      host.hasExclusiveRequest = false;
      this.#globalSemaphore.usedCount--;
      ipSemaphore.usedCount--;
      this.#resumeWaitingHosts(ipSemaphore, MAX_REQUESTS_PER_IP_ADDRESS);
      if (ipSemaphore.usedCount === 0) this.#ipSemaphores.delete(ipAddress);
      this.#resumeWaitingHosts(this.#globalSemaphore, this.concurrencyLimit.limit);
      this.#grantPermits(host);
    };
    return { slot, throttle, startedAt, release };
  }

  #resumeWaitingHosts(semaphore: Semaphore, limit: number): void {
    while (semaphore.usedCount < limit) {
      const host = semaphore.waitQueue.shift();
      if (!host) return;
      this.#resumeHost(host);
    }
  }

  #resumeHost(host: HostState): void {
    host.isWaiting = false;
    this.#grantPermits(host);
  }

  #removeHostIfIdle({ name, throttle, usedSlots }: HostState): void {
    if (usedSlots.size > 0) return;
    this.#hosts.delete(name);
    if (throttle.isInitialState) return;
    const remainingDelayMs = Math.max(0, Math.ceil(throttle.nextRequestAt - getActiveTime()));
    this.#idleThrottles.set(name, throttle, { ttl: remainingDelayMs + IDLE_THROTTLE_TTL_MS });
  }
}

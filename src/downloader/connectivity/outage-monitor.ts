import { getActiveTime, sleepUnref } from '../../util/clock.js';
import { RunError } from '../../util/errors.js';
import { PromiseCache } from '../../util/promise-cache.js';

/** What is known to work: DNS, any HTTP exchange, a new connection that is not intercepted, or verified TLS. */
export type Capability = 'dns' | 'response' | 'connection' | 'tls';

export interface OutageListener {
  logNotice(message: string): void;
  onRecovery(): void;
  signal: AbortSignal;
}

export const MAX_OUTAGE_MS = 30_000;
/** In a busy run other requests supply evidence within this time, and no check request is needed. */
export const EVIDENCE_DELAY_MS = 100;
const OUTAGE_POLL_MS = 2000;

const LOST_NETWORK = {
  notice: 'Sites that responded earlier no longer do. Waiting for the network.',
  error:
    'This machine seems to have lost its network, or is behind a captive portal: no site that responded earlier does now.',
};
const MESSAGES: Record<Capability, { notice: string; error: string }> = {
  response: LOST_NETWORK,
  connection: LOST_NETWORK,
  dns: {
    notice: 'Names that resolved earlier no longer do. Waiting for the network.',
    error: 'This machine seems to have lost its network or its DNS resolver: no name that resolved earlier does now.',
  },
  tls: {
    notice: 'Certificates that were valid earlier no longer are. Waiting for the network.',
    error:
      'A captive portal or a proxy seems to intercept HTTPS. Log in to the portal, or give the root of the proxy with --ca-file.',
  },
};

/** Tracks when each capability last worked, and waits for the end of an outage. All times are from `getActiveTime`. */
export class OutageMonitor {
  readonly #listener: OutageListener;
  readonly #verifiedAt: Record<Capability, number> = { dns: 0, response: 0, connection: 0, tls: 0 };
  readonly #pendingChecks = new PromiseCache<void>({ maxSize: Object.keys(MESSAGES).length, getTtlMs: () => 0 });
  readonly #outages = new Set<Promise<void>>();
  #recoveredAt = 0;

  constructor(listener: OutageListener) {
    this.#listener = listener;
  }

  /** The end of the latest outage. A request that started earlier may have been affected by it. */
  get recoveredAt(): number {
    return this.#recoveredAt;
  }

  get isOutage(): boolean {
    return this.#outages.size > 0;
  }

  getVerifiedAt(capability: Capability): number {
    return this.#verifiedAt[capability];
  }

  /** `startedAt` is the start of the operation that succeeded: a response that was already in transit proves nothing. */
  recordSuccess(capability: Capability, startedAt: number): void {
    if (startedAt > this.#verifiedAt[capability]) this.#verifiedAt[capability] = startedAt;
    if (capability === 'tls') this.recordSuccess('connection', startedAt);
    else if (capability === 'connection') this.recordSuccess('response', startedAt);
  }

  /** Resolves once `capability` has worked after `since`. Throws RunError if `check` fails for MAX_OUTAGE_MS. */
  async verify(capability: Capability, since: number, check: () => Promise<boolean>): Promise<void> {
    if (this.#verifiedAt[capability] <= since) await sleepUnref(EVIDENCE_DELAY_MS);
    while (this.#verifiedAt[capability] <= since) {
      await this.#pendingChecks.get(capability, () => this.#runCheck(capability, check));
    }
  }

  async waitForRecovery(): Promise<void> {
    while (this.isOutage) await Promise.all(this.#outages);
  }

  async #runCheck(capability: Capability, check: () => Promise<boolean>): Promise<void> {
    const { logNotice, onRecovery, signal } = this.#listener;
    const firstStartedAt = getActiveTime();
    const isWorking = async () => {
      const startedAt = getActiveTime();
      if (await check()) this.recordSuccess(capability, startedAt);
      signal.throwIfAborted();
      return this.#verifiedAt[capability] >= firstStartedAt;
    };
    if (await isWorking()) return;

    if (!this.isOutage) logNotice(MESSAGES[capability].notice);
    const pollUntilWorking = async () => {
      do {
        if (getActiveTime() - firstStartedAt > MAX_OUTAGE_MS) throw new RunError(MESSAGES[capability].error);
        await sleepUnref(OUTAGE_POLL_MS);
      } while (!(await isWorking()));
      onRecovery();
      this.#recoveredAt = getActiveTime();
      // An outage that ends in an error stays in the set, so that no later result is accepted.
      this.#outages.delete(outage);
      if (!this.isOutage) logNotice('The network is back.');
    };
    const outage = pollUntilWorking();
    this.#outages.add(outage);
    await outage;
  }
}

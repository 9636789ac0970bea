import { setTimeout } from 'node:timers/promises';
import type { Summary } from '../model/summary.js';
import { getErrorMessage } from '../util/errors.js';
import {
  type Channel,
  createRunNotification,
  DeferredRecipientsError,
  DeliveryError,
  hasChanges,
  type Notification,
} from './notification.js';
import { NotificationOutbox } from './outbox.js';

export interface NotifierOptions {
  channels: readonly Channel[];
  /** The value of --notify. */
  notify: 'always' | 'changes';
  signal: AbortSignal;
  logNotice(message: string): void;
  /** The delay before each immediate retry of a transient error. Default: 1 s, then 3 s. */
  retryDelaysMs?: readonly number[];
}

const DEFAULT_RETRY_DELAYS_MS = [1000, 3000];
const MAX_PENDING_AGE_MS = 3 * 86_400_000;
/** Limits the burst of notifications at the end of a long outage. */
const MAX_PENDING_PER_CHANNEL = 20;
/** The outbox key of the last run's notification, if that run failed. No channel sends this entry. */
const LAST_FAILURE_KEY = 'last-failure';

/**
 * Decides which runs cause a notification, and keeps each notification until every channel has delivered it. The
 * outbox key of a pending notification is `TIMESTAMP-CHANNEL`.
 */
export class Notifier {
  readonly #options: NotifierOptions;
  readonly #outbox = new NotificationOutbox();
  #outputDirectory: string | undefined;

  constructor(options: NotifierOptions) {
    this.#options = options;
  }

  /** Loads the pending notifications in `outputDirectory`, and persists new ones there. */
  openOutbox(outputDirectory: string): void {
    this.#outputDirectory = outputDirectory;
    this.#outbox.open(outputDirectory);
  }

  /** Enqueues the notification of a finished run. The first run after a failure is reported whatever it found. */
  enqueueRun(timestamp: number, summary: Summary): void {
    const shouldNotify = this.#options.notify === 'always' || hasChanges(summary) || this.#outbox.get(LAST_FAILURE_KEY);
    this.#setPending(timestamp, shouldNotify ? createRunNotification(summary) : undefined);
  }

  /** Enqueues a failure, replacing any notification with the same `timestamp`. A repeated failure is not a change. */
  enqueueFailure(timestamp: number, notification: Notification): void {
    const lastFailure = this.#outbox.get(LAST_FAILURE_KEY);
    const isSuppressed = this.#options.notify === 'changes' && lastFailure?.error === notification.error;
    this.#setPending(timestamp, isSuppressed ? undefined : notification);
    this.#outbox.set(LAST_FAILURE_KEY, notification);
  }

  /** Records that the last run did not fail. */
  clearLastFailure(): void {
    this.#outbox.delete(LAST_FAILURE_KEY);
  }

  /** Sends the pending notifications, oldest first. One that cannot be sent is logged, and stays pending. */
  async deliverPending(): Promise<void> {
    await Promise.all(this.#options.channels.map((channel) => this.#flushChannel(channel)));
  }

  #setPending(timestamp: number, notification: Notification | undefined): void {
    for (const { name } of this.#options.channels) {
      if (notification) this.#outbox.set(`${timestamp}-${name}`, notification);
      else this.#outbox.delete(`${timestamp}-${name}`);
    }
  }

  async #flushChannel(channel: Channel): Promise<void> {
    const pendingEntries = this.#outbox.entries().filter(([key]) => key.endsWith(`-${channel.name}`));
    let error: unknown;
    for (const [index, [key, notification]] of pendingEntries.entries()) {
      // A server that is down is not contacted again for each notification.
      const shouldSend = !isTransientError(error) || error instanceof DeferredRecipientsError;
      if (shouldSend) error = await this.#sendWithRetries(channel, key, notification);
      this.#options.signal.throwIfAborted();
      const ageMs = Date.now() - Number.parseInt(key, 10);
      const isExpired = ageMs > MAX_PENDING_AGE_MS || pendingEntries.length - index > MAX_PENDING_PER_CHANNEL;
      if (!error || isExpired) this.#outbox.delete(key);
      if (error && (shouldSend || isExpired)) this.#logDeliveryError(notification, error, isExpired);
    }
  }

  #logDeliveryError({ subject }: Notification, error: unknown, isExpired: boolean): void {
    const recipients = error instanceof DeferredRecipientsError ? ` to ${error.recipients.join(', ')}` : '';
    const retryNote = this.#outputDirectory === undefined ? '' : 'It will be tried again.';
    const note = isExpired ? 'It is discarded.' : retryNote;
    this.#options.logNotice(`"${subject}" was not sent${recipients}. ${getErrorMessage(error)} ${note}`.trim());
  }

  /** Returns the last error, or undefined if the notification was sent. */
  async #sendWithRetries(channel: Channel, outboxKey: string, storedNotification: Notification): Promise<unknown> {
    const { signal, retryDelaysMs = DEFAULT_RETRY_DELAYS_MS } = this.#options;
    let notification = storedNotification;
    for (let retryCount = 0; ; retryCount++) {
      try {
        const warning = await channel.send(notification, this.#outputDirectory);
        this.#options.logNotice(`Sent "${notification.subject}" by ${channel.name}. ${warning ?? ''}`.trim());
        return undefined;
      } catch (error) {
        if (error instanceof DeferredRecipientsError) {
          // Stored immediately, so that a later process does not send to the other recipients again.
          notification = { ...notification, pendingRecipients: error.recipients };
          this.#outbox.set(outboxKey, notification);
        }
        if (!isTransientError(error) || retryCount === retryDelaysMs.length) return error;
        await setTimeout(retryDelaysMs[retryCount], undefined, { signal });
      }
    }
  }
}

function isTransientError(error: unknown): boolean {
  return error instanceof DeliveryError && error.isTransient;
}

import { readdirSync, readFileSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Summary } from '../model/summary.js';
import { writeFileAtomically } from '../util/atomic-write.js';
import type { Notification } from './notification.js';

/** The content of a file in `outbox/`. Later versions read it, so its keys must not change. */
interface StoredNotification {
  subject: string;
  lines: string[];
  /** Has the keys of the library's `Summary` type, which are public. */
  summary?: Summary | undefined;
  error?: string | undefined;
  pendingRecipients?: string[] | undefined;
}

/**
 * Keeps notifications in memory and in `outbox/KEY.json`, so that they outlive the process. File system errors are
 * ignored, since the notification that the disk is full must still be sent.
 */
export class NotificationOutbox {
  readonly #notificationByKey = new Map<string, Notification>();
  #directory: string | undefined;

  /** Loads what earlier processes left in `outputDirectory`, and persists later changes there. */
  open(outputDirectory: string): void {
    const directory = join(outputDirectory, 'outbox');
    this.#directory = directory;
    for (const fileName of ignoreErrors(() => readdirSync(directory)) ?? []) {
      const key = /^(.+)\.json$/.exec(fileName)?.[1];
      const notification =
        key && ignoreErrors(() => parseNotification(readFileSync(join(directory, fileName), 'utf8')));
      if (key && notification) this.#notificationByKey.set(key, notification);
    }
  }

  get(key: string): Notification | undefined {
    return this.#notificationByKey.get(key);
  }

  /** Returns the entries sorted by key. */
  entries(): [key: string, notification: Notification][] {
    return [...this.#notificationByKey].sort(([a], [b]) => (a < b ? -1 : 1));
  }

  set(key: string, notification: Notification): void {
    this.#notificationByKey.set(key, notification);
    this.#updateFiles((directory) =>
      writeFileAtomically(join(directory, `${key}.json`), serializeNotification(notification), { flush: true }),
    );
  }

  delete(key: string): void {
    if (!this.#notificationByKey.delete(key)) return;
    this.#updateFiles((directory) => {
      rmSync(join(directory, `${key}.json`), { force: true });
      if (this.#notificationByKey.size === 0) rmdirSync(directory);
    });
  }

  #updateFiles(update: (directory: string) => void): void {
    const directory = this.#directory;
    if (directory !== undefined) ignoreErrors(() => update(directory));
  }
}

function serializeNotification({ subject, lines, summary, error, pendingRecipients }: Notification): string {
  return JSON.stringify({ subject, lines, summary, error, pendingRecipients } satisfies StoredNotification);
}

function parseNotification(json: string): Notification | undefined {
  const stored: StoredNotification | null = JSON.parse(json);
  if (!stored) return undefined;
  const { subject, lines, summary, error, pendingRecipients } = stored;
  return { subject, lines, summary, error, pendingRecipients };
}

function ignoreErrors<Value>(action: () => Value): Value | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

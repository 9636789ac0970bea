import { setImmediate } from 'node:timers/promises';

/** Sends items in order, one message at a time. The higher the latency to Redis, the more items each message holds. */
export class MessageBatcher<Item> {
  readonly #send: (items: Item[]) => Promise<unknown>;
  readonly #items: Item[] = [];
  #lastSend: Promise<unknown> = Promise.resolve();

  constructor(send: (items: Item[]) => Promise<unknown>) {
    this.#send = send;
  }

  /** Settles once the message that holds `item` has been sent. */
  add(item: Item): Promise<unknown> {
    if (this.#items.push(item) === 1) {
      this.#lastSend = this.#lastSend.then(() => setImmediate()).then(() => this.#send(this.#items.splice(0)));
    }
    return this.#lastSend;
  }
}

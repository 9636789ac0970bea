import { SlotMap } from './slot-map.js';

/** Pairs calls to a thread, process or server with their replies, by an id that is reused once a call has settled. */
export class PendingCalls<Reply> {
  readonly #calls = new SlotMap<{ resolve(reply: Reply): void; reject(error: unknown): void }>();

  get size(): number {
    return this.#calls.size;
  }

  /** Calls `send` with a free id, and resolves to the reply that `resolve` is given for that id. */
  call(send: (id: number) => void): Promise<Reply> {
    return new Promise((resolve, reject) => send(this.#calls.add({ resolve, reject })));
  }

  /** A reply with an unknown `id` is ignored. */
  resolve(id: number, reply: Reply): void {
    this.#calls.remove(id)?.resolve(reply);
  }

  /** Rejects every pending call. Their ids are not reused, so a late reply cannot reach another call. */
  rejectAll(error: unknown): void {
    for (const { reject } of this.#calls.getValues()) reject(error);
  }
}

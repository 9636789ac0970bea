import type { Duplex } from 'node:stream';
import { PendingCalls } from '../../util/pending-calls.js';
import { createPacketParser, encodePacket, type Field, type Packet } from './protocol.js';

const SSH_FXP_INIT = 1;
const SSH_FXP_VERSION = 2;
const PROTOCOL_VERSION = 3;

/** Pairs SFTP requests with their responses. After a stream error or an idle timeout, every request fails. */
export class SftpChannel {
  readonly #stream: Duplex;
  /** Reusing ids is safe: SFTP sends one response for each request, and no request is abandoned on an open channel. */
  readonly #requests = new PendingCalls<Packet>();
  /** Separate from `#requests`, because SSH_FXP_VERSION has no id. Its only call has id 0. */
  readonly #handshake = new PendingCalls<Packet>();
  readonly #idleTimer: NodeJS.Timeout;
  #error: unknown;

  constructor(stream: Duplex, timeoutMs: number) {
    this.#stream = stream;
    this.#idleTimer = setTimeout(() => {
      if (this.#requests.size + this.#handshake.size > 0)
        this.abort(new Error(`no SFTP response within ${timeoutMs} ms`));
    }, timeoutMs).unref();
    const parseChunk = createPacketParser((packet) => {
      if (packet.type === SSH_FXP_VERSION) this.#handshake.resolve(0, packet);
      else this.#requests.resolve(packet.readUint32(), packet);
    });
    stream.on('data', (chunk: Buffer) => {
      this.#idleTimer.refresh();
      try {
        parseChunk(chunk);
      } catch (error) {
        this.abort(error);
      }
    });
    stream.on('error', (error) => this.abort(error));
    stream.on('close', () => this.abort(new Error('the connection closed')));
  }

  get isOpen(): boolean {
    return this.#error === undefined;
  }

  async negotiateVersion(): Promise<void> {
    await this.#sendPacket(this.#handshake, () => encodePacket(SSH_FXP_INIT, [PROTOCOL_VERSION]));
  }

  /** Resolves to the response, positioned after its id. */
  sendRequest(type: number, fields: readonly Field[]): Promise<Packet> {
    return this.#sendPacket(this.#requests, (id) => encodePacket(type, [id, ...fields]));
  }

  /** Rejects pending and later requests with the first `error` that was passed. */
  abort(error: unknown): void {
    this.#error ??= error;
    clearTimeout(this.#idleTimer);
    this.#handshake.rejectAll(this.#error);
    this.#requests.rejectAll(this.#error);
  }

  #sendPacket(calls: PendingCalls<Packet>, encodeRequest: (id: number) => Buffer): Promise<Packet> {
    if (this.#error) return Promise.reject(this.#error);
    return calls.call((id) => {
      this.#idleTimer.refresh();
      this.#stream.write(encodeRequest(id));
    });
  }
}

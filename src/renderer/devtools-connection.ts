import { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import type { CDPSession } from 'playwright-core';

/** Sends the commands of the DevTools protocol to one target, and emits its events. */
export type DevToolsSession = Pick<CDPSession, 'send' | 'on'>;

interface Message {
  id?: number;
  sessionId?: string;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { message: string };
}

interface PendingCommand {
  sessionId: string | undefined;
  resolve(result: unknown): void;
  reject(error: Error): void;
}

const MESSAGE_DELIMITER = '\0';

/**
 * The DevTools protocol over the pipes of `--remote-debugging-pipe`. Rendering needs a dozen commands, while Playwright
 * takes longer to load than the browser to start, and tracks every frame and request of each page.
 */
export class DevToolsConnection {
  isConnected = true;
  readonly browserSession: DevToolsSession;
  readonly #input: Writable;
  readonly #emitters = new Map<string | undefined, EventEmitter>();
  readonly #pendingCommands = new Map<number, PendingCommand>();
  #lastCommandId = 0;

  /** The browser reads commands from `input`, and writes results and events to `output`. */
  constructor(input: Writable, output: Readable) {
    this.#input = input;
    this.browserSession = this.openSession(undefined);
    this.browserSession.on('Target.detachedFromTarget', ({ sessionId }) => this.#closeSession(sessionId));
    let incompleteMessage = '';
    output.setEncoding('utf8').on('data', (chunk: string) => {
      const messages = chunk.split(MESSAGE_DELIMITER);
      messages[0] = incompleteMessage + messages[0];
      incompleteMessage = messages.pop() ?? '';
      for (const message of messages) this.#dispatchMessage(JSON.parse(message));
    });
    for (const pipe of [input, output]) pipe.on('error', () => this.close()).on('close', () => this.close());
  }

  /**
   * Returns the session that `Target.attachToTarget` created. When its target or the browser is gone, it emits
   * `Inspector.detached` and rejects every command.
   */
  openSession(sessionId: string | undefined): DevToolsSession {
    const emitter = new EventEmitter();
    this.#emitters.set(sessionId, emitter);
    const send = (method: string, params?: object) =>
      new Promise((resolve, reject) => {
        if (!this.isConnected) return reject(new Error('The browser has exited'));
        const id = ++this.#lastCommandId;
        this.#pendingCommands.set(id, { sessionId, resolve, reject });
        this.#input.write(JSON.stringify({ id, sessionId, method, params }) + MESSAGE_DELIMITER);
      });
    return Object.assign(emitter, { send }) as unknown as DevToolsSession;
  }

  /** Ends every session. */
  close(): void {
    this.isConnected = false;
    for (const sessionId of this.#emitters.keys()) this.#closeSession(sessionId);
  }

  #dispatchMessage({ id, sessionId, method = '', params, result, error }: Message): void {
    if (id === undefined) {
      this.#emitters.get(sessionId)?.emit(method, params);
      return;
    }
    const command = this.#pendingCommands.get(id);
    this.#pendingCommands.delete(id);
    if (error) command?.reject(new Error(error.message));
    else command?.resolve(result);
  }

  #closeSession(sessionId: string | undefined): void {
    this.#emitters.get(sessionId)?.emit('Inspector.detached', { reason: 'closed' });
    this.#emitters.delete(sessionId);
    for (const [id, command] of this.#pendingCommands) {
      if (command.sessionId !== sessionId) continue;
      this.#pendingCommands.delete(id);
      command.reject(new Error(this.isConnected ? 'The tab has closed' : 'The browser has exited'));
    }
  }
}

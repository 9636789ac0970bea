import { createReadStream } from 'node:fs';
import { open, stat } from 'node:fs/promises';

/** The path of a regular file, which can be read repeatedly, or the bytes of anything else. */
export type ByteSource = string | AsyncIterable<Buffer>;

const SIGNATURE_LENGTH = 4;

/**
 * Returns the first bytes of `source` in hexadecimal, and `source` with nothing consumed. It does not throw: a read error
 * recurs when `bytes` is read, where it is described.
 */
export async function peekSignature(
  source: string | NodeJS.ReadableStream,
): Promise<{ signature: string; bytes: ByteSource }> {
  if (typeof source !== 'string') return peekStream(source);
  try {
    if (!(await stat(source)).isFile()) return await peekStream(createReadStream(source));
    const file = await open(source);
    const { buffer } = await file.read(Buffer.alloc(SIGNATURE_LENGTH)).finally(() => file.close());
    return { signature: buffer.toString('hex'), bytes: source };
  } catch {
    return { signature: '', bytes: source };
  }
}

/** Passes `items` through, and calls `close` when they end or the caller stops early. */
export async function* closeAfterIteration<Item>(
  items: AsyncIterable<Item>,
  close: () => unknown,
): AsyncGenerator<Item> {
  try {
    yield* items;
  } finally {
    await close();
  }
}

async function peekStream(stream: NodeJS.ReadableStream): Promise<{ signature: string; bytes: ByteSource }> {
  const iterator = stream[Symbol.asyncIterator]();
  const toBuffer = (chunk: string | Buffer) => (Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk));
  let head: Buffer = Buffer.alloc(0);
  let failure: { error: unknown } | undefined;
  try {
    while (head.length < SIGNATURE_LENGTH) {
      const next = await iterator.next();
      if (next.done) break;
      head = Buffer.concat([head, toBuffer(next.value)]);
    }
  } catch (error) {
    failure = { error };
  }

  async function* replayChunks(): AsyncGenerator<Buffer> {
    if (failure) throw failure.error;
    yield head;
    for await (const chunk of iterator) yield toBuffer(chunk);
  }
  const bytes = closeAfterIteration(replayChunks(), () => iterator.return?.());
  return { signature: head.toString('hex', 0, SIGNATURE_LENGTH), bytes };
}

// Node's own TextDecoder reads windows-1252 as Latin-1 in some releases.

import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { getErrorCode, getErrorMessage, UsageError } from './errors.js';
import { detectBinaryFormat, SIGNATURE_BYTES } from './file-format.js';
import { formatNumber } from './format.js';
import { maskPasswords } from './redaction.js';

const MAX_TEXT_CHARACTERS = 16_000_000;

/** Returns the lines of a small file that `option` names: trimmed, without blank lines and `#` comments. */
export async function readLines(path: string, option: string): Promise<{ line: number; text: string }[]> {
  return (await readText(path, option))
    .split(/\r\n|\r|\n/)
    .map((text, index) => ({ line: index + 1, text: text.trim() }))
    .filter(({ text }) => text !== '' && !text.startsWith('#'));
}

/** Returns the text of a small file that `option` names. Throws UsageError if it exceeds `maxCharacters`. */
export async function readText(path: string, option: string, maxCharacters = MAX_TEXT_CHARACTERS): Promise<string> {
  const name = `${option} ${maskPasswords(path)}`;
  const remedy = 'Save it as UTF-8.';
  let text = '';
  for await (const chunk of streamText(path, { name, encodingHint: remedy, formatHint: 'Give a UTF-8 text file.' })) {
    if (chunk.includes('\0')) throw new UsageError(`${name} is not UTF-8 text. ${remedy}`);
    text += chunk;
    if (text.length > maxCharacters) {
      throw new UsageError(`${name} is longer than the limit of ${formatNumber(maxCharacters)} characters.`);
    }
  }
  return text;
}

export interface TextOptions {
  /** The name of the source in error messages. */
  name: string;
  /** Used when the source has no byte-order mark. */
  encoding?: string | undefined;
  /** Hint for the user about text that is not valid in its encoding. */
  encodingHint: string;
  /** Hint for the user about a binary file. */
  formatHint: string;
}

const GZIP_SIGNATURE = '1f8b';

const MESSAGE_BY_ERROR_CODE: Record<string, string> = {
  ENOENT: 'there is no such file',
  ENOTDIR: 'there is no such file',
  EISDIR: 'it is a directory, not a file',
  EACCES: 'permission is denied',
  Z_BUF_ERROR: 'its gzip data is truncated',
  Z_DATA_ERROR: 'its gzip data is damaged',
};

/** Streams the text of a file or stream, gzipped or not. Every error is thrown as UsageError. */
export async function* streamText(
  source: string | AsyncIterable<string | Buffer>,
  { name, encoding = 'utf-8', encodingHint: remedy, formatHint: formatRemedy }: TextOptions,
): AsyncGenerator<string> {
  const defaultEncoding = resolveEncoding(encoding);
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  try {
    for await (const bytes of gunzipIfCompressed(typeof source === 'string' ? createReadStream(source) : source)) {
      if (!decoder) {
        const bomEncoding = getBOMEncoding(bytes);
        const format = bomEncoding ? undefined : await detectBinaryFormat(bytes);
        if (format) throw new UsageError(`${name} is ${format}, not text. ${formatRemedy}`);
        decoder = new TextDecoder(bomEncoding ?? defaultEncoding, { fatal: true });
      }
      yield decoder.decode(bytes, { stream: true });
    }
    decoder?.decode();
  } catch (error) {
    if (error instanceof UsageError) throw error;
    if (getErrorCode(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
      throw new UsageError(`${name} is not valid ${decoder?.encoding.toUpperCase()} text. ${remedy}`);
    }
    throw new UsageError(
      maskPasswords(`Cannot read ${name}: ${MESSAGE_BY_ERROR_CODE[getErrorCode(error)] ?? getErrorMessage(error)}.`),
    );
  }
}

function resolveEncoding(label: string): string {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    throw new UsageError(`--encoding needs a name such as windows-1252, shift_jis or utf-16le, not "${label}".`);
  }
}

async function* gunzipIfCompressed(stream: AsyncIterable<string | Buffer>): AsyncGenerator<Buffer> {
  const chunks = bufferSignature(stream);
  try {
    const first = await chunks.next();
    if (first.done) return;
    const all = prepend(first.value, chunks);
    if (first.value.toString('hex', 0, 2) !== GZIP_SIGNATURE) yield* all;
    // An error reaches the reader through the last stream, so the callback has nothing to do.
    else yield* bufferSignature(pipeline(Readable.from(all), createGunzip({ chunkSize: 65_536 }), () => {}));
  } finally {
    await chunks.return(undefined);
  }
}

/** A pipe may deliver a byte at a time; the first chunk yielded here is long enough to identify the format. */
async function* bufferSignature(stream: AsyncIterable<string | Buffer>): AsyncGenerator<Buffer> {
  let head: Buffer | undefined = Buffer.alloc(0);
  for await (const chunk of stream) {
    const bytes = Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk);
    const joined: Buffer = head ? Buffer.concat([head, bytes]) : bytes;
    head = head && joined.length < SIGNATURE_BYTES ? joined : undefined;
    if (!head) yield joined;
  }
  if (head?.length) yield head;
}

/** Yields `first` and then `rest`, to undo a peek at a stream. */
export async function* prepend<T>(first: T, rest: AsyncIterable<T>): AsyncGenerator<T> {
  yield first;
  yield* rest;
}

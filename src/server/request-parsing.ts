import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { HonoRequest } from 'hono';
import type { z } from 'zod';
import { formatNumber } from '../util/format.js';
import { HttpError } from './http-error.js';
import { MAX_JSON_BYTES, MIB } from './limits.js';

const GZIP_FIRST_BYTE = 0x1f;

/**
 * Reads the JSON body of `request` and validates it against `schema`.
 * @throws {HttpError} 400 for an invalid body, 413 above `MAX_JSON_BYTES`, 415 for another media type.
 */
export async function parseJsonBody<Schema extends z.ZodType>(request: HonoRequest, schema: Schema) {
  if (getMediaType(request) !== 'application/json') throw new HttpError(415, 'Content-Type must be application/json.');
  const body = await text(createBodyStream(request, MAX_JSON_BYTES));
  let value: unknown;
  try {
    value = JSON.parse(body);
  } catch {
    // The parser's message quotes the body, which may contain a password.
    throw new HttpError(400, 'The body is not valid JSON.');
  }
  return validateInput(schema, value, 'body');
}

/**
 * Validates the query string of `request` against `schema`. A parameter with several distinct values becomes an
 * array, which the schema of a single-valued parameter rejects.
 * @throws {HttpError} 400 for an invalid parameter.
 */
export function parseQuery<Schema extends z.ZodType>(request: HonoRequest, schema: Schema): z.output<Schema> {
  const entries = Object.entries(request.queries());
  const query = entries.map(([name, values]) => [name, new Set(values).size > 1 ? values : values[0]]);
  return validateInput(schema, Object.fromEntries(query), 'query');
}

/** Returns the Content-Type in lower case and without parameters, or '' if the header is absent. */
export function getMediaType(request: HonoRequest): string {
  return request.header('content-type')?.split(';')[0]?.trim().toLowerCase() ?? '';
}

/** Streams the body of `request`. The stream fails with 413 after `maxBytes`, whatever Content-Length declares. */
export function createBodyStream(request: HonoRequest, maxBytes: number, { allowGzip = false } = {}): Readable {
  const createSizeError = () =>
    new HttpError(413, `The body is over the limit of ${formatNumber(maxBytes / MIB)} MiB.`);
  if (Number(request.header('content-length')) > maxBytes) throw createSizeError();

  async function* readChunks(): AsyncGenerator<Uint8Array> {
    let byteCount = 0;
    // Cancelling would close the connection before the error response is sent.
    for await (const chunk of request.raw.body?.values({ preventCancel: true }) ?? []) {
      if (!allowGzip && byteCount === 0 && chunk[0] === GZIP_FIRST_BYTE) {
        throw new HttpError(415, 'The body is compressed. Send it uncompressed.');
      }
      byteCount += chunk.length;
      if (byteCount > maxBytes) throw createSizeError();
      yield chunk;
    }
  }
  return Readable.from(readChunks(), { objectMode: false });
}

/** Throws a 400 that names the path of the first invalid field of `input`. */
function validateInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  requestPart: 'body' | 'query',
): z.output<Schema> {
  const { data, error, success } = schema.safeParse(input);
  if (success) return data;
  const [issue] = error.issues;
  const field = issue?.path.join('.') || undefined;
  const location = field ? ` at ${field}` : '';
  throw new HttpError(400, `The ${requestPart} is invalid${location}. ${issue?.message.replace(/\.?$/, '.')}`, field);
}

import { brotliDecompressSync, constants, gunzipSync, inflateRawSync, inflateSync, type ZlibOptions } from 'node:zlib';
import { getErrorCode, type ProtocolError } from './errors.js';
import { decompressZstd } from './zstd.js';

/** As in curl. Decoding each one can take as long as parsing a page. */
const MAX_CODINGS = 5;
const SUPPORTED_CODING = /^(?:(?:x-)?gzip|deflate|br|zstd)$/;
/** What servers put in Content-Encoding for a body that is not encoded: a charset, a media type, a mail encoding. */
const NO_CODING =
  /^(?:identity|none|null|false|plain|text|binary|[78]bit|base64|(?:aws-)?chunked|(?:us-)?ascii|(?:charset=|utf|iso|windows-|latin).*|.+\/.+)$/;
const GZIP_TRAILER_BYTES = 8;
const SAMPLE_BYTES = { input: 256, output: 64 * 1024 };

export const PROTOCOL_ERROR_BY_DECODING_ERROR = {
  corrupt: 'CONTENT_DECODING_FAILED',
  unsupported: 'UNSUPPORTED_CODING',
  'too large': undefined,
} as const;

export function isCompressed(contentEncoding: string | undefined): boolean {
  return contentEncoding !== undefined && /gzip|deflate|br|zstd/i.test(contentEncoding);
}

/**
 * Decodes `bytes` by `contentEncoding`, or returns an error code: `too large` if the output would exceed `maxBytes`.
 * With `allowTruncation`, `bytes` may be a prefix of the body. As in browsers, `deflate` may lack its zlib wrapper.
 */
export function decompress(
  bytes: Buffer,
  contentEncoding: string | undefined,
  maxBytes: number,
  allowTruncation: boolean,
): Buffer | keyof typeof PROTOCOL_ERROR_BY_DECODING_ERROR {
  if (contentEncoding === undefined || bytes.length === 0) return bytes;
  const codings = contentEncoding.toLowerCase().match(/[^\s,]+/g) ?? [];
  if (codings.length > MAX_CODINGS) return 'too large';
  if (!codings.every((coding) => SUPPORTED_CODING.test(coding))) {
    // With any unknown label Chromium decodes nothing, which works only if the body is not encoded.
    const isMarkup = /^(?:\xef\xbb\xbf)?\s*<[!?a-z][\t-\r -~]{4}/i.test(
      bytes.toString('latin1', 0, SAMPLE_BYTES.input),
    );
    return isMarkup || codings.every((coding) => NO_CODING.test(coding)) ? bytes : 'unsupported';
  }
  try {
    return codings.reduceRight(
      (compressed, coding) => decodeCoding(compressed, coding, maxBytes, allowTruncation),
      bytes,
    );
  } catch (error) {
    return getErrorCode(error) === 'ERR_BUFFER_TOO_LARGE' ? 'too large' : 'corrupt';
  }
}

/** Checks the first chunk of a body that is not otherwise read, such as an image, against its `contentEncoding`. */
export function findCodingError(firstChunk: Buffer, contentEncoding: string): ProtocolError | undefined {
  const decoded = decompress(firstChunk.subarray(0, SAMPLE_BYTES.input), contentEncoding, SAMPLE_BYTES.output, true);
  return typeof decoded === 'string' ? PROTOCOL_ERROR_BY_DECODING_ERROR[decoded] : undefined;
}

function decodeCoding(bytes: Buffer, coding: string, maxOutputLength: number, allowTruncation: boolean): Buffer {
  if (bytes.length === 0) return bytes;
  if (coding === 'zstd') return decompressZstd(bytes, maxOutputLength, allowTruncation);
  if (coding === 'br') {
    const finishFlush = allowTruncation ? constants.BROTLI_OPERATION_FLUSH : constants.BROTLI_OPERATION_FINISH;
    return brotliDecompressSync(bytes, { maxOutputLength, finishFlush });
  }
  // Close to the decompressed size of text, so that a prefix needs little memory and a whole page few chunks.
  const chunkSize = Math.min(Math.max(256, 4 * bytes.length - 1), 1 << 20);
  const options = {
    maxOutputLength,
    chunkSize,
    finishFlush: allowTruncation ? constants.Z_SYNC_FLUSH : constants.Z_FINISH,
  };
  if (coding !== 'deflate') return decompressGzip(bytes, options, allowTruncation);
  const hasZlibHeader = bytes.length < 2 || ((bytes.readUInt8(0) & 0x0f) === 8 && bytes.readUInt16BE(0) % 31 === 0);
  return (hasZlibHeader ? inflateSync : inflateRawSync)(bytes, options);
}

/** Browsers ignore all that follows the compressed data. Here the checksum is ignored only with `allowTruncation`. */
function decompressGzip(bytes: Buffer, options: ZlibOptions, allowTruncation: boolean): Buffer {
  try {
    return gunzipSync(bytes, options);
  } catch (error) {
    if (getErrorCode(error) !== 'Z_DATA_ERROR' || bytes.readUInt16BE(0) !== 0x1f8b) throw error;
    const dataOffset = measureGzipHeader(bytes);
    // Node's type declarations omit the result that `info` selects.
    const { buffer, engine } = inflateRawSync(bytes.subarray(dataOffset), { ...options, info: true }) as unknown as {
      buffer: Buffer;
      engine: { bytesWritten: number };
    };
    if (allowTruncation) return buffer;
    return gunzipSync(bytes.subarray(0, dataOffset + engine.bytesWritten + GZIP_TRAILER_BYTES), options);
  }
}

/** Returns the length of the header with its optional fields: extra, name, comment and CRC (RFC 1952, section 2.3). */
function measureGzipHeader(bytes: Buffer): number {
  const flags = bytes.readUInt8(3);
  let length = flags & 4 ? 12 + bytes.readUInt16LE(10) : 10;
  for (const stringFlag of [8, 16]) if (flags & stringFlag) length = bytes.indexOf(0, length) + 1;
  return flags & 2 ? length + 2 : length;
}

/** Size limit of a page that is parsed for links, both compressed and decompressed. */
export const MAX_PAGE_BYTES = 32 * 1024 * 1024;

export interface DecompressedBody {
  /** Undefined if nothing could be decoded within the limit. */
  bytes?: Buffer;
  error?: 'too large' | 'corrupt' | undefined;
  /** Set if the body cannot be decoded for a reason other than its size or a missing end. */
  protocolError?: ProtocolError | undefined;
}

/** Decodes as much of `compressed` as possible. With `isPrefix`, a missing end is expected and is not an error. */
export function decompressBody(
  compressed: Buffer,
  contentEncoding: string | undefined,
  isPrefix: boolean,
  maxBytes = MAX_PAGE_BYTES,
): DecompressedBody {
  const bytes = decompress(compressed, contentEncoding, maxBytes, isPrefix);
  if (typeof bytes !== 'string') return { bytes };
  if (bytes === 'too large') return { error: bytes };
  if (isPrefix || bytes === 'unsupported')
    return { error: 'corrupt', protocolError: PROTOCOL_ERROR_BY_DECODING_ERROR[bytes] };
  // Browsers render a compressed body without its end, but the missing end may be the only sign of truncation.
  return { ...decompressBody(compressed, contentEncoding, true, maxBytes), error: bytes };
}

import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import type { HttpHeaders, ResponseReceiver } from '../../model/http.js';
import type { TransferResult } from './transfer.js';

/** A response that this process generates. It is no part of a `DownloadRequest`, so no queue message can name a file. */
export interface LocalResponse {
  status: number;
  headers?: HttpHeaders;
  /** The absolute path of the file that is the body. Without it, the body is empty. */
  bodyPath?: Buffer;
}

const MAX_CHUNK_BYTES = 1024 * 1024;

/**
 * Passes `response` to `receiver`, as a `Transfer` does from a socket. A file that cannot be opened gives status 403.
 * The calls are synchronous, because a round trip through the thread pool costs more than reading a typical page.
 */
export function transferLocalResponse(response: LocalResponse, receiver: ResponseReceiver): TransferResult {
  return { kind: 'received', bodyState: sendResponse(response, receiver), hasMalformedHeaders: false };
}

function sendResponse(
  { status, headers = {}, bodyPath }: LocalResponse,
  receiver: ResponseReceiver,
): TransferResult['bodyState'] {
  if (!bodyPath) return receiver.onHeaders(status, headers) ? 'complete' : 'sufficient';
  let descriptor: number;
  try {
    descriptor = openSync(bodyPath, 'r');
  } catch {
    return sendResponse({ status: 403 }, receiver);
  }
  try {
    return receiver.onHeaders(status, headers) ? sendFile(descriptor, receiver) : 'sufficient';
  } finally {
    closeSync(descriptor);
  }
}

function sendFile(descriptor: number, receiver: ResponseReceiver): TransferResult['bodyState'] {
  for (let remainingBytes = fstatSync(descriptor).size; remainingBytes > 0; ) {
    // An unpooled buffer can be transferred to a parser thread without a copy.
    const chunk = Buffer.allocUnsafeSlow(Math.min(remainingBytes, MAX_CHUNK_BYTES));
    const byteCount = readChunk(descriptor, chunk);
    if (byteCount === 0) return 'truncated';
    if (!receiver.onData(chunk.subarray(0, byteCount))) return 'sufficient';
    remainingBytes -= byteCount;
  }
  return 'complete';
}

/** Returns the number of bytes read, which is 0 after an I/O error or if the file has shrunk. */
function readChunk(descriptor: number, chunk: Buffer): number {
  try {
    return readSync(descriptor, chunk);
  } catch {
    return 0;
  }
}

import { createRequire } from 'node:module';
import { createCodedError } from './errors.js';

const FRAME_MAGIC = 0xfd2fb528;

const SKIPPABLE_FRAME_MAGIC = 0x184d2a50;

/** Browsers refuse a larger window (RFC 9659). */
const MAX_WINDOW_BYTES = 8 * 1024 * 1024;

/** The decoder moves its whole window for each block, so this bounds the time that many small blocks can take. */
const MAX_MOVED_BYTES = 8 * 1024 ** 3;

const MIN_FRAME_COST_BYTES = 64 * 1024;

/** What the headers of one frame and its blocks declare (RFC 8878, section 3.1.1). */
interface Frame {
  /** Exceeds the available bytes if the frame is truncated. */
  byteLength: number;
  windowBytes: number;
  blockCount: number;
}

/**
 * Decodes zstd, for which Node 20 has no decoder. As zlib does, it throws if `bytes` is corrupt, if it is truncated
 * and `allowTruncation` is false, or with the code ERR_BUFFER_TOO_LARGE if the output would exceed `maxBytes`.
 */
export function decompressZstd(bytes: Buffer, maxBytes: number, allowTruncation: boolean): Buffer {
  const { Decompress }: typeof import('fzstd') = createRequire(import.meta.url)('fzstd');
  const blocks: Uint8Array[] = [];
  let outputBytes = 0;
  let movedBytes = 0;
  const appendBlock = (block: Uint8Array) => {
    outputBytes += block.length;
    if (outputBytes > maxBytes) throw createCodedError('ERR_BUFFER_TOO_LARGE');
    blocks.push(block);
  };
  for (let rest = bytes; rest.length > 0; ) {
    const { byteLength, windowBytes, blockCount } = measureFrame(rest);
    const isWhole = byteLength <= rest.length;
    if (!isWhole && !allowTruncation) throw createCodedError('ZSTD_TRUNCATED');
    movedBytes += Math.max(windowBytes, MIN_FRAME_COST_BYTES) * blockCount;
    if (movedBytes > MAX_MOVED_BYTES || windowBytes > Math.max(maxBytes, MAX_WINDOW_BYTES)) {
      throw createCodedError('ERR_BUFFER_TOO_LARGE');
    }
    if (blockCount > 0) new Decompress(appendBlock).push(rest.subarray(0, byteLength), isWhole);
    rest = rest.subarray(byteLength);
  }
  return Buffer.concat(blocks);
}

/** The decoder allocates whatever window a frame declares, so each frame is measured before it is decoded. */
function measureFrame(bytes: Buffer): Frame {
  const truncated = { byteLength: Number.POSITIVE_INFINITY, windowBytes: 0, blockCount: 0 };
  if (bytes.length < 8) return truncated;
  const magic = bytes.readUInt32LE(0);
  if (magic >>> 4 === SKIPPABLE_FRAME_MAGIC >>> 4) return { ...truncated, byteLength: 8 + bytes.readUInt32LE(4) };
  if (magic !== FRAME_MAGIC) throw createCodedError('ZSTD_BAD_MAGIC');

  const descriptor = bytes.readUInt8(4);
  const isSingleSegment = (descriptor & 0x20) !== 0;
  const sizeOffset = (isSingleSegment ? 5 : 6) + ((1 << (descriptor & 3)) >> 1);
  const sizeLength = descriptor >> 6 ? 1 << (descriptor >> 6) : Number(isSingleSegment);
  let offset = sizeOffset + sizeLength;
  if (offset > bytes.length) return truncated;
  const windowBytes = isSingleSegment
    ? bytes.readUIntLE(sizeOffset, Math.min(sizeLength, 6)) + (sizeLength === 2 ? 256 : 0)
    : 2 ** (10 + (bytes.readUInt8(5) >> 3)) * (1 + (bytes.readUInt8(5) & 7) / 8);
  if (!isSingleSegment && windowBytes > MAX_WINDOW_BYTES) throw createCodedError('ZSTD_WINDOW_TOO_LARGE');

  let blockCount = 0;
  while (offset + 3 <= bytes.length) {
    const header = bytes.readUIntLE(offset, 3);
    const isRunLength = ((header >> 1) & 3) === 1;
    offset += 3 + (isRunLength ? 1 : header >> 3);
    blockCount++;
    if (header & 1) return { byteLength: offset + (descriptor & 4 ? 4 : 0), windowBytes, blockCount };
  }
  return { ...truncated, windowBytes, blockCount };
}

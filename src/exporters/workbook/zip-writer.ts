import { constants, crc32, deflateRawSync } from 'node:zlib';
import { Zip, type ZipInputFile } from 'fflate';

const DEFLATE_METHOD = 8;
const BLOCK_CHARACTERS = 256 * 1024;
/** Sheet XML is so repetitive that a higher level saves little space for much more time. */
const COMPRESSION_LEVEL = 3;

/** A file of an archive. `undefined` among its chunks lets the caller yield to the event loop. */
export type ZipEntry = [path: string, chunks: Iterable<string | undefined>];

/** Streams a ZIP archive of `entries`. Each entry is consumed before the next is requested. */
export function* generateZip(entries: Iterable<ZipEntry>): Generator<Uint8Array | undefined> {
  const output: Uint8Array[] = [];
  const zip = new Zip((error, bytes) => {
    if (error) throw error;
    output.push(bytes);
  });
  for (const [filename, chunks] of entries) {
    const file: ZipInputFile = { filename, size: 0, crc: 0, compression: DEFLATE_METHOD };
    zip.add(file);
    let text = '';
    for (const chunk of chunks) {
      if (chunk === undefined) yield;
      else text += chunk;
      if (text.length < BLOCK_CHARACTERS) continue;
      appendBlock(file, text, false);
      text = '';
      yield* output.splice(0);
      yield;
    }
    appendBlock(file, text, true);
  }
  zip.end();
  yield* output;
}

/** zlib has no synchronous stream, but blocks that end in a sync flush concatenate into one deflate stream. */
function appendBlock(file: ZipInputFile, text: string, isLast: boolean): void {
  const bytes = Buffer.from(text);
  file.size += bytes.length;
  file.crc = crc32(bytes, file.crc);
  const finishFlush = isLast ? constants.Z_FINISH : constants.Z_SYNC_FLUSH;
  file.ondata?.(null, deflateRawSync(bytes, { level: COMPRESSION_LEVEL, finishFlush }), isLast);
}

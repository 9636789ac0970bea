import fs from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { isOutputName } from './exporters.js';

/** Identifies the content of a file. */
export interface Fingerprint {
  size: number;
  mtimeMs: number;
  /** CRC-32. It identifies the file after a copy or a cache restore has changed `mtimeMs`. */
  checksum: number;
}

export interface ManifestEntry extends Fingerprint {
  name: string;
  /** From `getRunKey`. */
  runKey: string | null;
}

/** Lists the outputs that linkledger wrote in its directory. */
export const MANIFEST_FILE = '.linkledger-outputs';

const CHUNK_BYTES = 1024 * 1024;

/** Identifies a finished run. Null for any other, since two exports of an unfinished run differ. */
export function getRunKey({ run, state, startedAt }: { run: number; state: string; startedAt: string }): string | null {
  return state === 'finished' ? `${run}@${startedAt}` : null;
}

/** Returns undefined if `directory` has no readable manifest. Entries that name no output are dropped. */
export function readManifest(directory: string): ManifestEntry[] | undefined {
  try {
    const entries: ManifestEntry[] = JSON.parse(fs.readFileSync(join(directory, MANIFEST_FILE), 'utf8'));
    return entries.filter(({ name }) => isOutputName(name));
  } catch {
    return undefined;
  }
}

/** Replaces the manifest of `directory` atomically, through a file in `stagingDirectory`. */
export function writeManifest(directory: string, stagingDirectory: string, entries: ManifestEntry[]): void {
  const stagedPath = join(stagingDirectory, MANIFEST_FILE);
  fs.writeFileSync(stagedPath, `${JSON.stringify(entries)}\n`);
  fs.renameSync(stagedPath, join(directory, MANIFEST_FILE));
}

/** Whether the file at `path` is unchanged. Its checksum is computed only if its modification time differs. */
export function matchesFingerprint(path: string, stats: fs.Stats, { size, mtimeMs, checksum }: Fingerprint): boolean {
  return stats.size === size && (stats.mtimeMs === mtimeMs || computeFileChecksum(path) === checksum);
}

/** Returns the first `CHUNK_BYTES` of the file at `path` as UTF-8 text, without a byte-order mark. */
export function readFileStart(path: string): string {
  const [chunk] = readChunks(path);
  return new TextDecoder().decode(chunk);
}

/** Returns the CRC-32 of the file at `path`. */
export function computeFileChecksum(path: string): number {
  let checksum = 0;
  for (const chunk of readChunks(path)) checksum = crc32(chunk, checksum);
  return checksum;
}

/** Each chunk is valid until the next one is read. */
function* readChunks(path: string): Generator<Buffer> {
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  const descriptor = fs.openSync(path, 'r');
  try {
    for (let length = fs.readSync(descriptor, buffer); length > 0; length = fs.readSync(descriptor, buffer)) {
      yield buffer.subarray(0, length);
    }
  } finally {
    fs.closeSync(descriptor);
  }
}

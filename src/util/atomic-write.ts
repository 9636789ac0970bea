import { mkdirSync, renameSync, type WriteFileOptions, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A fixed name, so that the next write replaces what a killed process left. */
export const TEMPORARY_FILE = '.draft';

/** Writes `content` to `path`, creating its directory. A reader or a kill sees the old content or the new, never a part. */
export function writeFileAtomically(path: string, content: string | Uint8Array, options?: WriteFileOptions): void {
  const temporaryPath = join(dirname(path), TEMPORARY_FILE);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(temporaryPath, content, options);
  renameSync(temporaryPath, path);
}

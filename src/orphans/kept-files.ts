import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatPath } from '../file-sources/file-path.js';
import { writeFileAtomically } from '../util/atomic-write.js';
import { UsageError } from '../util/errors.js';
import type { KeepListMatcher } from './keep-list.js';

/**
 * The files that were ticked in the dashboard, as a JSON array of the paths that orphans.csv shows. It is beside the
 * ledger and not in it, because a run in progress holds the ledger's write lock.
 */
export const KEPT_FILES_FILE = 'kept-files.json';

/**
 * Returns the paths of the kept files of the job in `outputDirectory`.
 * @throws UsageError if their file is damaged, since ignoring it would report those files as orphans.
 */
export function readKeptPaths(outputDirectory: string): Set<string> {
  const path = join(outputDirectory, KEPT_FILES_FILE);
  if (!existsSync(path)) return new Set();
  try {
    const paths: unknown = JSON.parse(readFileSync(path, 'utf8'));
    if (Array.isArray(paths) && paths.every((item) => typeof item === 'string')) return new Set(paths);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  throw new UsageError(`${path} is not a JSON array of paths. Correct it, or delete it to keep no file.`);
}

/** Adds `filePath` to the kept files of the job in `outputDirectory`, or removes it. */
export function setPathKept(outputDirectory: string, filePath: string, isKept: boolean): void {
  const paths = readKeptPaths(outputDirectory);
  if (isKept) paths.add(filePath);
  else paths.delete(filePath);
  writeFileAtomically(join(outputDirectory, KEPT_FILES_FILE), `${JSON.stringify([...paths].sort(), null, 2)}\n`);
}

/** Extends `isInKeepList` to match the kept files of the job in `outputDirectory`, if the run has one. */
export function addKeptFiles(isInKeepList: KeepListMatcher, outputDirectory: string | undefined): KeepListMatcher {
  const keptPaths = outputDirectory === undefined ? new Set() : readKeptPaths(outputDirectory);
  if (keptPaths.size === 0) return isInKeepList;
  return (path, sourceRoot) => keptPaths.has(formatPath(path)) || isInKeepList(path, sourceRoot);
}

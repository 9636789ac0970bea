import { createHash } from 'node:crypto';
import { createDirectoryMatcher, getBasename } from './file-path.js';
import { createEmptyListing, type DirectoryListing, type FileSource } from './file-source.js';

export interface WalkOptions {
  /** The directories that an earlier walk left to list. Default: the root, `['']`. */
  readonly pending?: Iterable<string>;
  /** Patterns for `createDirectoryMatcher`. */
  readonly ignoreDirs?: readonly string[];
  /** The number of directories to list concurrently, if the server allows that many connections. Default: 4. */
  readonly concurrency?: number;
  readonly signal?: AbortSignal;
}

/** A listing whose subdirectories are those that the walk will enter. The walk never enters `links`. */
export interface WalkedDirectory extends DirectoryListing {
  readonly path: string;
  /**
   * FTP only, where a server may list a symlink as an ordinary directory. Directories that contain files and have the
   * same fingerprint may be one directory under two paths.
   */
  readonly fingerprint?: string | undefined;
}

interface WalkTask {
  readonly path: string;
  /** Only those that this walk listed; a resumed walk starts with none. */
  readonly ancestorFingerprints: readonly string[];
}

const MAX_DEPTH = 64;
/** Directories without files repeat in real trees, such as a cache's a/a/ to f/f/, so one repeat does not prove a loop. */
const MAX_REPEATS_WITHOUT_FILES = 3;

/**
 * Yields each directory of `source` once, before any of its subdirectories. To checkpoint a directory, remove its
 * `path` from the pending set and add its subdirectories.
 */
export async function* walkDirectories(source: FileSource, options: WalkOptions = {}): AsyncGenerator<WalkedDirectory> {
  const { pending = [''], ignoreDirs = [], concurrency = 4, signal } = options;
  const isIgnored = createDirectoryMatcher(ignoreDirs);
  const stack: WalkTask[] = Array.from(pending, (path) => ({ path, ancestorFingerprints: [] }));
  const inFlight = new Map<WalkTask, Promise<[WalkTask, WalkedDirectory]>>();
  for (;;) {
    signal?.throwIfAborted();
    for (const task of stack.splice(Math.max(0, stack.length - concurrency + inFlight.size))) {
      inFlight.set(
        task,
        listDirectory(source, task).then((directory) => [task, directory]),
      );
    }
    if (inFlight.size === 0) return;
    const [task, directory] = await raceWithSignal(inFlight.values(), signal);
    inFlight.delete(task);
    const subdirectories = directory.subdirectories.filter((path) => !isIgnored(path));
    const ancestorFingerprints = directory.fingerprint ? [...task.ancestorFingerprints, directory.fingerprint] : [];
    for (const path of subdirectories) stack.push({ path, ancestorFingerprints });
    yield { ...directory, subdirectories };
  }
}

async function listDirectory(source: FileSource, { path, ancestorFingerprints }: WalkTask): Promise<WalkedDirectory> {
  const skipDirectory = (reason: string): WalkedDirectory => ({ ...createEmptyListing(), path, errorMessage: reason });
  if (path.split('/').length > MAX_DEPTH) return skipDirectory(`The directory is more than ${MAX_DEPTH} levels deep.`);
  const listing = removeDuplicates(await source.list(path));
  const mayHideLinks = source.location.kind === 'ftp' || source.location.kind === 'ftps';
  const fingerprint = mayHideLinks ? computeFingerprint(listing) : undefined;
  const repeatCount = ancestorFingerprints.filter((ancestor) => ancestor === fingerprint).length;
  if (repeatCount > (listing.files.length > 0 ? 0 : MAX_REPEATS_WITHOUT_FILES)) {
    return skipDirectory(
      'The directory has the same entries as an ancestor, so it is probably a symbolic link that the server hides.',
    );
  }
  return { ...listing, path, fingerprint };
}

/** A directory that changes while it is read may return an entry twice. */
function removeDuplicates(listing: DirectoryListing): DirectoryListing {
  const dedupeByPath = <T extends { path: string }>(entries: T[]) => [
    ...new Map(entries.map((entry) => [entry.path, entry])).values(),
  ];
  return {
    files: dedupeByPath(listing.files),
    subdirectories: [...new Set(listing.subdirectories)],
    links: dedupeByPath(listing.links),
    errorMessage: listing.errorMessage,
  };
}

function computeFingerprint(listing: DirectoryListing): string {
  const lines = [
    ...listing.files.map(
      ({ path, size, modifiedMs, identity }) => `${getBasename(path)}/${size}/${modifiedMs}/${identity}`,
    ),
    ...listing.subdirectories.map(getBasename),
  ];
  return createHash('sha256').update(lines.sort().join('\0')).digest('base64url');
}

function raceWithSignal<T>(promises: Iterable<Promise<T>>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = () => reject(signal?.reason);
    signal?.addEventListener('abort', onAbort);
    Promise.race(promises)
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener('abort', onAbort));
  });
}

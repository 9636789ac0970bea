import { LRUCache } from 'lru-cache';
import { getBasename, getDirname } from '../../file-sources/file-path.js';
import type { FileEntry, FileSource, LinkEntry } from '../../file-sources/file-source.js';
import type { ListedFile } from '../../storage/files.js';

/** What a path holds. It is `unknown` if its directory cannot be listed completely. */
export type PathEntry = FileEntry | LinkEntry | 'directory' | 'absent' | 'unknown';

interface IndexedListing {
  entryByPath: Map<string, PathEntry>;
  isComplete: boolean;
}

/** The longest time for which a directory's listing is trusted to be current. */
const LISTING_TTL_MS = 10_000;
const MAX_CACHED_LISTINGS = 64;

/**
 * Reads the current state of paths. It uses directory listings, because every server supports them and their times
 * have the precision and time zone of the stored listing.
 */
export class SourceInspector {
  readonly #source: FileSource;
  readonly #listings: LRUCache<string, IndexedListing>;

  constructor(source: FileSource) {
    this.#source = source;
    this.#listings = new LRUCache({
      max: MAX_CACHED_LISTINGS,
      ttl: LISTING_TTL_MS,
      ignoreFetchAbort: true,
      fetchMethod: (directory) => this.#fetchListing(directory),
    });
  }

  /** Discards the cached listings. Call it to observe the effect of a change. */
  clearCache(): void {
    this.#listings.clear();
  }

  async readEntry(path: string): Promise<PathEntry> {
    const directory = getDirname(path);
    const { entryByPath, isComplete } = await this.#listings.forceFetch(directory);
    const entry = entryByPath.get(path);
    if (entry || isComplete) return entry ?? 'absent';
    const hasListableParent = directory !== '' && getBasename(directory) !== '..';
    return hasListableParent && (await this.readEntry(directory)) === 'absent' ? 'absent' : 'unknown';
  }

  /**
   * Returns why `file` is no longer the file that was listed, or undefined if it is unchanged.
   *
   * @param listedAt - The start of the run that listed it, in milliseconds since the Unix epoch.
   */
  async describeChange(file: ListedFile, listedAt: number): Promise<string | undefined> {
    const entry = await this.readEntry(file.path);
    if (entry === 'absent') return 'It no longer exists.';
    if (entry === 'unknown') return 'Its directory cannot be listed.';
    const isUnchanged = entry !== 'directory' && isSameEntry(file, entry) && !(await this.#isNewer(file, listedAt));
    return isUnchanged ? undefined : 'It has changed since it was listed.';
  }

  /** FTP's LIST gives times to the minute at best, so the exact time is requested too. */
  async #isNewer({ path, linkKind }: ListedFile, listedAt: number): Promise<boolean> {
    if (linkKind || !this.#source.hasLocalTimes?.()) return false;
    return ((await this.#source.readModifiedTime?.(path)) ?? 0) > listedAt;
  }

  async #fetchListing(directory: string): Promise<IndexedListing> {
    const { files, links, subdirectories, errorMessage } = await this.#source.list(directory);
    const entryByPath = new Map<string, PathEntry>(subdirectories.map((path) => [path, 'directory']));
    for (const entry of [...files, ...links]) entryByPath.set(entry.path, entry);
    // An FTP source lists a symlink to a directory as that one link, without the directory's entries.
    const isHiddenLink = entryByPath.has(directory);
    return { entryByPath, isComplete: errorMessage === undefined && !isHiddenLink };
  }
}

function isSameEntry(file: ListedFile, entry: FileEntry | LinkEntry): boolean {
  if ('kind' in entry) return file.linkKind !== null && (entry.text ?? null) === file.linkText;
  return file.linkKind === null && (entry.size ?? null) === file.size && (entry.modifiedMs ?? null) === file.modifiedMs;
}

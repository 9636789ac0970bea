import { LRUCache } from 'lru-cache';
import type { Result, Suggestion } from '../model/result.js';
import { PromiseCache } from '../util/promise-cache.js';

/** The number of directories that are checked on one origin, besides its root. */
export const MAX_DIRECTORIES_PER_ORIGIN = 40;
/** Only this many leading segments are tried, so that one very deep URL cannot use up the limit of its origin. */
const MAX_PARENT_DEPTH = 8;
const MAX_CACHED_DIRECTORIES = 20_000;
const MAX_TRACKED_ORIGINS = 10_000;
/** After one of these reasons, each further request would add retries to a server that is already in difficulty. */
const OVERLOAD_REASONS: readonly Result['reason'][] = ['rate_limited', 'unavailable', 'timeout', 'unreachable'];

/** Returns true if `result` says that the server has no such page. */
export function isMissingPage({ reason, status }: Pick<Result, 'reason' | 'status'>): boolean {
  // A missing FTP path has no HTTP status.
  return reason === 'soft_404' || (reason === 'http_error' && (status === 404 || status === 410 || status === null));
}

/** Finds the nearest working directory above a missing page. Each directory is checked at most once. */
export class ParentPageFinder {
  readonly #isWorkingByDirectory = new PromiseCache<boolean>({ maxSize: MAX_CACHED_DIRECTORIES });
  readonly #requestCountByOrigin = new LRUCache<string, number>({ max: MAX_TRACKED_ORIGINS });

  /** Returns undefined if no parent of `url` works. `checkUrl` makes the request for a directory that is not cached. */
  async findParentPage(url: URL, checkUrl: (url: string) => Promise<Result>): Promise<Suggestion | undefined> {
    const { origin } = url;
    let isNearest = true;
    for (const path of listParentPaths(url)) {
      const directoryUrl = origin + path;
      const isCached = this.#isWorkingByDirectory.has(directoryUrl);
      if (!isCached && !this.#reserveRequest(origin, path)) {
        isNearest = false;
        continue;
      }
      const isWorking = await this.#isWorkingByDirectory.get(directoryUrl, async () => {
        const { verdict, reason } = await checkUrl(directoryUrl);
        if (OVERLOAD_REASONS.includes(reason)) this.#requestCountByOrigin.set(origin, Number.POSITIVE_INFINITY);
        return verdict === 'ok';
      });
      if (!isWorking) continue;
      const description = `is ${isNearest ? 'the nearest' : 'a'} working parent page`;
      return { url: directoryUrl, description: path === '/' ? `${description}, the front page` : description };
    }
    return undefined;
  }

  /** Returns false if `origin` has reached its limit. The root is exempt, since it serves every remaining row. */
  #reserveRequest(origin: string, path: string): boolean {
    const requestCount = this.#requestCountByOrigin.get(origin) ?? 0;
    if (path === '/') return Number.isFinite(requestCount);
    if (requestCount >= MAX_DIRECTORIES_PER_ORIGIN) return false;
    this.#requestCountByOrigin.set(origin, requestCount + 1);
    return true;
  }
}

/** Returns the directories above `url`, the nearest first. With a query, a directory is its own first parent. */
function listParentPaths({ pathname, search }: URL): string[] {
  const segments = (search ? pathname : pathname.replace(/\/$/, ''))
    .split('/')
    .slice(0, -1)
    .slice(0, MAX_PARENT_DEPTH + 1);
  return segments.map((_, index) => `${segments.slice(0, index + 1).join('/')}/`).reverse();
}

import { posix } from 'node:path';
import { LRUCache } from 'lru-cache';
import { getBasename, normalizeForComparison, pathFromUrl, pathToUrl } from '../../file-sources/file-path.js';
import type { Mount } from '../../file-sources/mounts.js';
import type { AccessLogRecord, FileHits } from '../../storage/access-logs.js';
import type { ListedFile } from '../../storage/files.js';
import { FileIndex } from '../file-index.js';
import { UrlMatcher } from '../url-matcher.js';
import type { LoggedRequest } from './line-parser.js';
import { readAccessLog } from './log-reader.js';
import { isPagePath, isSafeToCrawl, selectRoutingQuery, toPageUrl } from './logged-pages.js';

/** What the access logs show about the listed files. */
export interface AccessLogEvidence extends AccessLogRecord {
  /** The files that a client other than a search bot received. */
  visitedPaths: Set<string>;
  /** The files that a request may have been for, such as one that a query names. */
  candidatePaths: Set<string>;
  /** Successful URLs that are neither a page nor a listed file, such as generated thumbnails. */
  unmatchedUrls: Set<string>;
}

export interface HitCounterOptions {
  origin: string;
  files: readonly ListedFile[];
  mounts: readonly Mount[];
  /** Receives the URLs of logged pages. A URL may be repeated. */
  onPages(urls: string[]): void;
  signal: AbortSignal;
}

interface ResolvedPath {
  /** The file that serves the path, and the symlinks that lead to it. */
  servedPaths: string[];
  /** Other files that may serve it. */
  alternativePaths: string[];
  isPage: boolean;
  /** The percent-encoded path. */
  encodedPath: string;
}

/** The size limit of `unmatchedUrls`. */
export const MAX_UNMATCHED_URLS = 200_000;
const CACHE_OPTIONS = {
  max: 50_000,
  maxSize: 8_000_000,
  sizeCalculation: (_: unknown, key: string) => key.length + 1,
};
const OWN_USER_AGENT = /linkledger/i;
const SEARCH_BOT =
  /(?<!cu)bot\b|crawler|spider|slurp|googleother|yandex\w*\/\d\.\d;|bingpreview|archiver|externalagent/i;
const FILE_NAME_IN_QUERY = /\.[a-z]\w{1,4}(?:&|$)/i;

/**
 * Reads the logs at `logPaths` and counts the successful requests for each listed file. Memory depends on the size of
 * the listing, and not on that of the logs.
 *
 * @throws {UsageError} If a log cannot be read, or has no readable line.
 */
export async function countHits(logPaths: readonly string[], options: HitCounterOptions): Promise<AccessLogEvidence> {
  const counter = new HitCounter(options);
  for (const logPath of new Set(logPaths)) {
    for await (const { requests, unreadableLineCount } of readAccessLog(logPath)) {
      options.signal.throwIfAborted();
      counter.evidence.totals.unreadableLines += unreadableLineCount;
      const pageUrls = requests.flatMap((request) => counter.addRequest(request) ?? []);
      if (pageUrls.length > 0) options.onPages(pageUrls);
    }
  }
  return counter.evidence;
}

class HitCounter {
  readonly evidence: AccessLogEvidence = {
    totals: { requests: 0, unreadableLines: 0, firstRequestMs: null, lastRequestMs: null },
    hitsByPath: new Map(),
    visitedPaths: new Set(),
    candidatePaths: new Set(),
    unmatchedUrls: new Set(),
  };
  readonly #origin: string;
  readonly #index: FileIndex;
  readonly #urlMatcher: UrlMatcher;
  readonly #resolvedPaths = new LRUCache<string, ResolvedPath>(CACHE_OPTIONS);
  readonly #recentPageTargets = new LRUCache<string, true>(CACHE_OPTIONS);

  constructor({ origin, files, mounts }: HitCounterOptions) {
    this.#origin = origin;
    this.#index = new FileIndex(files);
    this.#urlMatcher = new UrlMatcher(this.#index, mounts);
  }

  /** Records `request`. Returns the URL to crawl if it is for a page that was not requested recently. */
  addRequest(request: LoggedRequest): string | undefined {
    const { method = 'GET', target, status, userAgent = '' } = request;
    const { candidatePaths, unmatchedUrls } = this.evidence;
    if (status !== undefined) this.#addToTotals(request);
    const isFailure = status !== undefined && status !== 304 && (status < 200 || status >= 300);
    if (isFailure || OWN_USER_AGENT.test(userAgent)) return undefined;

    const queryIndex = target.indexOf('?');
    const query = queryIndex < 0 ? '' : target.slice(queryIndex);
    const resolved = this.#resolvePath(target.slice(0, target.length - query.length));
    for (const path of resolved.alternativePaths) candidatePaths.add(path);
    for (const path of this.#findFilesInQuery(target, query)) candidatePaths.add(path);
    for (const path of resolved.servedPaths) {
      if (status === undefined) candidatePaths.add(path);
      else this.#addHit(path, request);
    }
    if (!resolved.isPage && resolved.servedPaths.length === 0 && unmatchedUrls.size < MAX_UNMATCHED_URLS) {
      unmatchedUrls.add(this.#origin + resolved.encodedPath);
    }
    if (!resolved.isPage || status === undefined || method !== 'GET') return undefined;
    const pageTarget = resolved.encodedPath + selectRoutingQuery(query);
    if (this.#recentPageTargets.has(pageTarget) || !isSafeToCrawl(this.#origin + resolved.encodedPath + query)) {
      return undefined;
    }
    this.#recentPageTargets.set(copyString(pageTarget), true);
    return toPageUrl(this.#origin + pageTarget);
  }

  #addToTotals({ timeMs }: LoggedRequest): void {
    const { totals } = this.evidence;
    totals.requests++;
    if (timeMs === undefined) return;
    totals.firstRequestMs = Math.min(totals.firstRequestMs ?? timeMs, timeMs);
    totals.lastRequestMs = Math.max(totals.lastRequestMs ?? timeMs, timeMs);
  }

  #addHit(path: string, { timeMs, userAgent = '' }: LoggedRequest): void {
    const { hitsByPath, visitedPaths } = this.evidence;
    const hits: FileHits = hitsByPath.get(path) ?? { count: 0, lastHitMs: null };
    if (hits.count++ === 0) hitsByPath.set(path, hits);
    if (timeMs !== undefined) hits.lastHitMs = Math.max(hits.lastHitMs ?? timeMs, timeMs);
    if (!visitedPaths.has(path) && !SEARCH_BOT.test(userAgent)) visitedPaths.add(path);
  }

  #resolvePath(loggedPath: string): ResolvedPath {
    const cached = this.#resolvedPaths.get(loggedPath);
    if (cached) return cached;
    const rawPath = copyString(loggedPath);
    const decodedPath = pathFromUrl(rawPath);
    // IIS and nginx's `$uri` log a decoded path, IIS with `+` for a space. CloudFront encodes a path twice.
    const variants = new Set([decodedPath, decodedPath.replaceAll('+', ' '), pathFromUrl(decodedPath), rawPath]);
    const matches = [...variants].map((path) => ({ path, ...this.#urlMatcher.match(toSitePath(path)) }));
    const match = matches.find(({ files }) => files.length > 0);
    const servedPaths = match ? [...new Set([...match.files.slice(0, 1), ...match.symlinks])] : [];
    const resolved: ResolvedPath = {
      servedPaths,
      alternativePaths: matches
        .flatMap(({ files, symlinks }) => [...files, ...symlinks])
        .filter((path) => !servedPaths.includes(path)),
      isPage: isPagePath(decodedPath, match !== undefined),
      encodedPath: pathToUrl(match?.path ?? decodedPath),
    };
    this.#resolvedPaths.set(rawPath, resolved);
    return resolved;
  }

  /** Returns the files that the `query` of `target` may name, as in `?file=report.pdf`. */
  #findFilesInQuery(target: string, query: string): string[] {
    if (!FILE_NAME_IN_QUERY.test(query)) return [];
    // In a log of decoded paths, the question mark may be part of a file's name.
    return [target, ...query.split(/[?&=]/)].flatMap((value) => {
      const names = [value, value.replaceAll('+', ' ')].map((text) => getBasename(pathFromUrl(text)));
      return names.flatMap((name) => (name.includes('.') ? this.#index.byName.get(normalizeForComparison(name)) : []));
    });
  }
}

/** Resolves dot segments, and removes leading, trailing and repeated slashes. */
function toSitePath(path: string): string {
  return posix.normalize(path).replace(/^\/|\/$/g, '');
}

/** V8 keeps a whole chunk of the log in memory for as long as a substring of it is referenced. */
function copyString(text: string): string {
  return Buffer.from(text).toString();
}

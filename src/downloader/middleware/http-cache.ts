import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { HttpHeaders, HttpRequest, HttpResponse, HttpResult, RequestHandler } from '../../model/http.js';
import type { PageHead, SerializedPage } from '../../model/page.js';
import { VERSION } from '../../util/package.js';
import { mergeHeaders } from '../transport/request-message.js';

/** Sends `request` through `send`, as a conditional request if an earlier run stored the page. */
export type HttpCacheMiddleware = (request: HttpRequest, send: RequestHandler) => Promise<HttpResult>;

/** The pages that earlier runs stored. */
export interface HttpCacheStore {
  findLatest(url: string): StoredPage | undefined;
}

interface StoredPage {
  /** The validators: `etag` and `last-modified`. */
  headers: HttpHeaders;
  /** The serialized `CacheEntry`, from `createCacheEntry`. */
  cacheEntry?: string | undefined;
  /** Path of the `--save-pages` file, relative to the output directory. */
  savedPath?: string | undefined;
  read(): SerializedPage;
}

/** What is stored with a page so that a 304 can be expanded to the response that a 200 would have given. */
interface CacheEntry extends Pick<HttpResponse, 'head' | 'extracted'> {
  /** Hash of the program version and of the settings with which the page was parsed. */
  settingsHash: string;
  contentType: string | undefined;
  robotsHeader: string | undefined;
  savedFileBytes: number | undefined;
}

/** The JSON in the column `pages.receipt`. Its keys are part of the ledger format. */
interface StoredCacheEntry {
  recipe: string;
  contentType: string | undefined;
  robotsTag: string | undefined;
  head: Record<string, unknown> | undefined;
  extracted: Record<string, string> | undefined;
  bytes: number | undefined;
}

/** The key in `StoredCacheEntry.head` of each field of `PageHead`. */
const STORED_HEAD_KEYS: Record<keyof PageHead, string> = {
  title: 'title',
  heading: 'heading',
  refreshUrl: 'refreshUrl',
  isScriptShell: 'isScriptShell',
  isScriptRedirect: 'isScriptRedirect',
  hasScript: 'hasScript',
  isLoginForm: 'isLoginForm',
  isEmpty: 'isEmpty',
  isCookieChallenge: 'isCookieChallenge',
  hasPasswordField: 'hasPasswordField',
  hasMainPasswordField: 'hasMainPasswordField',
  submitLabel: 'submitLabel',
  isConsentForm: 'isConsentForm',
  isShort: 'isShort',
  isLong: 'isLong',
  bodyFormat: 'bodyFormat',
};
const HEAD_FIELDS_BY_STORED_KEY = Object.fromEntries(
  Object.entries(STORED_HEAD_KEYS).map(([field, storedKey]) => [storedKey, field]),
);

/** The statuses that servers send when they mishandle a conditional request. */
const CONDITIONAL_ERROR_STATUSES = [400, 412, 500, 501];
/** Last-Modified counts whole seconds, so a page younger than this could change again and keep its date. */
const MIN_LAST_MODIFIED_AGE_MS = 2000;

/** Revalidates the pages in `cache` with conditional requests, and expands a 304 to a 200 with the stored content. */
export function createHttpCacheMiddleware(cache: HttpCache): HttpCacheMiddleware {
  return async (request, send) => {
    const cached = request.bodyMode === 'page' && request.method === 'GET' ? cache.find(request.url.href) : undefined;
    if (!cached) return send(request);
    const { page, entry } = cached;

    const conditionalHeaders = createConditionalHeaders(page.headers);
    const result = await send({ ...request, headers: mergeHeaders(request.headers, conditionalHeaders) });
    if (result.kind !== 'response') return result;
    if (CONDITIONAL_ERROR_STATUSES.includes(result.status)) return send(request);
    if (result.status !== 304) return result;
    // X-Robots-Tag can change while the file does not.
    if (result.headers['x-robots-tag'] !== entry.robotsHeader) return send(request);
    return {
      ...result,
      status: 200,
      isTruncated: false,
      headers: { ...result.headers, ...page.headers, 'content-type': entry.contentType },
      head: entry.head,
      extracted: entry.extracted,
      page: page.read(),
      reused: { cacheEntry: page.cacheEntry, savedPath: page.savedPath },
    };
  };
}

/** Creates the cache entries of this run's pages, and finds those of earlier runs that are still usable. */
export class HttpCache {
  readonly #store: HttpCacheStore;
  readonly #outputDirectory: string;
  readonly #settingsHash: string;

  /** @param parseSettings Every setting that affects what is extracted from a page, as a JSON value. */
  constructor(store: HttpCacheStore, outputDirectory: string, parseSettings: unknown) {
    this.#store = store;
    this.#outputDirectory = outputDirectory;
    this.#settingsHash = createHash('sha256')
      .update(JSON.stringify([VERSION, parseSettings]))
      .digest('base64url')
      .slice(0, 8);
  }

  /** Returns the serialized entry to store with the page, or undefined if `response` is not cacheable. */
  createCacheEntry(response: HttpResponse): string | undefined {
    const { status, headers, head, extracted, body, isTruncated, hasMalformedHeaders, reused } = response;
    if (reused) return reused.cacheEntry;
    if (status !== 200 || isTruncated || hasMalformedHeaders || !hasReliableValidator(headers)) return undefined;
    // A page with a meta refresh may set a cookie for its target, which a 304 would not.
    if (head?.refreshUrl) return undefined;
    return serializeEntry({
      settingsHash: this.#settingsHash,
      contentType: headers['content-type'],
      robotsHeader: headers['x-robots-tag'],
      head,
      extracted,
      savedFileBytes: body?.length,
    });
  }

  /** Returns the stored page of `url`, unless it was parsed with other settings or its saved file has changed. */
  find(url: string): { page: StoredPage; entry: CacheEntry } | undefined {
    const page = this.#store.findLatest(url);
    if (page?.cacheEntry === undefined) return undefined;
    const entry = parseEntry(page.cacheEntry);
    if (entry.settingsHash !== this.#settingsHash) return undefined;
    if (page.savedPath === undefined) return { page, entry };
    const savedFile = statSync(join(this.#outputDirectory, page.savedPath), { throwIfNoEntry: false });
    return savedFile && savedFile.size === entry.savedFileBytes ? { page, entry } : undefined;
  }
}

function hasReliableValidator({ etag, 'last-modified': lastModified = '' }: HttpHeaders): boolean {
  const isRepeated = `${etag}${lastModified}`.includes('\n');
  return !isRepeated && (Boolean(etag) || Date.now() - Date.parse(lastModified) >= MIN_LAST_MODIFIED_AGE_MS);
}

function createConditionalHeaders({ etag, 'last-modified': lastModified }: HttpHeaders): string[] {
  return [...(etag ? ['if-none-match', etag] : []), ...(lastModified ? ['if-modified-since', lastModified] : [])];
}

function serializeEntry(entry: CacheEntry): string {
  const stored: StoredCacheEntry = {
    recipe: entry.settingsHash,
    contentType: entry.contentType,
    robotsTag: entry.robotsHeader,
    head: entry.head && renameKeys(entry.head, STORED_HEAD_KEYS),
    extracted: entry.extracted,
    bytes: entry.savedFileBytes,
  };
  return JSON.stringify(stored);
}

function parseEntry(json: string): CacheEntry {
  const stored: StoredCacheEntry = JSON.parse(json);
  return {
    settingsHash: stored.recipe,
    contentType: stored.contentType,
    robotsHeader: stored.robotsTag,
    head: stored.head && (renameKeys(stored.head, HEAD_FIELDS_BY_STORED_KEY) as unknown as PageHead),
    extracted: stored.extracted,
    savedFileBytes: stored.bytes,
  };
}

function renameKeys(source: object, newKeys: Record<string, string>): Record<string, unknown> {
  const renamed: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(source)) renamed[newKeys[key] ?? key] = value;
  return renamed;
}

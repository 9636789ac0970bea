import type { Statement } from 'better-sqlite3';
import { LRUCache } from 'lru-cache';
import type { HttpHeaders } from '../model/http.js';
import type { Destination, Link, SerializedPage } from '../model/page.js';
import type { LedgerDatabase } from './ledger.js';
import type { UrlStore } from './urls.js';

/** A parsed page with the metadata of its response. */
export interface FetchedPage {
  page: SerializedPage;
  headers: HttpHeaders;
  isPrivate: boolean;
  isTruncated: boolean;
  savedPath?: string | undefined;
  cacheEntry?: string | undefined;
}

/** The fields of a page that a crawl needs to follow its links. */
export interface PageLinks {
  targetIds: number[];
  unfetched: number[];
  destinations: [target: number, destination: Destination][];
  nofollow: boolean;
  isPrivate: boolean;
  isTruncated: boolean;
}

type PageLinksRow = [string, string, number, number, number, string];

interface PageHeaderRow {
  id: number;
  run: number;
  etag: string | null;
  lastModified: string | null;
  savedPath: string | null;
  cacheEntry: string | null;
  isPrivate: number;
  isTruncated: number;
}

/** Each string is JSON. */
type PageContentRow = [string, number, string, string, string, string, string, string];

/** A page that an earlier run stored. `read` loads its content on demand. */
export interface CachedPage extends Omit<FetchedPage, 'page'> {
  runId: number;
  read(): SerializedPage;
}

const MAX_CACHED_URLS = 50_000;

const INSERT_PAGE_SQL = `
INSERT OR IGNORE INTO pages (run, address_id, etag, last_modified, saved_path, receipt, is_private, is_cut, facts, targets,
  unfetched, mentions, anchors, links, destinations)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;

const FROM_PAGE_SQL = 'FROM pages WHERE run = ? AND address_id = ?';

// `octet_length` does not read the text, so most comparisons are cheap.
const SAME_LINKS_SQL = `
SELECT 1 FROM pages own CROSS JOIN json_each(@urls) CROSS JOIN addresses a ON a.url = value
CROSS JOIN pages other ON other.run = own.run AND other.address_id = a.id
WHERE own.run = @runId AND own.address_id = @urlId
  AND iif(octet_length(own.links) = octet_length(other.links), own.links = other.links, 0)`;

const LATEST_PAGE_SQL = `
SELECT p.id, run, etag, last_modified AS lastModified, saved_path AS savedPath, receipt AS cacheEntry,
  is_private AS isPrivate, is_cut AS isTruncated
FROM addresses a CROSS JOIN pages p ON p.run IN (SELECT id FROM runs WHERE id < ?) AND p.address_id = a.id
WHERE a.url = ? ORDER BY p.run DESC LIMIT 1`;

const PAGE_CONTENT_SQL = `
SELECT facts, facts ->> 'nofollow' AS nofollow, targets, unfetched, mentions, anchors, links, destinations
FROM pages WHERE id = ?`;

/** Stores the pages that one run has parsed. */
export class PageStore {
  readonly #runId: number;
  readonly #insert: Statement;
  readonly #insertReferrers: Statement;
  readonly #deleteReferrers: Statement;
  readonly #delete: Statement;
  readonly #selectTargets: Statement<[number, number], PageLinksRow>;
  readonly #selectLinks: Statement<[number, number], string>;
  readonly #selectSameLinks: Statement<[object]>;
  readonly #urlStore: UrlStore;
  /** Read with `peek`: maintaining the LRU order costs more than looking up a few evicted URLs. */
  readonly #urlIdCache = new LRUCache<string, number>({ max: MAX_CACHED_URLS });
  /** A crawl follows a page's links right after storing it, so caching the last page saves a query. */
  #lastAdded: { urlId: number; links: PageLinks } | undefined;

  constructor(db: LedgerDatabase, runId: number, urlStore: UrlStore) {
    this.#runId = runId;
    this.#urlStore = urlStore;
    this.#insert = db.prepare(INSERT_PAGE_SQL);
    this.#insertReferrers = db.prepare('INSERT INTO referrers (rowid, targets) VALUES (?, ?)');
    this.#deleteReferrers = db.prepare(
      `INSERT INTO referrers (referrers, rowid, targets) SELECT 'delete', id, targets ${FROM_PAGE_SQL}`,
    );
    this.#delete = db.prepare(`DELETE ${FROM_PAGE_SQL}`);
    this.#selectTargets = db
      .prepare<[number, number], PageLinksRow>(
        `SELECT targets, unfetched, facts ->> 'nofollow', is_private, is_cut, destinations ${FROM_PAGE_SQL}`,
      )
      .raw();
    this.#selectSameLinks = db.prepare(SAME_LINKS_SQL);
    this.#selectLinks = db.prepare<[number, number], string>(`SELECT links ${FROM_PAGE_SQL}`).pluck();
  }

  /** Stores a page, unless `urlId` already has one in this run. */
  add(urlId: number, { page, headers, isPrivate, isTruncated, savedPath, cacheEntry }: FetchedPage): void {
    const targetIds = page.targets.map((url) => this.#urlIdCache.peek(url) ?? this.#cacheUrlId(url));
    const targets = JSON.stringify(targetIds);
    const { unfetched, nofollow, destinations = [] } = page;
    const { changes, lastInsertRowid } = this.#insert.run(
      this.#runId,
      urlId,
      headers.etag ?? null,
      headers['last-modified'] ?? null,
      savedPath ?? null,
      cacheEntry ?? null,
      Number(isPrivate),
      Number(isTruncated),
      page.metadata,
      targets,
      JSON.stringify(page.unfetched),
      page.pathReferences,
      page.anchors,
      page.links,
      JSON.stringify(destinations),
    );
    if (changes === 0) return;
    this.#insertReferrers.run(lastInsertRowid, targets);
    this.#lastAdded = { urlId, links: { targetIds, unfetched, destinations, nofollow, isPrivate, isTruncated } };
  }

  /** Deletes the page of `urlId`, so that another can be added. */
  remove(urlId: number): void {
    this.#deleteReferrers.run(this.#runId, urlId);
    this.#delete.run(this.#runId, urlId);
    this.#lastAdded = undefined;
  }

  getLinks(urlId: number): PageLinks | undefined {
    if (this.#lastAdded?.urlId === urlId) return this.#lastAdded.links;
    const row = this.#selectTargets.get(this.#runId, urlId);
    if (!row) return undefined;
    const [targets, unfetched, nofollow, isPrivate, isTruncated, destinations] = row;
    return {
      targetIds: JSON.parse(targets),
      unfetched: JSON.parse(unfetched),
      destinations: JSON.parse(destinations),
      nofollow: nofollow === 1,
      isPrivate: isPrivate === 1,
      isTruncated: isTruncated === 1,
    };
  }

  getAllLinks(urlId: number): Link[] {
    return JSON.parse(this.#selectLinks.get(this.#runId, urlId) ?? '[]');
  }

  /** Whether the page of `urlId` has the same links, ignoring their target URLs, as a page at one of `urls`. */
  hasSameLinksAsAny(urlId: number, urls: readonly string[]): boolean {
    return this.#selectSameLinks.get({ runId: this.#runId, urlId, urls: JSON.stringify(urls) }) !== undefined;
  }

  #cacheUrlId(url: string): number {
    const id = this.#urlStore.getOrCreateId(url);
    // Copied, because `url` may be a sliced string that retains its whole page.
    this.#urlIdCache.set(Buffer.from(url).toString(), id);
    return id;
  }
}

/** Reads the pages that were stored by the runs before `runId`. */
export class CachedPageStore {
  readonly #runId: number;
  readonly #selectLatest: Statement<[number, string], PageHeaderRow>;
  readonly #selectContent: Statement<[number], PageContentRow>;
  readonly #urlCache: LRUCache<number, string>;

  constructor(db: LedgerDatabase, runId: number, urlStore: UrlStore) {
    this.#runId = runId;
    this.#selectLatest = db.prepare(LATEST_PAGE_SQL);
    this.#selectContent = db.prepare<[number], PageContentRow>(PAGE_CONTENT_SQL).raw();
    this.#urlCache = new LRUCache({ max: MAX_CACHED_URLS, memoMethod: (id) => urlStore.getUrl(id) });
  }

  /** Returns the most recently stored page at `url`. */
  findLatest(url: string): CachedPage | undefined {
    const row = this.#selectLatest.get(this.#runId, url);
    if (!row) return undefined;
    return {
      runId: row.run,
      headers: { etag: row.etag ?? undefined, 'last-modified': row.lastModified ?? undefined },
      isPrivate: row.isPrivate === 1,
      isTruncated: row.isTruncated === 1,
      savedPath: row.savedPath ?? undefined,
      cacheEntry: row.cacheEntry ?? undefined,
      read: () => this.#readContent(row.id),
    };
  }

  #readContent(pageId: number): SerializedPage {
    const row = this.#selectContent.get(pageId);
    if (!row) throw new Error(`No row in table pages has id ${pageId}.`);
    const [metadata, nofollow, targets, unfetched, pathReferences, anchors, links, destinations] = row;
    const targetIds: number[] = JSON.parse(targets);
    return {
      metadata: metadata,
      nofollow: nofollow === 1,
      targets: targetIds.map((id) => this.#urlCache.get(id) ?? this.#urlCache.memo(id)),
      unfetched: JSON.parse(unfetched),
      pathReferences,
      anchors,
      links,
      destinations: JSON.parse(destinations),
    };
  }
}

/**
 * Returns a function that tells whether `urlId` may be saved at `path`. The first URL to request a path owns it in
 * every run. Paths are compared as on Windows and macOS. A path with no owner is refused if `isOccupied` returns true.
 */
export function createSavedPathRegistry(
  db: LedgerDatabase,
): (urlId: number, path: string, isOccupied: () => boolean) => boolean {
  const selectOwner = db.prepare<[string], number>('SELECT address_id FROM saved_paths WHERE path = ?').pluck();
  const insertOwner = db.prepare('INSERT INTO saved_paths (path, address_id) VALUES (?, ?)');
  return (urlId, path, isOccupied) => {
    const key = path.normalize().toUpperCase().toLowerCase();
    const ownerId = selectOwner.get(key);
    if (ownerId !== undefined) return ownerId === urlId;
    if (isOccupied()) return false;
    insertOwner.run(key, urlId);
    return true;
  };
}

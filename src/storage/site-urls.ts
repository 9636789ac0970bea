import type { Statement } from 'better-sqlite3';
import { LRUCache } from 'lru-cache';
import type { Destination } from '../model/page.js';
import type { LedgerDatabase } from './ledger.js';
import type { SqliteTaskQueue } from './task-queue.js';
import type { TransactionBatcher } from './transaction-batcher.js';

/** The state of a URL on one site. schema/format-1.ts describes the columns under `members`; flags are 0 or 1. */
export interface SiteUrl {
  readonly siteId: number;
  readonly id: number;
  depth: number | null;
  isInternal: number;
  isAccepted: number;
  hasFollowedLinks: number;
  inSitemap: number;
  isTrusted: number;
  outLinks: number;
  destination: Destination | null;
  referrerId: number | null;
  /** Not stored: a filter rejects the URL itself, so other links to it need no filtering. */
  isRejected: number;
  /** Not stored: the inbound links that the next commit adds. */
  newInLinks: number;
}

const MAX_CACHED_URLS = 50_000;

const SITE_URL_SQL = `
SELECT site_id AS siteId, address_id AS id, depth, internal AS isInternal, admitted AS isAccepted,
  walked AS hasFollowedLinks, in_sitemap AS inSitemap, trusted AS isTrusted,
  out_links AS outLinks, destination, referrer_id AS referrerId, 0 AS isRejected, 0 AS newInLinks
FROM members WHERE site_id = ? AND address_id = ?`;

const UPSERT_SITE_URL_SQL = `
INSERT INTO members (site_id, address_id, depth, internal, admitted, walked, in_sitemap, trusted, out_links,
  destination, referrer_id)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET depth = excluded.depth, internal = excluded.internal, admitted = excluded.admitted,
  walked = excluded.walked, in_sitemap = excluded.in_sitemap, trusted = excluded.trusted, out_links = excluded.out_links,
  destination = excluded.destination, referrer_id = excluded.referrer_id`;

// The start URL of a site without a root has a task of its own.
const ACCEPTED_URL_IDS_SQL = `
SELECT address_id FROM members JOIN sites ON sites.id = site_id WHERE run = @runId AND admitted
  AND address_id NOT IN (SELECT start_id FROM sites WHERE run = @runId AND root IS NULL)`;

const PENDING_URL_SQL = `
SELECT 1 FROM members m WHERE site_id = ? AND admitted
  AND NOT EXISTS (SELECT 1 FROM results r WHERE run = ? AND r.address_id = m.address_id)`;

// The run's sites have the highest ids, so the index skips the sites of earlier runs.
const ACCEPTING_SITE_IDS_SQL = 'SELECT site_id FROM members WHERE address_id = ? AND admitted = 1 AND site_id >= ?';

/** Stores the URLs discovered on each site of one run: the exact seen-set, behind a cache. */
export class SiteUrlStore {
  readonly #runId: number;
  readonly #select: Statement<[number, number], SiteUrl>;
  readonly #upsert: Statement;
  readonly #delete: Statement<[number, number]>;
  readonly #selectAcceptingSites: Statement<[number, number], number>;
  readonly #selectPendingUrl: Statement<[number, number]>;
  /** Keyed by URL id alone. Sites rarely share a URL, and the other site's row is then read from the database. */
  readonly #cache = new LRUCache<number, SiteUrl>({ max: MAX_CACHED_URLS });
  #urlsWithNewInLinks: SiteUrl[] = [];
  #firstSiteId = 0;
  #hasOneSite = false;

  constructor(db: LedgerDatabase, runId: number, transactions: TransactionBatcher) {
    this.#runId = runId;
    this.#select = db.prepare(SITE_URL_SQL);
    this.#upsert = db.prepare(UPSERT_SITE_URL_SQL);
    this.#delete = db.prepare('DELETE FROM members WHERE site_id = ? AND address_id = ?');
    this.#selectAcceptingSites = db.prepare<[number, number], number>(ACCEPTING_SITE_IDS_SQL).pluck();
    this.#selectPendingUrl = db.prepare(PENDING_URL_SQL);
    const addInLinks = db.prepare('UPDATE members SET in_links = in_links + ? WHERE site_id = ? AND address_id = ?');
    transactions.beforeCommit(() => {
      for (const siteUrl of this.#urlsWithNewInLinks) {
        addInLinks.run(siteUrl.newInLinks, siteUrl.siteId, siteUrl.id);
        siteUrl.newInLinks = 0;
      }
      this.#urlsWithNewInLinks = [];
    });
  }

  get(siteId: number, id: number): SiteUrl | undefined {
    const cached = this.#cache.peek(id);
    if (cached?.siteId === siteId) return cached;
    const siteUrl = this.#select.get(siteId, id);
    if (siteUrl) this.#cache.set(id, siteUrl);
    return siteUrl;
  }

  save(siteUrl: SiteUrl): void {
    const {
      siteId,
      id,
      depth,
      isInternal,
      isAccepted,
      hasFollowedLinks,
      inSitemap,
      isTrusted,
      outLinks,
      destination,
      referrerId,
    } = siteUrl;
    this.#upsert.run(
      siteId,
      id,
      depth,
      isInternal,
      isAccepted,
      hasFollowedLinks,
      inSitemap,
      isTrusted,
      outLinks,
      destination,
      referrerId,
    );
    this.#cache.set(id, siteUrl);
  }

  remove(siteId: number, id: number): void {
    this.#delete.run(siteId, id);
    this.#cache.delete(id);
  }

  /** Counts one inbound link. The count is written at the next commit. */
  addInLink(siteUrl: SiteUrl): void {
    if (siteUrl.newInLinks++ === 0) this.#urlsWithNewInLinks.push(siteUrl);
  }

  /** Sets the run's sites. With only one, finding the sites that accept a URL needs no query. */
  setSites(siteIds: readonly number[]): void {
    this.#firstSiteId = siteIds.reduce((first, id) => Math.min(first, id));
    this.#hasOneSite = siteIds.length === 1;
  }

  /** Returns the ids of the sites that have accepted URL `id` for checking. */
  getAcceptingSiteIds(id: number): number[] {
    const siteId = this.#firstSiteId;
    if (!this.#hasOneSite) return this.#selectAcceptingSites.all(id, siteId);
    return this.get(siteId, id)?.isAccepted ? [siteId] : [];
  }

  /** Whether another site has accepted a URL that its own site has not. */
  isAcceptedByOtherSite({ id }: SiteUrl): boolean {
    return !this.#hasOneSite && this.#selectAcceptingSites.get(id, this.#firstSiteId) !== undefined;
  }

  /** Whether site `siteId` has accepted a URL that has no result. */
  hasPendingUrls(siteId: number): boolean {
    return this.#selectPendingUrl.get(siteId, this.#runId) !== undefined;
  }

  /** Adds the accepted URLs that have no result to `queue`. */
  enqueuePendingUrls(queue: SqliteTaskQueue): void {
    queue.addPending(ACCEPTED_URL_IDS_SQL, { runId: this.#runId });
    queue.rebuildHostQueue();
  }
}

/** Returns the initial state of a newly discovered URL. It is not stored until `SiteUrlStore.save`. */
export function createSiteUrl(siteId: number, id: number, isInternal: boolean): SiteUrl {
  return {
    siteId,
    id,
    depth: null,
    isInternal: Number(isInternal),
    isAccepted: 0,
    hasFollowedLinks: 0,
    inSitemap: 0,
    isTrusted: 0,
    outLinks: 0,
    destination: null,
    referrerId: null,
    isRejected: 0,
    newInLinks: 0,
  };
}

import type { Statement } from 'better-sqlite3';
import type { Link } from '../model/page.js';
import type { Rendering } from '../model/rendering.js';
import type { LedgerDatabase } from './ledger.js';

/**
 * - `candidate`: the page has scripts, and no browser has run it. With `isSample`, another sample represented it.
 * - `selected`: it has been selected, and is pending.
 * - `rendered`: its stored content is that of the DOM.
 * - `unrendered`: it needed or was selected for rendering, and its stored content is that of the HTML.
 */
export type RenderState = 'candidate' | 'selected' | 'rendered' | 'unrendered';

/** One of a site's own pages that has scripts. */
export interface ScriptedPage {
  urlId: number;
  url: string;
  state: RenderState;
  /** 1 if the page was sampled or `selected`, as opposed to rendered because it is a script shell. */
  isSample: number;
  hasNewLinks: number;
  hasNewAnchors: number;
}

const INSERT_SQL = `
INSERT OR REPLACE INTO renderings (run, address_id, state, is_sample, has_new_links, has_new_anchors, error_message)
VALUES (?, ?, ?, ?, ?, ?, ?)`;

const COPY_SQL = `
INSERT OR IGNORE INTO renderings
SELECT @runId, address_id, state, is_sample, has_new_links, has_new_anchors, error_message FROM renderings
WHERE run IN (SELECT id FROM runs WHERE id < @runId) AND address_id = @urlId ORDER BY run DESC LIMIT 1`;

const SITE_PAGES_SQL = `
SELECT a.id AS urlId, url, state, is_sample AS isSample, has_new_links AS hasNewLinks, has_new_anchors AS hasNewAnchors
FROM members m CROSS JOIN renderings r ON r.run = ? AND r.address_id = m.address_id
CROSS JOIN addresses a ON a.id = m.address_id
WHERE site_id = ? AND internal ORDER BY depth NULLS LAST, url`;

const SITE_LINKS_SQL = `
SELECT targets, links FROM members m CROSS JOIN pages p ON p.run = ? AND p.address_id = m.address_id WHERE site_id = ?`;

/** Stores which pages of one run a browser has run, or is to run. */
export class RenderingStore {
  readonly #db: LedgerDatabase;
  readonly #runId: number;
  readonly #insert: Statement;
  readonly #copy: Statement<[object]>;
  readonly #selectErrorMessage: Statement<[number, number], string | null>;
  readonly #selectAnchors: Statement<[number, number], string>;
  readonly #selectSize: Statement<[number, number], number | null>;
  readonly #selectSitePages: Statement<[number, number], ScriptedPage>;

  constructor(db: LedgerDatabase, runId: number) {
    this.#db = db;
    this.#runId = runId;
    this.#insert = db.prepare(INSERT_SQL);
    this.#copy = db.prepare(COPY_SQL);
    this.#selectErrorMessage = db
      .prepare<[number, number], string | null>('SELECT error_message FROM renderings WHERE run = ? AND address_id = ?')
      .pluck();
    this.#selectAnchors = db
      .prepare<[number, number], string>('SELECT anchors FROM pages WHERE run = ? AND address_id = ?')
      .pluck();
    this.#selectSize = db
      .prepare<[number, number], number | null>("SELECT facts ->> 'size' FROM pages WHERE run = ? AND address_id = ?")
      .pluck();
    this.#selectSitePages = db.prepare(SITE_PAGES_SQL);
  }

  setState(urlId: number, state: 'candidate' | 'selected', isSample = false): void {
    this.#insert.run(this.#runId, urlId, state, Number(isSample), 0, 0, null);
  }

  /** Stores the outcome of rendering `urlId`. `isSample` is whether the page had been `selected`. */
  setRendering(urlId: number, rendering: Rendering, isSample = false): void {
    const { isRendered, hasNewLinks = false, hasNewAnchors = false, errorMessage = null } = rendering;
    const flags = [isSample, hasNewLinks, hasNewAnchors].map(Number);
    this.#insert.run(this.#runId, urlId, isRendered ? 'rendered' : 'unrendered', ...flags, errorMessage);
  }

  /** Copies the state of a page whose content is reused from an earlier run. */
  copyFromEarlierRun(urlId: number): void {
    this.#copy.run({ runId: this.#runId, urlId });
  }

  /** Returns `Rendering.errorMessage` of the page `urlId`. */
  getErrorMessage(urlId: number): string | undefined {
    return this.#selectErrorMessage.get(this.#runId, urlId) ?? undefined;
  }

  getSelectedUrlIds(): number[] {
    const sql = "SELECT address_id FROM renderings WHERE run = ? AND state = 'selected'";
    return this.#db.prepare<[number], number>(sql).pluck().all(this.#runId);
  }

  /** Returns the scripted pages of site `siteId` by depth and URL, an order that does not depend on timing. */
  getSitePages(siteId: number): ScriptedPage[] {
    return this.#selectSitePages.all(this.#runId, siteId);
  }

  /** Returns the fragments of the `a` elements on the pages of site `siteId`, by the URL id of their target. */
  getLinkedFragments(siteId: number): Map<number, Set<string>> {
    const fragmentsByUrlId = new Map<number, Set<string>>();
    const select = this.#db.prepare<[number, number], [string, string]>(SITE_LINKS_SQL).raw();
    for (const [targets, links] of select.iterate(this.#runId, siteId)) {
      const targetIds: number[] = JSON.parse(targets);
      for (const { 0: index, 1: element, 3: fragment } of JSON.parse(links) as Link[]) {
        const urlId = targetIds[index];
        if (!fragment || element !== 'a' || urlId === undefined) continue;
        fragmentsByUrlId.set(urlId, (fragmentsByUrlId.get(urlId) ?? new Set<string>()).add(fragment));
      }
    }
    return fragmentsByUrlId;
  }

  /** Returns the length of the page `urlId` in bytes, or 0 if that is not stored. */
  getPageSize(urlId: number): number {
    return this.#selectSize.get(this.#runId, urlId) ?? 0;
  }

  getAnchors(urlId: number): Set<string> {
    return new Set(JSON.parse(this.#selectAnchors.get(this.#runId, urlId) ?? '[]'));
  }
}

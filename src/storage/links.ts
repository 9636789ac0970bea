import { LRUCache } from 'lru-cache';
import type { Link } from '../model/page.js';
import type { Reason, Verdict } from '../model/result.js';
import type { Graph, GraphNode } from '../model/views.js';
import type { LedgerDatabase } from './ledger.js';
import { displayUrlSql, isOnSiteSql, SITE_STRIDE, siteUrlIdSql } from './query.js';

/** A page, style sheet or manifest whose links were extracted. */
export interface LinkSource {
  urlId: number;
  url: string;
  /** The ids of the URLs that it references. `links` and `unfetched` hold indexes into this array. */
  targetIds: number[];
  unfetched: number[];
  links: Link[];
}

/** The target of a link, with its result. */
export interface LinkTarget {
  url: string;
  verdict: Verdict;
  reason: Reason;
  status: number | null;
}

const MAX_CACHED_TARGETS = 50_000;

const PAGE_IDS_SQL = `
SELECT p.id FROM pages p JOIN addresses a ON a.id = p.address_id WHERE run = ? AND ${isOnSiteSql('p')} ORDER BY url`;

const PAGE_TOTALS_SQL = 'SELECT count(*), total(octet_length(links)) FROM pages WHERE run = ?';

const LINK_SOURCE_SQL = `
SELECT a.id, url, targets, unfetched, links FROM pages p JOIN addresses a ON a.id = p.address_id WHERE p.id = ?`;

const PROBLEM_URL_IDS_SQL = `
SELECT address_id FROM results WHERE run = ? AND verdict IN ('broken', 'suspect', 'unverified', 'invalid')`;

const LINK_TARGET_SQL = `
SELECT url, coalesce(verdict, 'pending') AS verdict, coalesce(reason, '') AS reason, status
FROM addresses LEFT JOIN results ON run = ? AND address_id = id WHERE id = ?`;

const UNKNOWN_TARGET: LinkTarget = { url: '', verdict: 'pending', reason: '', status: null };

const MAX_NODES = 25_000;
const MAX_LINKS = 50_000;

const FROM_SITE_URLS_SQL = 'FROM sites s CROSS JOIN members m ON site_id = s.id';
const IS_PROBLEM_SQL = `coalesce(verdict, 'ok') NOT IN ('ok', 'skipped')`;

// An external URL is a node only if it is a problem.
const FROM_GRAPH_NODES_SQL = `
${FROM_SITE_URLS_SQL} CROSS JOIN addresses a ON a.id = m.address_id LEFT JOIN results r ON r.run = s.run AND r.address_id = a.id
WHERE s.run = ? AND (internal OR ${IS_PROBLEM_SQL})`;

const createNodesSql = (orderBySql: string): string => `
SELECT json_group_array(json_array(id, url, verdict, in_links, json(iif(internal, 'true', 'false')))) FROM (
  SELECT ${siteUrlIdSql('m')} AS id, ${displayUrlSql('a')} AS url, coalesce(verdict, 'pending') AS verdict, in_links, internal
  ${FROM_GRAPH_NODES_SQL} ${orderBySql})`;

const GRAPH_SIZE_SQL = `SELECT count(*), total(out_links) ${FROM_SITE_URLS_SQL} WHERE s.run = ?`;

const GRAPH_LINKS_SQL = `
SELECT concat('[', ${siteUrlIdSql('m')}, ',', site_id * ${SITE_STRIDE}, ',', targets, ']')
${FROM_SITE_URLS_SQL} CROSS JOIN pages p ON p.run = s.run AND p.address_id = m.address_id
WHERE s.run = ? AND out_links > 0 AND m.address_id % ? = 0`;

/** Counts the pages, style sheets and manifests that run `runId` parsed, and the bytes of their stored links. */
export function measurePages(db: LedgerDatabase, runId: number): { pageCount: number; linkBytes: number } {
  const [pageCount = 0, linkBytes = 0] = db.prepare<[number], number[]>(PAGE_TOTALS_SQL).raw().get(runId) ?? [];
  return { pageCount, linkBytes };
}

/** Reads the links of one run, one page at a time. */
export class LinkGraph {
  readonly #db: LedgerDatabase;
  readonly #runId: number;
  readonly #targetCache: LRUCache<number, LinkTarget>;

  constructor(db: LedgerDatabase, runId: number) {
    this.#db = db;
    this.#runId = runId;
    /** Returns the URL and result of `urlId`. */
    const selectTarget = db.prepare<[number, number], LinkTarget>(LINK_TARGET_SQL);
    this.#targetCache = new LRUCache({
      max: MAX_CACHED_TARGETS,
      memoMethod: (id) => selectTarget.get(runId, id) ?? UNKNOWN_TARGET,
    });
  }

  /** Returns the ids of the pages whose links count, ordered by URL. */
  readPageIds(): number[] {
    return this.#db.prepare<[number], number>(PAGE_IDS_SQL).pluck().all(this.#runId);
  }

  /** Yields the links of each of `pageIds`. */
  *readPages(pageIds = this.readPageIds()): Generator<LinkSource> {
    const select = this.#db.prepare<[number], [number, string, string, string, string]>(LINK_SOURCE_SQL).raw();
    for (const id of pageIds) {
      for (const [urlId, url, targetIds, unfetched, links] of select.all(id)) {
        yield {
          urlId,
          url,
          targetIds: JSON.parse(targetIds),
          unfetched: JSON.parse(unfetched),
          links: JSON.parse(links),
        };
      }
    }
  }

  getTarget(urlId: number | undefined): LinkTarget {
    return urlId === undefined ? UNKNOWN_TARGET : this.#targetCache.memo(urlId);
  }

  /** Returns the ids of the URLs whose inbound links belong in broken-links.csv. */
  readProblemUrlIds(): Set<number> {
    return new Set(this.#db.prepare<[number], number>(PROBLEM_URL_IDS_SQL).pluck().all(this.#runId));
  }
}

/** Returns up to `MAX_NODES` URLs of a crawl, and its links, sampled evenly if there are more than `MAX_LINKS`. */
export function readGraph(db: LedgerDatabase, runId: number): Graph {
  const selectValue = <Value>(sql: string) => db.prepare<[number], Value>(sql).pluck().get(runId);
  const [urlCount, linkCount] = db.prepare<[number], [number, number]>(GRAPH_SIZE_SQL).raw().get(runId) ?? [0, 0];
  const isTruncated = urlCount > MAX_NODES;
  const orderBySql = isTruncated ? `ORDER BY ${IS_PROBLEM_SQL} DESC, depth NULLS LAST LIMIT ${MAX_NODES}` : '';
  const nodes: GraphNode[] = JSON.parse(selectValue<string>(createNodesSql(orderBySql)) ?? '[]');
  const sampling = Math.max(1, Math.ceil(linkCount / MAX_LINKS));
  const sample = db.prepare<[number, number], string>(GRAPH_LINKS_SQL).pluck().all(runId, sampling);
  return {
    total: isTruncated ? (selectValue<number>(`SELECT count(*) ${FROM_GRAPH_NODES_SQL}`) ?? 0) : nodes.length,
    nodes,
    links: JSON.parse(`[${sample.join(',')}]`),
    sampling,
  };
}

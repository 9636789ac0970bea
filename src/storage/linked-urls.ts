import type { Link } from '../model/page.js';
import { type LinkedUrl, type LinkText, type Range, toLinkedUrl, VERDICT_ORDER } from '../model/views.js';
import type { LedgerDatabase } from './ledger.js';
import { SITE_STRIDE, siteUrlIdSql } from './query.js';

type LinkedUrlRow = Pick<LinkedUrl, 'id' | 'url' | 'verdict'>;

/** The JSON columns of a row of table `pages`. */
interface PageLinks {
  targets: string;
  links: string;
}

const LINKED_URL_COLUMNS = `${siteUrlIdSql('m')} AS id, a.url, coalesce(verdict, 'pending') AS verdict`;
const RESULT_JOIN_SQL = 'LEFT JOIN results r ON r.run = @runId AND r.address_id = a.id';

const REFERRERS_SQL = `
SELECT ${LINKED_URL_COLUMNS} FROM referrers CROSS JOIN pages p ON p.id = referrers.rowid AND p.run = @runId
CROSS JOIN members m ON m.site_id = @siteId AND m.address_id = p.address_id AND walked
CROSS JOIN addresses a ON a.id = p.address_id ${RESULT_JOIN_SQL}
WHERE referrers MATCH @term AND a.id <> @urlId ORDER BY a.url`;

const TARGETS_SQL = `
SELECT ${LINKED_URL_COLUMNS} FROM json_each(@targets) target
CROSS JOIN members m ON m.site_id = @siteId AND m.address_id = target.value
CROSS JOIN addresses a ON a.id = m.address_id ${RESULT_JOIN_SQL}
WHERE a.id <> @urlId`;

const PAGE_LINKS_SQL = `
SELECT targets, links FROM pages p JOIN members m ON m.site_id = @siteId AND m.address_id = p.address_id AND walked
WHERE run = @runId AND p.address_id = @urlId`;

/** Returns all referrers of the crawl row `rowId`, by URL. Only those in `range` have their links. */
export function readReferrers(db: LedgerDatabase, runId: number, rowId: number, range: Range): LinkedUrl[] {
  const parameters = getRowParameters(runId, rowId);
  const selectPage = db.prepare<[object], PageLinks>(PAGE_LINKS_SQL);
  const selectReferrers = db.prepare<[object], LinkedUrlRow>(REFERRERS_SQL);
  return selectReferrers.all({ ...parameters, term: String(parameters.urlId) }).map((referrer, index) => {
    if (index < range.offset || index >= range.offset + range.limit) return toLinkedUrl(referrer);
    const linksByUrlId = groupLinksByUrlId(selectPage.get(getRowParameters(runId, referrer.id)));
    return toLinkedUrl(referrer, linksByUrlId.get(parameters.urlId) ?? []);
  });
}

/** Returns the link targets of the crawl row `rowId`, problems first. */
export function readLinkTargets(db: LedgerDatabase, runId: number, rowId: number): LinkedUrl[] {
  const parameters = getRowParameters(runId, rowId);
  const page = db.prepare<[object], PageLinks>(PAGE_LINKS_SQL).get(parameters);
  const linksByUrlId = groupLinksByUrlId(page);
  return db
    .prepare<[object], LinkedUrlRow>(TARGETS_SQL)
    .all({ ...parameters, targets: page?.targets ?? '[]' })
    .map((target) => toLinkedUrl(target, linksByUrlId.get(target.id % SITE_STRIDE) ?? []))
    .sort((a, b) => VERDICT_ORDER.indexOf(a.verdict) - VERDICT_ORDER.indexOf(b.verdict));
}

function getRowParameters(runId: number, rowId: number): { runId: number; siteId: number; urlId: number } {
  return { runId, siteId: Math.floor(rowId / SITE_STRIDE), urlId: rowId % SITE_STRIDE };
}

function groupLinksByUrlId(page: PageLinks = { targets: '[]', links: '[]' }): Map<number | undefined, LinkText[]> {
  const targetIds: number[] = JSON.parse(page.targets);
  const links: Link[] = JSON.parse(page.links);
  const linksByUrlId = new Map<number | undefined, LinkText[]>(targetIds.map((urlId) => [urlId, []]));
  for (const [target, element, text] of links) linksByUrlId.get(targetIds[target])?.push({ text, element });
  return linksByUrlId;
}

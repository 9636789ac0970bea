import type { ReportData } from '../../model/report-data.js';
import {
  type LinkedUrl,
  type LinkText,
  type ResultRow,
  type RowDetail,
  toLinkedUrl,
  VERDICT_ORDER,
} from '../../model/views.js';
import type { RowKey } from './data-source.js';

/** The fields of a URL that the report has only as a graph node. */
const PLACEHOLDER_RESULT = {
  reason: '',
  status: null,
  final_url: '',
  redirect_chain: [],
  robots_ok: null,
  content_type: '',
  title: '',
  time_ms: null,
  checked_at: null,
  detail: 'This report contains only the verdict and links of this URL.',
  suggestion: '',
} satisfies Partial<ResultRow>;

/** Returns a function that finds a row of the report with its embedded links, and throws if the row is absent. */
export function createRowLookup({ rows, columns, crawl }: ReportData): (rowKey: RowKey) => RowDetail {
  const { nodes = [], links = [] } = crawl?.graph ?? {};
  const referrers = crawl?.referrers ?? [];
  const rowsById = new Map<number, ResultRow>();
  for (const [id, url, verdict, in_links] of nodes) {
    rowsById.set(id, { ...PLACEHOLDER_RESULT, id, url, verdict, in_links });
  }
  for (const row of rows) rowsById.set(row.id, row);

  /** Merges the links of each endpoint. Drops self-links of `rowId`, and endpoints whose URL is not in the report. */
  function toLinkedUrls(rowId: number, endpoints: { id: number; url?: string; link?: LinkText }[]): LinkedUrl[] {
    const endpointsById = new Map<number, { url: string; links: LinkText[] }>();
    for (const { id, url = rowsById.get(id)?.url, link } of endpoints) {
      if (url && id !== rowId && !endpointsById.has(id)) endpointsById.set(id, { url, links: [] });
      if (link) endpointsById.get(id)?.links.push(link);
    }
    return [...endpointsById].map(([id, { url, links }]) =>
      toLinkedUrl({ id, url, verdict: rowsById.get(id)?.verdict ?? 'ok' }, links.length > 0 ? links : undefined),
    );
  }

  return ({ id, url }) => {
    const row = id ? rowsById.get(Number(id)) : [...rowsById.values()].find((candidate) => candidate.url === url);
    if (!row) throw new Error('This report does not contain that row.');
    const sources = [
      ...links.filter(([, baseId, offsets]) => offsets.includes(row.id - baseId)).map(([id]) => ({ id })),
      ...referrers
        .filter(([targetId]) => targetId === row.id)
        .map(([, id, url, text, element]) => ({ id, url, link: { text, element } })),
    ];
    const [, baseId = 0, offsets = []] = links.find(([sourceId]) => sourceId === row.id) ?? [];
    const targets = [
      ...offsets.map((offset) => ({ id: baseId + offset })),
      ...referrers
        .filter(([, sourceId]) => sourceId === row.id)
        .map(([id, , , text, element]) => ({ id, link: { text, element } })),
    ];
    const getVerdictRank = ({ verdict }: LinkedUrl) => VERDICT_ORDER.indexOf(verdict);
    return {
      row,
      columns,
      linked_from: toLinkedUrls(row.id, sources).sort((a, b) => (a.url < b.url ? -1 : 1)),
      links_to: toLinkedUrls(row.id, targets).sort((a, b) => getVerdictRank(a) - getVerdictRank(b)),
    };
  };
}

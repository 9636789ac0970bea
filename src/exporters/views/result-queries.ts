import { isCrawl } from '../../model/run.js';
import type { LinkedUrl, Range, ResultRow, ResultsQuery, RowDetail, Slice } from '../../model/views.js';
import { readLinkTargets, readReferrers } from '../../storage/linked-urls.js';
import type { QueryContext } from '../../storage/query.js';
import { countListRows } from '../../storage/result-counts.js';
import { ResultTableReader } from '../../storage/result-views.js';
import { UsageError } from '../../util/errors.js';
import { getListColumns } from '../list-columns.js';
import { createQueryCache } from './query-cache.js';

/** The pages within this many rows of the top of a sort order do not need the whole run sorted. */
const TOP_ROW_COUNT = 1000;

/** Finding a link's text means parsing all the links of its page, so `queryRow` does it for this many referrers. */
const MAX_REFERRERS_WITH_LINKS = 50;

const getCachedRowIds = createQueryCache<number>();

/** Creates the reader of the results table of `context.run`. */
export function createResultTableReader({ db, run }: QueryContext): ResultTableReader {
  return new ResultTableReader(db, run, getListColumns(run));
}

/** Returns a page of results. The first page of each sort order scans the run; later pages use the cache. */
export function queryResults(context: QueryContext, query: ResultsQuery): Slice<ResultRow> {
  const table = createResultTableReader(context);
  const { total, rows: ids } = selectPageIds(context, table, query);
  return { total, rows: [...table.readRows(ids)] };
}

function selectPageIds(context: QueryContext, table: ResultTableReader, query: ResultsQuery): Slice<number> {
  const { db, run } = context;
  const { offset, limit, count, sort, order, verdict, search } = query;
  const filter = { sort, order, verdict, search, columns: search ? query.columns : [] };
  const isUnfilteredList = !isCrawl(run) && verdict.length === 0 && !search;
  const toPage = (ids: number[], total = ids.length) => ({ total, rows: ids.slice(offset, offset + limit) });
  const readOrder = (orderFilter: typeof filter, maxCount?: number) =>
    getCachedRowIds(context, [orderFilter, maxCount], () => table.readRowOrder(orderFilter, maxCount));

  if (sort === 'position' && isUnfilteredList) {
    const total = countListRows(db, run.id);
    const getPosition = (index: number) => (order === 'asc' ? offset + index + 1 : total - offset - index);
    return { total, rows: Array.from({ length: limit }, (_, index) => getPosition(index)) };
  }
  if (sort === 'position' && count === false) return toPage(table.readFirstRowIds(filter, offset + limit));
  if (sort === 'position' || offset + limit > TOP_ROW_COUNT) return toPage(readOrder(filter));

  if (isUnfilteredList) {
    const total = countListRows(db, run.id);
    const readTopIds = () => table.readTopRowIds(filter, TOP_ROW_COUNT, total);
    return toPage(getCachedRowIds(context, [filter, TOP_ROW_COUNT], readTopIds), total);
  }
  const topIds = readOrder(filter, TOP_ROW_COUNT);
  if (count === false || topIds.length < TOP_ROW_COUNT) return toPage(topIds);
  // The default order of this filter has usually been viewed, and so is cached.
  return toPage(topIds, readOrder({ ...filter, sort: 'position', order: 'asc' }).length);
}

/**
 * Returns one row with its links, by `id` or, in a crawl, by `url`.
 * @throws UsageError if there is no such row.
 */
export function queryRow(
  context: QueryContext,
  { id, url = '' }: { id?: number | undefined; url?: string | undefined },
): RowDetail {
  const { db, run } = context;
  const table = createResultTableReader(context);
  const [row] = table.readRows([id ?? table.findRowId(url) ?? 0]);
  if (!row) throw new UsageError('This run has no such row. Pass the id of one of its results, or a crawled url.');
  return {
    row,
    columns: run.columns,
    linked_from: isCrawl(run) ? readReferrers(db, run.id, row.id, { offset: 0, limit: MAX_REFERRERS_WITH_LINKS }) : [],
    links_to: isCrawl(run) ? readLinkTargets(db, run.id, row.id) : [],
  };
}

/** Returns a page of the pages that refer to the crawl row `id`, each with all of its links to that row. */
export function queryReferrers({ db, run }: QueryContext, { id, ...range }: Range & { id: number }): Slice<LinkedUrl> {
  const referrers = readReferrers(db, run.id, id, range);
  return { total: referrers.length, rows: referrers.slice(range.offset, range.offset + range.limit) };
}

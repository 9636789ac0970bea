import { UsageError } from '../util/errors.js';
import { createRow, type ListRow, type UrlList } from './url-list.js';

export type UrlListItem = string | { id?: string | number; url: string };

const ITEMS_PER_BATCH = 1000;

/** Creates a list from the `items` that a program passes. The default id of an item is its 1-based position. */
export function createUrlList(items: Iterable<UrlListItem> | AsyncIterable<UrlListItem>): UrlList {
  return { columns: ['id', 'url'], urlColumns: [1], batches: readItemBatches(items) };
}

async function* readItemBatches(items: Iterable<UrlListItem> | AsyncIterable<UrlListItem>): AsyncGenerator<ListRow[]> {
  if (typeof items === 'string') throw new UsageError('The URLs must be in an array, not in one string.');
  let rows: ListRow[] = [];
  let position = 0;
  for await (const item of items) {
    position++;
    const { id, url } = typeof item === 'string' ? { id: position, url: item } : { ...item };
    if (typeof url !== 'string') {
      throw new UsageError(`Item ${position} must be a URL string, or an object whose "url" is one.`);
    }
    rows.push(createRow([String(id ?? position), url], url));
    if (rows.length === ITEMS_PER_BATCH) {
      yield rows;
      rows = [];
    }
  }
  if (rows.length > 0) yield rows;
}

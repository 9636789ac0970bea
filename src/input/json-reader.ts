import { Tokenizer, TokenParser, TokenType } from '@streamparser/json';
import { UsageError } from '../util/errors.js';
import { formatNumber } from '../util/format.js';
import { maskPasswords } from '../util/redaction.js';
import { prepend } from '../util/text-file.js';
import { MAX_COLUMNS, MAX_SAMPLE_ROWS } from './table/table-record.js';
import { chooseUrlColumns, isUrl } from './table/url-column.js';
import { createRows, type ListRow, type TextListOptions, type UrlList } from './url-list.js';

const MAX_ITEM_CHARACTERS = 16_000_000;
const MAX_NESTING_DEPTH = 100;
const ITEMS_PER_BATCH = 1000;

/** Keeps each number as written, since a 19-digit id does not fit a double. */
class LosslessTokenizer extends Tokenizer {
  protected override parseNumber(text: string): number {
    const value = Number(text);
    return String(value) === text ? value : (text as unknown as number);
  }
}

/**
 * Reads a JSON array, JSON lines, or an object with one array. An item is a URL, or an object whose keys are columns.
 *
 * @throws UsageError if the text is not JSON, has no items, or has no unambiguous URL key.
 */
export async function readJsonList(text: AsyncIterable<string>, options: TextListOptions): Promise<UrlList> {
  const { name } = options;
  const itemBatches = parseItems(text, name);
  let firstItems: unknown[] = [];
  while (firstItems.length < MAX_SAMPLE_ROWS) {
    const next = await itemBatches.next();
    if (next.done) {
      firstItems = unwrapArray(firstItems);
      break;
    }
    firstItems = firstItems.concat(next.value);
  }
  if (firstItems.length === 0) throw new UsageError(`There are no rows to check in ${name}.`);

  const columns: string[] = [];
  const indexByKey = new Map<string, number>();
  function getColumnIndex(key: string): number {
    const index = indexByKey.get(key) ?? columns.push(maskPasswords(key)) - 1;
    if (index >= MAX_COLUMNS) throw new UsageError(`${name} has more than the limit of ${MAX_COLUMNS} distinct keys.`);
    indexByKey.set(key, index);
    return index;
  }
  function convertObject(item: object): string[] {
    const cells: string[] = [];
    for (const [key, value] of Object.entries(item)) cells[getColumnIndex(key)] = formatValue(value);
    return Array.from(columns, (_, index) => cells[index] ?? '');
  }

  const sample = firstItems
    .slice(0, MAX_SAMPLE_ROWS)
    .filter(isObject)
    .map((item) => ({ line: 0, cells: convertObject(item) }));
  if (columns.length === 0) getColumnIndex('url');
  const selection = chooseUrlColumns(columns, sample, options);
  const [urlColumn = 0] = selection.urlColumns;

  async function* readBatches(): AsyncGenerator<ListRow[]> {
    let line = 0;
    for await (const items of prepend(firstItems, itemBatches)) {
      for (let start = 0; start < items.length; start += ITEMS_PER_BATCH) {
        yield items.slice(start, start + ITEMS_PER_BATCH).flatMap((item) => {
          const cells = isObject(item) ? convertObject(item) : convertObject({}).with(urlColumn, formatValue(item));
          return createRows({ line: ++line, cells }, selection);
        });
      }
    }
  }
  return { columns, urlColumns: selection.urlColumns, batches: readBatches() };
}

/** Yields the elements of each top-level array, and every other top-level value. */
async function* parseItems(text: AsyncIterable<string>, name: string): AsyncGenerator<unknown[]> {
  const tokenizer = new LosslessTokenizer();
  let parser: TokenParser | undefined;
  let items: unknown[] = [];
  let itemCount = 0;
  let itemLength = 0;
  let depth = 0;
  tokenizer.onToken = (token) => {
    const bracket = typeof token.value === 'string' && token.token <= TokenType.RIGHT_BRACKET ? token.value : '';
    if (!parser) {
      parser = new TokenParser({ paths: [bracket === '[' ? '$.*' : '$'], keepStack: false, separator: '' });
      parser.onValue = ({ value }) => {
        items.push(value);
        itemCount++;
        itemLength = 0;
      };
    }
    if (bracket) depth += '[{'.includes(bracket) ? 1 : -1;
    if (depth > MAX_NESTING_DEPTH) throw new UsageError(`${name} is nested deeper than ${MAX_NESTING_DEPTH} levels.`);
    parser.write(token);
  };

  try {
    for await (const chunk of text) {
      itemLength += chunk.length;
      tokenizer.write(chunk);
      if (itemLength > MAX_ITEM_CHARACTERS) {
        const limit = formatNumber(MAX_ITEM_CHARACTERS);
        throw new UsageError(`Item ${itemCount + 1} of ${name} is longer than the limit of ${limit} characters.`);
      }
      yield items;
      items = [];
    }
    tokenizer.end();
    if (depth > 0) throw new UsageError(`${name} is truncated: its JSON ends inside an array or object.`);
  } catch (error) {
    if (error instanceof UsageError) throw error;
    // The parser's message quotes the input, which may contain a password.
    throw new UsageError(`${name} is not valid JSON: there is a syntax error in item ${itemCount + 1}.`);
  }
  yield items;
}

/** Returns the array of a document such as `{"count": 2, "links": […]}`, or else `items`. */
function unwrapArray(items: unknown[]): unknown[] {
  const values = items.length === 1 && isObject(items[0]) ? Object.values(items[0]) : [];
  const [array, otherArray] = values.filter((value) => Array.isArray(value) && value.length > 0);
  if (!array || otherArray) return items;
  const hasOwnUrl = values.some((value) => typeof value === 'string' && isUrl(value));
  return !hasOwnUrl || /:\/\//.test(JSON.stringify(array)) ? array : items;
}

function isObject(item: unknown): item is object {
  return typeof item === 'object' && item !== null && !Array.isArray(item);
}

/** An array of strings becomes a list cell, so that each URL in it is checked. */
function formatValue(value: unknown): string {
  if (Array.isArray(value) && value.every((element) => typeof element === 'string')) return value.join(' | ');
  return typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value ?? '');
}

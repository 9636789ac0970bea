import { basename } from 'node:path';
import { UsageError } from '../util/errors.js';
import { detectTextFormat } from '../util/file-format.js';
import { maskPasswords } from '../util/redaction.js';
import { prepend, streamText } from '../util/text-file.js';
import { readDelimitedText } from './delimited/delimited-reader.js';
import { createUrlList, type UrlListItem } from './item-reader.js';
import { type ByteSource, closeAfterIteration, peekSignature } from './list-source.js';
import type { ListOptions, ListRow, TextListOptions, UrlList } from './url-list.js';

export { createUrlList, type ListOptions, type ListRow, type UrlList, type UrlListItem };

/** A file path, `-` for standard input, a byte stream, or the items that a program passes. */
export type ListSource = string | NodeJS.ReadableStream | Iterable<UrlListItem> | AsyncIterable<UrlListItem>;

/**
 * Reads URL lists in one format. To support another format, add an entry to `BINARY_READERS` or `TEXT_READERS`. A reader
 * of a tabular format produces `TableRecord`s and gets its header and URL columns from `detectTableLayout`.
 */
export interface InputReader<Source> {
  /** `head` is the start of the content: decoded text, or the first bytes in hexadecimal. A pipe has no file name. */
  accepts(head: string, name: string): boolean;
  /** Imports its parser on demand, so that a run loads only the format that it reads. */
  read(source: Source, options: TextListOptions): Promise<UrlList>;
}

const ZIP_SIGNATURE = '504b0304';
const COMPOUND_FILE_SIGNATURE = 'd0cf11e0';
const ENCODING_HINT = 'Name its encoding with --encoding, such as windows-1252 or utf-16le, or save it as UTF-8.';
const FORMAT_HINT = 'Save it as CSV or .xlsx first, or as text with one URL on each line.';
const SITEMAP_START = /^\s*(?:<[?!][^<]*)*<(?:[\w.-]+:)?(?:urlset|sitemapindex)[\s>]/;

const BINARY_READERS: readonly InputReader<ByteSource>[] = [
  {
    accepts: (head) => head === ZIP_SIGNATURE,
    read: async (source, options) => (await import('./workbook/workbook-reader.js')).readWorkbookList(source, options),
  },
  {
    accepts: (head) => head === COMPOUND_FILE_SIGNATURE,
    read: async (source, options) =>
      (await import('./workbook/workbook-reader.js')).rejectCompoundFile(source, options),
  },
];

/** The first match applies. Text that none accepts is delimited. */
const TEXT_READERS: readonly InputReader<AsyncIterable<string>>[] = [
  {
    accepts: (head, name) =>
      !head.includes('\0') &&
      (detectTextFormat(head) === 'a JSON document' ||
        (/\.(?:json|jsonl|ndjson)(?:\.gz)?$/i.test(name) && /^[ \t]*["[{]/m.test(head))),
    read: async (text, options) => (await import('./json-reader.js')).readJsonList(text, options),
  },
  {
    accepts: (head) => SITEMAP_START.test(head),
    read: async (text, options) => (await import('./sitemap-reader.js')).readSitemapList(text, options),
  },
];

/**
 * Opens a URL list with the reader that its content selects.
 *
 * @throws UsageError if `source` is unreadable, has no rows, or has no unambiguous URL column.
 */
export async function readList(source: ListSource, listOptions: ListOptions = {}): Promise<UrlList> {
  if (!isByteSource(source)) return createUrlList(source);
  const name = source === '-' ? 'standard input' : typeof source === 'string' ? maskPasswords(source) : 'the list';
  const options = { ...listOptions, name };
  const { signature, bytes } = await peekSignature(source === '-' ? process.stdin : source);
  const binaryReader = BINARY_READERS.find((reader) => reader.accepts(signature, name));
  return binaryReader ? binaryReader.read(bytes, options) : readTextList(bytes, options);
}

/** Returns true if `readList` would read the file at `path` as a workbook. */
export async function isWorkbookFile(path: string): Promise<boolean> {
  return (await peekSignature(path)).signature === ZIP_SIGNATURE;
}

/** Returns the name of a list's default output directory: the file name of `path` without its extensions. */
export function getListName(path: string): string {
  return path === '-' ? 'list' : basename(path).replace(/(?<=.)(\.[a-z]+)?(\.gz)?$/i, '');
}

/** Returns true for a path or a byte stream. A stream in object mode is an iterable of items instead. */
function isByteSource(source: unknown): source is string | NodeJS.ReadableStream {
  if (typeof source !== 'object' || source === null) return typeof source === 'string';
  return 'pipe' in source && !('readableObjectMode' in source && source.readableObjectMode);
}

async function readTextList(bytes: ByteSource, options: TextListOptions): Promise<UrlList> {
  const { name, encoding, sheet = [] } = options;
  const chunks = streamText(bytes, { name, encoding, encodingHint: ENCODING_HINT, formatHint: FORMAT_HINT });
  const close = () => chunks.return(undefined);
  try {
    let next = await chunks.next();
    let head = '';
    for (; !next.done; next = await chunks.next()) {
      head += next.value;
      if (next.value.trim() !== '') break;
    }
    if (sheet.length > 0) throw new UsageError(`--sheet applies to a workbook, and ${name} is not one.`);
    const reader = TEXT_READERS.find((candidate) => candidate.accepts(head, name));
    if (!reader) assertMayBeDelimited(head, name);
    const list = await (reader?.read ?? readDelimitedText)(prepend(head, chunks), options);
    return { ...list, batches: closeAfterIteration(list.batches, close) };
  } catch (error) {
    await close();
    throw error;
  }
}

/** @throws UsageError if `head`, the start of a text, shows that it is not a list. */
function assertMayBeDelimited(head: string, name: string): void {
  // UTF-16 without a byte order mark decodes as valid UTF-8, with a NUL next to each letter.
  if (/^[^\n]*\0[^\0]\0[^\0]\0/.test(head)) throw new UsageError(`${name} is not valid UTF-8 text. ${ENCODING_HINT}`);
  const format = detectTextFormat(head);
  if (format) throw new UsageError(`${name} is ${format}, not a list. ${FORMAT_HINT}`);
}

import { readFileSync, statSync } from 'node:fs';
import { findBareUrls, findWwwUrls } from '../parsers/bare-urls.js';
import { DOCUMENT_EXTENSION, MAX_DOCUMENT_BYTES } from '../parsers/documents/document.js';
import { decodeDocument } from '../parsers/encoding.js';
import { extractFromHtml } from '../parsers/extractors/markup.js';
import { parseMarkdown } from '../parsers/markdown/markdown-collector.js';
import type { Reference } from '../parsers/reference.js';
import { locateReferences } from '../parsers/reference-positions.js';
import { getErrorCode } from '../util/errors.js';
import { formatBytes } from '../util/format.js';
import { getExtension } from '../util/url.js';

export type SourceType = 'markdown' | 'mdx' | 'html' | 'text' | 'document';

/** The unresolved links and the anchors of a file. */
export interface SourceContent {
  references: Reference[];
  anchors: string[];
  /** Why links may be missing, as a sentence. */
  errorMessage?: string | undefined;
}

const TYPE_BY_EXTENSION = new Map<string, SourceType>([
  ...['md', 'markdown', 'mdown', 'mkd', 'mkdn'].map((extension) => [extension, 'markdown'] as const),
  ...['html', 'htm', 'xhtml'].map((extension) => [extension, 'html'] as const),
  ['mdx', 'mdx'],
  ['txt', 'text'],
]);

const MAX_TEXT_BYTES = 32_000_000;
/** The URL under which HTML is parsed. A `base` element that keeps its origin names no host. */
const PLACEHOLDER_URL = 'http://source.invalid/directory/page';

/** Returns the type of the file at `path` by its extension, or undefined if a directory scan omits such files. */
export function getSourceType(path: string): SourceType | undefined {
  return (
    TYPE_BY_EXTENSION.get(getExtension(path)) ?? (DOCUMENT_EXTENSION.test(path.toLowerCase()) ? 'document' : undefined)
  );
}

/** Reads and parses a file. One of an unknown type is read as plain text. A read error is returned, not thrown. */
export async function readSourceFile(path: string): Promise<SourceContent> {
  const type = getSourceType(path) ?? 'text';
  const maxBytes = type === 'document' ? MAX_DOCUMENT_BYTES : MAX_TEXT_BYTES;
  let bytes: Buffer;
  try {
    const stats = statSync(path);
    if (!stats.isFile()) return createFailure('It is not a regular file.');
    if (stats.size > maxBytes) return createFailure(`It is larger than the limit of ${formatBytes(maxBytes)}.`);
    bytes = readFileSync(path);
  } catch (error) {
    return createFailure(`It cannot be read (${getErrorCode(error)}).`);
  }
  if (type === 'document') return parseDocument(bytes);
  return type === 'html' ? parseHtml(bytes) : parseText(bytes, type);
}

async function parseDocument(bytes: Buffer): Promise<SourceContent> {
  const { readDocument } = await import('../parsers/documents/read-document.js');
  const { references, error } = await readDocument(bytes);
  return { references, anchors: [], errorMessage: error?.message };
}

function parseText(bytes: Buffer, type: SourceType): SourceContent {
  const { text } = decodeDocument(bytes, { contentType: '', pathReferences: false }, 'text');
  if (text.includes('\0')) return createFailure('It is binary, or UTF-16 without a byte-order mark.');
  if (type !== 'text') return parseMarkdown(text, type === 'mdx');
  const references = [...findBareUrls(text), ...findWwwUrls(text)];
  references.sort((left, right) => (left.offset ?? 0) - (right.offset ?? 0));
  locateReferences(references, text);
  return { references, anchors: [] };
}

function parseHtml(bytes: Buffer): SourceContent {
  const source = { contentType: 'text/html', robotsHeader: '', agent: '', pathReferences: false, locatesLinks: true };
  const {
    references,
    anchors = [],
    base = PLACEHOLDER_URL,
  } = extractFromHtml(bytes, { ...source, url: PLACEHOLDER_URL });
  if (base === PLACEHOLDER_URL) return { references, anchors };
  const isLocalBase = base.startsWith(new URL('/', PLACEHOLDER_URL).href);
  const localBase = /<base\s[^<>]*?href\s*=\s*["']?([^\s"'>]*\/)/i.exec(bytes.toString())?.[1] ?? '';
  for (const reference of references) {
    const { rawUrl } = reference;
    // A resource that precedes the `base` element is not affected by it.
    if (reference.base !== undefined) continue;
    if (!isLocalBase) reference.rawUrl = URL.parse(rawUrl, base)?.href ?? rawUrl;
    else if (!/^(?:[a-z][a-z\d+.-]*:|[/#]|$)/i.test(rawUrl)) reference.rawUrl = localBase + rawUrl;
  }
  return { references, anchors };
}

function createFailure(errorMessage: string): SourceContent {
  return { references: [], anchors: [], errorMessage };
}

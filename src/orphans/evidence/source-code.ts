import { isUtf8 } from 'node:buffer';
import { lookup } from 'mime-types';
import pLimit from 'p-limit';
import { formatPath, getDirname, normalizeForComparison } from '../../file-sources/file-path.js';
import type { FileContent, FileSource } from '../../file-sources/file-source.js';
import { getFileUrl } from '../../file-sources/mounts.js';
import { MAX_DOCUMENT_BYTES } from '../../parsers/documents/document.js';
import { decodePage, findPathReferencesInAnyEncoding } from '../../parsers/encoding.js';
import { mayContainLinks } from '../../parsers/file-types.js';
import { getDocumentKind } from '../../parsers/link-extractors.js';
import { decompress } from '../../util/decompress.js';
import { formatCount } from '../../util/format.js';
import { getExtension } from '../../util/url.js';
import {
  connectsToDatabase,
  extractEmbeddedCode,
  findCodeReferences,
  findListedNames,
  listsOwnDirectory,
} from '../code-references.js';
import { getFileRole, isExcludedFromScan } from '../file-roles.js';
import { createReferenceReason } from '../reference-matcher.js';
import { DOCUMENT_HEADER_BYTES, hasDocumentExtension, markPlausibleTargets, scanDocument } from './documents.js';
import type { EvidenceContext, EvidenceSource } from './evidence-source.js';

/**
 * - `document`: parsed as a browser would, and searched for embedded server-side code.
 * - `code`: searched for path references.
 * - `binary`: searched for the listed basenames.
 * - `office`: parsed as a PDF, Office or OpenDocument file.
 */
type ScanMode = 'document' | 'code' | 'binary' | 'office';

interface ScanTask {
  readonly path: string;
  readonly size: number;
  readonly mode: ScanMode;
}

const MAX_FILE_MIB = 64;
const MAX_FILE_BYTES = MAX_FILE_MIB * 2 ** 20;
/** A larger file of an unknown type is a download, and not a list of other files. */
const MAX_UNKNOWN_TYPE_BYTES = 2 ** 20;
const MAX_MODEL_HEADER_BYTES = 4 * 2 ** 20;
const READ_CONCURRENCY = 4;
/** A batch is read concurrently and scanned in order, so that no reason depends on which read finished first. */
const READ_BATCH_SIZE = 32;

const COMPRESSED_FILE = /\.(gz|br)$/;
/** Text formats whose media type is audio or video. */
const PLAYLIST_FILE = /\.(?:m3u8?|m4u|mxu|pls|asx|wax|wvx|ram)$/i;
/** Text formats that refer to other files by URL, and whose media type does not say that they are text. */
const DESCRIPTOR_FILE = /\.(?:dz[ic]|tilejson|czml|f4m|ism[cl]?|smil?)$/i;
/** 3D models refer to their materials, buffers and textures near their start, and may be of any size. */
const MODEL_FILE = /\.(?:glb|vrm|obj|fbx|3ds|ply|b3dm|i3dm|cmpt)$/i;
const COMPILED_FILE = /\.(?:dll|phar|pyc)$/i;
const SERVER_RULES_FILE = /(?:^|\/)(?:\.htaccess|_redirects|_headers)$/;

/**
 * Reads from the source each marked file whose content the crawl may not have seen, and marks the files that it refers
 * to, transitively. No content is retained. Every file is uncertain if one of them cannot be read.
 */
export const sourceCode: EvidenceSource = {
  skipIfUncertain: true,
  async collect(context) {
    const { source, index, usage, references, signal } = context;
    const limit = pLimit(READ_CONCURRENCY);
    const readErrors: string[] = [];
    for (const batch of generateBatches(context)) {
      signal.throwIfAborted();
      const results = await limit.map(batch, async (task) => ({ task, content: await readContent(source, task) }));
      for (const { task, content } of results) {
        if ('bytes' in content && task.mode === 'office') await scanDocument(context, task.path, content.bytes);
        else if ('bytes' in content) scanFile(context, task, content.bytes);
        else if (index.files.get(task.path)?.isIgnored) continue;
        else if (task.mode === 'office') markPlausibleTargets(context, task.path, content.errorMessage);
        else {
          readErrors.push(`${formatPath(task.path)}. ${content.errorMessage}`);
        }
      }
    }
    if (readErrors.length > 0) usage.addUncertaintyReason(describeReadErrors(readErrors));
    if (references.unlistedFileReason) usage.addUncertaintyReason(references.unlistedFileReason);
  },
};

/** Yields the files to scan until a fixed point is reached: scanning a batch appends to `usage.reachablePaths`. */
function* generateBatches(
  context: Pick<EvidenceContext, 'index' | 'usage' | 'responses' | 'references'>,
): Generator<ScanTask[]> {
  const { index, usage, references } = context;
  const paths = usage.reachablePaths;
  let nextIndex = 0;
  for (references.addAssembledNames(); nextIndex < paths.length; references.addAssembledNames()) {
    while (nextIndex < paths.length) {
      const batch: ScanTask[] = [];
      let byteCount = 0;
      while (nextIndex < paths.length && batch.length < READ_BATCH_SIZE && byteCount < MAX_FILE_BYTES) {
        const path = paths[nextIndex++] ?? '';
        const mode = selectScanMode(context, path);
        if (!mode) continue;
        const size = index.files.get(path)?.size ?? 0;
        batch.push({ path, size, mode });
        byteCount += size;
      }
      yield batch;
    }
  }
}

/** Returns undefined if the file at `path` need not be read. */
function selectScanMode(
  { index, responses }: Pick<EvidenceContext, 'index' | 'responses'>,
  path: string,
): ScanMode | undefined {
  const { size, linkKind, linkTarget } = index.files.get(path) ?? {};
  const isScannedAtTarget = linkKind && (linkKind !== 'file' || index.files.has(linkTarget ?? ''));
  if (size === 0 || isScannedAtTarget || isExcludedFromScan(path) || path === 'robots.txt') return undefined;
  const role = getFileRole(path);
  if (role === 'database' || COMPILED_FILE.test(path)) return role && 'binary';
  const uncompressedPath = path.replace(COMPRESSED_FILE, '');
  if (uncompressedPath !== path) {
    if (responses.files.has(path) || index.files.has(uncompressedPath)) return undefined;
    return isDocument(uncompressedPath) && guessContentType(uncompressedPath) ? 'document' : undefined;
  }
  if (hasDocumentExtension(path)) return responses.files.get(path)?.hasAllReferences ? undefined : 'office';
  if (MODEL_FILE.test(path)) return 'binary';
  const isText =
    DESCRIPTOR_FILE.test(path) ||
    mayContainLinks({ pathname: path }) ||
    PLAYLIST_FILE.test(path) ||
    (role === 'code' && path.endsWith('.ts'));
  if (!isText) return undefined;
  if (role === 'code' || role === 'configuration' || SERVER_RULES_FILE.test(path)) return 'code';
  if (responses.files.get(path)?.hasAllReferences) return undefined;
  const isLarge = (size ?? 0) > MAX_UNKNOWN_TYPE_BYTES;
  if (getExtension(path) === '' && isLarge) return undefined;
  if (isDocument(path)) return 'document';
  return isLarge ? undefined : 'binary';
}

/** Reads and decompresses a file. Of a large 3D model, it reads only the header. */
export async function readContent(source: FileSource, { path, size, mode }: ScanTask): Promise<FileContent> {
  if (mode === 'office' && size > MAX_DOCUMENT_BYTES) return source.read(path, DOCUMENT_HEADER_BYTES);
  if (MODEL_FILE.test(path) && size > MAX_MODEL_HEADER_BYTES) return source.read(path, MAX_MODEL_HEADER_BYTES);
  const content = size > MAX_FILE_BYTES ? undefined : await readWithRetry(source, path, size);
  if (content && 'errorMessage' in content) return content;
  const coding = COMPRESSED_FILE.exec(path)?.[1]?.replace('gz', 'gzip');
  const bytes = content && !content.truncated ? decompress(content.bytes, coding, MAX_FILE_BYTES, false) : 'too large';
  if (typeof bytes !== 'string') return { bytes, truncated: false };
  return { errorMessage: bytes === 'corrupt' ? 'It cannot be decompressed.' : `It is over ${MAX_FILE_MIB} MiB.` };
}

/** A server may report success for a truncated transfer. A file that is below `listedSize` twice has shrunk. */
async function readWithRetry(source: FileSource, path: string, listedSize: number): Promise<FileContent> {
  const content = await source.read(path, MAX_FILE_BYTES);
  return 'bytes' in content && content.bytes.length < listedSize ? source.read(path, MAX_FILE_BYTES) : content;
}

function scanFile(
  {
    site,
    mounts,
    index,
    database,
    usage,
    references,
  }: Pick<EvidenceContext, 'site' | 'mounts' | 'index' | 'database' | 'usage' | 'references'>,
  { path, mode }: ScanTask,
  bytes: Buffer,
): void {
  if (mode === 'binary') {
    for (const name of findListedNames(bytes, index)) {
      usage.markPossiblyUsed(index.byName.get(name), createReferenceReason(name, path));
    }
    return;
  }
  const contentType = guessContentType(path);
  const code = mode === 'code' ? decodePage(bytes, '') : extractEmbeddedCode(bytes, contentType);
  references.addPathReferences(findCodeReferences(code), path);
  if (mode === 'code' && !isUtf8(bytes)) references.addPathReferences(findPathReferencesInAnyEncoding(bytes), path);
  if (connectsToDatabase(code)) database.clientPath ??= path;
  if (listsOwnDirectory(code)) {
    const siblings = index.byDirectory.get(getDirname(normalizeForComparison(path)));
    usage.markPossiblyUsed(siblings, `Its directory is read by ${formatPath(path)}`);
  }
  if (mode === 'document') {
    references.addDocument(bytes, { url: getFileUrl(site.origin, mounts, path), contentType }, path, path);
  }
}

function isDocument(path: string): boolean {
  const kind = getDocumentKind(`/${path}`, guessContentType(path));
  return kind !== undefined && kind !== 'document';
}

function guessContentType(path: string): string {
  if (DESCRIPTOR_FILE.test(path)) return 'text/plain';
  // With content negotiation the language comes last, as in `index.html.de`.
  if (/\.html?\.[^/]*$/i.test(path)) return 'text/html';
  return lookup(getExtension(path.replace(COMPRESSED_FILE, ''))) || '';
}

/** Returns the uncertainty reason for files that could not be read. Each of `readErrors` starts with a path. */
export function describeReadErrors(readErrors: readonly string[]): string {
  const summary = `${formatCount(readErrors.length, 'file')} that may refer to others could not be read`;
  const separator = readErrors.length > 1 ? ', such as' : ':';
  return `${summary}${separator} ${readErrors[0]} --ignore-types or --ignore-dirs can exclude it.`;
}

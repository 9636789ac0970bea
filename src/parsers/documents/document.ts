import type { ExtractedReferences, Reference } from '../reference.js';

/**
 * Why the links of a document are missing.
 *
 * - `encrypted`: it needs a password.
 * - `too_large`: it exceeds the limit on its size, its decompressed size or the memory to parse it.
 * - `timeout`: it exceeds the limit on the time to download or parse it.
 * - `corrupt`: it has the signature of a document, and cannot be parsed.
 * - `wrong_format`: it is not a document, whatever its name.
 */
export type DocumentErrorCode = 'encrypted' | 'too_large' | 'timeout' | 'corrupt' | 'wrong_format';

/** The unresolved links and the text of a PDF, Office or OpenDocument file. It is serializable. */
export interface DocumentContent extends ExtractedReferences {
  /** `message` is a sentence for the user. */
  error?: { code: DocumentErrorCode; message: string };
}

/** A container format. `zip` is Office Open XML or OpenDocument, and `cfb` is Office 97 to 2003. */
export type DocumentFormat = 'pdf' | 'zip' | 'cfb' | 'rtf';

export const MAX_DOCUMENT_BYTES = 64 * 2 ** 20;

/** Matches the end of the lowercase path of a document. */
export const DOCUMENT_EXTENSION = /\.(?:pdf|rtf|(?:do[ct]|xl[st]|p[op]t|pps)[xm]?|o[dt][tspg])$/;
export const DOCUMENT_MEDIA_TYPE =
  /^(?:text\/rtf|application\/(?:(?:x-)?pdf|rtf|msword|vnd\.(?:ms-(?:word|excel|powerpoint)|openxmlformats-officedocument|oasis\.opendocument).*))$/;

const ERROR_MESSAGES: Record<DocumentErrorCode, string> = {
  encrypted: 'The document is encrypted, so its links were not read.',
  too_large: `The document is over ${MAX_DOCUMENT_BYTES / 2 ** 20} MiB, so its links were not read.`,
  timeout: 'The document was not downloaded completely within --timeout, so its links were not read.',
  corrupt: 'The document is corrupt, so its links may be missing.',
  wrong_format: 'The file is not a PDF, Office or OpenDocument file.',
};

/** PDF viewers accept this many bytes before the header. */
const MAX_PDF_HEADER_OFFSET = 1024;
/** A run of printable characters, long enough to hold a file name. */
const PRINTABLE_RUN = /[ -~\u00a0-\u07ff]{5,2000}/g;
const FILE_NAME_OR_URL = /[\p{L}\p{N})]\.[a-z][a-z\d]{1,4}\b|:\/\//iu;

/** Identifies a document by its first bytes. Returns undefined for any other file. */
export function detectDocumentFormat(bytes: Buffer): DocumentFormat | undefined {
  const head = bytes.toString('latin1', 0, MAX_PDF_HEADER_OFFSET);
  if (head.startsWith('PK\x03\x04')) return 'zip';
  if (head.startsWith('\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1')) return 'cfb';
  if (head.startsWith('{\\rtf')) return 'rtf';
  return head.includes('%PDF-') ? 'pdf' : undefined;
}

/** Creates the content of a document that could not be read. */
export function createDocumentError(code: DocumentErrorCode, message = ERROR_MESSAGES[code]): DocumentContent {
  return { references: [], textFragments: [], error: { code, message } };
}

/** Returns true if a document with this error may have links that work for its readers and were not read. */
export function mayHideLinks(code: DocumentErrorCode): boolean {
  return code !== 'wrong_format' && code !== 'corrupt';
}

/** Creates the reference for a hyperlink. A Windows path becomes a `file:` URL, so that it is not taken for a host. */
export function createDocumentReference(target: string, text = ''): Reference {
  const isWindowsPath = /^(?:\\\\|[a-z]:[\\/])/i.test(target);
  const rawUrl = isWindowsPath ? `file:${target.replace(/^(?=[a-z])/i, '///').replaceAll('\\', '/')}` : target;
  return { rawUrl, element: 'document', text, kind: 'navigation' };
}

/** Returns true if `text` may contain a file name or a URL. Other text is of no use as evidence. */
export function mayNameFile(text: string): boolean {
  return FILE_NAME_OR_URL.test(text);
}

/** Returns the 8-bit and UTF-16 strings in binary data that may name a file. */
export function findBinaryStrings(bytes: Buffer): string[] {
  const decodings = [bytes.toString('latin1'), bytes.toString('utf16le'), bytes.toString('utf16le', 1)];
  const strings = new Set<string>();
  for (const text of decodings)
    for (const [run] of text.matchAll(PRINTABLE_RUN)) if (mayNameFile(run)) strings.add(run);
  return [...strings];
}

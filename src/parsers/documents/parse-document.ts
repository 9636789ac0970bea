import { toBuffer } from '../../model/http.js';
import { createDocumentError, type DocumentContent, type DocumentFormat, findBinaryStrings } from './document.js';

/** A document to parse. It is serializable. */
export interface DocumentTask {
  format: DocumentFormat;
  bytes: Uint8Array;
  includesText: boolean;
}

type DocumentParser = (bytes: Buffer, includesText: boolean) => DocumentContent | Promise<DocumentContent>;

/** Each parser's library is loaded with the first document of its format. */
const PARSER_LOADERS: Record<DocumentFormat, () => Promise<DocumentParser>> = {
  pdf: async () => (await import('./pdf.js')).parsePdf,
  zip: async () => (await import('./office-package.js')).parseOfficePackage,
  cfb: async () => (await import('./legacy-office.js')).parseCompoundFile,
  rtf: async () => (await import('./legacy-office.js')).parseRtf,
};

/** Parses a document on the current thread, with no limit on time or memory. `readDocument` adds those. */
export async function parseDocument({ format, bytes, includesText }: DocumentTask): Promise<DocumentContent> {
  const parse = await PARSER_LOADERS[format]();
  const buffer = toBuffer(bytes);
  try {
    const content = await parse(buffer, includesText);
    return includesText ? content : { ...content, textFragments: [] };
  } catch {
    // Another program may repair the file, so the names that are legible in it still count as evidence.
    return { ...createDocumentError('corrupt'), textFragments: includesText ? findBinaryStrings(buffer) : [] };
  }
}

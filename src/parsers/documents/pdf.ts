import { getDocumentProxy } from 'unpdf';
import { createDocumentError, createDocumentReference, type DocumentContent, mayNameFile } from './document.js';

type PdfDocument = Awaited<ReturnType<typeof getDocumentProxy>>;
type PdfPage = Awaited<ReturnType<PdfDocument['getPage']>>;

/** The fields of an annotation or a bookmark that pdf.js fills from a URI, GoToR or Launch action. */
interface PdfLink {
  /** Set if the target is a valid absolute URL, after the document's own base URI is applied. */
  url?: string | null;
  /** The target as written. */
  unsafeUrl?: string | undefined;
  overlaidText?: string;
  title?: string;
  items?: PdfLink[];
}

/** pdf.js appends the page of a GoToR action to its target as a JSON array. */
const EXPLICIT_DESTINATION = /#\[.*$/s;

/**
 * Extracts the link annotations and bookmarks of a PDF. A URL that is only printed is text and not a link, because a
 * line break inside it cannot be told from its end.
 */
export async function parsePdf(bytes: Buffer, includesText: boolean): Promise<DocumentContent> {
  let pdf: PdfDocument;
  try {
    // pdf.js detaches the array that it receives.
    pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0, isEvalSupported: false });
  } catch (error) {
    if (error instanceof Error && error.name === 'PasswordException') return createDocumentError('encrypted');
    throw error;
  }
  try {
    return await readPdf(pdf, includesText);
  } finally {
    await pdf.destroy();
  }
}

async function readPdf(pdf: PdfDocument, includesText: boolean): Promise<DocumentContent> {
  const content: DocumentContent = { references: [], textFragments: [] };
  for (let pageNumber = 1; pageNumber <= pdf.numPages; pageNumber++) {
    try {
      const page = await pdf.getPage(pageNumber);
      for (const annotation of await page.getAnnotations({ intent: 'any' })) addLink(content, annotation);
      if (includesText) content.textFragments.push(...(await readPageText(page)));
      page.cleanup();
    } catch {
      // A viewer still shows the other pages.
      Object.assign(content, { error: createDocumentError('corrupt').error });
    }
  }
  const bookmarks: PdfLink[] = (await pdf.getOutline()) ?? [];
  // The array grows during the iteration.
  for (const bookmark of bookmarks) {
    addLink(content, bookmark);
    for (const child of bookmark.items ?? []) bookmarks.push(child);
  }
  return content;
}

function addLink({ references }: DocumentContent, { url, unsafeUrl, overlaidText, title }: PdfLink): void {
  const target = (url ?? unsafeUrl)?.replace(EXPLICIT_DESTINATION, '');
  if (target) references.push(createDocumentReference(target, overlaidText ?? title));
}

/** Returns the lines of a page that may name a file, and each joined to its neighbours, for a URL that wraps. */
async function readPageText(page: PdfPage): Promise<string[]> {
  const { items } = await page.getTextContent();
  const text = items.map((item) => ('str' in item ? item.str + (item.hasEOL ? '\n' : '') : '')).join('');
  const lines = text.split('\n');
  return lines
    .flatMap((line, index) => [line, lines.slice(Math.max(0, index - 2), index + 1).join('')])
    .filter(mayNameFile);
}

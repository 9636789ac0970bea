/** The number of leading bytes that identifying a format needs. */
export const SIGNATURE_BYTES = 4100;

/** Control characters other than tab, line ends, form feed and end of file (0x1A). */
const CONTROL_CHARACTER = /[^\P{Cc}\t-\r\cZ\x7f-\xff]/u;
const ZIP_SIGNATURE = 'PK\x03\x04';
const ZIP_ARCHIVE = 'a zip archive or a workbook';

/** By the extension that file-type reports. */
const BINARY_FORMAT_NAMES: Record<string, string> = {
  xlsx: 'an Excel workbook',
  xlsm: 'an Excel workbook',
  ods: 'an OpenDocument workbook',
  docx: 'a Word document',
  pptx: 'a PowerPoint presentation',
  odt: 'an OpenDocument text document',
  cfb: 'an Office document, such as an .xls workbook',
  pdf: 'a PDF document',
  sqlite: 'an SQLite database',
  zip: ZIP_ARCHIVE,
};

const TEXT_FORMATS: [signature: RegExp, name: string][] = [
  [
    /^(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)?<(?:!doctype (?:html|netscape)|html|head|body|meta|table)\b/is,
    'an HTML document',
  ],
  [/^<(?:\?xml|!doctype|!--|(?:urlset|sitemapindex|rss|feed|opml|svg)[\s>])/i, 'an XML document'],
  [/^(?:\[\s*(?:$|["{]|\[\s*")|\{\s*(?:$|"))/, 'a JSON document'],
  [/^\{\\rtf/, 'an RTF document'],
  [/^%!PS/, 'a PostScript document'],
  [/^BEGIN:V(?:CARD|CALENDAR)\b/, 'a vCard or iCalendar file'],
  [/^\[InternetShortcut\]/, 'a Windows shortcut'],
  [/^(?:--\s+)+(?:MySQL|MariaDB|PostgreSQL|phpMyAdmin) [\w ]*dump/i, 'an SQL dump'],
];

/** Returns a name such as "a PDF document" for a file that starts with `head`, or undefined if it may be text. */
export async function detectBinaryFormat(head: Buffer): Promise<string | undefined> {
  const text = head.toString('latin1', 0, SIGNATURE_BYTES);
  // Some signatures are plain letters ("BM", "MZ"), so they count only in a file with control characters.
  if (!CONTROL_CHARACTER.test(text) && !text.startsWith('%PDF-')) return undefined;
  const { fileTypeFromBuffer } = await import('file-type');
  const type = await fileTypeFromBuffer(head).catch(() => undefined);
  if (!type) return text.startsWith(ZIP_SIGNATURE) ? ZIP_ARCHIVE : undefined;
  const isImage = type.mime.startsWith('image/');
  return BINARY_FORMAT_NAMES[type.ext] ?? `${isImage ? 'an image' : 'a binary file'} (${type.ext.toUpperCase()})`;
}

/** Returns a name such as "a JSON document" for text that starts with `head`, or undefined if it may be a list. */
export function detectTextFormat(head: string): string | undefined {
  const text = head.trimStart().slice(0, SIGNATURE_BYTES);
  return TEXT_FORMATS.find(([signature]) => signature.test(text))?.[1];
}

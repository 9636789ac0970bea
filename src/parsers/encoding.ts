import { isAscii, isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { getEncoding } from 'encoding-sniffer/sniffer';
import { findPathReferences } from './path-references.js';

/** `markup` may declare its encoding in a `meta` element or an XML declaration, `css` in `@charset`, `text` nowhere. */
export type Syntax = 'markup' | 'css' | 'text';

export interface DecodedDocument {
  text: string;
  encoding: string;
  /** True if `encoding` is only the fallback. A browser then inherits the referring page's encoding, or detects one. */
  isEncodingGuessed: boolean;
  /** File names as decoded in the other encodings that may apply. */
  alternatePathReferences: string[];
}

const FALLBACK_ENCODING = 'windows-1252';
/** Valid UTF-8 is almost never text in another encoding, so a declaration past this offset is not searched for. */
const MAX_UTF8_PRESCAN_BYTES = 8192;
/** Covers an XML declaration, and a byte order mark. */
const MIN_PRESCAN_BYTES = 128;
const BYTE_ORDER_MARK_BYTES = 3;
const CHARSET_RULE_BYTES = 64;
const META_CHARSET = /<meta[\s/][^<>]{0,512}?charset[^<>]{0,512}>/gi;
/** Anything that may declare an encoding other than UTF-8: another `charset` or XML declaration, or UTF-16 text. */
const NON_UTF8_DECLARATION = /charset(?!=["']?utf-8)|<\?(?!xml version=["']1\.0["'] encoding=["']utf-8["'])|\0/i;

// biome-ignore format: table layout
const CANDIDATE_ENCODINGS = [
  'UTF-8', 'windows-874', 'windows-1250', 'windows-1251', 'windows-1252', 'windows-1253', 'windows-1254',
  'windows-1255', 'windows-1256', 'windows-1257', 'windows-1258', 'ISO-8859-2', 'ISO-8859-4', 'ISO-8859-5',
  'ISO-8859-6', 'ISO-8859-7', 'ISO-8859-8', 'ISO-8859-13', 'ISO-8859-15', 'KOI8-R', 'KOI8-U', 'IBM866', 'macintosh',
  'Shift_JIS', 'EUC-JP', 'gb18030', 'Big5', 'EUC-KR',
];

/** No candidate encoding uses one of these delimiters inside a multi-byte character. */
const PHRASE = /[^"<>;\r\n]+/g;
const FILE_EXTENSION_OR_SLASH = /\.[a-z][a-z\d]|\//i;
/** Past this length, as in a large data file, a wildcard replaces the decoding in every encoding. */
const MAX_DECODED_BYTES = 256 * 1024;
export const NON_ASCII = /[\u0080-\uffff]/;

/** Decodes a document for link extraction. `alternatePathReferences` is filled only if `pathReferences` is true. */
export function decodeDocument(
  bytes: Buffer,
  { contentType, pathReferences }: { contentType: string; pathReferences: boolean },
  syntax: Syntax,
): DecodedDocument {
  const encoding = findEncoding(bytes, contentType, syntax);
  const isEncodingGuessed =
    encoding === FALLBACK_ENCODING && sniffEncoding(bytes, contentType, syntax, 'UTF-8') !== encoding;
  // A wrong declaration breaks the references for visitors, but the intended files are not orphans.
  const isAmbiguous = pathReferences && (isEncodingGuessed || contradictsEncoding(bytes, encoding));
  const alternatePathReferences = isAmbiguous ? findPathReferencesInAnyEncoding(bytes) : [];
  return { text: decodeAs(bytes, encoding), encoding, isEncodingGuessed, alternatePathReferences };
}

/** Decodes a page with the encoding that its byte order mark, `contentType` or its markup declares. */
export function decodePage(bytes: Buffer, contentType: string): string {
  return decodeAs(bytes, findEncoding(bytes, contentType));
}

/** Decodes `bytes` as browsers do: a byte order mark overrides `encoding`. */
export function decodeAs(bytes: Buffer, encoding: string): string {
  return legacyHookDecode(bytes, encoding);
}

/** Returns the standard name of the declared encoding. The default is UTF-8 if `bytes` is valid, else windows-1252. */
export function findEncoding(bytes: Buffer, contentType: string, syntax: Syntax = 'markup'): string {
  return sniffEncoding(bytes, contentType, syntax, FALLBACK_ENCODING);
}

function contradictsEncoding(bytes: Buffer, encoding: string): boolean {
  return !isAscii(bytes) && !encoding.startsWith('UTF-16') && isUtf8(bytes) !== (encoding === 'UTF-8');
}

function sniffEncoding(bytes: Buffer, contentType: string, syntax: Syntax, fallbackEncoding: string): string {
  const isValidUtf8 = isUtf8(bytes);
  const headerLabel = /;\s*charset\s*=\s*["']?([^\s"';,]+)/i.exec(contentType)?.[1];
  const maxBytes = syntax === 'markup' ? getPrescanLength(bytes, isValidUtf8) : BYTE_ORDER_MARK_BYTES;
  // The library's state machine is slow, and is not needed if every declaration agrees with valid UTF-8.
  const mayBeUtf8 = isValidUtf8 && syntax === 'markup' && (headerLabel ?? 'utf-8').toLowerCase() === 'utf-8';
  if (mayBeUtf8 && !NON_UTF8_DECLARATION.test(bytes.toString('latin1', 0, maxBytes))) return 'UTF-8';
  return getEncoding(bytes, {
    maxBytes,
    transportLayerEncodingLabel: headerLabel,
    defaultEncoding: (syntax === 'css' && parseCharsetRule(bytes)) || (isValidUtf8 ? 'UTF-8' : fallbackEncoding),
  });
}

/** The library reads `maxBytes` bytes even after it has a result, so the limit is the end of the last candidate tag. */
function getPrescanLength(bytes: Buffer, isValidUtf8: boolean): number {
  const text = bytes.toString('latin1', 0, isValidUtf8 ? MAX_UTF8_PRESCAN_BYTES : bytes.length);
  let length = MIN_PRESCAN_BYTES;
  META_CHARSET.lastIndex = 0;
  for (let match = META_CHARSET.exec(text); match; match = META_CHARSET.exec(text)) {
    length = Math.max(length, META_CHARSET.lastIndex);
    // The common case: the declaration matches the bytes.
    if (isValidUtf8 && /utf-8/i.test(match[0])) break;
  }
  return length;
}

function parseCharsetRule(bytes: Buffer): string | undefined {
  const label = /^@charset "([\w-]+)";/.exec(bytes.toString('latin1', 0, CHARSET_RULE_BYTES))?.[1];
  // A rule that is readable as ASCII cannot be in UTF-16, whatever it declares.
  return label && /^utf/i.test(label) ? 'UTF-8' : label;
}

/** Returns the non-ASCII file names in `bytes` under every encoding that a browser may choose for it. */
export function findPathReferencesInAnyEncoding(bytes: Buffer): string[] {
  const phrases = new Set<string>();
  for (const [phrase] of bytes.toString('latin1').matchAll(PHRASE)) {
    if (NON_ASCII.test(phrase) && FILE_EXTENSION_OR_SLASH.test(phrase)) phrases.add(phrase);
  }
  if (phrases.size === 0) return [];
  const phraseText = [...phrases].join('\n');
  if (phraseText.length > MAX_DECODED_BYTES)
    return findPathReferences(phraseText.replace(/(?:[\x80-\xff][@-~]?)+/g, '*'));
  const phraseBytes = Buffer.from(phraseText, 'latin1');
  const texts = new Set(CANDIDATE_ENCODINGS.map((encoding) => decodeAs(phraseBytes, encoding)));
  return [...texts].flatMap(findPathReferences).filter((path) => NON_ASCII.test(path) && !path.includes('\ufffd'));
}

import CFB from 'cfb';
import { decodeAs } from '../encoding.js';
import {
  createDocumentError,
  createDocumentReference,
  type DocumentContent,
  findBinaryStrings,
  mayNameFile,
} from './document.js';
import { parseHyperlinkField } from './hyperlink-syntax.js';

/** [MS-DOC]: the offset of the flags in the file information block, and `fEncrypted`. */
const WORD_FLAGS = { offset: 10, encrypted: 0x0100 };
/** A field begins with U+0013. Its instruction ends at the next control character. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are the delimiters of the format
const WORD_FIELD = /\x13([^\x00-\x1f]{10,8192})/g;
/** [MS-XLS] record types. */
const EXCEL_RECORD = { filePass: 0x002f, hyperlink: 0x01b8 };
/** [MS-OSHARED]: the class id that precedes the byte length and the UTF-16 text of an absolute URL. */
const URL_MONIKER = Buffer.from('e0c9ea79f9bace118c8200aa004ba90b', 'hex');
/** [MS-PPT] record types, and the instance of the string that is a hyperlink's target. */
const POWERPOINT_RECORD = { hyperlink: 0x0fd7, string: 0x0fba, targetInstance: 1 };
/** [MS-PPT]: the offset of `headerToken` in the stream "Current User", and its value in an encrypted file. */
const POWERPOINT_TOKEN = { offset: 12, encrypted: 0xf3d1c4df };
const RTF_FIELD = /\\fldinst\b(.{0,8192}?)\\fldrslt/gs;
const RTF_TOKEN = /\\'([\da-f]{2})|\\u(-?\d+) ?(?:\\'[\da-f]{2}|\?)?|\\([\\{}])|\\([a-z]+)-?\d* ?|\\\*|[{}\r\n]/gi;

/** Extracts the hyperlinks and strings of a .doc, .xls or .ppt file. An encrypted .docx has this format too. */
export function parseCompoundFile(bytes: Buffer): DocumentContent {
  const container = CFB.read(bytes, { type: 'buffer' });
  const getStream = (name: string) => {
    const content = CFB.find(container, `/${name}`)?.content;
    return content && Buffer.from(content);
  };
  const word = getStream('WordDocument');
  const workbook = getStream('Workbook') ?? getStream('Book');
  const slides = getStream('PowerPoint Document');
  const isEncrypted =
    getStream('EncryptedPackage') ||
    (word && word.readUInt16LE(WORD_FLAGS.offset) & WORD_FLAGS.encrypted) ||
    (workbook && !readExcelRecords(workbook, EXCEL_RECORD.filePass).next().done) ||
    (slides && getStream('Current User')?.readUInt32LE(POWERPOINT_TOKEN.offset) === POWERPOINT_TOKEN.encrypted);
  if (isEncrypted) return createDocumentError('encrypted');
  if (word) return createContent(findWordTargets(word), findBinaryStrings(word));
  if (workbook) return createContent(findExcelTargets(workbook), findBinaryStrings(workbook));
  if (slides) return createContent(findPowerPointTargets(slides), findBinaryStrings(slides));
  return createDocumentError('wrong_format');
}

/** Extracts the hyperlinks and text of an RTF file. */
export function parseRtf(bytes: Buffer): DocumentContent {
  const source = bytes.toString('latin1');
  const instructions = Array.from(source.matchAll(RTF_FIELD), ([, instruction = '']) => decodeRtf(instruction));
  const targets = instructions.flatMap((instruction) => parseHyperlinkField(instruction) ?? []);
  return createContent(targets, decodeRtf(source).split('\n').filter(mayNameFile));
}

function createContent(targets: string[], textFragments: string[]): DocumentContent {
  return { references: targets.map((target) => createDocumentReference(target)), textFragments };
}

/** Each piece of a document's text is in Windows-1252 or UTF-16, at any offset. */
function findWordTargets(stream: Buffer): string[] {
  const decodings = [decodeAs(stream, 'windows-1252'), stream.toString('utf16le'), stream.toString('utf16le', 1)];
  return decodings.flatMap((text) =>
    [...text.matchAll(WORD_FIELD)].flatMap(([, instruction = '']) => parseHyperlinkField(instruction) ?? []),
  );
}

function findExcelTargets(stream: Buffer): string[] {
  return [...readExcelRecords(stream, EXCEL_RECORD.hyperlink)].flatMap((record) => {
    const monikerOffset = record.indexOf(URL_MONIKER);
    if (monikerOffset < 0) return [];
    return record.toString('utf16le', monikerOffset + URL_MONIKER.length + 4).split('\0', 1);
  });
}

/** Yields the data of each record of `type`. A record's header is its type and its length, of two bytes each. */
function* readExcelRecords(stream: Buffer, type: number): Generator<Buffer> {
  for (let offset = 0; offset + 4 <= stream.length; ) {
    const end = offset + 4 + stream.readUInt16LE(offset + 2);
    if (stream.readUInt16LE(offset) === type) yield stream.subarray(offset + 4, end);
    offset = end;
  }
}

/** Walks the record tree in document order. A header has version and instance, type, and length, in eight bytes. */
function findPowerPointTargets(stream: Buffer): string[] {
  const targets: string[] = [];
  let hyperlinkEnd = 0;
  for (let offset = 0; offset + 8 <= stream.length; ) {
    const versionAndInstance = stream.readUInt16LE(offset);
    const type = stream.readUInt16LE(offset + 2);
    const end = offset + 8 + stream.readUInt32LE(offset + 4);
    if (type === POWERPOINT_RECORD.hyperlink) hyperlinkEnd = end;
    const isTarget = type === POWERPOINT_RECORD.string && versionAndInstance >> 4 === POWERPOINT_RECORD.targetInstance;
    if (isTarget && offset < hyperlinkEnd) targets.push(stream.toString('utf16le', offset + 8, end));
    const isContainer = (versionAndInstance & 0xf) === 0xf;
    offset = isContainer ? offset + 8 : end;
  }
  return targets.filter(mayNameFile);
}

/** Removes the control words and groups of RTF, and decodes its escapes. */
function decodeRtf(source: string): string {
  return source.replace(RTF_TOKEN, (_, byte?: string, codeUnit?: string, literal?: string, controlWord?: string) => {
    if (byte) return decodeAs(Buffer.from(byte, 'hex'), 'windows-1252');
    if (codeUnit) return String.fromCharCode(Number(codeUnit));
    return literal ?? (/^(?:par|line|tab|cell)$/.test(controlWord ?? '') ? '\n' : '');
  });
}

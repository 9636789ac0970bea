import { posix } from 'node:path';
import { UsageError } from '../../util/errors.js';
import { type Attributes, assertUnpackedSize, type WorkbookArchive } from './workbook-archive.js';

/** The parts of a workbook that its sheets share. */
export interface Workbook {
  archive: WorkbookArchive;
  /** The worksheets in tab order, including hidden ones. */
  sheets: { name: string; path: string }[];
  sharedStrings: string[];
  /** Distinct format codes and built-in format ids. Index 0 is the General format. */
  numberFormats: (string | number)[];
  /** For each cell style, an index into `numberFormats`. */
  formatIndexByStyle: number[];
  isDate1904: boolean;
}

/** Parts that are held in memory have a lower limit than sheets, which are streamed. */
const MAX_RETAINED_PART_BYTES = 300_000_000;

const OTHER_FORMATS: [partPath: string, formatName: string][] = [
  ['xl/workbook.bin', 'a binary Excel workbook (.xlsb)'],
  ['word/document.xml', 'a Word document'],
  ['ppt/presentation.xml', 'a PowerPoint presentation'],
  ['content.xml', 'an OpenDocument file'],
  ['Index/Document.iwa', 'an Apple Numbers or Pages file'],
];

/**
 * Reads the sheet names, shared strings and number formats of `archive`.
 *
 * @throws UsageError if `archive` is not an .xlsx workbook.
 */
export async function readWorkbookParts(archive: WorkbookArchive): Promise<Workbook> {
  const otherFormat = OTHER_FORMATS.find(([path]) => archive.getPartSize(path) !== undefined)?.[1];
  const [rootTarget] = otherFormat ? [] : (await readRelationships(archive, '', 'officeDocument')).values();
  if (rootTarget === undefined) {
    throw new UsageError(`${archive.name} is ${otherFormat ?? 'a zip archive'}. Save the list as .xlsx or CSV first.`);
  }
  const workbookPath = resolvePartPath('', rootTarget);
  const findPartPath = async (type: string) => {
    const [target] = (await readRelationships(archive, workbookPath, type)).values();
    return target && resolvePartPath(workbookPath, target);
  };

  const sheetTargets = await readRelationships(archive, workbookPath, 'worksheet');
  const sheets: Workbook['sheets'] = [];
  let isDate1904 = false;
  await archive.parsePart(workbookPath, {
    onOpenTag(name, attributes) {
      if (name === 'workbookPr' && attributes.date1904) isDate1904 = /^(?:1|true)$/.test(attributes.date1904);
      const target = name === 'sheet' && sheetTargets.get(getRelationshipId(attributes));
      if (target) sheets.push({ name: decodeText(attributes.name ?? ''), path: resolvePartPath(workbookPath, target) });
    },
  });
  const sharedStrings = await readSharedStrings(archive, await findPartPath('sharedStrings'));
  return { archive, sheets, sharedStrings, isDate1904, ...(await readStyles(archive, await findPartPath('styles'))) };
}

/** Returns the targets, by id, of the relationships of part `partPath` whose type URI ends in `type`. */
export async function readRelationships(
  archive: WorkbookArchive,
  partPath: string,
  type: string,
): Promise<Map<string, string>> {
  const path = posix.join(posix.dirname(partPath), '_rels', `${posix.basename(partPath)}.rels`);
  const targetById = new Map<string, string>();
  if (!hasRetainablePart(archive, path)) return targetById;
  await archive.parsePart(path, {
    onOpenTag(_, { Id: id, Type: typeUri, Target: target }) {
      if (id && target && typeUri?.endsWith(`/${type}`)) targetById.set(id, target);
    },
  });
  return targetById;
}

/** Returns the `r:id` attribute, whatever its prefix, or an empty string. */
export function getRelationshipId(attributes: Attributes): string {
  return attributes['r:id'] ?? Object.entries(attributes).find(([name]) => name.endsWith(':id'))?.[1] ?? '';
}

/** Decodes the `_x000D_` escapes of characters that XML cannot contain. */
export function decodeText(text: string): string {
  if (!text.includes('_x')) return text;
  return text.replace(/_x([\da-fA-F]{4})_/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
}

function resolvePartPath(sourcePath: string, target: string): string {
  return posix.resolve('/', posix.dirname(sourcePath), target).slice(1);
}

/** Returns true if the part exists. Throws UsageError if it is too large to hold in memory. */
function hasRetainablePart(archive: WorkbookArchive, path: string): boolean {
  const size = archive.getPartSize(path);
  assertUnpackedSize(`Part ${path} of ${archive.name}`, size ?? 0, MAX_RETAINED_PART_BYTES);
  return size !== undefined;
}

async function readSharedStrings(archive: WorkbookArchive, path: string | undefined): Promise<string[]> {
  const strings: string[] = [];
  if (!path || !hasRetainablePart(archive, path)) return strings;
  let text = '';
  let isInText = false;
  let isInPhoneticRun = false;
  await archive.parsePart(path, {
    onOpenTag(name) {
      if (name === 'rPh') isInPhoneticRun = true;
      isInText = name === 't' && !isInPhoneticRun;
    },
    onText(part) {
      if (isInText) text += part;
    },
    onCloseTag(name) {
      isInText = false;
      if (name === 'rPh') isInPhoneticRun = false;
      if (name !== 'si') return;
      strings.push(decodeText(text));
      text = '';
    },
  });
  return strings;
}

async function readStyles(
  archive: WorkbookArchive,
  path: string | undefined,
): Promise<Pick<Workbook, 'numberFormats' | 'formatIndexByStyle'>> {
  const codeById = new Map<number, string>();
  const indexByFormat = new Map<string | number, number>([[0, 0]]);
  const formatIndexByStyle: number[] = [];
  let isInCellStyles = false;
  if (path && hasRetainablePart(archive, path)) {
    await archive.parsePart(path, {
      onOpenTag(name, { numFmtId = '0', formatCode = '' }) {
        const id = Number(numFmtId);
        if (name === 'numFmt') codeById.set(id, formatCode);
        else if (name === 'cellXfs') isInCellStyles = true;
        else if (name === 'xf' && isInCellStyles) {
          const code = codeById.get(id);
          const format = code?.toLowerCase() === 'general' ? 0 : code || id;
          if (!indexByFormat.has(format)) indexByFormat.set(format, indexByFormat.size);
          formatIndexByStyle.push(indexByFormat.get(format) ?? 0);
        }
      },
      onCloseTag(name) {
        if (name === 'cellXfs') isInCellStyles = false;
      },
    });
  }
  return { numberFormats: [...indexByFormat.keys()], formatIndexByStyle };
}
